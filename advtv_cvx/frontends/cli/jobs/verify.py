"""``advtv verify``."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from advtv_cvx._progress_bar import ProgressBar
from advtv_cvx.frontends.cli import options, summary
from advtv_cvx.frontends.cli.mending import read_or_explain
from advtv_cvx.frontends.cli.records import solution_record
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.scaling import scaling_note
from advtv_cvx.results.files.solution_file import SolutionFile
from advtv_cvx.results.solution import Solution


def run(request: Request) -> bool:
    given = request.reading.options()
    if given and request.data is None:
        raise ValueError(f"{given[0]} says how to read --data. Pass that too.")
    with ProgressBar("checking") as bar:
        bar.draw()
        solution, notes = _verified(request)
    space = solution.statement.space
    printout = summary.about_data(space.data, notes, space.adversary)
    summary.add_solution(printout, solution)
    printout.show(solution_record(solution), as_json=request.as_json)
    return solution.certified


def _verified(request: Request) -> tuple[Solution, list[str]]:
    """The rechecked solution, and notes on where its data came from."""
    stored = SolutionFile.read(request.file, request.size_limit)
    recorded = _recorded_reading(request.file, stored.header.get("reading") or [])
    reading = replace(recorded, **request.reading.given())  # the user's own options go on top
    if request.data is None:
        data, notes = None, _unchecked_reading(reading)
    else:
        typed = request.reading.arguments()
        implied = [word for word in reading.arguments() if word not in typed]
        dataset = read_or_explain(request.data, reading, request.size_limit, implied=implied)
        source = shlex.join([str(request.data), *reading.arguments()])
        data, notes = dataset.data, [f"Compared with {source}", *dataset.notes]
    solution = stored.verified(data, request.tol, request.time_limit)
    if reading.scale is not None and "bounds" in solution.statement.space.adversary.record():
        notes.append("The attacker's bounds are shown in the scaled units too.")
    return solution, notes


def _unchecked_reading(reading: Reading) -> list[str]:
    notes = []
    if words := reading.arguments():
        notes.append(f"By the file's own record, the data was read with {shlex.join(words)}")
    if reading.scale is not None:
        notes.append(scaling_note(reading.scale))
    return notes


def _recorded_reading(path: Path, words: Any) -> Reading:
    """The options that a file records, parsed like any others."""
    add_options = options.together(options.label, options.reading)
    parser = add_options(click.Command("reading", add_help_option=False))
    try:
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise click.UsageError("The reading is not a list of options.")
        return Request(**parser.make_context("reading", list(words)).params).reading
    except click.UsageError as error:
        raise ValueError(f"{path} is damaged or was altered. {error.format_message()}") from None
