"""What a solve returns."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.certificates.certificate import Bracketed, Certificate, Check, bracket_text
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import walk_divergence
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.soft_labels import soft_labels
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.results.files.archive import FilePath
from advtv_cvx.results.files.codecs.base import Arrays, Codecs
from advtv_cvx.results.files.codecs.solutions import MAIN_RECORD, SolutionCodec
from advtv_cvx.results.files.codecs.statements import ProximalCodec, TrainingCodec
from advtv_cvx.results.files.container import write_container
from advtv_cvx.results.files.problem import encode_problem
from advtv_cvx.results.files.records import Record, encode_record
from advtv_cvx.results.history import History
from advtv_cvx.results.provenance import Provenance, StopReason, Timings

ROOT_ROUNDING = 1e-15  # relative


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Bracketed, FrozenArrays):
    """``lower <= optimum <= upper``, with the ``attack`` and the ``certificate`` that show it.

    ``solver`` names everything that ran, ``claim`` is the last one's unverified status and value,
    and ``stop_reason`` says why the solve ended. ``history`` has a ``Checkpoint`` for each round
    that was checked, and the last is the solution's own.
    """

    statement: Statement
    certificate: Certificate
    attack: Attack
    tol: float
    solver: str
    claim: Claim | None
    timings: Timings
    stop_reason: StopReason
    history: History

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the problem and the solution to one file, for ``load`` and ``advtv verify``."""
        save(self, path)

    def _candidate(self) -> Candidate:
        """The answer as the checker takes it."""
        return Candidate(walk=self.attack)

    def _own_checks(self) -> tuple[Check, ...]:
        """What its kind promises beyond the statement, and a file must show."""
        return ()

    def _record(self) -> Record:
        provenance = Provenance(*(getattr(self, name) for name in Provenance._fields))
        return Record(self._candidate(), self.lower, self.upper, provenance)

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

    @cached_property
    def minimal(self) -> Classifier:
        """The optimal classifier with the smallest set for the second class.

        Every optimal classifier answers with that class wherever this one does. It needs two
        classes, a ``Ball``, the 0-1 loss and no caps. It comes from exact minimum cuts on first
        use, so it depends neither on the solver nor on how far that got. Masses that agree to 13
        digits tie.
        """
        return self._favouring(0)

    @cached_property
    def maximal(self) -> Classifier:
        """The optimal classifier with the largest set for the second class; see ``minimal``."""
        return self._favouring(1)

    def _favouring(self, label: int) -> Classifier:
        from advtv_cvx.solvers.flow.extremes import Known, extreme_classifier

        return extreme_classifier(self.statement, Known(self.attack, self.upper), label)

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
        return float(1 - self.attack.listed_arrivals().largest().sum())

    def soft_labels(self) -> Floats:
        """Rows x classes: the classifier's probabilities where the attack takes each row.

        They are targets to train another model on. On a finite space the rows are those of
        ``blame``. Where there are several optima, they depend on the solver.
        """
        return soft_labels(self.classifier, self.attack)

    def _candidate(self) -> Candidate:
        candidate = Candidate.of_classifier(self.classifier, self.statement.space)
        multipliers = self.multipliers if self.statement.caps else None
        return replace(candidate, walk=self.attack, multipliers=multipliers)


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

    def _own_checks(self) -> tuple[Check, ...]:
        return (Check("hard", 0.0 if self.classifier.is_hard else 1.0, 0),)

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
        return math.sqrt(2 * self.gap) * (1 + ROOT_ROUNDING)

    def _candidate(self) -> Candidate:
        return Candidate(self.u.reshape(self.statement.signal.shape), walk=self.attack)


SOLUTION_CODECS = Codecs(
    "solution",
    [
        SolutionCodec("training", TrainingSolution, TrainingCodec()),
        SolutionCodec("hard", HardSolution, TrainingCodec(), companions=("soft",)),
        SolutionCodec("denoising", DenoisingSolution, ProximalCodec()),
    ],
)


def save(
    solution: Solution,
    path: FilePath,
    *,
    reading: list[str] | None = None,
    scaled: bool | None = None,
) -> None:
    """Write a solution. The command adds the options of its ``reading``, and if they ``scaled``."""
    codec, arrays = SOLUTION_CODECS.of(solution), Arrays()
    header = {
        "kind": codec.kind,
        "problem": encode_problem(solution.statement, arrays),
        MAIN_RECORD: encode_record(solution._record(), MAIN_RECORD, arrays),
        "reading": reading,
        "scaled": scaled,
    }
    for name in codec.companions:
        header[name] = encode_record(getattr(solution, name)._record(), name, arrays)
    write_container(path, header, arrays)


def require_training(solution: object, what: str) -> TrainingSolution:
    if not isinstance(solution, TrainingSolution):
        raise TypeError(
            f"{what} needs the solution of an AdversarialTraining problem, "
            f"not a {type(solution).__name__}. Pass what its solve() returns."
        )
    return solution
