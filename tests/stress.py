"""A seeded differential run against the brute force: python -m tests.stress --count N --seed S

Each instance draws a space, an adversary, a loss, a number of classes and a solver. Some are also
solved in disguise, which must not change the answer, or made harder, which must not lower it. Every
other instance has an attacker of one of ``KINDS``, whose attack and classifier must also
keep their promises. With --medium N, so many instances from ``tests/medium`` follow.

The exit status is 1 after a false bracket, a broken promise or a crash, or if a long run of medium
instances never reached one of the paths of large problems.
"""

import argparse
import math
import os
import time
import traceback
import warnings
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction

import numpy as np
from joblib import Parallel, delayed

import advtv_cvx as atv
from tests import brute_force
from tests.attackers import promises
from tests.attackers.draws import KINDS, draw_attacked
from tests.instances import NORMS, disguised, draw, no_shortcuts, pick, with_history
from tests.medium import paths
from tests.medium import run as medium
from tests.medium.cases import FAMILIES, IN_TURN
from tests.verdicts import (
    BROKEN,
    COARSE,
    CRASH,
    FALSE,
    FAULTS,
    INFEASIBLE,
    NEAR_TIE,
    OK,
    REFUSED,
    UNCERTIFIED,
    VERDICTS,
    Outcome,
)

PLAIN = "plain"  # the kind with one ball, or one cost, for every row
TIME_LIMIT = 60  # room for compiling the kernels
ENOUGH_FOR_ALL_PATHS = 500  # medium instances


def is_able(solver, instance):
    if solver == "HIGHS":
        return instance.loss != "cross_entropy"
    if solver == "flow":
        plain = instance.adversary == "ball" and instance.history != "step cost"
        with_mass = {
            k for k, weight in zip(instance.labels, instance.weights, strict=True) if weight
        }
        n_classes = (
            len(with_mass)
            if instance.space == "samples" and len(with_mass) > 1
            else instance.n_classes
        )
        return plain and n_classes == 2 and np.ndim(instance.signal) == 1
    return True


def draw_options(rng, instance):
    solvers = ["CLARABEL", "SCS", "HIGHS", "primal_dual", "flow", "flow", "auto"]
    if rng.random() < 0.97:
        solvers = [solver for solver in solvers if is_able(solver, instance)]
    options = {"solver": pick(rng, *solvers), "tol": pick(rng, *[1e-6] * 6, 1e-3, 1e-8)}
    if options["solver"].isupper():
        options |= {"form": pick(rng, "primal", "dual"), "lazy": bool(rng.random() < 0.7)}
    has_costs_anywhere = instance.space == "samples" and instance.adversary != "ball"
    if instance.loss == "zero_one" and not has_costs_anywhere and rng.random() < 0.15:
        n_places = len(set(instance.places)) if instance.space == "samples" else instance.n_nodes
        if instance.n_classes**n_places <= 1100:
            return {"hard": True}
    return options


def scale_of(instance):
    """What tol is relative to, at most. For denoising, the objective of u = 0 is below it."""
    if instance.loss != "denoising":
        return 1
    return min(1, float(instance.volume) * (np.sum(np.square(instance.signal)) + 1))


