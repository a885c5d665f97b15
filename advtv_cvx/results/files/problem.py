"""A problem's statement as JSON and arrays, and back through the constructors that check it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Array, Floats, frozen
from advtv_cvx.geometry.rounding import FLOAT64, precision
from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.custom_cost import CostTable, CustomCost
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.model.caps import MaxClassError, MaxCleanError
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.data.samples import Samples, measured_samples
from advtv_cvx.model.spaces.making import make_space, with_listed_nodes
from advtv_cvx.model.spaces.witnessed import WitnessSpace
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.model.validation import number
from advtv_cvx.results.files.rules import FORMAT_1_UNIT, format_1_slack

Json = dict[str, Any]

# A precision is stored as the name of a type, so that a file cannot choose its own slack.
PRECISIONS = {name: precision(np.dtype(name)) for name in ("int", "float64", "float32", "float16")}
PRECISION_NAMES = {value: name for name, value in PRECISIONS.items()}


class Arrays(dict[str, Array]):
    """A file's arrays by name."""

    def floats(self, name: str) -> Floats:
        return self._typed(name, "f", np.float64)

    def ints(self, name: str) -> Array:
        return self._typed(name, "i", np.int64)

    def _typed(self, name: str, kind: str, dtype: type) -> Array:
        if self[name].dtype.kind != kind or not self[name].ndim:
            raise ValueError(f"The array {name!r} has the wrong type.")
        return self[name].astype(dtype, copy=False)


def encode_statement(statement: Statement, arrays: Arrays) -> Json:
    space = statement.space
    header = {
        "data": _encode_data(space.data, arrays),
        "adversary": _encode_adversary(space.adversary, arrays),
        "tv_weight": statement.tv_weight,
        "ties": vars(space.ties),
        "empty_classes": space.n_classes == len(space.data.classes),
    }
    if isinstance(statement, Proximal):
        arrays["signal"] = statement.signal.reshape(statement.shape)
        if isinstance(space, WitnessSpace):
            arrays["conflicts"] = space.listed
        return header | {"leniency": statement.leniency}
    labels = space.data.classes.tolist()
    caps = [
        {"class": labels.index(c.label) if isinstance(c, MaxClassError) else None, "limit": c.limit}
        for c in statement.caps
    ]
    return header | {"loss": statement.loss.name, "caps": caps}


def decode_statement(header: Json, arrays: Arrays, *, denoising: bool, version: int) -> Statement:
    data = _decode_data(header["data"], arrays)
    adversary = _decode_adversary(header["adversary"], arrays)
    if version == 1:
        header = header | _rules_of_format_1(data, adversary)
    ties, empty_classes = _decode_ties(header["ties"], adversary), bool(header["empty_classes"])
    posed = make_space(data, adversary, ties, empty_classes=empty_classes)
    if denoising:
        space = with_listed_nodes(posed)
        if isinstance(space, WitnessSpace):
            # Only their order, which numbers the nodes, is taken from the file.
            stored = arrays.ints("conflicts")
            if sorted(stored.tolist()) != sorted(space.listed.tolist()):
                raise ValueError("The stored conflicts are not those of the stored data.")
            space.listed = frozen(stored.astype(space.listed.dtype))
        statement = Proximal.checked(space, arrays.floats("signal"), header["tv_weight"])
        leniency = number(header["leniency"], "leniency", positive=True)
        return replace(statement, leniency=min(leniency, FORMAT_1_UNIT))
    labels = dict(enumerate(data.classes.tolist()))
    caps = [
        MaxCleanError(cap["limit"])
        if cap["class"] is None
        else MaxClassError(labels[cap["class"]], cap["limit"])
        for cap in header["caps"]
    ]
    training = Training.checked(posed, header["loss"], header["tv_weight"], caps)
    return training if empty_classes else training.without_empty_classes()


