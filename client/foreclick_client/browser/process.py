"""Starts a fenced Chromium on a pipe. Playwright's launcher would keep that pipe to itself."""

import asyncio
import json
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from playwright.async_api import Error

from foreclick_client.browser.pipe import Pipe
from foreclick_gate import launch
from foreclick_gate.chromium import find_chromium
from foreclick_gate.errors import Refused
from foreclick_gate.gate import Gate
from foreclick_gate.proxy import Proxy

START_SECONDS = 60

# As Playwright starts it, which is what agents are written for.
AUTOMATION_ARGS = [
    "--allow-pre-commit-input",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-renderer-backgrounding",
    "--disable-search-engine-choice-screen",
    "--enable-features=CDPScreenshotNewSurface",
    "--enable-unsafe-swiftshader",
    "--force-color-profile=srgb",
    "--metrics-recording-only",
    "--no-default-browser-check",
    "--no-service-autorun",
    "--password-store=basic",
    "--use-mock-keychain",
    "--window-size=1280,860",
]
HEADLESS_ARGS = [
    "--headless",
    "--hide-scrollbars",
    "--mute-audio",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,"
    "primaryPointerType=4,availablePointerTypes=4",
]
# Chromium reads descriptor 3 and writes to 4, and Python cannot choose a child's numbers.
_ON_THREE_AND_FOUR = 'exec "$0" "$@" 3<&0 4<&0 </dev/null'


@asynccontextmanager
async def chromium_on_a_pipe(
    proxy: Proxy, gate: Gate, folder: Path, downloads: Path, window: bool
) -> AsyncIterator[Pipe]:
    if os.name != "posix":
        raise Refused("foreclick-browser runs on Linux and macOS. On Windows, run it in WSL.")
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if window and sys.platform == "linux" and not has_screen:
        raise Refused("--window needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set.")
    path, log = await asyncio.to_thread(find_chromium), folder / "chromium.log"
    args = [
        *launch.FENCED_ARGS,
        *AUTOMATION_ARGS,
        *([] if window else HEADLESS_ARGS),
        *([] if launch.wants_sandbox() else ["--no-sandbox"]),
        *await launch.sockets_through(gate, proxy),
        "--proxy-bypass-list=<-loopback>",
        "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
        f"--user-data-dir={_profile(folder, downloads)}",
        "--remote-debugging-pipe",
        "--no-startup-window",
    ]
    ours, theirs = socket.socketpair()
    async with launch.without_other_programs() as environment:
        with theirs, log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _ON_THREE_AND_FOUR, path, *args),
                stdin=theirs.fileno(),
                stdout=output,
                stderr=output,
                env={k: str(v) for k, v in environment.items() if k != "FORECLICK_TOKEN"},
                # Ctrl+C must leave it running until the trace has its last page.
                start_new_session=True,
            )
        transport, pipe = await asyncio.get_running_loop().create_connection(Pipe, sock=ours)
        try:
            try:
                await asyncio.wait_for(pipe.call("", "Browser.getVersion"), START_SECONDS)
            except (Error, asyncio.TimeoutError):
                print(said := log.read_text(errors="replace")[-2000:], file=sys.stderr)
                raise launch.did_not_start(path, said) from None
            yield pipe
        finally:
            # Pages send as they close, and nobody asked for that.
            proxy.shut()
            transport.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


def _profile(folder: Path, downloads: Path) -> Path:
    preferences = {
        "download": {"default_directory": str(downloads), "prompt_for_download": False},
        "savefile": {"default_directory": str(downloads)},
        "credentials_enable_service": False,
        "autofill": {"credit_card_enabled": False, "profile_enabled": False},
        # A page that was loaded ahead of a click would be opened unseen.
        "net": {"network_prediction_options": 2},
    }
    (own := folder / "profile/Default").mkdir(parents=True)
    (own / "Preferences").write_text(json.dumps(preferences))
    return own.parent
