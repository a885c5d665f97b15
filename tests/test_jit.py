"""Kernels mean the same interpreted and compiled, and small problems compile none."""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import nullcontext, suppress
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_iris

import advtv_cvx as atv
from advtv_cvx import _jit
from advtv_cvx._jit import Kernel, record
from advtv_cvx._kernels import allowances, bits, digest
from advtv_cvx._kernels.copies import Copies, Fields
from advtv_cvx._kernels.interpreter import GaveUpError, interpret
from advtv_cvx.model import walks
from tests.instances import no_shortcuts

ROOT = Path(__file__).parents[1]
X, Y = load_iris(return_X_y=True)
BOX = atv.Box([0.2, 0.3, (-0.4, 0.1), 0.2])


def solve(data, adversary, *arguments, **options):
    return atv.AdversarialTraining(data, adversary, **options).solve(*arguments)


def cloud(n_classes, dimension=3, size=25):
    points = np.random.default_rng(0).normal(size=(size, dimension))
    return atv.Samples(points, np.arange(size) % n_classes)


def grid(n_classes, side=9):
    return atv.Grid(np.random.default_rng(0).random((n_classes, side, side)) ** 4)


def chain():
    edges = scipy.sparse.eye_array(30, k=1) + scipy.sparse.eye_array(30, k=-1)
    return atv.MetricSpace.from_graph(edges.tocsr(), np.random.default_rng(0).random((2, 30)))


def strings():
    return atv.Samples(np.random.default_rng(0).integers(3, size=(16, 6)), np.arange(16) % 4)


def projected_walk():
    space = atv.discretize(grid(2), atv.Ball(1))
    return atv.project_walk(np.random.default_rng(0).normal(size=space.n_arcs), space)


JOBS = {
    "l2": lambda: solve(cloud(5), atv.Ball(0.8)),
    "l1": lambda: solve(cloud(5), atv.Ball(1.3, norm="l1")),
    "linf": lambda: solve(cloud(5), atv.Ball(0.6, norm="linf")),
    "hamming": lambda: solve(strings(), atv.Ball(2, norm="hamming")),
    "radii": lambda: solve(cloud(3), atv.Ball({0: 0.5, 1: 0.8, 2: 0.6})),
    "cost": lambda: solve(cloud(3), atv.TransportCost(2)),
    "cross-entropy": lambda: solve(cloud(3), atv.Ball(0.6), loss="cross_entropy"),
    "many columns": lambda: solve(cloud(2, dimension=8), atv.Ball(3, norm="l1"), "flow"),
    "plane": lambda: solve(cloud(2, dimension=2, size=80), atv.Ball(0.2), "flow"),
    "grid": lambda: solve(grid(2), atv.Ball(2), "flow", loss="cross_entropy"),
    "first order": lambda: solve(grid(3, side=3), atv.Ball(1), "primal_dual"),
    "graph": lambda: solve(chain(), atv.Ball(2)),
    "blame": lambda: atv.blame(solve(atv.Samples(X[50:], Y[50:]), BOX)),
    "walk": projected_walk,
}


def assert_same(interpreted, compiled):
    if isinstance(compiled, tuple):
        for pair in zip(interpreted, compiled, strict=True):
            assert_same(*pair)
    elif isinstance(interpreted, Fields):
        assert_same(tuple(vars(interpreted).values()), compiled.item())
    elif np.asarray(compiled).dtype.kind == "f":
        digits = np.finfo(np.asarray(compiled).dtype).precision
        close = {"rtol": 10 ** (-0.6 * digits), "atol": 10 ** (-0.6 * digits)}  # for fastmath
        assert np.isclose(interpreted, compiled, equal_nan=True, **close).all()
    else:
        assert np.array_equal(interpreted, compiled)


