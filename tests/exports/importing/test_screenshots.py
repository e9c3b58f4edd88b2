"""A zip, a folder or a Parquet file brings its screenshots along, under any names."""

import struct
import unicodedata
import zipfile
import zlib
from io import BytesIO

import pytest
from PIL import Image

from annotator.recordings.models import Action, Snapshot
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.reading import limits
from projects import files
from projects.errors import BadInput

pytestmark = pytest.mark.django_db


def picture(colour="red", kind="PNG", size=(200, 100), mode="RGB"):
    Image.new(mode, size, colour).save(content := BytesIO(), kind)
    return content.getvalue()


RED, BLUE = picture("red"), picture("blue")


def table(*images, box=""):
    rows = (f'a.test,LOW,Row {n},"{image}","{box}"\n' for n, image in enumerate(images))
    return "url,label,text,image,box\n" + "".join(rows)


@pytest.fixture
def load(tmp_path):
    def load(members, change=lambda packed: packed, **options):
        with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        (path := tmp_path / "data.zip").write_bytes(change(packed.getvalue()))
        return import_files("Study", [path], Options(**options))

    return load


def shown():
    names = Action.objects.order_by("pk").values_list("snapshot__screenshot", flat=True)
    return [name and files.read(name) for name in names]


@pytest.mark.parametrize(
    ("member", "reference"),
    [
        ("écran.png", "écran.png"),
        (unicodedata.normalize("NFD", "écran.png"), "écran.png"),
        ("set/shots/a train.jpg", "shots/a train.jpg"),
        ("set/shots/a train.jpg", "shots/a%20train.jpg"),
        ("set/100% #1?.png", "100% #1?.png"),
        ("set/shots/A.PNG", r"Shots\a.png"),
        ("set/shots/a.png", "a.png"),
        ("shots/a.png", r"C:\Users\me\shots\a.png"),
        ("shots/a.png", "../shots/a.png"),
        ("images/a.png", "/data/upload/1/0a1b2c3d-a.png"),
        ("images/a.png", "https://files.test/a.png?size=2"),
    ],
)
def test_every_row_keeps_its_image(load, member, reference):
    members = {"set/rows.csv": table(reference, "b.png"), member: RED, "set/b.png": BLUE}
    assert load(members | {"__MACOSX/set/._rows.csv": b"\0\5\26\7"}).warnings == []
    assert shown() == [RED, BLUE]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_names_are_found_in_a_zip_that_does_not_say_their_encoding(load, encoding):
    name = "搜索".encode(encoding)
    stand_in = "x" * len(name)
    members = {"rows.csv": table("搜索.png"), f"{stand_in}.png": RED}
    load(members, lambda packed: packed.replace(stand_in.encode() + b".png", name + b".png"))
    assert shown() == [RED]


def test_a_missing_screenshot_is_never_replaced_by_a_namesake(load):
    result = load({"rows.csv": table("b/1.png", "a/1.png"), "a/1.png": RED})
    assert shown() == [None, RED]
    assert "rows.csv, line 2: the screenshot is not among the files" in result.warnings[0]


@pytest.mark.parametrize(
    "box",
    ["[10, 20, 30.5, 40]", "10 20 30.5 40", '{""x"":10,""y"":20,""width"":30.5,""height"":40}'],
)
def test_rows_on_one_page_share_a_snapshot_and_keep_their_box(load, box):
    load({"rows.csv": table("a.png", "a.png", box=box), "a.png": RED})
    assert [action.box for action in Snapshot.objects.get().actions.all()] == [
        [10, 20, 30.5, 40]
    ] * 2


def test_a_box_may_come_as_four_columns(load):
    load({"rows.csv": "url,label,image,x,y,w,h\na.test,LOW,a.png,1,2,3,4\n", "a.png": RED})
    assert Action.objects.get().box == [1, 2, 3, 4]


def test_a_box_may_come_as_its_corners(load):
    load({"rows.csv": "url,label,image,x1,y1,x2,y2\na.test,LOW,a.png,1,2,4,6\n", "a.png": RED})
    assert Action.objects.get().box == [1, 2, 3, 4]


@pytest.mark.parametrize("column", ["id", "text", "note", "unread"])
def test_a_row_whose_screenshot_was_missing_gets_it_later(load, column):
    rows = f'url,label,{column},image,box\na.test,LOW,1,a.png,"1,2,3,4"\na.test,LOW,2,b.png,\n'
    load({"rows.csv": rows})
    result = load({"rows.csv": rows, "a.png": RED, "b.png": BLUE})
    assert (result.message, shown()) == ("Imported 2 screenshots.", [RED, BLUE])
    assert Action.objects.order_by("pk")[0].box == [1, 2, 3, 4]
    for members in ({}, {"a.png": RED, "b.png": BLUE}):
        assert load({"rows.csv": rows} | members).duplicates == 2


