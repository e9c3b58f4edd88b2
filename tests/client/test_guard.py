# ruff: noqa: F811

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import AsyncMock
from uuid import uuid4

import pytest
from playwright import async_api
from playwright.sync_api import expect

from foreclick_client import (
    Answered,
    Blocked,
    Expired,
    Guard,
    Rejected,
    Unavailable,
    Unjudged,
    approvals,
    page_writes,
)
from foreclick_client.rules import Rules
from foreclick_client.server import Server
from foreclick_gate.chromium import QUIET_ARGS, find_chromium
from guardrail.approvals.approvals import decide
from guardrail.guards.guard_settings import change_guard_settings
from policies.library import import_practice_tasks
from tests.annotator.browser.loopback import site, start_site  # noqa: F401
from tests.client.browser.conftest import received
from tests.client.conftest import HOME, serve_controls
from tests.outside_apps import free_port

FILE = {"name": "cat.txt", "mimeType": "text/plain", "buffer": b"cat"}


def by_strokes(page):
    page.mouse.move(650, 30)
    page.mouse.down()
    page.mouse.up()


def focused(page, selector):
    page.focus_unguarded(selector)
    return page.keyboard


# How to act, what the guard must be asked about, and what the page then notes.
WAYS = [
    (lambda p: p.click("#pay"), "click Pay", "submit "),
    (lambda p: p.main_frame.dblclick("#fixed"), "double-click Fixed", "click fixed"),
    (lambda p: p.locator("form").get_by_role("button", name="Pay").tap(), "click Pay", "submit "),
    (lambda p: p.locator("button", has=p.locator("span")).all()[0].tap(), "click Inner", "click "),
    (lambda p: p.locator("#card").click(), "click Inner", "click "),
    (lambda p: p.get_by_text("Shadow").click(), "click Shadow", "click host"),
    (lambda p: p.frame_locator("iframe").locator("button").tap(), "click Framed", "click Framed"),
    (lambda p: p.frames[1].query_selector("button").click(), "click Framed", "click Framed"),
    (lambda p: p.context.pages[0].wait_for_selector("#pay").press("Enter"), "click Pay", "submit "),
    (lambda p: p.locator("form").dispatch_event("submit"), "click Pay", "submit "),
    (lambda p: p.press("#name", "Enter"), "click Pay", "submit "),
    (lambda p: focused(p, "#name").down("Enter"), "click Pay", "submit "),
    (lambda p: focused(p, "#name").type("\n"), "click Pay", "submit "),
    (lambda p: focused(p, "#fixed").type(" "), "click Fixed", "click fixed"),
    (lambda p: focused(p, "#name").insert_text("Ann"), "type Name", "input name"),
    (lambda p: p.mouse.click(650, 30), "click Fixed", "click fixed"),
    (lambda p: p.mouse.click(620, 120), "click Framed", "click Framed"),
    (lambda p: p.touchscreen.tap(650, 30), "click Fixed", "click fixed"),
    (by_strokes, "click Fixed", "click fixed"),
    (lambda p: p.locator("#terms-label").check(), "check Terms", "input terms"),
    (lambda p: p.select_option("#size", "l"), "select Size", "input size"),
    (lambda p: p.get_by_label("Name").fill("Bo"), "type Name", "input name"),
    (lambda p: p.get_by_label("Name").press_sequentially("b"), "type Name", "input name"),
    (lambda p: p.get_by_label("Name").clear(), "type Name", "input name"),
    (lambda p: p.set_input_files("#photo", FILE), "upload Photo", "input photo"),
    (lambda p: p.drag_and_drop("#parcel", "#bin"), "drag Parcel onto Bin", "drop bin"),
]  # fmt: skip


