"""The certificate can fail, says where, and keeps true bounds when it does."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.certificates.certificate import bracket_text
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from tests.instances import seeded

# Only the middle two conflict, and the lighter is lost: the optimum is 1/8.
X, Y, WEIGHTS = [0.0, 3.0, 4.0, 7.0], [0, 0, 1, 1], [2, 1, 3, 2]
CELLS = [[2, 0, 0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 3, 0, 0, 2]]


def on_samples(eps=0.5, labels=Y):
    return atv.AdversarialTraining(atv.Samples(X, labels, WEIGHTS), atv.Ball(eps))


def on_grid():
    return atv.AdversarialTraining(atv.Grid(CELLS), atv.Ball(1))


def failed(certificate, value=1 / 8):
    assert certificate.lower <= value <= certificate.upper
    assert bool(certificate) == certificate.certified == (not certificate.failed)
    return set(certificate.failed)


@pytest.fixture(params=[on_samples, on_grid])
def arrays(request):
    """A problem with an optimal u and Psi."""
    problem = request.param()
    primal, dual = problem.primal(), problem.dual()
    primal.solve("HIGHS")
    dual.solve("HIGHS")
    return problem, primal.var_dict["u"].value.copy(), dual.var_dict["Psi"].value.copy()


def test_an_honest_pair_passes_and_prints_as_a_table(arrays):
    certificate = arrays[0].certify(*arrays[1:])
    assert failed(certificate) == set()
    for name in ("duality gap", "subgradient", "pointwise optimality", "moves legal", "Slack"):
        assert name in str(certificate)
    assert "FAILED" not in str(certificate)


@pytest.mark.parametrize("factor", [0.9, 1.1, 0])
def test_a_row_that_does_not_sum_to_one(arrays, factor):
    problem, u, psi = arrays
    psi[problem.space.arcs.source == 0] *= factor
    assert "attack rows sum to 1" in failed(problem.certify(u, psi))


def test_a_negative_share_in_a_row_that_sums_to_one(arrays):
    problem, u, psi = arrays
    psi[np.flatnonzero(problem.space.arcs.source == 1)[:2]] += [-2, 2]
    assert "attack rows sum to 1" in failed(problem.certify(u, psi))


def test_a_flipped_label(arrays):
    problem, u, psi = arrays
    u[0] = 1 - u[0]
    certificate = problem.certify(u, psi)
    assert {"duality gap", "saddle point"} <= failed(certificate)
    assert certificate.upper == pytest.approx(3 / 8)
    assert "NOT certified" in str(certificate)


def test_a_classifier_outside_the_simplex(arrays):
    problem, u, psi = arrays
    assert "classifier in simplex" in failed(problem.certify(3 * u - 1, psi))
    assert "classifier in simplex" in failed(problem.certify(np.ones((len(u), 2)), psi))


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("side", [1, 2])
def test_values_that_are_not_finite(arrays, side, poison):
    arrays[side][0] = poison
    assert "finite values" in failed(arrays[0].certify(*arrays[1:]))


def test_nan_at_a_witness_is_caught_too():
    problem = on_samples()
    certificate = problem.certify([0, 0, 1, 1, np.nan], problem.solve().attack)
    assert failed(certificate) & {"finite values", "classifier in simplex"}


def test_an_attack_that_stays_at_home_is_no_subgradient(arrays):
    problem, u, _ = arrays
    arcs, home = problem.space.arcs, problem.space.sources.home
    assert "duality gap" in failed(problem.certify(u, arcs.node == home[arcs.source]))
    grid = on_grid()
    idle = atv.Attack.to_nodes(grid.space, grid.space.sources.home)
    certificate = grid.certify(np.arange(8) >= 4, idle)  # the Bayes classifier of the clean data
    assert failed(certificate) == {"subgradient", "saddle point", "duality gap"}
    assert certificate["subgradient"].residual == pytest.approx(4 / 8)


def test_a_constant_classifier_is_not_pointwise_optimal():
    grid = on_grid()
    certificate = grid.certify(np.ones(8), grid.solve().attack)
    assert failed(certificate) == {"pointwise optimality", "saddle point", "duality gap"}
    assert certificate["pointwise optimality"].residual == pytest.approx(2 / 8)


@pytest.mark.parametrize("make", [on_samples, on_grid])
@pytest.mark.parametrize("share", [1, 1e-12])
def test_a_move_beyond_eps(make, share):
    problem = make()
    solution = problem.solve()
    space, walk = solution.attack.space, solution.attack
    cheat = replace(
        walk,
        source=np.append(walk.source, 0),
        target=np.append(walk.target, space.sources.home[-1]),
        share=np.append(np.where(walk.source == 0, 1 - share, 1) * walk.share, share),
    )
    assert "moves legal" in failed(problem.certify(solution.classifier, cheat))


@pytest.mark.parametrize("nudge", [1e-10, -1e-10, np.nan, 1e300])
def test_a_witness_just_outside_a_ball(nudge):
    problem = on_samples()
    solution = problem.solve()
    honest = solution.attack.witnesses
    cheat = replace(solution.attack, witnesses=Witnesses(honest.anchor, honest.offset + nudge))
    assert "moves legal" in failed(problem.certify(solution.classifier, cheat))


def test_the_attack_of_a_stronger_adversary():
    weak, strong = on_samples(0.49), on_samples().solve()
    assert "moves legal" in failed(weak.certify(weak.solve().classifier, strong.attack), 0)


def test_a_missed_conflict():
    problem = on_samples()
    solution = problem.solve()
    greedy = replace(solution.classifier, scores=np.ones(4))
    assert "conflicts" in failed(problem.certify(greedy, solution.attack))
    weak = on_samples(0.49).solve()  # a zero gap, on too short a list of conflicts
    assert "conflicts" in failed(problem.certify(weak.classifier, weak.attack))


@pytest.mark.parametrize("norm", ["l1", "l2", "linf"])
def test_a_missed_triple_whose_pairs_are_all_respected(either_path, norm):
    data = atv.Samples(np.eye(3), [0, 1, 2])
    problem = atv.AdversarialTraining(data, atv.Ball(1, norm=norm))
    solution = problem.solve()
    halves = replace(solution.classifier, scores=np.full(3, 0.5))
    certificate = problem.certify(halves, solution.attack)
    assert "conflicts" in failed(certificate, 2 / 3)
    assert certificate["conflicts"].residual == pytest.approx(0.5)


def test_a_classifier_made_for_smaller_balls_is_not_taken_at_its_scores():
    data = atv.Samples([0, 1, 9], [0, 0, 1])
    narrow = atv.AdversarialTraining(data, atv.Ball(0.1)).solve()
    wide = atv.AdversarialTraining(data, atv.Ball(3))
    assert "classifier fits the adversary" in wide.certify(narrow.classifier, narrow.attack).failed


@pytest.mark.parametrize(
    ("made_for", "other"),
    [
        (atv.Samples([0, 5], [0, 1]), atv.Samples([0, 5], [1, 0])),
        (atv.Samples([0, 5], [0, 1]), atv.Samples([5, 0], [0, 1])),
        (atv.Grid(np.eye(2), 5, classes=["a", "b"]), atv.Grid(np.eye(2), 5, classes=["b", "a"])),
    ],
)
def test_a_classifier_that_is_wrong_everywhere_on_other_data(made_for, other):
    solution = atv.AdversarialTraining(made_for, atv.Ball(1)).solve()
    problem = atv.AdversarialTraining(other, atv.Ball(1))
    with pytest.raises(ValueError, match="other data"):
        problem.certify(solution.classifier, problem.solve().attack)


def test_arrays_that_do_not_fit_are_refused():
    problem = on_grid()
    solution = problem.solve()
    with pytest.raises(ValueError, match="classifier"):
        problem.certify(np.zeros(7), solution.attack)
    with pytest.raises(ValueError, match="classifier is None"):
        problem.certify(None, solution.attack)
    with pytest.raises(ValueError, match="arcs"):
        problem.certify(solution.classifier, np.ones(3))
    for shift in (-8, 8):
        with pytest.raises(ValueError, match="attack"):
            walk = replace(solution.attack, target=solution.attack.target + shift)
            problem.certify(solution.classifier, walk)


@pytest.mark.parametrize("seed", range(40))
def test_the_bounds_of_any_garbage_are_true(seed):
    rng = np.random.default_rng(seed)
    instance = seeded(seed, loss="cross_entropy" if seed % 5 == 0 else "zero_one")
    problem, (least, most) = instance.problem(), instance.optimum()
    space, junk = problem.space, [0, 0, 1, 1, 0.5, -1, 7, 1e-300, np.nan, np.inf]
    for _ in range(5):
        f, psi = rng.choice(junk, (space.n_nodes, space.n_classes)), rng.choice(junk, space.n_arcs)
        certificate = problem.certify(f, psi, multipliers=rng.choice(junk, len(instance.caps)))
        assert certificate.lower <= most and least <= certificate.upper


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("lie", [0.0, -1.0, np.nan])
@pytest.mark.parametrize("make", [on_samples, on_grid])
def test_a_solver_that_calls_nonsense_optimal(monkeypatch, make, lie, form):
    honest = cp.Problem.solve

    def lying(problem, *args, **options):
        honest(problem, *args, **options)
        for leaf in problem.variables() + [
            v for c in problem.constraints for v in c.dual_variables
        ]:
            leaf.save_value(np.full(leaf.shape, lie))
        assert problem.status.startswith("optimal")

    monkeypatch.setattr(cp.Problem, "solve", lying)
    with pytest.warns(atv.NotCertifiedWarning, match="duality gap"):
        solution = make().solve("CLARABEL", form=form)
    assert "duality gap" in failed(solution.certificate)


def test_a_solver_that_stops_early_is_not_believed():
    rng = np.random.default_rng(0)
    problem = atv.AdversarialTraining(atv.Grid(rng.random((3, 5, 5)) ** 4), atv.Ball(1))
    with pytest.warns(atv.NotCertifiedWarning):
        hasty = problem.solve("SCS", solver_options={"max_iters": 2})
    assert "duality gap" in failed(hasty.certificate, problem.primal().solve("HIGHS"))


def test_a_printed_bracket_is_rounded_outward():
    assert bracket_text(2 / 3, 2 / 3) == "0.666666666 <= optimum <= 0.666666667"
    assert bracket_text(1 / 3, 1 / 3) == "0.333333333 <= optimum <= 0.333333334"
