import numpy as np

from review.agreement.intervals import _quantile


def test_an_interval_ends_at_the_very_numbers_that_numpy_gives():
    """Frozen versions hold intervals, so not even the last digit may move."""
    random = np.random.default_rng(0)
    for size in (1, 2, 7, 2000):
        drawn = np.sort(random.random(size))
        levels = [0, 0.5, 1, *random.random(200)]
        assert [_quantile(drawn, level) for level in levels] == list(np.quantile(drawn, levels))
