"""Steering an instance onto the paths of large problems, and noting which of them it reaches."""

import itertools
import math
import pkgutil
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import patch

import joblib
import numpy as np

from advtv_cvx.geometry.pairs import planning
from tests.instances import SHORTCUTS, pick
from tests.medium.cases import SKETCH_WIDTHS

HAS_TORCH = find_spec("torch") is not None
TICK = 0.01  # seconds

# Each is lowered for half of the instances. No kernel reads one: it would be compiled in for good.
THRESHOLDS = {
    "_scans.TASK_ENTRIES": 500,
    "geometry.conflicts.cliques.EDGES_A_BATCH": 50,
    "geometry.conflicts.extending.MEMBERS_A_THREAD": 30,
    "geometry.conflicts.neighbours.KEPT_ENTRIES": 20,
    "geometry.conflicts.roots.MOST_ROOM": 40,
    "geometry.grouping.PAIRS_A_THREAD": 100,
    "geometry.neighbourhood.THREADS_FROM": 0,
    "geometry.pairs.ranges.QUERIES_A_TASK": 50,
    "geometry.pairs.sieves.floats.TILE_COLUMNS": 100,
    "geometry.pairs.sketches.TASK_ENTRIES": 5000,
    "geometry.pairs.tiles.FEWEST_TASK_COLUMNS": 70,
    "geometry.pairs.tiles.TASK_ROWS": 90,
    "geometry.pairs.tree.LEAVES_A_TASK": 4,
    "model.spaces.samples.MOVE_ENTRIES": 500,
    "model.spaces.samples.PROBABILITIES_AT_ONCE": 2000,
    "solvers.first_order.kernels.BATCH": 100,
    "solvers.flow.greedy.TAILS_BETWEEN_CHECKS": 100,
    "solvers.lazy.conflicts.CROWDED": 4,
    "solvers.lazy.pool.MOST_OLD": 1,
    "solvers.smoothing.plateaus.MOST_CONSTRAINTS": 50,
    "solvers.smoothing.smoothed.ENTRIES_A_THREAD": 100,
    "solvers.smoothing.smoothed.SHARPEST_PLAIN": 8,
    "solvers.smoothing.stages.LEVELLED_FROM": 16,
    "solvers.smoothing.stages.SHARPEST": 16,
}
# With these, the first-order method hands over as soon as it does not progress.
IMPATIENT = {
    f"solvers.first_order.stalls.{name}": 0
    for name in ("ITERATIONS_A_ROUND", "ENTRIES_A_PRODUCT", "LOADING")
}
# With these, even loose caps go by their prices.
PRICING = {f"solvers.first_order.capped.{end}_ITERATIONS": 32 for end in ("FIRST", "LAST")}
ON_DEVICE = {"geometry.pairs.device.search.TILE": 150, "geometry.pairs.device.search.BATCH": 100}
LARGE = dict.fromkeys([*SHORTCUTS, "solvers.choice.COMPILED_FROM"], 0)


def _searches(result, graph, n_classes, batch, plan):
    return {
        "shortlists with a leeway": plan.leeway > 0 and plan.quota > 1,
        "search cut short": result.proofs.is_cut_short.any(),
        "lowering in turn": plan.lowers_roots,
    }


def _batches(result, function, tasks, **_):
    return {"discounts on several threads": len(tasks) > 1 and tasks[0][1].discount > 0}


def _store(result, finds):
    return {
        "store fills up": result.n_conflicts + len(finds.shortlist.sizes) > len(finds.store.sizes)
    }


def _sketches(plan, job, choices):
    basis, lattice = plan.sketcher.basis, plan.sketcher.lattice
    return {
        f"sketches in {job.norm}": True,
        "sketches of all columns" if basis is None else f"sketches of {basis.shape[1]}": True,
        "byte sieve" if lattice else "float sieve": True,
        "classes paired by halves": len(job.blocks) > 2,
    }


