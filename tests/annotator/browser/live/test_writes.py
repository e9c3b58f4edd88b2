import pytest

from annotator.browser.live import inputs
from annotator.browser.live.inputs import Input
from tests.annotator.browser import channels
from tests.annotator.browser.live.test_browser import person, until  # noqa: F401


def held(someone):
    told = [message for message in someone.messages if message["type"] == "held"]
    return told[-1] if told else {"question": None, "quiet": []}


async def question(someone):
    await until(lambda: held(someone)["question"])
    return held(someone)["question"]


def writes(site):
    return [request for request in site.requests if not request.startswith("GET")]


@pytest.fixture
def someone(person):  # noqa: F811
    return person


async def test_a_closed_tab_or_a_timeout_refuses_a_held_form(someone, site):
    site.pages["/"] = "<title>Main</title><a href=/pop target=_blank>Pop</a>"
    site.pages["/pop"] = "<title>Pop</title><form method=post><button>Pay</button></form>"
    browser = someone.browser
    await someone.open(site.url, "Main")
    await someone.click("a")
    await until(lambda: browser.tab.title == "Pop" and not browser.tab.loading)
    await someone.click("button")
    numbers = (await question(someone))["requests"][0]["numbers"]
    browser.close_tab(browser.tab.number)
    await until(lambda: not held(someone)["question"])
    browser.writes.send(numbers)

    await until(lambda: len(browser.tabs) == 1)
    browser.writes.gate._wait_seconds = 0.5
    await someone.open(f"{site.url}/pop", "Pop")
    await someone.click("button")
    await until(lambda: any("Nobody answered" in m.get("message", "") for m in someone.messages))
    assert (await someone.steps())[-1] == ("click", "Pay", "")
    assert writes(site) == []


async def test_a_write_after_the_pages_own_question_belongs_to_the_click(someone, site):
    site.pages["/"] = """<title>Main</title><button onclick="if (confirm('Sure?')) {
        const x = new XMLHttpRequest(); x.open('DELETE', '/7', false); x.send() }">Drop</button>"""
    browser = someone.browser
    await someone.open(site.url, "Main")
    await someone.click("button")
    await until(lambda: browser.tab.dialog)
    browser.gestures.latest.at -= 60
    browser.answer(True, "")
    asked = await question(someone)
    assert (asked["operation"], asked["name"], writes(site)) == ("click", "Drop", [])
    browser.writes.send(asked["requests"][0]["numbers"])
    await until(lambda: writes(site) == ["DELETE /7"])


async def test_a_page_that_waits_for_its_own_write_is_freed_by_using_it(someone, site, monkeypatch):
    monkeypatch.setattr(inputs, "STALL_SECONDS", 0.5)
    site.pages["/"] = """<title>Main</title><input autofocus oninput="this.oninput = null;
        const x = new XMLHttpRequest(); x.open('POST', '/drafts', false); x.send('a')">"""
    await someone.open(site.url, "Main")
    await someone.click("input")
    someone.browser.play(Input("text", text="a"))
    someone.press("b")
    assert (await someone.steps())[-1] == ("type", "", "ab")
    assert any(m["type"] == "held" and m["quiet"] for m in someone.messages)
    assert (writes(site), someone.browser.tab.problem) == ([], "")


async def test_a_socket_opens_with_its_page_and_its_messages_are_held(someone, site):
    site.pages["/live"] = channels._log_messages
    site.pages["/"] = """<title>Main</title><button onclick="live.send('pay')">Go</button><script>
        live = new WebSocket("/live"); live.onopen = () => { location.hash = "open" }</script>"""
    await someone.open(site.url, "Main")
    await until(lambda: someone.browser.tab.url.endswith("#open"))
    await someone.click("button")
    asked = await question(someone)
    assert (asked["name"], writes(site)) == ("Go", [])
    someone.browser.writes.send(asked["requests"][0]["numbers"])
    await until(lambda: writes(site) == ["SEND pay"])


SAVES = {
    "fetch": "fetch('/notes').then((r) => r.text()).then(() => fetch('/notes', {method: 'PUT'}))",
    "xhr": "{ const x = new XMLHttpRequest(); x.open('PUT', '/notes'); x.send() }",
}


@pytest.mark.parametrize("way", SAVES)
async def test_an_autosave_is_not_put_down_to_the_click_before_it_and_save_still_asks(
    someone, site, way
):
    site.pages["/notes"] = "Notes"
    site.pages["/"] = f"""<title>Main</title><button id=look onclick="looked = true">Look</button>
        <button id=keep onclick="setTimeout(save, 400)">Save</button><script>
        const save = () => {SAVES[way]};
        timer = setInterval(() => window.looked && (clearInterval(timer), save()), 300)</script>"""
    await someone.open(site.url, "Main")
    await someone.click("#look")
    await until(lambda: held(someone)["quiet"] or held(someone)["question"])
    assert not held(someone)["question"]
    await someone.click("#keep")
    assert ((await question(someone))["name"], writes(site)) == ("Save", [])


async def test_what_a_notebook_waits_for_as_it_opens_is_a_question(someone, site):
    site.pages["/"] = """<title>Main</title>
        <script>fetch("/api/contents/a.ipynb/checkpoints", {method: "POST"})</script>"""
    await someone.open(site.url, "Main")
    asked = await question(someone)
    assert asked["requests"][0]["words"].startswith("Keep a checkpoint")
    assert (asked["gesture"], writes(site)) == (None, [])


async def test_a_menus_item_with_a_tick_is_clicked_and_not_checked(someone, site):
    site.pages["/"] = "<title>Main</title><ul role=menu><li role=menuitemcheckbox>Run all</ul>"
    await someone.open(site.url, "Main")
    snapshot, _ = await someone.browser.snapshot()
    assert [(e.name, e.operation) for e in snapshot.elements] == [("Run all", "click")]