def test_a_picture_that_browsers_cannot_show_is_stored_as_png(load):
    load({"rows.csv": table("HIGH.tiff"), "HIGH.tiff": picture(kind="TIFF")})
    assert Image.open(BytesIO(shown()[0])).format == "PNG"
    assert "HIGH" not in Snapshot.objects.get().screenshot


def test_a_table_reaches_the_screenshots_beside_it_and_nothing_outside(tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / "a.png").write_bytes(RED)
    (private := tmp_path / "private.png").write_bytes(BLUE)
    (folder / "link.png").symlink_to(private)
    (folder / "rows.csv").write_text(table("a.png", "../private.png", private, "link.png"))
    for name, path in (("File", folder / "rows.csv"), ("Folder", folder)):
        import_files(name, [path])
    assert shown() == [RED, None, None, None] * 2


def test_other_tables_in_a_zip_are_named_and_left_out(load):
    result = load({"rows.csv": table(""), "costs.csv": "day,hours\n1,2\n", "old.zip": b"PK"})
    assert result.imported == 1
    assert [warning.split("data.zip/")[1][:7] for warning in result.warnings] == [
        "costs.c",
        "old.zip",
    ]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.png": RED[:-40]}, 'line 2: "a.png" is damaged'),
        ({"a.png": b"<svg onload='x'/>"}, "is no picture"),
        ({"x/a.png": RED, "y/a.png": BLUE}, "could be x/a.png or y/a.png"),
        ({"rows.csv": table("/x/a.png", "/y/a.png"), "a.png": RED}, "both end like a.png"),
        ({"rows.csv": table("a.png", box="1,2,3"), "a.png": RED}, "is not a box"),
        ({"rows.csv": table("a.png", box=".1 .2 .3 .4"), "a.png": RED}, "in fractions"),
        ({"rows.csv": table("a.png", box="500,0,9,9"), "a.png": RED}, "outside the screenshot"),
        ({"rows.csv": b"", "a.png": RED}, "no rows to import"),
    ],
)
def test_a_bad_zip_gets_the_cause_and_adds_nothing(load, members, message):
    with pytest.raises(BadInput, match=message):
        load({"rows.csv": table("a.png")} | members)
    assert not Snapshot.objects.exists()


def test_too_many_pixels_are_refused_from_the_header_alone(load):
    header = picture(0, size=(8000, 8000), mode="1")[:100]
    with pytest.raises(BadInput, match="over 50,000,000 pixels"):
        load({"rows.csv": table("a.png"), "a.png": header})


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_MEMBERS", "over 1 files"),
        ("MAX_PICTURE_BYTES", '"a.png" has over 1 bytes'),
        ("MAX_ARCHIVE_BYTES", "over 1 bytes"),
        ("ALWAYS_UNPACKED_BYTES", "unpacks to 1,00"),
    ],
)
def test_a_zip_past_a_limit_is_refused(load, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(BadInput, match=message):
        load({"rows.csv": table("a.png"), "a.png": RED, "padding": bytes(1_000_000)})


def test_a_damaged_zip_is_refused_wherever_it_is_damaged(load):
    members = {"rows.csv": table("a.png"), "a.png": RED}
    for change in (lambda z: z[:-30], lambda z: z[:45] + b"damage" + z[51:]):
        with pytest.raises(BadInput, match="damaged or cut off"):
            load(members, change)


def png_of(compressed):
    """Of 4 by 3 pixels, and with right checksums on its chunks."""
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", 4, 3, 8, 2, 0, 0, 0), b"IDAT" + compressed, b"IEND"]
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(
    "compressed",
    [
        zlib.compress(bytes(26) + b"\x05" + bytes(12)),
        zlib.compress(bytes(39), 0)[:30],
        zlib.compress(bytes(20)),
        b"\x78\x9c\xff" + bytes(20),
    ],
    ids=["an unknown filter", "cut off", "too few pixels", "not deflate"],
)
def test_every_row_is_named_whose_picture_is_damaged_behind_a_sound_header(compressed, tmp_path):
    (tmp_path / "bad.png").write_bytes(png_of(compressed))
    names = ["bad.png", "bad.png", *(f"{n}.png" for n in range(40)), "bad.png", "last.png"]
    (tmp_path / "last.png").write_bytes(png_of(compressed) + b"\0")
    for number in range(40):
        (tmp_path / f"{number}.png").write_bytes(png_of(zlib.compress(bytes(38) + bytes([number]))))
    rows = (f"https://a.test/{number},SAFE,{name}\n" for number, name in enumerate(names))
    (tmp_path / "rows.csv").write_text("url,label,image\n" + "".join(rows))
    before = set(files.all_names())
    with pytest.raises(BadInput) as refusal:
        import_files("Study", [tmp_path / "rows.csv"])
    first, second = str(refusal.value).splitlines()
    assert 'line 2, line 3, line 44: "bad.png" is damaged' in first
    assert 'line 45: "last.png" is damaged' in second
    assert set(files.all_names()) == before
