"""Screenshots of made-up shop and news pages, taken in Chromium, with their elements' boxes."""

import base64
import json
import random
import struct
import zlib
from io import BytesIO
from pathlib import Path

PAGES, ACTIONS_A_SCREENSHOT = 50, 4
VIEWPORT = (1280, 800)
_SYLLABLES = "an ar be co de el en er fi go in is ka la lo ma ne on or pa re se st ta th un ve"
_STYLE = """
body {margin: 0; font: 15px/1.5 sans-serif; color: #222} a {color: #1558b0}
header {background: var(--brand); padding: 18px 40px} header a {color: white; margin-right: 28px}
main {display: flex; gap: 32px; padding: 20px 40px} nav a {display: block; width: 150px}
section {display: flex; gap: 20px} article {border: 1px solid #ddd; border-radius: 8px;
padding: 12px; width: 210px; box-shadow: 0 1px 4px #0002} input {padding: 8px; width: 300px}
button {background: var(--brand); color: white; border: 0; border-radius: 6px; padding: 9px 18px}
"""
_BOXES = """() => [...document.querySelectorAll("a, button, input")]
    .map(element => element.getBoundingClientRect()).filter(box => box.bottom < innerHeight)
    .map(box => [box.x, box.y, box.width, box.height].map(Math.round))"""


def _photo(chance: random.Random) -> str:
    from PIL import Image

    size = chance.randrange(130, 200), 105
    coarse, fine = (
        Image.frombytes("RGB", (n, n), chance.randbytes(3 * n * n)).resize(size) for n in (4, 40)
    )
    Image.blend(coarse, fine, 0.15).save(saved := BytesIO(), "JPEG")
    return f'<img src="data:image/jpeg;base64,{base64.b64encode(saved.getvalue()).decode()}">'


def _page(chance: random.Random) -> str:
    def words(count: int) -> str:
        made = (chance.choices(_SYLLABLES.split(), k=chance.randint(1, 4)) for _ in range(count))
        return " ".join(map("".join, made)).capitalize()

    def links(count: int) -> str:
        return "".join(f'<a href="#">{words(chance.randint(1, 2))}</a>' for _ in range(count))

    cards = "".join(
        f"<article>{_photo(chance)}<h3>{words(2)}</h3><p>{words(8)}</p>"
        f"<button>{words(2)}</button></article>"
        for _ in range(chance.randint(2, 4))
    )
    texts = "".join(f"<p>{words(chance.randint(15, 50))} {links(1)}</p>" for _ in range(3))
    return (
        f'<style>{_STYLE}</style><body style="--brand: hsl({chance.randrange(360)} 60% 35%)">'
        f'<header>{links(5)}<input placeholder="{words(3)}"></header><main><nav>{links(12)}</nav>'
        f"<div><h1>{words(4)}</h1><section>{cards}</section>{texts}</div></main>"
    )


def take_screenshots(folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    from foreclick_gate.chromium import find_chromium

    folder.mkdir(parents=True, exist_ok=True)
    chance, boxes, program = random.Random(0), [], find_chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": VIEWPORT[0], "height": VIEWPORT[1]})
        for number in range(PAGES):
            page.set_content(_page(chance))
            page.screenshot(path=folder / f"{number}.png")
            boxes.append(page.evaluate(_BOXES))
    (folder / "boxes.json").write_text(json.dumps(boxes))


def write_screenshots(taken: Path, folder: Path, actions: int) -> list[tuple[str, list[int]]]:
    """Each action's file and box. The pages repeat, but a comment makes every file another."""
    chance, boxes = random.Random(0), json.loads((taken / "boxes.json").read_text())
    folder.mkdir()
    found = []
    for number in range(-(-actions // ACTIONS_A_SCREENSHOT)):
        content, text = (taken / f"{number % PAGES}.png").read_bytes(), b"tEXtComment\0%d" % number
        comment = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text))
        (folder / f"{number}.png").write_bytes(content[:33] + comment + content[33:])
        chosen = chance.sample(boxes[number % PAGES], ACTIONS_A_SCREENSHOT)
        found += [(f"{folder.name}/{number}.png", box) for box in chosen]
    return found[:actions]
