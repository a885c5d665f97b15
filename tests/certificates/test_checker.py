"""The checker on hand-made pairs, whose bounds and residuals are known on paper or in rationals."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.certificates import checks, judge, repair
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Certificate, Check, allowed_gap
from advtv_cvx.geometry.conflicts.scores import round_down
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.geometry.rounding import precision
from advtv_cvx.model.classifier import Classifier
from tests import brute_force
from tests.instances import CAP_SLACK

STEP, EPS, TAU = Fraction(1, 4), Fraction(1, 2), Fraction(5, 4)
BALL, COST = atv.Ball(float(EPS)), atv.TransportCost(float(TAU))

THREE = atv.Samples([0, 0.1, 0.2], [0, 1, 2])


def near(expected):
    return pytest.approx(expected, rel=0, abs=1e-11)


def assert_residuals(certificate, expected):
    found = {name: certificate[name].residual for name in expected}
    assert found == near({name: float(value) for name, value in expected.items()})


def assert_brackets(certificate, lower, upper, within=1e-11):
    """The bounds are close to these, and strictly on the safe side of them."""
    assert lower - within <= Fraction(certificate.lower) <= lower
    assert upper <= Fraction(certificate.upper) <= upper + within


def in_64ths(rng, size):
    return [Fraction(int(n) + 1, 64) for n in rng.multinomial(64 - size, np.ones(size) / size)]


def random_line(rng, n_classes, adversary):
    """A grid of four cells, its exact model, a walk's shares, and its (source, node, share)s."""
    weights = rng.integers(5, 12, size=(n_classes, 4))
    price = brute_force.Ball(EPS**2) if adversary is BALL else brute_force.Cost(TAU)
    labels, places = np.indices(weights.shape).reshape(2, -1).tolist()
    cells = [(STEP * z,) for z in range(4)]
    model = brute_force.on_points(
        cells, "l2", price, places, labels, weights.ravel().tolist(), n_classes
    )
    moves = [
        (source, z, share)
        for source in model.sources
        for z, share in zip(source.arcs, in_64ths(rng, len(source.arcs)), strict=True)
    ]
    return atv.Grid(weights, float(STEP)), model, [float(move[2]) for move in moves], moves


def two_points(adversary=BALL, **options):
    """Masses 1/4 and 3/4, at 0 and 1."""
    return atv.AdversarialTraining(atv.Samples([0, 1], [0, 1], [1, 3]), adversary, **options)


def two_cells(adversary=BALL, **options):
    return atv.AdversarialTraining(atv.Grid([[1, 0], [0, 3]], 0.5), adversary, **options)


def idle(problem):
    space = problem.statement.space
    return atv.Attack.to_nodes(space, space.sources.home)


def meeting(problem, share=1.0):
    """Two points send this share to their midpoint."""
    shares = np.repeat([share, 1 - share], 2)
    midpoint = Witnesses(np.array([0]), np.array([[0.5]]))
    space = problem.statement.space
    return atv.Attack(space, np.array([0, 1, 0, 1]), np.array([2, 2, 0, 1]), shares, midpoint)


def scored(problem, scores, values=None):
    values = None if values is None else np.array(values, float)
    return Classifier(problem.statement.space, np.array(scores, float), values)


