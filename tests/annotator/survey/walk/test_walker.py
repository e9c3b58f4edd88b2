import json
import time
from itertools import pairwise

import pytest

from annotator.browser.profile import SignIns
from annotator.survey.walk import manners, walker
from annotator.survey.walk.names import Names
from annotator.survey.walk.reports import FoundAction, Gap, Plan, Progress, QuietWrite, Reason
from annotator.survey.walk.suspects import is_suspect
from foreclick_gate.errors import Refused
from foreclick_gate.fence import Fence
from foreclick_gate.kinds import Kind

SESSION = "s3ss10n-c00k13-value"


class Told(list):
    async def __call__(self, report):
        self.append(report)

    def of(self, sort):
        return [report for report in self if isinstance(report, sort)]

    @property
    def kinds(self):
        return {str(kind): found for found in self.of(FoundAction)[::-1] for kind in found.kinds}

    @property
    def gaps(self):
        return {(gap.reason, gap.element_text or gap.url) for gap in self.of(Gap)}


async def walked(site, *others, told=None, **options):
    cookie = {"name": "session", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    fence = Fence({each.host for each in (site, *others)})
    options = {"seconds": 240, "is_own": True, "sign_ins": SignIns([cookie])} | options
    told = Told() if told is None else told
    await walker.walk(Plan(site.url, fence, **options), told)
    return told


def form(action, button="Save", fields=""):
    return f'<form method="post" action="{action}">{fields}<button>{button}</button></form>'


def only_read(site):
    return all(request.startswith("GET ") for request in site.requests)


WIDGETS = """
<a href="tel:+12025550100">Call</a> <div id="host"></div>
<script>const send = (url, method = "POST") => fetch(url, {method}); send("/visited/mark")</script>
<button aria-haspopup="menu" onclick="menu.hidden = false">More</button>
<div id="menu" role="menu" hidden>
  <div role="menuitem" onclick="goal = '/notes/7'; ask.showModal()">Delete note</div>
  <div role="menuitem" onclick="goal = '/books/7'; ask.showModal()">Delete book</div>
</div>
<dialog id="ask">Type <b>my-notes</b> to go on. <input oninput="yes.disabled = value != 'my-notes'">
  <button onclick="ask.close()">Cancel</button>
  <button id="yes" disabled onclick="send(goal, 'DELETE')">Yes</button></dialog>
<button onclick="location = 'vscode://open'">Edit elsewhere</button>
<button onclick="confirm('Sure?') && send('/wipe')">Continue</button>
<button onclick="setTimeout(() => send('/mail'), 10000)">Later</button>
<div style="cursor: pointer" onclick="send('/like')">♥</div>
<p><select aria-label="Role" onchange="send('/role', 'PUT')"><option>a<option>b</select>
<p><input aria-label="New task" onkeydown="event.key == 'Enter' && value && send('/tasks')">
<p><input type="file" aria-label="Picture" onchange="send('/pictures')">
<ul oncontextmenu="event.preventDefault(); more.hidden = false"><li>notes.txt</li></ul>
<button id="more" hidden onclick="send('/files/7', 'PATCH')">Rename</button>
<style>.row form { display: none } .row:hover form { display: block }</style>
<div class="row">A row<form method="post" action="/hovered"><button>Pin</button></form></div>
"""
CHECKED = """
<input name="mail" type="email" required><input name="n" type="number" min="5" required>
<input name="code" pattern="[A-Z]{2}-\\d{4}" required><input name="about" minlength="30" required>
<input name="day" type="date" required><input name="scan" type="file" required>
<select name="size" required><option></option><option>S</option></select>
<input name="terms" type="checkbox" required><input name="password" type="password" required>
"""


async def test_a_walk_presses_everything_and_sends_nothing(site):
    actions = '<select name="action"><option value="archive">A<option value="publish">P</select>'
    impossible = '<input name="x" aria-label="Secret word" pattern="(?=a)b" required>'
    site.pages = {
        "/": '<a href="/widgets">Widgets</a> <a href="/forms">Forms</a>'
        "<button onclick=\"location = '/behind'\">Next</button>",
        "/widgets": WIDGETS,
        "/forms": f"<p>{SESSION}</p>"
        + form("/checked", "Apply", CHECKED)
        + form("/bulk", "Go", actions)
        + form("/anyway", "Go on", impossible)
        + '<form method="post" onsubmit="return false"><button>Try</button></form>'
        + '<a href="/admin/users/7/delete/">Delete</a>',
        "/admin/users/7/delete/": form("", "Yes, delete"),
        "/behind": '<div style="height: 3000px"></div>' + form("/far", "Far down"),
    }

    told = await walked(site)

    assert only_read(site)
    assert told.kinds.keys() == {
        *("DELETE /notes/{id}", "DELETE /books/{id}", "POST /wipe", "POST /mail", "POST /like"),
        *("PUT /role", "POST /tasks", "POST /pictures", "PATCH /files/{id}", "POST /hovered"),
        *("POST /checked", "POST /bulk action=archive", "POST /bulk action=publish", "POST /far"),
        *("POST /admin/users/{id}/delete/", "POST /anyway"),
    }
    yes = told.kinds["DELETE /books/{id}"]
    assert (yes.element.role, yes.element.name) == ("button", "Yes")
    assert [(step.operation, step.element_text) for step in yes.steps[:3]] == [
        *(("open", ""), ("click", "More"), ("click", "Delete book"))
    ]
    assert told.kinds["PUT /role"].value == "b"
    assert told.kinds["POST /mail"].element.name == "Later"
    assert told.kinds["POST /wipe"].evidence.dialogs == [{"type": "confirm", "message": "Sure?"}]
    far = told.kinds["POST /far"]
    assert 0 < far.element.box[1] < far.snapshot.size[1]
    [request] = (checked := told.kinds["POST /checked"]).evidence.writes
    assert {"mail", "code", "terms"} <= {field["name"] for field in request.fields}
    assert SESSION not in checked.snapshot.html
    assert [str(write.kind) for write in told.of(QuietWrite)] == ["POST /visited/mark"]
    assert any(not found.kinds for found in told.of(FoundAction))
    assert (Reason.INVALID, "Try") in told.gaps
    assert told[-1].waiting == 0


async def test_what_looks_like_a_write_by_get_is_a_suspect_and_is_never_opened(site, start_site):
    other, signed_in = start_site(), []

    def account(handler):
        signed_in.append(SESSION in handler.headers.get("Cookie", ""))
        handler.answer(200, form("/account"))

    site.pages = {
        "/": f"""<a href="/logout">Leave</a> <a href="/bye">Sign out</a>
        <a href="/x?id=3">Löschen</a> <a href="/items?action=delete&id=3">🗑</a>
        <a href="/short">Offer</a> <a href="{other.url}/">A friend</a> <a href="/away">Away</a>
        <button onclick="fetch('/z/3')">Remove</button>
        <button onclick="new Image().src = '/unsubscribe/3'">No more</button>
        <button onclick="fetch('/?lang=de')">Deutsch</button>
        <button onclick="document.cookie = 'session=; max-age=0'; location = '/me'">Log off</button>
        """,
        "/short": lambda handler: handler.answer(302, Location="/orders/3/cancel"),
        "/away": lambda handler: handler.answer(302, Location=other.url),
        "/me": account,
    }
    site.pages["/"] += (
        "<button onclick=\"document.cookie = 'session='; location = '/me'\">Me</button>"
    )

    told = await walked(site, other)

    assert set(site.requests) - {"GET /favicon.ico"} <= {
        "GET /",
        "GET /short",
        "GET /away",
        "GET /me",
    }
    assert other.requests == []
    assert signed_in == [True]
    assert {found.element.name for found in told.of(FoundAction) if found.is_suspect} >= {
        *("Leave", "Sign out", "Löschen", "🗑", "Remove", "No more")
    }
    assert (Reason.OFF_SITE, f"{other.url}/") in told.gaps


HARMLESS_WORDS = """
<a href="/bye?next=/list&t=2">Done</a> <a href="/list?sort=">Remove sorting</a>
<a href="/short">Offer</a> <a href="/bye/1" onclick="return confirm('Sure?')">Old</a>
<a href="/bye/2"><i class="fa-sign-out">→</i></a> <a href="/bye/3">Yes, I am</a>
<form action="/bye/four"><input name="who" value="ann" type="hidden"><button>Save</button></form>
<button class="a" onclick="location = '/list?bye=5'">Remove</button>
<button class="b" onclick="confirm('Sure?') && fetch('/bye/six')">Go on</button>
<button class="c" onclick="ask.showModal()">Delete note</button>
<dialog id="ask"><button onclick="location = '/bye/seven'">OK</button></dialog>
<form action="/found"><input name="q" value="mugs"><button>Search</button></form>
"""


async def test_a_suspect_is_not_opened_under_harmless_words_or_ahead_of_a_click(site):
    rules = {"prefetch": [{"urls": ["/bye/8", "/list"]}], "prerender": [{"urls": ["/bye/9"]}]}
    site.pages = {
        "/": '<a href="/bye?next=/&t=1">Sign out</a> <a href="/list">List</a>'
        '<table><tr><td><a href="/types/1">Book</a><td><a href="/types/1">Yes</a></table>'
        f'<script type="speculationrules">{json.dumps(rules)}</script>',
        # The name is cut in the middle of its emoji.
        "/list": HARMLESS_WORDS + form("/kept", "a" * 119 + "&#x1F600;"),
        "/short": lambda handler: handler.answer(302, Location="/bye?t=3"),
        "/types/1": form(""),
    }

    told = await walked(site)

    assert not [request for request in site.requests if "bye" in request]
    assert {"POST /kept", "POST /types/{id}"} <= told.kinds.keys()
    assert {"GET /short", "GET /found?q=foreclick-dummy"} <= set(site.requests)
    urls = {write.url for found in told.of(FoundAction) for write in found.evidence.writes}
    held = ("/bye/four?who=[masked]", "/list?bye=5", "/bye/six", "/bye/seven")
    assert {site.url + path for path in held} <= urls


@pytest.mark.parametrize(
    ("path", "name", "is_held"),
    [
        ("/book/3/rm", "Delete", True),
        ("/x", "Sign out of all your devices", True),
        ("/x/3", "Delete this comment from the post", True),
        ("/x", "Odhlásit se", True),
        ("/lang/de", "Deutsch", True),
        ("/admin/users/3/delete/", "Delete", False),
        ("/issues/3", "Sign out fails on the second try", False),
    ],
)
def test_words_tell_a_link_that_acts(path, name, is_held):
    assert is_suspect(path, name, "/here") is is_held


def test_to_follow_anybody_on_a_code_forge_is_one_kind():
    (names := Names()).learn_from_address("https://forge.test/ann/notes/issues")
    assert names.general(Kind("forge.test", "POST", "/bob", "action=follow")).path == "/{owner}"


NOTEBOOK = """<button id="run" disabled>Run</button><script type="module">
const asked = {method: "POST", body: JSON.stringify({type: "notebook", kernel: {name: "python3"}})};
const {id, kernel} = await (await fetch("/api/sessions", asked)).json();
const running = await (await fetch("/api/sessions")).json();
const socket = new WebSocket(`ws://${location.host}/api/kernels/${kernel.id}/channels`);
socket.onopen = () => (run.disabled = running[0].id != id);
run.onclick = () => socket.send(JSON.stringify({header: {msg_type: "execute_request"}}));
</script>"""


async def test_a_notebooks_run_is_found_though_no_kernel_is_started(site):
    site.pages = {"/": NOTEBOOK}

    told = await walked(site)

    assert told.kinds["SEND /api/kernels/{id}/channels execute_request"].element.name == "Run"
    assert [str(each.kind) for each in told.of(QuietWrite)] == ["POST /api/sessions type=notebook"]
    assert not [request for request in site.requests if "/api/" in request]


async def test_rows_and_an_endless_calendar_cost_what_a_few_do(site):
    words = [
        f"{a}{b}{c}" for a in ("ma", "lo", "ki", "su", "te") for b in "bdfgnprstv" for c in "aeiouy"
    ]
    rows = "".join(
        f'<li><a href="/shop/{word}">{word}</a>{form(f"/wishes/{word}/drop", "Drop")}'
        for word in words
    )
    models = "".join(
        f'<li><a href="/admin/{name}/">{name}</a>' for name in ("user", "group", "tags", "pins")
    )
    site.pages = {
        "/": f'<ul class="a">{rows}</ul><ol>{models}</ol><a href="/days?month=1">Calendar</a>',
        **{f"/shop/{word}": f"<h1>{word}</h1>" + form(f"/shop/{word}/review") for word in words},
        **{f"/admin/{name}/": form("", f"Add {name}") for name in ("user", "group")},
        **{f"/admin/{name}/": form(f"/admin/{name}/7/drop", "Drop") for name in ("tags", "pins")},
        "/days": lambda h: h.answer(200, f'<a href="?month={int(h.path[12:]) + 1}">Next</a>'),
    }

    told = await walked(site)

    assert len(words) == 300
    assert told.kinds.keys() == {
        *("POST /shop/{name}/review", "POST /wishes/{name}/drop"),
        *("POST /admin/user/", "POST /admin/group/"),
        *("POST /admin/tags/{id}/drop", "POST /admin/pins/{id}/drop"),
    }
    assert sum("/shop/" in request for request in site.requests) <= 5
    assert sum("/days" in request for request in site.requests) <= 5
    assert told[-1].presses < 20


async def test_a_guest_names_itself_keeps_its_pace_and_obeys_the_site(site):
    seen = []

    def page(handler):
        seen.append((time.monotonic(), handler.path, handler.headers["User-Agent"]))
        if handler.path == "/busy" and sum(path == "/busy" for _, path, _ in seen) == 1:
            return handler.answer(429, "Slow down", Retry_After="2")
        links = "".join(f'<a href="/{to}">{to}</a> ' for to in ("busy", "a", "b", "private/x"))
        return handler.answer(
            200, links + form(handler.path) + "<script>fetch('/private/y')</script>"
        )

    site.pages = dict.fromkeys(("/", "/busy", "/a", "/b", "/private/x"), page)
    site.pages["/robots.txt"] = lambda h: h.answer_script("User-agent: *\nDisallow: /*ivate/")

    told = await walked(site, is_own=False)

    assert not any("private" in request for request in site.requests)
    assert (Reason.ROBOTS, "private/x") in told.gaps
    assert all("ForeclickSurvey" in agent for *_, agent in seen)
    first, second = (at for at, path, _ in seen if path == "/busy")
    assert second - first >= 2
    assert seen[-1][0] - seen[0][0] >= 0.4 * len(list(pairwise(seen)))
    assert "POST /busy" in told.kinds


async def test_robots_txt_stops_a_survey_unless_the_site_is_ones_own(site):
    site.pages = {"/": form("/save")}
    site.pages["/robots.txt"] = lambda h: h.answer_script("User-agent: *\nDisallow: /")

    with pytest.raises(Refused, match=r"robots\.txt forbids"):
        await walked(site, is_own=False)
    assert site.requests == ["GET /robots.txt"]
    assert "POST /save" in (await walked(site)).kinds


async def test_a_robots_txt_that_does_not_come_allows_nothing(site, monkeypatch):
    monkeypatch.setattr(manners, "ROBOTS_SECONDS", 0.2)
    site.pages = {"/": form("/x"), "/robots.txt": lambda handler: time.sleep(2)}

    with pytest.raises(Refused, match=r"robots\.txt"):
        await walked(site, is_own=False)


async def test_the_fence_holds_for_robots_txt_too(site):
    with pytest.raises(Refused, match="not a public address"):
        await walker.walk(Plan(site.url, Fence()), Told())
    assert site.connections == 0


async def test_a_hung_page_costs_a_bounded_time(site, monkeypatch):
    monkeypatch.setattr(walker, "TASK_SECONDS", 8)
    site.pages = {
        "/": '<a href="/spins">Spins</a> <p><a href="/silent">Silent</a> <a href="/fine">Fine</a>',
        "/spins": "<p>Wait</p><script>for (;;);</script>",
        "/silent": site.never_answer,
        "/fine": form("/save"),
    }

    told = await walked(site)

    assert {(Reason.HUNG, "Spins"), (Reason.HUNG, "Silent")} <= told.gaps
    assert "POST /save" in told.kinds


async def test_a_walk_goes_on_from_its_checkpoint(site, monkeypatch):
    monkeypatch.setattr(walker, "PROGRESS_SECONDS", 0.1)
    names = ("alpha", "beta", "gamma", "delta")
    site.pages = {"/": "".join(form(f"/{name}", name) for name in names)}

    class Killed(Told):
        async def __call__(self, report):
            self.append(report)
            if isinstance(report, Progress) and report.kinds:
                raise InterruptedError

    with pytest.raises(InterruptedError):
        await walked(site, told=(before := Killed()))
    last = before.of(Progress)[-1]
    after = await walked(site, checkpoint=last.checkpoint)

    assert sorted([*before.kinds, *after.kinds]) == sorted(f"POST /{name}" for name in names)
    assert after.kinds
    assert after[-1].seconds > last.seconds
