"""The optimal risk as a function of the attacker's radius."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays, row_chunks
from advtv_cvx._limits import OutOfTimeError, time_budget
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._progress_bar import Status
from advtv_cvx._text_table import TextTable
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx._watch import Watch, split_progress
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.formulations import driver
from advtv_cvx.formulations.bounds_so_far import BoundsSoFar
from advtv_cvx.formulations.statuses import radii_status
from advtv_cvx.geometry.pairs.device.choice import searching_on
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.statements.training import Training
from advtv_cvx.results.solution import TrainingSolution
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.studies.radii import N_RADII, guide_for

if TYPE_CHECKING:
    import pandas as pd

BOUND_DIGITS = 8


@dataclass(frozen=True, eq=False)
class RiskCurve(FrozenArrays):
    """A solution for each of the ``radii``, in the order that they were given."""

    data: Data
    norm: str | None
    radii: Floats
    solutions: tuple[TrainingSolution, ...]

    @classmethod
    def through(
        cls, data: Data, norm: str | None, solutions: Sequence[TrainingSolution]
    ) -> "RiskCurve":
        """The curve of these solutions, each at its own radius."""
        return cls(data, norm, np.array(list(map(_eps, solutions))), tuple(solutions))

    @property
    def parameter(self) -> str:
        """What the radii are: ``"eps"``, or a ``"scale"`` on a Box's budgets or several radii."""
        adversaries = [one.statement.space.adversary for one in self.solutions]
        return "scale" if any(one.eps_is_scale for one in adversaries) else "eps"

    @property
    def label(self) -> str:
        """The same in words, for an axis."""
        if self.parameter == "scale":
            return "scale (1 is the attacker as given)"
        return f"eps ({self.norm})" if self.norm else "eps"

    @property
    def lower(self) -> Floats:
        """The lower bound at each radius."""
        return np.array([solution.lower for solution in self.solutions])

    @property
    def upper(self) -> Floats:
        """The upper bound at each radius."""
        return np.array([solution.upper for solution in self.solutions])

    @property
    def certified(self) -> Bools:
        """Whether each radius is certified."""
        return np.array([solution.certified for solution in self.solutions])

    def to_frame(self) -> "pd.DataFrame":
        """A row a radius: eps or scale, lower, upper, certified and solver."""
        import pandas as pd

        columns = {self.parameter: self.radii, "lower": self.lower, "upper": self.upper}
        solvers = [solution.solver for solution in self.solutions]
        return pd.DataFrame(columns | {"certified": self.certified, "solver": solvers})

    def __len__(self) -> int:
        return len(self.solutions)

    def __iter__(self) -> Iterator[TrainingSolution]:
        return iter(self.solutions)

    def __getitem__(self, index: int) -> TrainingSolution:
        return self.solutions[index]

    def __repr__(self) -> str:
        return "\n".join(self._table().lines())

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> TextTable:
        rows = [
            (
                f"{eps:.6g}",
                round_text(solution.lower, BOUND_DIGITS, up=False),
                round_text(solution.upper, BOUND_DIGITS, up=True),
                solution.certified,
                solution.solver,
            )
            for eps, solution in zip(self.radii, self.solutions, strict=True)
        ]
        return TextTable((self.parameter, "lower", "upper", "certified", "solver"), rows)


def risk_curve(
    data: Data,
    radii: Any = None,
    norm: str | float | None = None,
    *,
    adversary: Budgeted | None = None,
    closed: bool | None = None,
    loss: str | Loss = "zero_one",
    solver: str = "auto",
    tol: float = 1e-6,
    time_limit: float | None = None,
    progress: Callable[[TrainingSolution], object] | bool | None = None,
    device: Any = "cpu",
) -> RiskCurve:
    """Solve ``AdversarialTraining(data, Ball(eps, norm=norm))`` for each eps in ``radii``.

    The norm is l2 by default, and the ball closed. With a Ball or a Box as ``adversary``, each
    radius becomes its ``eps``. For a Box, or a radius for each class, that is a scale on every
    limit. At 0 nothing moves, even in a column whose budget is infinite or ``"any"``. Only an
    angle of 0 still lets a row change its length.

    Close pairs are searched for once, and a radius may start from the attack on a smaller one.
    ``time_limit`` is for each radius. ``progress`` is False to show none, or a function to call
    with each finished solution instead. After Ctrl-C, ``last_interrupted()`` has their curve.
    ``device`` is where the pairs are searched for, as in ``solve``.

    Without ``radii``, 12 are chosen, from 0 to where the risk is nearly that of a constant
    classifier, and closest where it rises most. On large samples they stop earlier, at about five
    million close pairs, and on large graphs at as many arcs, or twenty for each node with mass.
    With many classes in many dimensions, they skip the slow upper half. Scales go from 0 to 2.
    """
    attacker = _attacker(data, adversary, norm, closed)
    if radii is not None and not (np.ndim(radii) == 1 and len(radii)):
        raise ArgumentError(
            Argument("radii"), f" must be a sequence of one or more numbers, not {radii!r}."
        )
    is_shown, report = split_progress(progress)
    sweep = _Sweep(data, loss, solver, Settings.checked(tol, time_limit), report)
    with searching_on(device), Watch(is_shown) as watch:
        watch.status = partial(sweep.status, N_RADII if radii is None else len(radii))
        watch.best_so_far = partial(sweep.curve, attacker.norm)
        if radii is not None:
            solutions = sweep.solve([_resized(attacker, eps) for eps in np.asarray(radii)])
            return RiskCurve.through(data, attacker.norm, solutions)
        make_space(data, attacker.with_eps(0))  # refuses what is not data, or does not fit
        guide = guide_for(data, attacker)
        wave = guide.first_radii(closed=attacker.closed)
        while wave:
            sweep.solve([_resized(attacker, eps) for eps in wave])
            wave = guide.next_radii({_eps(found): found.lower for found in sweep.finished})
        return sweep.curve(attacker.norm)


