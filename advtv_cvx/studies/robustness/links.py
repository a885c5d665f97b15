"""Following the columns that move through the steps of a scikit-learn pipeline."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.frames import missing
from advtv_cvx.studies.robustness.asking import fitted_columns
from advtv_cvx.studies.robustness.kinds import kind, stages


class Link(NamedTuple):
    """A moving ``column`` of the data is now at ``place``, and ``scale`` times as large."""

    column: int
    place: int
    scale: float


class Trace:
    """``links`` reach the final estimator. ``stops`` has each step that does more than scale and
    shift, with the links that end there.
    """

    def __init__(self, model: Any, data: Data, moves: Bools) -> None:
        self.stops: list[tuple[Any, list[Link]]] = []
        order = np.arange(data.dimension)[fitted_columns(model, data)].tolist()
        self.links = [Link(column, at, 1.0) for at, column in enumerate(order) if moves[column]]
        for transformer in stages(model)[:-1]:
            self.links = self._through(transformer, self.links)

    def _through(self, transformer: Any, links: list[Link]) -> list[Link]:
        """Any transformer will do for columns that stay as they are."""
        if not links or transformer == "passthrough":
            return links
        if kind(transformer) == "Pipeline":
            for stage in stages(transformer):
                links = self._through(stage, links)
            return links
        if kind(transformer) == "ColumnTransformer" and not transformer.transformer_weights:
            return self._through_columns(transformer, links)
        scales = SCALES.get(kind(transformer) or "", lambda _: None)(transformer)
        if scales is None:
            self.stops.append((transformer, links))
            return []
        scales = np.broadcast_to(scales, transformer.n_features_in_)
        return [link._replace(scale=link.scale * scales[link.place]) for link in links]

    def _through_columns(self, joint: Any, links: list[Link]) -> list[Link]:
        found = []
        for name, transformer, _ in joint.transformers_:
            inputs, first = joint._transformer_to_input_indices[name], joint.output_indices_[name]
            own = [
                link._replace(place=place)
                for place, taken in enumerate(inputs)
                for link in links
                if link.place == taken % joint.n_features_in_
            ]
            if transformer != "drop":
                passed = self._through(transformer, own)
                found += [one._replace(place=first.start + one.place) for one in passed]
        return found


def _of_imputer(imputer: Any) -> float | None:
    """Our points lack no value. But it drops a column that had none when it was fitted."""
    is_for_gaps = isinstance(imputer.missing_values, float) and np.isnan(imputer.missing_values)
    keeps_all = not missing(imputer.statistics_).any()
    return 1.0 if is_for_gaps and keeps_all else None


SCALES: dict[str, Callable[[Any], Any]] = {
    "StandardScaler": lambda scaler: 1.0 if scaler.scale_ is None else 1 / scaler.scale_,
    "RobustScaler": lambda scaler: 1.0 if scaler.scale_ is None else 1 / scaler.scale_,
    "MinMaxScaler": lambda scaler: None if scaler.clip else scaler.scale_,
    "MaxAbsScaler": lambda scaler: None if getattr(scaler, "clip", False) else 1 / scaler.scale_,
    "FunctionTransformer": lambda transformer: 1.0 if transformer.func is None else None,
    "SimpleImputer": _of_imputer,
}
"""What each transformer multiplies its columns by, or None if it does more than scale and shift."""
