"""A file's content as named columns, whatever its format."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._limits import TooLargeError
from advtv_cvx._phrases import Argument
from advtv_cvx._text import and_more
from advtv_cvx.frontends.readers.findings import Finding

TEXT = np.dtypes.StringDType()
LISTED_PLACES = 5
CELL_BYTES = 8


class Source(NamedTuple):
    """A data file, decompressed, and the size to which it may unpack."""

    file: BinaryIO
    name: str
    max_bytes: float

    def text(self, encoding: str | None) -> TextIO:
        return io.TextIOWrapper(self.file, encoding or "utf-8-sig", newline="")

    def require_room(self, n_rows: int, n_columns: int) -> None:
        shape = f"With {n_rows:,} rows and {n_columns:,} columns, the"
        require_size(n_rows * n_columns * CELL_BYTES, self.max_bytes, shape)


def require_size(size: int, max_bytes: float, opening: str = "The") -> None:
    if size > max_bytes:
        finding = f"{opening} file unpacks to more than the limit of {max_bytes:,.0f} bytes."
        raise TooLargeError(f"{finding} If you trust it, raise ", Argument("max_bytes"), ".")


@dataclass
class Table:
    """Columns of numbers in their own dtype, or of stripped text.

    ``places`` numbers the rows as the user would look them up, in ``unit``. ``notes`` says what
    was set aside, and ``unnamed`` lists the columns whose names are ours. By the file's own
    word, ``index`` columns name the rows, ``nominal`` ones are no numbers even if they look it,
    and ``label`` holds the classes. ``categories`` has the features that are read as such, each
    with the cells that are gaps in it. ``faults`` are about lines that could not be read.
    """

    columns: dict[str, Array]
    places: Ints
    unit: str = "row"
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    index: list[str] = field(default_factory=list)
    nominal: list[str] = field(default_factory=list)
    categories: dict[str, set[str]] = field(default_factory=dict)
    faults: list[Finding] = field(default_factory=list)
    label: str | None = None
    weights: str | None = None
    image_shape: tuple[int, ...] | None = None
    has_header_row: bool = False
    format: str = "npz"

    def where(self, rows: Array) -> str:
        """Name the first of the rows that a mask or an index picks."""
        places = self.places[rows]
        more = and_more(len(places), LISTED_PLACES)
        shown = ", ".join(map(str, places[:LISTED_PLACES]))
        unit = f"{self.unit}s" if len(places) > 1 else self.unit
        return f"{unit} {shown}{more}"

    def keep(self, rows: Array) -> None:
        self.columns = {name: column[rows] for name, column in self.columns.items()}
        self.places = self.places[rows]

    def add(self, name: str, column: Array) -> None:
        if name in self.columns:
            raise ValueError(
                f"Two columns are called {name!r}. Rename one, or if the first row is data, "
                "pass --no-header."
            )
        self.columns[name] = column


def as_text(values: Array) -> Array:
    return np.strings.strip(values.astype(TEXT, copy=False))


def text_column(values: Iterable[object]) -> Array:
    return as_text(np.array(["" if value is None else str(value) for value in values], dtype=TEXT))
