"""A codec for each kind of data."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Array, Bools, Floats, frozen
from advtv_cvx.geometry.conflicts.witnesses import packed
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.categories import recoded
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.data.samples import Samples, measured_samples
from advtv_cvx.model.spaces.witnessed import WitnessSpace
from advtv_cvx.results.files.codecs.base import (
    PRECISION_NAMES,
    PRECISIONS,
    Arrays,
    Codec,
    Json,
)
from advtv_cvx.results.files.codecs.layout import decode_layout, encode_layout
from advtv_cvx.results.files.codecs.names import (
    decode_columns,
    encode_columns,
)

TOTAL_MASS_ROUNDING = 32 * ROUNDOFF
# Masses and scaled coordinates are computed, and may round differently on another machine.
MASS_ROUNDING, LENGTH_ROUNDING = 128 * ROUNDOFF, 4 * ROUNDOFF
FORMAT_1_FARTHEST = 1024  # eps; a larger distance did not widen the ties


class Inputs(NamedTuple):
    """The numbers whose rounding decides the ties: a column of ``values`` for each name."""

    names: list[str]
    values: Floats
    precisions: Floats


class DataCodec(Codec, ABC):
    @abstractmethod
    def encode(self, data: Any, arrays: Arrays) -> Json:
        """Everything but the labels."""

    @abstractmethod
    def decode(self, header: Json, arrays: Arrays) -> Data: ...

    def compares_with(self, given: Any) -> bool:
        """Whether ``differences`` takes this data."""
        return self.takes(given)

    @abstractmethod
    def differences(self, stored: Any, given: Any) -> dict[str, Bools]:
        """For each part of two data sets of one size, where it differs."""

    def reordered(self, data: Any, order: list[int]) -> Any:
        """With its named columns in this order, and fit only to be compared."""
        raise NotImplementedError

    @abstractmethod
    def inputs(self, data: Any) -> Inputs: ...

    @abstractmethod
    def format_1_rounding(self, data: Any, eps: float) -> tuple[Floats, int]:
        """The last place of each input, and the number of terms in a distance, in format 1."""

    def encode_nodes(self, space: Any, arrays: Arrays) -> None:
        """Store the order of a space's listed nodes, unless the data gives it."""
        return

    def decode_nodes(self, space: Any, arrays: Arrays) -> None:
        """Put the listed nodes of a new space in the stored order."""
        return


class SamplesCodec(DataCodec):
    kind, stores = "samples", Samples

    def encode(self, data: Samples, arrays: Arrays) -> Json:
        arrays.update(X=data.X, label=data.label, masses=data.weights)
        precisions = [PRECISION_NAMES[value] for value in data.precisions]
        header = {"precision": precisions, "columns": encode_columns(data.columns)}
        return header | encode_layout(data, arrays)

    def decode(self, header: Json, arrays: Arrays) -> Samples:
        precisions = np.array([PRECISIONS[name] for name in header["precision"]])
        X, label, masses = arrays.floats("X"), arrays.ints("label"), arrays.floats("masses")
        columns, layout = decode_columns(header), decode_layout(header, arrays)
        data = measured_samples(X, label, masses, precisions, columns, **layout)
        if not np.array_equal(data.classes, np.arange(len(data.classes))):
            raise ValueError("The labels do not number the classes.")
        if any((data.X[:, column] % 1).any() for column in np.flatnonzero(precisions == 0)):
            raise ValueError("A column that is said to hold integers does not.")
        data.weights = _stored_masses(arrays)
        return data

    def differences(self, stored: Samples, given: Samples) -> dict[str, Bools]:
        is_of_other_kind = np.zeros(stored.dimension, dtype=bool)
        is_of_other_kind[list(stored.categories.keys() ^ given.categories.keys())] = True
        return {
            "kinds of column (numeric or categorical)": is_of_other_kind,
            "labels": _label_texts(stored)[stored.label] != _label_texts(given)[given.label],
            "coordinates": _cells_apart(stored, given),
            "weights": _apart(stored.weights, given.weights, MASS_ROUNDING),
        }

    def reordered(self, data: Samples, order: list[int]) -> Samples:
        other = copy(data)
        other.X, other.precisions = data.X[:, order], data.precisions[order]
        other.categories = {order.index(at): values for at, values in data.categories.items()}
        return other

    def inputs(self, data: Samples) -> Inputs:
        names = [f"column {name!r}" for name in data.columns or range(data.dimension)]
        return Inputs(names, data.X, data.precisions)

    def format_1_rounding(self, data: Samples, eps: float) -> tuple[Floats, int]:
        return data.precisions * data.extent, data.dimension + len(data.classes)

    def encode_nodes(self, space: WitnessSpace, arrays: Arrays) -> None:
        arrays["conflicts"] = space.listed

    def decode_nodes(self, space: WitnessSpace, arrays: Arrays) -> None:
        stored = arrays.ints("conflicts")
        if stored.ndim == 2:  # format 1 has a column for each class
            stored = packed(stored)
        if sorted(stored.tolist()) != sorted(space.listed.tolist()):
            raise ValueError("The stored conflicts are not those of the stored data.")
        space.listed = frozen(stored.astype(space.listed.dtype))


