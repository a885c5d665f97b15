"""The plots of solvers: gap against time, and time against size."""

import io
import math

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure

import advtv_cvx as atv
from advtv_cvx.results.history import Checkpoint
from advtv_cvx.studies.runs import Run

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def draw(plot, *arguments):
    ax = plot(*arguments, ax=Figure((8, 5), layout="constrained").subplots())
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def run(solver, problem="p", outcome="certified", gaps=(), **fields):
    history = tuple(Checkpoint(seconds, 0.0, gap) for seconds, gap in enumerate(gaps, start=1))
    row = Run(problem, solver, "primal", True, outcome, outcome == "certified", 0.0, 0.5)
    return row._replace(history=history, tol=1e-6, allowed_gap=1e-6, **fields)


def named(ax):
    return {line.get_label(): line for line in ax.lines}


def hollow(ax):
    marks = (line for line in ax.lines if line.get_markerfacecolor() == "none")
    return [
        point for line in marks for point in line.get_xydata().tolist() if not np.isnan(point[1])
    ]


def test_history_shows_every_gap_for_what_it_is():
    runs = [
        run("exact", gaps=[math.inf, 0.1, 0.0]),
        run("once", gaps=[1e-7]),
        run("late", outcome="timed out", gaps=[0.5, 0.25]),
        run("none", outcome="refused"),
    ]
    ax = draw(atv.plot_history, atv.Comparison((run("once", "q", gaps=[9.0]), *runs)))
    lines, (bottom, top) = named(ax), ax.get_ylim()
    ticks = {tick.get_text(): tick.get_position()[1] for tick in ax.get_yticklabels()}
    assert lines["exact"].get_ydata().tolist() == [ticks["∞"], 0.1, ticks["0"]]
    assert bottom < ticks["0"] < 1e-7 and 0.5 < ticks["∞"] < top
    assert lines["exact"].get_drawstyle() == "steps-post"
    assert lines["once"].get_xydata().tolist() == [[1, 1e-7]]
    assert lines["once"].get_markevery() == [0] and lines["late"].get_markevery() == []
    assert hollow(ax) == [[2, 0.25]]
    assert list(lines["tol, 1e-06"].get_ydata()) == [1e-6, 1e-6]
    assert "none (refused)" in lines and ax.get_title() == "p"
    assert ax.get_xscale() == ax.get_yscale() == "log"


def test_history_of_solutions():
    problem = atv.AdversarialTraining(atv.Grid([[2, 1, 0], [0, 1, 2]]), atv.Ball(1))
    u = cp.Variable(3)
    own = cp.Problem(cp.Minimize(cp.sum_squares(u - [0, 0, 1]) + atv.nonlocal_tv(u, problem.space)))
    solutions = {"_ours $": problem.solve("flow", tol=1e-4), "own": atv.solve(own, "CLARABEL")}
    lines = named(draw(atv.plot_history, solutions))
    assert {"tol, 0.0001", "tol, 1e-06", "\N{ZERO WIDTH SPACE}_ours \\$", "own"} == set(lines)
    for solution in solutions.values():
        line = named(draw(atv.plot_history, solution))[solution.solver]
        assert line.get_xdata().tolist() == [point.seconds for point in solution.history]


SIZED = atv.Comparison(
    (
        run("A", "c", sources=1000, total_s=9.0),
        run("A", "b", "timed out", sources=100, total_s=5.0),
        run("A", "a", sources=10, total_s=2.0, min_s=1.0, max_s=4.0),
        run("B", "a", "refused", sources=10),
    )
)


def test_scaling_joins_only_what_was_solved():
    ax = draw(atv.plot_scaling, SIZED)
    np.testing.assert_equal(named(ax)["A"].get_xydata(), [[10, 2], [100, np.nan], [1000, 9]])
    assert hollow(ax) == [[100, 5]]
    assert [bar.tolist() for bar in ax.collections[0].get_segments()] == [[[10, 1], [10, 4]]]
    assert {"B (1 refused)", "hollow: not certified"} < set(named(ax))


def test_scaling_takes_sizes_by_name():
    ax = draw(atv.plot_scaling, SIZED, {"a": 7, "c": 0})
    assert named(ax)["A"].get_xydata().tolist() == [[0, 9], [7, 2]]
    assert ax.get_xscale() == "linear"


@pytest.mark.parametrize("plot", [atv.plot_profile, atv.plot_history, atv.plot_scaling])
def test_runs_with_nothing_to_draw(plot):
    ax = draw(plot, atv.Comparison(SIZED.runs[-1:]))
    assert ax.get_legend().get_texts()[0].get_text().startswith("B")


def test_a_dozen_solvers_keep_their_looks():
    names = [f"s{number}" for number in range(12)]
    first = [run(name, "a", gaps=[0.1], sources=1, total_s=1.0) for name in names]
    comparison = atv.Comparison((*first, *(one._replace(problem="b") for one in first[::-1])))
    looks = []
    for plot in (atv.plot_profile, atv.plot_history, atv.plot_scaling):
        lines = map(named(draw(plot, comparison)).get, names)
        looks.append([(one.get_color(), one.get_marker(), one.get_linestyle()) for one in lines])
    assert looks[0] == looks[1] == looks[2]
    colours, markers, _ = zip(*looks[0], strict=True)
    assert len(set(colours)) == len(set(markers)) == 12


@pytest.mark.parametrize(
    ("plot", "arguments", "error", "cause"),
    [
        (atv.plot_history, (SIZED, "d"), ValueError, "no problem 'd'. It has 'c', 'b', 'a'"),
        (atv.plot_history, ([1],), TypeError, "not from a list"),
        (atv.plot_history, ({},), ValueError, "no solutions"),
        (atv.plot_history, ({}, "p"), TypeError, "only for a comparison"),
        (atv.plot_scaling, (SIZED, "solver"), ValueError, "one of the columns"),
        (atv.plot_scaling, (SIZED, "rows"), ValueError, "No run has a size"),
        (atv.plot_scaling, (SIZED, {"a": -1}), ValueError, r"size\['a'\]"),
        (atv.plot_scaling, (SIZED, [1]), TypeError, "a column or a mapping"),
        (atv.plot_profile, (atv.Comparison(()),), ValueError, "no runs"),
    ],
)
def test_bad_input(plot, arguments, error, cause):
    with pytest.raises(error, match=cause):
        draw(plot, *arguments)


@pytest.mark.parametrize("span", [(0.011, 0.012), (0.011, 0.025), (0.03, 0.25), (1e-4, 1e3)])
def test_the_times_under_a_history_can_be_read(span):
    history = tuple(Checkpoint(seconds, 0.0, 0.1) for seconds in span)
    ax = draw(atv.plot_history, atv.Comparison((run("s" * 40)._replace(history=history),)))
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    shown = [
        one for one in ax.get_xticklabels(which="both") if low <= one.get_position()[0] <= high
    ]
    boxes = [one.get_window_extent() for one in shown if one.get_text()]
    assert low < span[0] and span[1] < high and len(boxes) >= 2
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_the_line_of_tol_is_as_low_as_a_small_signal_makes_it():
    signal = 1e-3 * np.array([0.0, 1, 0, 2])
    problem = atv.Denoising(atv.Grid(np.ones((2, 4))), atv.Ball(1), signal, 1e-4)
    lines = named(draw(atv.plot_history, atv.compare([problem], ["flow"], progress=False)))
    (height,) = (line.get_ydata()[0] for name, line in lines.items() if name.startswith("tol"))
    assert height == pytest.approx(problem.solve("flow").certificate["duality gap"].limit, rel=0.01)
    assert height < 1e-9