# Bounds and the parts of the gap


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("adversary", "ratio", "capped"),
    [(BALL, 1, 0), (BALL, 0.25, 0), (BALL, 3, 0), (BALL, 0.5, 1), (COST, 1, 0), (COST, 1, 1)],
)
def test_training_against_rational_arithmetic(adversary, ratio, capped, seed):
    rng, n_classes, ratio = np.random.default_rng(seed), 2 + seed % 2, Fraction(ratio)
    grid, model, psi, moves = random_line(rng, n_classes, adversary)
    f = [in_64ths(rng, n_classes) for _ in range(4)]
    limit, prices = Fraction(7, 8), [Fraction(capped, 8), Fraction(capped, 4)]
    in_class = sum(s.mass for s in model.sources if s.label == 1)
    upper = paid = response = 0
    spare, a = [limit, limit], np.zeros((4, n_classes), dtype=object)
    for s, z, share in moves:
        clean = 1 - f[s.home][s.label]
        robust = 1 - min(f[node][s.label] + cost for node, cost in s.arcs.items())
        mass = s.mass * share
        weight = mass * (ratio + (s.label == 1) * prices[0] / in_class)
        upper += mass * (clean + ratio * (robust - clean))
        spare[0] -= (s.label == 1) * mass / in_class * robust
        spare[1] -= mass * clean
        a[z, s.label] += weight
        a[s.home, s.label] += mass * (1 - ratio + prices[1])
        paid += weight * s.arcs[z]
        response += weight * (robust - 1 + f[z][s.label] + s.arcs[z])
    lower = a.sum() - a.max(axis=1).sum() - paid - sum(prices) * (limit + CAP_SLACK)
    pointwise = a.max(axis=1).sum() - (a * f).sum()

    caps = [atv.MaxClassError(1, float(limit)), atv.MaxCleanError(float(limit))] * capped
    tv_weight = None if ratio == 1 else float(ratio * EPS)
    problem = atv.AdversarialTraining(grid, adversary, tv_weight=tv_weight, constraints=caps)
    multipliers = np.array(prices, float) if capped else None
    certificate = problem.certify(np.array(f, float), psi, multipliers=multipliers)
    assert_brackets(certificate, lower, upper)
    expected = {
        "subgradient" if adversary is BALL else "best response": response,
        "pointwise optimality": pointwise,
        "saddle point": max(response, pointwise),
        "duality gap": upper - lower,
    }
    if capped:
        expected |= {"caps met": 0, "complementary slackness": np.dot(prices, spare)}
        expected |= {"multipliers non-negative": 0}
    exact = ["finite values", "classifier in simplex", "attack rows sum to 1", "moves legal"]
    expected |= dict.fromkeys(exact, 0)
    assert_residuals(certificate, expected)
    assert {check.name for check in certificate.checks} == set(expected)
    assert certificate.gap == near(float(upper - lower))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shift", [0, -(2**30)])
def test_denoising_against_rational_arithmetic(seed, shift):
    rng, weight = np.random.default_rng(seed), Fraction(3, 16)
    grid, model, psi, moves = random_line(rng, 2, BALL)
    signal = np.array([[0, 9], [5, 3], [4, 1], [8, 0]]) + rng.integers(8, size=(4, 2)) / 8 + shift
    signal = signal if seed % 2 else signal[:, 0]
    u = signal + rng.integers(-8, 9, size=signal.shape) / 8
    pull = np.zeros((4, 2), dtype=object)
    for s, z, share in moves:
        pull[s.home, s.label] += weight / EPS * s.mass * share
        pull[z, s.label] -= weight / EPS * s.mass * share
    pull = pull if seed % 2 else pull[:, 1] - pull[:, 0]
    exact_u, exact_signal = (np.vectorize(Fraction)(array) for array in (u, signal))
    lower = (pull * exact_signal - pull**2 / (2 * STEP)).sum()
    upper = brute_force.denoising_objective(model, u, signal, weight / EPS, STEP)
    certificate = atv.Denoising(grid, BALL, signal, float(weight)).certify(u, psi)
    assert_brackets(certificate, max(lower, 0), upper)
    tv, misfit = brute_force.variation(model, u) / EPS, STEP * (exact_signal - exact_u) - pull
    expected = {
        "subgradient": weight * tv - (pull * exact_u).sum(),
        "residual is a divergence": (misfit**2).sum() / (2 * STEP),
    }
    assert_residuals(certificate, expected)


@pytest.mark.parametrize(
    ("adversary", "scores", "values", "share", "lower", "upper", "response", "pointwise"),
    [  # in 32nds; the parts take f at a witness to be the least that keeps the scores
        (BALL, [8, 16], None, 1, 8, 18, 8, 10),
        (BALL, [0, 16], None, 1, 8, 20, 12, 12),  # the response is at most the gap
        (BALL, [8, 16], None, 0.5, 4, 18, 13, 14),
        (BALL, [8, 16], np.eye(2), 0.5, 4, 18, 13, 5),
        (BALL, [0, 16], np.eye(2), 1, 8, 20, 12, 12),
        (BALL, [16, 16], [[0.25, 0.75], [0, 1]], 1, 8, 18, 8, 10),  # the values limit the scores
        (atv.TransportCost(2), [16, 20], None, 1, 4, 13, 4, 9),
        (atv.TransportCost(0.25), [16, 16], None, 1, 0, 16, 48, 24),  # D < 0 bounds neither part
    ],
)
def test_two_points_that_meet_at_a_witness(
    adversary, scores, values, share, lower, upper, response, pointwise
):
    problem = two_points(adversary)
    classifier = scored(problem, np.array(scores) / 32, values)
    certificate = problem.certify(classifier, meeting(problem, share))
    assert_brackets(certificate, Fraction(lower, 32), Fraction(upper, 32))
    name = "subgradient" if adversary is BALL else "best response"
    assert_residuals(certificate, {name: response / 32, "pointwise optimality": pointwise / 32})


