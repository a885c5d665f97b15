"""A codec for each kind of adversary."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.custom_cost import CostTable, CustomCost
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.results.files.codecs.base import PRECISION_NAMES, Arrays, Codec, Codecs, Json

FLOAT_TYPES: Json = {"float64": np.float64, "float32": np.float32, "float16": np.float16}


class AdversaryCodec(Codec, ABC):
    @abstractmethod
    def encode(self, adversary: Any, arrays: Arrays) -> Json:
        """Everything but the norm."""

    @abstractmethod
    def decode(self, header: Json, arrays: Arrays) -> Adversary: ...

    def eps_precision(self, adversary: Any) -> float:
        """The relative rounding of its eps, if it has one."""
        return 0.0


class BallCodec(AdversaryCodec):
    kind, stores = "ball", Ball

    def encode(self, adversary: Ball, arrays: Arrays) -> Json:
        precision = PRECISION_NAMES[adversary.precision]
        return {"eps": adversary.eps, "closed": adversary.closed, "precision": precision}

    def decode(self, header: Json, arrays: Arrays) -> Ball:
        eps = FLOAT_TYPES[header["precision"]](header["eps"])
        ball = Ball(eps, norm=header["norm"], closed=header["closed"])
        if ball.eps != header["eps"]:
            raise ValueError(f"eps is not a {header['precision']} number.")
        return ball

    def eps_precision(self, adversary: Ball) -> float:
        return adversary.precision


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
    "adversary", [BallCodec(), TransportCostCodec(), CostMatrixCodec(), CostTableCodec()]
)


def encode_adversary(adversary: Adversary, arrays: Arrays) -> Json:
    codec = ADVERSARY_CODECS.of(adversary)
    return {"kind": codec.kind, "norm": adversary.norm} | codec.encode(adversary, arrays)


def decode_adversary(header: Json, arrays: Arrays) -> Adversary:
    return ADVERSARY_CODECS.named(header["kind"]).decode(header, arrays)
