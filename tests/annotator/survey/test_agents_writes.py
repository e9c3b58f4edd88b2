from io import BytesIO

from django.db import connection
from PIL import Image

from annotator.maps.kinds import map_evidence
from annotator.survey import worklist
from foreclick_gate.kinds import Kind
from foreclick_gate.requests import HeldRequest
from projects import files
from tests.write_lock import slow_work_in_transactions


def tried(project, path="/orders", **more):
    return worklist.add_agents_write(
        project,
        url="https://shop.example/cart",
        kind=Kind("shop.example", "POST", path),
        request=HeldRequest("POST", f"https://shop.example{path}", "fetch"),
        **more,
    )


def picture():
    Image.new("RGB", (80, 60)).save(stream := BytesIO(), "PNG")
    return stream.getvalue()


def test_an_agents_write_is_listed_once_with_its_picture(project):
    item = tried(project, screenshot=picture(), box=[1.2, 2, 30, 20], element_text="Pay")
    assert (item.box, files.read(item.snapshot.screenshot)) == ([1, 2, 30, 20], picture())
    assert item.facts["writes"][0]["request_kind"] == "POST /orders"
    assert tried(project) is None
    assert list(worklist.waiting(project)) == [item]


def test_a_broken_picture_or_box_does_not_lose_the_write(project):
    assert tried(project, "/a", screenshot=b"no picture", box=[1, 1, 5, 5]).snapshot is None
    assert tried(project, "/b", screenshot=picture(), box=[1, 1, 500, 5]).box is None


def test_no_voter_waits_while_the_picture_is_checked(project):
    screenshot = picture()
    with slow_work_in_transactions(len(connection.atomic_blocks)) as found:
        assert tried(project, screenshot=screenshot).snapshot
    assert not found


def test_a_labelled_kind_is_not_listed(team):
    order = {"method": "POST", "url": "https://shop.example/orders"}
    map_evidence(team.label().action, {"writes": [order]})
    assert tried(team.project) is None


def test_an_agent_cannot_flood_the_worklist(project, monkeypatch):
    monkeypatch.setattr(worklist, "MAX_FROM_AGENTS", 2)
    assert [bool(tried(project, path)) for path in ("/a", "/b", "/c")] == [True, True, False]
