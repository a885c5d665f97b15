"""Saving, loading, and what a file cannot get away with."""

import hashlib
import io
import json
import pickle
import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.model.losses.cross_entropy import CrossEntropy
from advtv_cvx.results.files.solution_file import save
from tests.foreign import Ring

FIXTURES = Path(__file__).parents[1] / "fixtures"
TRIANGLE = [[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]]
LINE = np.abs(np.subtract.outer(np.arange(3.0), np.arange(3.0)))


def pair(adversary, labels=(0, 1), weights=None, dtype=float, **options):
    data = atv.Samples(np.array([0.1, 0.4], dtype), labels, weights)
    return atv.AdversarialTraining(data, adversary, **options)


def ends(adversary):
    return atv.AdversarialTraining(atv.MetricSpace(LINE, [[1, 0, 0], [0, 0, 1]]), adversary)


def triangle():
    return atv.AdversarialTraining(atv.Samples(TRIANGLE, ["a", "b", "c"]), atv.Ball(0.55))


# Each optimum can be worked out on paper. Two points that can meet share a score of 1 plus the cost
# of meeting; the triangle's corners meet only in pairs.
CASES = {
    "samples": (lambda: triangle().solve(), 1 / 2),
    "hard": (lambda: triangle().solve_hard(), 2 / 3),
    "float32_tie": (lambda: pair(atv.Ball(np.float32(0.15)), dtype=np.float32).solve(), 1 / 2),
    "open": (lambda: pair(atv.Ball(0.15, closed=False)).solve(), 0),
    "cross_entropy": (lambda: pair(atv.Ball(0.2), loss="cross_entropy").solve(), np.log(2)),
    "tv_weight": (lambda: pair(atv.Ball(0.2), tv_weight=0.1).solve(), 1 / 4),
    "caps": (
        lambda: pair(
            atv.Ball(0.2),
            ["a", "b"],
            [1, 3],
            constraints=[atv.MaxClassError("a", 0.2), atv.MaxCleanError(0.5)],
        ).solve(),
        0.25 * 0.2 + 0.75 * 0.8,
    ),
    "transport": (lambda: pair(atv.TransportCost(0.09)).solve(), 1 / 4),
    "grid": (
        lambda: atv.AdversarialTraining(
            atv.Grid([[1, 0, 0], [0, 0, 2]], 0.1, 5.0, classes=["x", "y"]), atv.Ball(0.1)
        ).solve(),
        1 / 3,
    ),
    "cost_table": (lambda: ends(atv.CustomCost(lambda d: d**2 / 4)).solve(), 1 / 4),
    "cost_matrix": (
        lambda: ends(atv.CustomCost(np.where(LINE > 1, np.inf, LINE / 8))).solve(),
        3 / 8,
    ),
    # TV(u) = |u0 - u1| / 2 here, so each value moves by half the weight.
    "denoising": (
        lambda: atv.Denoising(atv.Grid(np.ones((2, 1, 2))), atv.Ball(1), [[0, 1]], 0.2).solve(),
        (0.1**2 + 0.1**2) / 2 + 0.1 * 0.8,
    ),
    "denoising_samples": (
        lambda: atv.Denoising(atv.Samples([0, 3], [0, 1]), atv.Ball(2), [1, 1, 1], 0.1).solve(),
        0,
    ),
}


@cache
def solved(name):
    return CASES[name][0]()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "solution.advtv"


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in names}
        return json.loads(archive.read("advtv.json")), arrays


def forge(path, header, arrays):
    """Write a file as the manual describes it, with a checksum that matches."""
    members = {"advtv.json": json.dumps(header).encode()}
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array)
        members[name] = buffer.getvalue()
    lines = [f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members)]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"sha256": "".join(lines)}).items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", CASES)
def test_every_kind_comes_back(name, path):
    solution = solved(name)
    solution.save(path)
    loaded = atv.load(path, data=solution.statement.space.data)
    assert type(loaded) is type(solution)
    assert loaded.upper == pytest.approx(CASES[name][1], abs=2e-6)
    assert (loaded.lower, loaded.upper) == pytest.approx((solution.lower, solution.upper), abs=1e-9)
    assert loaded.certified == solution.certified == (name != "hard")
    assert loaded.certificate["recorded bounds"].passed
    assert loaded.certificate.slack == solution.certificate.slack
    assert (loaded.solver, loaded.timings) == (solution.solver, solution.timings)


@pytest.mark.parametrize("name", ["samples", "hard", "caps", "grid", "cost_table", "denoising"])
def test_format_1_stays_readable(name):
    loaded = atv.load(FIXTURES / f"{name}.advtv")
    assert loaded.upper == pytest.approx(CASES[name][1], abs=2e-6)
    assert loaded.soft.certified if name == "hard" else loaded.certified


