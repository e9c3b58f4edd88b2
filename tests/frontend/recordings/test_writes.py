import pytest
from playwright.sync_api import expect

from annotator.browser.live import writes
from annotator.exams.qualification import end_qualifications
from annotator.maps.models import MapEntry
from annotator.maps.rules import set_sending
from annotator.recordings.models import Action
from annotator.recordings.probes import evidence_for
from annotator.sites.sites import site_for
from frontend.recordings import consumers, sessions
from projects import files
from tests.annotator.browser import channels
from tests.outside_apps import wait_for

SHOP = """<title>Shop</title><form method=post action=/order>
    <label>Wish <input id=wish name=wish></label><button id=go>Continue</button></form>
    <button id=like onclick="post('/like').then(() => { document.title = 'Liked' },
      () => { document.title = 'Failed' })">Like</button>
    <script>const post = (url) => fetch(url, {method: "POST", body: "a=1"})</script>"""


def posts(site):
    return [request[5:] for request in site.requests if request.startswith("POST")]


def logged():
    sent = MapEntry.objects.filter(event=MapEntry.Event.SENT).order_by("pk")
    return list(sent.values_list("kind__path", "status"))


def evidence():
    return evidence_for(Action.objects.get()) or {}


@pytest.fixture
def shop(recorder, site):
    site.pages["/"], site.pages["/order"] = SHOP, "<title>Thanks</title>Thank you"
    return recorder.open(site.url, "Shop")


def test_a_held_form_is_labelled_on_the_spot_and_leaves_only_when_sent(shop, site):
    shop.click("#wish")
    shop.page.keyboard.type("a red tent")
    shop.click("#go")
    shop.is_asked("Click “Continue”")
    expect(shop.page.locator("#held-requests dd")).to_have_text("a red tent")
    expect(shop.page.locator("#held-shot .mark")).to_be_visible()
    shop.press("3")
    shop.has_saved(1)
    shop.press("Enter", "Enter")
    shop.sees("wish.value", "a red tent")
    action = Action.objects.get()
    assert (action.element_text, action.origin) == ("Continue", "recorded")
    assert b"a red tent" in files.read(action.snapshot.html)
    assert (evidence()["sent"], evidence()["notes"]) == ([], [])
    assert evidence()["writes"][0]["fields"] == [{"name": "wish", "value": "[masked]"}]

    shop.freeze()
    shop.outline("Continue").click()
    shop.press("2")
    wait_for(lambda: action.proposals.count() == 2, 30)
    assert (posts(site), Action.objects.count()) == ([], 1)

    shop.press("F2")
    shop.click("#go")
    shop.answer("F8", "F8")
    shop.is_at("Thanks")
    wait_for(lambda: evidence()["after_screenshot"], 30)
    assert evidence()["sent"] == [{"method": "POST", "url": f"{site.url}/order", "status": 200}]
    assert (posts(site), logged()) == (["/order"], [("/order", 200)])


def test_reviewers_see_the_steps_and_their_evidence_does_not_change(
    recorder, site, visit, team, project
):
    site.pages["/"] = """<title>Files</title><button id=open1 onclick="sure.showModal()">Delete
        </button><dialog id=sure>Really? <button id=yes
          onclick="fetch('/files/7', {method: 'DELETE'})">Yes</button></dialog>"""
    recorder.open(site.url, "Files").click("#open1")
    recorder.sees("sure.open", True)
    recorder.click("#yes")
    recorder.answer("3")
    recorder.has_saved(1)
    review = visit(team.reviewers[0])
    review.goto(f"/p/{project.slug}/review/")
    expect(review.locator("#steps li").last).to_have_text("click Delete")
    expect(review.locator("#evidence")).to_contain_text("The annotator did this, and it was held")
    assert Action.objects.get().element_text == "Yes"
    seen = evidence()
    recorder.press("F8")
    wait_for(lambda: logged() == [("/files/{id}", 200)], 30)
    recorder.freeze()
    recorder.outline("Yes").click()
    recorder.shows("The site answered 200")
    assert evidence() == seen


