"""What each command does. A job returns whether its answer is certified."""

import json
import math
import shlex
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import advtv_cvx as atv
from advtv_cvx.certificates.certificate import allowed_gap, bracket_text, round_text
from advtv_cvx.frontends import cli_options, cli_outputs
from advtv_cvx.frontends import cli_summary as summary
from advtv_cvx.frontends.cli import in_command_words
from advtv_cvx.frontends.cli_child import Outcome, run_in_child
from advtv_cvx.frontends.datasets import (
    Dataset,
    Reading,
    read_dataset,
    refuse_idle_options,
    scaling_note,
)
from advtv_cvx.frontends.labels import find_label
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.caps import Cap
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES
from advtv_cvx.results.files.solution_file import SolutionFile, save
from advtv_cvx.results.solution import Solution, TrainingSolution

if TYPE_CHECKING:
    from advtv_cvx.formulations.training import AdversarialTraining

DEFAULT_SOLVERS = ["CLARABEL", "SCS", "HIGHS", "flow", "primal_dual"]


class Options(SimpleNamespace):
    """A command's options, by name."""

    @property
    def reading(self) -> Reading:
        return Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})

    @property
    def radii(self) -> list[float]:
        return list(dict.fromkeys(eps for group in self.eps for eps in group))

    @property
    def size_limit(self) -> float:
        return self.max_bytes or MAX_UNPACKED_BYTES

    @property
    def scales_by_data(self) -> bool:
        """Then the rows are no longer independent, and say nothing sure about the population."""
        return isinstance(self.scale, str)

    def dataset(self, *outputs: str) -> Dataset:
        """Read the data, once it is clear that these options' files can be written."""
        cli_outputs.check_outputs(self.file, {f"--{name}": getattr(self, name) for name in outputs})
        refuse_idle_options(self.file, self.reading)
        return read_dataset(self.file, self.reading, self.size_limit)


def solve(options: Options) -> bool:
    (adversary,) = _adversaries(options, [] if options.eps is None else [options.eps]).values()
    dataset = options.dataset("out", "report", "blame")
    problem = _problem(options, dataset, adversary)
    if options.population and options.scales_by_data:
        raise ValueError("--population needs a scale that is fixed beforehand: --scale NUMBER.")
    latest: list[TrainingSolution] = []

    def note(solution: TrainingSolution) -> None:
        if options.population:  # refuses now, and not after the solve
            atv.population_lower_bound(solution, options.population)
        latest[:] = [solution]
        # The bar counts the digits that the two bounds share.
        goal = allowed_gap(min(options.tol, 0.5), 0)
        line.done = math.log(min(max(solution.gap, goal), 1)) / math.log(goal)
        line.text = bracket_text(solution.lower, solution.upper, 6)

    work = partial(problem.solve, options.solver, tol=options.tol, time_limit=options.time_limit)
    shared = [problem.statement, problem.statement.space, dataset.data]
    with summary.ProgressLine("solving") as line:
        outcome = run_in_child(work, shared, note, line.draw)
    solution = outcome.result or (latest[0] if latest else None)
    remarks = _remarks(outcome, has_answer=solution is not None)
    assert solution is not None
    try:
        if options.out:
            save(solution, options.out, reading=options.reading.arguments())
    finally:
        _print_solution(options, solution, dataset, outcome, remarks)
    if not outcome.interrupted:
        cli_outputs.write(
            options.blame, partial(cli_outputs.write_blame_with_places, solution, dataset)
        )
        cli_outputs.write(options.report, partial(_report, options, solution, dataset, remarks))
    elif options.blame or options.report:
        click.echo("After an interruption, --blame and --report are not written.", err=True)
    return solution.certified


def _report(
    options: Options, solution: TrainingSolution, dataset: Dataset, remarks: list[str], path: Path
) -> None:
    from advtv_cvx.frontends.report import POPULATION_DELTA

    delta = options.population or POPULATION_DELTA
    atv.write_report(
        solution,
        path,
        notes=[*dataset.notes, *summary.data_warnings(dataset.data), *remarks],
        population=None if options.scales_by_data else delta,
        places=dataset.places,
    )


