"""The conic form of a problem."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.conic.cones import Cones


@dataclass(frozen=True, eq=False)
class ConeProgram:
    """Minimise x'Px / 2 + c'x + offset, where b - Ax lies in the ``cones``. P is semidefinite."""

    P: csr_array
    c: Floats
    offset: float
    A: csr_array
    b: Floats
    cones: Cones

    @cached_property
    def curvature(self) -> Floats:
        """P's diagonal at the variables that it couples to no other, and 0 at the rest."""
        diagonal = self.P.diagonal()
        return np.where(abs(self.P).sum(axis=1) == diagonal, diagonal, 0.0)

    @cached_property
    def sizes_of_A(self) -> csr_array:
        return abs(self.A)

    @cached_property
    def row_sizes(self) -> Floats:
        return self.sizes_of_A @ np.ones(len(self.c))

    @property
    def is_separable(self) -> bool:
        return self.P.count_nonzero() == np.count_nonzero(self.curvature)

    @cached_property
    def _reach(self) -> float:
        """How large the rows' limits may ask x to be. An inequality that 0 meets asks nothing."""
        row_sizes, limits = self.row_sizes, self.b.copy()
        limits[self.cones.inequalities] = np.minimum(limits[self.cones.inequalities], 0)
        return float(np.max(np.abs(limits[row_sizes > 0]) / row_sizes[row_sizes > 0], initial=0))

    def size_beside(self, x: Floats) -> float:
        """The larger of the size of a point and of the data, and at least 1."""
        return max(float(np.abs(x).max()), self._reach, 1.0)

    def with_inequalities(self, matrix: csr_array, limits: Floats) -> "ConeProgram":
        """Add ``matrix @ x <= limits`` to a program that has only linear rows."""
        cones = Cones(self.cones.n_equations, self.cones.n_inequalities + len(limits))
        A, b = vstack([self.A, matrix], format="csr"), np.append(self.b, limits)
        return replace(self, A=A, b=b, cones=cones)

    def without_objective(self) -> "ConeProgram":
        return replace(self, P=csr_array(self.P.shape), c=np.zeros(len(self.c)), offset=0.0)

    def value(self, x: Floats) -> float:
        return float(x @ (self.P @ x) / 2 + self.c @ x + self.offset)

    def violations(self, x: Floats) -> Floats:
        """How far each row is from its cone, beside its terms."""
        return self.moves(x) / self.term_sizes(x)

    def moves(self, x: Floats) -> Floats:
        """How far each row is from its cone."""
        return self.cones.violations(self.b - self.A @ x)

    def term_sizes(self, x: Floats) -> Floats:
        """The size of each row's terms, or what it would be at x = 1."""
        at_one = np.minimum(self.row_sizes, 1)
        at_one[self.cones.n_linear :] = 1  # a cone's rows share their unit
        return np.maximum(self.sizes_of_A @ np.abs(x), np.where(at_one > 0, at_one, 1))
