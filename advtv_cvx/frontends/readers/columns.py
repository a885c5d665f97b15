"""Which columns of a table are features. One that looks like an ID is refused, not used."""

import re
from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Array
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.cells import plain_numbers
from advtv_cvx.frontends.readers.findings import Finding
from advtv_cvx.frontends.readers.reading import Reading, option_name, split_names
from advtv_cvx.frontends.readers.tables import TEXT, Table
from advtv_cvx.frontends.readers.uses import Uses

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row([\W_]?(id|names?|no|num|number))?|#|no\.|nr\.?"
    r"|level_0|unnamed: ?\d+(\.\d+)?|\.\.\.1|__index_level_\d+__)|.*[a-z](Id|ID)"
)
ROWS_OF_A_RUN = 10  # with fewer, consecutive whole numbers may be chance
ROWS_OF_A_RISE = 20  # and likewise rising ones


def choose_features(table: Table, reading: Reading, label: str, weights: str | None) -> list[str]:
    names = list(table.columns)
    given = {"label": [label], "weights": [weights] if weights else []}
    for option in ("columns", "drop", "keep", "categories", "merge_spellings"):
        given[option] = split_names(getattr(reading, option), names)
    for option, wanted in given.items():
        for name in wanted:
            if name not in table.columns:
                raise ValueError(
                    f"{option_name(option)} {name!r} is not among the columns {listing(names)}."
                )
    if label == weights or {label, weights} & set(given["columns"]):
        raise ValueError("--label, --weights and --columns must name different columns.")
    named = set().union(*given.values())
    index = [name for name in table.index if name not in named]
    table.notes += [f"Left out column {name!r}, which names the rows." for name in index]
    names = [name for name in names if name not in index]
    left_out = {label, weights, *given["drop"]}
    features = [name for name in given["columns"] or names if name not in left_out]
    if not features:
        raise ValueError("No feature column is left. See --columns and --drop.")
    used = {label, weights, *features}
    if unused := [name for name in names if name not in used]:
        table.notes.append(f"Left out the columns {listing(unused)}.")
    return features


def ids_by_name(table: Table, suspects: list[str], uses: Uses) -> Iterator[Finding]:
    for name in suspects:
        if name in table.unnamed:
            yield _id_finding(name, "it has no name", uses)
        elif ID_NAME.fullmatch(name):
            yield _id_finding(name, "by its name", uses)


def ids_by_value(table: Table, suspects: list[str], uses: Uses) -> Iterator[Finding]:
    for name in suspects:
        if name not in table.categories and _counts_rows(table.columns[name]):
            yield _id_finding(name, "it holds a different whole number in each row, in a run", uses)


def header_is_data(table: Table, label: str, features: list[str]) -> bool:
    numbers = plain_numbers(np.array(features, dtype=TEXT))
    if numbers is None or np.array_equal(numbers, np.arange(len(numbers))):  # pandas' own names
        return False
    return bool((table.columns[label] == label).any())


def _counts_rows(column: Array) -> bool:
    if len(column) < ROWS_OF_A_RUN or column.dtype.kind == "b" or (column % 1).any():
        return False
    values = column.astype(np.float64)
    rising = len(values) >= ROWS_OF_A_RISE and (np.diff(values) > 0).all()
    return bool(rising or (np.diff(np.sort(values)) == 1).all())


def _id_finding(name: str, why: str, uses: Uses) -> Finding:
    return Finding(
        f"Column {name!r} looks like a row index or an ID ({why}), which would keep the rows "
        f"apart. Pass --drop {name!r}, or --keep {name!r} if it is a feature.",
        {"keep" if uses.names(name) else "drop": (name,)},
    )