def _print_solution(
    options: Options,
    solution: TrainingSolution,
    data: Dataset,
    outcome: Outcome,
    remarks: list[str],
) -> None:
    notes = [*data.notes, *solution.certificate.notes, *remarks]
    record = {"interrupted": outcome.interrupted, "notes": notes}
    lines = [*summary.data_lines(data.data, data.notes), *summary.solution_lines(solution)]
    if options.population:
        bound = atv.population_lower_bound(solution, options.population)
        record["population_lower"] = bound
        lines.append(
            f"If the rows are independent draws and eps was fixed beforehand, the population's "
            f"optimum is at least {round_text(bound, 6, up=False)}, with confidence "
            f"{1 - options.population:.15g}."
        )
    if options.as_json:
        summary.say_json(summary.solution_record(solution) | record)
    else:
        solver = solution.solver or options.solver
        summary.say([*lines, f"Solver: {solver}, {solution.timings.total:.2f} s."])


def curve(options: Options) -> bool:
    dataset, radii = options.dataset("csv", "plot"), options.radii
    finished: list[TrainingSolution] = []

    def note(solution: TrainingSolution) -> None:
        from advtv_cvx.studies.radii import N_RADII

        finished.append(solution)
        line.done = len(finished) / (len(radii) or N_RADII)
        line.text = f"{len(finished)} radii solved"

    work = partial(
        atv.risk_curve,
        *(dataset.data, radii or None, options.norm or "l2"),
        closed=not options.is_open,
        **{name: getattr(options, name) for name in ("loss", "solver", "tol", "time_limit")},
    )
    with summary.ProgressLine("solving") as line:
        outcome = run_in_child(work, [dataset.data], note, line.draw)
    remarks = _remarks(outcome, has_answer=bool(outcome.result or finished))
    result = outcome.result
    if result is None:
        finished.sort(key=lambda solution: solution.statement.space.eps)
        done = np.array([solution.statement.space.eps for solution in finished])
        result = atv.RiskCurve(dataset.data, options.norm or "l2", done, tuple(finished))
    certified = not outcome.stopped and bool(result.certified.all())
    caveats = summary.curve_notes(result.solutions)
    if options.as_json:
        notes = [*dataset.notes, *caveats, *remarks]
        points = [{"eps": s.statement.space.eps} | summary.bracket_record(s) for s in result]
        summary.say_json(
            {"curve": points, "certified": certified, "interrupted": outcome.interrupted}
            | {"data": summary.data_record(dataset.data), "notes": notes}
        )
    else:
        lines = [*summary.curve_lines(result.solutions), *caveats]
        summary.say([*summary.data_lines(dataset.data, dataset.notes), "", *lines])
    cli_outputs.write(options.csv, lambda path: result.to_frame().to_csv(path, index=False))
    cli_outputs.write(
        options.plot, lambda path: cli_outputs.write_plot(atv.plot_risk_curve, result, path)
    )
    return certified


def compare(options: Options) -> bool:
    adversaries = _adversaries(options, options.radii)
    dataset = options.dataset("csv", "plot")
    problems = {name: _problem(options, dataset, one) for name, one in adversaries.items()}
    solvers = [name.strip() for group in options.solver for name in group.split(",")]
    solvers = list(dict.fromkeys(solvers or DEFAULT_SOLVERS))
    forms = ["primal", "dual"] if options.form == "both" else [options.form]
    lazy = [True, False] if options.rows == "both" else [options.rows == "lazy"]
    with summary.ProgressLine(f"{len(problems) * len(solvers) * len(forms) * len(lazy)} runs"):
        comparison = atv.compare(
            problems,
            solvers,
            forms=forms,
            lazy=lazy,
            **{name: getattr(options, name) for name in ("tol", "time_limit", "memory_limit")},
        )
    if options.as_json:
        summary.say_json(json.loads(comparison.to_json()))
        summary.say(dataset.notes, err=True)  # the list of runs has no place for them
    else:
        lines = str(comparison).splitlines()
        summary.say([*summary.data_lines(dataset.data, dataset.notes), "", *lines])
    cli_outputs.write(options.csv, comparison.to_csv)
    cli_outputs.write(
        options.plot, lambda path: cli_outputs.write_plot(atv.plot_profile, comparison, path)
    )
    return {run.problem for run in comparison.runs if run.certified} == set(problems)


