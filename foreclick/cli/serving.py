"""`foreclick serve` and `foreclick demo`."""

import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from ipaddress import ip_address

import click

from foreclick.cli.database import open_database
from foreclick.worker import running_worker
from projects.errors import Refused


def _options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--no-browser", is_flag=True, help="Do not open the app in a browser."),
        click.option(
            "--allow-host",
            "allow_hosts",
            multiple=True,
            metavar="HOST[:PORT]",
            help="A private host that the recording browser may reach.",
        ),
        click.option("--host", default="127.0.0.1", show_default=True, help="Where to listen."),
        click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535)),
    ):
        command = option(command)
    return command


@click.command()
@_options
def serve(port: int, host: str, allow_hosts: tuple[str, ...], no_browser: bool) -> None:
    """Start all that one machine needs: pages, API, recording browsers and a worker."""
    _run(port, host, allow_hosts, no_browser)


@click.command()
@_options
def demo(port: int, host: str, allow_hosts: tuple[str, ...], no_browser: bool) -> None:
    """The same as serve, with three practice sites and a sample project."""
    os.environ["FORECLICK_DEMO"] = "1"
    _run(port, host, allow_hosts, no_browser)


def _run(port: int, host: str, allow_hosts: tuple[str, ...], no_browser: bool) -> None:
    import uvicorn
    from django.conf import settings
    from django.db import connection

    listener = _listen(host, port)
    open_database()

    from annotator.browser.fence import parse_allowed_host
    from foreclick.asgi import application
    from frontend.demo import add_sample_project
    from projects.accounts import setup_key

    settings.ALLOW_HOSTS = [parse_allowed_host(h) for h in (*settings.ALLOW_HOSTS, *allow_hosts)]
    bound, port = listener.getsockname()[:2]
    if bound not in ("127.0.0.1", "::1") and not settings.PUBLIC_URL:
        settings.ALLOWED_HOSTS = ["*"]
    shown = "127.0.0.1" if ip_address(bound).is_unspecified else bound
    url = settings.PUBLIC_URL or f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
    start = f"{url}/"

    if settings.DEMO:
        add_sample_project()
    click.echo(f"Foreclick is at {start} (Ctrl+C stops it). Its data is in {settings.DATA_DIR}")
    if settings.DEMO:
        click.echo("Anyone who can reach that address can sign in as a demo user.")
    if key := setup_key():
        click.echo(f"Create the admin with this one-time link: {url}/setup/{key}/")
        start = start if settings.DEMO else f"{url}/setup/{key}/"
    connection.close()
    if not no_browser and _has_screen():
        threading.Thread(target=webbrowser.open, args=[start], daemon=True).start()

    config = uvicorn.Config(
        application, lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    # uvicorn raises the signal again once it has shut down; end in good order when it does.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with running_worker():
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or "").split(" (while")[0]
        raise Refused(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    # Accepted sockets inherit this. Without it, each small response waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _has_screen() -> bool:
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return bool(desktop) and sys.stdout.isatty()
