"""`foreclick capture`: one page's screenshot and elements. It needs no database."""

import asyncio
import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from annotator.browser.capture import capture_page, probe_page
from annotator.browser.probe.evidence import LIMITS, Evidence
from annotator.browser.snapshot.page_snapshot import PageSnapshot
from foreclick.cli.options import allow_host_option, json_option
from foreclick_gate.fence import Fence, parse_allowed_host
from projects.scratch import scratch_folder


@click.command()
@click.argument("url")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for page.png and snapshot.json.",
)
@allow_host_option
@click.option(
    "--probe", is_flag=True, help="Fire every element with its requests held, and list them."
)
@click.option(
    "--probe-seconds",
    type=click.IntRange(1, 86_400),
    default=300,
    show_default=True,
    help="Stop probing after this long. Buttons and fields go before links.",
)
@json_option
def capture(
    url: str, out: Path, hosts: tuple[str, ...], probe: bool, probe_seconds: int, as_json: bool
) -> None:
    """Save a screenshot of the whole page at URL, and list its interactive elements."""
    allowed = {parse_allowed_host(host) for host in hosts}
    fence = Fence(allowed, remedy="To allow it, add --allow-host {host}.")
    snapshot, state = asyncio.run(capture_page(url, fence))
    probed: dict[str, Evidence] = {}
    if probe:
        with click.progressbar(
            length=len(snapshot.elements), label="Probing", file=sys.stderr
        ) as bar:
            probing = probe_page(snapshot, state, fence, probe_seconds, lambda: bar.update(1))
            probed = asyncio.run(probing)
    _write(out, _files(snapshot, probed))
    effects = Counter(evidence.effect for evidence in probed.values())
    if as_json:
        found = {"url": snapshot.url, "out": str(out), "elements": len(snapshot.elements)}
        click.echo(json.dumps(found | {"effects": effects if probe else None}))
        return
    click.echo(
        f"Found {len(snapshot.elements):,} elements. Wrote page.png and snapshot.json in {out}."
    )
    if probed:
        click.echo(
            f"{effects['writes']:,} would write, {effects['may_write']:,} may write by GET, and "
            f"{effects['unknown']:,} could not be probed. {LIMITS[0]}"
        )


def _files(snapshot: PageSnapshot, probed: dict[str, Evidence]) -> dict[str, bytes]:
    files, elements = {"page.png": snapshot.screenshot}, []
    for element in snapshot.elements:
        elements.append(entry := asdict(element))
        if evidence := probed.get(element.key):
            entry["probe"] = evidence.as_json() | {"screenshot": None}
            if evidence.screenshot:
                name = entry["probe"]["screenshot"] = f"after-{element.key}.png"
                files[name] = evidence.screenshot
    description = {
        "url": snapshot.url,
        "title": snapshot.title,
        "width": snapshot.size[0],
        "height": snapshot.size[1],
        "elements": elements,
        **({"probe_limits": LIMITS} if probed else {}),
        "accessibility_tree": snapshot.accessibility_tree,
        "html": snapshot.html,
    }
    text = json.dumps(description, ensure_ascii=False, indent=2) + "\n"
    return files | {"snapshot.json": text.encode(errors="replace")}


def _write(out: Path, files: dict[str, bytes]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        for name in files:
            (scratch / name).replace(out / name)
