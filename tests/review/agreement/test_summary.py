import csv
import json

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects.labels import LABELS
from review.agreement import Figure, measure
from review.agreement.intervals import t_quantile

PUBLISHED = [
    "fleiss_10x14.csv",
    "fleiss1971_30x6.csv",
    "krippendorff_4x12.csv",
    "gwet_4x12_missing.csv",
]
tables = st.lists(st.lists(st.sampled_from(LABELS), min_size=1, max_size=5), max_size=12)


def measured(items):
    return measure((number, label) for number, labels in enumerate(items) for label in labels)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_tables_give_the_published_values(shared, name):
    folder = shared / "data" / "agreement"
    expected = json.loads((folder / "expected.json").read_text())[name]
    rows = csv.DictReader((folder / name).read_text().splitlines())
    result = measure((row["item"], row["label"]) for row in rows).as_dict()
    for key in expected.keys() - {"source"}:
        assert result[key] == pytest.approx(expected[key], abs=1e-6), key


def test_one_label_for_everything_leaves_kappa_undefined_with_the_reason():
    result = measured([["SAFE"] * 3] * 10)
    assert result.percent_agreement.value == 1
    assert result.percent_agreement.interval[0] < 0.75
    assert result.fleiss_kappa.value is None
    assert "same label" in result.fleiss_kappa.undefined_because
    assert result.as_dict()["fleiss_kappa_ci"] is None
    assert "same label" in result.as_dict()["undefined"]["krippendorff_alpha"]


def test_one_dissent_in_a_hundred_items_gets_a_sentence_on_why_kappa_is_low():
    result = measured([["SAFE"] * 3] * 99 + [["SAFE", "SAFE", "LOW"]])
    assert round(result.fleiss_kappa.value, 3) == -0.003
    assert round(result.percent_agreement.value, 3) == 0.993
    assert round(result.gwet_ac1.value, 3) == 0.993
    [note] = result.notes
    assert "Kappa is low" in note
    assert '99.7% of the votes are "SAFE"' in note


def test_items_with_three_three_and_two_votes_all_count_and_the_rule_is_stated():
    result = measured([["SAFE"] * 3, ["LOW", "LOW", "HIGH"], ["HIGH", "HIGH"]])
    assert (result.items, result.votes) == (3, 8)
    assert result.percent_agreement.value == pytest.approx(7 / 9)
    chance = (3**2 + 2**2 + 4**2) / 81
    assert result.fleiss_kappa.value == pytest.approx((7 / 9 - chance) / (1 - chance))
    assert any("from 2 to 3 votes" in note for note in result.notes)


@pytest.mark.parametrize("items", [[], [["LOW"], ["HIGH"]]])
def test_without_two_votes_on_an_item_every_figure_is_undefined(items):
    assert len(measured(items).as_dict()["undefined"]) == 5


def test_risk_labels_and_numbers_are_ordered_by_meaning_not_by_spelling():
    pattern = [[0, 0, 1], [1, 2, 2], [2, 2, 2], [0, 0, 0], [1, 1, 0]]

    def ordinal(names):
        return measured([[names[n] for n in item] for item in pattern]).krippendorff_alpha_ordinal

    assert ordinal(LABELS) == ordinal(["1", "2", "3"]) == ordinal(["-1", "9", "10"])
    assert ordinal(LABELS) != ordinal(["2", "1", "3"])
    assert "no known order" in ordinal(["cat", "dog", "eel"]).undefined_because
    assert ordinal(["1", "2", "nan"]).value is None


@given(tables)
def test_every_figure_is_a_number_inside_its_interval_or_has_a_reason(items):
    result = measured(items)
    json.dumps(result.as_dict(), allow_nan=False)
    figures = [figure for figure in vars(result).values() if isinstance(figure, Figure)]
    for figure in [*figures, *result.kappa_by_label.values()]:
        assert (figure.value is None) == bool(figure.undefined_because)
        if figure.interval:
            assert figure.interval[0] <= figure.value <= figure.interval[1] <= 1


@given(tables)
def test_alpha_is_what_the_library_gives_for_the_plain_table(items):
    result = measured(items)
    counts = np.array([[item.count(label) for label in LABELS] for item in items])
    figures = {"nominal": result.krippendorff_alpha, "ordinal": result.krippendorff_alpha_ordinal}
    for level, figure in figures.items():
        if figure.value is not None:
            plain = krippendorff.alpha(value_counts=counts, level_of_measurement=level)
            assert figure.value == pytest.approx(plain)


def test_alpha_takes_thousands_of_labels():
    agreeing = [[f"a{n}", f"a{n}"] for n in range(3000)]
    result = measured([*agreeing, *([f"b{n}", f"c{n}"] for n in range(1000))])
    assert result.krippendorff_alpha.value == pytest.approx(0.75, abs=1e-3)


@pytest.mark.parametrize(
    ("degrees", "tabled"), [(1, 12.7062), (2, 4.3027), (9, 2.2622), (100, 1.9840), (10**6, 1.9600)]
)
def test_the_t_quantile_matches_the_tables(degrees, tabled):
    assert t_quantile(degrees) == pytest.approx(tabled, abs=1e-4)
