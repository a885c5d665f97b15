"""What a long call shows, and what it leaves after Ctrl-C."""

import math
import os
import re
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import cvxpy as cp
import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris

import advtv_cvx as atv
from advtv_cvx import _display
from advtv_cvx.formulations import driver, hard
from advtv_cvx.geometry.pairs import search
from advtv_cvx.solvers.declared.goal import OwnProblem
from advtv_cvx.studies.kernel_watch import KernelWatch

ROOT = Path(__file__).parents[1]
PATIENCE = 200  # seconds, with room for compiling
BRACKET = r"([\d.e-]+) <= optimum <= ([\d.e-]+)"
IRIS = load_iris(return_X_y=True)
PRELUDE = """
import os, sys, time
import joblib, numpy as np
import advtv_cvx as atv
from advtv_cvx import _display

_display.TICK_SECONDS = 0.01
grid = atv.Grid(np.random.default_rng(0).random((3, 10, 10)) ** 4)
"""
# The solver cannot reach this tolerance. It then watches the clock until it is interrupted.
ENDLESS = """
from advtv_cvx._limits import time_left
from advtv_cvx.solvers import choice

def endless(statement, *arguments, candidates=choice.candidates):
    yield from candidates(statement, *arguments)
    while statement.space.eps and time_left() > 0:
        time.sleep(0.01)

choice.candidates, _display.QUIET_SECONDS = endless, 0
options = {"solver": "primal_dual", "tol": 1e-18}
try:
    with joblib.parallel_config(n_jobs=2):
        atv.risk_curve(grid, [0, 2, 3], **options)
except KeyboardInterrupt as error:
    print("curve", error.solution.radii, flush=True)
try:
    atv.AdversarialTraining(grid, atv.Ball(2)).solve(**options)
finally:
    solution = atv.last_interrupted()
    print(f"kept {solution.lower!r} <= optimum <= {solution.upper!r}", solution.stop_reason)
"""
SLOWED = """
from functools import partial
from advtv_cvx.certificates import checks
from advtv_cvx.frontends.report import page
import advtv_cvx.studies.blame as blame_module

def slowly(*arguments, issue=checks.issue_certificate):
    time.sleep(0.05)
    while (display := _display.screen._display) and not display.bar._bar:
        time.sleep(0.01)
    return issue(*arguments)

def part(name):
    os.write(2, f"<{name}>".encode())

X, y = [[0], [1], [2], [5]], [0, 1, 0, 1]
problem = atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(0.5))
solution = problem.solve("flow", progress=False)
estimator = atv.RobustClassifier(0.5, solver="flow")
part("quick"), problem.solve("flow"), time.sleep(0.05)
_display.QUIET_SECONDS = 0
checks.issue_certificate = slowly
part("solve"), problem.solve("flow")
part("fit"), estimator.fit(X, y)
part("certify"), problem.certify(solution.classifier, solution.attack)
blame_module._whole_table = partial(slowly, issue=blame_module._whole_table)
part("write_blame"), atv.write_blame(solution, os.devnull)
page._page = partial(slowly, issue=page._page)
part("write_report"), atv.write_report(solution, os.devnull)
part("told not to"), problem.solve("flow", progress=False)
part("nested, told not to"), estimator.set_params(progress=False).fit(X, y)
part("function"), problem.solve("flow", progress=id)
part("thread"), joblib.Parallel(2, "threading")([joblib.delayed(problem.solve)("flow")])
part("child")
if os.fork() == 0:
    problem.solve("flow"), os._exit(0)
os.wait()
os.environ["ADVTV_PROGRESS"] = "0"
part("switched off"), problem.solve("flow")
part("end")
os._exit(0)  # at a usual exit, colorama resets the terminal, if it is installed
"""


class Terminal:
    """A Python process whose output goes to a pseudo-terminal."""

    def __init__(self, process, screen):
        self.process, self._screen, self.text = process, screen, ""

    def wait_for(self, pattern):
        """The first match in what comes from now on."""
        start = len(self.text)
        while not (found := re.search(pattern, self.text[start:], re.S)):
            assert select.select([self._screen], [], [], PATIENCE)[0], self.text[-2000:]
            more = b""
            with suppress(OSError):
                more = os.read(self._screen, 2**16)
            assert more, self.text[-2000:]
            self.text += more.decode(errors="replace")
        return found


@contextmanager
def on_terminal(code):
    termios = pytest.importorskip("termios")
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))
    # A shell has the jobs in its background ignore Ctrl-C.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{code}"
    command = [sys.executable, "-W", "ignore", "-c", code]
    with subprocess.Popen(command, cwd=ROOT, stdout=device, stderr=device) as process:
        os.close(device)
        try:
            yield Terminal(process, screen)
        finally:
            process.kill()
            os.close(screen)


def test_a_terminal_shows_the_bracket_and_ctrl_c_keeps_it():
    with on_terminal(PRELUDE + ENDLESS) as terminal:
        terminal.wait_for(rf"1 radii solved, {BRACKET}")
        terminal.process.send_signal(signal.SIGINT)
        terminal.wait_for(r"curve \[0\.\]")
        shown = terminal.wait_for(rf"\d\d:\d\d  \w+: {BRACKET}\s*\r").groups()
        terminal.process.send_signal(signal.SIGINT)
        ending = rf"kept {BRACKET} unfinished.*KeyboardInterrupt\s+[^\n]*last_interrupted\(\)"
        kept = terminal.wait_for(ending).groups()
        assert terminal.process.wait(PATIENCE) == -signal.SIGINT
    grid = atv.Grid(np.random.default_rng(0).random((3, 10, 10)) ** 4)
    truth = atv.AdversarialTraining(grid, atv.Ball(2)).solve("CLARABEL")
    assert float(shown[0]) <= float(kept[0]) <= truth.upper
    assert truth.lower <= float(kept[1]) <= float(shown[1])


