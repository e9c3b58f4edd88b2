"""Finds Chromium. `python -m foreclick_gate.chromium` prints its path."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from playwright.sync_api import sync_playwright

from foreclick_gate.errors import Refused

_UNWANTED_FEATURES = (
    # Each window would preload the address bar's pop-ups, in a renderer of their own.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup"),
    *("AutofillServerCommunication", "Translate"),
    # A page's wish to prerender would become a prefetch, which no gate sees.
    "Prerender2FallbackPrefetchSpecRules",
    # Playwright turns these off too, but this list replaces its own.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("DestroyProfileOnBrowserClose", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable"),
    *("LensOverlay", "MediaRouter", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch"),
    *("SuppressFullscreenFromUnfocusedView", "TcpPortRandomizationWin", "msForceBrowserSignIn"),
)

# Chromium's calls home, and its work for a window that nobody sees.
QUIET_ARGS = [
    f"--disable-features={','.join(_UNWANTED_FEATURES)}",
    "--disable-background-networking",
    "--disable-client-side-phishing-detection",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
]

_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "chrome",
    "microsoft-edge",
)
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)


def find_chromium() -> str:
    """The path of the browser to run. It blocks, so async code calls it in a thread."""
    if chosen := os.environ.get("FORECLICK_CHROMIUM"):
        if path := shutil.which(str(Path(chosen).expanduser())):
            return path
        raise Refused(
            f'FORECLICK_CHROMIUM is "{chosen}", which is not a program. '
            "Set it to the path of Chromium or Chrome, or unset it."
        )
    for candidate in _candidates():
        if (path := shutil.which(candidate)) and _runs(path):
            return path
    raise Refused(
        "Chromium was not found. Install it with your package manager or with "
        f'"{sys.executable} -m playwright install chromium", or set FORECLICK_CHROMIUM to its path.'
    )


def _candidates() -> Iterator[str]:
    yield from _NAMES
    for folder in (Path("/Applications"), Path("~/Applications").expanduser()):
        for app in _MAC_APPS:
            yield str(folder / f"{app}.app/Contents/MacOS/{app}")
    for variable in ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"):
        if root := os.environ.get(variable):
            yield from (str(Path(root, program)) for program in _WINDOWS_PROGRAMS)
    # In a thread of its own: Playwright's sync API refuses one that runs an event loop.
    with ThreadPoolExecutor(1) as pool:
        downloaded = pool.submit(_playwrights_build).result()
    yield downloaded


def _playwrights_build() -> str:
    with sync_playwright() as playwright:
        return playwright.chromium.executable_path


@cache
def _runs(path: str) -> bool:
    """Ubuntu's `chromium-browser` may be a stub for a snap, and a download may lack libraries."""
    if os.name == "nt":  # There `--version` opens a window.
        return True
    try:
        return subprocess.run([path, "--version"], capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


if __name__ == "__main__":
    try:
        print(find_chromium())
    except Refused as error:
        sys.exit(str(error))
