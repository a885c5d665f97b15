"""The smallest and the largest optimal set, against enumeration in exact arithmetic."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv

pytestmark = pytest.mark.usefixtures("either_start")

RATIOS = [Fraction(1), Fraction(0), Fraction(1, 3), Fraction(1), Fraction(2), Fraction(7, 2)]


def enumerated(inside, label, home, weights, ratio):
    """The meet and the join of all optimal sets. Source i reaches the nodes ``inside[i]``."""
    sets = np.array(list(itertools.product([False, True], repeat=inside.shape[1])))
    wrong = sets[:, None] != label[:, None]
    clean, robust = wrong[:, np.arange(len(home)), home], (wrong & inside).any(axis=2)
    errors = (ratio.denominator - ratio.numerator) * clean + ratio.numerator * robust
    risks = errors.astype(object) @ np.array(weights.tolist(), dtype=object)
    best = sets[risks == risks.min()]
    return [best.all(axis=0).tolist(), best.any(axis=0).tolist()]


def sets_at(solution, points):
    extremes = (solution.minimal, solution.maximal)
    return [extreme.predict_proba(points)[:, 1].tolist() for extreme in extremes]


def assert_optimal(problem, solution):
    for extreme in (solution.minimal, solution.maximal):
        assert extreme.is_hard
        assert problem.certify(extreme, solution.attack, tol=1e-5).certified


@pytest.mark.parametrize("kind", ["grid", "metric"])
@pytest.mark.parametrize("seed", range(30))
def test_finite_spaces(seed, kind):
    rng, ratio = np.random.default_rng(seed), RATIOS[seed % 6]
    shape, eps = [((10,), 1), ((3, 3), 1), ((2, 5), 1.5), ((10,), 2), ((9,), 0.5)][seed % 5]
    counts = rng.integers(4, size=(2, *shape)) * (rng.random((2, *shape)) < 0.6)
    data = atv.Grid(counts / 10)  # in floats, 0.1 + 0.2 is not 0.3
    points, counts = data.centres, counts.reshape(2, -1)
    distances = cdist(points, points)
    if kind == "metric":
        data, points = atv.MetricSpace(distances, counts / 10), np.arange(len(points))
    problem = atv.AdversarialTraining(data, atv.Ball(eps), tv_weight=float(ratio) * eps)
    solution = problem.solve()
    label, home = np.nonzero(counts)
    expected = enumerated(distances[home] <= eps, label, home, counts[label, home], ratio)
    assert sets_at(solution, points) == expected
    assert_optimal(problem, solution)


@pytest.mark.parametrize("seed", range(24))
def test_samples_on_a_line(seed, either_path):
    # Points and rims lie on whole numbers, so the halves stand for all that lies between them.
    rng, ratio = np.random.default_rng(seed), RATIOS[seed % 6]
    x, label, weights = rng.integers(4, size=6), np.arange(6) % 2, rng.integers(1, 3, size=6)
    places = np.arange(-1, 4.5, 0.5)
    data = atv.Samples(x, label, weights / 10)
    problem = atv.AdversarialTraining(data, atv.Ball(1), tv_weight=float(ratio))
    solution = problem.solve()
    inside, home = np.abs(x[:, None] - places) <= 1, np.searchsorted(places, x)
    assert sets_at(solution, places) == enumerated(inside, label, home, weights, ratio)
    assert sets_at(solution, [-50, 50]) == [[0, 0], [1, 1]]
    assert_optimal(problem, solution)


@pytest.mark.parametrize("seed", range(30))
def test_masses_of_very_different_sizes(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(3, size=(2, 9)).astype(object)
    scales = 2 ** (100 * rng.integers(3, size=9)).astype(object)
    # The heavy masses are all different, so that no light one has to break a tie of theirs.
    counts = counts * np.where(scales == 1, 1, scales * rng.integers(1, 10**6, size=(2, 9)))
    solution = atv.AdversarialTraining(atv.Grid(counts.astype(float)), atv.Ball(1)).solve()
    label, home = np.nonzero(counts)
    inside = np.abs(home[:, None] - np.arange(9)) <= 1
    expected = enumerated(inside, label, home, counts[label, home], Fraction(1))
    assert sets_at(solution, np.arange(9)) == expected


@pytest.mark.parametrize("spread", [0, 0.1], ids=["equal rows", "distinct rows"])
@pytest.mark.parametrize(("extra", "expected"), [(0, [0, 1]), (1e-3, [1, 1]), (-1e-3, [0, 0])])
def test_one_heavy_row_against_many_light_ones(spread, extra, expected):
    n = 30_001
    x, label = np.append(np.linspace(0, spread, n), 1), np.append(np.zeros(n, int), 1)
    data = atv.Samples(x, label, np.append(np.ones(n), n + extra))
    solution = atv.AdversarialTraining(data, atv.Ball(1)).solve()
    assert np.ravel(sets_at(solution, [0.5])).tolist() == expected


def test_a_difference_in_the_twelfth_digit_is_no_tie():
    data = atv.Samples([0, 1], [0, 1], [10**12, 10**12 + 1])
    assert sets_at(atv.AdversarialTraining(data, atv.Ball(1)).solve(), [0.5]) == [[1], [1]]


def test_a_wide_tie_does_not_hide_a_light_mass():
    masses = np.zeros((2, 3000))
    masses[:, :2000], masses[0, 2500], masses[1, 2600] = 1, 1e-40, 1e-60
    solution = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(1)).solve()
    assert np.flatnonzero(solution.minimal.values[:, 1]).tolist() == [2599, 2600, 2601]
    assert np.flatnonzero(solution.maximal.values[:, 0]).tolist() == [2499, 2500, 2501]


def test_the_same_from_every_solver_and_from_a_file(tmp_path):
    problem = atv.AdversarialTraining(atv.Samples([0, 1, 5], ["a", "b", "b"]), atv.Ball(0.6))
    solutions = [problem.solve(name) for name in ("CLARABEL", "HIGHS", "flow", "primal_dual")]
    solutions[0].save(tmp_path / "saved.advtv")
    solutions += [atv.load(tmp_path / "saved.advtv"), problem.solve_hard()]
    for solution in solutions:
        assert "".join(solution.minimal.predict([0, 1, 3, 4.5, 9])) == "aaaba"
        assert "".join(solution.maximal.predict([0, 1, 3, 4.5, 9])) == "bbbbb"
    assert pickle.loads(pickle.dumps(solutions[0])).minimal.predict([9]).tolist() == ["a"]


@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
def test_a_huge_tv_weight():
    def solve(masses):
        return atv.AdversarialTraining(atv.Grid(masses), atv.Ball(1), tv_weight=1e15).solve("flow")

    counts = np.array([[2, 0, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, 0, 3]])
    label, home = np.nonzero(counts)
    inside = np.abs(home[:, None] - np.arange(7)) <= 1
    expected = enumerated(inside, label, home, counts[label, home], Fraction(10**15))
    assert sets_at(solve(counts), range(7)) == expected
    unresolved = solve([[2, 1e-20], [0, 1]])
    with pytest.raises(ValueError, match="smaller tv_weight"):
        sets_at(unresolved, [0])
    assert atv.blame(unresolved)["lost"].isna().all()


def test_a_class_without_mass_and_a_radius_of_zero():
    solution = atv.AdversarialTraining(atv.Grid([[1, 0, 0, 0], [0, 0, 0, 0]]), atv.Ball(1)).solve()
    assert sets_at(solution, range(4)) == [[0, 0, 0, 0], [0, 0, 1, 1]]
    solution = atv.AdversarialTraining(atv.Samples([0, 1, 1, 2], [0, 0, 1, 1]), atv.Ball(0)).solve()
    assert sets_at(solution, [0, 0.5, 1, 2]) == [[0, 0, 0, 1], [0, 1, 1, 1]]


@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
def test_data_too_coarse_to_say_is_refused():
    x = np.float32([100000.3, 100000.6, 100007.7])
    solution = atv.AdversarialTraining(atv.Samples(x, [0, 1, 1]), atv.Ball(0.15)).solve()
    with pytest.raises(ValueError, match="rounding of column 0"):
        sets_at(solution, x)
    solution = atv.AdversarialTraining(atv.Samples(x, [0, 1, 1]), atv.Ball(0.3)).solve()
    assert sets_at(solution, x) == [[0, 0, 1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("labels", "adversary", "options", "cause"),
    [
        ([0, 1, 2], atv.Ball(1), {}, "two classes"),
        ([0, 0, 0], atv.Ball(1), {}, "two classes"),
        ([0, 1, 1], atv.TransportCost(1), {}, "a Ball"),
        ([0, 1, 1], atv.Ball(1), {"loss": "cross_entropy"}, "0-1 loss"),
        ([0, 1, 1], atv.Ball(1), {"constraints": [atv.MaxClassError(0, 0.5)]}, "no constraints"),
    ],
)
def test_refused_where_optima_are_not_sets(labels, adversary, options, cause):
    solution = atv.AdversarialTraining(atv.Samples([0, 1, 2], labels), adversary, **options).solve()
    for name in ("minimal", "maximal"):
        with pytest.raises(ValueError, match=cause):
            getattr(solution, name)


def test_the_plot_draws_the_classifier_that_it_is_given():
    from matplotlib.figure import Figure

    def solve():
        return atv.AdversarialTraining(atv.Grid([[1, 0], [0, 1]]), atv.Ball(1)).solve()

    solution = solve()
    for extreme, expected in [(solution.minimal, [0, 0]), (solution.maximal, [1, 1])]:
        ax = atv.plot_classifier(solution, Figure().add_subplot(), classifier=extreme)
        (second,) = (patch for patch in ax.patches if patch.get_label() == "1")
        assert second.get_data().values.tolist() == expected
    with pytest.raises(ValueError, match="solution's data"):
        atv.plot_classifier(solution, classifier=solve().minimal)
