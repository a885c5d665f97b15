"""Adversarial training."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._progress_bar import Status
from advtv_cvx._watch import Watch
from advtv_cvx.certificates import checks, given
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Certificate, Check
from advtv_cvx.certificates.training import simplex_check
from advtv_cvx.formulations.problem import Problem
from advtv_cvx.geometry.pairs.device.choice import searching_on
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.functions import by_class
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.statements.training import Training
from advtv_cvx.model.validation import number, real_array
from advtv_cvx.results.solution import HardSolution, TrainingSolution
from advtv_cvx.solvers.settings import Settings

if TYPE_CHECKING:
    from advtv_cvx.formulations.continuum import Bracket


class AdversarialTraining(Problem[TrainingSolution]):
    """min over all classifiers f of  sum_i w_i (1 - f_k(x_i)) + tv_weight TV(f).

    With the default ``tv_weight``, eps, this is the error under the worst attack; against a
    transport cost it is that error less what the attacker pays. ``loss="cross_entropy"`` minimises
    -sum_i w_i log g_i in its place, where g_i is the least f_k in the ball of x_i, and
    ``loss=PowerLoss(alpha)`` that loss of g_i. ``constraints`` holds any number of
    ``MaxClassError`` and ``MaxCleanError``.
    """

    statement: Training

    def __init__(
        self,
        data: Data,
        adversary: Adversary,
        *,
        loss: str | Loss = "zero_one",
        tv_weight: float | None = None,
        constraints: Iterable[Cap] = (),
    ) -> None:
        statement = Training.checked(make_space(data, adversary), loss, tv_weight, constraints)
        self.statement = statement.without_empty_classes()

    @property
    def loss(self) -> str:
        """The name of the loss, such as ``"zero_one"``."""
        return self.statement.loss.name

    @property
    def tv_weight(self) -> float | None:
        """None for the default, eps."""
        return self.statement.tv_weight

    @property
    def constraints(self) -> tuple[Cap, ...]:
        """The caps."""
        return tuple(self.statement.caps)

    def certify(
        self,
        classifier: Any,
        attack: Any,
        *,
        multipliers: Any = None,
        tol: float = 1e-6,
        progress: bool = True,
    ) -> Certificate:
        """Check a classifier and an attack, whoever computed them.

        Each is our own object, or an array on the nodes or the arcs of ``space``, such as the
        value of the variable of ``primal()`` or ``dual()``. A fault beyond ``tol`` fails its check.
        The bounds are those of the repaired pair, and hold in any case.
        """
        tol = number(tol, "tol", positive=True)
        with Watch(progress, "checking"):
            candidate = self._candidate(classifier, attack, multipliers, tol=tol)
            certificate = checks.certify_candidate(self.statement, candidate, tol)[0]
            extra = self._checks_as_given(classifier, tol)
        merged = {check.name: check for check in (*certificate.checks, *extra)}
        return replace(certificate, checks=tuple(merged.values()))

    def _candidate(
        self, answer: Any, attack: Any, multipliers: Any = None, *, tol: float
    ) -> Candidate:
        prices, walk = self._multipliers(multipliers), self._walk(attack)
        if self.statement.caps and not isinstance(attack, Attack):
            walk = self._unweighted(walk, prices, tol)
        if isinstance(answer, Classifier):
            candidate = given.own_classifier(answer, self.statement.space)
        else:
            candidate = given.classifier_on_nodes(self._on_nodes(answer), self.space)
        return replace(candidate, walk=walk, multipliers=prices)

    def _checks_as_given(self, classifier: Any, tol: float) -> list[Check]:
        """For the faults that its candidate no longer shows."""
        if not isinstance(classifier, Classifier):
            return [simplex_check(self._on_nodes(classifier), tol)]
        shortfall = classifier.space.uncovered_share(classifier.scores, self.statement.space)
        return [Check("classifier fits the adversary", shortfall, 0.0)] if shortfall else []

    def _on_nodes(self, classifier: Any) -> Floats:
        return by_class(given.values_on_nodes(classifier, self.space, "classifier"))

    def solve_hard(
        self,
        solver: str = "HIGHS",
        *,
        tol: float = 1e-6,
        time_limit: float | None = None,
        solver_options: Mapping[str, Any] | None = None,
        device: Any = "cpu",
        progress: bool = True,
    ) -> HardSolution:
        """The best classifier whose probabilities are all 0 or 1, beside the best soft one.

        Where the two differ, ``solver`` solves a mixed-integer problem, which can take long.
        """
        from advtv_cvx.formulations.hard import solve_hard

        settings = Settings.checked(tol, time_limit, solver_options=solver_options)
        with searching_on(device):
            return solve_hard(self.statement, solver, settings, progress)

    def continuum_bounds(
        self,
        solver: str = "auto",
        *,
        tol: float = 1e-6,
        time_limit: float | None = None,
        progress: bool = True,
    ) -> "Bracket":
        """For a grid, ``(lower, upper)`` on the optimum in R^d of every density with its masses.

        Below, a cell's mass moves only to points within eps of the whole cell. Above, it reaches
        every cell that any of its points can reach.
        """
        from advtv_cvx.formulations.continuum import continuum_bounds

        with Watch(progress) as watch:
            # The two solves within are of other problems, whose brackets need not hold here.
            watch.status, watch.best_so_far = lambda: Status("for one side"), lambda: None
            return continuum_bounds(self.statement, solver, Settings.checked(tol, time_limit))

    def __repr__(self) -> str:
        return f"AdversarialTraining({self.data!r}, {self.adversary!r})"

    def _multipliers(self, multipliers: Any) -> Floats:
        n_caps = len(self.statement.caps)
        if multipliers is None:
            return np.zeros(n_caps)
        prices = np.atleast_1d(real_array(multipliers, "multipliers")[0])
        if prices.shape != (n_caps,):
            raise ValueError(f"multipliers has shape {prices.shape}, but there are {n_caps} caps.")
        return prices

    def _unweighted(self, walk: Attack, multipliers: Floats, tol: float) -> Attack:
        """The rows of a capped dual's Psi sum to their sources' weights; a walk's sum to 1."""
        if not np.isfinite(multipliers).all():
            return walk
        weights = self.statement.weights(multipliers)[1] / self.statement.space.sources.mass
        sums = walk.row_sums()
        if (np.abs(sums - weights) <= tol * np.maximum(weights, 1)).all() and sums.min() > 0:
            return replace(walk, share=walk.share / sums[walk.source])
        return walk
