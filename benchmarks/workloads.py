"""The jobs, the baseline of each, and the targets. A side gets arrays, and returns its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import advtv_cvx as atv
from benchmarks import baselines, blame, restoration, stalls, tables
from problems import mnist, moons_grid, moons_samples

# On these problems it is quicker than Clarabel's default choice, so the baselines get it too.
QDLDL = {"direct_solve_method": "qdldl"}
RADII = np.linspace(0.2, 4, 20)


@dataclass(frozen=True)
class Side:
    name: str
    arrays: Callable[[], tuple]
    run: Callable
    warm_up: Callable[[], tuple] | None = None  # smaller arrays, to load the code with
    patience: float = 90  # seconds, after which it is stopped
    is_released: bool = False  # run it on the released commit


@dataclass(frozen=True)
class Workload:
    """``speedup`` is the least baseline time over ours that meets the target."""

    key: str
    title: str
    ours: Side
    baselines: tuple[Side, ...] = ()
    speedup: float | None = None
    same_answer: bool = True


def grid(n, radius, classes=2):
    masses = moons_grid.grid(n).masses
    if classes == 3:  # a bar across both moons
        x = (np.arange(n) + 0.5) / n
        along = np.exp(-((x[:, None] - np.linspace(0.2, 0.8, 40)) ** 2) / (2 * 0.07**2))
        bar = np.outer(np.exp(-((x - 0.5) ** 2) / (2 * 0.07**2)), along.sum(axis=1))
        masses = np.array([*masses, bar / bar.sum() / 2])
    return masses, radius


def moons(n):
    return *moons_samples.arrays(n), 0.1


def digits(classes, per_class, eps):
    return *mnist.arrays(classes, per_class), eps


def largest_eps(X, y, risk):
    return atv.largest_eps(atv.Samples(X, y), risk)


def at_largest_eps(classes, per_class, risk):
    X, y, _ = digits(classes, per_class, risk)
    return X, y, largest_eps(X, y, risk).lower


def small_digits():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X / 16, y, 0.5


def _grid_and_ball(masses, radius):
    n = masses.shape[1]
    return atv.Grid(masses, 1 / n), atv.Ball(radius / n)


def on_grid(masses, radius, **options):
    return atv.AdversarialTraining(*_grid_and_ball(masses, radius)).solve(**options)


def on_samples(X, y, eps, norm="l2", **options):
    return atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(eps, norm=norm)).solve(**options)


def unseeded(masses, radius):
    return on_grid(masses, radius, solver="CLARABEL", assist=False)


def own_capped_problem(masses, radius):
    import cvxpy as cp

    space = atv.discretize(*_grid_and_ball(masses, radius))
    u = cp.Variable(space.n_nodes)
    first = space.sources.mass * (space.sources.label == 0)
    cap = first @ (1 - atv.c_transform(u, space)) <= 0.16 * first.sum()
    objective = atv.clean_risk(u, space) + space.eps * atv.nonlocal_tv(u, space)
    return atv.solve(cp.Problem(cp.Minimize(objective), [u >= 0, u <= 1, cap]), "CLARABEL")


def _noisy(masses):
    return (masses[1] > masses[0]) + 0.3 * np.random.default_rng(0).normal(size=masses.shape[1:])


def denoise(masses, radius, **options):
    return atv.Denoising(*_grid_and_ball(masses, radius), _noisy(masses), 0.02).solve(**options)


def denoise_by_hand(masses, radius):
    options = {"signal": _noisy(masses), "tv_weight": 0.02, **QDLDL}
    return baselines.every_arc(masses, radius, "CLARABEL", **options)


def curve(X, y, _):
    return atv.risk_curve(atv.Samples(X, y), RADII)[-1]


def separate_solves(X, y, _):
    for eps in RADII:
        solution = on_samples(X, y, eps)
    return solution


def by_hand(name, arrays, solver, classes=2, patience=90, **options):
    run = partial(baselines.every_arc, solver=solver, **options)
    return Side(
        f"CVXPY with every move listed, {name}", arrays, run, partial(grid, 8, 1, classes), patience
    )


def ours(arrays, run, warm_up=None, **options):
    return Side("advtv_cvx", arrays, partial(run, **options), warm_up, patience=200)


grid64, grid128, grid256 = (partial(grid, *size) for size in [(64, 4), (128, 8), (256, 8)])
three = partial(grid, 128, 8, classes=3)
moons200k, few_moons = partial(moons, 200_000), partial(moons, 20_000)
loans300k, few_loans = partial(tables.loans, 300_000), partial(tables.loans, 20_000)
pair, few_pair = partial(digits, (3, 7), None, 3.8), partial(digits, (3, 7), 1000, 3.8)
ten, few_ten = partial(digits, range(10), 1000, 3.5), partial(digits, range(10), 150, 3.5)
all_ten = partial(digits, range(10), None, 3.0)
faiss_on_mnist = Side(
    "FAISS, only listing the close pairs of all MNIST at eps 3",
    all_ten,
    baselines.pairs_alone,
    few_ten,
)
denoising_by_hand = Side(
    "CVXPY with every move listed, Clarabel", grid64, denoise_by_hand, partial(grid, 8, 1)
)
pdlp = {"solver": "pdlp", "kkt_tolerance": 1e-4}


def explained(key, what, of="moons", **parts):
    rows, solve, named = {
        "moons": (moons, on_samples, "points of two moons"),
        "loans": (tables.loans, tables.with_box, "loans"),
        "wide": (tables.loans, tables.with_wide_box, "loans that all have thrice the budgets"),
    }[of]
    large, small = partial(rows, 1_000_000), partial(rows, 20_000)
    solved = [partial(blame.solved, arrays, solve) for arrays in (large, small)]
    side = ours(solved[0], blame.explain, solved[1], **parts)
    title = f"{what}, for a million {named}"
    return Workload(key, title, side, (Side("the solve that it explains", large, solve, small),), 1)


def restored(term, n, speedup, solvers, tol=1e-6):
    arrays, small = (partial(restoration.damaged, size, term) for size in (n, 8))
    options = {
        "CLARABEL": QDLDL | dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tol),
        "SCS": {"eps_abs": tol, "eps_rel": tol},
    }
    runs = {name: partial(restoration.by_hand, solver=name, **options[name]) for name in solvers}
    return Workload(
        f"{term.lower()}{n}",
        f"{restoration.JOBS[term]} in a {n}² image, to a gap of {tol:g}",
        ours(arrays, restoration.with_atom, partial(restoration.damaged, 50, term), tol=tol),
        tuple(
            Side(f"CVXPY with every move listed, {name}", arrays, run, small)
            for name, run in runs.items()
        ),
        speedup,
        same_answer=tol <= 1e-6,
    )


def swept(term, n):
    arrays, small = (partial(restoration.damaged, size, term) for size in (n, 8))
    return Workload(
        f"sweep{n}",
        f"{restoration.JOBS[term]} in a {n}² image, for ten weights of the TV in turn",
        ours(arrays, restoration.sweep, small),
        (Side("ours, solving each from scratch", arrays, restoration.separate_solves, small),),
        3,
    )


def against_named(key, title, arrays, run, solvers):
    named = (
        Side(f"ours, told to use {name}", arrays, partial(run, solver=name)) for name in solvers
    )
    return Workload(key, title, ours(arrays, run), tuple(named), 1 / 1.5)


WORKLOADS = [
    Workload(
        "clarabel",
        "Two moons on a 64² grid, radius 4 cells, through Clarabel",
        ours(grid64, on_grid, solver="CLARABEL"),
        (by_hand("Clarabel", grid64, "CLARABEL", **QDLDL),),
        20,
    ),
    Workload(
        "default",
        "Two moons on a 64² grid, radius 4 cells",
        ours(grid64, on_grid),
        (by_hand("HiGHS", grid64, "HIGHS"),),
        100,
    ),
    Workload(
        "capped",
        "Two moons on a 64² grid with a cap on one class's error, through Clarabel",
        ours(grid64, own_capped_problem),
        (
            by_hand("Clarabel", grid64, "CLARABEL", cap=0.16, **QDLDL),
            by_hand(
                "Clarabel with its default settings", grid64, "CLARABEL", cap=0.16, patience=60
            ),
        ),
        20,
    ),
    *(restored(term, 64, 2, ["CLARABEL"]) for term in restoration.TERMS),
    *(restored(term, 256, 5, ["SCS", "CLARABEL"], 1e-4) for term in restoration.TERMS),
    swept("Huber", 64),
    Workload(
        "denoise-clarabel",
        "`Denoising` of a signal on the 64² moons grid, through Clarabel",
        ours(grid64, denoise, solver="CLARABEL"),
        (denoising_by_hand,),
        5,
    ),
    Workload(
        "denoise",
        "`Denoising` of a signal on the 64² moons grid",
        ours(grid64, denoise),
        (denoising_by_hand,),
        100,
    ),
    Workload(
        "seeded",
        "Two moons on a 128² grid, radius 8 cells, through Clarabel",
        ours(grid128, on_grid, grid64, solver="CLARABEL"),
        (
            Side(
                "ours, with Clarabel left to find the moves that matter", grid128, unseeded, grid64
            ),
        ),
        4,
    ),
    Workload(
        "grid256",
        "Two moons on a 256² grid, radius 8 cells",
        ours(grid256, on_grid, grid64),
        (
            Side(
                "OR-Tools' maximum flow with every move listed",
                grid256,
                baselines.grid_max_flow,
                partial(grid, 8, 1),
            ),
        ),
        20,
    ),
    Workload(
        "grid1024",
        "Two moons on a 1024² grid, radius 16 cells",
        ours(partial(grid, 1024, 16), on_grid, grid64),
        (
            Side(
                "ours on a tenth of the cells, at the same eps",
                partial(grid, 324, 324 / 64),
                on_grid,
                grid64,
            ),
        ),
        1 / 20,
        same_answer=False,
    ),
    Workload(
        "three",
        "Two moons and a third class on a 128² grid, radius 8 cells, to a gap of 1e-4",
        ours(three, on_grid, three, tol=1e-4),
        (
            by_hand("SCS", three, "SCS", 3, 45, eps_abs=1e-4, eps_rel=1e-4),
            by_hand("PDLP", three, "HIGHS", 3, 45, highs_options=pdlp),
        ),
        5,
    ),
    against_named(
        "clean-cap",
        "3,000 unevenly weighted points of three classes, allowing no error without attack",
        partial(stalls.weighted_blobs, 3000),
        stalls.with_no_clean_error,
        ["CLARABEL", "HIGHS", "primal_dual"],
    ),
    against_named(
        "class-cap",
        "Two Gaussians on a 64² grid, with one class's error capped at 1e-4",
        partial(stalls.two_gaussians, 64),
        stalls.with_class_cap,
        ["CLARABEL", "HIGHS", "primal_dual", "flow"],
    ),
    Workload(
        "moons200k",
        "200,000 points of two moons in the plane, eps 0.1",
        ours(moons200k, on_samples, few_moons),
        (
            Side(
                "a k-d tree for the close pairs, then OR-Tools' maximum flow",
                moons200k,
                baselines.tree_pairs_max_flow,
                few_moons,
            ),
        ),
        5,
    ),
    Workload(
        "moons1m",
        "A million points of two moons in the plane, eps 0.1",
        ours(partial(moons, 1_000_000), on_samples, few_moons),
        (Side("ours on a tenth of the points", partial(moons, 100_000), on_samples, few_moons),),
        1 / 20,
        same_answer=False,
    ),
    Workload(
        "loans300k",
        "A table of 300,000 loans, where the bad ones have a budget for each column",
        ours(loans300k, tables.with_box, few_loans),
        (
            Side(
                "a k-d tree for the close pairs, then OR-Tools' maximum flow",
                loans300k,
                tables.tree_pairs_max_flow,
                few_loans,
            ),
        ),
        3,
    ),
    Workload(
        "loans1m",
        "A table of a million loans, where the bad ones have a budget for each column",
        ours(partial(tables.loans, 1_000_000), tables.with_box, few_loans),
    ),
    Workload(
        "mnist37",
        "All MNIST images of 3 and 7, eps 3.8",
        ours(pair, on_samples, few_pair),
        (
            Side(
                "scikit-learn for the close pairs, then OR-Tools' maximum flow",
                pair,
                baselines.radius_graph_max_flow,
                few_pair,
            ),
        ),
        2,
    ),
    explained("blame", "The table of `blame`", table=True),
    explained("report", "The HTML report", report=True),
    explained("blame-report", "`blame` and then the report", table=True, report=True),
    explained("blame-loans", "The table of `blame`", of="loans", table=True),
    explained("blame-wide", "The table of `blame`", of="wide", table=True),
    explained("report-loans", "The HTML report", of="loans", report=True),
    Workload(
        "curve",
        "`risk_curve` at 20 radii up to 4, for all MNIST images of 3 and 7",
        ours(pair, curve, few_pair),
        (Side("ours, solving each from scratch", pair, separate_solves, few_pair),),
        4,
    ),
    *(
        Workload(
            f"largest-eps{risk}",
            f"`largest_eps` for a risk of {risk}, on 10,000 MNIST images",
            ours(
                partial(digits, range(10), 1000, risk),
                largest_eps,
                partial(digits, range(10), 150, risk),
            ),
            (
                Side(
                    "one solve of ours at the eps that it finds",
                    partial(at_largest_eps, range(10), 1000, risk),
                    on_samples,
                    few_ten,
                ),
            ),
            1 / 3,
            same_answer=False,
        )
        for risk in (0.01, 0.1, 0.3)
    ),
    Workload(
        "mnist1000",
        "10,000 MNIST images of ten classes, eps 3.5",
        ours(ten, on_samples, few_ten),
        (Side("HiGHS with every conflict listed", ten, baselines.every_conflict, few_ten, 45),),
        10,
    ),
    Workload(
        "mnist",
        "All 60,000 MNIST images, ten classes, eps 3",
        ours(all_ten, on_samples, ten),
        (faiss_on_mnist,),
        2.5,
    ),
    Workload(
        "hard-digits",
        "scikit-learn's 8² digits, where each pixel may change by half its range, within 60 s",
        ours(small_digits, on_samples, norm="linf", time_limit=60),
    ),
]
