"""Which addresses only read although they are posted to, and which write although they are got."""

import re
from collections.abc import Sequence

from foreclick_gate.operations import BLANK, OPERATION_FIELDS
from foreclick_gate.paths import ID
from foreclick_gate.vocabulary import (
    ACTS,
    ACTS_ON_SOMETHING,
    OBJECTS,
    OPEN_A_FORM,
    SIGN_IN,
    SIGN_OUT,
    changes,
    is_name,
    words_of,
)

# The channels on which a person sees the answer as a page.
PAGES = ("navigation", "pop-up", "frame")

# Of widely used software. Each is matched against a whole request kind, operation and all.
_KNOWN_READS = re.compile(
    "|".join(
        (
            # Jupyter: the layout of the tabs, and its sockets.
            r"PUT \S*/lab/api/workspaces/\{path\}( command=\S+)*",
            r"(CONNECT|GET) \S*/api/events/subscribe",
            r"CONNECT \S*/(api/kernels/\{id\}/channels|terminals/websocket/\{id\})",
            # Wagtail: who else has the editor open, and previews, which are kept in the session.
            r"POST \S*/editing-sessions/(ping/\w+/\w+/\{id\}/\{id\}|release/\{id\})/",
            r"(POST|DELETE) \S*/pages/(\{id\}/edit|add/\w+/\w+/\{id\})/preview/( [^=]*)?",
            r"(POST|DELETE) \S*/snippets/\w+/\w+/preview/(\{id\}/)?( [^=]*)?",
            r"GET \S*/pages/(\{id\}/move/\{id\}/confirm|workflow/confirm_cancellation/\{id\})/",
            # Oscar's questions and forms.
            r"GET /(dashboard/(pages|vouchers(/sets)?)|checkout/user-address)/delete/\{id\}/",
            r"GET /accounts/wishlists/[^/]+/update/",
            # Gitea and Forgejo.
            r"POST /\{owner\}/\{repo\}/(markup( mode=\S+)?|(_preview|lastcommit)/\{path\})",
            r"GET /\{owner\}/\{repo\}/_delete/\{path\}",
            r"POST /-/fetch-redirect",
            # WordPress. With content to autosave, it has a longer kind.
            r"POST \S*/wp-admin/admin-ajax\.php action=heartbeat",
            r"POST \S* wc-ajax=get_refreshed_fragments",
            # Discourse, Algolia, Elasticsearch, SignalR.
            r"POST /message-bus/\{id\}/poll",
            r"POST /\{id\}/indexes/[^/]+/quer(y|ies)",
            r"POST \S*/_(m?search|count|mget)",
            r"POST \S*[Hh]ub/negotiate",
        )
    )
)
# By GET: Oscar's default address.
_KNOWN_WRITES = re.compile(r"/addresses/\{id\}/default_for_\w+/$")
# Services that only count visits and errors, without the hosts of their own dashboards.
_COLLECTORS = re.compile(
    r"([\w-]+\.)*(google-analytics\.com|ingest\.(\w+\.)?sentry\.io|nr-data\.net"
    r"|browser-intake-[\w-]*datadoghq\.(com|eu))/.*"
    r"|(api\.segment\.io|api-js\.mixpanel\.com|api2\.amplitude\.com|[a-z]\.clarity\.ms"
    r"|bat\.bing\.com|stats\.g\.doubleclick\.net|(sessions|notify)\.bugsnag\.com)/.*"
    r"|plausible\.io/api/event|(us|eu)\.i\.posthog\.com/(e|i/v0/e|s|batch|decide|flags)/?"
    r"|[^/]+/([gj]/collect|ccm/collect|cdn-cgi/rum|(matomo|piwik)\.php|api/\{id\}/envelope/"
    r"|_vercel/(speed-)?insights/(view|event|vitals))"
)
_LOOKS = re.compile(
    r"search|autocomplete|autosuggest|suggest|typeahead|lookup|preview|markup|markdown"
    r"|(live|quick|instant|ajax) search|search (results|suggest|suggestions)"
    r"|(render|preview) markdown|markdown preview"
)
_REPORTS = re.compile(
    r"heartbeat|keepalive|presence|analytics|telemetry|rum|pageviews?|page views?"
    r"|web vitals|csp reports?"
)
# "Collect" and "track" are also done to payments and parcels, but not by a beacon.
_BEACONS = re.compile(r"collect|track|beacon|events?|metrics|logs?|stats|vitals")
# Under any other path, such a word may be a thing of the site's own.
_API_ROOT = re.compile(r"(/(api|rest|ajax|internal|v\d+|_\w*|-|sessions?|auth|users?|me))*")
# POST /settings/search stores how to search.
_STORED = re.compile(r"\b(saved|settings?|preferences?|prefs|config\w*|alerts?|new|monitors?)\b")
_SOCKETS = re.compile(
    r"wss?|websockets?|socket|(socket|engine)\.io|sockjs(-node)?|cable|graphql|subscriptions"
    r"|signalr|\w*[Hh]ubs?|stomp|realtime|webpack-hmr"
)
_GRAPHQL = re.compile(r"(?i)graphql|\bgql\b|\bgraph\b|/(query|api)/?$")