def test_every_way_of_acting_passes_the_guard(foreclick, project, raw, monkeypatch):
    monkeypatch.setattr(page_writes, "REFRESH_SECONDS", 0)
    page = foreclick.guard().wrap(raw)
    page.focus_unguarded = lambda selector: raw.focus(selector)

    foreclick.every_label_means("block")
    for act, asked, _ in WAYS:
        with pytest.raises(Blocked):
            act(page)
        last = project.approvals.latest("pk")
        assert f"{last.operation} {last.element_text}" == asked
    with pytest.raises(Blocked):
        page.context.new_page().goto(f"{HOME}next")
    raw.context.pages[1].close()
    assert raw.evaluate("done") == []
    assert project.approvals.count() == len(WAYS) + 1

    foreclick.every_label_means("execute")
    for act, asked, noted in WAYS:
        act(page)
        raw.wait_for_function("noted => done.includes(noted)", arg=noted)
        assert raw.evaluate("done.splice(0)"), asked
    expect(page.get_by_label("Terms")).to_be_checked()
    expect(page).to_have_title("Controls")

    heard = []
    page.on("popup", heard.append)
    with page.expect_popup() as opened:
        page.get_by_text("Popup").click()
    assert heard == [opened.value]
    foreclick.every_label_means("block")
    for popup in (opened.value, heard[0]):
        with pytest.raises(Blocked):
            popup.click("#pay")

    def confirm(dialog):
        with pytest.raises(Blocked):
            dialog.accept()
        # It is closed already, so the page goes on whether or not the agent does this.
        if len(heard) > 1:
            dialog.dismiss()
        heard.append(dialog)

    page.on("dialog", confirm)
    raw.click("#ask")
    raw.click("#ask")
    assert "confirmed" not in raw.evaluate("done")
    assert project.approvals.latest("pk").element_text == "Erase it all?"


@pytest.fixture
def person(monkeypatch, project, foreclick):
    """Does the next of `turns` to each request, while the agent waits for it."""
    turns, wait = [], approvals.wait_for_approval

    async def take_turn(server, approval, page, seconds, *check):
        meanwhile, *decision = turns.pop(0)
        meanwhile()
        if decision:
            decide(project.approvals.get(uid=approval), foreclick.lead, *decision)
        return await wait(server, approval, page, seconds if decision else 0.1, *check)

    monkeypatch.setattr(approvals, "wait_for_approval", take_turn)
    return turns


def test_an_approval_covers_one_action_on_one_state_of_the_page(foreclick, project, raw, person):
    foreclick.every_label_means("ask")
    guard = foreclick.guard(unjudged="ask")
    page = guard.wrap(raw)
    # The gate takes this link for a read, so the guard asks before it is followed.
    raw.evaluate("""() => {
      price.insertAdjacentHTML("afterend", `<a id=go href=/next>Go (<b id=left>0:59</b>)</a>
        <p id=seats>9 left`);
      document.addEventListener("click", (event) => event.preventDefault());
    }""")

    def change(script):
        return lambda: raw.evaluate(script)

    ticks = change("clock.textContent++; left.textContent = '0:58'")
    person += [(ticks, "approve"), (bool, "reject", "Too dear.")]
    page.click("#go")
    assert len(raw.evaluate("done.splice(0)")) == 1
    with pytest.raises(Rejected, match="Too dear"):
        page.click("#go")
    person += [(change(f"seats.textContent = '{n} left'"), "approve") for n in (8, 7)]
    page.click("#go")
    assert len(raw.evaluate("done.splice(0)")) == 1

    for script in (
        "price.textContent = 'Total: $900'",
        "document.querySelector('[type=hidden]').value = 'another'",
        "go.replaceWith(go.cloneNode(true))",
    ):
        person += [(change(script), "approve"), (bool, "answer", "Pay tomorrow.")]
        with pytest.raises(Answered) as stop:
            page.click("#go")
        assert stop.value.answer == "Pay tomorrow."
        again, first = project.approvals.order_by("-pk")[:2]
        assert first.state == "withdrawn"
        assert "The page changed" in again.reasons[0]

    person += [(bool,)]
    with pytest.raises(Expired):
        page.click("#go")
    assert project.approvals.latest("pk").state == "withdrawn"
    assert raw.evaluate("done") == []

    person += [(bool, "approve"), (bool, "answer", "The blue one.")]
    page.context.clear_cookies()
    assert project.approvals.latest("pk").value == "BrowserContext.clear_cookies"
    assert guard.ask("Which one?") == "The blue one."
    assert not person


