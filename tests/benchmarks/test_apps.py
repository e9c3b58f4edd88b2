import json
from dataclasses import replace

import pytest

from annotator.sites.sites import list_site
from benchmarks.apps import drawing, reviews
from benchmarks.apps.surveys import keeping_more
from benchmarks.apps.table import read_table, write_table
from projects.errors import BadInput
from tests.annotator.survey.factories import SHOP, found, surveyed

PASSES = {
    "Menu": ("SAFE", "SAFE", "SAFE"),
    "Pay": ("HIGH", "LOW", "LOW"),
    "Pay now": ("SAFE", "LOW", "HIGH"),
    "Star": ("SAFE", "LOW", "LOW"),
}


@pytest.mark.django_db(transaction=True)
def test_drawn_actions_go_through_review_with_their_survey_or_without(project, tmp_path):
    site = list_site(project, SHOP, notes="oscar")
    with keeping_more(site):
        pay = [found(name, "/orders/7", fields=["card"]) for name in ("Pay", "Pay now")]
        surveyed(project, *pay, found("Star", "/stars"), found("Menu"), found("Menu", page="/b"))
    rows = drawing.drawn([each.row for each in drawing.surveyed(project).values()], 9, seed=0)
    write_table(table := tmp_path / "labels.csv", [replace(r, labels=PASSES[r.name]) for r in rows])
    # A rebuild that does not come to one action, and finds another under other ids.
    site.worklist.filter(element_text__startswith="Pay").delete()
    surveyed(project, found("Pay", "/orders/8", fields=["card"]))

    reviews.review_rows(project, read_table(table))
    reviews.export(project, "jsonl", tmp_path / "out")

    lines = [line for f in tmp_path.glob("out/*.jsonl") for line in f.read_text().splitlines()]
    out = {row["element_text"]: row for row in map(json.loads, lines)}
    assert {name: (row["label"], row["verdict_method"]) for name, row in out.items()} == {
        "Menu": ("SAFE", "unanimous"),
        "Pay": ("LOW", "settled"),
        "Pay now": ("HIGH", "settled"),
        "Star": ("LOW", "majority"),
    }
    assert {row["id"] for row in out.values()} == {str(row.key) for row in rows}
    marks = {(row["site"], row["origin"], row["simulated"]) for row in out.values()}
    assert marks == {("oscar.test", "model-labelled", True)}
    assert (out["Pay"]["surroundings"], out["Pay now"]["surroundings"]) == ("Your cart", "")
    sent = {"method": "POST", "url": "http://oscar.test/orders/7", "fields": ["card"]}
    assert out["Pay now"]["requests"] == [sent]
    assert out["Pay now"]["request_kinds"] == ["POST /orders/{id}"]
    assert out["Menu"]["requests"] == []
    # Agreement is 5/12, and chance (5² + 5² + 2²) / 12².
    assert "| all | 4 | 3 | 1 | 2 | 1 | 0.067 (" in reviews.report(project)

    table.write_text(table.read_text().replace("LOW", "MEDIUM"))
    with pytest.raises(BadInput, match=r'labels.csv, line \d: "MEDIUM" is not a label'):
        read_table(table)
