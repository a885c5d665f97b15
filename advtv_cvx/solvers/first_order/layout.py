"""A statement in matrix form: its variables, its objective and its rows."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx.model.functions import by_class, entries_of
from advtv_cvx.model.statements.base import Fidelity, Statement
from advtv_cvx.solvers.first_order.program import Program
from advtv_cvx.solvers.lazy.caps import CapTerms
from advtv_cvx.solvers.lazy.family import Block, Point

SIGNAL_BOX = (-0.5, 1.5)  # the minimiser stays within the signal's range, [0, 1]


class Layout:
    """The variables are the scores g, the amounts by which the caps are broken, and then u.

    u is left out where only the scores matter. The objective and the caps are times ``scale``.
    """

    def __init__(self, statement: Statement, scale: float) -> None:
        self.statement, self.scale = statement, scale
        self.n_sources = len(statement.space.sources)
        self.first_node = self.n_sources + len(statement.caps)
        n_values = int(np.prod(statement.u_shape)) if statement.needs_nodes else 0
        self.size = self.first_node + n_values
        self.base = self._with_caps(self._objective(np.zeros(len(statement.caps))))

    def point(self, x: Floats) -> Point:
        scores, u = x[: self.n_sources], x[self.first_node :]
        return Point(scores, by_class(u.reshape(self.statement.u_shape)) if len(u) else None)

    def variables(self, point: Point) -> Floats:
        """Those of a point with three or more classes, at which no cap is broken."""
        assert point.values is not None
        overshoots = np.zeros(len(self.statement.caps))
        return np.concatenate([point.scores, overshoots, point.values.ravel()])

    def overshoots(self, x: Floats) -> Floats:
        """By how much each cap is broken."""
        return x[self.n_sources : self.first_node] / self.scale

    def program(self, blocks: list[Block], sizes: list[Floats], caps: CapTerms) -> Program:
        """The rows of the caps, and then the blocks, whose multipliers have these sizes."""
        linear = self.base.linear.copy()
        linear[self.n_sources : self.first_node] = caps.penalty
        aimed = replace(self.base, linear=linear, limits=self.base.limits + self.scale * caps.aims)
        return self._with_rows(aimed, blocks, sizes)

    def priced_program(self, blocks: list[Block], sizes: list[Floats], prices: Floats) -> Program:
        """The Lagrangian at these multipliers of the caps, which then have no rows."""
        program = self._objective(prices)
        allowance = self.scale * float(prices @ self.statement.limits)
        return self._with_rows(
            replace(program, constant=program.constant - allowance), blocks, sizes
        )

    def _with_rows(self, program: Program, blocks: list[Block], sizes: list[Floats]) -> Program:
        matrices, limits = zip(*map(self._rows, blocks), strict=True)
        return replace(
            program,
            matrix=vstack([program.matrix, *matrices], format="csr"),
            limits=np.concatenate([program.limits, *limits]),
            row_weights=np.append(program.row_weights, self.scale * np.concatenate(sizes)),
        )

    def _rows(self, block: Block) -> tuple[csr_array, Floats]:
        members, shape = block.members, (len(block.limits), self.size)
        matrix = csr_array((members.data, members.indices, members.indptr), shape)
        if block.reads is None:
            return matrix, block.limits
        place, sign, offset = entries_of(self.statement.u_shape, *block.reads)
        values = csr_array((sign, self.first_node + place, np.arange(len(place) + 1)), shape)
        return matrix - values, block.limits + offset

    def _errors(self, clean: Floats, robust: Floats) -> tuple[Floats, float]:
        """``scale`` times clean @ (1 - f at home) + robust @ (1 - g): coefficients, a constant."""
        linear, constant = np.zeros(self.size), robust.sum()
        if clean.any():
            sources = self.statement.space.sources
            place, sign, offset = entries_of(self.statement.u_shape, sources.label, sources.home)
            linear -= sum_by(self.first_node + place, clean * sign, self.size)
            constant += clean @ (1 - offset)
        linear[: self.n_sources] = -robust
        return self.scale * linear, self.scale * float(constant)

    def _objective(self, prices: Floats) -> Program:
        statement, terms = self.statement, self.statement.loss.terms
        assert terms is not None
        clean, robust = statement.weights(prices)
        linear, constant = self._errors(terms.linear * clean, terms.linear * robust)
        program = Program.blank(self.size, self.scale, self.scale * statement.unit)
        program = replace(program, linear=linear, constant=constant)
        program.logarithmic[: self.n_sources] = self.scale * terms.logarithmic * robust
        if statement.fidelity:
            return self._with_fidelity(program, statement.fidelity)
        if statement.needs_nodes and len(statement.u_shape) == 2:
            n_nodes, n_classes = statement.u_shape
            return _with_cheapest_free(replace(program, n_blocks=n_nodes, block_size=n_classes))
        return program

    def _with_fidelity(self, program: Program, fidelity: Fidelity) -> Program:
        curvature, signal = self.scale * fidelity.volume, fidelity.signal.ravel()
        program.linear[self.first_node :] -= curvature * signal
        program.quadratic[self.first_node :] = curvature
        program.low[:], program.high[:] = SIGNAL_BOX
        return replace(program, constant=program.constant + curvature / 2 * float(signal @ signal))

    def _with_caps(self, program: Program) -> Program:
        """A row for each cap: error - overshoot <= 0, to which ``program`` adds its aim."""
        n_caps = len(self.statement.caps)
        rows, constants = np.zeros((n_caps, self.size)), np.empty(n_caps)
        for cap, (clean, robust) in enumerate(zip(*self.statement.cap_weights, strict=True)):
            rows[cap], constants[cap] = self._errors(clean, robust)
            rows[cap, self.n_sources + cap] = -1
        program.high[self.n_sources : self.first_node] = self.scale
        return replace(
            program, matrix=csr_array(rows), limits=-constants, row_weights=np.ones(n_caps)
        )


def _with_cheapest_free(program: Program) -> Program:
    """The same values, with the least coefficient of each block moved into the constant.

    A block sums to 1 only up to rounding. A tight cap's price would magnify that beyond ``tol``.
    """
    blocks = program.linear[program.n_single :].reshape(program.n_blocks, program.block_size)
    least = blocks.min(axis=1, keepdims=True)
    linear = np.append(program.linear[: program.n_single], blocks - least)
    return replace(program, linear=linear, constant=program.constant + float(least.sum()))