def _named(name):
    return lambda *_, **__: {name: True}


# After a call of each, this says from its result and its arguments which paths it took.
PROBES = {
    "geometry.conflicts.cliques._search_together": _searches,
    "geometry.conflicts.cliques.run_tasks": _batches,
    "geometry.conflicts.finding.Finds.take": _store,
    "solvers.lazy.conflicts.extended": lambda new, graph, n_classes, old, *_: {
        "conflicts extended": len(new.members) > len(old.members)
    },
    "geometry.grouping.both_ways": _named("pairs grouped by kernels"),
    "_scans.run_tasks": lambda _, function, tasks, **__: {"scans on threads": len(tasks) > 1},
    "geometry.pairs.ranges.run_tasks": lambda _, function, tasks, **__: {
        "ranges on threads": len(tasks) > 1
    },
    "geometry.pairs.tiles.quickest_plan": _sketches,
    "solvers.lazy.pool.Pool.exchange": _named("rows from the pool"),
    "solvers.lazy.arcs.parallel_arcs": lambda arcs, _, worst, *__: {
        "moves copied": (arcs != worst).any()
    },
    "solvers.handing_over.SUCCESSOR.resume": _named("handed to Clarabel"),
    "solvers.flow.networks.fill_greedily": lambda _, finder, net: {
        "a greedy first flow": net.amount.any()
    },
    "solvers.flow.cuts.priced_cut": _named("caps priced by flows"),
    "solvers.first_order.capped.PricedRounds.__call__": _named("caps priced by rounds"),
    "solvers.mixtures.Mixtures.candidate": lambda candidate, mixtures, mixture: {
        "answers mixed": np.count_nonzero(mixture.weights) > 1
    },
    "solvers.flow.territories.Territories.of": lambda settled, *_: {
        "grid settled in part": 0 < len(settled.open) < len(settled.space.sources)
    },
    "solvers.flow.territories.fitting_under": lambda fit, *_: {
        "a class hidden under another": fit.is_whole
    },
    "solvers.smoothing.solver._walk_under": _named("grid smoothed"),
    "solvers.smoothing.stages.levelled": lambda values, *_: {
        "plateaus levelled": values is not None
    },
    "solvers.smoothing.wide.Wide.products": _named("smoothed in wide amounts"),
    "solvers.smoothing.smoothed.step_in_parts": _named("smoothed on threads"),
    "solvers.first_order.meeting_rows.MeetingRows.start": lambda _, rows, earlier: {
        "meetings from scratch": earlier is None,
        "meetings from a smoothed answer": earlier is not None,
    },
    "solvers.first_order.kernels.Unknowns.at": lambda unknowns, *_, **__: {
        "rows sorted by length": len(unknowns.batches) > 2
        and (np.diff(unknowns.order.astype(int)) < 0).any()
    },
}
DEVICE_PROBES = {
    "geometry.pairs.device.search.quickest_plan": lambda plan, job, choices: {
        f"device in {job.norm}": True
    }
}
PREDICT_PROBES = {
    "geometry.pairs.nearest._by_sieve": _named("nearest by sieve"),
    "geometry.pairs.scanning.nearest_by_scan": _named("nearest by scan"),
}
POOLED = ("l2", "l1", "linf", "box", "cost", "hamming", "angle", "cross-entropy")


