"""The verified gap against time."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from advtv_cvx._text import listing
from advtv_cvx.certificates.certificate import gap_limit
from advtv_cvx.frontends.plots.canvas import axes, plain
from advtv_cvx.frontends.plots.solver_lines import (
    FIGURE_SIZE,
    GUIDE,
    LEAST_SECONDS,
    LONGEST_LABEL,
    add_legend,
    draw_uncertified,
    series_of,
    style,
)
from advtv_cvx.results.history import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from advtv_cvx.studies.runs import Run

MOST_TICKS = 8
MARGIN = 0.03  # in powers of ten, so that no mark is cut off
LONGEST_TITLE = 60


class Trace(NamedTuple):
    """One line. Its ``target`` is the gap that would certify it, or NaN."""

    label: str
    style: dict[str, Any]
    history: History
    certified: bool
    target: float


def plot_history(source: Any, problem: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the verified gap against seconds, with ``tol`` as a line.

    ``source`` is a solution, a dict of them by label, or a comparison, whose runs on one
    ``problem`` are drawn: by default the last. A line steps at each check, and ends in a mark that
    is hollow if it is not certified. A log axis has no place for a gap of 0 or an infinite one, so
    those lie in shaded bands below and above it.
    """
    from advtv_cvx.studies.comparison import Comparison

    if isinstance(source, Comparison):
        title, traces = _of_comparison(source, problem)
    elif problem is None:
        title, traces = "", _of_solutions(source)
    else:
        raise TypeError("problem is only for a comparison. Pass axes as ax=.")
    ax = axes(ax, FIGURE_SIZE)
    ax.set(xscale="log", yscale="log", xlabel="seconds", ylabel="verified gap")
    targets = sorted({float(f"{one.target:.3g}") for one in traces if 0 < one.target < math.inf})
    zero, infinite = _fit_gaps(ax, [point.gap for one in traces for point in one.history], targets)
    for trace in traces:
        _draw(ax, trace, zero, infinite)
    for target in targets:
        ax.axhline(target, color=GUIDE, lw=0.8, label=f"tol, {target:g}", zorder=1)
    _fit_seconds(ax, [point.seconds for one in traces for point in one.history])
    if title:
        ax.set_title(plain(title, LONGEST_TITLE))
    add_legend(ax, has_uncertified=any(one.history and not one.certified for one in traces))
    return ax


def _of_comparison(comparison: Any, problem: object) -> tuple[str, list[Trace]]:
    series = series_of(comparison)
    names = list(dict.fromkeys(run.problem for run in comparison.runs))
    name = names[-1] if problem is None else str(problem)
    if name not in names:
        raise ValueError(f"The comparison has no problem {name!r}. It has {listing(names)}.")
    return name, [
        _of_run(run, one.label, one.style)
        for one in series
        for run in one.runs
        if run.problem == name
    ]


def _of_run(run: "Run", label: str, look: dict[str, Any]) -> Trace:
    if not run.history:
        return Trace(f"{label} ({run.outcome})", look, (), False, math.nan)
    # For a large value it is relative, and an uncertified one may be far from the optimum.
    target = run.allowed_gap if run.certified else min(run.allowed_gap, run.tol)
    return Trace(label, look, run.history, run.certified, target)


def _of_solutions(source: Any) -> list[Trace]:
    labelled = source if isinstance(source, Mapping) else {getattr(source, "solver", ""): source}
    if not labelled:
        raise ValueError("There are no solutions to draw.")
    traces = []
    for turn, (label, one) in enumerate(labelled.items()):
        if not hasattr(one, "history") or not hasattr(one, "certificate"):
            kind = type(one).__name__
            raise TypeError(f"A history must come from solve or compare, not from a {kind}.")
        target = gap_limit(one.certificate)
        name = plain(label, LONGEST_LABEL) + ("" if one.history else " (no history)")
        traces.append(Trace(name, style(turn), one.history, one.certified, target))
    return traces


def _fit_seconds(ax: "Axes", seconds: list[float]) -> None:
    """Out to whole powers of ten, and only those are labelled: the labels between would overlap."""
    powers = np.log10(np.maximum(seconds or [3.0], LEAST_SECONDS))
    ax.set_xlim(10 ** np.floor(powers.min() - MARGIN), 10 ** np.ceil(powers.max() + MARGIN))
    ax.tick_params(axis="x", which="minor", labelbottom=False)


def _fit_gaps(ax: "Axes", gaps: list[float], targets: list[float]) -> tuple[float, float]:
    """Set the vertical axis. Returns the heights that stand for 0 and for infinity."""
    powers = [math.log10(gap) for gap in (*gaps, *targets) if 0 < gap < math.inf] or [0.0]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    step = max(high - low, 1) / 20  # half the height of a band, in powers of ten
    bottom, top = 10.0 ** (low - step), 10.0 ** (high + step)
    zero, infinite = bottom / 10**step, top * 10**step
    stride = (high - low) // MOST_TICKS + 1
    ticks = {10.0**power: f"$10^{{{power}}}$" for power in range(high, low - 1, -stride)}
    if any(gap <= 0 for gap in gaps):
        ax.axhspan(zero / 10**step, bottom, color="0.92", zorder=0)
        bottom, ticks[zero] = zero / 10**step, "0" if not any(gap < 0 for gap in gaps) else "≤ 0"
    if not all(gap < math.inf for gap in gaps):
        ax.axhspan(top, infinite * 10**step, color="0.92", zorder=0)
        top, ticks[infinite] = infinite * 10**step, "∞"
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_yticks([], minor=True)
    ax.set_ylim(bottom, top)
    return zero, infinite


def _draw(ax: "Axes", trace: Trace, zero: float, infinite: float) -> None:
    seconds = np.maximum([point.seconds for point in trace.history], LEAST_SECONDS)
    gaps = np.array([point.gap for point in trace.history])
    heights = np.select([gaps <= 0, gaps < math.inf], [zero, gaps], infinite)  # NaN: no bracket
    last = [len(gaps) - 1] if trace.certified and trace.history else []
    ax.step(seconds, heights, where="post", markevery=last, label=trace.label, **trace.style)
    if not trace.certified:
        draw_uncertified(ax, seconds[-1:], heights[-1:], trace.style)
