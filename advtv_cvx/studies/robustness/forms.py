"""The form in which a model is asked: the type of each column, and the values that it may take."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, Ints, row_chunks
from advtv_cvx.model.data.samples import NUMBER_DTYPES, Samples
from advtv_cvx.studies.robustness.asking import (
    ENTRIES_AT_ONCE,
    answering,
    is_module,
    is_table,
    wide_types,
)
from advtv_cvx.studies.robustness.encoders import encoded_columns
from advtv_cvx.studies.robustness.forests import READERS
from advtv_cvx.studies.robustness.kinds import (
    has_known_rule,
    is_linear,
    kind,
    own_classifier_in,
    stages,
)

NARROW = ("float16", "float32")
TRIAL_ROWS = 8


@dataclass(frozen=True)
class Form:
    """Each column is given in its entry of ``dtypes``, whatever else is in the batch.

    A column that has ``levels`` takes only those values. If the model ``minds_types``, it gives 1
    and 1.0 different answers, and so is no function of the numbers.
    """

    dtypes: list[str]
    levels: dict[int, Floats] = field(default_factory=dict)
    minds_types: bool = False

    @cached_property
    def _narrow(self) -> dict[str, Ints]:
        found = {name: np.flatnonzero(np.array(self.dtypes) == name) for name in NARROW}
        return {name: columns for name, columns in found.items() if len(columns)}

    @property
    def holds_any_point(self) -> bool:
        return not self._narrow and not self.levels

    @property
    def precisions(self) -> Floats:
        """The relative rounding of each column that is narrower than float64, and else 0."""
        return np.array([np.finfo(name).eps if name in NARROW else 0.0 for name in self.dtypes])

    def rounded(self, points: Floats, toward: Floats | None = None) -> Floats:
        """To the nearest numbers of the columns' types, or to the next on the way ``toward``."""
        rounded = points.copy()
        for name, columns in self._narrow.items():
            most = float(np.finfo(name).max)
            exact = np.clip(points[:, columns], -most, most)
            near = exact.astype(name)
            if toward is not None:
                home = toward[:, columns]
                is_beyond = np.abs(near - home) > np.abs(exact - home)
                near = np.where(is_beyond, np.nextafter(near, home.astype(name)), near)
            rounded[:, columns] = near
        return rounded

    def on_levels(self, rows: Floats, points: Floats) -> Floats:
        """Each column that has levels stops at the last one on its way from the row."""
        points = points.copy()
        for column, levels in self.levels.items():
            ends = points[:, column]
            below, above = np.searchsorted(levels, ends, "right") - 1, np.searchsorted(levels, ends)
            at = np.where(ends > rows[:, column], below, above)
            points[:, column] = levels.take(at, mode="clip")
        return points

    def kept_to_data(self, data: Samples, columns: Any) -> Self:
        """With these columns taking only values that they have in the data."""
        numbers = [column for column in columns if column not in data.categories]
        seen = {column: np.unique(data.X[data.weights > 0, column]) for column in numbers}
        return replace(self, levels=self.levels | seen)

    def as_given(self, points: Floats) -> Array:
        """In the one type that all the columns have, if they do."""
        name = self.dtypes[0]
        return (
            points.astype(name) if name in NUMBER_DTYPES and set(self.dtypes) == {name} else points
        )


def form_for(model: Any, data: Samples, moves: Bools) -> Form:
    """As like the user's own data as the moves allow, since the answers may depend on it.

    A scaler rounds as its input does, an encoder knows only some values, and code may tell 1 from
    1.0. So whole columns that move are given as float64 only if that changes no answer.
    """
    own = _own_types(model, data)
    loose, encoded = _loosened(own, data, moves), encoded_columns(model, data, moves)
    whole = [at for at in np.flatnonzero(moves).tolist() if loose[at] != own[at]]
    rows = data.X[data.weights > 0]
    if whole and _answers(model, data, loose, rows) != _answers(model, data, own, rows):
        return Form(own, minds_types=True).kept_to_data(data, encoded + whole)
    return Form(loose).kept_to_data(data, encoded)


def _own_types(model: Any, data: Samples) -> list[str]:
    """The data's, unless the model takes only float64. One that takes neither says why here."""
    rows = data.X[np.flatnonzero(data.weights)[:TRIAL_ROWS]]
    can_be_kept = is_table(data) or len(set(data.dtypes)) == 1
    may_matter = can_be_kept and not _reads_only_numbers(model)
    if may_matter and _answers(model, data, data.dtypes, rows) is not None:
        return data.dtypes
    answering(model, data, wide_types(data))(rows)
    return wide_types(data)


def _loosened(dtypes: list[str], data: Samples, moves: Bools) -> list[str]:
    """With room for fractions where a column moves. An array has one type for all."""
    needs_room = moves if is_table(data) else np.full(len(moves), moves.any())
    return [
        wide if is_moved and name not in NARROW else name
        for name, wide, is_moved in zip(dtypes, wide_types(data), needs_room, strict=True)
    ]


def _reads_only_numbers(model: Any) -> bool:
    """The input of these is converted to a type of their own, so that ours changes no answer."""
    *transformers, final = stages(model)
    part = getattr(final, "estimator_", final)  # bagging may be made of pipelines
    return not transformers and (
        (kind(final) in READERS and kind(part) in READERS)
        or is_module(final)
        or kind(final) == "KNeighborsClassifier"
        or own_classifier_in(final) is not None
        or (is_linear(final) and has_known_rule(final))
    )


def _answers(model: Any, data: Samples, dtypes: list[str], rows: Floats) -> list[Any] | None:
    """None if it fails, in whatever way the user's code does."""
    labels_at = answering(model, data, dtypes)
    parts = row_chunks(len(rows), data.dimension, ENTRIES_AT_ONCE)
    try:
        return [label for part in parts for label in labels_at(rows[part]).tolist()]
    except Exception:
        return None