def expected():
    """The paths that a long run must reach on this machine."""
    from advtv_cvx.geometry.pairs.sieves.vnni import has_vnni

    return [
        "shortlists with a leeway",
        "discounts on several threads",
        "store fills up",
        "search cut short",
        "lowering in turn",
        "conflicts extended",
        "l1 fours",
        "l1 fours of several radii",
        "rows from the pool",
        *(f"pool with {name}" for name in POOLED),
        "rows sorted by length",
        "scans on threads",
        "ranges on threads",
        "pairs grouped by kernels",
        "out of time",
        "a greedy first flow",
        "caps priced by flows",
        "caps priced by rounds",
        "answers mixed",
        "handed to Clarabel",
        "grid settled in part",
        "moves copied",
        "grid smoothed",
        "plateaus levelled",
        "smoothed in wide amounts",
        "smoothed on threads",
        "meetings from scratch",
        "meetings from a smoothed answer",
        "a class hidden under another",
        *(f"sketches of {width}" for width in (*SKETCH_WIDTHS, "all columns")),
        *(f"sketches in {norm}" for norm in ("l1", "l2", "linf")),
        "float sieve",
        *(["byte sieve"] if has_vnni() else []),
        *(f"device in {norm}" for norm in ("l1", "l2", "linf") if HAS_TORCH),
        "classes paired by halves",
        "nearest by sieve",
        "nearest by scan",
        "conflicts of over 8 members",
        "hundreds of classes saved",
    ]


def inferred(case, reached):
    """Paths within kernels, and others that follow from the instance."""
    shape = case.about.partition(",")[0]
    has_fours = shape == "l1" and 4 in case.conflicts.refused
    is_pooled = "rows from the pool" in reached
    found = {
        "l1 fours": has_fours,
        "l1 fours of several radii": has_fours and np.ptp(case.attacker.radii) > 0,
        f"pool with {shape}": is_pooled,
        "pool with cross-entropy": is_pooled and case.alpha == 1,
        "conflicts of over 8 members": case.conflicts and case.conflicts.members.sum(1).max() > 8,
    }
    return {name for name, is_reached in found.items() if is_reached}


@contextmanager
def noting(reached, probes):
    """Add the paths that are taken meanwhile to a set."""

    def probed(function, probe):
        def call(*arguments, **named):
            result = function(*arguments, **named)
            reached.update(
                name for name, took in probe(result, *arguments, **named).items() if took
            )
            return result

        return call

    with ExitStack() as stack:
        for name, probe in probes.items():
            function = pkgutil.resolve_name(f"advtv_cvx.{name}")
            stack.enter_context(patch(f"advtv_cvx.{name}", probed(function, probe)))
        yield


@contextmanager
def steered(rng, width, *, on_device):
    """With thresholds lowered at random, one to three threads, and sketches of this width."""
    thresholds = THRESHOLDS | (ON_DEVICE if on_device else {})
    lowered = {name: value for name, value in thresholds.items() if rng.random() < 0.5}
    if width is not None or rng.random() < 0.85:
        lowered |= LARGE
    lowered |= pick(rng, {}, {}, {}, {}, {}, PRICING, PRICING, IMPATIENT)
    with ExitStack() as stack:
        for name, value in lowered.items():
            stack.enter_context(patch(f"advtv_cvx.{name}", value))
        if width is not None:
            stack.enter_context(_any_plan(rng.spawn(1)[0], width))
        stack.enter_context(joblib.parallel_config("threading", n_jobs=pick(rng, 1, 2, 3)))
        yield


@contextmanager
def _any_plan(rng, width):
    """The planner takes any sieve and lattice, with this width, or for 0 all the columns."""
    honest = planning._Trial.plans

    def plans(trial, sketcher, choices, to_beat):
        found = honest(trial, sketcher, [choices[rng.integers(len(choices))]], math.inf)
        is_wanted = width == (0 if sketcher.basis is None else sketcher.basis.shape[1])
        return [plan._replace(nanoseconds=rng.random() + (1 if is_wanted else 2)) for plan in found]

    with (
        patch.multiple(planning, WIDTHS=(width or 1,), WORTH_TRYING=math.inf),
        patch.object(planning._Trial, "plans", plans),
    ):
        yield


@contextmanager
def ticking():
    """Each look at the clock takes a tick. So a time limit can strike anywhere, and be replayed."""
    looks = itertools.count()
    with patch.multiple(
        "time", **dict.fromkeys(["time", "perf_counter"], lambda: TICK * next(looks))
    ):
        yield
