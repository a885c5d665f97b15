"""What a solve returns."""

import math
import os
from dataclasses import dataclass
from enum import StrEnum
from html import escape
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import Certificate, bracket_text
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import walk_divergence
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training


class Timings(NamedTuple):
    """Seconds spent in the solver's own iterations, in the checker, and on all the rest."""

    build: float
    solve: float
    check: float

    @property
    def total(self) -> float:
        return self.build + self.solve + self.check


class StopReason(StrEnum):
    """Why a solve ended."""

    CERTIFIED = "certified"
    TIME_LIMIT = "time limit"
    STALLED = "stalled"  # the solvers got no further
    COARSE_DATA = "coarse data"  # the two readings of its ties differ
    UNFINISHED = "unfinished"  # it had not ended yet, or the file does not say


class Provenance(NamedTuple):
    """The fields of a solution that say how it came about."""

    tol: float
    solver: str
    claim: Claim | None
    timings: Timings
    stop_reason: StopReason


@dataclass(frozen=True, eq=False, repr=False)
class Solution(FrozenArrays):
    """``lower <= optimum <= upper``, with the ``attack`` and the ``certificate`` that show it.

    ``solver`` names everything that ran, ``claim`` is the last one's unverified status and value,
    and ``stop_reason`` says why the solve ended.
    """

    statement: Statement
    certificate: Certificate
    attack: Attack
    tol: float
    solver: str
    claim: Claim | None
    timings: Timings
    stop_reason: StopReason

    @property
    def lower(self) -> float:
        """The value of the attack: nothing does better."""
        return self.certificate.lower

    @property
    def upper(self) -> float:
        """The value that this solution reaches."""
        return self.certificate.upper

    @property
    def gap(self) -> float:
        """upper - lower."""
        return self.certificate.gap

    @property
    def certified(self) -> bool:
        """Whether every check passed, which includes that the gap is within ``tol``."""
        return self.certificate.certified

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the problem and the solution to one file, for ``load`` and ``advtv verify``."""
        from advtv_cvx.results.files.solution_file import save

        save(self, path)

    def __repr__(self) -> str:
        verdict = "certified" if self.certified else "NOT certified"
        bracket = bracket_text(self.lower, self.upper)
        return f"{type(self).__name__}({bracket}, {verdict}, solver={self.solver!r})"

    def _repr_html_(self) -> str:
        space = self.statement.space
        about = f"{space.data!r} against {space.adversary!r}, solved by {self.solver}"
        return f"<p>{escape(about)} in {self.timings.total:.2g} s.</p>" + (
            self.certificate._repr_html_()
        )


@dataclass(frozen=True, eq=False, repr=False)
class TrainingSolution(Solution):
    """No classifier beats ``lower``, and ``classifier`` reaches ``upper``.

    ``multipliers`` holds, for each cap, how fast the optimum falls as its limit rises.
    """

    statement: Training
    classifier: Classifier
    multipliers: Floats

    @property
    def potentials(self) -> Floats:
        """g: the score that each source keeps under attack, net of any cost."""
        return self.classifier.scores

    @property
    def transport_cost(self) -> float:
        """What the attack pays. It is 0 within balls."""
        if not self.statement.space.has_costs:
            return 0.0
        return float(np.sum(self.attack.mass * self.attack.costs))

    @property
    def error(self) -> float:
        """The least error of any classifier on the attacked distribution.

        With the 0-1 loss, the default ``tv_weight`` and no caps, the optimum is ``error`` less
        ``transport_cost``, up to the gap.
        """
        return float(1 - self.attack.arrivals().max(axis=1).sum())


@dataclass(frozen=True, eq=False, repr=False)
class HardSolution(TrainingSolution):
    """The best hard classifier found, with its verified ``risk``, beside the ``soft`` solution.

    ``lower`` is the soft one's, so ``certified`` is true only if hardness costs nothing. That no
    hard classifier does better is otherwise the word of the mixed-integer solver, in ``claim``.
    """

    soft: TrainingSolution

    @property
    def risk(self) -> float:
        """The verified objective of the hard classifier; the same as ``upper``."""
        return self.upper

    def __repr__(self) -> str:
        soft = bracket_text(self.soft.lower, self.soft.upper)
        return f"HardSolution(risk={self.risk:.9g}; for soft classifiers {soft})"


@dataclass(frozen=True, eq=False, repr=False)
class DenoisingSolution(Solution):
    """``u`` reaches ``upper``, and has the shape of the signal."""

    statement: Proximal
    u: Floats

    @property
    def subgradient(self) -> Floats:
        """The divergence p of the walk. Up to the gap, vol (signal - u) = tv_weight p."""
        return walk_divergence(self.attack, self.statement.signal.ndim).reshape(self.u.shape)

    @property
    def distance_bound(self) -> float:
        """sqrt(sum vol (u - minimiser)^2) is at most this, by strong convexity."""
        return math.sqrt(2 * self.gap) * (1 + 1e-15)


def require_training(solution: object, what: str) -> TrainingSolution:
    if not isinstance(solution, TrainingSolution):
        raise TypeError(
            f"{what} needs the solution of an AdversarialTraining problem, "
            f"not a {type(solution).__name__}. Pass what its solve() returns."
        )
    return solution
