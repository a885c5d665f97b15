"""The options that say how to read a data file."""

import csv
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reading:
    """How to read a data file. Each field is the command's option of that name."""

    label: str | None = None
    weights: str | None = None
    columns: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    scale: str | float | None = None
    drop_missing: bool = False
    merge_labels: bool = False
    merge_spellings: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int = 0
    no_header: bool = False
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None

    @property
    def scales_by_data(self) -> bool:
        """Then the rows are no longer independent, and say nothing sure about the population."""
        return isinstance(self.scale, str)

    def given(self) -> dict[str, Any]:
        """The fields that are not at their defaults."""
        defaults = vars(Reading())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def options(self) -> list[str]:
        """The names of the options that were given."""
        return [option_name(name) for name in self.given()]

    def arguments(self) -> list[str]:
        """The words of a command line that asks for this reading."""
        words = []
        for name, value in self.given().items():
            if value is True:
                words.append(option_name(name))
            else:
                values = value if isinstance(value, tuple) else [value]
                words += [f"{option_name(name)}={each}" for each in values]
        return words


def option_name(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")


def split_names(values: tuple[str, ...], known: list[str]) -> list[str]:
    """The names in repeated, comma-separated options. A known name may hold a comma."""
    parts = [[value] if value in known else next(csv.reader([value]), []) for value in values]
    return list(dict.fromkeys(name.strip() for part in parts for name in part))
