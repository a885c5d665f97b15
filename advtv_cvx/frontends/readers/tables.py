"""A file's content as named columns, whatever its format."""

from dataclasses import dataclass, field

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._text import and_more

TEXT = np.dtypes.StringDType()
LISTED_PLACES = 5


@dataclass
class Table:
    """Columns of numbers in their own dtype, or of stripped text.

    ``places`` numbers the rows as the user would look them up, in ``unit``. ``notes`` says what
    was set aside, and ``unnamed`` lists the columns whose names are ours.
    """

    columns: dict[str, Array]
    places: Ints
    unit: str = "row"
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)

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
