"""Solve one medium instance, and judge the answer."""

import math
import traceback
import warnings
from contextlib import nullcontext

import numpy as np

import advtv_cvx as atv
from advtv_cvx.geometry.pairs.device.choice import searching_on
from tests.instances import pick
from tests.medium import cases, paths, promises
from tests.verdicts import BROKEN, CRASH, CUT_SHORT, FALSE, INFEASIBLE, OK, UNCERTIFIED, Outcome

TIME_LIMIT = 300  # room for compiling the kernels
MOST_TICKS = 300


def run_one(seed, index, family, verbose=False):
    rng = np.random.default_rng([seed, index])
    case, truth = cases.draw(rng, family)
    options, reached = _draw_options(rng, case, family), set()
    if verbose:
        print(case, case.attacker.adversary(case.unit), options, truth, sep="\n")
    on_device = options["device"] != "cpu"
    with paths.steered(rng, case.width, on_device=on_device), warnings.catch_warnings():
        warnings.simplefilter("ignore", atv.NotCertifiedWarning)
        warnings.filterwarnings("error", category=RuntimeWarning, module="advtv_cvx")
        outcome = judge(case, truth, options, rng, reached)
    replay = f"python -m tests.stress --seed {seed} --families {family} --only-medium {index}"
    detail = f"{case}, {options}\n  {outcome.detail}\n  {replay}"
    return outcome._replace(detail=detail, paths=frozenset(reached | paths.inferred(case, reached)))


def _draw_options(rng, case, family):
    solver = pick(rng, *["auto"] * 8, "CLARABEL", "primal_dual" if case.alpha in (0, 1) else "auto")
    on_device = rng.random() < 0.3 and family == "wide" and paths.HAS_TORCH
    is_hurried = rng.random() < 0.2
    return {
        "solver": solver,
        "tol": pick(rng, *[1e-6] * 5, 1e-2, 1e-4, 1e-8),
        "time_limit": paths.TICK * MOST_TICKS ** rng.uniform(0.4, 1) if is_hurried else TIME_LIMIT,
        "device": "cpu:0" if on_device else "cpu",
    }


def judge(case, truth, options, rng, reached):
    """Compare with the bracket ``truth``, and add the paths that are taken to ``reached``."""
    (least, most), is_hurried = truth, options["time_limit"] < TIME_LIMIT
    probes = paths.PROBES | (paths.DEVICE_PROBES if options["device"] != "cpu" else {})
    try:
        problem = case.problem()
        with paths.noting(reached, probes), paths.ticking() if is_hurried else nullcontext():
            solution = problem.solve(progress=False, **options)
    except atv.InfeasibleError as error:
        return Outcome(INFEASIBLE if least == math.inf else FALSE, f"{truth}, but: {error}")
    except Exception:
        return Outcome(CRASH, traceback.format_exc(limit=-4))
    lower, upper = solution.lower, solution.upper
    detail = f"[{lower!r}, {upper!r}] from {solution.solver}; the optimum is in [{least}, {most}]"
    is_close = upper - lower <= options["tol"] * max(1, upper)
    if not (lower <= most and least <= upper) or (solution.certified and not is_close):
        return Outcome(FALSE, detail)
    try:
        with searching_on(options["device"]), paths.noting(reached, paths.PREDICT_PROBES):
            _check_promises(case, solution, rng, reached)
    except Exception:
        return Outcome(BROKEN, f"{detail}\n{traceback.format_exc(limit=-3)}")
    if solution.certified:
        return Outcome(OK, detail)
    if is_hurried:
        reached.add("out of time")
        return Outcome(CUT_SHORT, detail)
    return Outcome(UNCERTIFIED, f"{solution.certificate.failed}; {detail}")


def _check_promises(case, solution, rng, reached):
    if case.conflicts:
        for promise in promises.ON_SAMPLES:
            promise(case, solution, rng)
    has_many_classes = case.attacker.labels.max() > 100
    if has_many_classes or rng.random() < 0.25:
        promises.survives_saving(case, solution, rng)
        reached.update(["hundreds of classes saved"] * bool(has_many_classes))
