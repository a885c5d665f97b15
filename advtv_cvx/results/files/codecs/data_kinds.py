"""The kinds of data that a file can hold."""

import numpy as np

from advtv_cvx._text import listing
from advtv_cvx.model.data.base import Data
from advtv_cvx.results.files.codecs.base import PRECISIONS, Arrays, Codecs, Json
from advtv_cvx.results.files.codecs.data import GridCodec, MetricSpaceCodec, SamplesCodec
from advtv_cvx.results.files.codecs.graph import GraphCodec
from advtv_cvx.results.files.codecs.names import decode_classes, encode_classes, encode_name

DATA_CODECS = Codecs("data", [SamplesCodec(), GridCodec(), MetricSpaceCodec(), GraphCodec()])


def encode_data(data: Data, arrays: Arrays) -> Json:
    codec = DATA_CODECS.of(data)
    return {"kind": codec.kind} | encode_classes(data.classes, arrays) | codec.encode(data, arrays)


def decode_data(header: Json, arrays: Arrays) -> Data:
    data = DATA_CODECS.named(header["kind"]).decode(header, arrays)
    data.classes = decode_classes(header, arrays, len(data.classes))
    return data


def data_difference(stored: Data, given: Data, *, by_name: bool = True) -> str | None:
    """The first way in which two data sets pose different problems, if there is one."""
    codec = DATA_CODECS.of(stored)
    ours, theirs = _column_names(stored), _column_names(given)
    if by_name and ours and theirs and ours != theirs and codec.compares_with(given):
        if sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
            given = codec.reordered(given, [theirs.index(name) for name in ours])
        elif _are_numbers(ours) == _are_numbers(theirs) and not _counts_from_0(ours, theirs):
            return f"the file has the columns {listing(ours)}, not {listing(theirs)}"
    if not codec.compares_with(given) or repr(stored) != repr(given):  # which shows their sizes
        return f"the file holds {stored!r}, not {given!r}"
    # Only coarser precisions could widen the ties. A text file does not tell 1.0 from 1.
    allowed = np.maximum(DATA_CODECS.of(given).inputs(given).precisions, PRECISIONS["float64"])
    is_coarser = codec.inputs(stored).precisions > allowed
    for name, differs in (codec.differences(stored, given) | {"precisions": is_coarser}).items():
        if differs.any():
            return f"the {name} differ, first at index {np.argwhere(differs)[0].tolist()}"
    return None


def _column_names(data: Data) -> list[str]:
    """As a text file would have them."""
    return [str(encode_name(name)).strip() for name in data.columns or []]


def _are_numbers(names: list[str]) -> bool:
    """As the columns of a file without a header are. Beside real names, they are positions."""
    return all(map(str.isdecimal, names))


def _counts_from_0(*headers: list[str]) -> bool:
    """Whether any is what pandas gives to columns without names."""
    return any(names == [str(at) for at in range(len(names))] for names in headers)
