"""Reading the frames, series and tensors of any library as NumPy arrays."""

import sys
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Bools

PLAIN = np.ndarray | np.generic | list | tuple | int | float
"""These need no narwhals, which takes a while to import."""
CATEGORY, ORDERED = "category", "ordered"


class Cells(NamedTuple):
    """A column as it came. If its dtype is one for categories, ``category_type`` says which.

    Where that dtype lists its ``levels``, the ``values`` are places among them, or -1 at a gap.
    """

    values: Array
    category_type: str = ""
    levels: list[Any] | None = None


def as_array(value: Any, name: str) -> Array:
    """An array in the dtype that the values came in. ``missing`` finds its gaps."""
    if isinstance(value, PLAIN):
        return np.asarray(value)
    if columns := frame_columns(value, name):
        return np.column_stack(list(columns.values()))
    if (series := _series(value)) is not None:
        return _series_values(series)
    return np.asarray(on_host(value))


def on_host(value: Any) -> Any:
    """A PyTorch tensor as an array, from any device and without its gradient. Others pass as is."""
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    tensor = value.detach().cpu()
    is_numpy_float = tensor.dtype in (torch.float16, torch.float32, torch.float64)
    # NumPy lacks bfloat16, whose rounding the tie rule recognises in the widened values.
    return (tensor.float() if tensor.is_floating_point() and not is_numpy_float else tensor).numpy()


def frame_columns(value: Any, name: str) -> dict[Any, Array] | None:
    """A frame's columns by name, each in its own dtype; None for anything but a frame."""
    return {key: _series_values(part) for key, part in _frame_series(value, name).items()} or None


def frame_cells(value: Any, name: str) -> dict[Any, Cells]:
    """A frame's columns by name, with their categories. Anything but a frame has none."""
    return {key: _series_cells(part) for key, part in _frame_series(value, name).items()}


def vector_cells(value: Any) -> Cells | None:
    """A series or another vector with a dtype for categories; None for anything else."""
    if isinstance(value, PLAIN):
        return None
    if (series := _series(value)) is not None:
        cells = _series_cells(series)
        return cells if cells.category_type else None
    if hasattr(value, "categories"):  # pandas' Categorical, or an index of one
        return _pandas_categories(value)
    if hasattr(value, "dictionary"):  # Arrow's
        return Cells(np.fromiter(value.to_pylist(), dtype=object), CATEGORY)
    return None


def _frame_series(value: Any, name: str) -> dict[Any, Any]:
    if isinstance(value, PLAIN):
        return {}
    import narwhals as nw

    try:
        frame = nw.from_native(value, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise ValueError(
            f"{name} has several columns of the same name. Rename or drop them."
        ) from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "column_names") and hasattr(frame, "__arrow_c_stream__"):  # a record batch
        frame = nw.from_arrow(frame, backend="pyarrow")
    if not isinstance(frame, nw.DataFrame):
        return {}
    return dict(zip(frame.columns, frame.iter_columns(), strict=True))


def index_names(value: Any) -> list[Any] | None:
    """The index as a list. For one row of a frame, its column names."""
    index = index_of(value)
    return None if index is None else list(index)


def index_of(value: Any) -> Any:
    """The index of a series or frame that has one, or else None."""
    if isinstance(value, PLAIN):
        return None
    import narwhals as nw

    table = nw.from_native(value, allow_series=True, pass_through=True)
    return nw.maybe_get_index(table) if isinstance(table, nw.Series | nw.DataFrame) else None


def is_default_index(names: list[Any], known: list[Any] | None) -> bool:
    """Whether these are 0, 1, ... only because nothing was named."""
    return names == list(range(len(names))) and set(names) != set(known or ())


def order_by_name(names: list[Any], known: list[Any], subject: str) -> list[int]:
    """Where each of the known names is among ``names``, which must be the same in any order."""
    if len(names) != len(known) or set(names) != set(known):
        raise ValueError(f"{subject} {names}, but the data had {known}.")
    place = {name: at for at, name in enumerate(names)}
    return [place[name] for name in known]


def missing(array: Array) -> Bools:
    """Where an array holds None, or a value such as NaN or NA that does not equal itself."""
    if array.dtype != object:
        return array != array
    gaps = [item is None or not _equals_itself(item) for item in array.flat]
    return np.array(gaps, dtype=bool).reshape(array.shape)


def _equals_itself(item: Any) -> bool:
    try:
        return bool(item == item)
    except TypeError:  # pandas' NA has no truth value
        return False


def _series(value: Any) -> Any:
    import narwhals as nw

    series = nw.from_native(value, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def _series_cells(series: Any) -> Cells:
    import narwhals as nw

    if series.dtype not in (nw.Categorical, nw.Enum):
        return Cells(_series_values(series))
    native = series.to_native()
    if series.implementation.is_pandas() and hasattr(native, "cat"):
        return _pandas_categories(native.array)
    if series.implementation.is_polars() and series.dtype == nw.Enum:
        codes = native.to_physical().cast(int).fill_null(-1).to_numpy()
        return Cells(codes, ORDERED, list(series.dtype.categories))
    return Cells(np.fromiter(series.to_list(), dtype=object), CATEGORY)


def _pandas_categories(values: Any) -> Cells:
    return Cells(values.codes, ORDERED if values.ordered else CATEGORY, values.categories.tolist())


def _series_values(series: Any) -> Array:
    import narwhals as nw

    # NumPy has neither nulls nor such wide integers, and floats in their place would merge values.
    if series.null_count() or series.dtype in (nw.Int128, nw.UInt128):
        return np.fromiter(series.to_list(), dtype=object)
    return series.to_numpy()
