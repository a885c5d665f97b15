"""compare: its rows, its limits, its files, and the child processes behind it."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest

import advtv_cvx as atv
from advtv_cvx.studies import isolation as module
from advtv_cvx.studies.comparison import Run
from problems import moons_grid, three_points, wine

COLUMNS = (
    "problem solver form lazy outcome certified lower upper claimed_value claimed_status "
    "build_s solve_s check_s total_s peak_mb message ran repeats min_s max_s spread_s "
    "iterations rounds rows variables sources options tol allowed_gap time_limit "
    "versions machine threads"
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def after(action: Callable[[], object]) -> atv.AdversarialTraining:
    """The three points, whose solve first does something else. No child can import this class."""

    class Eventful(atv.AdversarialTraining):
        def solve(self, *args: Any, **options: Any) -> atv.TrainingSolution:
            action()
            return super().solve(*args, **options)

    plain = three_points.problem()
    return Eventful(plain.data, plain.adversary)


@pytest.fixture(scope="module")
def table() -> atv.Comparison:
    problems = {"wine": wine.problem(), "three": three_points.problem()}
    return atv.compare(
        problems, ["clarabel", "HIGHS"], forms=["primal", "dual"], lazy=[True, False]
    )


def test_every_combination_is_a_verified_row(table: atv.Comparison) -> None:
    frame = table.to_frame()
    assert list(frame.columns) == COLUMNS.split()
    assert len(frame) == len(frame.groupby(["problem", "solver", "form", "lazy"])) == 16
    value = frame.problem.map({"wine": 66.5 / 178, "three": 0.5})
    assert frame.certified.all() and set(frame.outcome) == {"certified"}
    assert ((frame.lower <= value) & (value <= frame.upper)).all()
    assert np.allclose(frame.claimed_value, value, atol=1e-5)
    assert set(frame.claimed_status) == {"optimal"}
    assert np.allclose(frame.build_s + frame.solve_s + frame.check_s, frame.total_s)


def test_options_reach_the_solver_and_labels_name_the_rows() -> None:
    solvers = {
        "SCS": {"max_iters": 1},
        "plain": "SCS",
        "short": ("SCS", {"max_iters": 1}),
        "mistyped": ("SCS", {"max_itres": 1}),
        "primal_dual": {"max_iters": 1},
        "chosen": "auto",
    }
    runs = atv.compare([wine.problem()], solvers).runs
    assert [(run.solver, run.outcome, run.ran) for run in runs] == [
        ("SCS", "not certified", "SCS"),
        ("plain", "certified", "SCS"),
        ("short", "not certified", "SCS"),
        ("mistyped", "refused", ""),
        ("primal_dual", "refused", ""),
        ("chosen", "certified", "CLARABEL"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"solvers": {"SCS": None}},
        {"solvers": {"a": ("SCS", "max_iters")}},
        {"solvers": {"a": ("SCS", {}, {})}},
        {"solvers": {1: "SCS"}},
        {"solvers": [("SCS", {"max_iters": 1})]},
        {"forms": {"dual": False}},
        {"lazy": {True: "SCS"}},
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(change: dict[str, Any]) -> None:
    with pytest.raises(TypeError, match=next(iter(change))):
        atv.compare(**{"problems": [three_points.problem()], "solvers": ["SCS"], **change})


def test_files_hold_the_frame(table: atv.Comparison, tmp_path: Path) -> None:
    table.to_csv(tmp_path / "runs.csv")
    empty = ["message", "options", "spread_s", "time_limit"]
    expected = table.to_frame().drop(columns=empty)
    for frame in (pd.read_csv(tmp_path / "runs.csv"), pd.DataFrame(json.loads(table.to_json()))):
        pd.testing.assert_frame_equal(frame[expected.columns], expected, check_dtype=False)


def test_users_text_and_missing_numbers_are_safe_everywhere(tmp_path: Path) -> None:
    name = "=1+1<b>\x1b[2J"
    run = Run(name, "SCS", "primal", True, "not certified", False, 2 / 3, math.inf, message=name)
    table = atv.Comparison((run,))
    assert "\x1b" not in str(table) and "<b>" not in table._repr_html_()
    assert "0.66666666 " in str(table)  # a lower bound is rounded down
    (record,) = json.loads(table.to_json(), parse_constant=pytest.fail)
    assert (record["problem"], record["upper"], record["total_s"]) == (name, None, None)
    table.to_csv(tmp_path / "runs.csv")
    assert pd.read_csv(tmp_path / "runs.csv").problem[0] == "'" + name


def test_refusals_and_failures_are_rows() -> None:
    plain = three_points.problem()
    problems = {
        "entropy": atv.AdversarialTraining(plain.data, plain.adversary, loss="cross_entropy"),
        "raises": after(lambda: 1 / 0),
        "allocates": after(lambda: bytearray(2**60)),
        "dies": after(lambda: (os.write(2, b"last words"), os._exit(7))),
        "prints": after(lambda: os.write(1, b"chatter")),
    }
    runs = atv.compare(problems, ["HIGHS"]).runs
    outcomes = ["refused", "failed", "out of memory", "failed", "certified"]
    assert [run.outcome for run in runs] == outcomes
    assert [run.certified for run in runs] == [False] * 4 + [True]
    assert "CLARABEL" in runs[0].message and "ZeroDivisionError" in runs[1].message
    assert "status 7" in runs[3].message and "last words" in runs[3].message


def test_a_hang_is_killed_and_the_next_run_goes_on(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(module, "GRACE_SECONDS", 0.5)
    before = set(psutil.Process().children())
    problems = [after(lambda: time.sleep(600)), three_points.problem()]
    hung, next_run = atv.compare(problems, "HIGHS", time_limit=1).runs
    assert (hung.problem, hung.outcome, next_run.outcome) == ("problem 0", "timed out", "certified")
    assert math.isnan(hung.lower)
    assert set(psutil.Process().children()) <= before


def test_a_run_that_stops_in_time_keeps_its_bracket() -> None:
    run, unknown = atv.compare([moons_grid.problem(64, 4)], ["SCS", "nonesuch"], time_limit=0).runs
    assert run.outcome == "timed out" and run.lower < 0.228710379 < run.upper <= 1
    assert unknown.outcome == "refused" and "nonesuch" in unknown.message


def test_memory_is_measured_for_each_run_and_limited() -> None:
    problems = [
        after(lambda: (np.ones(10**7), time.sleep(0.2))),
        three_points.problem(),
        after(lambda: (np.ones(5 * 10**7), time.sleep(600))),
    ]
    heavy, light, too_heavy = atv.compare(problems, "HIGHS", memory_limit=200).runs
    assert heavy.certified and heavy.peak_mb == pytest.approx(80, abs=10)
    assert light.certified and light.peak_mb < 20
    assert too_heavy.outcome == "out of memory" and too_heavy.peak_mb > 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the peak itself")
def test_a_peak_between_two_looks_counts(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(module, "POLL_SECONDS", 600)
    (run,) = atv.compare([after(lambda: np.ones(10**7))], "HIGHS").runs
    assert run.peak_mb == pytest.approx(80, abs=10)


def test_memory_is_measured_where_the_system_counts_no_peak() -> None:
    def hold_without_a_counter() -> None:
        from advtv_cvx import _memory

        _memory.RESET_PEAK = "refused"
        __import__("tabnanny")  # so that the run is repeated, now without the counter
        held = np.ones(10**7)
        time.sleep(0.3)
        del held

    (run,) = atv.compare([after(hold_without_a_counter)], "HIGHS").runs
    assert run.certified and run.peak_mb == pytest.approx(80, abs=10)


def test_one_child_serves_all_runs_and_repeats_those_that_load(tmp_path: Path) -> None:
    def logged(name: str, action: Callable[[], object]) -> atv.AdversarialTraining:
        def log() -> None:
            action()
            with open(tmp_path / "log", "a") as file:
                print(name, os.getpid(), file=file)

        return after(log)

    def compile_kernel() -> None:
        import numba

        numba.njit(lambda: 1)()

    problems = [
        logged("first", lambda: None),
        logged("imports", lambda: __import__("tabnanny")),
        logged("compiles", compile_kernel),
        logged("recompiles", compile_kernel),  # which imports nothing more
        logged("plain", lambda: None),
    ]
    assert all(run.certified for run in atv.compare(problems, "HIGHS").runs)
    names, pids = np.loadtxt(tmp_path / "log", dtype=str).T.tolist()
    assert [names.count(name) for name in ("imports", "recompiles", "plain")] == [2, 2, 1]
    assert len(set(pids)) == 1 and int(pids[0]) != os.getpid()


def test_runs_can_go_side_by_side() -> None:
    with joblib.parallel_config(backend="threading", n_jobs=2):
        runs = atv.compare([three_points.problem(e) for e in (1, 3.1, 4)], "HIGHS").runs
    assert [run.upper for run in runs] == pytest.approx([0, 1 / 2, 2 / 3], abs=1e-6)


SCRIPT = """
import os, time
import advtv_cvx as atv

