"""What a column of labels means. No class vanishes, and none merges with another, unasked."""

import unicodedata
from collections import Counter
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from advtv_cvx._arrays import Array, Bools
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.cells import EXACT_INTEGERS, MISSING, is_text, plain_numbers
from advtv_cvx.frontends.readers.findings import (
    Finding,
    MendableError,
    Placeholder,
    refuse,
)
from advtv_cvx.frontends.readers.tables import TEXT, Table

SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
SOME_CLASSES, ROWS_FOR_SOME = 10, 2  # with more classes, each needs this many rows on average
MANY_CLASSES, ROWS_FOR_MANY = 20, 5


def unlabelled(column: Array) -> Bools:
    """The rows that surely have no label. A word such as NA could be a class."""
    return column == "" if is_text(column) else column != column


def spellings(column: Array) -> list[str]:
    """The distinct labels, as text."""
    return sorted({str(label) for label in column.tolist()})


def is_among(column: Array, texts: set[str]) -> Bools:
    return np.array([str(cell) in texts for cell in column.tolist()], dtype=bool)


def gap_marks(texts: list[str]) -> list[str]:
    """Those of a column's spellings that may stand for a missing value."""
    marks = MISSING - {"-"} if "+" in texts else MISSING
    return [text for text in texts if text.lower() in marks]


def refuse_doubtful_gaps(table: Table, name: str) -> None:
    """NA may be North America, and only the user knows."""
    column = table.columns[name]
    texts = spellings(column[column != ""]) if is_text(column) else []
    if doubtful := gap_marks(texts):
        others = [text for text in texts if text not in doubtful]
        text = (
            f"Column {name!r} has the label {doubtful[0]!r} in "
            f"{table.where(column == doubtful[0])}, which could be a class or a missing value. "
            f"Name the classes with --classes: with {listing(doubtful)} to keep those rows, or "
            f"without to leave them out. The other labels are {listing(others) or 'none'}."
        )
        raise MendableError(Finding(text, {"classes": (Placeholder("LABELS"),)}))


def _as_number(text: str) -> Decimal | None:
    with suppress(InvalidOperation):
        if "_" not in text and (number := Decimal(text)).is_finite():
            return number
    return None


def find_label(name: str, texts: list[str], option: str) -> str:
    """The label that an option names: the one so spelled, or else the only one of that value."""
    name = name if name in texts else name.strip()
    if name in texts:
        return name
    number = _as_number(name)
    equal = [text for text in texts if number is not None and _as_number(text) == number]
    if not equal:
        raise ValueError(f"{option} {name!r} is not among the labels {listing(texts)}.")
    if len(equal) > 1:
        raise ValueError(f"{option} {name!r} could be any of {listing(equal)}. Spell one exactly.")
    return equal[0]


def _folded(label: str) -> Decimal | str:
    """Equal for labels that may be one class.

    They differ only in case, spacing, Unicode form, a final full stop or how a number is written.
    """
    text = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    text = text.removesuffix(".") or text
    number = _as_number(text)
    return text if number is None else number


def merged_spellings(column: Array) -> Array:
    """Labels that may be one class all take their commonest spelling."""
    commonest: dict[Decimal | str, str] = {}
    spelling = {
        label: commonest.setdefault(_folded(label), label)
        for label, _ in Counter(column.tolist()).most_common()
    }
    return np.array([spelling[label] for label in column.tolist()], dtype=TEXT)


def merge_notes(name: str, column: Array, merged: Array) -> list[str]:
    """Name every spelling that gave way to another."""
    differs = column != merged
    pairs = sorted(set(zip(column[differs].tolist(), merged[differs].tolist(), strict=True)))
    changes = ", ".join(f"{old!r} as {new!r}" for old, new in pairs)
    return [f"In column {name!r}, read {changes}."] if pairs else []


def may_be_codes(first: str, second: str) -> bool:
    """Whether two spellings of one number may well be two things, as 1.1 and 1.10 or 01 and 1."""
    are_numbers = _as_number(first) is not None and _as_number(second) is not None
    return are_numbers and first.removesuffix(".0") != second.removesuffix(".0")


def read_labels(column: Array) -> Array:
    """Numbers if all are numbers and that keeps them apart, and otherwise text."""
    if not is_text(column):
        return column
    numbers, texts = plain_numbers(column), column.tolist()
    if numbers is None or len(np.unique(numbers)) < len(set(texts)):
        return np.array(texts)
    if numbers.dtype.kind != "f":
        return numbers
    if not np.abs(numbers).max() < EXACT_INTEGERS:  # long codes, or the words inf and nan
        return np.array(texts)
    return numbers if (numbers % 1).any() else numbers.astype(np.int64)


def require_class_labels(table: Table, name: str, labels: Array) -> None:
    """Refuse labels that are probably not the classes that the user has in mind."""
    classes, first, counts = np.unique(labels, return_index=True, return_counts=True)
    texts, k, n = [str(label) for label in classes.tolist()], len(classes), len(labels)
    if _looks_continuous(classes, n):
        raise ValueError(
            f"Column {name!r} has {k:,} distinct values in {n:,} rows ({listing(texts, 3)}), so it "
            "looks continuous, or like an ID, and not like class labels. Bin it, pick another "
            "--label, or name the classes with --classes."
        )
    seen: dict[Decimal | str, int] = {}
    summary, alike, has_codes = None, [], False
    for at, text in enumerate(texts):
        other = seen.setdefault(_folded(text), at)
        if other != at:
            alike.append(
                f"The labels {texts[other]!r} and {text!r} ({table.where(first[[other, at]])}) "
                "differ only in case, spacing, the way to write a number or the like. Pass "
                "--merge-labels if they are one class, or name all classes with --classes "
                "if they are not."
            )
            has_codes = has_codes or may_be_codes(texts[other], text)
        is_only_last_row = counts[at] == 1 and first[at] == n - 1
        if k > 2 and is_only_last_row and text.lower() in SUMMARIES:
            message = (
                f"The label {text!r} in {table.where(first[[at]])} looks like a summary row. "
                "Remove it, or name the classes with --classes."
            )
            others = tuple(other for other in texts if other != text)
            summary = Finding(message, {"classes": others})
    if has_codes:  # which merging would join too
        apart = summary.mend if summary else {"classes": tuple(texts)}
        refuse([*(Finding(text, apart) for text in alike), *filter(None, [summary])])
    refuse(Finding(text, {"merge_labels": True}) for text in alike)
    if summary:  # last, since --classes would also keep two spellings apart
        raise MendableError(summary)


def _looks_continuous(classes: Array, n_rows: int) -> bool:
    count = len(classes)
    rows_a_class = n_rows / count
    is_fractional = classes.dtype.kind == "f" and (classes % 1).any()
    if is_fractional:
        return count > SOME_CLASSES or (count > 2 and rows_a_class < ROWS_FOR_SOME)
    if count > MANY_CLASSES:
        return rows_a_class < ROWS_FOR_MANY
    return count > SOME_CLASSES and rows_a_class < ROWS_FOR_SOME
