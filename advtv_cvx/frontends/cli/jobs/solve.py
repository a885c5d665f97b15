"""``advtv solve``."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import advtv_cvx as atv
from advtv_cvx._progress_bar import ProgressBar
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.formulations.statuses import bracket_status
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.cli import outputs, summary
from advtv_cvx.frontends.cli.background import Ending, run_in_child
from advtv_cvx.frontends.cli.records import solution_record
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.files.solution_file import save
from advtv_cvx.results.solution import TrainingSolution

if TYPE_CHECKING:
    from advtv_cvx.formulations.training import AdversarialTraining

SHORT_DIGITS = 6


def run(request: Request) -> bool:
    attacker = request.attacker
    attacker.require_one_kind()
    if len(attacker.radii) > 1:
        raise ValueError("advtv solve takes one --eps. For several, use advtv curve.")
    dataset = request.dataset("out", "report", "blame", "attack")
    (adversary,) = attacker.adversaries(dataset).values()
    problem = request.problem(dataset.data, adversary)
    if request.population and request.reading.scales_by_data:
        raise ValueError("--population needs a scale that is fixed beforehand: --scale NUMBER.")
    solution, ending = _solve_in_child(request, problem)
    remarks = ending.explain(has_answer=solution is not None)
    assert solution is not None
    if ending.interrupted and (request.blame or request.attack or request.report):
        remarks.append("After an interruption, --blame, --attack and --report are not written.")
    try:
        if request.out:
            is_scaled = request.reading.scale is not None
            save(solution, request.out, reading=request.reading.arguments(), scaled=is_scaled)
    finally:
        _show(request, solution, dataset, ending, remarks)
    if not ending.interrupted:
        outputs.write(request.blame, partial(_write_blame, solution, dataset))
        outputs.write(request.attack, partial(_write_attack, request, solution, dataset))
        outputs.write(request.report, partial(_write_report, request, solution, dataset, remarks))
    return solution.certified


def _solve_in_child(
    request: Request, problem: "AdversarialTraining"
) -> tuple[TrainingSolution | None, Ending]:
    """The last solution that the child sent, and how its work ended."""
    latest: TrainingSolution | None = None

    def note(solution: TrainingSolution) -> None:
        nonlocal latest
        if request.population:  # refuses now, and not after the solve
            atv.population_lower_bound(solution, request.population)
        latest = solution
        bar.status = bracket_status(solution.lower, solution.upper, request.tol)

    work = partial(problem.solve, request.solver, tol=request.tol, time_limit=request.time_limit)
    work = partial(work, device=request.device)
    shared = [problem.statement, problem.statement.space, problem.data]
    with ProgressBar("solving") as bar:
        ending = run_in_child(work, shared, note, bar.draw)
    return ending.result or latest, ending


def _show(
    request: Request,
    solution: TrainingSolution,
    dataset: Dataset,
    ending: Ending,
    remarks: list[str],
) -> None:
    adversary = solution.statement.space.adversary
    printout = summary.about_data(dataset.data, dataset.notes, adversary)
    typed = request.attacker.as_typed(dataset, adversary)
    summary.add_solution(printout, solution, typed, dataset.places)
    record = solution_record(solution) | {"interrupted": ending.interrupted}
    if request.population:
        value = record["population_lower"] = atv.population_lower_bound(
            solution, request.population
        )
        bound = partial(round_text, digits=SHORT_DIGITS)
        printout.add_notes([wording.about_population(value, request.population, bound)])
    solver = solution.solver or request.solver
    printout.add_figures([f"Solver: {solver}, {solution.timings.total:.2f} s."])
    printout.warn(remarks)
    printout.show(record, as_json=request.as_json)


def _write_blame(solution: TrainingSolution, dataset: Dataset, path: Path) -> None:
    atv.write_blame(solution, path, places=dataset.places)


def _write_attack(
    request: Request, solution: TrainingSolution, dataset: Dataset, path: Path
) -> None:
    from advtv_cvx.frontends.cli.attack_file import write_attack  # which loads pandas

    write_attack(solution.attack, dataset, request.attacker.in_file_units(dataset), path)


def _write_report(
    request: Request, solution: TrainingSolution, dataset: Dataset, remarks: list[str], path: Path
) -> None:
    from advtv_cvx.frontends.report import POPULATION_DELTA, write_report

    delta = request.population or POPULATION_DELTA
    adversary, units = solution.statement.space.adversary, None
    warnings = summary.data_warnings(dataset.data, adversary)
    if dataset.units and isinstance(dataset.data, Samples):
        typed = request.attacker.as_typed(dataset, adversary)
        units = FileUnits(dataset.units.restored(dataset.data), dataset.units.divisors, typed)
    write_report(
        solution,
        path,
        notes=[*dataset.notes, *warnings, *remarks],
        population=None if request.reading.scales_by_data else delta,
        places=dataset.places,
        units=units,
    )