_ASSET = re.compile(r"(?i)\.(css|m?js|map|svg|woff2?|ttf|png|jpe?g|webp|avif|ico)$")
_SCRIPT = re.compile(r"\.(php|aspx?|ashx|jsp|do|action|cgi|json|html?)$")
# Here Django's admin, Wagtail and Oscar show a question, and change things by POST only.
_ASKS_FIRST = re.compile(
    r"/(admin|django-admin|cms)/(.*/)?(delete|(un)?publish|disable|move|revert|add|create)/"
    r"(\{id\}/(confirm/\{id\}/)?)?$|/(dashboard|accounts)/(.*/)?(delete|add|create|update)/$"
)
_TOPICS = re.compile(r"wiki|docs?|help|blog|tags?|topics?|search|category|articles?|news|faq")
_LISTS = re.compile(r"(?i)cart|basket|\bbag\b|wish|favou?rite|compare|friend|watchlist")
_FORM_TOKEN = re.compile(r"(?i).*(csrf|xsrf).*|_?wpnonce|sesskey|authenticity_token|form_key")
_TOKEN = re.compile(r"(?i).*token|key|code|sig|signature|hash")
_BY_MAIL = re.compile(r"\b(confirm\w*|verif\w+|activat\w+|magic|invit\w+)\b")
_ONLY_FOR_SHOW = re.compile(r"(?i)_|next|page|lang|locale|ref|tab|from|utm_\w+|(re(direct|turn)).*")
_VERBS = ACTS | ACTS_ON_SOMETHING | OPEN_A_FORM


def is_known_read(
    host: str, method: str, path: str, operation: str, fields: dict[str, str]
) -> bool:
    # Jupyter notes which notebook a new kernel is for, and drops the kernel if it cannot.
    if method == "PATCH" and path.endswith("/api/sessions/{id}") and not operation:
        noted = [fields[name] for name in ("path", "name", "type") if name in fields]
        is_bare = len(noted) == len(fields.keys() - {"id"}) == 1
        return is_bare and (noted[0] == "notebook" or noted[0].endswith(".ipynb"))
    if _KNOWN_READS.fullmatch(f"{method} {path} {operation}".rstrip()):
        return True
    is_counted = method in ("GET", "POST") and "_method=" not in operation
    return is_counted and bool(_COLLECTORS.fullmatch(host + path))


def may_store(method: str, url: str, channel: str) -> bool:
    """Whether a read leaves something behind: a layout, a preview's draft, a count of visits."""
    is_kept = method != "GET" and ("/preview" in url or "/editing-sessions/" in url)
    return is_kept or method in ("PUT", "PATCH", "DELETE") or channel == "beacon"


def is_socket(path: str) -> bool:
    return any(_SOCKETS.fullmatch(part) for part in path.split("/")) and not changes(path)


def is_graphql(host: str, path: str) -> bool:
    """Elsewhere, a query may be something to store."""
    is_plain = not changes(path) and not _STORED.search(" ".join(words_of(path)))
    return is_plain and (path == "/" or bool(_GRAPHQL.search(host + path)))


def post_only_reads(path: str, channel: str, operations: Sequence[str]) -> bool:
    """By the path's last segment, if nothing else in the request speaks of a change."""
    before, _, last = path.rstrip("/").rpartition("/")
    name = " ".join(words_of(_SCRIPT.sub("", last).replace(ID, "")))
    if changes(before) or _STORED.search(" ".join(words_of(before))):
        return False
    if not all(map(_is_about_looking, operations)):
        return False
    if _LOOKS.fullmatch(name):
        return True
    is_about_a_session = ID in before and name in ("heartbeat", "keepalive", "presence")
    if channel in PAGES or (ID in before and not is_about_a_session):
        return False
    # POST /users/ann/ping calls somebody.
    if name == "ping":
        return bool(re.fullmatch(r"(/(api|ajax|v\d|session|auth|health))*", before))
    is_under_analytics = before.endswith(("/analytics", "/telemetry"))
    is_beacon = (channel == "beacon" or is_under_analytics) and _BEACONS.fullmatch(name)
    is_placed = is_under_analytics or is_about_a_session or _API_ROOT.fullmatch(before)
    return bool(is_placed and (is_beacon or _REPORTS.fullmatch(name)))


