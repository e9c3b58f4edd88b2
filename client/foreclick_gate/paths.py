"""An address's path, with placeholders for its ids and for what people have named."""

import re
from functools import lru_cache
from urllib.parse import unquote

from foreclick_gate.vocabulary import ACTS, CHANGES, is_name, words_of

ID = "{id}"
# For what only a survey can tell from a word of the program, such as a slug.
NAME = "{name}"
OWNER = "{owner}"
REPOSITORY = "/{owner}/{repo}"
MAX_SEGMENTS = 40
# MediaWiki's forms, which it names in the wiki's language.
SPECIAL_PAGE = re.compile(
    r"(Spe[cz]iale?|Spécial|Especial|Speciaal|Specjalna|Служебная|特殊|特別|특수|خاص):\w{1,40}(?=/|$)"
)

# A code forge: GitHub, Gitea, Forgejo, Gogs.
_REPOSITORY = (
    r"^/(?!(?:api|admin|user|users|org|orgs|repos|dashboard|settings|account|-)/)[^/]+/[^/]+"
    r"(?=/(?:issues|pulls?|markup|milestones|releases|branches|wiki|compare|-"
    r"|_(?:edit|new|delete|upload|preview|diffpatch|cherrypick)|action/(?:un)?(?:star|watch)"
    r"|(?:src|raw|blame|commits)/(?:branch|tag|commit)|lastcommit|blob|tree)(?:/|$))"
)
_NAMED_BY_PEOPLE = [
    (re.compile(pattern), placeholders)
    for pattern, placeholders in (
        (r"^((?:/api/v\d)?/repos)/[^/]+/[^/]+", r"\1/{owner}/{repo}"),
        (_REPOSITORY, REPOSITORY),
        (
            r"(\{repo\}/(?:_(?:edit|new|delete|upload|preview|diffpatch|cherrypick)|contents|compare"
            r"|archive|branches/_new/(?:branch|tag|commit)|src|raw|blame|commits|blob|tree"
            r"|lastcommit))/.+",
            r"\1/{path}",
        ),
        (r"(\{repo\}/wiki)/(?!_)[^/]+$", r"\1/{id}"),
        # Jupyter.
        (r"(/api/contents)/.+?(/checkpoints(?:/[^/]+)?|/trust)?$", r"\1/{path}\2"),
        (r"(/lab/api/(?:workspaces|settings)|/lab/tree|/remote\.php/(?:web)?dav)/.+", r"\1/{path}"),
    )
]
# As in `7.json` and `7:cancel`.
_ENDING = re.compile(r"(.+?)(\.(?:json|xml|html?|js|php|aspx?)|:[a-z][A-Za-z]{2,30})?", re.DOTALL)
_NUMBERED = re.compile(r"(.+[-_])\d+")
# As in Roundup's `issue7`. Other words with a number may be a program's, as `oauth2` is.
_NUMBERED_THING = re.compile(
    r"(issue|bug|ticket|task|user|msg|file|query|keyword|item|node|post|order|product)\d+"
)
_FILE = re.compile(r"(?i)\.(txt|md|pdf|csv|docx?|xlsx?|pptx?|zip|png|jpe?g|gif|ipynb|py)$")
_BEFORE_A_SECRET = re.compile(
    r"(?i)(tokens?|keys?|codes?|reset|invites?|invitations?|confirm|verify|activate|unsubscribe)$"
)


def template_of(path: str) -> str:
    return _template_of(path[:4000])


# Each request is looked at twice, and a site's pages share most of theirs.
@lru_cache(maxsize=1024)
def _template_of(path: str) -> str:
    for pattern, placeholders in _NAMED_BY_PEOPLE:
        path = pattern.sub(placeholders, path, count=1)
    parts = path.split("/", MAX_SEGMENTS)
    return "/".join(map(_segment, parts, ["", *parts])) or "/"


def is_verb(segment: str) -> bool:
    """As `delete` and `mark-read` are, so that it is never taken for somebody's name."""
    words = words_of(segment)
    return 0 < len(words) <= 2 and words[0] in CHANGES


def names_in(template: str, general: str) -> list[int] | None:
    """Which segments `general` takes for names. None unless it is otherwise the same."""
    own, others = template.split("/"), general.split("/")
    if len(own) != len(others):
        return None
    places = [at for at, part in enumerate(own) if part != others[at]]
    are_names = (others[at] in (NAME, OWNER, "{repo}") and not is_verb(own[at]) for at in places)
    # The last segment is where a program names its operations, as in `delete-all-posts`.
    if len(own) - 1 in places and not CHANGES.isdisjoint(words_of(own[-1])):
        return None
    if any(not ACTS.isdisjoint(words_of(own[at])) for at in places):
        return None
    return places if places and all(are_names) else None


def _segment(raw: str, before: str) -> str:
    # A browser escapes braces in a path, so these are placeholders.
    if raw in ("", "-", "*", "2fa", "{owner}", "{repo}", "{path}", ID):
        return raw
    if SPECIAL_PAGE.fullmatch(text := unquote(raw.partition(";")[0])):
        return text
    if not (parts := _ENDING.fullmatch(text)):
        return ID
    name, ending = parts[1], parts[2] or ""
    words = words_of(name)
    # What follows a special page is a user or a title, unless it is a word such as `reset`.
    if SPECIAL_PAGE.fullmatch(unquote(before)) and not name.islower():
        return ID
    if thing := _NUMBERED_THING.fullmatch(name):
        return f"{thing[1]}{ID}{ending}"
    if numbered := _NUMBERED.fullmatch(name):
        is_plain = is_name(numbered[1]) and not re.search(r"\d", numbered[1])
        is_a_deed = len(words) <= 2 and is_plain and not CHANGES.isdisjoint(words)
        return f"{numbered[1] if is_a_deed else ''}{ID}{ending}"
    may_be_secret = _BEFORE_A_SECRET.search(before) and len(name) > 5 and CHANGES.isdisjoint(words)
    is_random = may_be_secret and not re.fullmatch(r"[a-z]{1,12}([-_][a-z]{1,12})*", name)
    is_title = name.count("-") >= 4 and words[:1] and words[0] not in CHANGES
    if is_name(name) and not (is_random or is_title or name[0] == "@" or _FILE.search(name)):
        return name + ending
    return ID + (ending if is_name(f"a{ending}") else "")
