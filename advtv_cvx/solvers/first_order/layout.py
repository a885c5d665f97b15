"""A statement as a program: its variables, its objective and its rows."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from advtv_cvx._arrays import Floats, Ints, sum_by
from advtv_cvx.model.functions import by_class
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers.first_order.program import Program
from advtv_cvx.solvers.rows import Rows


class Layout:
    """The variables are the scores g, the amounts by which the caps are broken, and then f.

    Two classes have one variable a node, u, for f = (1 - u, u). Samples have none unless f at the
    data points matters. Masses are scaled to 1 on average, and a signal to [0, 1].
    """

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        space = self.space = statement.space
        self.n_sources = len(space.sources)
        self.mass = space.sources.mass * self.n_sources
        self.n_caps = len(statement.caps) if isinstance(statement, Training) else 0
        self.first_node = self.n_sources + self.n_caps
        if isinstance(statement, Proximal):
            self.has_nodes, self.is_vector = True, statement.signal.ndim == 1
        else:
            self.has_nodes = statement.uses_homes or not isinstance(space, SampleSpace)
            self.is_vector = space.n_classes == 2
        self.width = 1 if self.is_vector else space.n_classes
        self.size = self.first_node + self.has_nodes * space.n_nodes * self.width
        self.origin, self.unit = 0.0, 1.0
        blank = Program.blank(self.size, self.n_sources)
        if isinstance(statement, Proximal):
            self.base = self._proximal(statement, blank)
        else:
            self.base = self._training(statement, blank)

    def values(self, x: Floats) -> Floats:
        """f in the program's units, as nodes x classes."""
        nodes = x[self.first_node :]
        return by_class(nodes if self.is_vector else nodes.reshape(-1, self.width))

    def overshoots(self, x: Floats) -> Floats:
        """By how much each cap is broken."""
        return x[self.n_sources : self.first_node] / self.n_sources

    def program(self, arcs: Rows, conflicts: Rows, margins: Floats, penalty: float) -> Program:
        """Rows for the caps, less their ``margins``, then the arcs, then the conflicts."""
        source, node = arcs.entries.T
        column, sign, offset = self._entry(self.space.sources.label[source], node)
        arc_rows = csr_array(
            (
                np.column_stack([np.ones(len(arcs)), -sign]).ravel(),
                np.column_stack([source, column]).ravel(),
                2 * np.arange(len(arcs) + 1),
            ),
            shape=(len(arcs), self.size),
        )
        present = conflicts.entries >= 0
        members = conflicts.entries[present]
        starts = np.append(0, np.cumsum(present.sum(axis=1)))
        conflict_rows = csr_array(
            (np.ones(len(members)), members, starts), (len(conflicts), self.size)
        )
        # A conflict is worth using until all but its heaviest member are used up.
        runner_up = np.sort(self.mass[conflicts.entries] * present, axis=1)[:, -2:].min(axis=1)
        linear = self.base.linear.copy()
        linear[self.n_sources : self.first_node] = penalty
        return replace(
            self.base,
            linear=linear,
            matrix=vstack([self.base.matrix, arc_rows, conflict_rows], format="csr"),
            limits=np.concatenate(
                [
                    self.base.limits - margins * self.n_sources,
                    offset + arcs.costs,
                    1 + conflicts.costs,
                ]
            ),
            row_weights=np.concatenate(
                [
                    self.base.row_weights,
                    self.mass[source] * self._score_weight,
                    runner_up * self._score_weight,
                ]
            ),
        )

    @property
    def _score_weight(self) -> float:
        return 1.0 if isinstance(self.statement, Proximal) else max(self.statement.ratio, 0.01)

    def _entry(self, label: Ints, node: Ints) -> tuple[Ints, Floats, Floats]:
        """f_label(node) = sign * x[column] + offset."""
        if self.is_vector:
            return self.first_node + node, 2.0 * label - 1, 1.0 - label
        return self.first_node + node * self.width + label, np.ones(len(node)), np.zeros(len(node))

    def _errors(self, clean: Floats, robust: Floats) -> tuple[Floats, float]:
        """clean @ (1 - f at home) + robust @ (1 - g), as coefficients and a constant."""
        linear, constant = np.zeros(self.size), robust.sum()
        if clean.any():
            column, sign, offset = self._entry(self.space.sources.label, self.space.sources.home)
            linear -= sum_by(column, clean * sign, self.size)
            constant += clean @ (1 - offset)
        linear[: self.n_sources] = -robust
        return linear, float(constant)

    def _training(self, statement: Training, program: Program) -> Program:
        n = self.n_sources
        if not isinstance(self.space, SampleSpace) and statement.ratio:
            program.boxed[:n] = False  # the arc to its home bounds each score
        program.high[n : self.first_node] = n
        if self.has_nodes and not self.is_vector:
            program = replace(program, n_blocks=self.space.n_nodes, block_size=self.width)
        if not statement.loss.is_error_rate:
            program.logarithmic[:n] = self.mass
            return program
        linear, constant = self._errors(
            (1 - statement.ratio) * self.mass, statement.ratio * self.mass
        )
        rows, limits = np.zeros((self.n_caps, self.size)), np.empty(self.n_caps)
        for cap, (clean, robust) in enumerate(zip(*statement.cap_weights, strict=True)):
            rows[cap], fixed = self._errors(clean * n, robust * n)
            rows[cap, n + cap], limits[cap] = -1, statement.limits[cap] * n - fixed
        return replace(
            program,
            linear=linear,
            constant=constant,
            matrix=csr_array(coo_array(rows)),
            limits=limits,
            row_weights=np.ones(self.n_caps),
        )

    def _proximal(self, statement: Proximal, program: Program) -> Program:
        self.origin, self.unit = (
            float(statement.signal.min()),
            float(np.ptp(statement.signal)) or 1.0,
        )
        signal = ((statement.signal - self.origin) / self.unit).ravel()
        scale = self.n_sources / ((statement.ratio or 1.0) * self.unit)
        curvature = scale * statement.volume * self.unit**2
        weights = self.mass * (statement.ratio > 0)
        linear, constant = self._errors(-weights, weights)
        linear[self.first_node :] -= curvature * signal
        program.quadratic[self.first_node :] = curvature
        # The minimiser stays within the range of the signal, so these bounds never bind.
        program.low[:], program.high[:], program.boxed[:] = -0.5, 1.5, False
        constant += curvature / 2 * float(signal @ signal)
        return replace(
            program, linear=linear, constant=constant, scale=scale, unit=scale * statement.unit
        )
