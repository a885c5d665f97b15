"""A codec for each kind of adversary."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from advtv_cvx.model.adversaries.angle_ball import AngleBall
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.box import Box
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.custom_cost import CostTable, CustomCost
from advtv_cvx.model.adversaries.hamming_ball import HammingBall
from advtv_cvx.model.adversaries.naming import ByColumn
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.results.files.codecs.base import (
    PRECISION_NAMES,
    PRECISIONS,
    Arrays,
    Codec,
    Codecs,
    Json,
    not_storable,
)
from advtv_cvx.results.files.codecs.names import decode_name, encode_name

FLOAT_TYPES: Json = {"float64": np.float64, "float32": np.float32, "float16": np.float16}


class AdversaryCodec(Codec, ABC):
    @abstractmethod
    def encode(self, adversary: Any, arrays: Arrays) -> Json:
        """Everything but the norm."""

    @abstractmethod
    def decode(self, header: Json, arrays: Arrays) -> Adversary: ...

    def format_1_precision(self, adversary: Any) -> float | None:
        """The relative rounding of its eps; None unless format 1 gave such an adversary ties."""
        return None


class BudgetedCodec(AdversaryCodec):
    """Entries that are at their defaults are left out."""

    def encode(self, adversary: Any, arrays: Arrays) -> Json:
        precision = PRECISION_NAMES[adversary.precision]
        header = {"eps": adversary.eps, "closed": adversary.closed, "precision": precision}
        if adversary.attackers:
            header["attackers"] = _encode_labels(adversary.attackers)
        if bounds := adversary.bounds:
            by_column = bounds.by_column and _encode_intervals(bounds.by_column)
            header["bounds"] = by_column or {"of_all": _encode_ends(bounds.of_all)}
        return header

    def decode(self, header: Json, arrays: Arrays) -> Budgeted:
        adversary = self._made(header, self._options(header))
        if adversary.precision != PRECISIONS[header["precision"]]:
            raise ValueError(f"No limit of the adversary is a {header['precision']} number.")
        return adversary

    @abstractmethod
    def _made(self, header: Json, options: Json) -> Budgeted: ...

    def _options(self, header: Json) -> Json:
        options = {"closed": header["closed"]}
        if "attackers" in header:
            options["attackers"] = list(map(decode_name, header["attackers"]))
        if bounds := header.get("bounds"):
            of_all = bounds.get("of_all")
            options["bounds"] = tuple(map(float, of_all)) if of_all else _decode_intervals(bounds)
        return options

    def _as_passed(self, header: Json, value: Any) -> Any:
        """A limit in the coarsest type that any was passed in, if that holds it."""
        narrow = FLOAT_TYPES[header["precision"]](value)
        return narrow if float(narrow) == value else value


class BallCodec(BudgetedCodec):
    kind, stores = "ball", Ball

    def takes(self, value: Any) -> bool:
        """``Ball`` tells these apart by their norm."""
        return type(value) in (Ball, HammingBall, AngleBall)

    def encode(self, adversary: Ball, arrays: Arrays) -> Json:
        header = super().encode(adversary, arrays)
        if adversary.radii:
            labels, radii = zip(*adversary.radii, strict=True)
            header |= {"labels": _encode_labels(labels), "radii": radii}
        if adversary.fixed:
            header["fixed"] = list(map(encode_name, adversary.fixed))
        return header

    def format_1_precision(self, adversary: Ball) -> float | None:
        return adversary.precision if adversary.is_plain else None

    def _made(self, header: Json, options: Json) -> Ball:
        fixed = list(map(decode_name, header.get("fixed", [])))
        options = options | {"norm": header["norm"], "fixed": fixed}
        if "radii" not in header:
            return Ball(self._as_passed(header, header["eps"]), **options)
        radii = [self._as_passed(header, radius) for radius in header["radii"]]
        labels = map(decode_name, header["labels"])
        return Ball(dict(zip(labels, radii, strict=True)), **options).scaled(header["eps"])


class BoxCodec(BudgetedCodec):
    kind, stores = "box", Box

    def encode(self, adversary: Box, arrays: Arrays) -> Json:
        return super().encode(adversary, arrays) | {"budgets": _encode_intervals(adversary.budgets)}

    def _made(self, header: Json, options: Json) -> Box:
        budgets = _decode_intervals(header["budgets"], partial(self._as_passed, header))
        return Box(budgets, **options).scaled(header["eps"])


class TransportCostCodec(AdversaryCodec):
    kind, stores = "transport_cost", TransportCost

    def encode(self, adversary: TransportCost, arrays: Arrays) -> Json:
        return {"tau": adversary.tau, "power": adversary.power}

    def decode(self, header: Json, arrays: Arrays) -> TransportCost:
        return TransportCost(header["tau"], power=header["power"], norm=header["norm"])


class CostMatrixCodec(AdversaryCodec):
    kind, stores = "cost_matrix", CustomCost

    def takes(self, value: Any) -> bool:
        return super().takes(value) and not callable(value.cost)

    def encode(self, adversary: Any, arrays: Arrays) -> Json:
        arrays["costs"] = adversary.cost
        return {}

    def decode(self, header: Json, arrays: Arrays) -> CustomCost:
        return CustomCost(arrays.floats("costs"), norm=header["norm"])


class CostTableCodec(AdversaryCodec):
    """A function of distance, which its space has tabulated."""

    kind, stores = "cost_table", CustomCost

    def takes(self, value: Any) -> bool:
        return super().takes(value) and type(value.cost) is CostTable

    def encode(self, adversary: Any, arrays: Arrays) -> Json:
        arrays.update(cost_distances=adversary.cost.distances, costs=adversary.cost.costs)
        return {}

    def decode(self, header: Json, arrays: Arrays) -> CustomCost:
        distances, costs = arrays.floats("cost_distances"), arrays.floats("costs")
        is_table = distances.ndim == 1 and distances.shape == costs.shape
        if not is_table or not (np.diff(distances) > 0).all():
            raise ValueError(
                "The cost table must have one cost for each distance, in rising order."
            )
        return CustomCost(CostTable(distances, costs), norm=header["norm"])


ADVERSARY_CODECS = Codecs(
    "adversary",
    [BallCodec(), BoxCodec(), TransportCostCodec(), CostMatrixCodec(), CostTableCodec()],
)


def encode_adversary(adversary: Adversary, arrays: Arrays) -> Json:
    codec = ADVERSARY_CODECS.of(adversary)
    return {"kind": codec.kind, "norm": adversary.norm} | codec.encode(adversary, arrays)


def decode_adversary(header: Json, arrays: Arrays) -> Adversary:
    return ADVERSARY_CODECS.named(header["kind"]).decode(header, arrays)


def _encode_labels(labels: tuple[Any, ...]) -> list[Any]:
    encoded = list(map(encode_name, labels))
    for label, stored in zip(labels, encoded, strict=True):
        if decode_name(stored) != label:
            raise not_storable("adversary's label", label)
    return encoded


def _encode_ends(interval: Any) -> list[str]:
    """As text, since JSON has no infinity."""
    return [repr(end) for end in interval]


def _encode_intervals(intervals: ByColumn[Any]) -> Json:
    columns = None if intervals.is_sequence else list(map(encode_name, intervals.keys))
    return {"columns": columns, "ends": list(map(_encode_ends, intervals.values))}


def _decode_intervals(header: Json, convert: Callable[[float], Any] = float) -> Any:
    ends = [tuple(convert(float(end)) for end in interval) for interval in header["ends"]]
    if header["columns"] is None:
        return ends
    return dict(zip(map(decode_name, header["columns"]), ends, strict=True))
