"""Starts a Chromium whose writes a Foreclick project decides, and prints its DevTools address.

Give that address to any agent. The token comes from FORECLICK_TOKEN.
"""

import argparse
import asyncio
import json
import logging
import math
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from foreclick_client.browser.allowed import Files
from foreclick_client.browser.connection import Browser
from foreclick_client.browser.endpoint import Endpoint, listen
from foreclick_client.browser.pipe import Session
from foreclick_client.browser.process import chromium_on_a_pipe
from foreclick_client.browser.run import Run
from foreclick_client.browser.sign_in import SignIn
from foreclick_client.browser.tabs import Tabs
from foreclick_client.browser.waiting_page import LOADING_SECONDS
from foreclick_client.errors import Unavailable
from foreclick_client.history import History
from foreclick_client.rules import Rules
from foreclick_client.server import Server
from foreclick_gate.errors import BadInput, Refused
from foreclick_gate.fence import Fence, parse_allowed_host
from foreclick_gate.gate import WAIT_SECONDS, Gate, Write
from foreclick_gate.masking import Secrets
from foreclick_gate.proxy import Proxy

logger = logging.getLogger("foreclick_client")

SERVER_SECONDS = 30


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logger.setLevel(logging.INFO)
    # It would log a page's refused handshake as a fault.
    logging.getLogger("websockets").setLevel(logging.CRITICAL)
    try:
        asyncio.run(_serve(options))
    except (Refused, Unavailable) as error:
        sys.exit(f"foreclick-browser: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foreclick-browser", description=__doc__)
    add = parser.add_argument
    add("--server", required=True, metavar="URL", help="Foreclick's address")
    add("--project", required=True, metavar="P")
    add("--port", type=int, default=0, metavar="N", help="on loopback; by default a free one")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="HOST:PORT",
        help="a private host that pages may reach, beside those that the server allows",
    )
    add("--storage-state", type=Path, metavar="FILE", help="a sign-in saved by Playwright")
    add(
        "--readable-cookie",
        action="append",
        default=[],
        metavar="NAME",
        help="a cookie of the sign-in that the site's scripts need, and so the agent can read",
    )
    add(
        "--wait",
        type=float,
        default=WAIT_SECONDS,
        metavar="SECONDS",
        help="how long a write waits for a person (default: %(default)s)",
    )
    add(
        "--loading",
        type=float,
        default=LOADING_SECONDS,
        metavar="SECONDS",
        help="how long a form or link that waits stays loading, before a page says that it waits. "
        "Keep it below the agent's own timeout (default: %(default)s)",
    )
    add("--window", action="store_true", help="show the browser")
    add("--files", type=Path, metavar="DIR", help="the folder for uploads and downloads")
    add("--agent", default="foreclick-browser", metavar="NAME", help="for the inbox and the trace")
    add("--intent", default="", metavar="TEXT", help="what the agent was asked to do")
    add("--task", metavar="ID", help="the task whose policies hold")
    add("--json", action="store_true", help="print the address as a JSON object")
    return parser


def _check(options: argparse.Namespace) -> str:
    """Returns the token."""
    if not options.server.startswith(("http://", "https://")):
        raise BadInput(f'--server is "{options.server}". Use one like http://127.0.0.1:8000.')
    if not 0 <= options.port <= 65535:
        raise BadInput(f"--port is {options.port}. Use a number up to 65535.")
    for name in ("wait", "loading"):
        if not 0 <= (seconds := getattr(options, name)) < math.inf:
            raise BadInput(f"--{name} is {seconds:g}. Use a number of seconds, 0 or more.")
    if options.files and not options.files.is_dir():
        raise BadInput(f"--files: there is no folder {options.files}.")
    saved = options.storage_state and options.storage_state.resolve()
    if saved and options.files and saved.is_relative_to(options.files.resolve()):
        raise BadInput("The agent could read the sign-in. Move it out of the --files folder.")
    if not 0 < len(options.agent) <= 100:
        raise BadInput("--agent needs a name of at most 100 characters.")
    token = os.environ.get("FORECLICK_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput("Set FORECLICK_TOKEN to a token. Approvals > Connect an agent makes one.")
    return token


async def _serve(options: argparse.Namespace) -> None:
    token, sign_in = _check(options), SignIn(options.storage_state, options.readable_cookie)
    hosts = set(map(parse_allowed_host, options.allow_host))
    if sign_in.hidden:
        logger.warning(
            "Scripts cannot read these cookies of the sign-in: %s. If the site needs one, name it "
            "with --readable-cookie.",
            ", ".join(sign_in.hidden),
        )
    if sign_in.lacks_databases:
        logger.warning(
            "The sign-in's IndexedDB is left out. Its cookies and localStorage are used."
        )
    # The server's policies must see a card number that is typed where it does not belong.
    (secrets := Secrets(keep_cards=True)).add_cookies(sign_in.cookies)
    about = {"agent": options.agent, "intent": options.intent}
    about |= {"task_id": options.task} if options.task else {}
    history = History(secrets, about, keeps_pages=True, keeps_pictures=True)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listen(options.port))
        server = Server(options.server, options.project, token, SERVER_SECONDS)
        server.is_async = True
        stack.callback(server.close)
        await (rules := Rules(server)).fetch()
        stack.callback(asyncio.create_task(rules.follow()).cancel)
        stopped = asyncio.Event()
        if os.name == "posix":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, stopped.set)

        scratch = TemporaryDirectory(prefix="foreclick-browser-", ignore_cleanup_errors=True)
        folder, shared = (
            Path(stack.enter_context(scratch)),
            options.files and options.files.resolve(),
        )
        files = Files(shared or folder / "downloads", shared)
        remedy = "Start foreclick-browser with --allow-host {host}."
        proxy = await stack.enter_async_context(
            Proxy(Fence(hosts | rules.allowed_hosts, remedy=remedy))
        )

        def hold(write: Write) -> None:
            run.hold(write)

        # The gate's own limit is only a backstop: its refusal would give no reason.
        gate = Gate(hold, rules.rule_for, options.wait + 4 * SERVER_SECONDS, sees_resources=True)
        pipe = await stack.enter_async_context(
            chromium_on_a_pipe(proxy, gate, folder, files.downloads, options.window)
        )
        tabs = Tabs(pipe, secrets)
        run = Run(tabs, server, history, rules, options.wait, options.loading, options.window)
        await gate.attach_session(own := Session(pipe), proxy)
        stack.callback(gate.close)
        # Chromium may drop session cookies as its last window closes, and signing in closes one.
        await own.send("Target.createTarget", {"url": "about:blank"})
        await sign_in.put_into(pipe)
        watching = await pipe.call("", "Target.attachToBrowserTarget")
        await tabs.watch(Session(pipe, watching["sessionId"]))

        endpoint = Endpoint(Browser(pipe, proxy, tabs, run, sign_in, files), listener)
        async with endpoint.open():
            address = endpoint.address
            both = {"address": address, "http": address.replace("ws", "http", 1)}
            print(json.dumps(both) if options.json else address, flush=True)
            ends = [asyncio.create_task(event.wait()) for event in (stopped, pipe.closed)]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            gate.close()
        await run.end_if_alone()
        if not stopped.is_set() and not options.window:
            raise Refused("Chromium has stopped. Nothing that was held was sent.")
