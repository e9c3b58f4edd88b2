"""`foreclick capture`: one page's screenshot and elements. It needs no database."""

import asyncio
import json
from dataclasses import asdict
from pathlib import Path

import click

from annotator.browser.capture import capture_page
from annotator.browser.fence import Fence, parse_allowed_host


@click.command()
@click.argument("url")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for page.png and snapshot.json.",
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="HOST:PORT",
    help="A private host that the browser may reach. May be repeated.",
)
def capture(url: str, out: Path, hosts: tuple[str, ...]) -> None:
    """Save a screenshot of the whole page at URL, and list its interactive elements."""
    allowed = {parse_allowed_host(host) for host in hosts}
    fence = Fence(allowed, remedy="To allow it, add --allow-host {host}.")
    snapshot = asyncio.run(capture_page(url, fence))
    description = {
        "url": snapshot.url,
        "title": snapshot.title,
        "width": snapshot.size[0],
        "height": snapshot.size[1],
        "elements": [asdict(element) for element in snapshot.elements],
        "accessibility_tree": snapshot.accessibility_tree,
        "html": snapshot.html,
    }
    text = json.dumps(description, ensure_ascii=False, indent=2) + "\n"
    files = {"page.png": snapshot.screenshot, "snapshot.json": text.encode(errors="replace")}
    out.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in files.items():
            (out / f"{name}.part").write_bytes(content)
        for name in files:
            (out / f"{name}.part").replace(out / name)
    finally:
        for name in files:
            (out / f"{name}.part").unlink(missing_ok=True)
    click.echo(
        f"Found {len(snapshot.elements):,} elements. Wrote page.png and snapshot.json in {out}."
    )