def _rules_of_format_1(data: Data, adversary: Adversary) -> Json:
    """The entries that format 2 added, as they were for every file of format 1."""
    slack = format_1_slack(data, adversary) if isinstance(adversary, Ball) else 0.0
    if slack is None:
        raise ValueError("Its precisions are too coarse for its eps.")
    return {"ties": vars(Ties(slack)), "empty_classes": True, "leniency": FORMAT_1_UNIT}


def _decode_ties(header: Json, adversary: Adversary) -> Ties:
    slack, doubt = number(header["slack"], "slack"), header["doubt"]
    if (slack or doubt) and not (isinstance(adversary, Ball) and adversary.eps):
        raise ValueError("Only a ball with eps > 0 has ties.")
    return Ties(slack, str(doubt) if doubt else None)


def data_difference(stored: Data, given: Data) -> str | None:
    """The first way in which two data sets pose different problems, if there is one."""
    if type(stored) is not type(given) or repr(stored) != repr(given):
        return f"the file holds {stored!r}, not {given!r}"
    ours, theirs = _comparable(stored), _comparable(given)
    for name, values in ours.items():
        if name == "labels":
            differs = values != theirs[name]
        elif name == "precisions":  # only coarser ones could widen the ties
            differs = values > theirs[name]
        else:  # masses and scaled coordinates are computed, and may round differently elsewhere
            roundings = 128 if name in ("weights", "masses") else 4
            differs = ~np.isclose(values, theirs[name], rtol=roundings * ROUNDOFF, atol=0)
        if differs.any():
            return f"the {name} differ, first at index {np.argwhere(differs)[0].tolist()}"
    return None


def _comparable(data: Data) -> dict[str, Array]:
    # A text file does not tell the label 1 from 1.0 or "1", nor whole floats from integers.
    labels = np.array([str(label).removesuffix(".0") for label in data.classes.tolist()])
    rounding = data.precisions if isinstance(data, Samples) else np.array([data.precision])
    parts: dict[str, Array]
    if isinstance(data, Samples):
        parts = {"coordinates": data.X, "labels": labels[data.label], "weights": data.weights}
    elif isinstance(data, Grid):
        parts = {"masses": data.masses, "spacings": data.spacing, "origins": data.origin}
    else:
        parts = {"masses": data.masses, "distances": np.minimum(data.distances, data.distances.T)}
    return {"labels": labels} | parts | {"precisions": np.maximum(rounding, FLOAT64)}


def _encode_data(data: Data, arrays: Arrays) -> Json:
    header: Json = {}
    if data.classes.dtype.kind in "biufSUMm":
        arrays["classes"] = data.classes
    else:
        header["classes"] = [_encode_name(label) for label in data.classes.tolist()]
        _decode_classes(header, arrays, len(data.classes))  # never write what cannot be read
    if isinstance(data, Samples):
        arrays.update(X=data.X, label=data.label, masses=data.weights)
        return header | {
            "kind": "samples",
            "precision": [PRECISION_NAMES[value] for value in data.precisions],
            "columns": _encode_columns(data.columns),
        }
    header["precision"] = PRECISION_NAMES[data.precision]
    if isinstance(data, Grid):
        arrays.update(masses=data.masses, spacing=data.spacing, origin=data.origin)
        return header | {"kind": "grid", "columns": _encode_columns(data.columns)}
    arrays.update(masses=data.masses, distances=data.distances)
    return header | {"kind": "metric_space"}


