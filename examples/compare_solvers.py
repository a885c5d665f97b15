"""Solvers on the catalogue, on a problem of one's own and on growing data: tables and plots."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import advtv_cvx as atv
from examples._output import output
from problems import catalogue, moons_grid, moons_samples


def chambolle_pock(problem: Any, every: int = 100) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Minimise the clean risk + eps TV over u, of shape nodes x classes. It never ends."""
    require_plain_training(problem)
    space = problem.space
    eps, arcs, mass = space.eps, space.arcs, space.sources.mass[space.arcs.source]
    # A node may have no mass of its own, so it weighs what the arcs at either end of it do.
    ends = np.concatenate([arcs.node, space.sources.home[arcs.source]])
    weight = np.bincount(ends, np.tile(mass, 2), space.n_nodes)
    weight[weight == 0] = 1  # no arc reads it
    norm = atv.gradient_norm(space, by_class=True, arc_weights=mass, node_weights=weight)
    step = 0.99 / (norm or 1)
    u = np.full((space.n_nodes, space.n_classes), 1 / space.n_classes)
    psi = atv.project_walk(np.zeros(space.n_arcs), space)
    for count in itertools.count(1):
        field = atv.walk_field(psi, space, by_class=True)
        descent = space.masses.T / eps + atv.nonlocal_divergence(field, space, by_class=True)
        before, u = u, project_rows(u + step * descent / weight[:, None])
        psi = atv.project_walk(psi - step * atv.nonlocal_gradient(2 * u - before, space), space)
        if count % every == 0:
            yield u, psi


def project_rows(u: np.ndarray) -> np.ndarray:
    """The nearest rows that are non-negative and sum to 1."""
    excess = np.cumsum(-np.sort(-u, axis=1), axis=1) - 1
    return np.maximum(u - (excess / np.arange(1, u.shape[1] + 1)).max(axis=1, keepdims=True), 0)


def require_plain_training(problem: Any) -> None:
    """``compare`` turns a NotImplementedError into a row that is refused."""
    if not isinstance(problem, atv.AdversarialTraining):
        raise NotImplementedError("It takes only adversarial training.")
    has_extras = problem.constraints or problem.tv_weight is not None
    if has_extras or problem.loss != "zero_one" or not isinstance(problem.adversary, atv.Ball):
        raise NotImplementedError("It takes only the 0-1 loss against a ball, with no caps.")


def own_problem() -> cp.Problem:
    """The robust error on a grid, for a classifier that may say "class 1" on a third of it."""
    space = atv.discretize(moons_grid.grid(24), atv.Ball(2 / 24))
    u = cp.Variable(space.n_nodes)
    clean_risk = space.masses[0] @ u + space.masses[1] @ (1 - u)
    objective = clean_risk + space.eps * atv.nonlocal_tv(u, space)
    return cp.Problem(cp.Minimize(objective), [u >= 0, u <= 1, cp.mean(u) <= 1 / 3])


SOLVERS = {
    "Clarabel": "CLARABEL",
    "SCS 1e-4": ("SCS", {"eps_abs": 1e-4, "eps_rel": 1e-4}),
    "SCS 1e-8": ("SCS", {"eps_abs": 1e-8, "eps_rel": 1e-8}),
    "HiGHS simplex": ("HIGHS", {"highs_options": {"solver": "simplex"}}),
    "HiGHS PDLP": ("HIGHS", {"highs_options": {"solver": "pdlp"}}),
    "flow": "flow",
    "primal_dual": "primal_dual",
    "Chambolle-Pock": chambolle_pock,
}
SIZES = ["small", "medium", "large"]
POINTS = [300, 1_000, 3_000, 10_000, 30_000]
MEMORY_MB = 4000 if sys.platform == "linux" else None
HISTORY_OF = "moons grid 64"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES[:2])
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    parser.add_argument("--points", nargs="+", type=int, default=POINTS, help="of the growing data")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--time-limit", type=float, default=3, help="seconds for each run")
    parser.add_argument("--history-of", default=HISTORY_OF, help="the problem whose gaps are drawn")
    parser.add_argument("--pictures", type=Path, help="another folder for the plots, such as docs")
    return parser.parse_args()


def catalogue_problems(sizes: list[Any]) -> dict[str, Any]:
    problems = {}
    for case in catalogue(*sizes):
        try:
            problems[case.name] = case.build()
        except FileNotFoundError as error:
            print(f"Leaving out {case.name}. {error}")
    return problems


def compare(name: str, problems: dict[str, Any], options: argparse.Namespace) -> atv.Comparison:
    """Print the table, and write it in each format."""
    print(f"Solving {len(problems)} problems, in up to {options.time_limit:g} s a run.", flush=True)
    comparison = atv.compare(
        problems,
        {label: SOLVERS[label] for label in options.solvers},
        repeats=options.repeats,
        time_limit=options.time_limit,
        memory_limit=MEMORY_MB,
    )
    print(comparison)
    comparison.to_csv(output(f"{name}.csv"))
    comparison.to_markdown(output(f"{name}.md"))
    comparison.to_latex(output(f"{name}.tex"), longtable=True)
    output(f"{name}.json").write_text(comparison.to_json())
    return comparison


def main() -> None:
    options = parse_options()
    problems = catalogue_problems(options.sizes) | {"own problem": own_problem()}
    family = {f"{n} points": moons_samples.problem(n) for n in options.points}
    comparison = compare("comparison", problems, options)
    scaling = compare("scaling", family, options)
    shown = options.history_of if options.history_of in problems else None
    plots = {
        "compare-profile.png": atv.plot_profile(comparison),
        "compare-history.png": atv.plot_history(comparison, shown),
        "compare-scaling.png": atv.plot_scaling(scaling),
    }
    for name, ax in plots.items():
        ax.figure.savefig(options.pictures / name if options.pictures else output(name), dpi=110)
        plt.close(ax.figure)


if __name__ == "__main__":
    main()
