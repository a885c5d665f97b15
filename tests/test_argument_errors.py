"""An error carries the argument that it is about."""

import pytest

import advtv_cvx as atv
from advtv_cvx._phrases import ArgumentError

DATA = atv.Samples([[0.0], [1.0]], [0, 1])


def solve(*, loss="zero_one", **options):
    return atv.AdversarialTraining(DATA, atv.Ball(1), loss=loss).solve(**options)


CALLS = {
    "solver-unknown": lambda: solve(solver="nobody"),
    "solver-ours is unable": lambda: solve(solver="interior_point"),
    "solver-theirs is unable": lambda: solve(solver="HIGHS", loss="cross_entropy"),
    "solver_options-idle": lambda: solve(solver="flow", solver_options={"a": 1}),
    "form-unknown": lambda: solve(form="both"),
    "form-idle": lambda: solve(solver="flow", form="dual"),
    "loss-unknown": lambda: solve(loss="hinge"),
    "loss-bad power": lambda: solve(loss="power:x"),
    "norm-unknown": lambda: atv.Ball(1, norm="l3"),
    "limit-above 1": lambda: atv.MaxCleanError(2),
    "spacing-zero": lambda: atv.Grid([[1, 0], [0, 1]], 0),
    "classes-too few": lambda: atv.Grid([[1, 0], [0, 1]], classes=["a"]),
    "radii-none": lambda: atv.risk_curve(DATA, []),
    "delta-above 1": lambda: atv.population_lower_bound(solve(), 2),
}


@pytest.mark.parametrize("case", CALLS)
def test_an_error_carries_its_argument(case):
    with pytest.raises(ArgumentError) as caught:
        CALLS[case]()
    assert caught.value.argument == case.partition("-")[0]
