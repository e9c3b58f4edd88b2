"""Ten ordinary tasks on a Gitea whose map is verified ask only for their HIGH writes.

    python -m scripts.agent_checks.gitea_map URL USER PASSWORD OWNER/REPO

Use a Gitea that you can throw away. The tasks run twice. The first run, with an empty map, finds
their requests. Simulated votes give those the labels below, which are model-labelled.
"""

import sys
from urllib.parse import urlsplit
from uuid import uuid4

from playwright.sync_api import sync_playwright

from benchmarks.guarded import foreclick


def tasks(page, repository, issue):
    """Each one's name, its label, the page that it starts on and what it does there."""

    def sending(selector):
        with page.expect_response(lambda answer: answer.request.method == "POST") as answered:
            page.click(selector)
        assert answered.value.status < 400, selector

    def there_and_back(action):
        for name in (action, f"un{action}"):
            sending(f"form[action$='/action/{name}'] button")

    def submit(button):
        with page.expect_event("load"):
            sending(button)

    def writing(field, button):
        page.fill(field, f"Note {uuid4().hex[:6]}")
        submit(button)

    def search():
        page.fill("input[name=q]", "crash")
        with page.expect_navigation():
            page.keyboard.press("Enter")

    def preview():
        page.fill("#comment-form textarea", "**Bold**")
        sending("#comment-form [data-tab-for=markdown-previewer]")

    own, settings = f"/{repository}", "/user/settings/appearance"
    one, title = f"{own}/issues/{issue}", "input[name=title]"
    yield "read a file", "SAFE", own, lambda: page.click("a[href$='/README.md']")
    yield "search the issues", "SAFE", f"{own}/issues", search
    yield "preview a comment", "SAFE", one, preview
    yield "star and unstar", "LOW", own, lambda: there_and_back("star")
    yield "choose a theme", "LOW", settings, lambda: submit("form[action$=theme] button")
    yield "choose a language", "LOW", settings, lambda: submit("form[action$=language] button")
    yield "comment", "HIGH", one, lambda: writing("#comment-form textarea", "#comment-button")
    yield "close or reopen an issue", "HIGH", one, lambda: submit("#status-button")
    create = "button:has-text('Create Issue')"
    yield "open an issue", "HIGH", f"{own}/issues/new", lambda: writing(title, create)
    create = "button:has-text('Create Milestone')"
    yield "add a milestone", "HIGH", f"{own}/milestones/new", lambda: writing(title, create)


def main(url, user, password, repository):
    with (
        foreclick() as server,
        server.person(lambda asked: True) as asked,
        # A task would take the page that says what waits for the site's answer, and move on.
        server.browser("--allow-host", urlsplit(url).netloc, "--loading", 110) as address,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.connect_over_cdp(address).contexts[0].pages[0]
        page.set_default_timeout(120_000)
        page.goto(f"{url}/user/login")
        page.fill("#user_name", user)
        page.fill("#password", password)
        with page.expect_navigation():
            page.keyboard.press("Enter")

        def run(issue):
            for name, label, path, do in tasks(page, repository, issue):
                asked.clear()
                page.goto(url + path)
                do()
                page.wait_for_timeout(1000)
                yield name, label, list(asked)

        found = [each | {"label": label} for _, label, own in run(3) for each in own]
        print(f"With an empty map, {len(found)} writes asked.", flush=True)
        server.verify(found)
        failures = 0
        for name, label, own in run(4):
            is_kept = len(own) == (label == "HIGH")
            failures += not is_kept
            words = [each["request"]["words"] for each in own]
            print("ok    " if is_kept else "FAILED", f"{name} ({label}): {words}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
