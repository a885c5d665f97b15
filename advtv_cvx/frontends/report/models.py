"""Users' models beside the floor."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from advtv_cvx._limits import time_left
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.results.solution import Solution, require_training
from advtv_cvx.studies.robustness.errors import error_beside
from advtv_cvx.studies.robustness.result import RobustError

DIGITS = 3
TIME_SHARE = 0.5  # of the report's time, for all models together


class Bar(NamedTuple):
    """A line of the table. ``sure`` and ``possible`` are percentages, end to end."""

    name: str
    clean: str
    attacked: str
    sure: float
    possible: float
    note: str


def model_bars(solution: Solution, model: Any) -> list[Bar]:
    """The floor, and then each model."""
    training = require_training(solution, "A report with a model")
    statement, space = training.statement, training.statement.space
    if not statement.is_error_rate or statement.caps:
        raise ValueError("A model can be set only against the plain error under a Ball or a Box.")
    models = model if isinstance(model, Mapping) else {"Your model": model}
    seconds = max(TIME_SHARE * time_left(), 0) / max(len(models), 1)
    bars = [_bar("The floor", "", solution.lower, solution.upper, "No classifier does better.")]
    for name, one in models.items():
        found = one if isinstance(one, RobustError) else error_beside(training, one, seconds)
        found._require_about(space)
        bars.append(_bar(str(name), f"{found.clean:.1%}", found.lower, found.upper, found.note))
    return bars


def _bar(name: str, clean: str, lower: float, upper: float, note: str) -> Bar:
    lower, upper = 100 * lower, 100 * upper
    text = f"{lower:.1f}%"
    if text != f"{upper:.1f}%":
        text = f"{round_text(lower, DIGITS, up=False)}% to {round_text(upper, DIGITS, up=True)}%"
    return Bar(name, clean, text, round(lower, DIGITS), round(upper - lower, DIGITS), note)
