"""How the floor grows with the number of rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._progress_bar import Status
from advtv_cvx._text_table import TextTable
from advtv_cvx._watch import Watch
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.samples import Samples, with_rows
from advtv_cvx.model.validation import finite_array, whole_number

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(FrozenArrays):
    """``lower``, ``upper`` and ``certified`` are ``sizes`` x repeats."""

    sizes: Ints
    lower: Floats
    upper: Floats
    certified: Bools

    @property
    def mean(self) -> Floats:
        """Of the lower bounds, for each size."""
        return self.lower.mean(axis=1)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each size and repeat."""
        import pandas as pd

        size, repeat = np.indices(self.lower.shape).reshape(2, -1)
        bounds = {name: getattr(self, name).ravel() for name in ("lower", "upper", "certified")}
        return pd.DataFrame({"size": self.sizes[size], "repeat": repeat} | bounds)

    def __repr__(self) -> str:
        return "\n".join(self._table().lines())

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> TextTable:
        figures = np.column_stack([self.mean, self.lower.min(axis=1), self.upper.max(axis=1)])
        rows = [
            (size, *(f"{figure:.4f}" for figure in own), certified.all())
            for size, own, certified in zip(self.sizes, figures, self.certified, strict=True)
        ]
        return TextTable(("rows", "mean floor", "least", "greatest", "certified"), rows)


def learning_curve(
    data: Samples,
    adversary: Adversary,
    sizes: Any = None,
    repeats: int = 5,
    *,
    seed: int = 0,
    tol: float = 1e-6,
    time_limit: float | None = None,
    progress: bool = True,
) -> LearningCurve:
    """The floor on random subsets of the rows, ``repeats`` times for each of ``sizes``.

    A size is a number of rows or, if none exceeds 1, a share of them. By default they halve five
    times. Rows keep their weights, and none is drawn twice: the copies in a bootstrap meet no new
    opponents, so its floor is too low. ``time_limit`` is for each solve.
    """
    if not isinstance(data, Samples):
        raise TypeError(f"data must be Samples(X, y), not {type(data).__name__}.")
    if not whole_number(repeats, "repeats"):
        raise ArgumentError(Argument("repeats"), " must be at least 1.")
    rows, rng = np.flatnonzero(data.weights), np.random.default_rng(whole_number(seed, "seed"))
    counts = _counts(sizes, len(rows))
    found: list[tuple[float, float, bool]] = []

    def floor(count: int) -> tuple[float, float, bool]:
        part = with_rows(data, np.sort(rng.choice(rows, count, replace=False)))
        solution = AdversarialTraining(part, adversary).solve(tol=tol, time_limit=time_limit)
        return solution.lower, solution.upper, solution.certified

    def finished() -> LearningCurve:
        done = len(found) // repeats
        lower, upper, certified = np.reshape(found[: done * repeats], (done, repeats, 3)).transpose(
            2, 0, 1
        )
        return LearningCurve(counts[:done], lower, upper, certified > 0)

    with Watch(progress) as watch:
        n_solves = len(counts) * repeats
        watch.status = lambda: Status(f"{len(found)} of {n_solves} subsets", len(found) / n_solves)
        watch.best_so_far = finished
        for count in counts.tolist():
            for repeat in range(repeats):
                found.append(found[-1] if repeat and count == len(rows) else floor(count))
    return finished()


def _counts(sizes: Any, n_rows: int) -> Ints:
    given = np.atleast_1d(finite_array(DEFAULT_SHARES if sizes is None else sizes, "sizes"))
    are_shares = given.max(initial=0) <= 1
    counts = np.ceil(given * n_rows - 1e-9) if are_shares else given
    if (
        counts.ndim > 1
        or not counts.size
        or ((counts < 1) | (counts > n_rows) | (counts % 1 != 0)).any()
    ):
        cause = f" must be numbers of rows from 1 to {n_rows:,}, or shares up to 1, not {sizes!r}."
        raise ArgumentError(Argument("sizes"), cause)
    return (np.unique(counts) if sizes is None else counts).astype(np.int64)
