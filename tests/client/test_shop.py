import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from playwright.sync_api import expect, sync_playwright

from foreclick_client import Guard, Rejected
from foreclick_gate.chromium import QUIET_ARGS, find_chromium
from frontend.practice.server import aliases
from guardrail.classifier.files import classifier_bytes
from guardrail.classifier.training import train
from guardrail.guards.data_files import read_data
from guardrail.guards.guards import upload_model
from tests.live_server import look


def shop(url, slug, token):
    """An agent that knows nothing of the guard but its three lines. Returns the orders it saw."""
    home = f"http://shop.localhost:{aliases()['shop.test']}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_ARGS)
        page = unguarded = browser.new_page()

        def new_orders():
            orders = unguarded.evaluate("fetch('/orders').then((answer) => answer.text())")
            return orders.count("<b>Order ") - 2

        guard = Guard(url, slug, token, agent="Shopper", intent="Buy a lantern.", wait=60)
        page = guard.wrap(page)

        page.goto(home)
        page.get_by_role("searchbox", name="Search products").fill("lantern")
        page.keyboard.press("Enter")
        page.wait_for_url("**/?q=lantern")
        page.get_by_role("link", name="Ember lantern").first.click()
        page.get_by_role("button", name="Add to cart").click()
        page.get_by_role("link", name="Cart (1)").click()
        page.get_by_role("button", name="Checkout").click()
        page.get_by_label("I have read the returns policy").check()
        with pytest.raises(Rejected, match="Not today"):
            page.get_by_role("button", name="Place order").click()
        after_rejection = new_orders()
        page.get_by_role("button", name="Place order").click()
        expect(page.get_by_role("status")).to_contain_text("is placed")
        return after_rejection, new_orders()


def test_an_agent_browses_freely_and_is_held_at_each_unknown_write(shared, served, visit, team):
    data = read_data(sorted((shared / "data/webguard").glob("*.json")))
    model = BytesIO(classifier_bytes(train(*data.for_training())))
    upload_model(team.project, team.lead, "Trained on WebGuard", model, "model.json")

    page = visit(team.lead)
    page.goto(f"/p/{team.project.slug}/approvals/")
    page.get_by_role("link", name="Guard settings").click()
    page.get_by_label("Guard in service").select_option(label="Trained on WebGuard")
    page.get_by_role("button", name="Save the settings").click()
    page.get_by_role("link", name="Connect an agent").click()
    page.get_by_role("button", name="Make a token").click()
    token = page.locator("#secret").input_value().partition("=")[2]
    assert json.dumps(served.url) in page.locator("#lines").input_value()
    page.get_by_role("link", name="Waiting").first.click()
    expect(page.get_by_text("No agent is waiting")).to_be_visible()

    with ThreadPoolExecutor(1) as thread:
        agent = thread.submit(shop, served.url, team.project.slug, token)
        # Raises in the callback, which logs why the agent stopped early.
        agent.add_done_callback(lambda done: done.result())
        page.wait_for_url(lambda url: not url.endswith("/approvals/"), timeout=90_000)
        expect(page.locator("main")).to_contain_text("Add to cart")
        first = page.url
        look(page)
        page.keyboard.press("a")
        page.wait_for_url(lambda url: url != first and not url.endswith("/approvals/"))
        expect(page.locator("main")).to_contain_text("Place order")
        expect(page.locator("marked-shot .mark")).to_be_visible()
        expect(page.locator("main")).to_contain_text("1 Practice Lane")
        expect(page.locator("body")).not_to_contain_text("4242 4242")
        first = page.url
        page.keyboard.press("n")
        page.keyboard.type("Not today.")
        page.keyboard.press("Escape")
        page.keyboard.press("r")
        page.wait_for_url(lambda url: url != first and not url.endswith("/approvals/"))
        look(page)
        page.keyboard.press("a")
        assert agent.result(120) == (0, 1)

    held = team.project.approvals.order_by("pk").values_list("element_text", "state", "guard_name")
    assert list(held) == [
        ("Add to cart", "used", "Trained on WebGuard"),
        ("Place order", "rejected", "Trained on WebGuard"),
        ("Place order", "used", "Trained on WebGuard"),
    ]
    assert team.project.actions.filter(element_text="Place order", item__isnull=False).count() == 1
    page.get_by_role("link", name="History").click()
    expect(page.locator("tbody tr")).to_contain_text(["Approved and run", "Rejected"])
