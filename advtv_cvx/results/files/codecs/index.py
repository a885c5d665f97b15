"""The index of a frame in a file."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx.results.files.codecs.base import Arrays, Json
from advtv_cvx.results.files.codecs.names import decode_name, encode_name

if TYPE_CHECKING:
    import pandas as pd

ARRAY_KINDS = "biufMm"  # text goes to the header, where each takes only its own length


def encode_index(index: "pd.Index", arrays: Arrays) -> list[Json]:
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    return [_encode_level(level, f"index/{at}", arrays) for at, level in enumerate(levels)]


def _encode_level(level: "pd.Index", member: str, arrays: Arrays) -> Json:
    import pandas as pd

    header: Json = {"name": encode_name(level.name)}
    if isinstance(level.dtype, pd.DatetimeTZDtype):
        level, header["utc"] = level.tz_convert(None), True
    if isinstance(level.dtype, np.dtype) and level.dtype.kind in ARRAY_KINDS:
        arrays[member] = level.to_numpy()
        return header
    values = level.to_numpy(dtype=object, copy=True)
    values[level.isna()] = None
    return header | {"values": [encode_name(value) for value in values.tolist()]}


def decode_index(headers: list[Json], arrays: Arrays) -> "pd.Index":
    import pandas as pd

    levels = [_decode_level(header, f"index/{at}", arrays) for at, header in enumerate(headers)]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def _decode_level(header: Json, member: str, arrays: Arrays) -> "pd.Index":
    import pandas as pd

    name = decode_name(header["name"])
    if "values" in header:
        values = [decode_name(value) for value in header["values"]]
        has_gaps = None in set(values)  # beside which pandas would make floats of integers
        return pd.Index(values, object if has_gaps else None, name=name, tupleize_cols=False)
    array = arrays[member]
    if array.ndim != 1 or array.dtype.kind not in ARRAY_KINDS or array.dtype == np.float16:
        raise ValueError(f"The array {member!r} has the wrong type.")
    if "utc" in header:
        return pd.DatetimeIndex(array, tz="UTC", name=name)
    return pd.Index(array, name=name)
