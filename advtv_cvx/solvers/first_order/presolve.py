"""A conic form with linear rows and a separable objective, as a ``Program``; and the way back."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.certificates.conic.boxes import Inequalities
from advtv_cvx.certificates.conic.program import ConeProgram
from advtv_cvx.solvers.first_order.program import Program

ROW_WEIGHT = 2.0  # the multiplier to expect of a row whose largest entry is 1


class Entries(NamedTuple):
    rows: Ints
    columns: Ints
    values: Floats


class Presolved:
    """Rows with one entry become bounds. A row that only defines a costly variable, such as a TV,
    has a known multiplier and moves into the objective, unless more rows are ``to_come`` for it.

    The ``program``'s objective is in a ``unit`` that makes its coefficients about 1.
    """

    def __init__(self, conic: ConeProgram, to_come: Bools) -> None:
        self.conic, self._defined = conic, _definitions(conic, to_come)
        rows, columns, values = self._defined
        counts = np.diff(conic.A.indptr)
        self._known_prices, self._is_kept = np.zeros(len(counts)), counts > 1
        self._known_prices[rows], self._is_kept[rows] = -conic.c[columns] / values, False
        self._bounds = np.flatnonzero(counts == 1)
        linear = conic.c + conic.A.T @ self._known_prices
        linear[columns] = 0
        self.unit = _typical(linear) or _typical(conic.curvature) or 1.0
        matrix, box = conic.A[self._is_kept], Inequalities.implied_by(conic).stated_box()
        self.program = replace(
            Program.blank(len(linear)),
            linear=linear / self.unit,
            quadratic=conic.curvature / self.unit,
            constant=float(conic.offset - conic.b @ self._known_prices) / self.unit,
            low=box.low,
            high=box.high,
            matrix=matrix,
            limits=conic.b[self._is_kept],
            row_weights=ROW_WEIGHT / abs(matrix).max(axis=1).toarray().ravel(),
            n_equations=int(self._is_kept[: conic.cones.n_equations].sum()),
        )

    def restored(self, whole: ConeProgram, x: Floats, prices: Floats) -> tuple[Floats, Floats]:
        """x and y for the conic form with rows added, from those for ``program`` with the same."""
        rows, columns, values = self._defined
        x, n_kept = x.copy(), len(self.program.limits)
        x[columns] += (whole.b[rows] - whole.A[rows] @ x) / values
        y = np.append(self._known_prices, self.unit * prices[n_kept:])
        y[np.flatnonzero(self._is_kept)] = self.unit * prices[:n_kept]
        self._price_bounds(whole, x, y)
        return x, y

    def _price_bounds(self, whole: ConeProgram, x: Floats, y: Floats) -> None:
        """Give each variable's remaining slope to one bound that holds it back."""
        rows = self._bounds
        columns, values = whole.A.indices[whole.A.indptr[rows]], whole.A.data[whole.A.indptr[rows]]
        prices = -(whole.c + whole.P @ x + whole.A.T @ y)[columns] / values
        is_tight = x[columns] == whole.b[rows] / values
        holding = np.flatnonzero(is_tight & ((prices > 0) | (rows < whole.cones.n_equations)))
        chosen = holding[np.unique(columns[holding], return_index=True)[1]]
        y[rows[chosen]] = prices[chosen]


def _definitions(conic: ConeProgram, to_come: Bools) -> Entries:
    """Variables that their cost presses against their only row; at most one for each row."""
    matrix = conic.A.tocsc()
    columns = np.flatnonzero((np.diff(matrix.indptr) == 1) & (conic.curvature == 0) & ~to_come)
    rows, values = matrix.indices[matrix.indptr[columns]], matrix.data[matrix.indptr[columns]]
    is_pressed = (conic.c[columns] * values < 0) & (np.diff(conic.A.indptr)[rows] > 1)
    pressed = np.flatnonzero(is_pressed)
    chosen = pressed[np.unique(rows[pressed], return_index=True)[1]]
    return Entries(rows[chosen], columns[chosen], values[chosen])


def _typical(coefficients: Floats) -> float:
    sizes = np.abs(coefficients[coefficients != 0])
    return float(sizes.mean()) if len(sizes) else 0.0
