"""The limits on size follow the memory that the user allows, or else that is available."""

import itertools
import os
import re
from contextlib import nullcontext, suppress
from functools import partial
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import advtv_cvx as atv
from advtv_cvx import _limits, _memory, _memory_limit
from advtv_cvx.frontends.cli import main
from advtv_cvx.geometry.pairs.ranges import Ranges
from advtv_cvx.geometry.pairs.rulers import NormRuler

VARIABLE = "ADVTV_MEMORY_LIMIT"
GB = 10**9


def grid():
    """A million cells times classes."""
    return atv.Grid(np.ones((2, 500_000)))


def refusal(action=grid):
    with pytest.raises(atv.TooLargeError) as caught:
        action()
    return str(caught.value)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """One with 128 GB available and no chosen limit. Call it with the files of its cgroups."""
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=128 * GB))
    monkeypatch.setattr(_memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(_memory, "CGROUP_ROOT", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        _memory_limit._available_at.cache_clear()

    yield write
    _memory_limit._available_at.cache_clear()


def test_the_memory_that_a_refusal_asks_for_is_enough():
    with atv.memory_limit(10):
        message = refusal()
    assert "10 MB are allowed" in message
    assert "advtv_cvx.memory_limit" in message and VARIABLE in message
    needed = float(re.search(r"about (\d+) MB", message)[1])
    with atv.memory_limit(needed):
        assert grid().n_nodes == 500_000
    with atv.memory_limit(needed - 1):
        refusal()


def test_a_limit_holds_from_the_call_and_ends_with_its_block(monkeypatch):
    monkeypatch.setenv(VARIABLE, "20")
    assert "20 MB are allowed" in refusal()
    with pytest.raises(KeyError), atv.memory_limit(np.inf):
        grid()
        raise KeyError
    assert "20 MB are allowed" in refusal()
    atv.memory_limit(30)
    assert "30 MB are allowed" in refusal()
    atv.memory_limit(None)
    assert VARIABLE not in os.environ


@pytest.mark.parametrize(
    ("mb", "error"), [("4GB", TypeError), (True, TypeError), (0, ValueError), (np.nan, ValueError)]
)
def test_a_bad_limit_is_refused(mb, error):
    with pytest.raises(error, match="memory_limit must be"):
        atv.memory_limit(mb)


@pytest.mark.parametrize("text", ["4GB", "-1", "nan"])
def test_a_bad_variable_is_named(text, monkeypatch):
    monkeypatch.setenv(VARIABLE, text)
    with pytest.raises(ValueError, match=f"{VARIABLE} must be a positive number of MB"):
        grid()


V2 = {"own": "0::/pod/job", "pod/job/memory.max": "max", "pod/job/memory.current": GB}
V1 = {"own": "5:cpu:/docker/abc\n4:memory:/docker/abc", "memory/memory.usage_in_bytes": 3 * GB}


@pytest.mark.parametrize(
    ("files", "mb"),
    [
        ({}, 128_000),
        (V2, 128_000),
        (V2 | {"pod/job/memory.max": 4 * GB}, 3000),
        (
            V2
            | {
                "pod/job/memory.max": 4 * GB,
                "pod/memory.max": 9 * GB,
                "pod/memory.current": 7 * GB,
            },
            2000,
        ),
        (
            V2
            | {"pod/job/memory.max": GB, "pod/job/memory.stat": f"anon 5\ninactive_file {GB // 2}"},
            500,
        ),
        (V2 | {"pod/job/memory.max": GB}, 256),
        (V1 | {"memory/memory.limit_in_bytes": 2**63 - 4096}, 128_000),
        (V1 | {"memory/memory.limit_in_bytes": 8 * GB}, 5000),
    ],
)
def test_the_default_is_what_the_machine_and_its_container_have_left(machine, files, mb):
    machine(files)
    message = refusal(lambda: atv.Grid.from_functions([np.sum] * 2, [(0, 1)] * 2, 22_000))
    assert f" {mb:,} MB are available" in message


def test_a_large_machine_allows_more_but_no_index_overflows(machine):
    machine({})
    assert _limits.MAX_PAIRS.count > 5 * 10**8
    with atv.memory_limit(np.inf):
        for limit in (_limits.MAX_PAIRS, _limits.MAX_CELLS, _limits.MAX_FLOW_VERTICES):
            assert 2 * limit.count <= np.iinfo(np.int32).max
        message = refusal(lambda: atv.Grid.from_functions([np.sum] * 2, [(0, 1)] * 3, 10_000))
    assert "no amount of memory" in message and VARIABLE not in message


@pytest.mark.parametrize("n_scarce", range(6))
def test_a_list_is_whole_or_refused_whenever_memory_comes_free(n_scarce, monkeypatch):
    points = np.random.default_rng(0).random((200, 2))
    space = atv.discretize(atv.Samples(points[:25], np.arange(25) % 5), atv.Ball(2))
    assert len(space.samples.conflicts.pairs.first) == 250
    ranges = Ranges(points, points, NormRuler.of("l2", [2.0]))
    lists = {200**2: lambda: ranges.lists(np.arange(200)).columns, 6**5 - 26: lambda: space.listed}
    for length, listed in lists.items():
        readings = itertools.chain([1.0] * n_scarce, itertools.repeat(1000.0))
        monkeypatch.setattr(
            _limits, "allowance", lambda mb=readings: _memory_limit.Allowance(next(mb), False)
        )
        with suppress(atv.TooLargeError) if n_scarce else nullcontext():
            assert len(listed()) == length


@pytest.mark.parametrize("command", ["solve", "curve", "verify"])
def test_the_command_names_its_option(command, tmp_path):
    X, y = np.random.default_rng(0).random((300, 8)), np.arange(300) % 3
    path = tmp_path / "data.npz"
    np.savez(path, X=X, y=y)
    arguments = [command, str(path), "--eps", "0.3"]
    if command == "verify":
        atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(0.3)).solve().save(tmp_path / "saved")
        arguments = [command, str(tmp_path / "saved")]
    refused = CliRunner().invoke(main, [*arguments, "--memory-limit", "0.01"])
    assert refused.exit_code == 2
    assert "0.01 MB are allowed" in refused.output and "use --memory-limit or" in refused.output
    assert "damaged" not in refused.output
    assert CliRunner().invoke(main, arguments).exit_code == 0


def test_what_a_solve_has_taken_does_not_count_against_it(machine, monkeypatch):
    """All memory is gone from the first answer on; only the next job has less."""
    limits = []

    def take_all(solution):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=0))
        machine({})
        limits.append(_limits.MAX_PAIRS.count)

    machine({})
    before = _limits.MAX_PAIRS.count
    atv.AdversarialTraining(atv.Samples([0, 1], [0, 1]), atv.Ball(1)).solve(progress=take_all)
    assert set(limits) == {before} and _limits.MAX_PAIRS.count < before / 100


def test_a_count_that_was_cut_short_does_not_pass_for_the_need():
    check = partial(_limits.check_running_count, 260_001, _limits.MAX_PAIRS, "pairs", "Use fewer.")
    with atv.memory_limit(26):
        assert "The first of them alone take 26 MB, and 26 MB are allowed" in refusal(check)