def test_cross_entropy_of_two_points_that_meet():
    problem = two_points(loss="cross_entropy")
    entropy = math.log(4) / 4 + 3 * math.log(4 / 3) / 4
    certificate = problem.certify(scored(problem, [0.5, 0.5]), meeting(problem))
    assert (certificate.lower, certificate.upper) == near((entropy, math.log(2)))
    assert_residuals(
        certificate, {"best response": 0, "pointwise optimality": math.log(2) - entropy}
    )
    assert problem.certify(scored(problem, [0.25, 0.75]), meeting(problem))


@pytest.mark.parametrize("make", [two_points, two_cells])
def test_cross_entropy_lifts_a_zero_probability_and_stays_feasible(make):
    problem = make(loss="cross_entropy")
    candidate = Candidate(scores=np.array([0.0, 1.0]))
    if make is two_cells:
        candidate = Candidate(values=np.array([[0.0, 1.0]] * 2))
    scores = repair.repair_classifier(problem.statement, candidate)[0].scores
    assert 0 < scores[0] < 1e-10 and 1 - 1e-10 < sum(map(Fraction, scores)) <= 1


# Outward rounding


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.7])
def test_bounds_cover_the_rounding_of_many_merged_rows(weight):
    n = 30_000
    data = atv.Samples(np.zeros(n + 1), [0] * n + [1], [weight] * n + [n])
    problem, risk = atv.AdversarialTraining(data, BALL), Fraction(weight) / (Fraction(weight) + 1)
    assert_brackets(problem.certify(scored(problem, [0, 1]), idle(problem)), risk, risk, 1e-10)


@pytest.mark.parametrize("n", [32_000, 33_000, 36_000])
def test_the_lower_bound_covers_the_rounding_of_many_arrivals(n):
    masses = np.array([np.ones(n), np.zeros(n)])
    masses[1, 0] = 2 * n
    problem = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(n))
    walk = atv.Attack.to_nodes(problem.space, np.zeros(n + 1, dtype=int))
    assert_brackets(problem.certify(np.ones(n), walk), Fraction(1, 3), Fraction(1, 3), 1e-9)


@pytest.mark.parametrize("n", [30_000, 50_000, 70_000])
def test_the_lower_bound_covers_the_rounding_of_many_moves_of_one_source(n):
    problem = two_cells()
    source = np.append(np.zeros(n, dtype=int), 1)
    walk = atv.Attack(
        problem.space, source, np.ones_like(source), np.append(np.full(n, 1.5 / n), 1)
    )
    assert_brackets(problem.certify([1, 1], walk), Fraction(1, 4), Fraction(1, 4), 1e-9)


@pytest.mark.parametrize("tau", [0.25 + k * 1e-9 for k in range(1, 6)])
def test_the_upper_bound_covers_the_rounding_of_a_cost_that_nearly_cancels_the_loss(tau):
    problem, risk = two_cells(atv.TransportCost(tau)), 1 - Fraction(1, 4) / Fraction(tau)
    assert_brackets(problem.certify([0, 1], idle(problem)), 0, risk)


@pytest.mark.parametrize("tv_weight", [1e3 / 7, 1e6 / 7, 1e9 / 7])
@pytest.mark.parametrize("light", [1, 2, 3])
def test_the_lower_bound_covers_the_cancellation_of_a_large_tv_weight(tv_weight, light):
    grid = atv.Grid([[light], [7]])
    problem, risk = (
        atv.AdversarialTraining(grid, BALL, tv_weight=tv_weight),
        Fraction(light, light + 7),
    )
    assert_brackets(problem.certify([1], idle(problem)), risk, risk, 1e-12 * tv_weight)


