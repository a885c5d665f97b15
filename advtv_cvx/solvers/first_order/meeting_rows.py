"""An error rate on a finite space, in the scores alone.

A classifier can keep some scores if at each node the highest of each class that reach it sum to
at most 1. So a row is a *meeting*: a node, and at most one source of each class. That spares a
variable for each class at each node, but takes more rows than arcs do where the reach is long.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats, Ints, sum_by
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.certificates.repair import repair_walk, to_simplex, unit_interval
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.lazy.loop import Round
from advtv_cvx.solvers.lazy.rows import Rows, shares

SHORTEST_ROUND = 128  # iterations
ROUND_SHARE = 0.5  # of all iterations so far
PATIENCE = 4  # rounds for which a row may have no price
TIE = 1e-3  # of tol: noise on the scores, so that equal ones take turns at the nodes
NEGLIGIBLE = 0.1  # of tol: a violation that gets no row
ABSENT = -1


class MeetingRows:
    """Both the master and the goal of the lazy loop.

    An entry is a source or ``ABSENT`` for each class, and then a node that they all reach.
    Multipliers are masses.
    """

    may_retry = False

    def __init__(self, space: Space, tol: float, engine: FirstOrderEngine) -> None:
        self.space, self.tol, self.engine = space, tol, engine
        n_classes = space.n_classes
        self.rows = Rows(n_classes + 1, lambda rows: np.zeros(len(rows)), n_telling=n_classes)
        self.scores: Floats = np.ones(len(space.sources))
        self._rng = np.random.default_rng(0)

    def start(self, earlier: Candidate | None) -> None:
        """Find the first rows, from another solver's answer if there is one."""
        if earlier is not None and earlier.walk is not None and earlier.values is not None:
            self.scores = self.space.response(to_simplex(earlier.values))
            self._follow(repair_walk(earlier.walk)[0])
        self._search()
        self.rows.add(self._violated)

    def solve(self, accuracy: float) -> Claim | None:
        engine, n = self.engine, len(self.scores)
        if not len(self.rows):
            return Claim("optimal", 1 - float(np.sum(self.space.sources.mass * self.scores)))
        engine.max_iterations = max(SHORTEST_ROUND, int(ROUND_SHARE * engine.n_iterations))
        found = engine(self._program(), accuracy, Answer(self.scores, n * self.rows.multipliers))
        self.scores, self.rows.multipliers = unit_interval(found.x), found.multipliers / n
        return found.claim

    def examine(self, claim: Claim) -> Round:
        """The whole gap counts as the loss, since both bounds are cheap."""
        self._search()
        mass, (row, source) = self.space.sources.mass, self._members()
        unmoved = mass - sum_by(source, self.rows.multipliers[row], len(mass))
        most_kept = self.rows.multipliers.sum() + np.maximum(unmoved, 0).sum()
        kept = np.sum(mass * self.space.response(self.values))
        return Round(claim, float(most_kept - kept), self.tol)

    def learn(self, found: Round, finest: float) -> bool:
        self.rows.drop(self.rows.multipliers == 0, PATIENCE)
        return self.rows.add(self._violated) > 0

    def candidate(self, claim: Claim) -> Candidate:
        row, source = self._members()
        share = shares(source, self.rows.multipliers[row], self.space.sources.mass)
        used = share > 0
        walk = Attack(self.space, source[used], self.rows.entries[row[used], -1], share[used])
        return Candidate(self.values, walk=walk, claim=claim)

    def _search(self) -> None:
        """Set the classifier that comes nearest to the scores, and the meetings that deny them."""
        noise = TIE * self.tol * self._rng.random(len(self.scores))
        needed, forcing = self.space.demands(self.scores + noise)
        nodes = np.flatnonzero(needed.sum(axis=1) > 1 + NEGLIGIBLE * self.tol)
        self.values, self._violated = to_simplex(needed), np.column_stack([forcing[nodes], nodes])

    def _members(self) -> tuple[Ints, Ints]:
        """The row and the source of each entry of the matrix."""
        row, label = np.nonzero(self.rows.entries[:, :-1] != ABSENT)
        return row, self.rows.entries[row, label]

    def _program(self) -> Program:
        """The objective is times the number of sources, which makes a multiplier about 1."""
        n, n_rows, (row, source) = len(self.scores), len(self.rows), self._members()
        weights, starts = n * self.space.sources.mass, np.searchsorted(row, np.arange(n_rows + 1))
        return replace(
            Program.blank(n, scale=n, unit=n),
            linear=-weights,
            constant=float(n),
            matrix=csr_array((np.ones(len(row)), source, starts), (n_rows, n)),
            limits=np.ones(n_rows),
            row_weights=np.minimum.reduceat(weights[source], starts[:-1]),
        )

    def _follow(self, walk: Attack) -> None:
        """Add the meetings of a legal walk, with their masses."""
        members, node, mass = walk.layers()
        row, place = np.nonzero(members >= 0)
        entries = np.full((len(node), self.space.n_classes + 1), ABSENT)
        entries[row, self.space.sources.label[members[row, place]]] = members[row, place]
        entries[:, -1] = node
        self.rows.add_priced(entries, mass)
