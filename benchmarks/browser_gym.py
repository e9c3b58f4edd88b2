"""Times BrowserGym's observation for `browser.py`, which runs it with a URL and Chromium."""

import sys
import time

from browsergym.core.observation import (
    _post_extract,
    _pre_extract,
    extract_dom_extra_properties,
    extract_dom_snapshot,
    extract_focused_element_bid,
    extract_merged_axtree,
    extract_screenshot,
)
from playwright.sync_api import sync_playwright

url, chromium = sys.argv[1:]
with sync_playwright() as playwright:
    page = playwright.chromium.launch(
        executable_path=chromium, args=["--headless=new"], ignore_default_args=["--headless"]
    ).new_page()
    page.goto(url)
    page.screenshot()
    start = time.perf_counter()
    # The steps of `BrowserEnv._get_obs`. The class itself insists on a second, chat browser.
    _pre_extract(page, tags_to_mark="standard_html")
    dom = extract_dom_snapshot(page)
    extract_merged_axtree(page)
    extract_focused_element_bid(page)
    extract_dom_extra_properties(dom, scale_factor=1.0)
    _post_extract(page)
    extract_screenshot(page)
    print(time.perf_counter() - start)
