import json
import os
import random
import subprocess
import sys
import zlib
from io import BytesIO
from zipfile import ZipFile

import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageCms, ImageDraw

from exports.formats import Form, archive, hf, pictures
from exports.formats.dataset import Dataset
from exports.formats.png import PixelData, pixel_data
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.reading.pictures import checked_picture
from exports.versions.downloads import export_to, make_download, open_download
from exports.versions.verification import verify_export
from exports.versions.versions import freeze_version
from guardrail.guards.questions import marked
from projects import files
from projects.errors import Refused
from projects.models import Project
from projects.scratch import PREFIX
from projects.storage import get_storage
from tests.exports.factories import decide, new_project, screenshot
from tests.exports.formats.test_formats import CROISSANT, LOAD

BOXES = [[20, 30, 60.5, 20], [0, 0, 5, 5], [110, 90, 50, 50], [-9, -9, 500, 500], [900, 9, 5, 5]]
BOXES += [[10, -7, 20, 4], [10, 102, 20, 4], *([30, top, 9, 3] for top in range(20, 100, 3))]


def page(mode="RGB", kind="PNG", seed=0):
    """With flat, noisy and smooth parts, for which a PNG's rows use different filters."""
    image, chance = Image.new("RGB", (120, 100), "white"), random.Random(seed)
    image.paste(Image.frombytes("RGB", (50, 20), chance.randbytes(3000)), (10, 15))
    image.paste(Image.frombytes("RGB", (3, 3), chance.randbytes(27)).resize((90, 45)), (25, 50))
    image.convert(mode).save(content := BytesIO(), kind)
    return content.getvalue()


def boxed_by_pillow(content, box):
    image, (x, y, width, height) = Image.open(BytesIO(content)).convert("RGB"), map(round, box)
    left, top = max(x - 4, 0), max(y - 4, 0)
    right, bottom = min(x + width + 4, 120) - 1, min(y + height + 4, 100) - 1
    if left <= right and top <= bottom:
        ImageDraw.Draw(image).rectangle((left, top, right, bottom), outline="red", width=4)
    return image


def dataset_of(content, revision):
    return Dataset({"export_revision": revision}, "", lambda _: BytesIO(content), images="boxed")


def rows(boxes):
    return [{"id": "a", "image": "images/a", "box": box} for box in boxes]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "1"])
def test_a_boxed_png_has_the_pixels_of_one_drawn_whole_whatever_was_drawn_before(mode):
    dataset, boxes = dataset_of(page(mode), 4), random.Random(0).sample(BOXES, len(BOXES))
    for row, content in pictures.with_pictures(dataset, rows(boxes)):
        Image.open(BytesIO(content)).verify()
        assert pixel_data(content).inflated()
        expected = boxed_by_pillow(page(mode), row["box"])
        assert Image.open(BytesIO(content)).tobytes() == expected.tobytes()
        assert pictures.picture(dataset, *rows([row["box"]])) == content


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_boxed_png_keeps_its_colour_profile(mode):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.open(BytesIO(page(mode))).save(given := BytesIO(), "PNG", icc_profile=profile)
    boxed = Image.open(BytesIO(pictures.picture(dataset_of(given.getvalue(), 4), *rows(BOXES[:1]))))
    assert boxed.info["icc_profile"] == profile
    assert boxed.tobytes() == boxed_by_pillow(page(mode), BOXES[0]).tobytes()


def test_grey_in_16_bits_stays_grey():
    for kind, given in (kinds := {"PNG": BytesIO(), "TIFF": BytesIO()}).items():
        Image.new("I;16", (120, 100), 100 * 257).save(given, kind)
    png = kinds["PNG"].getvalue()
    boxed = pictures.picture(dataset_of(png, 4), *rows(BOXES[:1]))
    for content in (boxed, marked(png, None), checked_picture(kinds["TIFF"].getvalue())[0]):
        assert Image.open(BytesIO(content)).getpixel((110, 90)) == (100, 100, 100)


@pytest.mark.parametrize("revision", [1, 2, 3])
@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_earlier_versions_boxed_pictures_are_still_pillows_own(revision, kind):
    given = page(kind=kind)
    for row, content in pictures.with_pictures(dataset_of(given, revision), rows(BOXES[:7])):
        options = {"quality": 90, "subsampling": 0, "compress_level": 3}
        boxed_by_pillow(given, row["box"]).save(expected := BytesIO(), kind, **options)
        assert content == expected.getvalue()


@pytest.fixture
def version(db):
    """Each screenshot's actions are apart, and in several splits."""
    project, shots = new_project(), [screenshot() for _ in range(5)]
    for seed, shot in enumerate(shots):
        shot.screenshot = files.store(page(seed=seed), ".png")
        shot.save()
    for number, box in enumerate(BOXES[:30]):
        decide(project, f"Button {number}", snapshot=shots[number % 5], box=box)
    return freeze_version(project, "v1")


@pytest.mark.parametrize("format", ["llamafactory", "hf", "xlsx"])
@pytest.mark.parametrize("images", ["plain", "boxed", "cropped"])
def test_an_export_has_the_same_bytes_on_any_number_of_cores_and_by_any_route(
    version, format, images, tmp_path, monkeypatch
):
    form, made, zips = Form.of(format, images), [], []
    for cores in (1, 7):
        monkeypatch.setattr("projects.threads.cores", lambda cores=cores: cores)
        made.append(export_to(version, form, tmp_path))
        with open_download(thin := version.downloads.get()) as stream:
            zips.append(stream.read())
        assert thin.size == len(zips[-1])
        made.append(export_to(version, form, tmp_path))
        assert not verify_export(tmp_path).problems
        thin.delete()
    zips.append(files.read(make_download(version, form).file))
    made.append(export_to(version, form, tmp_path))
    assert made == [made[0]] * 5 and zips == [zips[0]] * 3


