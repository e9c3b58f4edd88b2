"""The guarded browser and the real server agree."""

from time import monotonic, sleep

from guardrail.approvals import approvals
from tests.client.browser.conftest import received, started
from tests.client.browser.test_writes import SHOP


def test_a_person_decides_in_the_inbox_and_the_run_leaves_a_trace(
    foreclick, project, site, chromium
):
    site.pages["/"] = SHOP

    def soon(rows):
        deadline = monotonic() + 60
        while not (found := rows.first()) and monotonic() < deadline:
            sleep(0.05)
        return found

    with started(foreclick, [site.host], token=foreclick.token, project=project.slug) as browser:
        agent = chromium.browser_type.connect_over_cdp(browser.address)
        page = agent.contexts[0].pages[0]
        for choice, words in (("reject", "A person rejected"), ("approve", "Nothing here")):
            page.goto(site.url)
            page.get_by_text("Continue").click(no_wait_after=True)
            asked = soon(approvals.waiting(project.approvals.all()))
            assert (asked.element_text, asked.box) == ("Continue", [0, 0, 200, 100])
            assert (asked.expires_at - asked.created_at).seconds in (300, 301)
            assert asked.screenshot and asked.request["kind"]["path"] == "/sent/order"
            approvals.decide(asked, foreclick.lead, choice, "")
            page.get_by_text(words).wait_for()
        assert soon(project.approvals.filter(succeeded=True)) == asked
        agent.close()
        assert soon(project.traces.all()).agent == "foreclick-browser"
    assert received(site) == ["POST /sent/order"]
