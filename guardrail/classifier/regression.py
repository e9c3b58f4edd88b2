"""Multinomial logistic regression that is pulled towards given weights, not towards zero."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

MAX_STEPS = 200
MEMORY = 10


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Matrix:
    """A sparse matrix. With NumPy alone, the built-in guard is ready before SciPy is imported."""

    rows: Ints
    columns: Ints
    values: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, described: Sequence[dict[str, float]], index: dict[str, int]) -> "Matrix":
        known = [[(index[n], v) for n, v in row.items() if n in index] for row in described]
        cells = np.array([cell for row in known for cell in row]).reshape(-1, 2)
        rows = np.repeat(np.arange(len(known)), [len(row) for row in known])
        return cls(rows, cells[:, 0].astype(np.intp), cells[:, 1].copy(), (len(known), len(index)))

    def take(self, chosen: NDArray[np.bool_]) -> "Matrix":
        kept, renumbered = chosen[self.rows], np.cumsum(chosen) - 1
        shape = (int(chosen.sum()), self.shape[1])
        return Matrix(renumbered[self.rows[kept]], self.columns[kept], self.values[kept], shape)

    def turned(self) -> "Matrix":
        return Matrix(self.columns, self.rows, self.values, self.shape[::-1])

    def __matmul__(self, other: Floats) -> Floats:
        sums = [
            np.bincount(self.rows, column.take(self.columns) * self.values, self.shape[0])
            for column in other.T
        ]
        return np.stack(sums, axis=1).astype(np.float64)


def fit(matrix: Matrix, labels: Ints, weights: Floats, centre: Floats, freedom: Floats) -> Floats:
    """The likeliest coefficients if each is normal around `centre`, with deviation `freedom`."""
    wanted, scale, turned = np.eye(centre.shape[1])[labels], freedom[:, None], matrix.turned()

    def loss(moved: Floats) -> tuple[float, Floats]:
        chances = softmax(matrix @ (centre + scale * moved))
        missed = -np.log(chances[np.arange(len(labels)), labels] + 1e-300)
        slope = scale * (turned @ ((chances - wanted) * weights[:, None])) + moved
        return float(weights @ missed + (moved**2).sum() / 2), slope

    return centre + scale * _minimise(loss, np.zeros_like(centre))


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], at: Floats) -> Floats:
    """L-BFGS. The loss is strongly convex, so halving the step is search enough."""
    value, slope = loss(at)
    history: list[tuple[Floats, Floats, float]] = []
    for _ in range(MAX_STEPS):
        direction, shares = slope.copy(), []
        for step, change, curve in reversed(history):
            shares.append(np.vdot(step, direction) / curve)
            direction -= shares[-1] * change
        if history:
            direction *= history[-1][2] / np.vdot(history[-1][1], history[-1][1])
        else:
            direction /= max(float(np.linalg.norm(slope)), 1)
        for (step, change, curve), share in zip(history, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / curve) * step
        for _ in range(30):
            new_value, new_slope = loss(at - direction)
            if new_value <= value - 1e-4 * np.vdot(slope, direction):
                break
            direction /= 2
        at = at - direction
        if value - new_value <= 1e-6 * max(value, 1):
            break
        change = new_slope - slope
        history = [*history[1 - MEMORY :], (-direction, change, float(-np.vdot(direction, change)))]
        value, slope = new_value, new_slope
    return at