def judge(instance, *, hard=False, checks=(), **options):
    """Solve one instance, and compare with the brute force. Each of ``checks`` is a promise."""
    least, most = instance.optimum(hard=hard)
    # In float16 a near tie is in doubt, and so must be bracketed like any other.
    is_coarse = instance.resolution > 1e-3
    closest = getattr(instance.price, "closest", math.inf)
    if closest < (
        min(instance.resolution, 1e-3) if instance.dtype == "float16" else instance.resolution
    ):
        return Outcome(NEAR_TIE)
    # A reference that has not converged can be past the range of floats.
    truth = f"the optimum is in [{float(max(least, -1e300))!r}, {float(min(most, 1e300))!r}]"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", atv.NotCertifiedWarning)
            warnings.filterwarnings("error", category=RuntimeWarning, module="advtv_cvx")
            problem = instance.problem()
            solve = problem.solve_hard if hard else problem.solve
            solution = solve(time_limit=TIME_LIMIT, **options)
    except atv.InfeasibleError as error:
        if least == math.inf:
            return Outcome(INFEASIBLE, "", math.inf)
        return Outcome(FALSE, f"{truth}, but: {error}")
    except Exception as error:
        unable = not is_able(options.get("solver"), instance) and "CLARABEL" in str(error)
        blurred = is_coarse and "cannot resolve" in str(error)
        if isinstance(error, ValueError) and (unable or blurred):
            return Outcome(REFUSED, str(error))
        return Outcome(CRASH, traceback.format_exc(limit=-3))
    lower, upper = solution.lower, solution.upper
    detail = f"[{lower!r}, {upper!r}] from {solution.solver}; {truth}"
    is_close = upper - lower <= options.get("tol", 1e-6) * max(scale_of(instance), abs(upper))
    if not (lower <= most and least <= upper) or (solution.certified and not is_close):
        return Outcome(FALSE, detail)
    if hard and not solution.classifier.is_hard and instance.adversary == "ball":
        return Outcome(FALSE, f"the classifier is not hard; {detail}")
    if instance.loss == "denoising":
        parts = (np.array(instance.signal), instance.exact_ratio, instance.volume)
        if brute_force.denoising_objective(instance.model, solution.u, *parts) > upper:
            return Outcome(FALSE, f"u does not reach the upper bound; {detail}")
    try:
        for check in checks:
            check(instance, solution)
    except Exception:
        return Outcome(BROKEN, f"{detail}\n{traceback.format_exc(limit=-2)}")
    if upper <= most + 2e-6 * max(1, most) if hard else solution.certified:
        return Outcome(OK, detail, lower, upper)
    if is_coarse and "too coarse" in str(solution.certificate):
        return Outcome(COARSE, detail, lower, upper)
    return Outcome(UNCERTIFIED, f"{solution.certificate.failed}; {detail}", lower, upper)


def with_a_point_split(instance):
    if instance.space != "samples":
        return instance
    half = instance.weights[0] / 2
    return replace(
        instance,
        places=(*instance.places, instance.places[0]),
        labels=(*instance.labels, instance.labels[0]),
        weights=(half, *instance.weights[1:], half),
    )


def harder(rng, instance):
    """An instance whose optimum is no lower."""
    changes = [{}]
    if instance.adversary == "ball":
        changes = [{"closed": True}, {"norm": NORMS[min(NORMS.index(instance.norm) + 1, 2)]}]
        changes.append({"squared_eps": instance.squared_eps * Fraction(9, 4)})
    elif instance.adversary != "matrix":
        changes = [{"tau": 2 * instance.tau}]
    if instance.ratio is not None:
        changes.append({"ratio": 2 * instance.ratio})
    if instance.caps:
        changes.append({"caps": tuple((label, limit / 2) for label, limit in instance.caps)})
    return replace(instance, **pick(rng, *changes))


def run_one(seed, index, kind=PLAIN, verbose=False):
    rng = np.random.default_rng([seed, index])
    outcome = run_plain(rng, verbose) if kind == PLAIN else run_attacked(rng, kind, verbose)
    replay = f"python -m tests.stress --seed {seed} --kinds {kind} --only {index}"
    return outcome._replace(detail=f"{outcome.detail}\n  {replay}")


def run_attacked(rng, kind, verbose):
    instance = draw_attacked(rng, kind)
    options, shortcuts = draw_options(rng, instance), rng.random() < 0.5
    checks = [promises.survives_saving] if rng.random() < 0.25 else []
    if instance.space == "samples":
        checks += promises.ON_SAMPLES
    if verbose:
        print(instance, instance.attacker(), options, f"shortcuts: {shortcuts}", sep="\n")
    with nullcontext() if shortcuts else no_shortcuts():
        outcome = judge(instance, checks=checks, **options)
    about = f"{kind}, {instance.loss}, K={instance.n_classes}"
    return outcome._replace(detail=f"{about}, {options}\n  {outcome.detail}")