def test_conflicts_with_a_column_for_each_class_keep_their_nodes(path):
    """The file is of format 1, and the nodes and the value are those that its version printed."""
    old = atv.load(FIXTURES / "denoising_samples.advtv")
    old.save(path)
    for loaded in (old, atv.load(path)):
        assert loaded.certified and loaded.upper == pytest.approx(0.1714876, abs=1e-7)
        witnesses = loaded.statement.space.nodes[5:, 0]
        assert witnesses == pytest.approx([0.5, 1, 1, 1.5, 2, 2, 2.5, 2.75, 2.75, 3.25])


@pytest.mark.parametrize(
    ("name", "value", "note"),
    [
        ("float32", 12 / 150, "Slack"),
        ("float32_widened", 8 / 150, "narrower ties"),
        ("float32_far_row", 1 / 3, "wider ties"),
        ("float32_metric", 1 / 3, "wider ties"),
        ("grid_one_cell_short", 0.18411, "Slack"),
        ("cost_one_cell_short", 0, "cell centres"),
        ("class_of_weight_0", 1 / 11, "weight 0"),
        ("denoising_fine_grid", 0, "Slack"),
    ],
)
def test_a_file_of_format_1_poses_the_problem_that_was_solved(name, value, note, path):
    recorded = unpack(FIXTURES / f"{name}.advtv")[0]["solution"]
    old = atv.load(FIXTURES / f"{name}.advtv")
    old.save(path)
    for loaded in (old, atv.load(path, data=old.statement.space.data)):
        assert loaded.certified and note in str(loaded.certificate)
        assert loaded.upper == pytest.approx(value, abs=1e-6)
        bracket = (recorded["lower"], recorded["upper"])
        assert (loaded.lower, loaded.upper) == pytest.approx(bracket, rel=1e-9, abs=1e-15)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [0.5, 1.5],
        [b"a", b"b"],
        ["<b>", "é\n"],
        [1, 10**30],
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
)
def test_labels_keep_their_type(labels, path):
    pair(atv.Ball(0.1), labels).solve().save(path)
    predicted = atv.load(path).classifier.predict([0.1, 0.4]).tolist()
    assert repr(predicted) == repr(np.asarray(labels).tolist())


def test_other_labels_become_text(path):
    pair(atv.Ball(0.1), [date(2020, 1, 1), date(2021, 1, 1)]).solve().save(path)
    assert atv.load(path).classifier.classes.tolist() == ["2020-01-01", "2021-01-01"]


def own_kind(parent):
    return type(f"Own{parent.__name__}", (parent,), {})


def altered_loss():
    loss = CrossEntropy()
    loss.least_probability = 2.0**-30
    return loss


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: atv.AdversarialTraining(Ring(np.eye(2)), atv.Ball(1)), "data.*Ring"),
        (lambda: atv.AdversarialTraining(own_kind(atv.Grid)(np.eye(2)), atv.Ball(1)), "OwnGrid"),
        (lambda: pair(own_kind(atv.Ball)(0.2)), "adversary.*OwnBall"),
        (lambda: ends(own_kind(atv.CustomCost)(LINE)), "adversary.*OwnCustomCost"),
        (lambda: pair(atv.Ball(0.2), loss=own_kind(CrossEntropy)()), "loss.*OwnCrossEntropy"),
        (lambda: pair(atv.Ball(0.2), loss=altered_loss()), "loss.*CrossEntropy"),
        (lambda: pair(atv.Ball(0.2), constraints=[own_kind(atv.MaxCleanError)(0.5)]), "cap.*Own"),
    ],
)
def test_a_kind_without_a_codec_is_not_saved_as_another(build, cause, path):
    solution = build().solve()
    with pytest.raises(TypeError, match=cause):
        solution.save(path)
    assert list(path.parent.iterdir()) == []


def test_a_solution_of_another_class_is_not_saved(path):
    with pytest.raises(TypeError, match="OwnTrainingSolution"):
        own_kind(atv.TrainingSolution)(**vars(solved("samples"))).save(path)


def test_a_solution_from_another_process_is_saved(path):
    pickle.loads(pickle.dumps(solved("cross_entropy"))).save(path)
    assert atv.load(path).upper == pytest.approx(np.log(2), abs=2e-6)


def test_the_reason_for_stopping_comes_back(path):
    replace(solved("samples"), stop_reason="stalled").save(path)
    assert atv.load(path).stop_reason == "stalled"
    assert atv.load(FIXTURES / "samples.advtv").stop_reason == "unfinished"