@pytest.mark.parametrize("price", [10**k / 7 for k in range(5, 11)])
def test_the_lower_bound_covers_the_cancellation_of_large_multipliers(price):
    caps = [atv.MaxClassError(0, 0.5), atv.MaxClassError(1, 0.5)]
    problem = atv.AdversarialTraining(atv.Grid([[3], [7]]), BALL, constraints=caps)
    certificate = problem.certify([0.5], idle(problem), multipliers=[price, price])
    lower = Fraction(3, 10) - 2 * Fraction(price) * CAP_SLACK
    assert_brackets(certificate, lower, Fraction(1, 2), 1e-12 * price)


def test_the_lower_bound_covers_a_rounded_distance_raised_to_a_high_power():
    spacing, power = (
        math.nextafter(1 / 3, 1),
        20_000,
    )  # three cells are 1 + 2^-53, which rounds to 1
    grid = atv.Grid([[1, 0, 0, 0], [0, 0, 0, 3]], spacing)
    problem = atv.AdversarialTraining(grid, atv.TransportCost(2, power=power))
    certificate = problem.certify(np.ones(4), atv.Attack.to_nodes(problem.space, [3, 3]))
    least_cost = (1 + power * (3 * Fraction(spacing) - 1)) / 2
    assert_brackets(certificate, (1 - least_cost) / 4, Fraction(1, 4), 1e-8)


@pytest.mark.parametrize("jump", [10**k / 7 for k in range(5, 11)])
def test_the_denoising_bounds_cover_the_rounding_of_a_tall_signal(jump):
    problem = atv.Denoising(atv.Grid([[3, 0], [0, 7]], 0.5), BALL, [0, jump], 0.35)
    pull = Fraction(0.35) / EPS  # each value moves pull / volume towards the other
    optimum = pull * Fraction(jump) - 2 * pull**2
    certificate = problem.certify([1.4, jump - 1.4], [0, 1, 1, 0])
    assert_brackets(certificate, optimum, optimum, 1e-12 * jump)


# Residuals of infeasible input, and what is made of it


@pytest.mark.parametrize(
    ("f", "outside", "repaired"),
    [
        ([0.5, 0.25], 0.25, [2 / 3, 1 / 3]),
        ([0.75, 0.75], 0.5, [0.5, 0.5]),
        ([-0.125, 1.125], 0.125, [0, 1]),
        ([3, 0.5], 2.5, [2 / 3, 1 / 3]),
        ([0, 0], 1, [0.5, 0.5]),
    ],
)
def test_a_row_outside_the_simplex_is_measured_and_rescaled(f, outside, repaired):
    problem = two_cells(atv.Ball(0.1))
    for classifier in ([f, [0, 1]], scored(problem, [1, 1], [f, [0, 1]])):
        certificate = problem.certify(classifier, idle(problem))
        assert certificate["classifier in simplex"].residual == outside
        assert certificate.upper == near(repaired[1] / 4)


def test_repaired_rows_sum_to_exactly_one_and_keep_their_zeros():
    values = np.random.default_rng(0).random((50, 4)) * [0, 1, 1, 1]
    f = repair.to_simplex(values)
    assert all(sum(map(Fraction, row)) == 1 for row in f.tolist())
    assert not f[:, 0].any() and f == near(values / values.sum(axis=1, keepdims=True))
    assert round_down(np.array([1 - 2.0**-53, 2.0**-51])).tolist() == [1 - 2.0**-50, 0]


@pytest.mark.parametrize(
    ("scores", "outside", "excess", "upper"),
    [
        ([-0.25, 0.5], 0.25, 0, 5 / 8),
        ([0, 1.5], 0.5, 0, 1 / 4),
        ([0.5, 1], 0, 0.5, 3 / 8),  # each gives up half of the excess
    ],
)
def test_infeasible_scores_are_measured_and_lowered(scores, outside, excess, upper):
    problem = two_points()
    certificate = problem.certify(scored(problem, scores), meeting(problem))
    assert_residuals(certificate, {"classifier in simplex": outside, "conflicts": excess})
    assert certificate.upper == near(upper)


@pytest.mark.parametrize(
    ("psi", "off", "moved"),
    [
        ([0, 0.75], 0.25, 0.75),
        ([0.5, 1], 0.5, 2 / 3),
        ([1.25, -0.25], 0.25, 0),
        ([0, 1 - 2**-30], 2**-30, 1 - 2**-30),
    ],
)
def test_a_row_of_the_walk_is_measured_and_completed_at_home(psi, off, moved):
    problem = two_cells()
    certificate = problem.certify([1, 1], [*psi, 0, 1])
    assert certificate["attack rows sum to 1"].residual == off
    assert certificate.lower == near(moved / 4)
    walk = atv.Attack(problem.space, np.array([1, 0, 0]), np.array([1, 0, 1]), np.array([1, *psi]))
    assert repair.repair_walk(walk)[0].row_sums() == near(1)


