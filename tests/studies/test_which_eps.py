"""The separation, the largest eps for a risk, and each row's distance to another class."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.stats import norm as normal

import advtv_cvx as atv
from advtv_cvx.formulations import driver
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


def test_the_distance_on_a_grid_keeps_to_a_fixed_axis():
    grid = atv.Grid([[[1, 0, 0], [0, 0, 0]], [[0, 0, 1], [1, 0, 0]]], 0.5)
    table = atv.blame(atv.AdversarialTraining(grid, atv.Ball(0.5, fixed=[0])).solve())
    assert table["distance"].tolist() == [1, 1, np.inf]


def test_the_separation_of_hundreds_of_classes():
    X, y = np.random.default_rng(0).normal(size=(600, 5)), np.arange(600) % 300
    assert atv.separation(atv.Samples(X, y)) == pytest.approx(to_other_classes(X, y, "l2").min())


def test_the_separation_of_rows_that_no_ball_joins():
    assert atv.separation(atv.Samples([[1, 0], [-2, 0]], [0, 1]), "angle") == math.pi
    assert atv.separation(atv.Samples([[0, 0], [3e300, 4e300]], [0, 1])) == pytest.approx(5e300)


def test_angles_up_to_a_right_one():
    lower, upper = atv.largest_eps(
        atv.Samples([[1, 0], [math.cos(3.1), math.sin(3.1)]], [0, 1]), 0.1, "angle"
    )
    assert lower < 1.55 <= upper * (1 + 1e-9) <= 1.01 * lower
    with pytest.warns(atv.NotCertifiedWarning, match="No ball is much wider"):
        assert atv.largest_eps(atv.Samples([[1, 0], [-1, 0]], [0, 1]), 0.1, "angle")[0] == 1.57


@pytest.mark.parametrize("make", [atv.MetricSpace, atv.MetricSpace.from_graph])
def test_no_radius_joins_the_parts_of_a_space(make):
    """The first two nodes lose 1/6 from the radius 3 on. The constant classifier loses 1/2."""
    lengths = [[0, 3, np.inf], [3, 0, np.inf], [np.inf, np.inf, 0]]
    data = make(lengths, [[3, 0, 0], [0, 1, 2]])
    assert atv.largest_eps(data, 1 / 6) == (math.inf, math.inf)
    lower, upper = atv.largest_eps(data, 0.16)
    assert lower < 3 <= upper * (1 + 1e-9) <= 1.01 * lower


def test_coarse_data_leaves_open_only_what_its_rounding_does():
    """The pair is 2 apart, give or take a sixteenth. The first guess is that very tie."""
    data = atv.Samples(np.float16([100.0625, 102.0625]), [0, 1])
    with pytest.warns(atv.NotCertifiedWarning, match="rounding of column 0"):
        lower, upper = atv.largest_eps(data, 0.1)
    assert 0.4 < lower < 1 < upper < 2.1


def test_a_radius_that_is_too_large_for_the_memory_is_backed_away_from(monkeypatch):
    def pairs(vicinity, *given, find=Vicinity.pairs):
        if len((found := find(vicinity, *given)).first) > 3:
            raise atv.TooLargeError("Too many pairs.")
        return found

    monkeypatch.setattr(Vicinity, "pairs", pairs)
    starts, apart = 1000.0 * np.arange(40), np.append([2, 4, 6], np.full(37, 100))
    data = atv.Samples(np.append(starts, starts + apart), np.arange(80) // 40)
    lower, upper = atv.largest_eps(data, 2.5 / 80)
    assert lower < 3 <= upper * (1 + 1e-9) <= 1.01 * lower
    with pytest.warns(atv.NotCertifiedWarning, match="Too many pairs"):
        lower, upper = atv.largest_eps(data, 0.2)
    assert 3 < lower < 50 < upper


@pytest.mark.parametrize("norm", ["l1", "l2", "linf", "angle"])
def test_a_large_sample_takes_few_solves(monkeypatch, norm):
    """Row j and its opponent alone are close, so the floor counts the pairs that meet."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 30))
    X = np.vstack([rows, rows + rng.uniform(0.02, 0.1, (600, 1)) * rng.normal(size=(600, 30))])
    y = np.arange(1200) // 600
    expected = np.sort(to_other_classes(X, y, norm)[:600])[120] / 2
    radii, solve = set(), driver.solve_quietly
    monkeypatch.setattr(
        driver,
        "solve_quietly",
        lambda best, solver: radii.add(best.statement.space.eps) or solve(best, solver),
    )
    lower, upper = atv.largest_eps(atv.Samples(X, y), 0.1, norm)
    assert lower < expected <= upper * (1 + 1e-9) <= 1.01 * lower
    assert len(radii - {0}) <= 3


def test_the_refusal_of_a_risk_shows_that_it_is_too_low():
    with pytest.raises(ValueError, match=r"0\.3331 is below 0\.3333,"):
        atv.largest_eps(atv.Samples([0, 0, 1], [0, 1, 0]), 0.3331)