def run_plain(rng, verbose):
    instance = draw(rng, wild=True)
    if rng.random() < 0.25:
        instance = with_history(rng, instance)
    options, shortcuts = draw_options(rng, instance), rng.random() < 0.5
    other, same, luck = None, False, rng.random()
    # The units change a grid's cell volume, and rounding a far-off point changes its costs.
    if luck < 0.08 and instance.loss != "denoising" and instance.adversary in ("ball", "matrix"):
        if instance.history == "none":
            other, same = disguised(rng, with_a_point_split(instance)), True
    elif 0.08 <= luck < 0.16:
        other = harder(rng, instance)
    if verbose:
        print(instance, options, f"shortcuts: {shortcuts}", f"then: {other}", sep="\n")
    with nullcontext() if shortcuts else no_shortcuts():
        outcomes = [judge(one, **options) for one in (instance, other) if one is not None]
    first, last = outcomes[0], outcomes[-1]
    if first.lower > last.upper or (same and last.lower > first.upper):
        law = "invariance" if same else "monotonicity"
        outcomes.append(Outcome(FALSE, f"{law} fails: {first.detail}, then {last.detail}"))
    worst = max(outcomes, key=lambda outcome: VERDICTS.index(outcome.verdict))
    caps = " with caps" * bool(instance.caps)
    about = f"{instance.space}, {instance.dtype}, {instance.history}, {instance.adversary}, "
    about += f"{instance.loss}{caps}, K={instance.n_classes}"
    return worst._replace(detail=f"{about}, {options}\n  {worst.detail}")


def _timed(run, *arguments):
    start = time.perf_counter()
    return run(*arguments), time.perf_counter() - start


def run_many(run, indices, kinds, args, *, verbose):
    """Print what goes wrong, and a summary. Returns the outcomes."""
    tasks = (delayed(_timed)(run, args.seed, i, kinds[i % len(kinds)], verbose) for i in indices)
    outcomes, seconds = [], []
    for outcome, took in Parallel(args.jobs, return_as="generator")(tasks):
        outcomes.append(outcome)
        seconds.append(took)
        if verbose or outcome.verdict in (*FAULTS, UNCERTIFIED):
            print(f"{outcome.verdict.upper()}: {outcome.detail}", flush=True)
    counts = Counter(outcome.verdict for outcome in outcomes)
    for verdict in VERDICTS:
        print(f"{counts[verdict]:>7,}  {verdict}")
    slowest = ", ".join(f"{indices[i]} ({seconds[i]:.1f} s)" for i in np.argsort(seconds)[:-6:-1])
    print(f"{sum(seconds):.0f} s, median {1e3 * np.median(seconds):.0f} ms; slowest: {slowest}")
    return outcomes


def missed_paths(outcomes):
    """Print how many instances reached each path, and return those that none did."""
    counts = Counter(path for outcome in outcomes for path in outcome.paths)
    for path in paths.expected():
        print(f"{counts[path]:>7,}  reached: {path}")
    return [path for path in paths.expected() if not counts[path]]


def _parser():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="of small instances")
    parser.add_argument("--medium", type=int, default=0, help="the count of medium ones")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", type=int, nargs="+", help="replay these instances, in detail")
    parser.add_argument("--only-medium", type=int, nargs="+", help="or these medium ones")
    parser.add_argument("--kinds", choices=[PLAIN, *KINDS], nargs="+", help="draw only these")
    parser.add_argument("--families", choices=FAMILIES, nargs="+", help="and these medium ones")
    return parser


def main(arguments=None):
    args = _parser().parse_args(arguments)
    # "never" tests the interpreted kernels, which are too slow for medium instances.
    is_interpreted = os.environ.setdefault("ADVTV_COMPILE", "always") == "never"
    small, larger = range(args.count), range(0 if is_interpreted else args.medium)
    if is_replay := bool(args.only or args.only_medium):
        small, larger = args.only, args.only_medium
    outcomes, missed = [], []
    if small:
        kinds = args.kinds or [one for kind in KINDS for one in (PLAIN, kind)]
        outcomes += run_many(run_one, small, kinds, args, verbose=is_replay)
    if larger:
        print("Medium instances:", flush=True)
        outcomes += run_many(
            medium.run_one, larger, args.families or IN_TURN, args, verbose=is_replay
        )
    if larger and not is_replay:
        missed = missed_paths(outcomes)
    if missed and len(larger) >= ENOUGH_FOR_ALL_PATHS and not args.families:
        print(f"NEVER REACHED: {', '.join(missed)}")
        return 1
    return int(any(outcome.verdict in FAULTS for outcome in outcomes))


if __name__ == "__main__":
    raise SystemExit(main())
