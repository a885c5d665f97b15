"""``advtv compare``."""

import advtv_cvx as atv
from advtv_cvx._progress_bar import ProgressBar
from advtv_cvx.frontends.cli import outputs, summary
from advtv_cvx.frontends.cli.options import DEFAULT_SOLVERS
from advtv_cvx.frontends.cli.request import Request

FORMS = {"primal": ["primal"], "dual": ["dual"], "both": ["primal", "dual"]}
LAZINESS = {"lazy": [True], "complete": [False], "both": [True, False]}


def run(request: Request) -> bool:
    request.attacker.require_one_kind()
    dataset = request.dataset("csv", "plot")
    adversaries = request.attacker.adversaries(dataset)
    problems = {name: request.problem(dataset.data, one) for name, one in adversaries.items()}
    named = [name.strip() for group in request.solver for name in group.split(",")]
    solvers = list(dict.fromkeys(named or DEFAULT_SOLVERS))
    forms, lazy = FORMS[request.form], LAZINESS[request.rows]
    n_runs = len(problems) * len(solvers) * len(forms) * len(lazy)
    with ProgressBar(f"{n_runs} runs") as bar:
        bar.draw()
        comparison = atv.compare(
            problems,
            solvers,
            forms=forms,
            lazy=lazy,
            tol=request.tol,
            time_limit=request.time_limit,
            memory_limit=request.memory_limit,
        )
    printout = summary.about_data(dataset.data, dataset.notes, next(iter(adversaries.values())))
    printout.add_figures(["", *str(comparison).splitlines()])
    printout.show([row._asdict() for row in comparison.runs], as_json=request.as_json)
    outputs.write(request.csv, comparison.to_csv)
    outputs.write(request.plot, lambda path: outputs.write_plot(atv.plot_profile, comparison, path))
    return {row.problem for row in comparison.runs if row.certified} == set(problems)
