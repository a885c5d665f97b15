"""The moving columns that a model reads as categories. A fraction there would mean nothing."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.studies.robustness.kinds import kind, owner_of, stages
from advtv_cvx.studies.robustness.links import Trace

ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
KNOWN_SHARE = 0.5  # of the rows: held-out ones may have values that no encoder has met


def encoded_columns(model: Any, data: Samples, moves: Bools) -> list[int]:
    """Where the way of a column is hidden, it counts if some encoder knows most of its values.

    A wrong guess only keeps a search from trying fractions: no proof depends on this.
    """
    model = owner_of(model)
    trace, found = Trace(model, data, moves), []
    for step, links in trace.stops:
        columns = [link.column for link in links]
        found += columns if kind(step) in ENCODERS else _known_in(model, data, columns)
    return found + _known_in(stages(model)[-1], data, [link.column for link in trace.links])


def _known_in(step: Any, data: Samples, columns: list[int]) -> list[int]:
    known, has_weight = list(_numbers_known_in(step)), data.weights > 0
    return [
        column
        for column in columns
        if any(np.isin(data.X[has_weight, column], one).mean() > KNOWN_SHARE for one in known)
    ]


def _numbers_known_in(step: Any) -> Iterator[list[Any]]:
    """For each column of each fitted encoder within it, the categories that are numbers."""
    for part in _parts_of(step):
        if any(ancestor.__name__ in ENCODERS for ancestor in type(part).__mro__):
            for values in getattr(part, "categories_", ()):
                yield [value for value in values.tolist() if isinstance(value, Real)]


def _parts_of(step: Any) -> Iterator[Any]:
    """The step and the models and transformers that it holds, at any depth."""
    pending, seen = [step], set()
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, dict):
            pending += part.values()
        elif isinstance(part, list | tuple):
            pending += part
        elif any(hasattr(type(part), name) for name in ("fit", "predict", "predict_proba")):
            pending += getattr(part, "__dict__", {}).values()
            yield part