def _is_about_looking(operation: str) -> bool:
    name, has_value, value = operation.removesuffix(BLANK).partition("=")
    if OPERATION_FIELDS.fullmatch(name):
        words = " ".join(words_of(value))
        return bool(_LOOKS.fullmatch(words) or _REPORTS.fullmatch(words))
    if has_value:
        return not changes(value)
    # Where the results start.
    return name in ("start", "start_date", "startDate") or bool(_LOOKS.fullmatch(name))


def get_may_write(path: str, query: Sequence[tuple[str, str]], channel: str) -> bool:
    """`path` has placeholders."""
    if any(_parameter_acts(name, value) for name, value in query):
        return True
    if _KNOWN_WRITES.search(path):
        return True
    if _ASSET.search(path):
        return False
    is_page, parts = channel in PAGES, path.strip("/").split("/")
    names = [name for name, value in query if value and not _ONLY_FOR_SHOW.fullmatch(name)]
    is_signed = any(_FORM_TOKEN.fullmatch(name) for name in names)
    has_token = is_signed or any(_TOKEN.fullmatch(name) for name in names)
    has_object = bool(names) or ID in path
    words = words_of(path)
    if (has_token or parts[-1] == ID) and any(
        _BY_MAIL.match(word) and (has_token or word != "confirmation")
        for part in parts[-3:]
        if len(own := words_of(part)) <= 2 and (has_token or "page" not in own)
        for word in own
    ):
        return True
    # A link carries a form's token because it does a form's work. A search form has one by habit.
    is_download = names == ["_xsrf"] and not {"files", "nbconvert"}.isdisjoint(parts[:3])
    if (
        is_signed
        and is_page
        and not is_download
        and "search" not in words
        and SIGN_IN.isdisjoint(words)
    ):
        return not {"q", "query", "search"} & set(names)
    if len(parts) > 1 and not names and _TOPICS.fullmatch(parts[-2]):
        parts.pop()
    for verb in filter(None, map(_verb_of, parts)):
        if verb in SIGN_OUT or has_token:
            return True
        if verb in OPEN_A_FORM and _LISTS.search(path) and (has_object or not is_page):
            return True
        if _ASKS_FIRST.search(path) and (is_page or verb in OPEN_A_FORM):
            continue
        if verb in OPEN_A_FORM:
            if names and not is_page:
                return True
        elif verb in ACTS or has_object or not is_page:
            return True
    return False


def _verb_of(segment: str) -> str:
    """Of `delete`, `add-to-cart` and `deleteInvoice`, but not of the title `delete-facebook`."""
    name = _SCRIPT.sub("", segment).replace(ID, "")
    words = words_of(name)
    if not 0 < len(words) <= 4 or not is_name(name.lstrip(":")):
        return ""
    others = [word for word in words if word not in _VERBS and word not in OBJECTS]
    is_code = "-" not in name and (name != segment or not name[0].isupper())
    if others and not (is_code and (words[0] in _VERBS or words[-1] in ACTS)):
        return ""
    verbs = [word for word in words if word in _VERBS]
    return next((verb for verb in verbs if verb in ACTS), "".join(verbs[:1]))


def _parameter_acts(name: str, value: str) -> bool:
    if name.lower() == "_method":
        return value.upper() not in ("GET", "HEAD")
    if OPERATION_FIELDS.fullmatch(name) or name.lower() in ("cmd", "task", "mode", "route"):
        words = words_of(value)
        is_form = len(words) == 1 and words[0] in ("add", "create")
        return not is_form and not _VERBS.isdisjoint(words)
    # As in `?logout` and `?add-to-cart=7`.
    words = words_of(name)
    if words in (["submit"], ["set"], ["like"], ["star"], ["pin"], ["mark"], ["empty"]):
        return False
    is_verb = bool(words) and words[0] in _VERBS and OBJECTS.issuperset(words[1:])
    is_about = words[1:] in (["id"], ["ids"], ["from"], ["to"]) and words[0] not in ACTS
    return is_verb and not is_about and value not in ("0", "false")
