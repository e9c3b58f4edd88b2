"""Multinomial logistic regression that is pulled towards given weights, not towards zero."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
# One of SciPy's sparse arrays. Only training imports SciPy, which is slow to load.
Sparse = Any

MAX_STEPS = 150


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def matrix_of(described: Iterable[dict[str, float]], index: dict[str, int]) -> Sparse:
    """A row for each set of features. New names are added to `index`."""
    from scipy.sparse import csr_array

    columns: list[int] = []
    values: list[float] = []
    starts = [0]
    for features in described:
        columns += [index.setdefault(name, len(index)) for name in features]
        values += features.values()
        starts.append(len(columns))
    return csr_array((values, columns, starts), (len(starts) - 1, len(index)), dtype=np.float64)


def fit(matrix: Sparse, labels: Ints, weights: Floats, centre: Floats, freedom: Floats) -> Floats:
    """The likeliest coefficients if each is normal around `centre`, with deviation `freedom`."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    wanted = np.eye(centre.shape[1])[labels]
    # Each coefficient is searched for in units of how well the data pin it down, as common and
    # rare features would otherwise need many more steps.
    pinned = matrix.power(2).T @ weights / 20 + freedom**-2
    unit, pull = pinned[:, None] ** -0.5, freedom[:, None] ** -2

    def loss(flat: Floats) -> tuple[float, Floats]:
        moved = unit * flat.reshape(centre.shape)
        chances = softmax(matrix @ (centre + moved))
        missed = -np.log(chances[np.arange(len(labels)), labels] + 1e-300)
        slope = matrix.T @ ((chances - wanted) * weights[:, None]) + pull * moved
        return float(weights @ missed + (pull * moved**2).sum() / 2), (unit * slope).ravel()

    options = {"maxiter": MAX_STEPS, "ftol": 1e-6, "maxcor": 6}
    # The vectors are short, and on a busy machine more threads only spin while they wait.
    with threadpool_limits(1):
        found = minimize(loss, np.zeros(centre.size), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(centre + unit * found.x.reshape(centre.shape))