def _attacker(data: Data, adversary: Any, norm: Any, closed: bool | None) -> Budgeted:
    """The one whose eps the curve varies."""
    if adversary is None:
        has_coordinates = not isinstance(data, Data) or data.dimension
        if norm in (None, "l2"):
            norm = "l2" if has_coordinates else None
        return Ball(1, norm=norm, closed=True if closed is None else closed)
    if not isinstance(adversary, Budgeted):
        raise TypeError(
            f"adversary must be a Ball or a Box, whose eps the curve varies, not {adversary!r}."
        )
    differs = {
        "norm": norm is not None and Ball(1, norm=norm).norm != adversary.distance_name,
        "closed": closed is not None and closed != adversary.closed,
    }
    for name in filter(differs.get, differs):
        raise ArgumentError(
            Argument(name), f" contradicts the adversary, {adversary!r}. Leave it out."
        )
    return adversary


def _resized(attacker: Budgeted, eps: float) -> Budgeted:
    if not (attacker.closed or attacker.eps_is_scale) and eps == 0:
        raise ValueError("An open ball with eps = 0 is empty. Use closed=True, or eps > 0.")
    resized = attacker.with_eps(eps)
    if resized.eps != eps:  # a count of columns is rounded
        raise ArgumentError(Argument("radii"), f" must be whole for {attacker!r}, unlike {eps:g}.")
    return resized


def _eps(solution: TrainingSolution) -> float:
    return solution.statement.space.eps


@dataclass
class _Sweep:
    """Sizes of one attacker share their work. The first call of ``solve`` brings the widest."""

    data: Data
    loss: str | Loss
    solver: str
    settings: Settings
    progress: Callable[[TrainingSolution], object] | None
    finished: list[TrainingSolution] = field(default_factory=list)
    widest: Space | None = None
    # For each radius of this wave: its bounds while it is being solved, if that is in this process.
    running: list[list[BoundsSoFar]] = field(default_factory=list)

    def solve(self, balls: list[Budgeted]) -> list[TrainingSolution]:
        """A solution for each ball. The narrow ones go first, as many at once as workers."""
        order = sorted(range(len(balls)), key=lambda at: balls[at].eps)
        statements = self._statements([balls[at] for at in order])
        solutions: dict[int, TrainingSolution] = {}
        for wave in row_chunks(len(order), 1, n_workers()):
            self.running = [[] for _ in statements[wave]]
            pending = zip(statements[wave], self.running, strict=True)
            tasks = [(one, self.solver, self._warm_settings(one), seen) for one, seen in pending]
            for at, solution in zip(order[wave], run_tasks(_solve, tasks), strict=True):
                solutions[at] = solution
                self.finished.append(solution)
            for solution in map(solutions.__getitem__, order[wave]):  # no thread hides warnings now
                driver.warn_unless_certified(solution, stacklevel=3)
                if self.progress is not None:
                    self.progress(solution)
        return [solutions[at] for at in range(len(balls))]

    def curve(self, norm: str | None) -> RiskCurve:
        """Of the finished radii, in rising order."""
        return RiskCurve.through(self.data, norm, sorted(self.finished, key=_eps))

    def status(self, n_radii: int) -> Status:
        """With the bracket of the narrowest radius that is being solved."""
        solved = radii_status(len(self.finished), n_radii)
        brackets = [status for seen in self.running for best in seen if (status := best.status())]
        return solved._replace(text=f"{solved.text}, {brackets[0].text}") if brackets else solved

    def _statements(self, balls: list[Budgeted]) -> list[Training]:
        if self.widest is None:
            self.widest = make_space(self.data, balls[-1])
        spaces = [self.widest.against(ball) for ball in balls]
        statements = [Training.checked(space, self.loss) for space in spaces]
        with time_budget(self.settings.time_limit * len(balls)), suppress(OutOfTimeError):
            self.widest.share_searches(spaces)
        return statements

    def _warm_settings(self, statement: Training) -> Settings:
        """Start from the attack on the widest ball so far that is no wider than this one."""
        narrower = [found for found in self.finished if _eps(found) <= statement.space.eps]
        start = max(narrower, key=_eps).attack if narrower else None
        return replace(self.settings, start=start)


def _solve(
    statement: Training, solver: str, settings: Settings, seen: list[BoundsSoFar]
) -> TrainingSolution:
    seen.append(BoundsSoFar(statement, replace(settings, effort=Effort())))
    solution = driver.solve_quietly(seen[-1], solver)
    assert isinstance(solution, TrainingSolution)
    seen.clear()
    statement.space.forget_searches()
    return solution
