"""A loss and a space from outside the package, each in one class, are solved and certified."""

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.atoms.tv import ArcAtom
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.losses import LOSSES
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.losses.zero_one import ZeroOne
from advtv_cvx.solvers.conic.master import ConicMaster
from tests.foreign import Ring


class Squared(Loss):
    """(1 - g)^2, for two classes."""

    name = "squared"

    def of(self, scores):
        return (1 - scores) ** 2

    def bayes(self, masses):
        return masses.prod(axis=1) / np.maximum(masses.sum(axis=1), 1e-300)

    def expression(self, scores):
        return cp.square(cp.pos(1 - scores))


# Masses 1/8 and 3/8 can meet, and the half that is left cannot: the least loss is ab / (a + b).
MEETING = {
    "samples": atv.Samples([0, 2, 9], [0, 1, 1], [1, 3, 4]),
    "grid": atv.Grid([[1, 0, 0, 0, 0, 0], [0, 0, 3, 0, 0, 4]]),
    "ring": Ring([[1, 0, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 4, 0, 0, 3, 0]]),
}


@pytest.mark.parametrize("options", [{}, {"solver": "SCS"}, {"lazy": False}], ids=str)
@pytest.mark.parametrize("kind", MEETING)
def test_a_new_loss_is_solved_as_itself(either_path, kind, options):
    problem = atv.AdversarialTraining(MEETING[kind], atv.Ball(1), loss=Squared())
    solution = problem.solve(**options)
    assert solution.certified and solution.lower <= 3 / 32 <= solution.upper
    assert problem.primal().solve("CLARABEL") == pytest.approx(3 / 32, abs=1e-6)


def test_one_line_gives_a_loss_its_name_and_auto_finds_a_solver_for_a_large_problem(monkeypatch):
    monkeypatch.setitem(LOSSES, "squared", Squared())
    # Each two neighbours meet, so every score is a half.
    chain = atv.Samples(np.arange(1200), np.arange(1200) % 2)
    solution = atv.AdversarialTraining(chain, atv.Ball(0.5), loss="squared").solve()
    assert solution.certified and solution.lower <= 1 / 4 <= solution.upper


@pytest.mark.parametrize(
    "options", [{"solver": "flow"}, {"solver": "primal_dual"}, {"form": "dual"}], ids=str
)
def test_a_solver_for_which_a_loss_declares_nothing_refuses(options):
    problem = atv.AdversarialTraining(MEETING["samples"], atv.Ball(1), loss=Squared())
    with pytest.raises(ValueError, match="loss 'squared'"):
        problem.solve(**options)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("solver", ["CLARABEL", "HIGHS", "primal_dual", "flow"])
def test_a_new_space_is_solved_by_every_solver(either_path, solver, form):
    options = {"form": form} if solver.isupper() else {}
    solution = atv.AdversarialTraining(MEETING["ring"], atv.Ball(1)).solve(solver, **options)
    assert solution.certified and solution.lower <= 1 / 8 <= solution.upper
    assert solution.classifier.predict([4, 7, 8]).tolist() == [1, 1, 1]


def test_a_new_space_takes_costs_the_atoms_and_the_studies(tmp_path):
    ring = MEETING["ring"]
    paid = atv.AdversarialTraining(ring, atv.TransportCost(4)).solve()
    assert paid.certified and paid.lower <= (1 - 2 / 4) / 8 <= paid.upper
    space, u = atv.discretize(ring, atv.Ball(1)), cp.Variable(9)
    own = cp.Problem(cp.Minimize(atv.adversarial_risk(u, space)), [u >= 0, u <= 1])
    assert atv.solve(own).value == pytest.approx(1 / 8, abs=1e-6)
    solution = atv.AdversarialTraining(ring, atv.Ball(1)).solve()
    assert atv.blame(solution)["n_conflicts"].tolist() == [1, 0, 1]
    assert atv.risk_curve(ring, [0.5, 1]).upper == pytest.approx([0, 1 / 8], abs=1e-6)
    atv.write_report(solution, tmp_path / "report.html")
    with pytest.raises((TypeError, ValueError), match="Ring"):
        solution.save(tmp_path / "saved")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize("kind", ["samples", "grid"])
def test_a_named_solver_and_a_users_problem_share_one_master(monkeypatch, kind, lazy):
    masters, solve_with = [], ConicMaster.solve_with

    def spy(master, *arguments):
        masters.append(master)
        return solve_with(master, *arguments)

    monkeypatch.setattr(ConicMaster, "solve_with", spy)
    problem = atv.AdversarialTraining(MEETING[kind], atv.Ball(1))
    assert problem.solve("CLARABEL", lazy=lazy).certified
    built_in = masters[-1]
    assert atv.solve(problem.primal()).value == pytest.approx(1 / 8, abs=1e-6)
    for master in (built_in, masters[-1]):
        ((atom, _),) = master.atoms.values()
        assert isinstance(atom, ArcAtom) and atom.public_name == "nonlocal_tv"
    assert built_in.scores[0].space.is_finite == (kind == "grid" or not lazy)  # no witness listed


class Moves(Adversary):
    def __init__(self, arcs, has_costs=True):
        self.arcs, self.has_costs = arcs, has_costs

    def on_nodes(self, data, ties, margin):
        return data.neighbourhood(*self.arcs(data.distance_table(None, np.inf)))


@pytest.mark.parametrize("make", [atv.Grid, Ring])
@pytest.mark.parametrize(("longest", "value"), [(1, 0), (2, (1 - 0.4) / 2)])
def test_a_new_adversary_keeps_to_its_arcs(make, longest, value):
    data = make(np.eye(8)[[0, 4]])
    solution = atv.AdversarialTraining(data, Moves(lambda d: (d <= longest, 0.1 * d))).solve()
    assert solution.certified and solution.lower <= value <= solution.upper


@pytest.mark.parametrize(
    ("make", "arcs", "cause"),
    [
        (atv.Grid, lambda d: ((d == 0) | (d == 3), None), "no holes"),
        (atv.Grid, lambda d: (np.arange(len(d)) >= len(d) // 2, None), "both ways"),
        (Ring, lambda d: (d == 1, None), "stay where it is"),
        (Ring, lambda d: (d <= 1, 0.4 * d), "has_costs"),
    ],
)
def test_arcs_that_the_bounds_cannot_rest_on_are_refused(make, arcs, cause):
    with pytest.raises(ValueError, match=cause):
        atv.AdversarialTraining(make(np.eye(8)[[0, 3]]), Moves(arcs, has_costs=False)).solve()


def test_masses_that_are_counts_are_refused():
    ring = Ring(np.eye(2))
    ring.masses = 30 * np.eye(2)
    with pytest.raises(ValueError, match="sum to 1"):
        atv.AdversarialTraining(ring, atv.Ball(1))


def test_a_subclass_with_another_function_is_not_solved_as_its_parent():
    class Derived(ZeroOne):
        of, bayes, expression = Squared.of, Squared.bayes, Squared.expression

    problem = atv.AdversarialTraining(MEETING["grid"], atv.Ball(1), loss=Derived())
    assert problem.primal().solve("CLARABEL") == pytest.approx(3 / 32, abs=1e-6)
    with pytest.raises(ValueError, match="'Derived' has no dual"):
        problem.dual()
