"""Products of cones, and points that are surely in their duals.

Rows come in this order: equations, inequalities, second-order cones (t, x), semidefinite cones
(the upper triangle by columns, times sqrt 2 off the diagonal), exponential cones
(y exp(x / y) <= z) and power cones (prod x^alpha >= |z|).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import ROUNDOFF, TINY, Floats, Ints

MARGIN = 64 * ROUNDOFF  # for each entry of a cone, by which a point is moved inside it

Kind = Literal["second order", "semidefinite", "exponential", "power"]


class Group(NamedTuple):
    """Cones of one kind and size: a line of ``rows`` each, and for power cones of ``alphas``."""

    kind: Kind
    rows: Ints
    alphas: Floats | None = None


@dataclass(frozen=True, eq=False)
class Cones:
    n_equations: int
    n_inequalities: int
    second_order: tuple[int, ...] = ()
    semidefinite: tuple[int, ...] = ()  # the order of each matrix
    n_exponential: int = 0
    power: tuple[tuple[float, ...], ...] = ()

    @property
    def n_linear(self) -> int:
        return self.n_equations + self.n_inequalities

    @property
    def inequalities(self) -> slice:
        return slice(self.n_equations, self.n_linear)

    @cached_property
    def groups(self) -> list[Group]:
        sizes: dict[Kind, list[int]] = {
            "second order": list(self.second_order),
            "semidefinite": [order * (order + 1) // 2 for order in self.semidefinite],
            "exponential": [3] * self.n_exponential,
            "power": [len(alphas) + 1 for alphas in self.power],
        }
        groups: list[Group] = []
        first = self.n_linear
        for kind, lengths in sizes.items():
            groups += self._groups_of(kind, first, np.array(lengths, dtype=np.int64))
            first += sum(lengths)
        return groups

    def _groups_of(self, kind: Kind, first: int, lengths: Ints) -> Iterator[Group]:
        starts = first + np.cumsum(lengths) - lengths
        for length in np.unique(lengths):
            which = np.flatnonzero(lengths == length)
            alphas = np.array([self.power[at] for at in which]) if kind == "power" else None
            yield Group(kind, starts[which, None] + np.arange(length), alphas)

    def into_dual(self, y: Floats) -> Floats:
        """A point of the dual cone, which is near y if y is near that cone."""
        y = np.where(np.isfinite(y), y, 0.0)
        y[self.inequalities] = np.maximum(y[self.inequalities], 0)
        for group in self.groups:
            with np.errstate(all="ignore"):
                inside = _INTO_DUAL[group.kind](y[group.rows], group)
            y[group.rows] = np.where(np.isfinite(inside).all(axis=1, keepdims=True), inside, 0.0)
        return y

    def violations(self, s: Floats) -> Floats:
        """For each row, about how far it must move for s to lie in the cones."""
        moves = np.abs(s)
        moves[self.inequalities] = np.maximum(-s[self.inequalities], 0)
        for group in self.groups:
            with np.errstate(all="ignore"):
                moves[group.rows] = np.abs(_into_primal(s[group.rows], group) - s[group.rows])
        return np.nan_to_num(moves, nan=np.inf)


def unfolding(length: int) -> tuple[csr_array, int]:
    """The map from a triangle of so many entries to its flat symmetric matrix, and that's order."""
    order = int(np.sqrt(2 * length))
    column, row = np.tril_indices(order)
    # The two halves add up on the diagonal.
    entries = np.tile(np.where(row == column, 1 / 2, np.sqrt(1 / 2)), 2)
    places = np.append(row * order + column, column * order + row)
    return csr_array((entries, (places, np.tile(np.arange(length), 2)))), order


def diagonal_places(length: int) -> Ints:
    """Where the diagonal lies in a triangle of so many entries."""
    return np.cumsum(np.arange(1, int(np.sqrt(2 * length)) + 1)) - 1


def _second_order(y: Floats, group: Group) -> Floats:
    """Raise the head."""
    tails = np.hypot.reduce(y[:, 1:], axis=1, initial=0)
    y[:, 0] = np.maximum(y[:, 0], tails * (1 + MARGIN * y.shape[1]))
    return y


def _semidefinite(y: Floats, group: Group) -> Floats:
    """Raise the diagonal."""
    unfold, order = unfolding(y.shape[1])
    eigenvalues = np.linalg.eigvalsh((y @ unfold.T).reshape(-1, order, order))
    error = MARGIN * eigenvalues.shape[1] * np.abs(eigenvalues).max(axis=1)
    y[:, diagonal_places(y.shape[1])] += np.maximum(error - eigenvalues[:, 0], 0)[:, None]
    return y


def _exponential(y: Floats, group: Group) -> Floats:
    """The dual cone is -u exp(v / u - 1) <= w with u < 0, and u = 0 with v, w >= 0."""
    u, v, w = y.T
    is_inner = u < 0
    least_w = -u * np.exp(v / u - 1) * (1 + MARGIN * (2 + np.abs(v / u))) + TINY
    logarithm = np.log(w / -u)
    least_v = u * (1 + logarithm) - MARGIN * u * (2 + np.abs(logarithm))
    options = np.array(
        [
            [np.zeros(len(y)), np.maximum(v, 0), np.maximum(w, 0)],
            [u, v, np.where(is_inner, np.maximum(w, least_w), np.nan)],
            [u, np.where(is_inner & (w > 0), np.maximum(v, least_v), np.nan), w],
        ]
    )
    distances = np.nan_to_num(np.abs(options - y.T).sum(axis=1), nan=np.inf)
    return options[distances.argmin(axis=0), :, np.arange(len(y))]


def _power(y: Floats, group: Group) -> Floats:
    """The dual cone is prod (x / alpha)^alpha >= |z|. Shorten z, or else raise each x a little."""
    alphas = group.alphas
    assert alphas is not None
    x, size = np.maximum(y[:, :-1], 0), np.abs(y[:, -1])

    def mean(x: Floats) -> Floats:
        logarithms = np.log(x / alphas) * alphas
        error = MARGIN * (y.shape[1] + np.abs(logarithms).sum(axis=1))
        return np.exp(logarithms.sum(axis=1) - error)

    # Near the edge x = 0 the mean is steep, and a small rise of x spares a large change of z.
    shortfall = np.maximum(size - mean(x), 0)
    for share in (1e-12, 1e-9, 1e-6, 1e-3):
        raised = x + share * shortfall[:, None]
        x = np.where(((mean(x) < size) & (mean(raised) >= size))[:, None], raised, x)
    return np.column_stack([x, np.sign(y[:, -1]) * np.minimum(size, mean(x))])


_INTO_DUAL = {
    "second order": _second_order,
    "semidefinite": _semidefinite,
    "exponential": _exponential,
    "power": _power,
}


def _into_primal(s: Floats, group: Group) -> Floats:
    """Each of these cones is a linear image of its dual."""
    if group.kind == "exponential":
        x, y, z = s.T
        u, v, w = _exponential(np.column_stack([-y, -x - y, z]), group).T
        return np.column_stack([u - v, -u, w])
    scales = 1.0 if group.alphas is None else np.column_stack([group.alphas, np.ones(len(s))])
    return _INTO_DUAL[group.kind](s * scales, group) / scales
