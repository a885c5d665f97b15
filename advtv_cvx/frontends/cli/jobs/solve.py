"""``advtv solve``."""

import math
import time
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import advtv_cvx as atv
from advtv_cvx._progress_bar import ProgressBar
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.formulations.statuses import bracket_status
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.cli import summary
from advtv_cvx.frontends.cli.background import Background, Ending, in_background
from advtv_cvx.frontends.cli.companions import Companions
from advtv_cvx.frontends.cli.printout import Printout
from advtv_cvx.frontends.cli.records import solution_record
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.frontends.cli.terminal import INCOMPLETE
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.model.validation import seconds
from advtv_cvx.results.files.solution_file import save
from advtv_cvx.results.solution import TrainingSolution

if TYPE_CHECKING:
    from advtv_cvx.formulations.training import AdversarialTraining

SHORT_DIGITS = 6
KEPT_FOR_FILES = 0.25  # of the time limit


def run(request: Request) -> bool:
    limit = seconds(request.time_limit)
    end = time.perf_counter() + limit
    attacker = request.attacker
    attacker.require_one_kind()
    if len(attacker.radii) > 1:
        raise ValueError("advtv solve takes one --eps. For several, use advtv curve.")
    dataset = request.dataset("out", "report", "blame", "attack")
    (adversary,) = attacker.adversaries(dataset).values()
    problem = request.problem(dataset.data, adversary)
    if request.population and request.reading.scales_by_data:
        raise ValueError("--population needs a scale that is fixed beforehand: --scale NUMBER.")
    has_files = request.report or request.blame or request.attack
    kept = KEPT_FOR_FILES * limit if has_files and math.isfinite(limit) else 0.0
    shared = [problem.statement, problem.statement.space, problem.data, dataset]
    with in_background(shared) as background:
        solution, ending = _solve_in_child(request, problem, background, end - kept)
        remarks = ending.explain(has_answer=solution is not None)
        assert solution is not None
        files = Companions(request, solution, dataset, remarks)
        _deliver(files, background, end)
    if solution.certified and files.left_out:
        raise SystemExit(INCOMPLETE)
    return solution.certified


def _deliver(files: Companions, background: Background, deadline: float) -> None:
    """The solution file comes first, and the bracket is printed whatever fails.

    Text need not wait for the other files. JSON does, to say what was left out of them.
    """
    request, solution = files.request, files.solution
    with ExitStack() as at_the_end:
        try:
            if request.out:
                is_scaled = request.reading.scale is not None
                save(solution, request.out, reading=request.reading.arguments(), scaled=is_scaled)
        finally:
            printout, record = _answer(request, solution, files.dataset, files.remarks)
            if not request.as_json:
                printout.show(record, as_json=False)
            at_the_end.callback(_finish, printout, record, files, background)
        with ProgressBar("writing") as bar:
            files.write(background, deadline, bar.draw)


def _finish(
    printout: Printout, record: dict[str, Any], files: Companions, background: Background
) -> None:
    printout.warn(files.notes)
    if files.request.as_json:
        ending = {"interrupted": background.interrupted, "left_out": files.left_out}
        printout.show(record | ending, as_json=True)


def _solve_in_child(
    request: Request, problem: "AdversarialTraining", background: Background, deadline: float
) -> tuple[TrainingSolution | None, Ending]:
    """The last solution that the child sent, and how its work ended."""
    latest: TrainingSolution | None = None

    def note(solution: TrainingSolution) -> None:
        nonlocal latest
        if request.population:  # refuses now, and not after the solve
            atv.population_lower_bound(solution, request.population)
        latest = solution
        bar.status = bracket_status(solution.lower, solution.upper, request.tol)

    time_left = max(deadline - time.perf_counter(), 0.0)
    work = partial(
        problem.solve, request.solver, tol=request.tol, time_limit=time_left, device=request.device
    )
    with ProgressBar("solving") as bar:
        ending = background.run(work, note, bar.draw)
    return ending.result or latest, ending


def _answer(
    request: Request, solution: TrainingSolution, dataset: Dataset, remarks: list[str]
) -> tuple[Printout, dict[str, Any]]:
    adversary = solution.statement.space.adversary
    printout = summary.about_data(dataset.data, dataset.notes, adversary)
    typed = request.attacker.as_typed(dataset, adversary)
    summary.add_solution(printout, solution, typed, dataset.places)
    record = solution_record(solution)
    if request.population:
        value = record["population_lower"] = atv.population_lower_bound(
            solution, request.population
        )
        bound = partial(round_text, digits=SHORT_DIGITS)
        printout.add_notes([wording.about_population(value, request.population, bound)])
    solver = solution.solver or request.solver
    printout.add_figures([f"Solver: {solver}, {solution.timings.total:.2f} s."])
    printout.warn(remarks)
    return printout, record