def test_only_a_slow_call_of_the_main_thread_shows_a_line_and_erases_it():
    with on_terminal(PRELUDE + SLOWED) as terminal:
        terminal.wait_for("<end>")
    pieces = re.split(r"<([a-z_, ]+)>", terminal.text)
    shown = {name: text for name, text in zip(pieces[1::2], pieces[2::2], strict=True) if text}
    assert list(shown) == ["solve", "fit", "certify", "write_blame", "write_report"]
    for text in shown.values():
        assert re.search("solving|checking|blaming|reporting", text)
        assert "\n" not in text and re.search(r"\r +\r$", text)


def test_a_pipe_gets_nothing():
    code = PRELUDE + SLOWED.split('part("fit")')[0].replace("estimator = ", "# ")
    ran = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True)
    assert ran.stdout + ran.stderr == b"<quick><solve>"


def test_the_line_says_when_it_is_searching_or_compiling(monkeypatch):
    from numba import njit
    from numba.core import event

    seen, compare_all = [], search.compare_all

    def noting(*arguments):
        seen.append(_display._activity())
        return compare_all(*arguments)

    monkeypatch.setattr(search, "compare_all", noting)
    iris().solve()
    compiling = KernelWatch(lambda: seen.append(_display._activity()), lambda: None)
    with event.install_listener("numba:compile", compiling):
        njit(lambda: 1)()
    assert (seen[0], seen[-1], _display._activity()) == ("searching", "compiling", None)


def interrupt(*_):
    raise KeyboardInterrupt


def left_by(call):
    with pytest.raises(KeyboardInterrupt) as caught:
        call()
    solution = caught.value.solution
    assert solution is atv.last_interrupted()
    assert len(getattr(caught.value, "__notes__", ())) == (solution is not None)
    return solution


def iris():
    return atv.AdversarialTraining(atv.Samples(*IRIS), atv.Ball(0.5))


@pytest.mark.parametrize("call", [lambda: iris().solve(), lambda: iris().solve_hard()])
def test_an_interrupt_before_any_answer_leaves_a_true_bracket(call, monkeypatch, tmp_path):
    monkeypatch.setattr(driver.choice, "candidates", interrupt)
    solution = left_by(call)
    assert solution.lower <= 28 / 150 <= solution.upper < 0.67 and not solution.certified
    solution.save(tmp_path / "so_far.advtv")
    assert atv.load(tmp_path / "so_far.advtv").upper == pytest.approx(solution.upper)


def test_an_interrupted_search_for_a_hard_classifier_leaves_one(monkeypatch):
    triangle = atv.Samples([[0, 0], [2, 0], [1, math.sqrt(3)]], [0, 1, 2])
    monkeypatch.setattr(hard, "_branch", interrupt)
    solution = left_by(atv.AdversarialTraining(triangle, atv.Ball(1.05)).solve_hard)
    assert solution.classifier.is_hard
    assert (solution.soft.upper, solution.risk) == pytest.approx((1 / 2, 2 / 3), abs=1e-6)
    fitted = left_by(lambda: atv.RobustClassifier(1.05).fit(triangle.X, [0, 1, 2]))
    assert fitted.certified and fitted.upper == pytest.approx(1 / 2, abs=1e-6)


def test_an_interrupted_curve_leaves_its_finished_radii():
    def stop_at(eps, solution):
        if solution.statement.space.eps == eps:
            raise KeyboardInterrupt

    radii, options = [1, 0.25, 0.2], {"progress": partial(stop_at, 0.25)}
    with joblib.parallel_config(n_jobs=1):
        curve = left_by(lambda: atv.risk_curve(atv.Samples(*IRIS), radii, "linf", **options))
    assert curve.radii.tolist() == [0.2, 0.25]
    assert 150 * curve.upper == pytest.approx([12, 19], abs=1e-3)


def test_a_bracket_of_another_problem_is_not_left(monkeypatch):
    monkeypatch.setattr(driver.choice, "candidates", interrupt)
    problem = atv.AdversarialTraining(atv.Grid([[2, 1, 0], [0, 1, 2]]), atv.Ball(1))
    assert left_by(problem.continuum_bounds) is None


@pytest.mark.parametrize("solver", ["CLARABEL", "primal_dual"])
def test_an_interrupted_own_problem_holds_its_latest_point(solver, large_path, monkeypatch):
    space = atv.discretize(atv.Grid(np.random.default_rng(0).random((2, 8, 8)) ** 4), atv.Ball(2))
    u = cp.Variable(space.n_nodes, bounds=[0, 1])
    objective = atv.clean_risk(u, space) + 2 * atv.nonlocal_tv(u, space)
    optimum = cp.Problem(cp.Minimize(objective)).solve("HIGHS")
    learn = OwnProblem.learn
    monkeypatch.setattr(OwnProblem, "learn", lambda *arguments: interrupt(learn(*arguments)))
    solution = left_by(lambda: atv.solve(cp.Problem(cp.Minimize(objective)), solver))
    assert 0 <= solution.lower <= optimum < solution.upper and not solution.certified
    assert objective.value == pytest.approx(solution.upper)


def test_progress_of_another_type_is_refused():
    with pytest.raises(TypeError, match="progress must be True, False or a function, not 'no'"):
        iris().solve(progress="no")
    with pytest.raises(TypeError, match="progress must be True or False"):
        iris().solve_hard(progress=print)
