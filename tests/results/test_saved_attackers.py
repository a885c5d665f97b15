"""Boxes and balls with options survive saving and pickling, and no forgery of them certifies."""

import math
import pickle

import numpy as np
import pytest

import advtv_cvx as atv
from tests.model.test_attackers import LOANS, TABLE, solve
from tests.results.test_solution_files import forge, unpack

ADVERSARIES = [
    atv.Box({"age": (0, 2), "debt": (-math.inf, 0), "job": "any"}, attackers=["bad"]),
    atv.Box([np.float32(1.1), 0.3, 0], closed=False, bounds={"age": (0, None)}),
    atv.Box({0: 2, 1: 1}, bounds=(0, 99)).scaled(0.5),
    atv.Box({"job": "any"}).scaled(0),
    atv.Ball(2.5, norm="l1", fixed=["job"], attackers=["good"], bounds=(0, math.inf)),
    atv.Ball({"bad": 1, "good": 0.1}, fixed=[2], closed=False).scaled(2),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "solution.advtv"


@pytest.mark.parametrize("adversary", ADVERSARIES, ids=repr)
def test_round_trips(adversary, path):
    solution = solve(LOANS, adversary)
    solution.save(path)
    for copy in (atv.load(path, data=LOANS), pickle.loads(pickle.dumps(solution))):
        assert copy.certified
        assert copy.statement.space.adversary == adversary
        assert copy.statement.space.ties == solution.statement.space.ties
        assert (copy.lower, copy.upper) == pytest.approx((solution.lower, solution.upper))
        expected = solution.classifier.predict_proba(TABLE)
        assert copy.classifier.predict_proba(TABLE) == pytest.approx(expected)


def file_of(X, adversary, path):
    solve(atv.Samples(X, np.arange(len(X))), adversary).save(path)
    return unpack(path)


def with_answer_of(X, claimed, real, path):
    """A file that poses the ``real`` problem, and holds the answer to the ``claimed`` one."""
    header, arrays = file_of(X, claimed, path)
    real_header, _ = file_of(X, real, path)
    assert abs(header["solution"]["upper"] - real_header["solution"]["upper"]) > 0.1
    return header | {"problem": real_header["problem"]}, arrays


def loaded(path, header, arrays):
    forge(path, header, arrays)
    return atv.load(path)


APART = {
    "one-sided": atv.Box([(-1, 0), 1], attackers=[0]),
    "fixed column": atv.Box({0: 9}),
    "honest row": atv.Box([0.6, 0.6], attackers=[1]),
    "open": atv.Box([0.5, "any"], closed=False),
    "endless": atv.Box([(0, math.inf), (0, math.inf)], attackers=[1]),
    "fixed in a ball": atv.Ball(9, fixed=[1]),
    "radii": atv.Ball({0: 0.2, 1: 1.1}),
    "radius 0": atv.Ball({0: 0, 1: 1.9}, norm="l1"),
}


@pytest.mark.parametrize("name", APART)
def test_no_witness_joins_rows_that_cannot_meet(name, path):
    header, arrays = with_answer_of([[0, 0], [1, 1]], atv.Ball(1), APART[name], path)
    offsets = [(0.5, 0.5), (0, 0), (1, 1), (1, 0), (1, 5e-324), (math.inf,) * 2, (math.nan, 0)]
    for anchor, sign in enumerate([1, -1]):
        for offset in offsets:
            arrays["solution/anchor.npy"][:] = anchor
            arrays["solution/offset.npy"][:] = sign * np.array(offset)
            solution = loaded(path, header, arrays)
            assert not solution.certified
            assert solution.lower <= 0


def test_a_witness_cannot_pass_a_limit_of_0_by_rounding(path):
    real = atv.Box([(0, 1)], attackers=[1])
    header, arrays = with_answer_of([0, 5e-324], atv.Box([1]), real, path)
    assert loaded(path, header, arrays).lower <= 0


@pytest.mark.parametrize("doubt", [None, "column 0 of X"])
@pytest.mark.parametrize("share", [0.5, 1e200, 1e308])
@pytest.mark.parametrize(
    ("claimed", "real"),
    [
        (atv.Box([6]), atv.Box([4])),
        (atv.Box([4], closed=False), atv.Box([6], closed=False)),
        (atv.Ball({0: 5, 1: 6}), atv.Ball({0: 4, 1: 5})),
        (atv.Ball({0: 4, 1: 5}, closed=False), atv.Ball({0: 5, 1: 6}, closed=False)),
    ],
    ids=repr,
)
def test_forged_shares_never_certify(claimed, real, share, doubt, path):
    header, arrays = with_answer_of([0, 10], claimed, real, path)
    header["problem"]["ties"] |= {"shares": [share] * 2, "doubt": doubt, "doubted": [0, 1]}
    assert not loaded(path, header, arrays).certified


@pytest.mark.parametrize("share", [1e200, 1e308])
@pytest.mark.parametrize("fixed", [[], [1]])
def test_a_vast_doubt_about_one_radius_does_not_lengthen_another(fixed, share, path):
    real = atv.Ball({0: 2, 1: 3}, fixed=fixed)
    X = [[0, 0], [0, 1]] if fixed else [[0, 0], [10, 0]]
    header, arrays = with_answer_of(X, atv.Ball(10, attackers=[1]), real, path)
    header["problem"]["ties"] |= {"shares": [share, 0], "doubt": "column 0 of X", "doubted": [0]}
    assert "recorded ties" in loaded(path, header, arrays).certificate.failed


def test_a_share_of_an_endless_limit_does_not_shut_it(path):
    claimed, real = (atv.Box([(0, rise)], closed=False) for rise in (0.1, math.inf))
    header, arrays = with_answer_of([0, 1], claimed, real, path)
    header["problem"]["ties"]["shares"] = [0, 1e-17]
    solution = loaded(path, header, arrays)
    assert not solution.certified
    assert solution.upper >= 1 / 2


@pytest.mark.parametrize("shares", [[], [0], [0, 0, 0], [-0.5, -0.5], [math.nan, 0]], ids=str)
def test_shares_that_fit_no_limits_are_refused(shares, path):
    header, arrays = file_of([0, 10], atv.Box([4]), path)
    header["problem"]["ties"]["shares"] = shares
    with pytest.raises(ValueError, match=r"shares|slack"):
        loaded(path, header, arrays)
