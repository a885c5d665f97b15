"""Comparing the figures that a text quotes with those that a program prints."""

import re
from decimal import Decimal
from fractions import Fraction

NUMBER = r"(?<![\w.])-?\d+(?:/\d+|(?:\.\d+)?(?:e[-+]?\d+)?%?)"
PRINTED_FRACTION = 1e-3  # the relative error with which a fraction may be printed


def numbers(text: str) -> list[str]:
    return re.findall(NUMBER, text)


def rounds_to(printed: str, quoted: str) -> bool:
    """Whether a number is the quoted one, to the digits shown. That may be a fraction or a %."""
    if "/" in quoted:
        exact = Fraction(quoted)
        return abs(Fraction(_decimal(printed)) - exact) <= PRINTED_FRACTION * abs(exact)
    value = _decimal(quoted)
    last_digit = Decimal(10) ** value.as_tuple().exponent
    return abs(_decimal(printed) - value) <= last_digit / 2


def is_quoted(printed: str, quoted: str) -> bool:
    """Whether the two have the same words, and the same numbers to the digits shown."""
    ours, theirs = (re.findall(rf"{NUMBER}|\w+", text) for text in (printed, quoted))
    return len(ours) == len(theirs) and all(map(_agree, ours, theirs))


def unprinted(printed: str, quoted: str) -> list[str]:
    """The quoted numbers, from the first that is not among the printed ones in the same order."""
    waiting = numbers(quoted)
    for number in numbers(printed):
        if waiting and _agree(number, waiting[0]):
            waiting.pop(0)
    return waiting


def _agree(printed: str, quoted: str) -> bool:
    are_numbers = re.fullmatch(NUMBER, printed) and re.fullmatch(NUMBER, quoted)
    return printed == quoted or bool(are_numbers and rounds_to(printed, quoted))


def _decimal(text: str) -> Decimal:
    if text.endswith("%"):
        return Decimal(text.removesuffix("%")).scaleb(-2)
    numerator, _, denominator = text.partition("/")
    return Decimal(numerator) / Decimal(denominator) if denominator else Decimal(text)