@pytest.mark.parametrize("path", [nullcontext, no_shortcuts])
@pytest.mark.parametrize("job", JOBS)
def test_each_call_of_a_kernel_does_the_same_both_ways(job, path, monkeypatch):
    calls, as_usual = [], Kernel.__call__

    def both_ways(kernel, *arguments):
        if _jit.is_interpreting.get():
            return as_usual(kernel, *arguments)
        with np.errstate(all="ignore"):  # scratch may hold anything
            copies = Copies(arguments).arguments
            interpreted = interpret(kernel.py_func, copies, math.inf)
            compiled = kernel.dispatcher(*arguments)
            assert type(interpreted) is type(compiled)
            assert_same((interpreted, copies), (compiled, arguments))
        calls.append(kernel)
        return compiled

    monkeypatch.setattr(Kernel, "__call__", both_ways)
    with path(), joblib.parallel_config(n_jobs=1):
        JOBS[job]()
    assert calls


def first_runs(folder):
    """What a new user may try. This runs in a process of its own."""
    from click.testing import CliRunner

    from advtv_cvx.frontends.cli import main

    iris = atv.Samples(X, Y)
    solution = solve(iris, atv.Ball(0.5))
    assert round(150 * solution.lower, 3) == round(150 * solution.upper, 3) == 28
    assert "numba" not in sys.modules
    for job in JOBS.values():
        job()
    assert round(150 * solve(iris, atv.Ball(0.35, norm="l1")).upper, 3) == 9
    assert solve(iris, BOX).certified and atv.discretize(iris, atv.Ball(0.25, norm="linf")).n_nodes
    assert atv.risk_curve(iris, [0.2, 0.4, 0.6]).certified.all()
    atv.RobustClassifier(0.5).fit(X, Y).predict(X + 0.1)
    atv.write_report(solution, Path(folder, "report.html"))
    assert atv.blame(solve(chain(), atv.Ball(2)))["n_conflicts"].max() == 9
    cells = np.moveaxis(np.indices((20, 20)), 0, -1)
    squares = ((cells - np.reshape([7, 7, 12, 8, 10, 12], (3, 1, 1, 2))) ** 2).sum(axis=-1)
    assert solve(atv.Grid(np.exp(-squares / 18)), atv.Ball(2.2)).solver == "flow+CLARABEL"
    command = ["solve", str(ROOT / "examples" / "iris.csv"), "--label", "species", "--eps", "0.5"]
    assert CliRunner().invoke(main, command).exit_code == 0


