"""Which features are categories. Numbers with odd cells among them never become so unasked."""

import re
from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Array
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers import cells, labels
from advtv_cvx.frontends.readers.findings import Finding, refuse
from advtv_cvx.frontends.readers.reading import Reading, split_names
from advtv_cvx.frontends.readers.tables import Table, as_text
from advtv_cvx.frontends.readers.uses import Uses

SIGNS, DIGITS = r"[-+\u2212(\s$€£¥]*", r"[.,]?\d[\d.,'\u2019_\s]*(e[-+]?\d+)?"
UNIT = r"[%$€£¥)]*|(?<=\s)[^\s\d]+"
LIKE_A_NUMBER = re.compile(f"{SIGNS}{DIGITS}({UNIT})")
ROWS_OF_NAMES = 20  # with fewer, a category of its own for most rows may be chance


def find_categories(table: Table, features: list[str], reading: Reading) -> dict[str, set[str]]:
    """The categorical features, each with the cells that stand for a missing value in it."""
    asked, kept = split_names(reading.categories, features), split_names(reading.keep, features)
    gaps: dict[str, set[str]] = {}
    for name in features:
        column = table.columns[name]
        if name in asked:
            table.columns[name], gaps[name] = as_text(column), set()
        elif (name in table.nominal and name not in kept) or _holds_only_words(column):
            gaps[name] = set(labels.gap_marks(labels.spellings(column)))
    return gaps


def _holds_only_words(column: Array) -> bool:
    if cells.plain_numbers(column) is not None:
        return False
    texts = {cell.lower() for cell in set(column.tolist())}
    has_a_word = bool(texts - cells.MISSING - cells.TRUTH.keys())
    return has_a_word and not any(map(LIKE_A_NUMBER.fullmatch, texts))


def unusable_categories(table: Table, uses: Uses, vouched: list[str]) -> Iterator[Finding]:
    """Those that name the rows, and those in which the attacker would need a distance."""
    for name, gaps in table.categories.items():
        filled = [cell for cell in table.columns[name].tolist() if cell not in gaps]
        values = sorted(set(filled))
        holds = f"Column {name!r} holds {listing(values, 3)}"
        is_names = len(values) > len(filled) / 2 and not (name in vouched or uses.names(name))
        if name in uses.sized:
            ways = "Give it --budget COLUMN=any or none, and no --bounds, or write it as numbers."
            yield uses.dropping(name, f"{holds}: categories, which have no distances. {ways}")
        elif is_names and (len(filled) >= ROWS_OF_NAMES or uses.measures(name)):
            yield uses.dropping(
                name,
                f"{holds}, which look like names, since few rows share one. Pass --drop {name!r}, "
                f"or --keep {name!r} if they are categories.",
            )
        elif uses.measures(name):
            way = "fixed" if uses.can_fix else "drop"
            are_numbers = name in table.nominal and all(map(LIKE_A_NUMBER.fullmatch, values))
            hint = f" If they are amounts, pass --keep {name!r} instead." if are_numbers else ""
            yield Finding(
                f"{holds}: categories, which have no distances. Pass --{way} {name!r}, or let "
                f"them change with --budget COLUMN=any or --norm hamming.{hint}",
                {way: (name,)},
            )


def check_spellings(table: Table, reading: Reading) -> None:
    """Two spellings of one category would keep rows apart."""
    as_spelled, findings = split_names(reading.categories, list(table.columns)), []
    to_merge = split_names(reading.merge_spellings, list(table.columns))
    for name, gaps in table.categories.items():
        column = table.columns[name]
        if name not in to_merge and (name in as_spelled or name in table.nominal):
            continue
        merged = labels.merged_spellings(column)
        differs = (merged != column) & ~labels.is_among(column, gaps)
        if differs.any() and name not in to_merge:
            row = np.flatnonzero(differs)[:1]
            text = (
                f"In column {name!r}, {listing([*merged[row], *column[row]])} ({table.where(row)}) "
                f"differ only in case, spacing or the like. Pass --merge-spellings {name!r} if "
                f"they are one category, or --categories {name!r} if they are not."
            )
            findings.append(Finding(text, {"merge_spellings": (name,)}))
        table.columns[name] = np.where(differs, merged, column)
        table.notes += labels.merge_notes(name, column, table.columns[name])
    refuse(findings)


def long_codes(table: Table, numeric: list[str], uses: Uses) -> Iterator[Finding]:
    """Where only equality counts, rounding must not make two numbers equal."""
    for name in numeric:
        if not uses.measures(name) and (np.abs(table.columns[name]) >= cells.EXACT_INTEGERS).any():
            yield Finding(
                f"Column {name!r} has numbers that are too long to compare exactly. Pass "
                f"--categories {name!r} to compare them as text.",
                {"categories": (name,)},
            )


def respelled_numbers(
    table: Table, spelled: dict[str, Array], reading: Reading, uses: Uses
) -> Iterator[Finding]:
    """Where only equality counts, 01 and 1 may be two codes. ``spelled`` has the file's cells."""
    to_merge = split_names(reading.merge_spellings, list(table.columns))
    for name, column in spelled.items():
        if not cells.is_text(column) or uses.measures(name) or name in uses.free:
            continue
        numbers = table.columns[name]
        _, first, group = np.unique(numbers, return_index=True, return_inverse=True)
        merged = np.where(np.isnan(numbers), column, column[first][group])
        rows = np.flatnonzero(merged != column)
        if name in to_merge:
            table.notes += labels.merge_notes(name, column, merged)
        elif len(rows):
            row, has_codes = rows[:1], any(map(labels.may_be_codes, merged[rows], column[rows]))
            yield Finding(
                f"In column {name!r}, {listing([*merged[row], *column[row]])} ({table.where(row)}) "
                "are one number, and the answer turns on which rows agree there. Pass --categories "
                f"{name!r} if they are two codes, or --merge-spellings {name!r} if they are one.",
                {"categories" if has_codes else "merge_spellings": (name,)},
            )
