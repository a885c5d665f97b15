"""What the commands say: plain words, JSON, and a line of progress."""

import math
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import click
import numpy as np

from advtv_cvx._text import and_more, for_terminal, strict_json
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.frontends.tables import listing
from advtv_cvx.geometry.rounding import FLOAT64
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.model.caps import MaxClassError
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.training import Training
from advtv_cvx.results.solution import HardSolution, Solution, TrainingSolution

SHOWN = 8  # classes and columns


def say(lines: Iterable[str], *, err: bool = False) -> None:
    click.echo("".join(f"{for_terminal(line)}\n" for line in lines), nl=False, err=err)


def say_json(value: object) -> None:
    click.echo(strict_json(value))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _some(items: Sequence[str]) -> list[str]:
    return [*items[:SHOWN], *([and_more(len(items), SHOWN).strip()] if len(items) > SHOWN else [])]


def data_record(data: Data) -> dict[str, Any]:
    record: dict[str, Any] = {"classes": data.classes.tolist()}
    if isinstance(data, Samples):
        return record | {
            "rows": len(data.X),
            "class_rows": np.bincount(data.label).tolist(),
            "columns": data.columns or list(range(data.X.shape[1])),
            "ranges": np.column_stack([data.X.min(axis=0), data.X.max(axis=0)]).tolist(),
        }
    record["class_masses"] = data.masses.reshape(len(data.classes), -1).sum(axis=1).tolist()
    if isinstance(data, Grid):
        return record | {"shape": data.shape, "spacing": data.spacing.tolist()}
    return record | {"nodes": len(data.distances)}


def data_warnings(data: Data) -> list[str]:
    """What may not be as the user intended."""
    notes = []
    if isinstance(data, Samples):
        counts = np.bincount(data.label)
        lone = [str(label) for label in data.classes[counts == 1].tolist()]
        if lone and counts.max() > 5:
            notes.append(f"Only one row has the label {listing(lone, 3)}. Is it a typing error?")
        spreads = np.ptp(data.X, axis=0)
        if spreads.max() > 100 * np.median(spreads) > 0:
            name = (data.columns or range(len(spreads)))[int(spreads.argmax())]
            notes.append(f"{str(name)!r} dominates distances. Consider --scale.")
    if np.max(data.precisions if isinstance(data, Samples) else data.precision) > FLOAT64:
        notes.append("The data is rounded more coarsely than float64, and ties allow for that.")
    return notes


def data_lines(data: Data, notes: Sequence[str] = ()) -> list[str]:
    record, details = data_record(data), []
    if isinstance(data, Samples):
        what = f"{_counted(len(data.X), 'row')}, {_counted(data.X.shape[1], 'feature')}"
        sizes = [f"{count:,}" for count in record["class_rows"]]
        names = [for_terminal(name) for name in record["columns"]]
        width = max(map(len, names[:SHOWN]))
        ranges = zip(names, record["ranges"], strict=True)
        details = _some(
            [f"{name:<{width}}  {low:.6g} to {high:.6g}" for name, (low, high) in ranges]
        )
    else:
        sizes = [f"{mass:.1%}" for mass in record["class_masses"]]
        what = f"a metric space of {_counted(data.masses.shape[1], 'node')}"
        if isinstance(data, Grid):
            spacing = " x ".join(f"{step:g}" for step in data.spacing)
            what = f"a grid of {' x '.join(map(str, data.shape))} cells, each {spacing}"
    classes = [f"{label} ({size})" for label, size in zip(record["classes"], sizes, strict=True)]
    return [
        f"Data: {what}, {_counted(len(classes), 'class')}: {', '.join(_some(classes))}",
        *(f"  {line}" for line in [*details, *notes, *data_warnings(data)]),
    ]


def _attacker(adversary: Adversary, data: Data) -> str:
    norm = f" in the {adversary.norm or 'l2'} norm" if isinstance(data, Samples | Grid) else ""
    if isinstance(adversary, Ball):
        reach = "up to" if adversary.closed else "less than"
        return f"may move each point by {reach} {adversary.eps:.12g}{norm}"
    if isinstance(adversary, TransportCost):
        return f"pays distance^{adversary.power:g} / {adversary.tau:.12g}{norm} for a move"
    return "pays a custom cost for a move"


def _objective(statement: Statement) -> str:
    if not isinstance(statement, Training):
        return f"denoising objective (tv_weight {statement.tv_weight:g})"
    if statement.ratio != 1:
        return f"clean error plus {statement.tv_weight:g} times the total variation"
    if statement.space.has_costs:
        return "error under attack, less what the attacker pays,"
    return "error under attack" if statement.loss.is_error_rate else "cross-entropy under attack"