def test_small_problems_compile_nothing(tmp_path):
    code = "import sys; from tests.test_jit import first_runs; first_runs(sys.argv[1])"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "ADVTV_COMPILE": "auto"}
    command = [sys.executable, "-c", code, str(tmp_path)]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    assert [file.name for file in tmp_path.rglob("*.nbc")] == []


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Makes kernels as a new process would, which has Numba loaded and this cache."""
    monkeypatch.setenv("ADVTV_COMPILE", "auto")
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    _jit._compiler.load()
    return lambda function: Kernel(type(function)(function.__code__, globals()), {})


def count_up(counts, steps):
    while steps:
        counts[0] += 1
        steps -= 1
    return counts[0]


def test_long_work_is_dropped_and_compiled_and_then_found_in_the_cache(new_kernel):
    kernel, counts = new_kernel(count_up), np.zeros(1, np.int64)
    assert kernel(counts, steps=5) == 5 and not kernel.dispatcher.signatures
    assert kernel(counts, 10**9) == counts[0] == 10**9 + 5
    later = new_kernel(count_up)
    assert later(counts, 1) == 10**9 + 6 and later.dispatcher.stats.cache_hits
    assert later(np.zeros(1), 2) == 2 and len(later.dispatcher.signatures) == 1


def test_large_arguments_are_not_interpreted(new_kernel):
    kernel = new_kernel(count_up)
    assert kernel(np.zeros(10**7), 1) == 1 and kernel.dispatcher.signatures


def test_a_script_that_is_run_again_and_again_gets_compiled_code(new_kernel, monkeypatch):
    monkeypatch.setattr(allowances, "TICK", 1e-4)
    is_compiled = []
    while not any(is_compiled) and len(is_compiled) < 2000:
        kernel = new_kernel(count_up)
        assert kernel(np.zeros(1), 20_000) == 20_000
        is_compiled.append(bool(kernel.dispatcher.signatures))
    assert not is_compiled[0] and is_compiled[-1]


def test_ctrl_c_inside_llvm_is_not_lost(new_kernel, monkeypatch):
    from numba.core.codegen import CPUCodeLibrary

    def interrupted(library, finish=CPUCodeLibrary._finalize_final_module):
        with suppress(KeyboardInterrupt):  # as in a callback from LLVM
            signal.raise_signal(signal.SIGINT)
        finish(library)

    kernel, before = new_kernel(count_up), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(CPUCodeLibrary, "_finalize_final_module", interrupted)
            kernel(np.zeros(10**7), 1)
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert kernel(np.zeros(10**7), 2) == 2


def square(values):
    return values[0] * values[0]


def inverse(values):
    return 1 / values[0]


def fill_then_read(written, read):
    written[:] = 7
    return read[0]


def test_where_python_would_differ_the_compiled_code_decides(new_kernel):
    assert new_kernel(square)(np.array([2**20], np.int32)) == 2**40
    with pytest.raises(ZeroDivisionError):
        new_kernel(inverse)(np.zeros(1))
    values = np.zeros(3)
    assert new_kernel(fill_then_read)(values[:2], values[1:]) == 7


def test_sums_of_float32_are_as_exact_as_compiled_ones():
    values = np.array([1, 2.0**-30], np.float32)
    assert interpret(lambda x: 0.0 + x[0] + x[1], (values,), math.inf) == 1 + 2.0**-30


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_run_spares_what_another_thread_wrote_meanwhile(is_dropped):
    shared, tally = np.zeros(2), record(count=np.int64)()

    def kernel(values, tally):
        values[0], tally.count = 1, 3
        other = threading.Thread(target=shared.__setitem__, args=(1, 2))
        other.start()
        other.join()
        while is_dropped:
            tally.count = 4

    with pytest.raises(GaveUpError) if is_dropped else nullcontext():
        interpret(kernel, (shared, tally), 0.05 if is_dropped else 100)
    assert (*shared, tally["count"]) == ((0, 2, 0) if is_dropped else (1, 2, 3))


@pytest.mark.filterwarnings("error")
def test_an_unwritten_entry_may_hold_any_bits():
    signalling_nan = 0x7F800001
    words = np.full(2, signalling_nan, np.uint32)
    interpret(lambda values: values.__setitem__(0, 1), (words.view(np.float32),), math.inf)
    assert words.view(np.float32)[0] == 1 and words[1] == signalling_nan


def test_bits_are_counted_as_numpy_does():
    for word in np.array([1, 12, 2**63, 2**64 - 1], np.uint64):
        assert bits.count_bits(word) == np.bitwise_count(word)
        assert bits.trailing_zeros(word) == np.bitwise_count(word ^ (word - np.uint64(1))) - 1


def test_a_cache_depends_on_the_folders_that_its_kernel_uses():
    def folders(name):
        return {file.parent.name for file in digest.sources(digest.PACKAGE / name)}

    assert {"flow", "finders", "pairs"} <= folders("solvers/flow/push_relabel.py")
    assert "shapes" in folders("geometry/conflicts/roots.py")
    assert not {"first_order", "flow"} & folders("geometry/conflicts/roots.py")
    assert "pairs" not in folders("geometry/graphs/dijkstra.py")


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(walks._project_rows)) is walks._project_rows


def test_an_unknown_mode_is_refused(monkeypatch):
    monkeypatch.setenv("ADVTV_COMPILE", "yes")
    with pytest.raises(ValueError, match="ADVTV_COMPILE must be one of auto, always, never"):
        projected_walk()