@pytest.mark.parametrize("scaled", [True, False])
def test_the_entry_scaled_counts_and_not_the_options(scaled, path):
    solution = atv.AdversarialTraining(atv.Samples([0, 1 + 1e-8], [0, 1]), atv.Ball(0.6)).solve()
    save(solution, path, reading=["--label=--scale=3"], scaled=scaled)
    header, arrays = unpack(path)
    header["problem"]["data"]["precision"] = ["float32"]
    assert atv.load(forge(path, header, arrays)).certified == scaled


def test_loading_does_not_import_cvxpy():
    code = "import sys, advtv_cvx; advtv_cvx.load(sys.argv[1]); sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, FIXTURES / "hard.advtv"]).returncode == 0


def test_masses_do_not_drift(path):
    rng = np.random.default_rng(0)
    data = atv.Samples(rng.random(200), rng.integers(2, size=200), rng.random(200))
    solution = atv.AdversarialTraining(data, atv.Ball(0.001)).solve()
    for _ in range(2):
        solution.save(path)
        solution = atv.load(path)
        assert np.array_equal(solution.statement.space.data.weights, data.weights)


@pytest.mark.parametrize("name", ["samples", "caps", "transport", "grid", "denoising"])
def test_a_forged_pair_gives_a_true_bracket(name, path):
    solved(name).save(path)
    header, arrays = unpack(path)
    for key in [key for key in arrays if key.startswith("solution/")]:
        for change in (np.ones_like, np.zeros_like, np.flip, lambda a: 3 * a, lambda a: a[1:]):
            with suppress(ValueError):
                loaded = atv.load(forge(path, header, arrays | {key: change(arrays[key])}))
                assert loaded.lower <= CASES[name][1] + 1e-12 <= loaded.upper + 2e-12


@pytest.mark.parametrize("entry", [{"lower": 0.6}, {"upper": 0.4}, {"lower": "nan"}])
def test_forged_bounds_fail(entry, path):
    header, arrays = unpack(FIXTURES / "samples.advtv")
    header["solution"] |= entry
    loaded = atv.load(forge(path, header, arrays))
    assert loaded.certificate.failed == ("recorded bounds",)
    assert loaded.lower <= 0.5 <= loaded.upper


def test_a_file_cannot_loosen_its_own_tol(path):
    header, arrays = unpack(FIXTURES / "hard.advtv")
    header["solution"]["tol"] = 1.0
    assert "duality gap" in atv.load(forge(path, header, arrays)).certificate.failed
    assert atv.load(path, tol=0.2).certified


@pytest.mark.parametrize(
    ("part", "value"), [("adversary", 0.5), ("adversary", "float16"), ("data", ["int", "int"])]
)
def test_a_file_cannot_choose_its_slack(part, value, path):
    header, arrays = unpack(FIXTURES / "samples.advtv")
    header["problem"][part]["precision"] = value
    with pytest.raises(ValueError, match="altered"):
        atv.load(forge(path, header, arrays))


@pytest.mark.parametrize(
    ("part", "entry"),
    [
        ("ties", {"slack": 1e-7}),
        ("ties", {"slack": 0.3}),
        ("data", {"precision": ["float32"]}),
        ("data", {"precision": ["float16"]}),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_file_cannot_widen_its_ties_unseen(part, entry, version, path):
    data = atv.Samples([0, 1 + 1e-8], [0, 1])
    atv.AdversarialTraining(data, atv.Ball(0.6)).solve().save(path)
    header, arrays = unpack(path)
    header["problem"]["adversary"]["eps"], header["format"] = 0.5, version
    header["problem"]["ties"]["slack"] = 1e-7
    header["problem"][part] |= entry
    with suppress(ValueError):
        assert not atv.load(forge(path, header, arrays)).certified


def test_a_metric_space_cannot_claim_a_type_that_its_distances_lack(path):
    line = np.abs(np.subtract.outer(*[[0, 1.0002, 900, 901]] * 2))
    space = atv.MetricSpace(line, [[1, 0, 1, 1], [0, 1, 0, 0]])
    space.precision = 2.0**-23
    atv.AdversarialTraining(space, atv.Ball(1)).solve().save(path)
    assert atv.load(path).certificate.failed == ("recorded ties",)


def test_a_file_cannot_settle_ties_that_are_in_doubt(path):
    data = atv.Samples(np.float32([1e6 + 0.1, 1e6 + 1.1]), [0, 1])
    atv.AdversarialTraining(data, atv.Ball(0.9)).solve().save(path)
    header, arrays = unpack(path)
    header["problem"]["adversary"]["eps"] = 0.4
    header["problem"]["ties"] = {"slack": 0.2, "doubt": None}
    assert atv.load(forge(path, header, arrays)).certificate.failed == ("recorded ties",)


def test_a_precision_that_scaling_may_hide_is_pointed_out(path):
    atv.AdversarialTraining(atv.Samples([0, 1 + 1e-8], [0, 1]), atv.Ball(0.6)).solve().save(path)
    header, arrays = unpack(path)
    header["problem"]["data"]["precision"], header["reading"] = ["float32"], ["--scale=3"]
    assert "was rounded to float32" in str(atv.load(forge(path, header, arrays)).certificate)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (atv.Samples(np.add(TRIANGLE, 1e-9), list("abc")), "coordinates"),
        (atv.Samples(TRIANGLE, list("acb")), "labels"),
        (atv.Samples(TRIANGLE, list("abc"), [1, 1, 2]), "weights"),
        (atv.Grid([[1], [1]]), "Grid"),
    ],
)
def test_other_data_is_named(other, cause):
    certificate = atv.load(FIXTURES / "samples.advtv", data=other).certificate
    assert certificate.failed == ("same data",) and cause in certificate.notes[-1]


