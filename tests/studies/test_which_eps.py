"""The separation, the largest eps for a risk, and each row's distance to another class."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.stats import norm as normal

import advtv_cvx as atv
from advtv_cvx.frontends.cli import main
from advtv_cvx.geometry.vicinities.base import Vicinity

NORMS = ["l1", "l2", "linf", "hamming", "angle"]


def distances(X, norm):
    if norm == "angle":
        return np.arccos(np.clip(1 - cdist(X, X, "cosine"), -1, 1))
    metric = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}.get(norm, norm)
    return cdist(X, X, metric) * (X.shape[1] if norm == "hamming" else 1)


def to_other_classes(X, y, norm):
    return np.where(y[:, None] != y, distances(X, norm), np.inf).min(axis=1)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("dimension", [6, 20])
def test_the_separation_and_each_rows_distance_are_the_least_of_all(either_path, norm, dimension):
    rng = np.random.default_rng(0)
    X, y = rng.integers(1, 9, size=(150, dimension)), rng.integers(5, size=150)
    expected, data = to_other_classes(X, y, norm), atv.Samples(X, y)
    assert atv.separation(data, norm) == pytest.approx(expected.min())
    solution = atv.AdversarialTraining(data, atv.Ball(0, norm=norm)).solve()
    assert atv.blame(solution)["distance"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("norm", ["l2", "hamming"])
def test_only_rows_that_agree_on_the_fixed_columns_are_near(norm):
    X = [[0, 0, 0], [3, 4, 0], [0, 1, 1], [1, 1, 1], [9, 9, 0]]
    data = atv.Samples(X, list("abaab"), [1, 1, 1, 1, 0])
    table = atv.blame(atv.AdversarialTraining(data, atv.Ball(1, norm=norm, fixed=[2])).solve())
    apart = 5 if norm == "l2" else 2
    assert np.array_equal(table["distance"], [apart, apart, np.inf, np.inf, np.nan], equal_nan=True)
    assert "distance" not in atv.blame(atv.AdversarialTraining(data, atv.Box([1, 1, 0])).solve())


def test_on_nodes_and_without_an_opponent():
    grid = atv.Grid([[1, 1, 0, 0, 0], [0, 0, 0, 0, 1]], 0.5)
    assert atv.separation(grid) == 1.5
    table = atv.blame(atv.AdversarialTraining(grid, atv.Ball(0.5)).solve())
    assert table["distance"].tolist() == [2, 1.5, 1.5]
    assert atv.separation(atv.Samples([0, 1], [3, 3])) == math.inf
    assert atv.separation(atv.Samples([0, 1, 1], [0, 0, 1])) == 0


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("n_lost", [0, 1, 2.5, 7])
def test_the_largest_eps_is_where_one_pair_too_many_meets(scale, n_lost):
    """Pair j, from 1, is 2 j^2 apart, and far from all others."""
    starts = 1000.0 * np.arange(1, 11)
    X = scale * np.append(starts, starts + 2 * np.arange(1, 11) ** 2)
    lower, upper = atv.largest_eps(atv.Samples(X, np.arange(20) // 10), n_lost / 20)
    assert lower < scale * (int(n_lost) + 1) ** 2 <= upper * (1 + 1e-9) <= 1.01 * lower


@pytest.mark.parametrize("norm", NORMS)
def test_the_floor_passes_the_risk_between_the_two_ends(norm):
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=60)
    data = atv.Samples(rng.integers(1, 5, size=(60, 12)) + y[:, None], y)
    lower, upper = atv.largest_eps(data, 0.2, norm)
    assert lower <= upper <= 1.01 * lower
    ends = (lower, upper + (norm == "hamming"))
    within, beyond = (atv.AdversarialTraining(data, atv.Ball(e, norm=norm)).solve() for e in ends)
    assert within.lower <= 0.2 < beyond.lower


def test_two_gaussians_on_a_grid():
    x = np.linspace(-5, 5, 1001)
    grid = atv.Grid([normal.pdf(x, mean) for mean in (-1, 1)], 0.01)
    assert atv.largest_eps(grid, 0.3) == pytest.approx([1 - normal.isf(0.3)] * 2, abs=0.015)
    assert atv.largest_eps(grid, 0.5) == (math.inf, math.inf)
    with pytest.raises(ValueError, match=r"0\.159, the floor without any attack"):
        atv.largest_eps(grid, 0.1)
    with pytest.raises(ValueError, match="up to 1"):
        atv.largest_eps(grid, 5)


def test_the_pairs_are_searched_for_once(monkeypatch):
    searches, pairs = [], Vicinity.pairs
    monkeypatch.setattr(Vicinity, "pairs", lambda *given: searches.append(given) or pairs(*given))
    data = atv.Samples(np.random.default_rng(0).normal(size=(400, 30)), np.arange(400) % 4)
    atv.largest_eps(data, 0.1)
    assert len(searches) == 1


def test_without_time_the_bracket_is_wide_and_says_so():
    with pytest.warns(atv.NotCertifiedWarning, match="time_limit"):
        assert atv.largest_eps(atv.Samples([0, 1], [0, 1]), 0.1, time_limit=0) == (0, math.inf)


def test_the_command(tmp_path):
    (tmp_path / "line.csv").write_text("x,kind\n0,a\n2,b\n100,a\n106,b\n")
    line = ["eps", str(tmp_path / "line.csv"), "--label", "kind", "--risk", "0.25", "--risk", "0.5"]
    found = json.loads(CliRunner().invoke(main, [*line, "--json"]).stdout)
    some, any_at_all = found["largest_eps"]
    assert found["separation"] == 2 and some["lower"] < 3 <= some["upper"]
    assert any_at_all == {"risk": 0.5, "lower": None, "upper": None}
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0 and "in l2 is 2." in result.output
