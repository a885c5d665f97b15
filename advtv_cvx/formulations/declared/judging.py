"""The bracket and the checks of an answer to a user's own problem."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from advtv_cvx.atoms.flattening import FlatProblem
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import Certificate, Check, allowed_gap
from advtv_cvx.certificates.conic.bounds import Bound, DualBounds
from advtv_cvx.formulations.declared.atoms import AtomSolution, atom_solution
from advtv_cvx.formulations.declared.rays import checked_ray
from advtv_cvx.formulations.declared.solution import ProblemSolution
from advtv_cvx.solvers.declared.goal import FIRST_ORDER, OwnProblem
from advtv_cvx.solvers.declared.master import ConicAnswer

ROUNDING = 1e-13  # of a value: for evaluating it, and for scaling the objective
NEARLY_FEASIBLE = 0.01
CAUTION = 2  # times what a violation is worth at its multiplier
ALL_SIZES = "The bound from the dual holds for solutions of any size."
UP_TO = "The bound from the dual holds for solutions with no entry larger than {:.3g}."
INTEGER = "With integer variables no bound is checked. It is the solver's word that {:.9g} is {}."
UNCHECKED = "Not checked: a {} inside perspective or suppfunc. The solver was given all its arcs."


class Finding(NamedTuple):
    solution: ProblemSolution
    answer: ConicAnswer | None
    is_final: bool  # no other answer could be better checked

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better. An unchecked claim that there is no optimum comes last."""
        has_point = self.solution.status in cp.settings.SOLUTION_PRESENT
        return not has_point, float(np.nan_to_num(self.solution.gap, nan=math.inf))


class Judge:
    """Inside, a maximisation is the minimisation of ``sign`` times its objective."""

    def __init__(self, own: OwnProblem, flat: FlatProblem) -> None:
        self._own, self._flat = own, flat
        self.sign = -1.0 if isinstance(own.problem.objective, cp.Maximize) else 1.0
        self._seen: list[tuple[float, float]] = []  # the value and the size of earlier points

    def of_point(self, claim: Claim) -> Finding:
        """Judge the answer that was examined last."""
        own = self._own
        uses: Iterable[Any] = own.master.atoms.values()
        atoms = tuple(
            atom_solution(atom, scores, number, own.tol)
            for number, (atom, scores) in enumerate(uses, 1)
        )
        feasible = Check("constraints with every arc", own.violation.worst, own.tol)
        checks = [feasible, *(atom.check for atom in atoms)]
        if own.master.answer is None:
            return self._by_solvers_word(claim, atoms, checks)
        allowed = allowed_gap(own.tol, np.nan_to_num(own.value, posinf=0, neginf=0))
        value = self._value(own.master.answer, allowed)
        upper = self._upper(value, allowed) if feasible.passed else math.inf
        lower, size = self._lower(own.master.answer, upper, upper - allowed)
        if own.violation.worst <= NEARLY_FEASIBLE:
            self._seen.append((self.sign * own.value, float(np.abs(own.master.answer.x).max())))
        checks.insert(0, Check("duality gap", upper - lower, allowed))
        certificate = self._certificate(lower, upper, checks, _size_note(size))
        status = cp.OPTIMAL_INACCURATE if claim.status == cp.OPTIMAL else claim.status
        status = cp.OPTIMAL if certificate else status
        shown = self.sign * value if self.sign * own.value < lower - allowed else own.value
        solution = ProblemSolution(status, shown, atoms, certificate, "", size)
        return Finding(solution, own.master.answer, certificate.certified)

    def of_ray(self) -> Finding:
        """Judge the claim that the problem is infeasible or unbounded."""
        ray = checked_ray(self._own.master, self._flat)
        lower, upper = (ray.value, ray.value) if ray.is_proven else (-math.inf, math.inf)
        checks = [Check("has an optimum", 1.0, 0.0), *ray.checks]
        note = _size_note(ray.size) if ray.is_proven else "That is only the solver's word."
        certificate = self._certificate(lower, upper, checks, f"{ray.status.capitalize()}. {note}")
        value = self.sign * ray.value
        solution = ProblemSolution(ray.status, value, (), certificate, "", ray.size, ray.entries)
        return Finding(solution, None, ray.is_proven or self._own.master.is_integer)

    def _value(self, answer: ConicAnswer, allowed: float) -> float:
        """``sign`` times the objective with every arc, unless the conic form says it is higher.

        CVXPY's value of an atom can be noise, as that of matrix_frac is at a singular matrix. The
        shortfall is a difference of two such values, in which the noise cancels.
        """
        own = self._own
        of_form = answer.program.value(answer.x) / own.master.scale
        is_doubtful = self.sign * own.value < of_form - allowed
        return of_form + own.shortfall if is_doubtful else self.sign * own.value

    def _upper(self, value: float, allowed: float) -> float:
        doubt = CAUTION * self._own.violation.worth
        if not math.isfinite(value) or doubt > allowed:
            return math.inf
        return value + doubt + ROUNDING * abs(value)

    def _lower(self, answer: ConicAnswer, upper: float, wanted: float) -> Bound:
        """The answer's program is a relaxation, so a bound on it bounds the problem."""
        scale, objective = self._own.master.scale, self._own.problem.objective.expr
        by_sign = Bound(min(0.0, upper) if (self.sign * objective).is_nonneg() else -math.inf)
        if by_sign.value >= wanted:
            return by_sign
        # A point that did better, even if it was not quite feasible, must be covered.
        seen = max((size for value, size in self._seen if value < wanted), default=0.0)
        known = self._own.master.known_box(answer.form)
        bounds = DualBounds(
            answer.program, known, is_first_order=self._own.ran[-1] in (FIRST_ORDER, cp.SCS)
        )
        value, size = bounds.lower(answer.x, answer.y, scale * upper, scale * wanted, seen)
        by_dual = Bound(value / scale * (1 - math.copysign(ROUNDING, value)), size)
        return by_dual if by_dual.value > by_sign.value else by_sign

    def _by_solvers_word(
        self, claim: Claim, atoms: tuple[AtomSolution, ...], checks: list[Check]
    ) -> Finding:
        own = self._own
        allowed = allowed_gap(own.tol, own.value)
        checks.append(Check("objective with every arc", own.shortfall, allowed / 2))
        checks.append(Check("solver reports an optimum", float(claim.status != cp.OPTIMAL), 0.0))
        is_final = all(check.passed for check in checks)
        status = claim.status if is_final or claim.status != cp.OPTIMAL else cp.OPTIMAL_INACCURATE
        checks.insert(0, Check("duality gap", math.inf, allowed))
        note = INTEGER.format(own.value, status.replace("_", " but "))
        certificate = self._certificate(-math.inf, math.inf, checks, note)
        solution = ProblemSolution(status, own.value, atoms, certificate, "", math.inf)
        return Finding(solution, None, is_final)

    def _certificate(
        self, lower: float, upper: float, checks: list[Check], note: str
    ) -> Certificate:
        slack = max((scores.space.ties.slack for scores in self._own.master.scores), default=0.0)
        notes = (note, *(UNCHECKED.format(atom.public_name) for atom in self._flat.enclosed))
        ends = (lower, upper) if self.sign > 0 else (-upper, -lower)
        return Certificate(*ends, tuple(checks), slack, notes)


def _size_note(size: float) -> str:
    return ALL_SIZES if size == math.inf else UP_TO.format(size)