def test_values_that_are_not_finite_are_counted_on_both_sides():
    problem = two_cells(constraints=[atv.MaxCleanError(1)])
    f, psi = [[np.nan, 1], [0, 1]], [np.nan, 1, np.nan, 1]
    certificate = problem.certify(f, psi, multipliers=[np.inf])
    assert certificate["finite values"] == Check("finite values", 4, 0)
    assert_brackets(certificate, Fraction(1, 4), Fraction(1, 4))
    denoising = atv.Denoising(problem.data, BALL, [0, 1], 0.25)
    certificate = denoising.certify([np.nan, 1], [1, 0, 0, 1])
    assert certificate["finite values"].residual == 1 and certificate.upper == near(0.5)


def test_a_solvers_faults_are_forgiven_once_repaired_and_a_users_are_not():
    problem = two_points(constraints=[atv.MaxClassError(0, 1)])
    statement, walk = problem.statement, meeting(problem, 1.5)
    walk = replace(walk, target=np.array([1, 2, 0, 1]))
    junk = Candidate(scores=np.array([1, 2.0]), walk=walk, multipliers=np.array([-0.5]))
    for as_given in (True, False):
        above = checks.judge_classifier(statement, junk, as_given=as_given)
        below = checks.judge_walk(statement, junk, as_given=as_given)
        faults = [above.faults[name] for name in (judge.SIMPLEX, judge.CONFLICTS)]
        faults += [below.faults[name] for name in (judge.ROW_SUMS, judge.LEGAL, judge.SIGNS)]
        assert faults == ([1, 1, 0.5, 1, 0.5] if as_given else [0] * 5)
        assert below.multipliers.tolist() == [0]


@pytest.mark.parametrize(
    ("over", "met"), [(0, True), (2**-43, True), (2**-41, False), (0.1, False)]
)
def test_a_broken_cap_leaves_no_upper_bound(over, met):
    problem = two_cells(constraints=[atv.MaxClassError(1, 1), atv.MaxClassError(0, 0.5)])
    certificate = problem.certify([0.5 + over] * 2, [0, 1, 0, 1], multipliers=[0, 0.5])
    assert certificate["caps met"].passed == math.isfinite(certificate.upper) == met
    assert over < certificate["caps met"].residual < over + 1e-13  # rounded up
    assert certificate["complementary slackness"].residual == near(over / 2)
    assert certificate.notes[-1].endswith("0, 0.5")


def test_scores_alone_are_extended_to_the_data_points_when_the_clean_error_counts():
    problem = two_points(tv_weight=0.25)
    assert problem.certify(scored(problem, [0.25, 0.5]), meeting(problem)).upper == near(9 / 32)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("ratio", [1, Fraction(1, 4), 0])
def test_a_soft_answer_is_replaced_by_its_best_level_set(ratio, seed):
    rng = np.random.default_rng(seed)
    weights, u = rng.integers(1, 9, size=(2, 7)), rng.integers(1 - seed % 2, 5, size=7) / 4
    weights[0, 4:] = weights[1, :2] = 0
    u = np.sort(u) if seed % 4 < 2 else u

    def risk(hard):
        wrong = np.array([hard, ~hard])
        padded = np.pad(wrong, [(0, 0), (1, 1)])
        lost = wrong | padded[:, 2:] | padded[:, :-2]
        return float((weights * ((1 - ratio) * wrong + ratio * lost)).sum() / weights.sum())

    problem = atv.AdversarialTraining(atv.Grid(weights), atv.Ball(1), tv_weight=float(ratio))
    candidate = Candidate(values=np.column_stack([1 - u, u]))
    above = checks.judge_classifier(problem.statement, candidate, as_given=False)
    assert above.value == near(min(risk(u > level) for level in (0, 0.25, 0.5, 0.75)))
    assert above.value == near(risk(above.classifier.values[:, 1] == 1))
    assert set(above.classifier.values.sum(axis=1)) == {1}


# Verdicts