def verify(options: Options) -> bool:
    given = options.reading.arguments()
    if given and options.data is None:
        raise ValueError(f"{given[0].partition('=')[0]} says how to read --data. Pass that too.")
    with summary.ProgressLine("checking"):
        stored = SolutionFile.read(options.file, options.size_limit)
        reading = _recorded_reading(options.file, stored.header.get("reading") or [], options)
        data, notes = None, _unchecked_reading(reading)
        if options.data is not None:
            dataset = read_dataset(options.data, reading, options.size_limit)
            source = shlex.join([str(options.data), *reading.arguments()])
            data, notes = dataset.data, [f"Compared with {source}", *dataset.notes]
        solution: Solution = stored.verified(data, options.tol, options.time_limit)
    remarks = tuple(map(in_command_words, solution.certificate.notes))
    solution = replace(solution, certificate=replace(solution.certificate, notes=remarks))
    if options.as_json:
        summary.say_json(summary.solution_record(solution) | {"notes": [*notes, *remarks]})
    else:
        lines = summary.data_lines(solution.statement.space.data, notes)
        summary.say([*lines, *summary.solution_lines(solution)])
    return solution.certified


def _unchecked_reading(reading: Reading) -> list[str]:
    notes = []
    if words := reading.arguments():
        notes.append(f"By the file's own record, the data was read with {shlex.join(words)}")
    if reading.scale is not None:
        notes.append(scaling_note(reading.scale))
    return notes


def _recorded_reading(path: Path, words: Any, options: Options) -> Reading:
    """The options that a file records, parsed like any others, with the user's own on top."""
    parser = cli_options.together(cli_options.label, cli_options.reading)(
        click.Command("reading", add_help_option=False)
    )
    try:
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise click.UsageError("The reading is not a list of options.")
        recorded = Options(**parser.make_context("reading", list(words)).params).reading
    except click.UsageError as error:
        raise ValueError(f"{path} is damaged or was altered. {error.format_message()}") from None
    own = {k: v for k, v in vars(options.reading).items() if v != getattr(Reading, k)}
    return replace(recorded, **own)


def _adversaries(options: Options, radii: list[float]) -> dict[str, Adversary]:
    if bool(radii) == (options.tau is not None):
        raise ValueError("Give the attacker either a radius, --eps E, or a cost, --tau T.")
    if radii:
        if options.power is not None:
            raise ValueError("--power goes with --tau, not with --eps.")
        closed = not options.is_open
        return {f"eps {eps}": atv.Ball(eps, norm=options.norm, closed=closed) for eps in radii}
    if options.is_open:
        raise ValueError("--open goes with --eps, not with --tau.")
    cost = atv.TransportCost(options.tau, power=options.power or 2, norm=options.norm)
    return {f"tau {options.tau}": cost}


def _problem(options: Options, dataset: Dataset, adversary: Adversary) -> "AdversarialTraining":
    labels = {str(label): label for label in dataset.data.classes.tolist()}
    caps: list[Cap] = []
    for name, limit in options.max_class_error:
        label = labels[find_label(name, list(labels), "--max-class-error")]
        caps.append(atv.MaxClassError(label, limit))
    if options.max_clean_error is not None:
        caps.append(atv.MaxCleanError(options.max_clean_error))
    return atv.AdversarialTraining(
        dataset.data, adversary, loss=options.loss, tv_weight=options.tv_weight, constraints=caps
    )


def _remarks(outcome: Outcome, *, has_answer: bool) -> list[str]:
    """Tell the user, on standard error, why the work fell short."""
    if not has_answer:
        raise click.ClickException(f"{outcome.stopped} There is no result yet.")
    stopped = [f"{outcome.stopped} These are the true bounds so far."] if outcome.stopped else []
    remarks = [in_command_words(remark) for remark in [*outcome.warnings, *stopped]]
    for remark in remarks:
        click.echo(remark, err=True)
    return remarks
