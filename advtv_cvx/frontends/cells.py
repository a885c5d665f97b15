"""What a table's cells mean, as numbers or as labels. What is ambiguous is refused, not guessed."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress

import numpy as np

from advtv_cvx._arrays import Array, Bools
from advtv_cvx._limits import MAX_CLASSES
from advtv_cvx.frontends.tables import TEXT, Table, listing

MISSING = {"", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
TRUTH = {"false": "0", "true": "1"}
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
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


def read_numbers(table: Table, names: list[str], decimal: str | None) -> None:
    """Turn these columns into numbers, with NaN for a missing value."""
    parsed = {name: plain_numbers(table.columns[name]) for name in names}
    odd = any(numbers is None for numbers in parsed.values())
    if decimal is None and (odd or table.delimiter == ";"):
        decimal = _decimal_mark(table, [n for n in names if is_text(table.columns[n])])
    for name, numbers in parsed.items():
        if numbers is None or (decimal == "," and is_text(table.columns[name])):
            numbers = _spelled_numbers(table, name, decimal or ".")
        if np.isinf(numbers).any():
            raise ValueError(
                f"Column {name!r} is infinite in {table.where(np.isinf(numbers))}. "
                f"Mend those cells, or pass --drop {name!r}."
            )
        table.columns[name] = numbers


def _decimal_mark(table: Table, names: list[str]) -> str:
    """The one mark that the numbers use. 1,234 alone could be either of two numbers."""
    sure: dict[str, str] = {}
    unsure: dict[str, str] = {}
    for mark in ".,":
        number = re.compile(rf"[+\-\u2212]?[\d.,]*\{mark}\d+([eE][+-]?\d+)?")
        for name in names:
            column = table.columns[name]
            for row in np.flatnonzero(np.strings.find(column, mark) >= 0):
                if mark in sure:
                    break
                if number.fullmatch(column[row]):
                    found = unsure if re.fullmatch(GROUPED[mark], column[row]) else sure
                    if mark not in found:
                        found[mark] = (
                            f"{column[row]!r} in column {name!r}, {table.where(np.array([row]))}"
                        )
    if len(sure) == 2:
        raise ValueError(f"The numbers mix decimal marks: {' and '.join(sure.values())}. Use one.")
    if table.delimiter != ";" and "," not in sure:
        unsure.pop(".", None)  # only where commas may be decimal can a point group thousands
    for mark, example in unsure.items():
        if mark not in sure:
            raise ValueError(
                f"The {mark!r} of {example} could mark decimals or thousands. Name the decimal "
                "mark: --decimal point or --decimal comma."
            )
    return "," if "," in sure else "."


def _spelled_numbers(table: Table, name: str, decimal: str) -> Array:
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

    cells = table.columns[name]
    respelled = np.array([respell(cell) for cell in cells.tolist()], dtype=TEXT)
    numbers = plain_numbers(respelled)
    if numbers is None:
        row = next(r for r in range(len(cells)) if plain_numbers(respelled[r : r + 1]) is None)
        raise ValueError(
            f"Column {name!r} holds {cells[row][:60]!r} in {table.where(np.array([row]))}, which "
            f"is not a number with a decimal {'comma' if decimal == ',' else 'point'}. Distances "
            f"need numbers: mend it, see --decimal, or leave the column out with --drop {name!r}."
        )
    return numbers


def missing_labels(column: Array) -> Bools:
    if is_text(column):
        return np.array([cell.lower() in MISSING for cell in column.tolist()], dtype=bool)
    return column != column


def label_key(label: object) -> object:
    """Equal for two spellings of one label, such as 1, 1.0 and "1"."""
    for kind in (int, float):
        with suppress(ValueError):
            number = kind(str(label))
            if number == number and "_" not in str(label):
                return number
    return str(label).strip()


def folded(label: str) -> str:
    """Equal for labels that differ only in case, spacing, Unicode form or a final full stop."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def merged_spellings(column: Array) -> Array:
    """Labels that fold to the same text all take their commonest spelling."""
    spelling: dict[str, str] = {}
    for label, _ in Counter(column.tolist()).most_common():
        spelling.setdefault(folded(label), label)
    return np.array([spelling[folded(label)] for label in column.tolist()], dtype=TEXT)


def read_labels(column: Array) -> Array:
    """Numbers if all are numbers, and otherwise text."""
    numbers = plain_numbers(column)
    if numbers is None or not np.isfinite(numbers).all():
        return np.array(column.tolist())
    if numbers.dtype.kind == "f" and is_text(column):
        if np.abs(numbers).max() >= 2.0**53:  # long codes, which floats would merge
            return np.array(column.tolist())
        return numbers if (numbers % 1).any() else numbers.astype(np.int64)
    return numbers


def require_class_labels(table: Table, name: str, labels: Array) -> None:
    """Refuse labels that are probably not the classes that the user has in mind."""
    classes, first, counts = np.unique(labels, return_index=True, return_counts=True)
    texts, k, n = [str(label) for label in classes.tolist()], len(classes), len(labels)
    fractional = classes.dtype.kind == "f" and (classes % 1).any()
    crowded = (k > 20 and 5 * k > n) or (k > (2 if fractional else 10) and 2 * k > n)
    if k > MAX_CLASSES or crowded or (fractional and k > 10):
        raise ValueError(
            f"Column {name!r} has {k:,} distinct values in {n:,} rows ({listing(texts, 3)}), so it "
            "looks continuous, or like an ID, and not like class labels. Bin it, pick another "
            "--label, or name the classes with --classes."
        )
    seen: dict[str, int] = {}
    for at, text in enumerate(texts):
        other = seen.setdefault(folded(text), at)
        if other != at:
            raise ValueError(
                f"The labels {texts[other]!r} and {text!r} ({table.where(first[[other, at]])}) "
                "differ only in case, spacing or the like. Pass --merge-labels if they are one "
                "class, or name all classes with --classes if they are not."
            )
        if k > 2 and counts[at] == 1 and first[at] == n - 1 and text.lower() in SUMMARIES:
            raise ValueError(
                f"The label {text!r} in {table.where(first[[at]])} looks like a summary row. "
                "Remove it, or name the classes with --classes."
            )