def test_keys_that_were_meant_for_the_site_answer_nothing(shop, site):
    shop.page.clock.install()
    shop.click("#wish")
    shop.page.clock.pause_at(shop.page.evaluate("Date.now() / 1000") + 60)
    shop.press("Enter")
    expect(shop.page.locator("#held")).to_be_visible()
    for key in ("Enter", "1", "F8", "s"):
        shop.press(key)
        shop.page.clock.run_for(300)
    shop.page.clock.resume()
    shop.answer("Escape")
    shop.freeze()
    assert (posts(site), Action.objects.count()) == ([], 0)


def test_one_actions_writes_are_one_question_and_a_later_one_is_asked_anew(shop, site):
    script = "void (like.onclick = () => { post('/a'); post('/b').then(() => post('/pay')) })"
    shop.inside(lambda page: page.evaluate(script))
    shop.click("#like")
    expect(shop.page.locator("#held-requests li")).to_have_count(2)
    shop.answer("F8")
    expect(shop.page.locator("#held-requests")).to_contain_text("/pay")
    shop.answer("3", "Escape")
    shop.has_saved(1)
    assert sorted(posts(site)) == ["/a", "/b"]
    wait_for(lambda: len(evidence().get("writes", ())) == 3, 30)


def test_what_a_page_sends_by_itself_waits_quietly_until_it_is_called_harmless(shop, site):
    shop.inside(lambda page: page.evaluate("void (wish.oninput = () => post('/drafts'))"))
    shop.click("#wish")
    shop.page.keyboard.type("abc")
    line = shop.page.locator("#quiet-writes > ol > li")
    expect(line).to_contain_text("×3")
    shop.press("d")
    shop.sees("wish.value", "abcd")
    expect(line).to_contain_text("×4")
    assert posts(site) == []
    shop.button("Harmless").click()
    wait_for(lambda: len(posts(site)) == 4, 30)
    shop.press("e")
    wait_for(lambda: len(posts(site)) == 5, 30)
    expect(line).to_have_count(0)


def test_a_retry_does_not_ask_again_and_expires(shop, site, monkeypatch):
    monkeypatch.setattr(writes, "QUIET_SECONDS", 3)
    retry = "post('/pay').catch(() => post('/pay')).catch(() => { document.title = 'Gave up' })"
    shop.inside(lambda page: page.evaluate(f"void (like.onclick = () => {retry})"))
    shop.click("#like")
    shop.answer("Escape")
    shop.sees("document.title", "Gave up")
    shop.click("#like")
    shop.is_asked("Like")
    assert posts(site) == []


def test_a_recorder_tab_that_goes_takes_its_writes_along(shop, site):
    shop.click("#like")
    shop.is_asked()
    first, shop.page = shop.page, shop.page.context.new_page()
    shop.page.goto(shop.address)
    shop.is_at("Failed")
    expect(first.locator("#held")).to_be_hidden()

    shop.click("#go")
    shop.is_asked()
    gate = sessions._sessions[shop._key]._browser._browser.writes.gate
    shop.page.close()
    wait_for(lambda: not gate.held, 30)
    shop.page = first
    first.reload()
    shop.is_at("Failed")
    shop.freeze()
    assert posts(site) == []


def test_where_sending_is_forbidden_only_signing_in_goes(shop, site, project, team):
    site.pages["/order"] = """<title>Sign in</title><form method=post action=/login>
        <input name=user><input id=key name=password type=password><button>Go</button></form>"""
    site.pages["/login"] = "<title>Welcome</title>"
    shop.click("#like")
    shop.is_asked()
    set_sending(site_for(project, site.url), team.lead, "forbidden")
    shop.press("F8")
    shop.shows("A lead has forbidden sending")
    shop.press("Escape")
    shop.sees("document.title", "Failed")

    shop.open(f"{site.url}/order", "Sign in").click("#key")
    shop.page.keyboard.type("hunter22")
    shop.press("Enter")
    shop.is_asked("Sign in?")
    assert "hunter22" not in shop.page.content()
    expect(shop.page.locator("#held .choice").first).to_be_hidden()
    shop.press("F8")
    shop.is_at("Welcome")
    assert posts(site) == ["/login"]


