"""Risk curves that scale a given attacker."""

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from tests.studies.attackers import draw

PAIR = atv.Samples([[0, 0], [3, 5]], ["a", "b"])


@pytest.mark.parametrize("solver", ["auto", "HIGHS"])
@pytest.mark.parametrize("seed", range(12))
def test_each_scale_has_the_floor_of_brute_force(seed, solver):
    case, scales = draw(seed), [1, 0, 2, 0.5, 1.5]
    curve = atv.risk_curve(case.data, scales, adversary=case.adversary, solver=solver)
    assert curve.certified.all()
    assert curve.upper == pytest.approx([case.floor(scale) for scale in scales], abs=1e-6)


def test_a_radius_replaces_the_balls_own_exactly():
    ball = atv.Ball(0.3, norm="linf", attackers="a")
    curve = atv.risk_curve(PAIR, [0.7, 4.9, 5], adversary=ball)
    assert curve.radii.tolist() == [0.7, 4.9, 5]
    assert curve.upper == pytest.approx([0, 0, 0.5], abs=1e-6)
    assert curve[0].statement.space.adversary == atv.Ball(0.7, norm="linf", attackers="a")
    assert (curve.parameter, curve.label) == ("eps", "eps (linf)")


def test_scales_lie_around_one_and_at_zero_nothing_moves():
    curve = atv.risk_curve(PAIR, adversary=atv.Box([(0, 2), "any"], attackers="a"))
    assert curve.radii.tolist() == [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
    assert curve.upper == pytest.approx(np.where(curve.radii >= 1.5, 0.5, 0), abs=1e-6)
    assert (
        curve.to_frame().columns[0] == repr(curve).split()[0] == curve.label.split()[0] == "scale"
    )
    anything = atv.risk_curve(PAIR, [0, 1e-9], adversary=atv.Box(["any", "any"]))
    assert anything.upper == pytest.approx([0, 0.5], abs=1e-6)


def test_default_radii_measure_only_what_moves():
    x = np.random.default_rng(0).uniform(0, 1e-3, 60) + np.repeat([0, 1e-2], 30)
    table = pd.DataFrame({"x": x, "town": list("uvw") * 20, "year": [1990, 2020] * 30})
    ball = atv.Ball(7, fixed=["town", "year"], attackers=[1])
    curve = atv.risk_curve(atv.Samples(table, np.repeat([0, 1], 30)), adversary=ball)
    assert 0.01 < curve.radii[-1] < 0.012
    assert curve.upper[[0, -1]] == pytest.approx([0, 0.5], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adversary": atv.Ball(1, norm="l1"), "norm": "l2"}, "norm contradicts"),
        ({"adversary": atv.Box([1, 1]), "norm": "l2"}, "norm contradicts"),
        ({"adversary": atv.Box([1, 1], closed=False), "closed": True}, "closed contradicts"),
        ({"adversary": atv.TransportCost(1)}, "a Ball or a Box"),
        ({"adversary": atv.Ball(1, closed=False)}, "is empty"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        atv.risk_curve(PAIR, [0, 1], **options)
