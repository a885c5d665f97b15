"""Solvers against each other over many problems: the performance profile, and time against size."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx.frontends.plots.canvas import axes
from advtv_cvx.frontends.plots.solver_lines import (
    FIGURE_SIZE,
    LEAST_SECONDS,
    Series,
    add_legend,
    draw_uncertified,
    series_of,
)
from advtv_cvx.model.validation import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from advtv_cvx.studies.comparison import Comparison
    from advtv_cvx.studies.runs import Run

HEADROOM = 1.5  # a factor beyond the slowest run, up to which a profile is drawn


def plot_profile(comparison: "Comparison", ax: "Axes | None" = None) -> "Axes":
    """Draw each solver's performance profile.

    At the factor t, it is the share of problems that the solver certified within t times the total
    time of the fastest that did. A run that is not certified never counts.
    """
    series = series_of(comparison)
    fastest = _fastest(list(comparison.runs))
    factors = [
        sorted(seconds / fastest[name] for name, seconds in _fastest(one.runs).items())
        for one in series
    ]
    end = HEADROOM * max([HEADROOM, *(own[-1] for own in factors if own)])
    n_problems = len({run.problem for run in comparison.runs})
    ax = axes(ax, FIGURE_SIZE)
    for one, own in zip(series, factors, strict=True):
        shares = np.arange(len(own) + 1) / n_problems
        x, y = [1, *own, end], [*shares, shares[-1]]
        ax.step(x, y, where="post", markevery=[len(own)], label=one.label, **one.style)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlim=(0.9, end), ylim=(-0.02, 1.02))
    ax.set(xlabel="time, as a multiple of the fastest", ylabel="share of problems certified")
    add_legend(ax)
    return ax


def _fastest(runs: list["Run"]) -> dict[str, float]:
    """The least time in which each problem was certified."""
    slowest_first = sorted((run for run in runs if run.certified), key=lambda run: -run.total_s)
    return {run.problem: max(run.total_s, LEAST_SECONDS) for run in slowest_first}


def plot_scaling(
    comparison: "Comparison",
    size: str | Mapping[Any, float] = "sources",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each solver's median time against the size, with a bar from the fastest to the slowest.

    ``size`` is a column of numbers, such as ``"rows"``, or a mapping from the names of problems,
    which leaves out any that it lacks. A run that was not certified is hollow, and the line breaks
    there. The legend counts the runs that have no time or no size.
    """
    series = series_of(comparison)
    points = [_sized(one.runs, size) for one in series]
    sizes = [x for own in points for x, _ in own if math.isfinite(x)]
    if not sizes:
        raise ValueError(f"No run has a size in {size!r}. Map the names of problems to sizes.")
    ax = axes(ax, FIGURE_SIZE)
    ax.set(xscale="log" if min(sizes) > 0 else "linear", yscale="log")
    for one, own in zip(series, points, strict=True):
        _draw_times(ax, one, own)
    drawn = [run for own in points for x, run in own if _has_place(x, run)]
    if not drawn:
        ax.set(xlim=(1, 10), ylim=(1, 10))  # a log axis cannot scale itself to nothing
    ax.set(xlabel=size if isinstance(size, str) else "size", ylabel="seconds")
    add_legend(ax, has_uncertified=not all(run.certified for run in drawn))
    return ax


def _sized(runs: list["Run"], size: Any) -> list[tuple[float, "Run"]]:
    if isinstance(size, Mapping):
        sizes = {str(name): number(value, f"size[{name!r}]") for name, value in size.items()}
        return [(sizes[run.problem], run) for run in runs if run.problem in sizes]
    if not isinstance(size, str):
        raise TypeError(f"size must be a column or a mapping, not a {type(size).__name__}.")
    columns = [name for name, kind in type(runs[0]).__annotations__.items() if kind is float]
    if size not in columns:
        raise ValueError(f"size must be one of the columns {', '.join(columns)}, not {size!r}.")
    return [(getattr(run, size), run) for run in runs]


def _has_place(size: float, run: "Run") -> bool:
    return math.isfinite(size) and math.isfinite(run.total_s)


def _draw_times(ax: "Axes", series: Series, points: list[tuple[float, "Run"]]) -> None:
    ordered = sorted(((x, run) for x, run in points if math.isfinite(x)), key=lambda pair: pair[0])
    sizes = np.array([x for x, _ in ordered])
    solved = np.array([run.certified for _, run in ordered], dtype=bool)
    times = np.reshape([(run.total_s, run.min_s, run.max_s) for _, run in ordered], (-1, 3))
    median, fastest, slowest = np.maximum(times, LEAST_SECONDS).T
    label = series.label + _left_out([run for x, run in points if not _has_place(x, run)])
    ax.plot(sizes, np.where(solved, median, np.nan), ms=5, label=label, **series.style)
    varies = solved & (fastest < slowest)
    ax.vlines(sizes[varies], fastest[varies], slowest[varies], color=series.style["color"])
    draw_uncertified(ax, sizes[~solved], median[~solved], series.style)


def _left_out(runs: list["Run"]) -> str:
    counts = Counter("of unknown size" if run.certified else run.outcome for run in runs)
    return f" ({', '.join(f'{n} {why}' for why, n in counts.items())})" if counts else ""
