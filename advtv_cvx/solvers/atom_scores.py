"""The scores that stand in for atoms, and the arcs found for them so far."""

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx.atoms.internals import dense, nonneg_wrap
from advtv_cvx.atoms.tv import ArcAtom, NonlocalTV
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.functions import by_class
from advtv_cvx.solvers.lazy import PATIENCE
from advtv_cvx.solvers.rows import FEW_ARCS, Rows, shares, significant


class Scores:
    """The scores g of one argument on one space, which all atoms of those two share.

    DCP lets every atom only gain from larger scores, so rows that limit them from above are enough.
    """

    def __init__(self, atom: ArcAtom, argument: cp.Expression) -> None:
        self.argument, self.space = argument, atom.space
        self.atoms: dict[type, ArcAtom] = {type(atom): atom}  # one of each kind
        sources = self.space.sources
        self.variable, self._tv = cp.Variable(len(sources)), cp.Variable()
        self.rows = Rows(2, lambda arcs: self.space.move_costs(arcs[:, 0], arcs[:, 1]))
        self.rows.add(np.column_stack([np.arange(len(sources)), sources.home]), lasting=True)
        self._rng = np.random.default_rng(0)
        self.is_complete = False
        self.prices: Floats = np.zeros(len(sources))
        self._definitions: list[cp.Constraint] = []
        if self.space.arc_estimate <= FEW_ARCS:
            self.add_all()

    def stand_in(self, atom: ArcAtom) -> cp.Expression:
        self.atoms.setdefault(type(atom), atom)
        return (
            nonneg_wrap(self._tv / self.space.eps)
            if isinstance(atom, NonlocalTV)
            else self.variable
        )

    def add_all(self) -> None:
        arcs, self.is_complete = self.space.arcs, True
        self.rows.add(np.column_stack([arcs.source, arcs.node]), lasting=True)

    def definitions(self) -> list[cp.Constraint]:
        """The TV in terms of the scores. The dual of this is the TV's multiplier."""
        self._definitions = []
        if NonlocalTV in self.atoms:
            # In units of the argument and with masses of about 1, like the rest.
            tv = self.space.eps * self.atoms[NonlocalTV].of_scores(self.argument, self.variable)
            self._definitions.append(len(self.space.sources) * (tv - self._tv) <= 0)
        return self._definitions

    def constraints(self) -> list[cp.Constraint]:
        source, node = self.rows.entries.T
        atom = next(iter(self.atoms.values()))
        self._arcs = atom.arc_rows(self.argument, self.variable, source, node, self.rows.costs)
        return [self._arcs, *self.definitions()]

    def read(self, scale: float) -> None:
        """Take the answer of a CVXPY solve whose objective was multiplied by ``scale``."""
        prices, *link = (
            np.zeros(c.shape) if c.dual_value is None else np.nan_to_num(c.dual_value) / scale
            for c in (self._arcs, *self._definitions)
        )
        f = by_class(dense(self.argument.value))
        self.take(f, self.variable.value, np.atleast_1d(prices))
        self.tv_multiplier = max(float(sum(link)), 0.0) * len(self.space.sources) * self.space.eps
        source, node = self.rows.entries.T
        share = shares(source, self.rows.multipliers, np.zeros(len(self.prices)))
        self.walk = Attack(self.space, source.copy(), node.copy(), share)

    def take(self, f: Floats, scores: Floats, multipliers: Floats) -> None:
        self._f, self._scores, self.rows.multipliers = f, scores, np.maximum(multipliers, 0)
        self.prices = sum_by(self.rows.entries[:, 0], self.rows.multipliers, len(scores))
        self._violations = scores - self.space.response(f)
        # An argument that is constant up to the solver's noise has no scale of its own.
        self._spread = max(float(np.ptp(f, axis=0).max()), 1e-3)

    @property
    def missing(self) -> float:
        """The mean amount by which the scores are too high, beside the range of the argument."""
        return float(np.sum(self.space.sources.mass * self._violations.clip(0)) / self._spread)

    def add_violated(self, allowance: float, *, may_drop: bool) -> int:
        """Add each source's worst arc, but for sources whose violations together cost little."""
        f, weights = self._f, self._weights
        if may_drop:
            source, node = self.rows.entries.T
            room = (
                f[node, self.space.sources.label[source]] + self.rows.costs - self._scores[source]
            )
            is_unpriced = self.rows.multipliers < 1e-4 * weights[source]
            self.rows.drop((room > 1e-4 * self._spread) & is_unpriced, PATIENCE)
        sources = significant(weights * self._violations, allowance)
        # The noise spreads ties over the ball.
        nodes = self.space.best_targets(f + 1e-10 * self._spread * self._rng.random(f.shape))
        return self.rows.add(np.column_stack([sources, nodes[sources]]))

    def keep_used_rows(self) -> None:
        """Drop the rows that carry next to nothing, but keep each node's tightest, to pin it."""
        self.rows.restart(self.rows.multipliers > 1e-3 * self._weights[self.rows.entries[:, 0]])
        forcing = self.space.demands(self._scores - self._scores.min() + self._spread)[1]
        node, label = np.nonzero(forcing >= 0)
        self.rows.add(np.column_stack([forcing[node, label], node]))

    @property
    def _weights(self) -> Floats:
        """A source with no price now may get one, so its mass counts too."""
        return np.maximum(self.prices, self.space.sources.mass * max(self.prices.sum(), 1))