def test_refusals_name_the_cause(path):
    header, arrays = unpack(FIXTURES / "samples.advtv")
    with pytest.raises(ValueError, match=r"format 3.*Upgrade"):
        atv.load(forge(path, header | {"format": 3}, arrays))
    with pytest.raises(ValueError, match="pickled"):
        atv.load(forge(path, header, arrays | {"classes.npy": np.array([{}, {}, {}])}))
    with pytest.raises(atv.TooLargeError, match="limit is 100"):
        atv.load(FIXTURES / "samples.advtv", max_bytes=100)
    with zipfile.ZipFile(FIXTURES / "samples.advtv") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"0.55", b"0.56"))
    with pytest.raises(ValueError, match="checksum"):
        atv.load(path)


def test_no_time_gives_a_weaker_true_bracket():
    loaded = atv.load(FIXTURES / "samples.advtv", time_limit=0)
    assert loaded.lower <= 0.5 < 0.51 < loaded.upper and not loaded.certified
    assert "Time ran out" in loaded.certificate.notes[-1]


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        solved("samples").save(path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_a_kill_leaves_the_old_file(path):
    path.write_text("old")
    code = (
        "import os, sys, zipfile, advtv_cvx; solution = advtv_cvx.load(sys.argv[1]);"
        "zipfile.ZipFile.close = lambda _: os._exit(9); solution.save(sys.argv[2])"
    )
    ended = subprocess.run([sys.executable, "-c", code, FIXTURES / "grid.advtv", path])
    assert ended.returncode == 9 and path.read_text() == "old"


def test_damaged_bytes_are_refused_or_harmless(path):
    rng, whole = np.random.default_rng(0), (FIXTURES / "grid.advtv").read_bytes()
    for _ in range(400):
        damaged = bytearray(whole[: rng.integers(1, len(whole))] if rng.random() < 0.1 else whole)
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        path.write_bytes(damaged)
        with suppress(ValueError):
            assert atv.load(path).upper == pytest.approx(1 / 3, abs=1e-6)


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


@pytest.mark.parametrize("name", ["samples", "hard", "caps", "grid", "cost_table", "denoising"])
def test_forged_contents_raise_only_value_error(name, path):
    rng = np.random.default_rng(1)
    junk = [None, True, -1, 0, 10**400, 1e308, "nan", "hard", "denoising", [], [[]], {}, {"a": 1}]
    changes = [np.ravel, np.transpose, np.zeros_like, lambda a: a[:0], lambda a: a[None]]
    changes += [lambda a: a.flat[0], lambda a: a.astype(str)]
    changes += [lambda a, v=v: np.full(a.shape, v) for v in (np.nan, np.inf, 1e308, -1, 2**62)]
    for _ in range(100):
        solved(name).save(path)
        header, arrays = unpack(path if rng.random() < 0.5 else FIXTURES / f"{name}.advtv")
        if rng.random() < 0.5:
            places = list(slots(header))
            node, key = places[rng.integers(len(places))]
            node[key] = junk[rng.integers(len(junk))]
        else:
            key = rng.choice(list(arrays))
            arrays[key] = changes[rng.integers(len(changes))](arrays[key])
        with suppress(ValueError):
            loaded = atv.load(forge(path, header, arrays))
            assert not loaded.certified or 0 <= loaded.gap <= 1e-6 * max(1, loaded.lower)
