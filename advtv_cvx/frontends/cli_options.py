"""The options that the commands share. Like ``cli``, this imports nothing slow."""

import codecs
import math
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]


def number(text: str) -> float:
    """A non-negative number or a fraction such as 8/255, rounded once."""
    parts = text.split("/")
    try:
        # float goes first, since Fraction would write out an exponent of any size.
        if len(parts) <= 2 and all(0 <= float(part) < math.inf for part in parts):
            exact = [Fraction(part) if float(part) else Fraction() for part in parts]
            return float(exact[0] / exact[1] if len(parts) == 2 else exact[0])
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{text!r} is not a non-negative number such as 0.3 or 8/255.")


def positive(text: str) -> float:
    if not (value := number(text)):
        raise ValueError(f"{text!r} is not positive.")
    return value


def numbers(text: str) -> list[float]:
    """Numbers between commas, or START:STOP:COUNT."""
    if ":" not in text:
        parts = [part.strip() for part in text.split(",")]
        if len(parts) == 2 and parts[0] == "0" and parts[1].isdigit():
            raise ValueError(f"{text!r} is ambiguous. Write 0.{parts[1]}, or 0.0,{parts[1]}.")
        return [number(part) for part in parts]
    *ends, count = text.split(":")
    if len(ends) != 2 or not count.isdecimal() or not 2 <= int(count) <= 10_000:
        raise ValueError(f"{text!r} is not START:STOP:COUNT, with a COUNT from 2 to 10000.")
    start, stop = (Fraction(repr(number(end))) for end in ends)
    return [float(start + (stop - start) * step / (int(count) - 1)) for step in range(int(count))]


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


def option(name: str, metavar: str, kind: Any, text: str, **settings: Any) -> Decorator:
    return click.option(name, metavar=metavar, type=kind, help=text, **settings)


def flag(name: str, text: str, *variable: str) -> Decorator:
    return click.option(name, *variable, is_flag=True, help=text)


def choice(name: str, values: list[str], text: str, **settings: Any) -> Decorator:
    return click.option(name, type=click.Choice(values, False), help=text, **settings)


def output(name: str, metavar: str, text: str) -> Decorator:
    return option(name, metavar, click.Path(dir_okay=False, readable=False, path_type=Path), text)


def names(name: str, text: str) -> Decorator:
    return option(name, "A,B,...", str, text, multiple=True)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)

label = option("--label", "COLUMN", str.strip, "The column that holds the classes.")
reading = together(
    option("--weights", "COLUMN", str.strip, "A column of weights for the rows."),
    names("--columns", "Use only these feature columns."),
    names("--drop", "Leave these columns out."),
    names("--keep", "These columns are features, though they look like IDs."),
    names("--classes", "Use only the rows with these labels."),
    option(
        "--scale",
        "HOW",
        scale,
        "Divide each feature by its standard deviation (standard), its range (range), or a number.",
    ),
    flag("--drop-missing", "Leave out rows with missing values."),
    flag("--merge-labels", "Labels such as Dog and dog, or 1 and 1.0, are one class."),
    option("--delimiter", "CHAR", delimiter, "Between cells. Default: the header's , ; | or tab."),
    choice("--decimal", ["point", "comma"], "The decimal mark, where the numbers leave it open."),
    option("--skip-rows", "N", click.IntRange(0, 2**31), "Skip the first N lines.", default=0),
    flag("--no-header", "The first row is data. Columns are called 1, 2, ..."),
    option("--encoding", "NAME", encoding, "The encoding of a text file. Default: UTF-8."),
    option("--max-bytes", "N", positive, "The most that an archive may unpack to. Default: 2 GiB."),
)
ball = together(
    choice("--norm", ["l1", "l2", "linf"], "How distance is measured. Default: l2."),
    flag("--open", "Open balls: a move of exactly eps is not allowed.", "is_open"),
    choice("--loss", ["zero_one", "cross_entropy"], "Default: zero_one.", default="zero_one"),
)
model = together(
    option("--tau", "T", positive, "In place of --eps: a move costs distance^power / T."),
    option("--power", "P", positive, "The power in that cost. Default: 2."),
    option("--tv-weight", "W", number, "The weight of the total variation. Default: eps."),
    option(
        "--max-class-error",
        "LABEL=LIMIT",
        class_cap,
        "Cap the fraction of a class that is lost under attack. Repeatable.",
        multiple=True,
    ),
    option("--max-clean-error", "LIMIT", number, "Cap the error without attack."),
)
solver = option(
    "--solver",
    "NAME",
    str,
    "auto (the default), flow, primal_dual, or a CVXPY solver such as CLARABEL, SCS or HIGHS.",
    default="auto",
)
effort = together(
    option("--tol", "GAP", positive, "The gap to certify. Default: 1e-6.", default="1e-6"),
    option("--time-limit", "SECONDS", number, "Stop each solve then, with a true bracket."),
)
as_json = flag("--json", "Print JSON, and nothing else, on standard output.", "as_json")
