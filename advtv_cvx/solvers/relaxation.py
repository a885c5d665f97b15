"""A statement with only some of its rows, which learns the rest from each answer."""

from dataclasses import dataclass, replace

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._limits import MAX_LAZY_SOURCES, check_size
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.certificates.repair import to_simplex, unit_interval
from advtv_cvx.geometry.conflicts.cliques import FIRST_EFFORT
from advtv_cvx.geometry.conflicts.scores import Search, round_down
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers.cap_terms import CapTerms
from advtv_cvx.solvers.first_order.layout import Layout
from advtv_cvx.solvers.first_order.program import Answer, Engine, Program
from advtv_cvx.solvers.rows import FEW_ARCS, Rows, shares, significant


@dataclass(frozen=True, eq=False)
class Round:
    """One answer, and what it violates."""

    answer: Answer
    scores: Floats
    values: Floats | None
    search: Search | None
    arcs: Ints
    conflicts: Ints
    loss: float  # about what the violations cost, in the statement's units
    allowed: float  # the gap that would do


class Relaxation:
    def __init__(self, statement: Statement, tol: float, *, hard: bool = False) -> None:
        self.statement, self.space, self.tol, self.hard = statement, statement.space, tol, hard
        way_out = "Use a coarser grid or fewer points. 'flow' takes more, where it applies."
        check_size(len(self.space.sources), MAX_LAZY_SOURCES, "sources for lazy rows", way_out)
        self.layout = layout = Layout(statement)
        space, sources = self.space, self.space.sources
        self.arcs = Rows(2, self._arc_costs)
        self.conflicts = Rows(space.n_classes, self._conflict_costs)
        self.x = layout.base.minimiser(layout.base.linear)
        limits = statement.limits if isinstance(statement, Training) else np.empty(0)
        self.caps, self.is_complete = CapTerms(limits, tol, have_room=not hard), False
        self._effort, self._value = FIRST_EFFORT, -np.inf
        self._rng = np.random.default_rng(0)
        if layout.has_nodes:
            self.arcs.add(np.column_stack([np.arange(len(sources)), sources.home]), lasting=True)
            # Among equally bad nodes, prefer one deep in another class, and not all the same one.
            masses = space.masses.T
            self._preference = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
        # The nodes at which f has no cost of its own, and so can be whatever the scores need.
        self._free = np.zeros(space.n_nodes, dtype=bool)
        if isinstance(statement, Training) and isinstance(space, Discretization) and not hard:
            self._free[:] = True
            self._free[sources.home] = not statement.uses_homes

    def add_all(self, most: float | None = None) -> None:
        """Add every arc, or every conflicting pair, unless there are more than ``most``."""
        space, most = self.space, FEW_ARCS if most is None else most
        if isinstance(space, Discretization):
            if space.arc_estimate <= most:
                self.arcs.add(np.column_stack([space.arcs.source, space.arcs.node]), lasting=True)
                self.is_complete = True
        elif space.n_classes > 1 and space.conflicts.lists_pairs:
            first, second, _ = space.conflicts.pairs
            if len(first) <= most:
                pairs = np.full((len(first), space.n_classes), -1)
                for member in (first, second):
                    pairs[np.arange(len(first)), space.sources.label[member]] = member
                self.is_complete = space.n_classes == 2 and not self.layout.has_nodes
                self.conflicts.add(pairs, lasting=self.is_complete)

    def add_moves(self, attack: Attack) -> None:
        """Add the rows that carry an attack, all of whose moves are legal here."""
        if isinstance(self.space, SampleSpace):
            members = attack.layers()[0]
            self.conflicts.add(members[(members >= 0).sum(axis=1) > 1])
        else:
            self.arcs.add(np.column_stack([attack.source, attack.target]))

    def keep_used_rows(self) -> None:
        """Drop the rows that carry next to nothing, even those that were dropped before."""
        weights = self._robust_weights() * self.layout.n_sources
        for rows, members in (
            (self.arcs, self.arcs.entries[:, :1]),
            (self.conflicts, self.conflicts.entries),
        ):
            lightest = np.where(members >= 0, weights[members], np.inf).min(axis=1)
            rows.restart(rows.multipliers > 1e-3 * lightest)

    def solve(self, engine: Engine, accuracy: float, patience: int) -> Answer | None:
        """Solve with the present rows, and drop those idle for ``patience`` rounds."""
        program = self.layout.program(
            self.arcs, self.conflicts, self.caps.margins, self.caps.penalty
        )
        if self.hard:
            program = replace(program, integer=self._integer)
        x, answer = program.minimiser(program.linear), Answer(np.empty(0), np.empty(0))
        if len(program.limits):
            reduced, kept = program.without_idle_variables()
            prices = [self.caps.multipliers, self.arcs.multipliers, self.conflicts.multipliers]
            found = engine(reduced, accuracy, Answer(self.x[kept], np.concatenate(prices)))
            if found is None:
                return None
            answer = found
            x[kept] = np.clip(np.nan_to_num(answer.x), reduced.low, reduced.high)
        self.x = x
        self._keep_multipliers(
            program, np.clip(np.nan_to_num(answer.multipliers), 0, 1e100), patience
        )
        return answer._replace(x=x)

    def examine(self, answer: Answer) -> Round:
        """Ask the space which rows the answer violates."""
        layout, space = self.layout, self.space
        x = self._snapped(answer.x)
        scores, weights = x[: layout.n_sources], self._sensitivities(x)
        value = layout.base.value(answer.x) / layout.base.scale
        allowed = allowed_gap(self.tol, value, self.statement.unit)
        allowance = allowed / 20 if self.caps.have_room or not layout.n_caps else 0.0
        values, search = None, None
        arcs, conflicts, loss = self.arcs.entries[:0], self.conflicts.entries[:0], 0.0
        if layout.has_nodes:
            values, forcing = self._completed(layout.values(x), scores)
            losses = weights * (scores - space.response(values))
            loss += float(losses[losses > 0].sum())
            arcs = self._worst_arcs(values, significant(losses, allowance), forcing)
        if isinstance(space, SampleSpace):
            tolerance = allowance / max(weights.sum(), 1.0)
            search = space.conflicts.search(scores, tolerance, 1 + len(scores) // 50, self._effort)
            losses = weights * (round_down(scores) - search.safe)
            loss += float(losses.sum())
            if not search.complete and value - self._value < loss / 200:
                self._effort *= 2  # the conflicts that are easy to find no longer help
            conflicts, self._value = search.violated, value
            if space.n_classes == 2 and len(conflicts):
                conflicts = np.concatenate([conflicts, self._other_opponents(scores, tolerance)])
        return Round(answer, scores, values, search, arcs, conflicts, loss, allowed)

    def learn(self, found: Round) -> bool:
        """Take in what a round showed, and say whether that changes the program."""
        changed = self.arcs.add(found.arcs) + self.conflicts.add(found.conflicts) > 0
        overshoots = self.layout.overshoots(found.answer.x)
        return self.caps.update(overshoots, is_stuck=not changed) or changed

    def candidate(self, found: Round) -> Candidate:
        layout, values = self.layout, found.values
        if isinstance(self.statement, Proximal):
            nodes = found.answer.x[layout.first_node :]
            values = (layout.origin + layout.unit * nodes).reshape(self.statement.signal.shape)
        scores = None if found.search is None else found.search.safe
        return Candidate(values, scores, self._walk(), self.caps.multipliers, found.answer.claim)

    def _walk(self) -> Attack:
        """Each row's multiplier is the mass that its members send to its node or its witness."""
        space, entries = self.space, self.conflicts.entries
        row, column = np.nonzero(entries >= 0)
        source = np.append(self.arcs.entries[:, 0], entries[row, column])
        target = np.append(self.arcs.entries[:, 1], space.n_nodes + row)
        flow = np.append(self.arcs.multipliers, self.conflicts.multipliers[row])
        share = shares(source, flow, self._robust_weights() * self.layout.n_sources)
        # An interior-point method leaves dust on every row. Leaving it at home costs little.
        keep = share > self.tol * 1e-3
        source, target, witnesses = source[keep], target[keep], None
        if isinstance(space, SampleSpace):
            beyond = target >= space.n_nodes
            used, number = np.unique(target[beyond] - space.n_nodes, return_inverse=True)
            target[beyond], witnesses = space.n_nodes + number, space.witnesses(entries[used])
        return Attack(space, source, target, share[keep], witnesses)

    def _robust_weights(self) -> Floats:
        if isinstance(self.statement, Proximal):
            return self.space.sources.mass
        return self.statement.weights(self.caps.multipliers)[1]

    def _sensitivities(self, x: Floats) -> Floats:
        """How fast the objective rises as each score falls."""
        weights = self._robust_weights()
        if isinstance(self.statement, Proximal):
            return weights * self.statement.ratio * self.layout.unit
        if not self.statement.loss.is_error_rate:
            return weights / np.maximum(x[: len(weights)], weights)
        # A cap must be met even when it has no price.
        return (
            weights + self.statement.cap_weights[1].sum(axis=0) if self.layout.n_caps else weights
        )

    def _snapped(self, x: Floats) -> Floats:
        if self.hard:  # against a cost, the scores of a hard classifier are not whole
            return np.where(self._integer, x.round(), x)
        is_linear = isinstance(self.statement, Training) and self.statement.loss.is_error_rate
        return self.caps.snap(x) if is_linear else x

    @property
    def _integer(self) -> Bools:
        integer = np.arange(self.layout.size) >= self.layout.first_node
        integer[: self.layout.n_sources] = isinstance(self.space, SampleSpace)
        return integer

    def _completed(self, values: Floats, scores: Floats) -> tuple[Floats, Ints | None]:
        """Set f at the free nodes from the scores, and name the sources that force it there.

        The answer's own f is arbitrary wherever no row has reached yet.
        """
        if isinstance(self.statement, Proximal):
            return values, None
        if not self._free.any():
            return to_simplex(values), None
        noise = self._rng.random(len(scores)) * 2.0**-52  # spreads ties between sources
        needed, forcing = self.space.demands(unit_interval(scores) + noise)
        spare = np.maximum(1 - needed.sum(axis=1, keepdims=True), 0)
        completed = np.where(self._free[:, None], needed + spare * to_simplex(values), values)
        return to_simplex(completed), np.where(self._free[:, None], forcing, -1)

    def _worst_arcs(self, values: Floats, sources: Ints, forcing: Ints | None) -> Ints:
        """Each source's most violated arc, and the arcs of those that it meets there."""
        if not len(sources):
            return self.arcs.entries[:0]
        tie_break = self._preference + 0.1 * self._rng.random(values.shape)
        nodes = self.space.best_targets(values + self.tol * 1e-3 * tie_break)[sources]
        arcs = np.column_stack([sources, nodes])
        if forcing is None:
            return arcs
        others = forcing[nodes]
        others[np.arange(len(nodes)), self.space.sources.label[sources]] = -1
        row, column = np.nonzero(others >= 0)
        return np.concatenate([arcs, np.column_stack([others[row, column], nodes[row]])])

    def _other_opponents(self, scores: Floats, tolerance: float) -> Ints:
        """The worst opponent is the same for many sources, so draw some other violated pairs."""
        assert isinstance(self.space, SampleSpace)
        blurred = [scores * (1 - 0.2 * self._rng.random(len(scores))) for _ in range(2)]
        return np.concatenate([self.space.conflicts.search(b, tolerance).violated for b in blurred])

    def _keep_multipliers(self, program: Program, prices: Floats, patience: int) -> None:
        cuts = np.cumsum([self.layout.n_caps, len(self.arcs)])
        self.caps.multipliers, self.arcs.multipliers, self.conflicts.multipliers = np.split(
            prices, cuts
        )
        room = program.limits - program.matrix @ self.x
        idle = (room > 1e-4) & (prices < 1e-4 * program.row_weights)
        if patience:
            for rows, is_idle in zip(
                (self.arcs, self.conflicts), np.split(idle, cuts)[1:], strict=True
            ):
                rows.drop(is_idle, patience)

    def _arc_costs(self, arcs: Ints) -> Floats:
        if not self.space.has_costs:
            return np.zeros(len(arcs))
        return self.space.move_costs(arcs[:, 0], arcs[:, 1], None)

    def _conflict_costs(self, conflicts: Ints) -> Floats:
        if isinstance(self.space, SampleSpace):
            return self.space.conflicts.costs(conflicts)
        return np.zeros(len(conflicts))
