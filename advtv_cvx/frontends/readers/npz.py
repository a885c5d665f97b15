"""An NPZ file as named arrays, and those as a table."""

from pathlib import Path

import numpy as np

from advtv_cvx._arrays import Array
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import Table, as_text
from advtv_cvx.results.files.archive import parse_array, read_members


def read_arrays(path: Path, max_bytes: float) -> dict[str, Array]:
    members = read_members(path, max_bytes)
    arrays = {name.removesuffix(".npy"): members[name] for name in members if name.endswith(".npy")}
    return {name: parse_array(content, name) for name, content in arrays.items()}


def array_table(arrays: dict[str, Array], reading: Reading) -> Table:
    """The columns of ``X``, flattened and numbered from 0, beside the labels and any weights."""
    label = reading.label or "y"
    weights = reading.weights or ("weights" if "weights" in arrays else None)
    beside = [name for name in (label, weights) if name]
    if not {"X", *beside} <= set(arrays):
        raise ValueError(
            f"The file must hold the arrays {listing(['X', *beside])}, or 'densities', but holds "
            f"{listing(list(arrays)) or 'none'}. --label and --weights name other arrays."
        )
    X = arrays["X"]
    if not X.size or not X.ndim:
        raise ValueError(f"The array 'X' must have one row a point, but has shape {X.shape}.")
    columns = {str(at): column for at, column in enumerate(X.reshape(len(X), -1).T)}
    for name in beside:
        if arrays[name].shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"The array {name!r} has shape {arrays[name].shape}, but 'X' has {len(X)} rows. "
                "Give one entry a row."
            )
        columns[name] = arrays[name].ravel()
    columns = {n: c if c.dtype.kind in "biuf" else as_text(c) for n, c in columns.items()}
    table = Table(columns, np.arange(len(X)), label=label, weights=weights)
    table.image_shape = X.shape[1:] if X.ndim > 2 else None
    table.notes += unused_notes(arrays, ["X", *beside])
    return table


def unused_notes(arrays: dict[str, Array], used: list[str]) -> list[str]:
    unused = [name for name in arrays if name not in used]
    return [f"Did not use the arrays {listing(unused)}."] if unused else []
