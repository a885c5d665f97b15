"""The options that the commands share. Like ``commands``, this imports nothing slow."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from advtv_cvx.frontends.cli.values import (
    bounds,
    budget,
    class_cap,
    delimiter,
    encoding,
    loss,
    number,
    positive,
    scale,
)

DEFAULT_SOLVERS = "CLARABEL,SCS,HIGHS,flow,primal_dual"  # of compare

Decorator = Callable[[Any], Any]


def option(name: str, metavar: str, kind: Any, text: str, **settings: Any) -> Decorator:
    return click.option(name, metavar=metavar, type=kind, help=text, **settings)


def repeated(name: str, variable: str, metavar: str, kind: Any, text: str) -> Decorator:
    """``variable`` is the library's name for it, by which its messages come to name the option."""
    return click.option(name, variable, metavar=metavar, type=kind, help=text, multiple=True)


def flag(name: str, text: str, *variable: str) -> Decorator:
    return click.option(name, *variable, is_flag=True, help=text)


def choice(name: str, values: list[str], text: str, **settings: Any) -> Decorator:
    kind = click.Choice(values, case_sensitive=False)
    return click.option(name, type=kind, help=text, **settings)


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
    names("--keep", "These columns are features, though they look like IDs or codes."),
    names("--categories", "In these columns every spelling is a category, even a number or a gap."),
    names("--classes", "Use only the rows with these labels."),
    option(
        "--scale",
        "HOW",
        scale,
        "Divide each feature by its standard deviation (standard), its range (range), or a number.",
    ),
    flag("--drop-missing", "Leave out rows with missing values."),
    flag("--merge-labels", "Labels such as Dog and dog, or 1 and 1.0, are one class."),
    names("--merge-spellings", "In these columns, Rome and rome, or 01 and 1, are one value."),
    option("--delimiter", "CHAR", delimiter, "Between cells. Default: , ; | tab or space."),
    choice("--decimal", ["point", "comma"], "The decimal mark, where the numbers leave it open."),
    option("--skip-rows", "N", click.IntRange(0, 2**31), "Skip the first N lines.", default=0),
    flag("--no-header", "The first row is data. Columns are called 1, 2, ..."),
    option("--encoding", "NAME", encoding, "The encoding of a text file. Default: UTF-8."),
    choice("--format", ["text", "xlsx", "arff", "libsvm", "parquet"], "Default: by the suffix."),
    option("--sheet", "NAME", str, "The sheet of a workbook that has several."),
    option("--max-bytes", "N", positive, "The most that a file may unpack to. Default: 2 GiB."),
)
norm = choice(
    "--norm",
    ["l1", "l2", "linf", "hamming", "angle"],
    "How distance is measured. Default: l2. hamming counts columns, and angle is in radians.",
)
attacker = together(
    norm,
    repeated(
        "--budget",
        "budgets",
        "COLUMN=LOW:HIGH",
        budget,
        "In place of a radius: how far a column may change, as age=0:5, debt=-inf:0, price=10 or "
        "city=any. Other columns are fixed. Repeatable.",
    ),
    repeated("--attacker", "attackers", "LABEL", str, "Only this class moves. Repeatable."),
    names("--fixed", "These columns never change."),
    repeated(
        "--bounds",
        "bounds",
        "[COLUMN=]LOW:HIGH",
        bounds,
        "No move leaves these values, in the file's units. Repeatable.",
    ),
    flag("--open", "A move of exactly eps, or of a whole budget, is not allowed.", "is_open"),
    option(
        "--loss",
        "NAME",
        loss,
        "zero_one (the default), cross_entropy, or power:ALPHA, which is those at 0 and 1.",
        default="zero_one",
    ),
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
    "auto (the default), flow, primal_dual, interior_point, or a CVXPY solver such as CLARABEL.",
    default="auto",
)
device = option(
    "--device",
    "NAME",
    str,
    "Where to search for close pairs: cpu (the default), or a PyTorch device such as cuda.",
    default="cpu",
)
effort = together(
    option("--tol", "GAP", positive, "The gap to certify. Default: 1e-6.", default="1e-6"),
    option("--time-limit", "SECONDS", number, "Stop each solve then, with a true bracket."),
)
memory = option(
    "--memory-limit", "MB", positive, "Refuse a job that needs more. Default: what is available."
)
as_json = flag("--json", "Print JSON, and nothing else, on standard output.", "as_json")
