"""The goal of solving a statement: candidates that the checker will certify."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import MAX_LAZY_SOURCES, check_size, time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.certificates.given import classifier_on_nodes
from advtv_cvx.certificates.repair import repair_walk, to_simplex, unit_interval
from advtv_cvx.model.spaces.making import as_finite
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.lazy.arcs import ArcRows, ClassifierArcs
from advtv_cvx.solvers.lazy.caps import CapTerms
from advtv_cvx.solvers.lazy.conflicts import ConflictRows
from advtv_cvx.solvers.lazy.family import Point, Violations
from advtv_cvx.solvers.lazy.guess import Guess
from advtv_cvx.solvers.lazy.loop import Round
from advtv_cvx.solvers.lazy.pacing import Pacing
from advtv_cvx.solvers.lazy.relaxation import Relaxation
from advtv_cvx.solvers.settings import CHECK_EVERY, Settings

NEVER = 0
LEFT_OUT = 1 / 20  # of the allowed gap: what the violations that are not followed up may cost
DUST = 1e-3  # of tol. An interior-point method leaves such a share on every row.
STAGNANT = 1 / 5  # of the loss: a round that raises the value by less has not helped
LEAST_RATIO = 0.01  # for the expected size of a multiplier, which caps can raise from 0
LAST_SHARE = 0.18  # of the time, kept for making the last scores safe
CHECK_A_COORDINATE = 5e-9  # seconds, for each of a move to a witness


class StatementGoal:
    """``hard`` asks for whole probabilities. A row is dropped after ``patience`` idle rounds."""

    def __init__(self, statement: Statement, tol: float, *, hard: bool = False) -> None:
        way_out = "Use a coarser grid or fewer points. 'flow' takes more, where it applies."
        check_size(len(statement.space.sources), MAX_LAZY_SOURCES, "sources for lazy rows", way_out)
        self.statement, self.tol, self.hard, self.patience = statement, tol, hard, NEVER
        self.caps = CapTerms(statement.limits, tol, have_room=not hard)
        space = statement.space
        self._conflicts = None if space.conflicts is None else ConflictRows(space, space.conflicts)
        self._arcs = self._arc_rows() if statement.needs_nodes else None
        families = [self._arcs, self._conflicts]
        self.relaxation = Relaxation(space, [family for family in families if family])
        self._violations: list[Violations] = []
        self.first_point: Point | None = None
        self._last_value, self.check_every = -math.inf, CHECK_EVERY

    @classmethod
    def starting(cls, statement: Statement, settings: Settings) -> "StatementGoal":
        """With the rows that are known at the start: all of them, unless the solve is lazy."""
        posed = statement if settings.lazy else statement.on(as_finite(statement.space))
        goal = cls(posed, settings.tol)
        goal.check_every = settings.check_every
        goal.relaxation.add_all(None if settings.lazy else math.inf)
        if settings.earlier is not None:
            goal._go_on_from(settings.earlier)
        elif settings.lazy and settings.start is not None:
            goal.relaxation.add_moves(settings.start)
        return goal

    def _go_on_from(self, earlier: Candidate) -> None:
        """For an error rate on a finite space."""
        if self._arcs and earlier.walk is not None and earlier.values is not None:
            self._arcs.follow(repair_walk(earlier.walk)[0])
            values = to_simplex(earlier.values)
            self.first_point = Point(self.statement.space.response(values), values)

    def _arc_rows(self) -> ArcRows:
        space = self.statement.space
        if self.statement.fidelity:
            return ArcRows(space, self.tol)
        free = np.full(space.n_nodes, space.is_finite and not self.hard)
        if self.statement.uses_homes:
            free[space.sources.home] = False
        return ClassifierArcs(space, self.tol, free)

    @property
    def only_cliques(self) -> ConflictRows | None:
        """The conflicts of three or more classes, if nothing else limits the scores."""
        statement = self.statement
        has_other_rows = statement.caps or statement.needs_nodes
        return None if has_other_rows or statement.space.n_classes <= 2 else self._conflicts

    @property
    def only_grid_arcs(self) -> ArcRows | None:
        """The arcs of three or more classes on a grid, for the plain error rate."""
        statement, space = self.statement, self.statement.space
        is_plain = statement.is_error_rate and not statement.caps
        return self._arcs if is_plain and space.n_classes > 2 and space.node_shape else None

    @property
    def has_long_rows(self) -> bool:
        return self.only_cliques is not None and self.only_cliques.are_long

    @property
    def scale(self) -> float:
        """The factor on the objective that makes a multiplier about 1."""
        return len(self.statement.space.sources) / self.statement.price_unit

    @property
    def expected_prices(self) -> Floats:
        """About what each source's score is worth, before any answer says so."""
        statement = self.statement
        least = LEAST_RATIO * statement.price_unit
        return max(statement.ratio, least) * statement.space.sources.mass

    @property
    def robust_weights(self) -> Floats:
        return self.statement.weights(self.caps.multipliers)[1]

    @cached_property
    def _guess(self) -> Guess | None:
        """Where nearly all meet, it is often the best that there is."""
        return Guess.of(self.statement) if self.only_cliques else None

    def examine(self, claim: Claim) -> Round:
        statement, point = self.statement, self._snapped(self.relaxation.point)
        allowed = allowed_gap(self.tol, min(claim.value, statement.ceiling), statement.unit)
        guess = self._guess
        if guess and abs(claim.value - guess.value) <= allowed / 2:
            point = Point(guess.scores, None)  # it does as well, and violates no missing row
        is_tight = statement.caps and not self.caps.have_room
        weights = self.sensitivities(point.scores)
        self._violations, loss = [], 0.0
        for family in self.relaxation.families:
            found = family.violated(point, weights, 0.0 if is_tight else LEFT_OUT * allowed)
            self._violations.append(found)
            loss += float(np.sum(weights * found.losses))
            point = found.point
        if guess and claim.value > guess.value:  # what is missing may be accuracy alone
            loss = min(loss, claim.value - guess.value)
        has_helped = claim.value - self._last_value >= STAGNANT * loss
        if self._conflicts and not has_helped:
            self._conflicts.try_harder()
        self._last_value = claim.value
        return Round(claim, loss, allowed)

    def learn(self, found: Round, finest: float) -> bool:
        if self.patience != NEVER:
            self.relaxation.drop_idle(self.expected_prices, self.patience)
        found_for = zip(self.relaxation.families, self._violations, strict=True)
        n_added = sum(family.rows.add(violations.entries) for family, violations in found_for)
        return self.caps.update(is_stuck=not n_added) or n_added > 0

    @property
    def checked_point(self) -> Point:
        """The latest answer, as feasible as the families could make it."""
        return self._violations[-1].point

    def candidate(self, claim: Claim) -> Candidate:
        statement, (scores, values) = self.statement, self.checked_point
        weights = self.robust_weights * statement.loss.slope(np.ones(1))
        dust = DUST * self.tol * min(1.0, statement.unit / statement.price_unit)
        walk = self.relaxation.walk(weights, dust / (1 + self.caps.multipliers.sum()))
        if values is None or not statement.space.is_finite:
            answer = Candidate(values, scores)
        elif statement.fidelity:
            answer = Candidate(values[:, 1] if len(statement.u_shape) == 1 else values)
        else:
            answer, walk = classifier_on_nodes(values, statement.space), walk.on_original()
        return replace(answer, walk=walk, multipliers=self.caps.multipliers, claim=claim)

    def candidates(self, rounds: Iterator[Round]) -> Iterator[Candidate]:
        """Pass on the rounds that may be good enough, and others while checking them is cheap."""
        conflicts = self.statement.space.conflicts
        is_searched_by_parts = conflicts is not None and conflicts.n_classes > 2
        reserve = LAST_SHARE * min(time_left(), 1e9) if is_searched_by_parts else 0.0
        pacing, unchecked = Pacing(self.check_every), None
        while time_left() > reserve:
            with time_budget(time_left() - reserve):
                found = next(rounds, None)
            if found is None:
                break
            unchecked = found.claim
            may_be_infeasible = found.claim.value > self.statement.ceiling
            if found.may_do or may_be_infeasible or pacing.is_due(self._seconds_to_check()):
                unchecked = None
                with pacing.checking():
                    yield self.candidate(found.claim)
        if unchecked is not None:
            yield self.candidate(unchecked)
        if self._violations and conflicts is not None and is_searched_by_parts:
            scores = self._snapped(self.relaxation.point).scores
            yield Candidate(self.checked_point.values, conflicts.lower_in_turn(scores).safe)

    def _seconds_to_check(self) -> float:
        """A guess. The last check may have had far fewer rows."""
        rows = self._conflicts
        return rows.n_entries * rows.conflicts.points.shape[1] * CHECK_A_COORDINATE if rows else 0.0

    def _snapped(self, point: Point) -> Point:
        statement, (scores, values) = self.statement, point
        if statement.fidelity:
            return point
        scores = unit_interval(scores)
        if self.hard:  # on a finite space a cost can leave a hard classifier's scores fractional
            whole_scores = scores if statement.space.is_finite else scores.round()
            return Point(whole_scores, None if values is None else values.round())
        if not statement.loss.is_error_rate:
            return Point(scores, values)
        return Point(self.caps.snap(scores), None if values is None else self.caps.snap(values))

    def sensitivities(self, scores: Floats) -> Floats:
        """How fast the objective rises as each score falls."""
        statement, weights = self.statement, self.robust_weights
        if not statement.loss.is_error_rate:
            # A loss may be flat at the score 1, and yet a violation there is not free.
            slopes = statement.loss.slope(np.maximum(scores, weights))
            return weights * np.maximum(slopes, statement.loss.of(np.array([0.5])))
        return weights + statement.cap_weights[1].sum(axis=0)  # a cap binds even with no price
