"""The values of options, from the text that the user typed."""

import codecs
import math
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

MOST_RADII = 10_000
UNLIMITED = (-math.inf, math.inf)


class Interval(NamedTuple):
    """A budget or bounds, for the ``columns`` as they were typed, or else for all."""

    columns: str | None
    ends: tuple[float, float]


class Radii(NamedTuple):
    """One ``--eps``. With a ``label``, it holds the one radius of that class."""

    label: str | None
    sizes: list[float]


def number(text: str) -> float:
    """A non-negative number or a fraction such as 8/255, rounded once."""
    numerator, slash, denominator = text.partition("/")
    with suppress(ValueError, ArithmeticError):
        return float(_exact(numerator) / _exact(denominator if slash else "1"))
    raise ValueError(f"{text!r} is not a non-negative number such as 0.3 or 8/255.")


def _exact(text: str) -> Fraction:
    rounded = float(text)  # first, since Fraction would write out an exponent of any size
    if not 0 <= rounded < math.inf:
        raise ValueError(text)
    return Fraction(text) if rounded else Fraction(0)


def positive(text: str) -> float:
    if not (value := number(text)):
        raise ValueError(f"{text!r} is not positive.")
    return value


def numbers(text: str) -> list[float]:
    """Numbers between commas, or START:STOP:COUNT."""
    if ":" in text:
        return _evenly_spaced(text)
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 2 and parts[0] == "0" and parts[1].isdigit():  # perhaps a decimal comma
        raise ValueError(f"{text!r} is ambiguous. Write 0.{parts[1]}, or 0.0,{parts[1]}.")
    return [number(part) for part in parts]


def _evenly_spaced(text: str) -> list[float]:
    *ends, count = text.split(":")
    if len(ends) != 2 or not count.isdecimal() or not 2 <= int(count) <= MOST_RADII:
        raise ValueError(f"{text!r} is not START:STOP:COUNT, with a COUNT from 2 to {MOST_RADII}.")
    start, stop = (Fraction(repr(number(end))) for end in ends)
    step = (stop - start) / (int(count) - 1)
    return [float(start + steps * step) for steps in range(int(count))]


def radius(text: str) -> Radii:
    label, equals, size = text.rpartition("=")
    return Radii(label if equals else None, [number(size)])


def radii(text: str) -> Radii:
    return radius(text) if "=" in text else Radii(None, numbers(text))


def budget(text: str) -> Interval:
    columns, _, entry = text.rpartition("=")
    form = "COLUMN=LOW:HIGH, COLUMN=RADIUS or COLUMN=any, such as age=0:5 or amount=-inf:0"
    try:
        low, high = _budget_ends(entry.strip().lower())
    except ValueError:
        raise ValueError(f"{text!r} is not {form}.") from None
    if not columns:
        raise ValueError(f"{text!r} names no column. Write {form}.")
    rule = f"In {text!r}, LOW:HIGH is the least and the greatest change"
    if low > 0 and high >= 0:
        fall, rise = (end.strip().removeprefix("+") for end in entry.split(":"))
        ours = f"{columns}=-{fall}:{rise}"
        raise ValueError(f"{rule}, with signs: for down by {fall} and up by {rise}, write {ours}")
    if low > 0 or high < 0:
        raise ValueError(f"{rule}, and a row may always stay as it is, so LOW <= 0 <= HIGH.")
    return Interval(columns, (low, high))


def _budget_ends(entry: str) -> tuple[float, float]:
    if entry in ("any", "inf"):
        return UNLIMITED
    return _ends(entry) if ":" in entry else (-number(entry), number(entry))


def bounds(text: str) -> Interval:
    columns, equals, entry = text.rpartition("=")
    with suppress(ValueError):
        low, high = _ends(entry)
        if low <= high:
            return Interval(columns if equals else None, (low, high))
    raise ValueError(
        f"{text!r} is not LOW:HIGH or COLUMN=LOW:HIGH with LOW <= HIGH, as in 0:255 or age=18:inf."
    )


def _ends(text: str) -> tuple[float, float]:
    low, high = (_signed(end.strip().lower()) for end in text.split(":"))
    return low, high


def _signed(text: str) -> float:
    if text.startswith("-"):
        return -math.inf if text == "-inf" else -number(text[1:])
    return math.inf if text in ("inf", "+inf") else number(text)


def class_cap(text: str) -> tuple[str, float]:
    label, equals, limit = text.rpartition("=")
    if not equals:
        raise ValueError(f"{text!r} is not LABEL=LIMIT, such as malignant=0.05.")
    return label, number(limit)


def scale(text: str) -> str | float:
    names = {"standard": "standard", "range": "range", "minmax": "range"}
    try:
        return names.get(text.lower()) or positive(text)
    except ValueError:
        raise ValueError(f"{text!r} is not standard, range or a positive number.") from None


def loss(text: str) -> str:
    """A name for ``loss=``."""
    name, colon, alpha = text.lower().partition(":")
    if name == "power" and colon:
        return f"power:{number(alpha)!r}"
    if name in ("zero_one", "cross_entropy") and not colon:
        return name
    raise ValueError(f"{text!r} is not zero_one, cross_entropy or power:ALPHA, such as power:0.5.")


def delimiter(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 or mark in '"\r\n':
        raise ValueError(f"{text!r} is not tab, space or one character.")
    return mark


def encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise ValueError(f"{text!r} is not a text encoding such as cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(text).name == "utf-8" else text
