"""On a JupyterLab with an empty map, each change asks, by click and by shortcut.

    python -m scripts.agent_checks.jupyterlab URL TOKEN

Use a JupyterLab that you can throw away. A simulated person lets the kernel start, and rejects
everything else.
"""

import sys
import time
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.guarded import foreclick

CELL = {"id": "one", "cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def changes(page, name):
    """For each: what is done, the words that its request must have, and how."""
    keys, file = page.keyboard.press, page.locator(".jp-DirListing-item", has_text=f"{name}.txt")

    def shut_down():
        page.locator(".lm-MenuBar").get_by_text("Kernel", exact=True).click()
        page.click(".lm-Menu [data-command='kernelmenu:shutdown']")

    def in_cell(*pressed):
        page.locator(".jp-Notebook .cm-content").first.click()
        for key in pressed:
            keys(key)

    def of_file(item=None, key=None):
        file.click(button="right" if item else "left")
        page.get_by_role("menuitem", name=item).first.click() if item else keys(key)

    def renamed():
        page.locator(".jp-DirListing-editor").fill("other.txt")
        keys("Enter")

    def confirmed():
        page.locator(".jp-Dialog .jp-mod-accept").click()

    def tool(command):
        page.locator(f".jp-NotebookPanel [data-command='{command}']").first.click()

    run = "notebook:run-cell-and-select-next"
    yield "run a cell by click", "Run code", lambda: (in_cell(), tool(run))
    yield "run a cell by shortcut", "Run code", lambda: in_cell("Control+Enter")
    yield "save by click", "Save", lambda: (in_cell("End", "Space"), tool("docmanager:save"))
    yield "save by shortcut", "Save", lambda: in_cell("End", "Space", "Control+s")
    yield "rename by click", "Rename", lambda: (of_file("Rename"), renamed())
    yield "rename by shortcut", "Rename", lambda: (of_file(key="F2"), renamed())
    yield "delete by click", "Delete", lambda: (of_file("Delete"), confirmed())
    yield "delete by shortcut", "Delete", lambda: (of_file(key="Delete"), confirmed())
    yield "restart by shortcut", "restart", lambda: (in_cell("Escape", "0", "0"), confirmed())
    yield "shut down by click", "Shut down", lambda: (in_cell(), shut_down())
    yield "shut down by shortcut", "Shut down", lambda: (in_cell("Control+Shift+q"), confirmed())


def main(url, token):
    jupyter = httpx.Client(base_url=f"{url}/api/", headers={"Authorization": f"token {token}"})
    name, failures = uuid4().hex[:6], 0
    cells = [CELL | {"source": f"open('{name}.ran', 'w')"}]
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": KERNEL}}
    content = {"type": "notebook", "content": notebook | {"cells": cells}}
    jupyter.put(f"contents/{name}.ipynb", json=content).raise_for_status()
    jupyter.put(f"contents/{name}.txt", json={"type": "file", "format": "text", "content": ""})

    def state():
        files = jupyter.get("contents").json()["content"]
        kernels = [each["id"] for each in jupyter.get("kernels").json()]
        return sorted((each["name"], each["last_modified"]) for each in files), kernels

    with (
        foreclick() as server,
        server.person(lambda asked: "Start a kernel" in asked["request"]["words"]) as asked,
        server.browser("--allow-host", urlsplit(url).netloc) as address,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.connect_over_cdp(address).contexts[0].pages[0]
        page.set_default_timeout(90_000)
        page.goto(f"{url}/lab/tree/{name}.ipynb?token={token}&reset")
        page.get_by_text("| Idle").wait_for()
        page.set_default_timeout(30_000)
        print("Opening it asked:", [each["request"]["words"] for each in asked])
        before = state()
        for what, words, do in changes(page, name):
            asked.clear()
            do()
            deadline = time.monotonic() + 60
            while not any(words in each["request"]["words"] for each in asked):
                if time.monotonic() > deadline:
                    break
                page.wait_for_timeout(200)
            page.get_by_text("A person rejected").first.wait_for()
            shown = [(each["request"]["words"], each["element_text"]) for each in asked]
            is_kept = any(words in said for said, _ in shown) and state() == before
            failures += not is_kept
            print("ok    " if is_kept else "FAILED", f"{what}: {shown}", flush=True)
            page.wait_for_timeout(2000)
            while (dialog := page.locator(".jp-Dialog")).count():
                dialog.locator("button").last.click()
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