def solution_lines(solution: Solution) -> list[str]:
    statement, space = solution.statement, solution.statement.space
    lines = [f"Attacker: {_attacker(space.adversary, space.data)}."]
    caps = statement.caps if isinstance(statement, Training) else ()
    for cap in caps:
        capped = f"of class {cap.label} under" if isinstance(cap, MaxClassError) else "without"
        lines.append(f"Cap: the error {capped} attack is at most {cap.limit:g}.")
    who = "classifier" if isinstance(statement, Training) else "function"
    low, high = round_text(solution.lower, 9, up=False), round_text(solution.upper, 9, up=True)
    whose = f"{who} that meets the caps" if caps else who
    lines += ["", f"The {_objective(statement)} of every {whose} is at least {low}."]
    if math.isinf(solution.upper):
        lines.append(f"No {whose} was found.")
    else:
        hard = "hard " if isinstance(solution, HardSolution) else ""
        lines.append(f"The {hard}{who} that was found reaches {high}.")
    if isinstance(solution, TrainingSolution) and space.has_costs:
        lines.append(
            f"The attack forces an error of {solution.error:.6g}, "
            f"and pays {solution.transport_cost:.6g}."
        )
    if isinstance(statement, Training) and isinstance(space.data, Samples):
        is_error = statement.loss.is_error_rate and statement.ratio == 1 and not space.has_costs
        if is_error and solution.certified:
            n, equal = len(space.data.X), np.ptp(space.data.weights) == 0
            share = f"the {n:,} rows, or {round(solution.upper * n, 2):,.10g}"
            lines.append(f"That is {solution.upper:.2%} of {share if equal else 'the weight'}.")
        lines.append(
            "This is the floor on these rows. The population's can be far higher, and this "
            "classifier need not be robust on new data."
        )
    return [*lines, "", *str(solution.certificate).splitlines()]


def bracket_record(solution: Solution) -> dict[str, Any]:
    names = ("lower", "upper", "gap", "certified", "solver")
    return {name: getattr(solution, name) for name in names}


def solution_record(solution: Solution) -> dict[str, Any]:
    statement, certificate = solution.statement, solution.certificate
    adversary = statement.space.adversary
    problem = {k: v for k, v in vars(adversary).items() if k not in ("precision", "cost")}
    if isinstance(statement.space.data, Samples | Grid):
        problem["norm"] = adversary.norm or "l2"
    problem["tv_weight"] = statement.tv_weight
    if isinstance(statement, Training):
        problem |= {"loss": statement.loss.name, "caps": [vars(cap) for cap in statement.caps]}
    record = bracket_record(solution)
    if isinstance(solution, TrainingSolution) and statement.space.has_costs:
        record |= {"error": solution.error, "transport_cost": solution.transport_cost}
    return record | {
        "tol": solution.tol,
        "slack": certificate.slack,
        "checks": [vars(check) | {"passed": check.passed} for check in certificate.checks],
        "problem": problem,
        "data": data_record(statement.space.data),
        "seconds": solution.timings._asdict(),
    }


def curve_lines(solutions: Sequence[Solution]) -> list[str]:
    rows = [("eps", "lower", "upper", "certified")] + [
        (
            f"{s.statement.space.eps:.6g}",
            round_text(s.lower, 8, up=False),
            round_text(s.upper, 8, up=True),
            "yes" if s.certified else "NO",
        )
        for s in solutions
    ]
    statement = solutions[0].statement
    norm = statement.space.adversary.norm or "l2"
    title = f"The least {_objective(statement)} of any classifier, in the {norm} norm:"
    return [title, *("  {:<12}{:<15}{:<15}{}".format(*row) for row in rows)]


def curve_notes(solutions: Sequence[Solution]) -> list[str]:
    """The certificates' notes that are about more than one radius, or about an open bracket."""
    counts = Counter(note for s in solutions for note in s.certificate.notes)
    doubts = {note for s in solutions if not s.certified for note in s.certificate.notes}
    return [note for note, count in counts.items() if count > 1 or note in doubts]


class ProgressLine:
    """One line on standard error that is redrawn in place, if that is a terminal."""

    def __init__(self, text: str) -> None:
        self.text, self.done = text, 0.0
        self._start, self._shown = time.perf_counter(), ""

    def __enter__(self) -> "ProgressLine":
        self.draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")

    def draw(self) -> None:
        filled = round(20 * min(max(self.done, 0), 1))
        self._show(f"[{'#' * filled:-<20}] {time.perf_counter() - self._start:.0f} s  {self.text}")

    def _show(self, line: str) -> None:
        if line != self._shown and sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            click.echo(f"\r\x1b[K{line[:width]}", nl=False, err=True)
            self._shown = line