class Hanging(atv.AdversarialTraining):
    def solve(self, solver, **options):
        with open("pid.tmp", "w") as file:
            file.write(str(os.getpid()))
        os.rename("pid.tmp", "pid")
        time.sleep(600)

print("started")
data, ball = atv.Samples([0, 1], [0, 1]), atv.Ball(1)
"""


def test_from_an_unguarded_script(tmp_path: Path) -> None:
    last = 'print(atv.compare([atv.AdversarialTraining(data, ball)], ["HIGHS"]).runs[0].outcome)'
    (tmp_path / "script.py").write_text(SCRIPT + last)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"started", b"certified"], b"")


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_the_child_ends_with_its_parent(ending: str, tmp_path: Path) -> None:
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f'{handler}{SCRIPT}atv.compare([Hanging(data, ball)], ["HIGHS"])'
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        while not (tmp_path / "pid").exists():
            assert parent.poll() is None
            time.sleep(0.05)
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        parent.send_signal(getattr(signal, ending))
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(600):
            if child.status() == psutil.STATUS_ZOMBIE:  # dead, and nobody has reaped it
                raise psutil.NoSuchProcess(child.pid)
            time.sleep(0.05)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"problems": []}, ValueError),
        ({"problems": {"a": "wine"}}, TypeError),
        ({"problems": dict.fromkeys([1, "1"], three_points.problem())}, ValueError),
        ({"solvers": []}, ValueError),
        ({"solvers": [None]}, TypeError),
        ({"forms": ["both"]}, ValueError),
        ({"lazy": ["no"]}, TypeError),
        ({"tol": 0}, ValueError),
        ({"time_limit": -1}, ValueError),
        ({"memory_limit": "4GB"}, TypeError),
    ],
)
def test_bad_arguments_are_named(change: dict[str, Any], error: type[Exception]) -> None:
    with pytest.raises(error, match=next(iter(change)).removesuffix("s")):
        atv.compare(**{"problems": [three_points.problem()], "solvers": ["SCS"], **change})
