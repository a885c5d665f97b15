"""What is said when the floor is 0."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import advtv_cvx as atv
from advtv_cvx.frontends.cli import main, summary
from advtv_cvx.frontends.zero_floor import explanation

TABLE = pd.DataFrame({"x": [0, 1, 5, 9], "z": [0, 0, 3, 3], "c": list("uvuv"), "id": list("pqrs")})
GRID = atv.Grid([[1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]], 0.5)


def rows(*columns):
    return atv.Samples(TABLE[["x", "z", *columns]], list("aabb"))


def why(data, adversary, **options):
    return " ".join(explanation(atv.AdversarialTraining(data, adversary, **options).solve()))


CASES = {
    "ball": (rows(), atv.Ball(0.1), ["are 5 apart in the l2", "from 0 to 9", "from 0.1 to 2.5."]),
    "no radius": (rows(), atv.Ball(0, norm="l1"), ["are 7 apart in the l1", "from 0 to 3.5."]),
    "open": (rows(), atv.Ball(2.5, closed=False), ["from 2.5 to just over 2.5."]),
    "honest": (rows(), atv.Ball(1, attackers="a"), ["row 1 of class 'a' and row 2", "1 to 5."]),
    "radii": (rows(), atv.Ball({"a": 1, "b": 0.5}), ["factor of 3.334."]),
    "fixed": (rows("c"), atv.Ball(1, fixed="c"), ["row 0 of class 'a'", "5.831 apart", "2.916."]),
    "box": (rows(), atv.Box({"x": (0, 2), "z": 1}), ["by 4 in column 'x'", "factor of 2."]),
    "wrong way": (rows(), atv.Box([(-1, 0), 1], attackers="a"), ["however far the budgets grow"]),
    "id": (rows("c", "id"), atv.Box({"x": 9, "z": 9}), ["agree on the fixed column 'id'"]),
    "cost": (rows(), atv.TransportCost(1), ["are 5 apart", "from 1 to just over 12.5."]),
    "one class": (atv.Samples([1, 2], ["a", "a"]), atv.Ball(1), ["of one class, 'a'"]),
    "light": (atv.Samples([0, 1], [0, 1], [1, 1e-20]), atv.Ball(1), ["weigh too little"]),
    "grid": (GRID, atv.Ball(0.5), ["are 2.5 apart", "from 0.5 to 1.5."]),  # no cell is halfway
    "grid, cost": (GRID, atv.TransportCost(1), ["just over 3.25."]),  # 1^2 + 1.5^2
    "custom cost": (GRID, atv.CustomCost(lambda d: d), ["are 2.5 apart", "more than it costs"]),
    "metric": (atv.MetricSpace(1 - np.eye(3), np.eye(3)), atv.Ball(0.5), ["from 0.5 to 1."]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_reason(case):
    data, adversary, parts = CASES[case]
    text = why(data, adversary)
    assert [part for part in parts if part not in text] == [], text
    assert "at most" not in text and "units" not in text
    assert not isinstance(adversary, atv.Box) or ("norm" not in text and "eps" not in text)


def test_other_objectives():
    assert "are 5 apart" in why(rows(), atv.Ball(1), loss="cross_entropy")
    assert "the attack does not count" in why(rows(), atv.Ball(9), tv_weight=0)
    assert why(rows(), atv.Ball(2.5)) == ""


def test_a_sample_gives_only_a_bound():
    X = np.random.default_rng(0).random((1500, 400))
    text = why(atv.Samples(X, np.arange(1500) % 2), atv.Ball(0))
    assert "the classes are at most " in text and "from 0 to at most " in text


def test_bytes_with_a_radius_for_the_unit_interval(tmp_path):
    images = np.zeros((2, 5, 5), dtype=np.uint8)
    images[0, 0, 0], images[1, 0, 0] = 255, 55
    np.savez(tmp_path / "images.npz", X=images, y=[0, 1])
    line = ["solve", str(tmp_path / "images.npz"), "--norm", "linf", "--eps"]
    report = tmp_path / "report.html"
    text = CliRunner().invoke(main, [*line, "8/255", "--report", str(report)]).stdout
    notes = json.loads(CliRunner().invoke(main, [*line, "8/255", "--json"]).stdout)["notes"]
    for said in (text, " ".join(notes), report.read_text("utf-8")):
        assert "are 200 apart" in said and "run from 0 to 255" in said
        assert "from 0.03137 to 100." in said and "divide the data by 255, or use 8." in said
    assert "any classifier is 0%." in text
    assert "units" not in CliRunner().invoke(main, [*line, "8"]).stdout


def test_a_curve_of_boxes_that_stays_at_zero():
    box = atv.Box({"x": (0, 2), "z": 1})
    solutions = [atv.AdversarialTraining(rows(), box.scaled(size)).solve() for size in (0, 0.5)]
    attacker, title, header, *_ = summary.curve_lines(solutions)
    assert "at a scale of 1, it may raise 'x' by up to 2" in attacker
    assert "norm" not in title and header.split()[0] == "scale"
    assert "by a factor of 2." in summary.curve_notes(solutions)[0]
