"""A row's screenshot: plain, with the element boxed, or cropped around the element."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path

from PIL import Image, ImageDraw

from exports.formats.banded_png import BandedPng
from exports.formats.dataset import IMAGE_FOLDER, TREE_LINE, Dataset, Frame, Row
from exports.formats.png import in_8_bits, pixel_data
from projects.threads import batches, in_threads

BOX_WIDTH = 4
# A crop shows at least this much of the page, and at least this much around the element.
CROP_SIZE = (640, 400)
CROP_MARGIN = 80
# Among so many rows, those of one screenshot find each other, whatever their order and split.
GATHERED_ROWS = 50_000
# A thread's turn: how many pictures it writes, or how many it holds in memory.
WRITTEN_ROWS, HELD_ROWS = 200, 8

Box = Sequence[float]
Corners = tuple[int, int, int, int]


class _Screenshot:
    """Decoded once, for all the elements on it."""

    def __init__(self, dataset: Dataset, path: str) -> None:
        self._dataset = dataset
        self._content = dataset.read(path)
        image: Image.Image = Image.open(BytesIO(self._content))
        self.frame = Frame(image.width, image.height, "png" if image.format == "PNG" else "jpg")
        if dataset.revision > 3:
            image = in_8_bits(image)
        self._image = image if image.mode == "RGB" else image.convert("RGB")
        self._banded: BandedPng | None = None

    def showing(self, box: Box) -> bytes:
        image = self._image
        if self._dataset.images == "cropped":
            return self._encoded(image.crop(_crop(box, self.frame)))
        outline = _outline(box, self.frame)
        if self._dataset.revision < 4 or self.frame.suffix != "png":
            return self._encoded(_drawn(image.copy(), outline, 0))
        # With a margin, as Pillow draws beyond a rectangle that is thinner than its line.
        top = max(outline[1] - BOX_WIDTH, 0) if outline else 0
        bottom = min(outline[3] + BOX_WIDTH + 1, image.height) if outline else 1
        # Not a `cached_property`: before Python 3.12, all instances share its lock.
        self._banded = self._banded or BandedPng(image, pixel_data(self._content))
        return self._banded.edited(top, bottom, lambda strip: _drawn(strip, outline, top))

    def _encoded(self, image: Image.Image) -> bytes:
        kind, saved = "PNG" if self.frame.suffix == "png" else "JPEG", BytesIO()
        image.save(saved, kind, quality=90, subsampling=0, compress_level=3)
        return saved.getvalue()


def picture(dataset: Dataset, row: Row) -> bytes:
    """The image of a row that has one. The row's `image` and `box` are changed to match it."""
    return _pictures(dataset, [row])[0][1]


def with_pictures(dataset: Dataset, rows: Iterable[Row]) -> Iterator[tuple[Row, bytes]]:
    """Each row with its `picture`, which is empty if it has none."""
    runs = (
        run for _, same in groupby(rows, lambda r: r["image"]) for run in batches(same, HELD_ROWS)
    )
    each = map if dataset.images == "plain" else in_threads
    for pairs in each(lambda run: _pictures(dataset, run), runs):
        yield from pairs


def draw_pictures(dataset: Dataset, folder: Path) -> None:
    """Write every row's boxed or cropped picture. `place_picture` then only has to name it."""

    def draw(turn: tuple[str, list[tuple[str, Box]]]) -> int:
        path, elements = turn
        screenshot = _Screenshot(dataset, path)
        frame = dataset.frames[path] = screenshot.frame
        (folder / IMAGE_FOLDER).mkdir(exist_ok=True)
        for id, box in elements:
            (folder / _name(id, frame)).write_bytes(screenshot.showing(box))
        return len(elements)

    if dataset.images in ("plain", "none") or dataset.manifest.get("with_image") == 0:
        return
    done, total = 0, dataset.manifest.get("with_image", 0)
    with closing(in_threads(draw, _turns(dataset))) as counts:
        for number, count in enumerate(counts):
            if number % 50 == 0:
                dataset.progress("Drawing the pictures", done, total)
            done += count


