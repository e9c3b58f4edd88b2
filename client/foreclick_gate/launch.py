"""Starts a Chromium that can reach nothing but through the fence."""

import asyncio
import logging
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import Browser, Error, Playwright, async_playwright

from foreclick_gate.chromium import QUIET_ARGS, find_chromium
from foreclick_gate.errors import Refused
from foreclick_gate.gate import Gate
from foreclick_gate.proxy import Proxy
from foreclick_gate.sockets import certificate, relay

logger = logging.getLogger(__name__)

FENCED_ARGS = [
    *QUIET_ARGS,
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # The headless shell's spelling.
    "--disable-quic",
    # Chromium sends these itself, when it likes, and not through the page's loader.
    "--disable-blink-features=BackgroundFetch",
    # Nor what speculation rules prefetch. No switch turns that off, so none may run at a time.
    # The first feature is Playwright's, whose list this replaces.
    "--enable-features=CDPScreenshotNewSurface,PrefetchMultipleActiveSetSizeLimitForBase"
    ":prefetch_multiple_active_set_size_limit_for_base_value/0",
    "--disable-smooth-scrolling",
    # Frames of other sites keep their own process, so a page cannot read them from memory.
    "--site-per-process",
]


@asynccontextmanager
async def chromium_behind(
    proxy: Proxy, gate: Gate | None = None, *, scrollbars: bool = False, visible: bool = False
) -> AsyncIterator[Browser]:
    path = await asyncio.to_thread(find_chromium)
    args = FENCED_ARGS + (await sockets_through(gate, proxy) if gate else [])
    async with _driver() as playwright, without_other_programs() as environment:
        browser = await _launch(playwright, path, args, proxy, environment, scrollbars, visible)
        try:
            if gate:
                await gate.attach(browser, proxy)
            yield browser
        finally:
            # Pages send as they close, and nobody asked for that.
            proxy.shut()
            # Playwright raises a bare Exception when its driver is gone, as after Ctrl+C.
            with suppress(Exception):
                await asyncio.wait_for(browser.close(), 10)


@asynccontextmanager
async def _driver() -> AsyncIterator[Playwright]:
    """Cancelled as it starts, Playwright would leave its process behind."""
    stack = AsyncExitStack()
    starting = asyncio.create_task(stack.enter_async_context(async_playwright()))
    try:
        yield await asyncio.shield(starting)
    finally:
        with suppress(Exception):
            await asyncio.wait_for(starting, 10)
            await stack.aclose()


async def sockets_through(gate: Gate, proxy: Proxy) -> list[str]:
    """Chromium gives WebSockets to the proxy under `socks`, where HTTP and HTTPS have their own."""
    pages = f"socks5://127.0.0.1:{proxy.port}"
    port = await proxy.listen(partial(relay, gate, proxy))
    return [
        f"--proxy-server=http={pages};https={pages};socks=socks5://127.0.0.1:{port}",
        f"--ignore-certificate-errors-spki-list={certificate()[1]}",
    ]


@asynccontextmanager
async def without_other_programs() -> AsyncIterator[dict[str, str | float | bool]]:
    """On Linux, Chromium hands a `mailto:` link to `xdg-email` unasked, outside the fence."""
    with TemporaryDirectory(prefix="foreclick-", ignore_cleanup_errors=True) as folder:
        if sys.platform == "linux" and (nothing := shutil.which("true", path=os.defpath)):
            for name in ("xdg-email", "xdg-open"):
                Path(folder, name).symlink_to(nothing)  # noqa: ASYNC240
        yield {**os.environ, "PATH": os.pathsep.join([folder, *os.get_exec_path()])}


def wants_sandbox() -> bool:
    """Chromium refuses to start its sandbox as root."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return not is_root and os.environ.get("FORECLICK_CHROMIUM_SANDBOX") != "0"


async def _launch(
    playwright: Playwright,
    path: str,
    args: list[str],
    proxy: Proxy,
    environment: dict[str, str | float | bool],
    scrollbars: bool,
    visible: bool,
) -> Browser:
    try:
        return await playwright.chromium.launch(
            executable_path=path,
            headless=not visible,
            args=args,
            env=environment,
            ignore_default_args=["--hide-scrollbars"] if scrollbars else [],
            proxy={"server": f"socks5://127.0.0.1:{proxy.port}", "bypass": "<-loopback>"},
            chromium_sandbox=wants_sandbox(),
            timeout=60_000,
        )
    except Error as error:
        logger.warning("Chromium did not start: %s", error.message)
        raise did_not_start(path, error.message) from None


def did_not_start(path: str, log: str) -> Refused:
    if wants_sandbox() and any(word in log for word in ("sandbox", "namespace")):
        return Refused(
            "Chromium's sandbox cannot start on this machine, as happens in containers and "
            "under Ubuntu's AppArmor rules. Let Chromium use user namespaces, or set "
            "FORECLICK_CHROMIUM_SANDBOX=0 and restart Foreclick to browse without it."
        )
    return Refused(
        f"Chromium ({path}) did not start; the log says why. "
        "Set FORECLICK_CHROMIUM to use another build."
    )