class GridCodec(DataCodec):
    kind, stores = "grid", Grid

    def encode(self, data: Grid, arrays: Arrays) -> Json:
        arrays.update(masses=data.masses, spacing=data.spacing, origin=data.origin)
        if not data.domain.all():
            arrays["domain"] = data.domain
        precision, columns = PRECISION_NAMES[data.precision], encode_columns(data.columns)
        return {"precision": precision, "columns": columns, "is_image": data.is_image}

    def decode(self, header: Json, arrays: Arrays) -> Grid:
        layout = arrays.floats("spacing"), arrays.floats("origin")
        data = Grid(arrays.floats("masses"), *layout, domain=arrays.get("domain"))
        data.is_image = header.get("is_image") is True
        data.columns = decode_columns(header)
        if data.columns and len(data.columns) != data.dimension:
            raise ValueError("There must be one name for each axis.")
        data.masses, data.precision = _stored_masses(arrays), PRECISIONS[header["precision"]]
        return data

    def differences(self, stored: Grid, given: Grid) -> dict[str, Bools]:
        return {
            "labels": _label_texts(stored) != _label_texts(given),
            "masses": _apart(stored.masses, given.masses, MASS_ROUNDING),
            "domains": stored.domain != given.domain,
            "spacings": _apart(stored.spacing, given.spacing, LENGTH_ROUNDING),
            "origins": _apart(stored.origin, given.origin, LENGTH_ROUNDING),
        }

    def reordered(self, data: Grid, order: list[int]) -> Grid:
        other = copy(data)
        other.masses = data.masses.transpose(0, *(axis + 1 for axis in order))
        other.domain, other.shape = data.domain.transpose(order), other.masses.shape[1:]
        other.spacing, other.origin = data.spacing[order], data.origin[order]
        return other

    def inputs(self, data: Grid) -> Inputs:
        return Inputs(["spacing"], data.spacing[:, None], np.array([data.precision]))

    def format_1_rounding(self, data: Grid, eps: float) -> tuple[Floats, int]:
        return np.array([data.precision * eps]), data.dimension


class MetricSpaceCodec(DataCodec):
    kind = "metric_space"
    stores: type = MetricSpace

    def encode(self, data: MetricSpace, arrays: Arrays) -> Json:
        arrays.update(masses=data.masses, distances=data.distances)
        return {"precision": PRECISION_NAMES[data.precision]}

    def decode(self, header: Json, arrays: Arrays) -> MetricSpace:
        data = self._decode_geometry(arrays)
        data.masses, data.precision = _stored_masses(arrays), PRECISIONS[header["precision"]]
        return data

    def _decode_geometry(self, arrays: Arrays) -> MetricSpace:
        stored = arrays.floats("distances")
        data = MetricSpace(stored, arrays.floats("masses"))
        # Format 1 kept both directions, where they differ by rounding.
        data.distances = frozen(np.where(data.distances > 0, stored, data.distances))
        return data

    def compares_with(self, given: Any) -> bool:
        return type(given) in (MetricSpace, Graph)

    def differences(self, stored: MetricSpace, given: MetricSpace) -> dict[str, Bools]:
        return {
            "labels": _label_texts(stored) != _label_texts(given),
            "masses": _apart(stored.masses, given.masses, MASS_ROUNDING),
        } | self._geometry_differences(stored, given)

    def _geometry_differences(self, stored: MetricSpace, given: MetricSpace) -> dict[str, Bools]:
        ours, theirs = (np.minimum(data.distances, data.distances.T) for data in (stored, given))
        return {"distances": _apart(ours, theirs, LENGTH_ROUNDING)}

    def inputs(self, data: MetricSpace) -> Inputs:
        return Inputs(["distances"], data.nearest[:, None], np.array([data.precision]))

    def format_1_rounding(self, data: MetricSpace, eps: float) -> tuple[Floats, int]:
        largest = data.distances.max(where=np.isfinite(data.distances), initial=0)
        return np.array([data.precision * 2 * min(largest, FORMAT_1_FARTHEST * eps)]), 1


def _stored_masses(arrays: Arrays) -> Floats:
    """The constructors normalise a second time, which moves the last digits."""
    masses = frozen(arrays.floats("masses").copy())
    if abs(masses.sum() - 1) > TOTAL_MASS_ROUNDING:
        raise ValueError("The masses do not sum to 1.")
    return masses


def _label_texts(data: Data) -> Array:
    """A text file does not tell the label 1 from 1.0 or "1"."""
    return np.array([str(label).removesuffix(".0") for label in data.classes.tolist()])


def _cells_apart(stored: Samples, given: Samples) -> Bools:
    """Categories go by value, whatever their codes."""
    apart = _apart(stored.X, given.X, LENGTH_ROUNDING)
    for at in stored.categories.keys() & given.categories.keys():
        codes = recoded(given.X[:, at], given.categories[at], stored.categories[at])
        apart[:, at] = codes != stored.X[:, at]
    return apart


def _apart(stored: Floats, given: Floats, rounding: float) -> Bools:
    return ~np.isclose(stored, given, rtol=rounding, atol=0)
