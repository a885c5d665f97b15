"""What a table's cells mean, as numbers. What is ambiguous is refused, not guessed."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from advtv_cvx._arrays import Array
from advtv_cvx._text import LONGEST_QUOTE
from advtv_cvx.frontends.readers.findings import Finding, MendableError, Placeholder, refuse
from advtv_cvx.frontends.readers.tables import TEXT, Table
from advtv_cvx.frontends.readers.uses import Uses

MISSING = {"", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>", "\\n"}
# Excel's errors.
MISSING |= {
    "#div/0!",
    "#ref!",
    "#value!",
    "#name?",
    "#num!",
    "#null!",
    "#spill!",
    "#calc!",
}
EXACT_INTEGERS = 2.0**53  # below this, float64 holds every integer
FEW_VALUES = 10  # so few, with words among them, are probably categories
TRUTH = {"false": "0", "true": "1"}
# Whole numbers whose thousands are set apart by this mark.
GROUPED = {mark: rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+" for mark in ".,"}


def is_text(column: Array) -> bool:
    return column.dtype.kind == "T"


def plain_numbers(column: Array) -> Array | None:
    """The column as integers, which are exact, or else as correctly rounded floats."""
    if not is_text(column):
        return column
    for dtype in (np.int64, np.float64):
        with suppress(ValueError, OverflowError), np.errstate(over="ignore"):
            numbers = column.astype(dtype)
            # Python would read the code 1_2 as twelve.
            return None if (np.strings.find(column, "_") >= 0).any() else numbers
    return None


def holds_truths(column: Array) -> bool:
    """Whether every cell is True, False or missing."""
    if not is_text(column) or column[0].lower() not in TRUTH.keys() | MISSING:
        return False
    return {cell.lower() for cell in set(column.tolist())} - MISSING <= TRUTH.keys()


def read_numbers(table: Table, names: list[str], decimal: str | None, uses: Uses) -> None:
    """Turn these columns into numbers, with NaN for a missing value."""
    parsed = {name: plain_numbers(table.columns[name]) for name in names}
    odd = any(numbers is None for numbers in parsed.values())
    if decimal is None and (odd or table.delimiter == ";"):
        decimal = _decimal_mark(table, [n for n in names if is_text(table.columns[n])], uses)
    findings = []
    for name, numbers in parsed.items():
        if numbers is None or (decimal == "comma" and is_text(table.columns[name])):
            respelled = _respelled(table.columns[name], "," if decimal == "comma" else ".")
            if (numbers := plain_numbers(respelled)) is None:
                findings.append(_not_a_number(table, name, respelled, uses))
                continue
        if np.isinf(numbers).any():
            findings.append(_infinite(name, table.where(np.isinf(numbers)), uses))
        table.columns[name] = numbers
    refuse(findings)


def _infinite(name: str, where: str, uses: Uses) -> Finding:
    text = f"Column {name!r} is infinite in {where}. Mend that, or pass"
    if uses.names(name) and not uses.measures(name):
        way = f"--categories {name!r} to compare its cells as text"
        return Finding(f"{text} {way}.", {"categories": (name,)})
    return uses.dropping(name, f"{text} --drop {name!r}.")


def _decimal_mark(table: Table, names: list[str], uses: Uses) -> str:
    """The one mark that the numbers use. 1,234 alone could be either of two numbers."""
    sure: dict[str, str] = {}
    unsure: dict[str, str] = {}
    column_with: dict[str, str] = {}
    for mark in ".,":
        for name, row in _numbers_with(mark, table, names):
            cell = table.columns[name][row]
            found = unsure if re.fullmatch(GROUPED[mark], cell) else sure
            if mark not in found:
                found[mark] = f"{cell!r} in column {name!r}, {table.where(np.array([row]))}"
            if mark in sure:
                column_with[mark] = name
                break
    if len(sure) == 2:
        odd = column_with["." if table.delimiter == ";" else ","]
        text = f"The numbers mix decimal marks: {' and '.join(sure.values())}. Use one"
        raise MendableError(uses.dropping(odd, f"{text}, or pass --drop {odd!r}."))
    if table.delimiter != ";" and "," not in sure:
        unsure.pop(".", None)  # only where commas may be decimal can a point group thousands
    for mark, example in unsure.items():
        if mark not in sure:
            text = (
                f"The {mark!r} of {example} could mark decimals or thousands. Name the decimal "
                "mark: --decimal point or --decimal comma."
            )
            raise MendableError(Finding(text, {"decimal": Placeholder("MARK")}))
    return "comma" if "," in sure else "point"


def _numbers_with(mark: str, table: Table, names: list[str]) -> Iterator[tuple[str, int]]:
    """The column and the row of each number whose last mark is this one."""
    number = re.compile(rf"[+\-\u2212]?[\d.,]*\{mark}\d+([eE][+-]?\d+)?")
    for name in names:
        column = table.columns[name]
        for row in np.flatnonzero(np.strings.find(column, mark) >= 0):
            if number.fullmatch(column[row]):
                yield name, int(row)


def _respelled(column: Array, decimal: str) -> Array:
    """The cells as Python writes numbers."""
    thousands = "." if decimal == "," else ","
    grouped = re.compile(rf"{GROUPED[thousands]}(\{decimal}\d*)?")

    def respell(cell: str) -> str:
        cell = cell.lower().replace("\u2212", "-")
        if cell in MISSING or cell == "none":
            return "nan"
        if thousands in cell:
            if not grouped.fullmatch(cell):
                return "not a number"
            cell = cell.replace(thousands, "")
        return TRUTH.get(cell, cell.replace(decimal, "."))

    return np.array([respell(cell) for cell in column.tolist()], dtype=TEXT)


def _not_a_number(table: Table, name: str, respelled: Array, uses: Uses) -> Finding:
    column = table.columns[name]
    row = next(r for r in range(len(column)) if plain_numbers(respelled[r : r + 1]) is None)
    text = (
        f"Column {name!r} holds {column[row][:LONGEST_QUOTE]!r} in {table.where(np.array([row]))}, "
        f"which is not a number. Mend it or see --decimal, or pass --drop {name!r}, or "
        f"--categories {name!r} if each spelling is a category."
    )
    has_few_values = len(set(column.tolist())) <= min(FEW_VALUES, len(column) / 2)
    if name not in uses.sized and (has_few_values or uses.names(name)):
        return Finding(text, {"categories": (name,)})
    return uses.dropping(name, text)