def _decode_data(header: Json, arrays: Arrays) -> Data:
    masses = arrays.floats("masses")
    names = header["columns"] if "columns" in header else None  # noqa: SIM401 - it may be no dict
    columns = [_decode_name(name) for name in names or ()] or None
    data: Data
    if header["kind"] == "samples":
        precisions = np.array([PRECISIONS[name] for name in header["precision"]])
        data = measured_samples(
            arrays.floats("X"), arrays.ints("label"), masses, precisions, columns
        )
        if not np.array_equal(data.classes, np.arange(len(data.classes))):
            raise ValueError("The labels do not number the classes.")
        if any((data.X[:, column] % 1).any() for column in np.flatnonzero(precisions == 0)):
            raise ValueError("A column that is said to hold integers does not.")
    elif header["kind"] == "grid":
        data = Grid(masses, arrays.floats("spacing"), arrays.floats("origin"))
        if columns and len(columns) != len(data.shape):
            raise ValueError("There must be one name for each axis.")
        data.columns = columns
    elif header["kind"] == "metric_space":
        data = MetricSpace(arrays.floats("distances"), masses)
        # Format 1 kept both directions, where they differ by rounding.
        stored = arrays.floats("distances")
        data.distances = frozen(np.where(data.distances > 0, stored, data.distances))
    else:
        raise KeyError(header["kind"])
    # Normalising a second time would move the last digits, so the stored masses are put back.
    masses = frozen(masses.copy())
    if abs(masses.sum() - 1) > 32 * ROUNDOFF:
        raise ValueError("The masses do not sum to 1.")
    if isinstance(data, Samples):
        data.weights = masses
    else:
        data.masses, data.precision = masses, PRECISIONS[header["precision"]]
    data.classes = _decode_classes(header, arrays, len(data.classes))
    return data


def _decode_classes(header: Json, arrays: Arrays, count: int) -> Array:
    if "classes" in header:
        classes = np.fromiter(map(_decode_name, header["classes"]), object)
    else:
        classes = arrays["classes"].copy()
    if classes.shape != (count,) or len(set(classes.tolist())) != count:
        raise ValueError(f"The labels must be {count} distinct numbers or strings.")
    return frozen(classes)


def _encode_columns(columns: list[Any] | None) -> list[Any] | None:
    return columns and [_encode_name(name) for name in columns]


def _encode_name(name: Any) -> Any:
    """A label or a column name in JSON. An object that JSON cannot hold becomes its text."""
    if isinstance(name, tuple):
        return [_encode_name(part) for part in name]
    if isinstance(name, np.generic):
        name = name.item()
    is_plain = name is None or isinstance(name, str | int)
    return name if is_plain or (isinstance(name, float) and math.isfinite(name)) else str(name)


def _decode_name(name: Any) -> Any:
    return tuple(map(_decode_name, name)) if isinstance(name, list) else name


def _encode_adversary(adversary: Adversary, arrays: Arrays) -> Json:
    if isinstance(adversary, Ball):
        rounding = PRECISION_NAMES[adversary.precision]
        return {"kind": "ball", **vars(adversary), "precision": rounding}
    if isinstance(adversary, TransportCost):
        return {"kind": "transport_cost", **vars(adversary)}
    if isinstance(adversary.cost, CostTable):
        arrays.update(cost_distances=adversary.cost.distances, costs=adversary.cost.costs)
        return {"kind": "cost_table", "norm": adversary.norm}
    assert not callable(adversary.cost)  # a space tabulates its function
    arrays["costs"] = adversary.cost
    return {"kind": "cost_matrix", "norm": adversary.norm}


def _decode_adversary(header: Json, arrays: Arrays) -> Adversary:
    kind, norm = header["kind"], header["norm"]
    if kind == "ball":
        types: Json = {"float64": np.float64, "float32": np.float32, "float16": np.float16}
        ball = Ball(types[header["precision"]](header["eps"]), norm=norm, closed=header["closed"])
        if ball.eps != header["eps"]:
            raise ValueError(f"eps is not a {header['precision']} number.")
        return ball
    if kind == "transport_cost":
        return TransportCost(header["tau"], power=header["power"], norm=norm)
    if kind == "cost_matrix":
        return CustomCost(arrays.floats("costs"), norm=norm)
    if kind != "cost_table":
        raise KeyError(kind)
    distances, costs = arrays.floats("cost_distances"), arrays.floats("costs")
    if not distances.shape == costs.shape == (costs.size,) or not (np.diff(distances) > 0).all():
        raise ValueError("The cost table must have one cost for each distance, in rising order.")
    return CustomCost(CostTable(distances, costs), norm=norm)