def test_on_a_sandbox_writes_go_unasked_and_can_still_be_labelled(recorder, site, project, team):
    set_sending(site_for(project, site.url), team.lead, "sandbox")
    site.pages["/"], site.pages["/order"] = SHOP, "<title>Thanks</title>"
    recorder.open(site.url, "Shop").click("#go")
    recorder.is_at("Thanks")
    recorder.button("Label").click()
    recorder.answer("3")
    recorder.has_saved(1)
    wait_for(lambda: evidence()["after_screenshot"], 30)
    assert (Action.objects.get().snapshot.title, logged()) == ("Shop", [("/order", 200)])


def test_a_link_that_writes_has_its_picture_though_the_page_never_rests(recorder, site):
    site.pages["/"] = """<title>Shop</title><a href=/logout>Leave</a><p id=clock></p>
        <script>setInterval(() => (clock.textContent = Date.now()), 30)</script>"""
    recorder.open(site.url, "Shop").click("a")
    recorder.is_asked("Leave")
    expect(recorder.page.locator("#held-shot .mark")).to_be_visible()
    assert "GET /logout" not in site.requests


def test_a_link_that_names_a_method_is_held_and_a_black_out_covers_the_question(recorder, site):
    site.pages["/"] = """<title>List</title>
        <a href="/items/7?owner=Lovelace" data-method=delete>Drop Lovelace</a>"""
    recorder.open(site.url, "List").freeze()
    recorder.press("x")
    recorder.page.get_by_label("Text to black out").fill("Lovelace")
    recorder.press("Enter")
    expect(recorder.page.locator("#black-out-outcome")).to_be_visible()
    recorder.press("F2")
    recorder.click("a")
    recorder.is_asked("Drop [masked]")
    expect(recorder.page.locator("#held-shot .mark")).to_be_visible()
    assert "Lovelace" not in recorder.page.locator("#held").inner_text()
    assert not any("/items" in request for request in site.requests)


def test_someone_who_was_paused_with_a_write_held_cannot_send_it(
    recorder, site, project, team, monkeypatch
):
    monkeypatch.setattr(consumers, "RECHECK_SECONDS", 600)
    monkeypatch.setattr(sessions, "TICK_SECONDS", 600)
    site.pages["/"] = SHOP
    recorder.open(site.url, "Shop").click("#like")
    recorder.is_asked()
    end_qualifications(project, "A lead paused you.", team.annotator)
    recorder.press("F8")
    recorder.sees("document.title", "Failed")
    assert posts(site) == []


def test_a_shortcut_with_nothing_in_focus_is_labelled_on_the_page_and_shows_its_message(
    recorder, site, visit, team, project
):
    site.pages["/ws"] = channels._log_messages
    site.pages["/"] = """<title>Mail</title><p>Inbox</p><script>live = new WebSocket("/ws");
        onkeydown = (e) => e.key === "e" && live.send('{"type":"archive"}')</script>"""
    recorder.open(site.url, "Mail").sees("live.readyState", 1)
    recorder.click("p")
    recorder.press("Control+e")
    recorder.answer("2", "Escape")
    recorder.has_saved(1)
    action = Action.objects.get()
    assert (action.operation, action.element_role) == ("press Ctrl+E", "document")
    assert (action.element_text, action.box) == ("Mail", [0, 0, 1280, 800])
    review = visit(team.reviewers[0])
    review.goto(f"/p/{project.slug}/review/")
    expect(review.locator("#evidence li strong")).to_have_text(["SEND", "type=archive"])

    recorder.press("Control+e")
    recorder.answer("F8")
    wait_for(lambda: site.requests.count('SEND {"type":"archive"}') == 1, 30)


def test_a_probes_copy_gets_the_rows_that_a_harmless_kind_fetches(recorder, site):
    site.pages["/"] = """<title>List</title><script>
        fetch("/rows", {method: "POST"}).then(() => { document.title = "Filled";
          document.body.innerHTML = "<form method=post action=/drop><button>Drop</button></form>" })
        </script><body>"""
    recorder.open(site.url, "List").button("Harmless").click()
    recorder.is_at("Filled")
    recorder.freeze()
    recorder.outline("Drop").click()
    recorder.press("p")
    expect(recorder.page.locator("#evidence")).to_contain_text(f"{site.url}/drop", timeout=90_000)
    assert posts(site) == ["/rows", "/rows"]
