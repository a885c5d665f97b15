"""A statement with all of its rows, on the scores g and the values of u."""

from typing import NamedTuple, cast

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, hstack, kron, vstack

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import MAX_MODELLED_ARCS, check_size
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.formulations.exporting.program import Program, numbered
from advtv_cvx.model.functions import entries_of
from advtv_cvx.model.spaces.base import Arcs, Space
from advtv_cvx.model.spaces.finite import TOO_MANY_ARCS, Discretization
from advtv_cvx.model.spaces.witnessed import WitnessSpace
from advtv_cvx.model.statements.base import Statement

LARGEST_OFFSET = 1e8  # times the size of the value: of a file's 15 digits, 7 are then left


class Affine(NamedTuple):
    """``matrix @ x + offset``, where x is the scores and then u in C order."""

    matrix: csr_array
    offset: Floats


class Rows(NamedTuple):
    names: list[str]
    matrix: csr_array
    limits: Floats
    are_equations: bool = False


class Layout:
    """The columns. Where only the scores matter, there is no u."""

    def __init__(self, statement: Statement) -> None:
        self.sources = statement.space.sources
        self.shape = statement.u_shape if statement.needs_nodes else (0,)
        self.n_scores, self.n_values = len(self.sources), int(np.prod(self.shape))
        self.width = self.n_scores + self.n_values
        self.scores = eye_array(self.n_scores, self.width, format="csr")

    @property
    def names(self) -> list[str]:
        return numbered("g", (self.n_scores,)) + numbered("u", self.shape)

    def values(self, source: Ints, node: Ints) -> Affine:
        """f at each node, for the class of the source."""
        size = (len(source), self.width)
        if not self.n_values:
            return Affine(csr_array(size), np.zeros(len(source)))
        place, sign, offset = entries_of(self.shape, self.sources.label[source], node)
        entries = np.arange(len(source)), self.n_scores + place
        return Affine(csr_array((sign, entries), shape=size), offset)

    def errors(self, clean: Floats, robust: Floats) -> Affine:
        """clean @ (1 - f at home) + robust @ (1 - g), for each row of the weights."""
        at_home = self.values(np.arange(self.n_scores), self.sources.home)
        matrix = -csr_array(clean) @ at_home.matrix - csr_array(robust) @ self.scores
        return Affine(matrix, clean @ (1 - at_home.offset) + robust.sum(axis=1))


def program_of(statement: Statement, finite: Discretization) -> Program:
    """``finite`` is the statement's space with its nodes listed."""
    if not statement.loss.is_error_rate:
        raise ArgumentError(
            Argument("loss"),
            f"={statement.loss.name!r} is curved, and MPS and LP files hold only linear and "
            "quadratic problems. primal() gives it as a CVXPY problem.",
        )
    layout = Layout(statement)
    blocks = [*_attack_rows(statement, finite, layout), *_cap_rows(statement, layout)]
    if len(layout.shape) == 2 and not statement.fidelity:
        blocks.append(_simplex_rows(layout))
    low, high = (-np.inf, np.inf) if statement.fidelity else (0.0, 1.0)
    P, c, offset = _objective(statement, layout)
    A = csr_array(vstack([block.matrix for block in blocks]))
    A.eliminate_zeros()
    return Program(
        columns=layout.names,
        c=c,
        offset=offset,
        P=P,
        low=np.full(layout.width, low),
        high=np.full(layout.width, high),
        is_integer=np.zeros(layout.width, dtype=bool),
        rows=[name for block in blocks for name in block.names],
        A=A,
        b=np.concatenate([block.limits for block in blocks]),
        is_equation=np.concatenate([np.full(len(b.names), b.are_equations) for b in blocks]),
    )


def _objective(statement: Statement, layout: Layout) -> tuple[csr_array, Floats, float]:
    mass = statement.space.sources.mass[None]
    risk = layout.errors(statement.clean_ratio * mass, statement.ratio * mass)
    c, offset = risk.matrix.toarray()[0], float(risk.offset[0])
    if not statement.fidelity:
        return csr_array((layout.width, layout.width)), c, offset
    volume, signal = statement.fidelity
    c[layout.n_scores :] -= volume * signal.ravel()
    offset += volume / 2 * float(np.sum(signal**2))
    spread = volume / 2 * float(np.sum((signal - signal.mean(axis=0)) ** 2))
    if offset > LARGEST_OFFSET * max(statement.unit, spread):
        raise ValueError(
            "signal is so far from 0 that the optimum would be lost in the 15 digits of a file. "
            "Subtract its mean, which changes nothing else."
        )
    curvature = np.repeat([0, volume], [layout.n_scores, layout.n_values])
    return csr_array(diags_array(curvature, dtype=float)), c, offset


def _attack_rows(statement: Statement, finite: Discretization, layout: Layout) -> list[Rows]:
    if statement.space.is_finite:
        return [_arc_rows(finite.modelled_arcs(), layout)]
    conflicts = _conflict_rows(cast(WitnessSpace, finite), layout)
    if not statement.needs_nodes:
        return [conflicts]
    return [_arc_rows(_arcs_to_data_points(finite.original), layout), conflicts]


def _arcs_to_data_points(space: Space) -> Arcs:
    lists = space.neighbourhood.lists(space.origin_of)
    check_size(len(lists.rows), MAX_MODELLED_ARCS, "arcs", TOO_MANY_ARCS)
    source, node = lists.rows.astype(np.int64), lists.columns.astype(np.int64)
    costs = space.move_costs(source, node) if space.has_costs else np.zeros(len(source))
    return Arcs(source, node, costs)


def _arc_rows(arcs: Arcs, layout: Layout) -> Rows:
    offers = layout.values(arcs.source, arcs.node)
    ends = zip(arcs.source.tolist(), arcs.node.tolist(), strict=True)
    names = [f"arc_{source}_{node}" for source, node in ends]
    return Rows(names, layout.scores[arcs.source] - offers.matrix, offers.offset + arcs.cost)


def _conflict_rows(finite: WitnessSpace, layout: Layout) -> Rows:
    members, conflicts = finite.listed, finite.original.conflicts
    row, column = np.nonzero(members >= 0)
    size = (len(members), layout.width)
    matrix = csr_array((np.ones(len(row)), (row, members[row, column])), shape=size)
    return Rows(numbered("conflict", (len(members),)), matrix, 1 + conflicts.costs(members))


def _cap_rows(statement: Statement, layout: Layout) -> list[Rows]:
    errors, blocks = layout.errors(*statement.cap_weights), []
    for number, cap in enumerate(statement.caps):
        name, row = f"cap_{number}", errors.matrix[[number]]
        if cap.limit > 0:
            blocks.append(Rows([name], row, cap.limit - errors.offset[[number]]))
            continue
        # A sum would let its lightest sources be wrong, within a solver's tolerance.
        clean, robust = (np.flatnonzero(weights[number]) for weights in statement.cap_weights)
        at_home = layout.values(clean, layout.sources.home[clean])
        matrix = -csr_array(vstack([at_home.matrix, layout.scores[robust]]))
        limits = np.append(at_home.offset, np.zeros(len(robust))) - 1
        blocks.append(Rows(numbered(name, limits.shape), matrix, limits))
    return blocks


def _simplex_rows(layout: Layout) -> Rows:
    n_nodes, n_classes = layout.shape
    sums = kron(eye_array(n_nodes), np.ones((1, n_classes)))
    matrix = csr_array(hstack([csr_array((n_nodes, layout.n_scores)), sums]))
    return Rows(numbered("simplex", (n_nodes,)), matrix, np.ones(n_nodes), are_equations=True)