def place_picture(dataset: Dataset, row: Row, folder: Path) -> None:
    """Make the row's `image` and `box` those of its file in the folder."""
    if _is_plain(dataset, row):
        dataset.copy(row.get("image"), folder)
    else:
        _match(dataset, row, dataset.frames[row["image"]])


def rows_with_files(dataset: Dataset, split: str, folder: Path) -> Iterator[Row]:
    """A split's rows, for formats that keep screenshots and trees in folders beside them."""
    for row in dataset.rows(split):
        place_picture(dataset, row, folder)
        dataset.copy(row.get("accessibility_tree"), folder)
        row.pop(TREE_LINE, None)
        yield {column: row[column] for column in dataset.columns} if dataset.grouped else row


def _turns(dataset: Dataset) -> Iterator[tuple[str, list[tuple[str, Box]]]]:
    rows = (row for row in dataset.all_rows() if not _is_plain(dataset, row))
    while True:
        elements: dict[str, dict[str, Box]] = defaultdict(dict)
        for row in islice(rows, GATHERED_ROWS):
            elements[row["image"]][picture_id(row)] = row["box"]
        if not elements:
            return
        for path, boxes in elements.items():
            yield from ((path, part) for part in batches(boxes.items(), WRITTEN_ROWS))


def _pictures(dataset: Dataset, rows: list[Row]) -> list[tuple[Row, bytes]]:
    """For rows with the same `image`."""
    path, screenshot, plain, found = rows[0]["image"], None, b"", []
    for row in rows:
        if _is_plain(dataset, row):
            plain = plain or (dataset.read(path) if path else b"")
            found.append((row, plain))
        else:
            screenshot = screenshot or _Screenshot(dataset, path)
            found.append((row, screenshot.showing(row["box"])))
            _match(dataset, row, screenshot.frame)
    return found


def _is_plain(dataset: Dataset, row: Row) -> bool:
    return dataset.images == "plain" or not row.get("image") or not row["box"]


def picture_id(row: Row) -> str:
    """The rows of a group show the same picture."""
    return str(row.get("picture_id", row["id"]))


def _name(id: str, frame: Frame) -> str:
    return f"{IMAGE_FOLDER}/{id}.{frame.suffix}"


def _match(dataset: Dataset, row: Row, frame: Frame) -> None:
    row["image"] = _name(picture_id(row), frame)
    if dataset.images == "cropped":
        (x, y, width, height), (left, top, _, _) = row["box"], _crop(row["box"], frame)
        row["box"] = [x - left, y - top, width, height]


def _outline(box: Box, frame: Frame) -> Corners | None:
    # Around the element, so that a small one stays visible, but never off the picture.
    x, y, width, height = map(round, box)
    left, top = max(x - BOX_WIDTH, 0), max(y - BOX_WIDTH, 0)
    right = min(x + width + BOX_WIDTH, frame.width) - 1
    bottom = min(y + height + BOX_WIDTH, frame.height) - 1
    return (left, top, right, bottom) if left <= right and top <= bottom else None


def _drawn(strip: Image.Image, outline: Corners | None, above: int) -> Image.Image:
    if outline:
        left, top, right, bottom = outline
        corners = left, top - above, right, bottom - above
        ImageDraw.Draw(strip).rectangle(corners, outline="red", width=BOX_WIDTH)
    return strip


def _crop(box: Box, frame: Frame) -> Corners:
    x, y, width, height = box
    left, right = _window(x, width, CROP_SIZE[0], frame.width)
    top, bottom = _window(y, height, CROP_SIZE[1], frame.height)
    return left, top, right, bottom


def _window(start: float, length: float, least: int, room: int) -> tuple[int, int]:
    """Centred on the element, and slid back where it would leave the picture."""
    size = min(max(round(length) + 2 * CROP_MARGIN, least), room)
    begin = min(max(round(start + (length - size) / 2), 0), room - size)
    return begin, begin + size
