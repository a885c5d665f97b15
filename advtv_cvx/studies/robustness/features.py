"""Looking through a scikit-learn pipeline, if it only scales the columns that move."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.studies.robustness.asking import as_queries, final_input
from advtv_cvx.studies.robustness.kinds import OpaqueError, stages
from advtv_cvx.studies.robustness.links import Trace
from advtv_cvx.studies.robustness.tally import Tally

NUDGE = 1e-12  # of a value: beyond what undoing a scaler's arithmetic may be off by
ROUNDINGS = 4  # the same in a narrower type, as a multiple of its precision


class Features(NamedTuple):
    """The ``final`` estimator sees each source as its row of ``values``.

    A step in one of ``columns`` adds ``scales`` times as much to the value at its place. ``rows``
    has the sources in those columns. A value that is the column itself is never rounded. Else the
    pipeline's rounding, in the data's units, is at most ``fineness`` times ``sizes`` and the step.
    """

    final: Any
    values: Floats
    columns: Ints
    places: Ints
    scales: Floats
    rows: Floats
    fineness: Floats  # of each of the data's columns
    sizes: Floats  # sources x the data's columns
    transform: Callable[[Floats], Floats]  # from rows of the data to values

    def of_points(self, points: Floats) -> Floats:
        """The moving features of whole rows, rounded as the model does. Infinities pass."""
        is_finite = np.isfinite(points)
        values = self.transform(np.where(is_finite, points, 0.0))[:, self.places]
        return np.where(is_finite[:, self.columns], values, points[:, self.columns])

    def nudged(self, sources: Ints, rows: Floats, targets: Floats) -> Floats:
        """A little farther from their rows, by more than any rounding on the way to the model."""
        steps = targets - rows
        sizes = self.sizes[sources] + np.abs(steps)
        return targets + np.maximum(self.fineness, NUDGE) * sizes * np.sign(steps)

    def to_points(self, sources: Ints, features: Floats, links: Ints) -> Floats:
        """About the moving columns that give these features, for the ``links`` at these places."""
        rows, values = (
            self.rows[np.ix_(sources, links)],
            self.values[np.ix_(sources, self.places[links])],
        )
        is_same = (rows == values) & (self.scales[links] == 1)
        return np.where(is_same, features, rows + (features - values) / self.scales[links])


def features_of(model: Any, tally: Tally) -> Features:
    *transformers, final = stages(model)
    trace, form = Trace(model, tally.data, tally.moves), tally.form
    if trace.stops:
        raise OpaqueError(f"a moving column passes through a {type(trace.stops[0][0]).__name__}")

    def transform(points: Floats) -> Floats:
        queries = as_queries(model, form.rounded(points), tally.data, form.dtypes)
        values = np.asarray(final_input(model, queries))
        try:
            return values.astype(float, copy=False).reshape(len(points), -1)
        except (TypeError, ValueError):
            raise OpaqueError("it reads categories by itself") from None

    columns, places, scales = np.reshape(trace.links, (-1, 3)).T
    if len(set(columns)) < len(columns):
        raise OpaqueError("its pipeline uses a moving column twice")
    if tally.data.categories.keys() & set(columns):
        raise OpaqueError("a categorical column can change")
    columns, places = columns.astype(int), places.astype(int)
    values, rows, sizes = transform(tally.rows), tally.rows[:, columns], np.zeros(tally.rows.shape)
    sizes[:, columns] = np.abs(rows) + np.abs(values[:, places] / scales)
    fineness = np.maximum(ROUNDINGS * form.precisions, NUDGE) * bool(transformers)
    return Features(final, values, columns, places, scales, rows, fineness, sizes, transform)
