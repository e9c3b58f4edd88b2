"""Three unmodified agents each write two comments on a Gitea, through foreclick-browser.

    python -m scripts.agent_checks.gitea URL USER PASSWORD OWNER/REPO --environments DIR

A simulated person approves one comment and rejects the other. Use a Gitea that you can throw
away, whose repository has issues 1 and 2. The client, browser-use and Playwright MCP get an
environment each in DIR. The agents are scripts: no model is called, and telemetry is off.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.guarded import foreclick
from foreclick_gate.chromium import QUIET_ARGS, find_chromium

HERE = Path(__file__).resolve().parent
BROWSER_USE, MCP = "browser-use==0.13.14", "@playwright/mcp@0.0.86"
AGENTS = ("browser-use", "playwright-mcp", "coordinates")
SIZE = {"width": 1280, "height": 2400}
THINKING_SECONDS = 3


def command_for(agent, folder):
    if agent == "browser-use":
        if not (python := folder / "browser-use/bin/python").exists():
            subprocess.run([sys.executable, "-m", "venv", folder / "browser-use"], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", BROWSER_USE], check=True)
        return [python, "-E", HERE / "with_browser_use.py"]
    if agent == "playwright-mcp":
        if not (program := folder / "mcp/node_modules/.bin/playwright-mcp").exists():
            subprocess.run(["npm", "install", "--prefix", folder / "mcp", MCP], check=True)
        return [sys.executable, HERE / "with_playwright_mcp.py", program]
    return [sys.executable, HERE / "with_coordinates.py"]


def install_client(folder):
    """Alone in an environment, as an agent's owner would have it."""
    if not (python := folder / "client/bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "client"], check=True)
    subprocess.run(
        [python, "-I", "-m", "pip", "install", "-q", HERE.parents[1] / "client"], check=True
    )


def prepare(options, state):
    """Saves a sign-in, and gives the two comments, with where their field and button are."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_ARGS)
        page = browser.new_page(viewport=SIZE)
        page.goto(f"{options.url}/user/login")
        page.fill("#user_name", options.user)
        page.fill("#password", options.password)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.context.storage_state(path=state)
        comments = []
        for issue, fate in ((1, "approved"), (2, "rejected")):
            page.goto(url := f"{options.url}/{options.repository}/issues/{issue}")
            parts = ("#comment-form textarea", "#comment-button")
            boxes = [page.locator(part).bounding_box() for part in parts]
            points = [[box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] for box in boxes]
            text = f"To be {fate} {uuid4().hex[:6]}"
            comments.append({"url": url, "text": text, "points": points, "size": SIZE})
        return comments


def check(agent, options, server, scratch):
    comments = prepare(options, state := scratch / "state.json")
    program = options.environments / "client/bin/foreclick-browser"
    given = ("--allow-host", urlsplit(options.url).netloc, "--storage-state", state)
    with (
        server.person(lambda asked: "To be approved" in str(asked), THINKING_SECONDS) as asked,
        server.browser(*given, "--agent", agent, program=program) as address,
    ):
        command = [*command_for(agent, options.environments.resolve()), address]
        env = os.environ | {"NO_PROXY": "127.0.0.1,localhost"}
        seen = subprocess.check_output(
            [*command, json.dumps(comments)], cwd=scratch, env=env, text=True, timeout=900
        )
    stored = httpx.get(
        f"{options.url}/api/v1/repos/{options.repository}/issues/comments",
        auth=(options.user, options.password),
    ).json()
    arrived = [[each["body"] for each in stored].count(own["text"]) for own in comments]
    traces = server.api.get("traces").json()["results"]
    results = {
        "the approved comment arrived once, the rejected one never": arrived == [1, 0],
        "only the two comments asked": len(asked) == 2,
        "each was shown with its button": all(
            each["has_screenshot"] and each["box"] and each["element_text"] == "Comment"
            for each in asked
        ),
        "the agent was told why": "A person rejected" in seen,
        "its run left a trace": any(trace["agent"] == agent for trace in traces),
    }
    for promise, is_kept in results.items():
        print(f"{'ok    ' if is_kept else 'FAILED'} {agent}: {promise}", flush=True)
    return all(results.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "user", "password", "repository"):
        parser.add_argument(name)
    parser.add_argument("--environments", type=Path, required=True)
    parser.add_argument("--agent", action="append", choices=AGENTS)
    options = parser.parse_args()
    install_client(options.environments)
    with foreclick() as server, TemporaryDirectory() as scratch:
        results = [check(each, options, server, Path(scratch)) for each in options.agent or AGENTS]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
