"""The optimal risk as a function of the attacker's radius."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays, row_chunks
from advtv_cvx._limits import OutOfTimeError, time_budget
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.formulations import driver
from advtv_cvx.geometry.norms import lengths, parse_norm
from advtv_cvx.geometry.pairs import TREE_DIMENSIONS
from advtv_cvx.model.adversaries import Ball
from advtv_cvx.model.discretization import NodeSpace, make_space
from advtv_cvx.model.grid import Grid
from advtv_cvx.model.metric_space import MetricSpace
from advtv_cvx.model.sample_space import SampleSpace
from advtv_cvx.model.samples import Samples
from advtv_cvx.model.space import Data
from advtv_cvx.model.statements import Training
from advtv_cvx.results.solution import TrainingSolution
from advtv_cvx.solvers.settings import Settings, Stopwatch

if TYPE_CHECKING:
    import pandas as pd

N_RADII = 12
PAIR_BUDGET = 2_000_000  # default radii stop about here, so that a first look is quick


@dataclass(frozen=True, eq=False)
class RiskCurve(FrozenArrays):
    """A solution for each of the ``radii``, in the order that they were given."""

    data: Data
    norm: str | None
    radii: Floats
    solutions: tuple[TrainingSolution, ...]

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
        """A row a radius: eps, lower, upper, certified and solver."""
        import pandas as pd

        columns = {"eps": self.radii, "lower": self.lower, "upper": self.upper}
        solvers = [solution.solver for solution in self.solutions]
        return pd.DataFrame(columns | {"certified": self.certified, "solver": solvers})

    def __len__(self) -> int:
        return len(self.solutions)

    def __iter__(self) -> Iterator[TrainingSolution]:
        return iter(self.solutions)

    def __getitem__(self, index: int) -> TrainingSolution:
        return self.solutions[index]

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)


def risk_curve(
    data: Data,
    radii: Any = None,
    norm: str | float | None = "l2",
    *,
    closed: bool = True,
    loss: str = "zero_one",
    solver: str = "auto",
    tol: float = 1e-6,
    time_limit: float | None = None,
    progress: Callable[[TrainingSolution], object] | None = None,
) -> RiskCurve:
    """Solve ``AdversarialTraining(data, Ball(eps, norm=norm))`` for each eps in ``radii``.

    Close pairs are searched for once, and each radius starts from the attack on a smaller one.
    Without ``radii``, 12 are chosen that span the distances between the classes. ``time_limit``
    is for each radius, and ``progress`` is called with each finished solution.
    """
    if isinstance(data, MetricSpace) and norm == "l2":
        norm = None  # the default, which does not apply
    if radii is None:
        make_space(data, Ball(0, norm=norm))  # refuses what is not data
        radii = default_radii(data, norm)[0 if closed else 1 :]
    if np.ndim(radii) != 1 or not len(radii):
        raise ValueError(f"radii must be a sequence of one or more numbers, not {radii!r}.")
    balls = [Ball(eps, norm=norm, closed=closed) for eps in np.asarray(radii)]
    settings = Settings.checked(tol, time_limit)
    order = sorted(range(len(balls)), key=lambda at: balls[at].eps)
    statements = _statements(data, [balls[at] for at in order], loss, settings)
    # Each worker takes every n-th radius, so that all get easy and hard ones, and each radius
    # starts from the one before it there.
    lanes = min(n_workers(), len(order))
    solutions: dict[int, TrainingSolution] = {}
    starts: list[TrainingSolution | None] = [None] * lanes
    for wave in row_chunks(len(order), 1, lanes):
        tasks = [
            (statement, solver, replace(settings, start=start.attack if start else None))
            for statement, start in zip(statements[wave], starts, strict=False)
        ]
        starts = list(run_tasks(_solve, tasks))
        for at, solution in zip(order[wave], starts, strict=True):
            assert solution is not None
            solutions[at] = solution
            driver.warn_unless_certified(solution, settings, stacklevel=2)
            if progress is not None:
                progress(solution)
    eps = np.array([ball.eps for ball in balls])
    return RiskCurve(data, balls[0].norm, eps, tuple(solutions[at] for at in range(len(balls))))


def default_radii(data: Data, norm: str | float | None) -> Floats:
    """From 0 to half the typical distance between two points of distinct classes.

    On large samples in high dimension they stop earlier, before close pairs become very many.
    """
    rng, n_draws, share = np.random.default_rng(0), 20_000, 0.5
    if isinstance(data, Samples):
        label, place, mass = data.label, np.arange(len(data.X)), data.weights
        if data.X.shape[1] > TREE_DIMENSIONS or len(data.classes) > 2:
            share = min(share, PAIR_BUDGET / len(data.X) ** 2)
        if len(data.classes) > 3:  # conflicts of many classes multiply much faster than pairs
            share = min(share, 0.02 if len(data.X) > 200 else share)
    else:
        masses = data.masses.reshape(len(data.classes), -1)
        label, place = np.nonzero(masses)
        mass = masses[label, place]
    first, second = rng.choice(len(mass), (2, n_draws), p=mass)
    apart = label[first] != label[second]
    first, second = place[first[apart]], place[second[apart]]
    if isinstance(data, MetricSpace):
        distances = data.distances[first, second]
    else:
        points = data.centres if isinstance(data, Grid) else data.X
        gaps = points[first] - points[second]
        size = np.abs(gaps).max(initial=0) or 1.0
        distances = lengths(gaps / size, parse_norm(norm or "l2")) * size
    distances = distances[np.isfinite(distances) & (distances > 0)]
    if not len(distances):
        return np.linspace(0, 1, N_RADII)
    # In a metric space there may be no midpoint to meet at.
    reach = np.quantile(distances, share) / (1 if isinstance(data, MetricSpace) else 2)
    return np.arange(N_RADII) * float(round_text(float(reach) / (N_RADII - 1), 2, up=True))


def _statements(data: Data, balls: list[Ball], loss: str, settings: Settings) -> list[Training]:
    """The problems of growing balls, with what they have in common computed once."""
    widest = make_space(data, balls[-1])
    spaces: list[SampleSpace | NodeSpace] = []
    for ball in balls[:-1]:
        spaces.append(
            widest.narrowed(ball) if isinstance(widest, SampleSpace) else make_space(data, ball)
        )
    statements = [Training.checked(space, loss) for space in [*spaces, widest]]
    if isinstance(widest, SampleSpace):
        with time_budget(settings.time_limit * len(balls)), suppress(OutOfTimeError):
            widest.share_pairs([space for space in spaces if isinstance(space, SampleSpace)])
    return statements


def _solve(statement: Training, solver: str, settings: Settings) -> TrainingSolution:
    solution = driver.solve_quietly(statement, solver, replace(settings, solving=Stopwatch()))
    assert isinstance(solution, TrainingSolution)
    statement.space.forget_searches()
    return solution
