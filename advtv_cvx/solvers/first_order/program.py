"""The finite problem of one lazy round, in the form that the first-order method reads."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import TINY, Bools, Floats
from advtv_cvx.certificates.candidate import Claim


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise sum_j linear_j x_j + quadratic_j x_j^2 / 2 - logarithmic_j log x_j + constant.

    Subject to ``matrix @ x <= limits`` and ``low <= x <= high``. The last ``n_blocks * block_size``
    variables come in blocks that each sum to 1. The value is ``scale`` times the statement's.
    """

    linear: Floats
    quadratic: Floats
    logarithmic: Floats
    constant: float
    scale: float
    unit: float  # accuracy is absolute for values up to this
    low: Floats
    high: Floats
    n_blocks: int
    block_size: int
    matrix: csr_array
    limits: Floats
    row_weights: Floats  # the size that each row's multiplier can be expected to have
    n_equations: int = 0  # the first rows hold with equality

    @classmethod
    def blank(cls, size: int, scale: float = 1.0, unit: float = 1.0) -> "Program":
        """Variables in [0, 1], with no objective and no rows."""
        return cls(
            linear=np.zeros(size),
            quadratic=np.zeros(size),
            logarithmic=np.zeros(size),
            constant=0.0,
            scale=scale,
            unit=unit,
            low=np.zeros(size),
            high=np.ones(size),
            n_blocks=0,
            block_size=1,
            matrix=csr_array((0, size)),
            limits=np.empty(0),
            row_weights=np.empty(0),
        )

    @property
    def n_single(self) -> int:
        return len(self.linear) - self.n_blocks * self.block_size

    def value(self, x: Floats, linear: Floats | None = None) -> float:
        linear = self.linear if linear is None else linear
        total = self.constant + np.sum((linear + self.quadratic * x / 2) * x)
        if self.logarithmic.any():
            total -= np.sum(self.logarithmic * np.log(np.maximum(x, TINY)))
        return float(total)

    def relative(self, error: float, value: float) -> float:
        return error / max(self.unit, abs(value))

    def minimiser(self, linear: Floats) -> Floats:
        """The best x for these linear coefficients, if there were no rows."""
        x = np.where(linear > 0, self.low, self.high)
        np.divide(-linear, self.quadratic, out=x, where=self.quadratic > 0)
        np.divide(self.logarithmic, linear, out=x, where=(self.logarithmic > 0) & (linear > 0))
        if self.n_blocks:
            best = linear[self.n_single :].reshape(self.n_blocks, -1).argmin(axis=1)
            x[self.n_single :] = np.eye(self.block_size)[best].ravel()
        return np.clip(x, self.low, self.high)

    def without_idle_variables(self) -> tuple["Program", Bools]:
        """Drop the variables that no row mentions, and say which are kept."""
        kept = np.zeros(len(self.linear), dtype=bool)
        kept[self.matrix.indices] = True
        blocks = kept[self.n_single :].reshape(self.n_blocks, self.block_size)
        blocks[:] = blocks.any(axis=1, keepdims=True)
        if kept.all():
            return self, kept
        # Zero is worth nothing in a polynomial term, and one in a logarithm.
        neutral = np.where(self.logarithmic > 0, 1.0, 0.0)
        idle_value = self.value(np.where(kept, neutral, self.minimiser(self.linear)))
        idle_value -= float(np.sum(self.linear[kept] * neutral[kept]))
        names = ("linear", "quadratic", "logarithmic", "low", "high")
        fields = {name: getattr(self, name)[kept] for name in names}
        fields["n_blocks"] = np.count_nonzero(blocks[:, 0])
        return replace(self, **fields, constant=idle_value, matrix=self.matrix[:, kept]), kept


class Answer(NamedTuple):
    """The engine's unchecked point, and the multipliers of the rows."""

    x: Floats
    multipliers: Floats
    claim: Claim | None = None
