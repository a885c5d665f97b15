"""What ``robust_error`` returns."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints
from advtv_cvx.certificates.certificate import bracket_text
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.box import Box
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.results.files.codecs.data_kinds import data_difference

if TYPE_CHECKING:
    import pandas as pd

DIGITS = 12  # of a limit, as in an attacker's description


@dataclass(frozen=True, eq=False, repr=False)
class RobustError(FrozenArrays):
    """``lower`` <= the model's error under its worst attack <= ``upper``.

    Each of ``rows`` can legally move to its entry of ``points``, where the model was seen to err;
    their weight is ``lower``. Nothing is known of ``open_rows``, and ``upper`` counts those too.
    ``clean`` is the error without attack, and ``note`` says what the bracket rests on.

    On a grid or a metric space, the rows are nodes, one for each class that has mass there.
    """

    lower: float
    upper: float
    clean: float
    rows: Ints
    points: Array
    labels: Array
    open_rows: Ints
    note: str
    data: Data
    adversary: str  # in words
    _limits: dict[Any, Any]

    @property
    def is_exact(self) -> bool:
        """Whether no row is open."""
        return not len(self.open_rows)

    @property
    def gap(self) -> float:
        """The weight of the open rows."""
        return self.upper - self.lower

    def to_frame(self) -> "pd.DataFrame":
        """``points`` in the data's own columns, under the index of their ``rows``."""
        import pandas as pd

        if isinstance(self.data, Samples):
            return self.data.to_frame(self.points).set_axis(self.data.index.take(self.rows))
        columns = self.data.columns if self.data.dimension else ["target"]
        return pd.DataFrame(self.points, pd.Index(self.rows, name="node"), columns)

    def _require_about(self, space: Space) -> None:
        is_same_attacker = self.adversary == in_words(space) and self._limits == limits_of(space)
        if not is_same_attacker or data_difference(space.data, self.data):
            raise ValueError(
                f"This RobustError is for other data, or another attacker than {space.adversary!r}."
            )

    def __repr__(self) -> str:
        value = (
            f"error = {self.lower:.9g}" if self.is_exact else bracket_text(self.lower, self.upper)
        )
        return f"RobustError({value.replace('optimum', 'error')}. {self.note})"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>"


def in_words(space: Space) -> str:
    """The same for attackers that differ only in how they were written."""
    return space.adversary.description(f" in {space.adversary.distance_name}")


def limits_of(space: Space) -> dict[Any, Any]:
    """What the words may leave out: they cut long lists short, and give a column by its position.

    By a column's name or a class, so that their order does not matter.
    """
    data, adversary = space.data, space.adversary
    assert isinstance(adversary, Ball | Box)
    budgets: list[Array] = [adversary.moving_columns(data)]
    if isinstance(adversary, Box):
        changes = adversary.changes(data)
        budgets += [changes.low, changes.high]
        of_classes: Array = adversary.attacking_classes(data)
    else:
        of_classes = adversary.class_radii(data)
    columns = np.transpose([*budgets, *(adversary.corners(data) or ())]).tolist()
    names = data.columns or range(len(columns))
    return {
        "columns": dict(zip(names, map(_as_written, columns), strict=True)),
        "classes": _as_written(of_classes.tolist()),
    }


def _as_written(numbers: list[float]) -> list[str]:
    return [f"{number + 0.0:.{DIGITS}g}" for number in numbers]


def weight_of(weights: Floats, is_counted: Array) -> float:
    """Exactly 1 for all, whatever the rounding of their sum."""
    return float(weights[is_counted].sum() / weights.sum()) if not np.all(is_counted) else 1.0