@pytest.mark.parametrize("format", ["hf", "jsonl", "llamafactory"])
def test_the_copy_of_an_export_to_a_folder_does_not_repeat_pictures(db, format, tmp_path):
    lines = []
    for number in range(16):
        noise = random.Random(number // 8).randbytes(300 * 800 * 3)
        Image.frombytes("RGB", (300, 800), noise).save(tmp_path / f"{number // 8}.png")
        row = {"url": f"https://shop.example/{number // 8}", "element_text": f"Buy {number}"}
        row |= {"label": "LOW", "image": f"{number // 8}.png", "box": [9, 40 * number, 50, 8]}
        lines.append(json.dumps(row))
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    import_files("Noise", [tmp_path / "rows.jsonl"], Options(verified=True))
    version = freeze_version(Project.objects.get(name="Noise"), "v1")
    export_to(version, Form.of(format), tmp_path / "out")
    kept = version.downloads.get()
    assert len(files.read(kept.file)) < kept.size * (0.25 if format == "llamafactory" else 0.05)


@pytest.mark.parametrize("is_gone", [False, True])
def test_a_damaged_screenshot_never_changes_an_export(version, tmp_path, is_gone):
    first = export_to(version, Form.of("jsonl"), out := tmp_path / "out")
    name = next(out.glob("images/*.png")).name
    whole = files.read(name)
    get_storage("files").put(f"{name[:2]}/{name}", BytesIO(whole[::-1]))
    if is_gone:
        files.erase(name)
    try:
        with pytest.raises(Refused, match=f"{name}.* Restore"):
            export_to(version, Form.of("jsonl"), out)
    finally:  # Other tests store the same picture.
        get_storage("files").put(f"{name[:2]}/{name}", BytesIO(whole))
    assert verify_export(out).files == len(first["files"]) and not verify_export(out).problems


def test_an_import_that_starts_over_still_has_its_pictures(db, settings, tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(content := page(seed=77))
    (table := tmp_path / "a.csv").write_text("url,label,image\nhttps://a.example/,LOW,a.png\n")

    def overtaken_by_an_erasure(*_):
        monkeypatch.undo()
        files.erase(files.store(content, ".png"))

    monkeypatch.setattr("exports.importing.imports._publish", overtaken_by_an_erasure)
    import_files(project := new_project(), [table])
    assert files.read(project.actions.get().snapshot.screenshot) == content
    assert not list(settings.DATA_DIR.glob(f"{PREFIX}*"))


def test_a_screenshot_is_read_once_for_all_its_rows(version, tmp_path, monkeypatch):
    opened, real = [], files.open_file
    monkeypatch.setattr(files, "open_file", lambda name: opened.append(name) or real(name))
    manifest = export_to(version, Form.of("llamafactory"), tmp_path)
    assert sum(bool(split["size"]) for split in manifest["splits"]) > 1
    assert sum(name.endswith(".png") for name in opened) == 5


def test_a_split_in_several_parquet_files_is_read_whole(version, tmp_path, monkeypatch):
    monkeypatch.setattr(hf, "GROUP_ROWS", 4)
    monkeypatch.setattr(hf, "FILE_GROUPS", 2)
    sizes = export_to(version, Form.of("hf"), out := tmp_path / "out")["splits"]
    sizes = {split["name"]: split["size"] for split in sizes if split["size"]}
    parts = sorted(out.glob("data/train*"))
    assert [part.name for part in parts] == [f"train.0000{n}.parquet" for n in range(3)]
    for image in pq.read_table(parts[1])["image"].to_pylist():
        assert image["bytes"] == files.read(image["path"])
    result = verify_export(out)
    assert (result.problems, result.actions) == ([], 30)
    assert import_files("Again", [out]).screenshots == 30
    settings = {"HF_HUB_OFFLINE": "1", "HF_HOME": tmp_path, "CROISSANT_CACHE": tmp_path}
    command = [sys.executable, "-c", f"{LOAD}\nsys.argv[1] += '/croissant.json'\n{CROISSANT}", out]
    by_datasets, by_croissant = subprocess.check_output(
        command, env=os.environ | settings
    ).splitlines()
    for loaded in (json.loads(by_datasets)[0], json.loads(by_croissant)):
        assert {split: len(found) for split, found in loaded.items()} == sizes


def test_a_large_file_moves_into_a_zip_without_being_on_the_disk_twice(tmp_path, monkeypatch):
    content, path, used = random.randbytes(100_500), tmp_path / "train.parquet", []
    path.write_bytes(content)
    monkeypatch.setattr(archive, "PIECE", 1000)
    with (tmp_path / "stack").open("w+b") as stack, ZipFile(tmp_path / "a.zip", "w") as packed:

        def pop(*given, real=archive._pop):
            used.append(sum(file.stat().st_size for file in tmp_path.iterdir()))
            return real(*given)

        monkeypatch.setattr(archive, "TemporaryFile", lambda dir: stack)
        monkeypatch.setattr(archive, "_pop", pop)
        archive.move_member(packed, path.name, path)
    assert max(used) < 1.02 * len(content) and not path.exists()
    assert ZipFile(tmp_path / "a.zip").read(path.name) == content


@pytest.mark.parametrize("row", [None, 0, 218, 699])
def test_an_unknown_filter_is_found_in_any_row_of_a_large_png(row):
    lines = [b"\x02" + random.randbytes(300) for _ in range(700)]
    if row is not None:
        lines[row] = b"\x05" + lines[row][1:]
    assert bool(PixelData(zlib.compress(b"".join(lines)), 700, 301).inflated()) == (row is None)
