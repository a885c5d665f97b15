"""``advtv compare``."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import click

import advtv_cvx as atv
from advtv_cvx._text import counted
from advtv_cvx.frontends.cli import outputs, summary
from advtv_cvx.frontends.cli.background import stopping_at_sigterm
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.frontends.cli.solver_settings import by_label
from advtv_cvx.frontends.plots.solver_lines import FIGURE_SIZE
from advtv_cvx.studies.comparison import Comparison, run_record

FORMS = {"primal": ["primal"], "dual": ["dual"], "both": ["primal", "dual"]}
LAZINESS = {"lazy": [True], "complete": [False], "both": [True, False]}
OUTPUTS = ("csv", "markdown", "latex", "plot", "plot_history", "plot_scaling")


def run(request: Request) -> bool:
    request.attacker.require_one_kind()
    solvers, radii = by_label(chain(*request.solver)), request.attacker.radii
    if request.plot_scaling and len(radii) < 2:
        raise ValueError("--plot-scaling draws time against eps. Give several, as --eps 0.1,0.2.")
    dataset = request.dataset(*OUTPUTS)
    adversaries = request.attacker.adversaries(dataset)
    problems = {name: request.problem(dataset.data, one) for name, one in adversaries.items()}
    comparison, is_whole = _compare(request, problems, solvers)
    printout = summary.about_data(dataset.data, dataset.notes, next(iter(adversaries.values())))
    printout.add_figures(["", *str(comparison).splitlines()])
    if not is_whole:
        printout.warn([f"Interrupted after {counted(len(comparison.runs), 'row')}."])
    printout.show([run_record(row) for row in comparison.runs], as_json=request.as_json)
    _write(request, comparison, dict(zip(problems, radii, strict=False)))
    return is_whole and {row.problem for row in comparison.runs if row.certified} == set(problems)


def _compare(request: Request, problems: Any, solvers: Any) -> tuple[Comparison, bool]:
    """The rows that were finished, and whether that is all of them."""
    try:
        with stopping_at_sigterm():
            return atv.compare(
                problems,
                solvers,
                repeats=request.repeats,
                forms=FORMS[request.form],
                lazy=LAZINESS[request.rows],
                tol=request.tol,
                time_limit=request.time_limit,
                memory_limit=request.memory_limit,
            ), True
    except KeyboardInterrupt as interrupt:
        finished = getattr(interrupt, "solution", None)
        if finished is None or not finished.runs:
            raise click.ClickException("Interrupted. There is no result yet.") from None
        return finished, False


def _write(request: Request, comparison: Comparison, radii: dict[str, float]) -> None:
    def picture(draw: Callable[..., Any]) -> Callable[..., None]:
        return partial(outputs.write_plot, draw, comparison, size=FIGURE_SIZE)

    def time_against_eps(comparison: Comparison, ax: Any) -> None:
        atv.plot_scaling(comparison, radii, ax).set_xlabel("eps")

    outputs.write(request.csv, comparison.to_csv)
    outputs.write(request.markdown, comparison.to_markdown)
    outputs.write(request.latex, comparison.to_latex)
    outputs.write(request.plot, picture(atv.plot_profile))
    outputs.write(request.plot_history, picture(atv.plot_history))
    outputs.write(request.plot_scaling, picture(time_against_eps))