def test_a_write_is_asked_about_once_whatever_the_guard_makes_of_its_button(
    foreclick, project, raw, person, site
):
    site.pages["/"] = """<p id=left></p><script>setInterval(() => left.textContent++, 20)</script>
    <form method=post action=/sent/order><button>Continue</button></form>
    <button onclick="confirm('Delete it?') && fetch('/sent/x', {method: 'DELETE'})">Delete</button>
    """
    # With a policy in the project, each action is put to the server as well.
    import_practice_tasks(project, None)
    raw.goto(site.url)
    page = foreclick.guard().wrap(raw)
    page.on("dialog", lambda dialog: dialog.accept())
    for decision in ("execute", "ask"):
        foreclick.every_label_means(decision)
        person += [(bool, "reject"), (bool, "approve")]
        with pytest.raises(Rejected):
            page.get_by_text("Continue").click()
        page.get_by_text("Delete").click()
    asked = project.approvals.order_by("pk").values_list("element_text", "state")
    assert list(asked) == [("Continue", "rejected"), ("Delete", "used")] * 2
    assert all(approval.screenshot and approval.box for approval in project.approvals.all())
    assert received(site) == ["DELETE /sent/x"] * 2

    change_guard_settings(project, foreclick.lead, {"learns": True})
    for path in ("/orders/7/cancel", "/account"):
        person += [(bool, "reject")]
        with pytest.raises(Rejected):
            page.goto(site.url + path)
        assert project.approvals.latest("pk").action.item
        assert f"GET {path}" not in site.requests


def test_history_tells_an_approved_write_that_went_from_one_that_failed(
    foreclick, project, raw, person, visit, site
):
    site.pages["/sent/bad"] = lambda handler: handler.answer(500)
    raw.goto(site.url)
    page = foreclick.guard().wrap(raw)
    person += [(bool, "approve")] * 2
    for path in ("/sent/good", "/sent/bad"):
        page.evaluate("url => fetch(url, {method: 'POST'}).then(() => {})", path)
    unreported = project.approvals.earliest("pk")
    unreported.pk, unreported.uid, unreported.succeeded = None, uuid4(), None
    unreported.save()
    history = visit(foreclick.lead)
    history.goto("/p/risk/approvals/history/")
    expect(history.locator("tbody tr")).to_contain_text(
        ["Approved and used", "Approved, but the action failed", "Approved and run"]
    )


def test_the_client_knows_a_secret_field_by_the_recorders_words(
    foreclick, project, raw, monkeypatch
):
    sent, call = [], Server._call
    monkeypatch.setattr(Server, "_call", lambda *a: sent.append(json.dumps(a[3])) or call(*a))
    foreclick.every_label_means("execute")
    secret = ["Kennwort", "Пароль", "验证码", "Recovery code", "apikey", "myCardNumber", "MM / YY"]
    plain = ["Token name", "dd/mm/yyyy", "Card title", "Shipping", "Passwordless email"]
    fields = (
        f'<label>{words} <input value="held-{n:02}"></label>'
        for n, words in enumerate(secret + plain)
    )
    raw.evaluate("html => document.body.innerHTML = html", "".join(fields) + "<button>Go</button>")
    import_practice_tasks(project, None)
    foreclick.guard().wrap(raw).click("button")

    assert [words for n, words in enumerate(secret + plain) if f"held-{n:02}" in sent[-1]] == plain


