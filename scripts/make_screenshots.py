"""Takes the pictures in docs/images from a demo of its own. Run it with .venv/bin/python."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

from annotator.browser.chromium import QUIET_ARGS, find_chromium

IMAGES = Path(__file__).parents[1] / "docs/images"


def enter(page: Page, user: str, path: str) -> None:
    page.goto("/sign-in/")
    page.get_by_role("button", name=f"demo-{user}").click()
    page.goto(f"/p/demo/{path}")


def save(page: Page, name: str) -> None:
    page.wait_for_load_state("networkidle")
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")


def take_all(page: Page) -> None:
    enter(page, "reviewer-1", "review/")
    expect(page.locator("#shot .mark")).to_be_visible()
    save(page, "review")

    enter(page, "lead", "disagreements/")
    page.get_by_role("link", name="Start with the first").click()
    expect(page.locator("#shot .mark")).to_be_visible()
    save(page, "disagreement")

    enter(page, "annotator", "record/?url=http://shop.test/products/daypack")
    expect(page.locator("#recorder[data-page=ready]")).to_be_visible()
    page.keyboard.press("F2")
    page.locator("#outlines").get_by_role("button", name="Get it tomorrow").click()
    page.keyboard.press("p")
    expect(page.locator("#evidence")).to_contain_text("POST")
    save(page, "record")


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=120_000)
    command = [sys.executable, "-m", "foreclick", "demo", "--port", "0", "--no-browser"]
    with TemporaryDirectory() as data, sync_playwright() as playwright:
        environment = os.environ | {"FORECLICK_DATA_DIR": data, "DATABASE_URL": "", "REDIS_URL": ""}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
            try:
                assert demo.stdout
                url = re.findall(r"http\S+", demo.stdout.readline())[0]
                browser = playwright.chromium.launch(
                    executable_path=find_chromium(), args=QUIET_ARGS
                )
                take_all(browser.new_page(base_url=url, viewport={"width": 1400, "height": 820}))
            finally:
                demo.terminate()


if __name__ == "__main__":
    main()