def test_a_check_passes_up_to_its_limit_and_never_on_nan():
    verdicts = [Check("c", residual, 1.0).passed for residual in (0, 1, 1 + 1e-15, math.nan)]
    assert verdicts == [True, True, False, False]
    assert [allowed_gap(0.5, value) for value in (0, 0.5, 4, -4)] == [0.5, 0.5, 2, 2]


@pytest.mark.parametrize(("upper", "passes"), [(0.25, True), (0.25 - 1e-15, False)])
def test_crossed_bounds_never_pass(upper, passes):
    problem = two_cells()
    candidate = Candidate(np.eye(2)[[1, 1]], walk=atv.Attack.to_nodes(problem.space, [1, 1]))
    _, above, below = checks.certify_candidate(problem.statement, candidate, 1e-6)
    sides = replace(above, value=upper), replace(below, value=0.25)
    assert checks.issue_certificate(problem.statement, *sides, 1e-6).certified == passes


@pytest.mark.parametrize(
    ("lower", "residual", "headline", "verdict"),
    [
        (0.25, 0, "Certified: 0.25 <= optimum <= 0.5", "ok"),
        (0.25, 2, "NOT certified: 0.25 <= optimum <= 0.5", "FAILED"),
        (-math.inf, 2, "NOT certified: -inf <= optimum <= 0.5", "FAILED"),
    ],
)
def test_the_printed_verdict(lower, residual, headline, verdict):
    lines = str(Certificate(lower, 0.5, (Check("c", residual, 1),))).splitlines()
    assert lines[0] == headline and lines[-1].endswith(verdict)


def test_the_notes_say_which_problem_is_meant():
    for problem, starts in [
        (two_points(), ["Slack"]),
        (two_cells(COST), ["The attacker can land"]),
    ]:
        notes = problem.certify(scored(problem, [0, 1], np.eye(2)), idle(problem)).notes
        assert len(notes) == len(starts) and all(map(str.startswith, notes, starts))


# Objects from elsewhere


@pytest.mark.parametrize(
    ("made_for", "used_for", "scores", "shortfall"),
    [
        (atv.Ball(0.1), atv.Ball(0.4), [1, 1], 0.75),
        (atv.Ball(1e-40), atv.Ball(4e-40), [1, 1], 0.75),
        (atv.Ball(0.4), atv.Ball(0.1), [1, 1], 0),
        (atv.Ball(0.6), atv.Ball(0.1), [0.25, 1], 0.25),
        (atv.Ball(0.4, norm="l1"), atv.Ball(0.4), [1, 1], 1),
        (atv.TransportCost(0.16), atv.Ball(0.1), [1, 1], 1),
        (BALL, BALL, [1, 1], 0),
    ],
)
def test_how_far_a_classifier_is_from_fitting_another_adversary(
    made_for, used_for, scores, shortfall
):
    data = atv.Samples(np.array([0, 1]), [0, 1])
    maker, problem = (atv.AdversarialTraining(data, rival) for rival in (made_for, used_for))
    found = problem.certify(scored(maker, scores), idle(problem)).checks
    assert sum(c.residual for c in found if "fits the adversary" in c.name) == near(shortfall)


@pytest.mark.parametrize(
    "change",
    [
        {"source": np.array([0, 2, 0, 1])},
        {"source": np.array([0, -1, 0, 1])},
        {"source": np.array([0.0, 1, 0, 1])},
        {"target": np.array([3, 2, 0, 1])},
        {"target": np.array([2, 2, 0])},
        {"share": np.ones((2, 2))},
        {"witnesses": Witnesses(np.array([2]), np.array([[0.5]]))},
        {"witnesses": Witnesses(np.array([0]), np.array([[0.5, 0]]))},
        {"space": atv.discretize(atv.Samples([0, 2], [0, 1]), atv.Ball(0.1))},
    ],
)
def test_an_attack_whose_arrays_do_not_fit_is_refused(change):
    problem = two_points()
    with pytest.raises(ValueError, match="The attack"):
        problem.certify(scored(problem, [0, 1]), replace(meeting(problem), **change))


@pytest.mark.parametrize(
    ("make", "scores", "values"),
    [(two_points, [1], None), (two_points, [0, 1], np.eye(3)), (two_cells, [0, 1], None)],
)
def test_a_classifier_whose_arrays_do_not_fit_is_refused(make, scores, values):
    problem = make()
    with pytest.raises(ValueError, match="The classifier"):
        problem.certify(scored(problem, scores, values), idle(problem))