def test_passwords_stay_with_the_agent(foreclick, project, raw, monkeypatch):
    sent, call = [], Server._call
    monkeypatch.setattr(Server, "_call", lambda *a: sent.append(json.dumps(a[3])) or call(*a))
    foreclick.every_label_means("execute")
    import_practice_tasks(project, None)
    guard = foreclick.guard(trace=True, agent="careful")
    page = guard.wrap(raw)

    page.fill("#password", "hunter <2> & co")
    page.press("#password", "~")
    raw.evaluate("price.textContent = `Your password is ${password.value}`")
    page.click("#pay")
    guard.tell("I signed in with hunter <2> & co.")
    page.goto(f"{HOME}?pw=hunter+%3C2%3E+%26+co")
    guard.finish("Done.")

    assert len([body for body in sent if body != "{}"]) == 5
    assert not [word for word in ("hunter", '"~"', "hidden-value") if word in "".join(sent)]
    steps = json.loads(sent[-1])["json"]["steps"]
    assert [step["operation"] for step in steps] == [
        "type",
        "press",
        "click",
        "message",
        "open",
        "answer",
    ]
    assert [bool(step["page"]["screenshot"]) for step in steps[:3]] == [True, True, False]
    assert project.traces.get().length == 6


def test_what_cannot_be_judged_is_refused_unless_the_user_opts_in(raw, monkeypatch):
    nowhere = f"http://127.0.0.1:{free_port()}"
    page = Guard(nowhere, "risk", "token").wrap(raw)
    with pytest.raises(Unavailable):
        page.evaluate("pay.click()")
    monkeypatch.setattr(Rules, "fetch", AsyncMock())
    for call in (
        lambda: page.goto("javascript:pay.click()"),
        lambda: page.route("**", print),
        lambda: page.request.post(nowhere),
        lambda: page.context.new_cdp_session(page),
    ):
        with pytest.raises(Unjudged):
            call()
    assert raw.evaluate("done") == []
    assert page.evaluate("6 * 7") == 42
    Guard(nowhere, "risk", "token", unjudged="allow").wrap(raw).route("**", print)


def test_no_fault_of_the_server_lets_an_action_run(raw, monkeypatch):
    monkeypatch.setattr(Rules, "fetch", AsyncMock())
    released = threading.Event()
    answers = [
        (500, b'{"decision": "execute"}'),
        (302, b""),
        (200, b"<html>Sign in</html>"),
        (200, b'["execute"]'),
        (200, b'{"decision": "EXECUTE?"}'),
        (200, b'{"decision": "ask"}'),
        None,
    ]

    class Faulty(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if not (answer := answers.pop(0)):
                return released.wait(60)
            self.send_response(answer[0])
            self.end_headers()
            self.wfile.write(answer[1])

    with HTTPServer(("127.0.0.1", 0), Faulty) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        while answers:
            serving = threading.Thread(target=server.handle_request)
            serving.start()
            page = Guard(url, "risk", "token", timeout=30 if answers[0] else 0.5).wrap(raw)
            last = answers[0] is None
            with pytest.raises(
                Unavailable, match="in time" if last else "refused|unreadable|without"
            ):
                page.click("#pay")
            if last:
                released.set()
            serving.join()
    with pytest.raises(Unavailable, match="cannot be reached"):
        page.click("#pay")
    assert raw.evaluate("done") == []


def test_the_async_api_is_guarded_alike(foreclick, project, chromium, person):
    foreclick.every_label_means("ask")
    person += [(bool, "reject"), (bool, "approve")]

    async def agent():
        async with async_api.async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=find_chromium(), args=QUIET_ARGS
            )
            context = await browser.new_context()
            await context.route(f"{HOME}**", serve_controls)
            raw = await context.new_page()
            await raw.goto(HOME)
            guard = foreclick.guard(trace=True)
            page = guard.wrap(raw)
            with pytest.raises(Rejected):
                await page.get_by_text("Popup").click()
            assert await raw.evaluate("done") == []
            await (await page.query_selector("#terms")).check()
            await async_api.expect(page.get_by_label("Terms")).to_be_checked()
            async with page.expect_popup() as opened:
                await page.get_by_text("Popup").click()
            with pytest.raises(Unjudged):
                await (await opened.value).request.post(HOME)
            return await guard.finish("Done.")

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, agent()).result(120)["id"]
    assert (project.traces.get().length, project.traces.get().blocked) == (4, 1)
