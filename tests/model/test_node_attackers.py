"""Boxes, radii by class, honest classes, fixed axes and bounds on finite spaces."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx import Ball, Box
from tests.foreign import Chain
from tests.node_attackers import grid_case, metric_case

SOLVERS = [
    ("primal_dual", {}),
    ("HIGHS", {"lazy": True}),
    ("HIGHS", {"lazy": False, "form": "dual"}),
    ("CLARABEL", {"lazy": False}),
    ("CLARABEL", {"lazy": True, "form": "dual"}),
]


def any_case(seed, n_classes=None):
    make = metric_case if seed % 5 == 4 else grid_case
    return make(seed, n_classes or 2 + seed % 4)


def problem_of(case, **options):
    return atv.AdversarialTraining(case.data, case.adversary, **options)


def assert_solves(solution, expected):
    assert solution.certified
    assert solution.lower - 1e-7 <= expected <= solution.upper + 1e-7


def floor(data, adversary):
    solution = atv.AdversarialTraining(data, adversary).solve()
    assert solution.certified
    return pytest.approx(solution.upper, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_the_arcs_and_the_operators_are_those_of_brute_force(seed):
    case = any_case(seed)
    space = pickle.loads(pickle.dumps(atv.discretize(case.data, case.adversary)))
    (label, home), (source, node) = case.sources, np.nonzero(case.reach)
    assert (space.arcs.source.tolist(), space.arcs.node.tolist()) == (
        source.tolist(),
        node.tolist(),
    )
    every_move = np.indices(case.reach.shape).reshape(2, -1)
    assert np.array_equal(space.move_costs(*every_move) == 0, case.reach.ravel())

    f = np.random.default_rng(seed).random(case.masses.T.shape)
    tv = case.masses[label, home] @ (f[home, label] - case.scores(f)) / space.eps
    assert atv.nonlocal_tv(f, space).value == pytest.approx(tv)
    assert np.sum(atv.subgradient(f, space).p * f) == pytest.approx(tv)
    slopes = (f[node, label[source]] - f[home[source], label[source]]) / space.eps
    assert atv.gradient_matrix(space, by_class=True) @ f.ravel() == pytest.approx(slopes)

    scores, needed = f[home, label], np.zeros(f.shape)
    np.maximum.at(needed, (node, label[source]), scores[source])
    assert np.array_equal(space.demands(scores)[0], needed)


@pytest.mark.parametrize("seed", range(40))
def test_flow_finds_the_optimum_of_the_linear_program(seed):
    case = any_case(seed, 2)
    for ratio in (1.0, 0.4, 2.5):
        problem = problem_of(case, tv_weight=ratio * case.adversary.eps)
        assert_solves(problem.solve("flow"), case.optimum(ratio))


@pytest.mark.parametrize("seed", range(20))
def test_the_other_solvers_find_it_too(seed):
    case, (solver, options) = any_case(seed), SOLVERS[seed // 4]
    ratio = (1.0, 0.4, 2.5)[seed % 3]
    problem = problem_of(case, tv_weight=ratio * case.adversary.eps)
    assert_solves(problem.solve(solver, **options), case.optimum(ratio))


@pytest.mark.parametrize("seed", range(5))
def test_caps_and_the_atoms(seed):
    case = any_case(seed)
    capped = problem_of(case, constraints=atv.MaxClassError(0, 0.05))
    assert_solves(capped.solve(), case.optimum(cap=0.05))
    space = atv.discretize(case.data, case.adversary)
    f = cp.Variable(case.masses.T.shape, nonneg=True)
    risk = cp.Minimize(atv.adversarial_risk(f, space))
    assert_solves(atv.solve(cp.Problem(risk, [cp.sum(f, axis=1) == 1])), case.optimum())


def scores_under(case, columns):
    """A variable, and the rows that keep it under ``columns`` at every arc."""
    source, node = np.nonzero(case.reach)
    scores = cp.Variable(len(case.reach))
    return scores, [scores[source] <= columns[node, case.sources[0][source]]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("solver", "n_classes"), [("flow", 2), ("primal_dual", 3)])
def test_cross_entropy(seed, solver, n_classes):
    case = any_case(seed, n_classes)
    solution = problem_of(case, loss="cross_entropy").solve(solver)
    expected = least_loss(case, lambda scores: -cp.log(scores))
    assert solution.certified and solution.upper == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_power_loss_by_interior_point(seed):
    case = any_case(seed)
    solution = problem_of(case, loss=atv.PowerLoss(2)).solve("interior_point")
    expected = least_loss(case, lambda scores: cp.inv_pos(scores) - 1)
    assert solution.certified and solution.upper == pytest.approx(expected, abs=1e-5)


def least_loss(case, loss):
    f = cp.Variable(case.masses.T.shape, nonneg=True)
    scores, rows = scores_under(case, f)
    objective = cp.Minimize(case.masses[case.sources] @ loss(scores))
    return cp.Problem(objective, [*rows, cp.sum(f, axis=1) == 1]).solve("CLARABEL")


def denoised(case, signal, weight):
    u = cp.Variable(len(signal))
    f = cp.vstack([-u, u]).T
    (label, home), (scores, rows) = case.sources, scores_under(case, f)
    tv = case.masses[label, home] @ (f[home, label] - scores) / case.adversary.eps
    misfit = cp.sum_squares(u - signal) / 2
    cp.Problem(cp.Minimize(misfit + weight / case.data.cell_volume * tv), rows).solve("CLARABEL")
    return u.value


@pytest.mark.parametrize("seed", range(10))
def test_denoising_in_grey_and_in_colour(seed):
    case, rng = any_case(seed, 2), np.random.default_rng(seed)
    shape = case.data.masses.shape[1:]
    image = rng.random((*shape, 3) if len(shape) > 1 else shape)
    weight = (1e6 if seed % 4 == 3 else 5) * case.data.cell_volume * case.adversary.eps
    channels = image.reshape(case.masses.shape[1], -1).T
    expected = np.column_stack([denoised(case, signal, weight) for signal in channels])
    solution = atv.Denoising(case.data, case.adversary, image, weight).solve("flow")
    assert solution.certified
    assert solution.u.ravel() == pytest.approx(expected.ravel(), abs=2e-3)
    states = atv.tv_flow(image, atv.discretize(case.data, case.adversary), weight, 1)
    assert states[1].ravel() == pytest.approx(expected.ravel(), abs=5e-3)


@pytest.mark.parametrize("seed", range(8))
def test_minimal_and_maximal_are_the_extreme_optima(seed):
    case = any_case(seed, 2)
    solution, best = problem_of(case).solve(), case.optimum()
    for k, classifier in enumerate([solution.minimal, solution.maximal]):
        assert 1 - case.masses[case.sources] @ case.scores(classifier.values) == pytest.approx(best)
        for node in np.flatnonzero(classifier.values[:, k] == 0):
            forced = np.zeros(case.masses.shape)
            forced[k, node] = 1
            assert case.optimum(floor=forced) > best + 1e-9


@pytest.mark.parametrize("seed", range(30))
def test_blame_lists_those_who_share_a_node(seed):
    case = any_case(seed)
    label = case.sources[0]
    meets = (case.reach @ case.reach.T) & (label[:, None] != label)
    frame = atv.blame(problem_of(case).solve(), limit=len(label))
    assert frame["n_conflicts"].tolist() == meets.sum(axis=1).tolist()
    assert list(map(sorted, frame["conflicts"])) == [np.flatnonzero(row).tolist() for row in meets]


@pytest.mark.parametrize("seed", range(10))
def test_a_saved_solution_poses_the_same_problem(seed, tmp_path):
    case = any_case(seed)
    problem = problem_of(case)
    problem.solve().save(tmp_path / "solution.npz")
    loaded = atv.load(tmp_path / "solution.npz", data=case.data)
    assert_solves(loaded, case.optimum())
    assert problem.certify(loaded.classifier, loaded.attack).certified


def test_a_hard_classifier_has_the_risk_that_is_claimed():
    case = grid_case(1, 3)
    hard = problem_of(case).solve_hard()
    risk = 1 - case.masses[case.sources] @ case.scores(hard.classifier.values)
    assert hard.classifier.is_hard and hard.upper == pytest.approx(risk)
    assert risk >= case.optimum() - 1e-9


ENDS = atv.Grid([[1, 0, 0, 0], [0, 0, 0, 1]], 0.1, classes=["low", "high"])


@pytest.mark.parametrize(
    ("adversary", "expected"),
    [
        (Box([(0, 0.3)], attackers="low"), 0.5),
        (Box([(0, 0.3)], attackers="low", closed=False), 0),
        (Box([(0, np.inf)], attackers="high"), 0),
        (Box(["any"], attackers="high"), 0.5),
        (Box([(-0.1, 0.2)]), 0.5),
        (Box([(-0.1, 0.2)]).scaled(0.99), 0),
        (Box(["any"]).scaled(0), 0),
        (Ball({"low": 0.1, "high": 0.2}), 0.5),
        (Ball({"low": 0.15, "high": 0.19}), 0),
        (Ball(1, fixed=[0]), 0),
    ],
    ids=repr,
)
def test_two_cells_that_can_be_checked_on_paper(adversary, expected):
    assert floor(ENDS, adversary) == expected


def test_the_checker_refuses_the_moves_of_a_wider_attacker():
    wide = atv.AdversarialTraining(ENDS, Ball(0.3)).solve()
    problem = atv.AdversarialTraining(ENDS, Box([(-0.3, 0)], attackers="low"))
    certificate = problem.certify(wide.classifier.values, wide.attack)
    assert "moves legal" in certificate.failed and certificate.lower <= 0


def test_a_box_of_equal_radii_is_the_linf_ball():
    grid = atv.Grid(np.random.default_rng(0).random((2, 9, 150)) ** 20, (0.7, 0.1))
    for radius, closed in (0.7, True), (0.7, False), (4.2, True):
        ball = atv.AdversarialTraining(grid, Ball(radius, norm="linf", closed=closed))
        box = atv.AdversarialTraining(grid, Box([radius, radius], closed=closed))
        assert box.solve().upper == pytest.approx(ball.solve().upper)
        assert box.continuum_bounds() == pytest.approx(ball.continuum_bounds())


def test_flow_reads_a_lopsided_line_that_is_longer_than_a_word():
    masses = np.zeros((2, 2, 200))
    masses[0, 0, 10] = masses[1, 1, 180] = 1
    for rise, expected in (140, 0.5), (139, 0):
        box = Box([1, (-30, rise)])
        assert floor(atv.Grid(masses), box) == expected
        assert floor(atv.Grid(masses, domain=np.arange(400).reshape(2, -1) > 0), box) == expected


def test_axes_go_by_the_names_of_the_columns():
    samples = atv.Samples(pd.DataFrame({"age": [0.0, 4], "debt": [0.0, 0]}), ["good", "bad"])
    grid = atv.Grid.from_samples(samples, 4)
    assert floor(grid, Box({"age": (-3, 0)}, attackers="bad")) == 0.5
    assert floor(grid, Box({"debt": "any"})) == 0
    assert floor(grid, Ball(9, fixed="age")) == 0


def test_an_outside_space_takes_radii_and_attackers():
    chain = Chain(np.array([[1, 0, 0, 0], [0, 0, 0, 1]]) / 2)
    assert floor(chain, Ball({0: 1, 1: 2})) == 0.5
    assert floor(chain, Ball(2, attackers=[1])) == 0
    assert floor(chain, Ball(3, attackers=[1])) == 0.5


@pytest.mark.parametrize(
    ("adversary", "cause"),
    [
        (Box({0: 1}), "A Box"),
        (Ball(1, fixed=[0]), "fixed"),
        (Ball(1, bounds=(0, 1)), "bounds"),
    ],
    ids=repr,
)
def test_a_space_without_axes_refuses_what_needs_them(adversary, cause):
    for data in metric_case(0, 2).data, metric_case(1, 2).data, Chain(np.eye(2) / 2):
        with pytest.raises(ValueError, match=f"{cause} needs the columns"):
            atv.AdversarialTraining(data, adversary)


def test_bounds_must_hold_the_mass_and_act_as_a_domain():
    with pytest.raises(ValueError, match=r"bounds must hold .* at 0\.3, outside"):
        atv.AdversarialTraining(ENDS, Ball(0.1, bounds=(0, 0.2999999999)))
    grid = atv.Grid([[0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0]], 0.1)
    ball = Ball(0.05, bounds=(0.1, 0.3))
    solution = atv.AdversarialTraining(grid, ball).solve()
    assert solution.classifier.predict([[-1], [0.5]]).tolist() == [0, 1]
    assert "Within its bounds it can land on 3 of the cells." in solution.certificate.notes
    unbounded_outside = np.array([7, 0, 0, 1, -7, 7])
    assert atv.to_classifier(unbounded_outside, atv.discretize(grid, ball)).risk_bound < 1e-9


def test_a_lost_class_does_not_hand_its_reach_to_another():
    grid = atv.Grid([[0, 0, 0], [1, 0, 0], [0, 0, 1]])
    for radii, expected in ({0: 9, 1: 1, 2: 0}, 0), ({0: 0, 1: 0, 2: 2}, 0.5):
        problem = atv.AdversarialTraining(grid, Ball(radii), tv_weight=2)
        assert_solves(problem.solve(), expected)
        narrow = problem.space.without_empty_classes()
        assert narrow.arcs.node.tolist() == problem.space.arcs.node.tolist()


def test_each_limit_has_the_slack_of_its_own_size():
    step = np.float32(0.1)
    grid = atv.Grid([[1, 0], [0, 1]], step)
    assert floor(grid, Ball({0: 0.09999, 1: 0})) == 0
    grid = atv.Grid([[1, 0], [0, 1], [0, 0]], step)
    assert floor(grid, Ball({0: 0.09999, 1: 0, 2: 50})) == 0
    assert floor(grid, Ball({0: 0.1, 1: 0, 2: 50})) == 0.5
    assert floor(grid, Box([(-50, 0.09999)], attackers=[0])) == 0
    assert floor(grid, Box([(-50, 0.1)], attackers=[0])) == 0.5


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
def test_a_tie_in_doubt_leaves_both_answers_in_the_bracket(closed):
    grid = atv.Grid([[1, 0, 0, 0], [0, 0, 0, 1]], np.float16(0.1))
    for adversary in (
        Box([(0, 0.3)], attackers=[0], closed=closed),
        Ball({0: 0.1, 1: 0.2}, closed=closed),
        Ball(0.3, attackers=[1], closed=closed),
    ):
        solution = atv.AdversarialTraining(grid, adversary).solve()
        assert not solution.certified and solution.lower <= 0 and solution.upper >= 0.5
        with pytest.raises(ValueError, match="cannot resolve"):
            atv.discretize(grid, adversary)


def stuck_notes(adversary):
    grid = atv.Grid(np.ones((3, 3, 3)), (1, 2), classes=list("abc"))
    notes = atv.discretize(grid, adversary).notes
    return [note.removesuffix(". Use a finer grid.") for note in notes if "next cell" in note]


def test_notes_name_just_the_classes_and_axes_that_are_stuck():
    start = "eps does not reach the next cell, so the attacker cannot move that mass"
    assert stuck_notes(Ball({"a": 0.5, "b": 1, "c": 0})) == [
        f"For the label 'a', {start} at all",
        f"For the label 'b', {start} along axis 1",
    ]
    assert stuck_notes(Ball(1, fixed=[1], attackers="a")) == []
    assert stuck_notes(Box({1: (0, 2)})) == []
    start = "A budget does not reach the next cell, so the attacker cannot move"
    assert stuck_notes(Box([(-0.5, 1), 2], closed=False)) == [f"{start} along axis 0 and 1"]
    assert stuck_notes(Box([(-0.5, 1), (-2, 1)])) == [f"{start} down axis 0", f"{start} up axis 1"]


@pytest.mark.parametrize(
    "adversary", [Ball({0: 0.05, 1: 0.25}), Box([(-0.1, 0.2)]), Box([(-0.25, 0.05)])], ids=repr
)
def test_continuum_bounds_hold_the_closed_form(adversary):
    """Uniform on [0, 1] and on [1, 2]: all pairs within 0.3 meet, which loses 0.3 / 2."""
    grid = atv.Grid(np.repeat(np.eye(2), 100, axis=1), 0.01)
    lower, upper = atv.AdversarialTraining(grid, adversary).continuum_bounds()
    assert 0.135 <= lower <= 0.15 <= upper <= 0.165


@pytest.mark.parametrize(
    "adversary",
    [Ball(1, attackers="low"), Ball(1, fixed=[0]), Ball(1, bounds=(0, 1)), Box([(0, 1)])],
    ids=repr,
)
def test_continuum_bounds_refuse_where_a_cell_cannot_be_gathered(adversary):
    with pytest.raises(ValueError, match="both ways along every axis"):
        atv.AdversarialTraining(ENDS, adversary).continuum_bounds()
