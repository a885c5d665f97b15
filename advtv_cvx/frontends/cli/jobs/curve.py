"""``advtv curve``."""

from functools import partial

import advtv_cvx as atv
from advtv_cvx._progress_bar import ProgressBar
from advtv_cvx.formulations.statuses import radii_status
from advtv_cvx.frontends.cli import outputs, summary
from advtv_cvx.frontends.cli.background import Ending, run_in_child
from advtv_cvx.frontends.cli.records import bracket_record
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.results.solution import TrainingSolution
from advtv_cvx.studies.curve import RiskCurve, risk_curve
from advtv_cvx.studies.radii import N_RADII


def run(request: Request) -> bool:
    dataset = request.dataset("csv", "plot")
    curve, ending = _curve_in_child(request, dataset)
    remarks = ending.explain(has_answer=len(curve) > 0)
    certified = not ending.stopped and bool(curve.certified.all())
    printout = summary.about_data(dataset.data, dataset.notes, curve[0].statement.space.adversary)
    typed = request.attacker.as_typed(dataset, request.attacker.limited(dataset))
    printout.add_figures(["", *summary.curve_lines(curve.solutions, typed)])
    printout.add_notes(summary.curve_notes(curve.solutions, dataset.places))
    printout.warn(remarks)
    record = {
        "curve": [{curve.parameter: _radius(each)} | bracket_record(each) for each in curve],
        "certified": certified,
        "interrupted": ending.interrupted,
        "data": dataset.data.record(),
    }
    printout.show(record, as_json=request.as_json)
    outputs.write(request.csv, lambda path: curve.to_frame().to_csv(path, index=False))
    outputs.write(request.plot, lambda path: outputs.write_plot(atv.plot_risk_curve, curve, path))
    return certified


def _curve_in_child(request: Request, dataset: Dataset) -> tuple[RiskCurve, Ending]:
    """The curve, or as much of it as was finished, and how the work ended."""
    data, radii = dataset.data, request.attacker.radii
    adversary = request.attacker.limited(dataset)
    finished: list[TrainingSolution] = []

    def note(solution: TrainingSolution) -> None:
        finished.append(solution)
        bar.status = radii_status(len(finished), len(radii) or N_RADII)

    work = partial(
        risk_curve,
        data,
        radii or None,
        adversary=adversary,
        loss=request.loss,
        solver=request.solver,
        tol=request.tol,
        time_limit=request.time_limit,
        device=request.device,
    )
    with ProgressBar("solving") as bar:
        ending = run_in_child(work, [data], note, bar.draw)
    if ending.result is not None:
        return ending.result, ending
    return RiskCurve.through(data, adversary.norm, sorted(finished, key=_radius)), ending


def _radius(solution: TrainingSolution) -> float:
    return solution.statement.space.eps