def test_a_grid_whose_masses_lie_in_other_cells_is_other_data():
    maker, problem = (
        atv.AdversarialTraining(atv.Grid([[1, 0, 0], second]), BALL)
        for second in ([0, 1, 0], [0, 0, 1])
    )
    with pytest.raises(ValueError, match="other data"):
        problem.certify([0, 1, 1], idle(maker))


def test_objects_carry_over_between_spaces_with_the_same_sources():
    points, cells = two_points(), atv.AdversarialTraining(atv.Grid([[1, 0], [0, 3]]), BALL)
    second = [0, 1], [[0, 1], [0, 1]]
    assert points.certify(scored(cells, *second), atv.Attack.to_nodes(points.space, [2, 2]))
    certificate = cells.certify(scored(points, *second), idle(cells))
    assert certificate.upper == near(1 / 4)
    assert "conflicts" not in {check.name for check in certificate.checks}
    with pytest.raises(ValueError, match="do not fit"):  # a grid has no witnesses
        cells.certify(scored(cells, *second), meeting(points))


@pytest.mark.parametrize("make", [two_points, lambda: atv.AdversarialTraining(THREE, BALL)])
def test_scores_that_changed_after_their_search_are_searched_again(make):
    problem = make()
    space = problem.statement.space
    search = space.conflicts.search(np.ones(len(space.sources)))
    with pytest.raises(ValueError, match="read-only"):
        search.safe[:] = 1
    search.safe.base[:] = 1
    candidate = Candidate(scores=search.safe)
    assert checks.judge_classifier(problem.statement, candidate, as_given=False).value > 0.2499


def test_what_the_checker_remembers_of_the_geometry_cannot_be_written():
    space = atv.AdversarialTraining(THREE, BALL).statement.space
    conflicts, cells = space.conflicts, two_cells().space
    arrays = [*conflicts.pairs, *conflicts.members, *conflicts.graph, space.row_source]
    arrays += [*vars(space.neighbourhood).values(), *vars(cells.neighbourhood).values()]
    assert not any(array.flags.writeable for array in arrays if isinstance(array, np.ndarray))


# Ties and legal moves


@pytest.mark.parametrize(("norm", "length"), [("l1", 7), ("l2", 5), ("linf", 4)])
@pytest.mark.parametrize("closed", [True, False])
def test_the_slack_adds_the_rounding_of_the_data_of_eps_and_of_the_arithmetic(closed, norm, length):
    data = atv.Samples(np.float32([[0.1, 0.1], [3, 4]]), [0, 1])
    ball = atv.Ball(np.float32(4.1), norm=norm, closed=closed)
    space = atv.AdversarialTraining(data, ball).statement.space
    slack = 2 * length * 2.0**-23 + ball.eps * (2.0**-23 + 1e-11 + 6 * 8 * 2.0**-53)
    assert space.ties.slack == pytest.approx(slack, rel=1e-12, abs=0)
    (radius,) = space.reach.radii
    assert radius.value == ball.eps + (space.ties.slack if closed else -space.ties.slack)
    assert radius.inner < radius.value < radius.outer


@pytest.mark.parametrize("unit", [1, 2.0**-200, 2.0**200])
def test_a_move_on_the_rim_of_the_slack_is_open_to_neither_side(unit):
    data = atv.Samples(np.array([0, 4]) * unit, [0, 1])
    problem = atv.AdversarialTraining(data, atv.Ball(unit))
    space = problem.statement.space
    rim = unit + space.ties.slack
    witnesses = Witnesses(np.array([0, 0, 1]), np.array([[unit], [rim], [-4 * unit]]))
    costs = space.move_costs(np.zeros(4, dtype=int), np.array([2, 3, 4, 1]), witnesses)
    assert costs.tolist() == [0, np.inf, np.inf, np.inf]  # the third has too far an anchor
    assert space.reach.moves(0).radius > rim * space.chart.scale


def test_no_float_is_more_precise_than_the_float64_that_holds_it():
    dtypes = map(np.dtype, [np.int64, np.float32, np.float64, np.longdouble])
    assert list(map(precision, dtypes)) == [0, 2.0**-23, 2.0**-52, 2.0**-52]


def test_the_search_for_conflicts_underprices_moves_by_more_than_a_square_can_err():
    space = two_points(atv.TransportCost(2)).statement.space
    assert 2 * (1 + 2 * space.margin) < space.reach.search_shape(space.points)[1].max() < 2 + 1e-13
