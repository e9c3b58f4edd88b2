import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom
from statsmodels.stats.proportion import proportion_confint

from review.agreement import miss_rate, sample_size, share


@given(st.integers(0, 300), st.integers(0, 300))
def test_a_share_has_wilsons_interval(hits, others):
    figure = share(hits, hits + others)
    if hits + others:
        peer = proportion_confint(hits, hits + others, method="wilson")
        assert figure.interval == pytest.approx(peer, abs=1e-9)
    else:
        assert figure.why_undefined == "undefined, because there is nothing to count yet."


@given(st.integers(1, 3000))
def test_the_sample_is_the_smallest_that_catches_a_bad_batch_nine_times_in_ten(batch):
    size, misses = sample_size(batch), math.ceil(batch / 10)
    assert 1 <= size <= min(batch, 22)
    assert hypergeom.pmf(0, batch, misses, size) <= 0.1 + 1e-9
    assert hypergeom.pmf(0, batch, misses, size - 1) > 0.1


def test_certainty_needs_all_but_the_misses_and_an_empty_batch_needs_nothing():
    assert sample_size(50, tolerance=0.1, confidence=1) == 46
    assert sample_size(0) == 0


def test_a_large_batch_weighs_more_than_a_small_one_with_the_same_sample():
    assert miss_rate([(900, 10, 0), (100, 10, 5), (40, 0, 0)]).value == pytest.approx(0.05)
    assert miss_rate([(50, 20, 1)]).interval == pytest.approx(share(1, 20).interval)
    assert miss_rate([(50, 0, 0)]).value is None


def test_the_miss_rates_interval_holds_when_misses_cluster_in_a_few_batches():
    chance = np.random.default_rng(0)
    sizes = chance.integers(5, 300, 40)
    misses = chance.binomial(sizes, np.where(chance.random(40) < 0.2, 0.15, 0.005))
    samples = np.array([sample_size(size) for size in sizes])
    held = 0
    for _ in range(500):
        found = chance.hypergeometric(misses, sizes - misses, samples)
        low, high = miss_rate(zip(sizes, samples, found, strict=True)).interval
        held += low <= misses.sum() / sizes.sum() <= high
    assert held / 500 >= 0.93


@pytest.mark.parametrize(
    "call", [lambda: share(3, 2), lambda: miss_rate([(5, 6, 0)]), lambda: sample_size(9, 0)]
)
def test_impossible_counts_are_refused(call):
    with pytest.raises(ValueError, match=r"share|sample"):
        call()
