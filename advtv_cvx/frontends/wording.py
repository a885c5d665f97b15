"""The sentences that the command and the report both say about a solution."""

import math
from collections.abc import Sequence
from typing import Protocol, cast

import numpy as np

from advtv_cvx._text import and_more, counted
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.solution import HardSolution, Solution, TrainingSolution

SHOWN = 8  # classes and columns
SAMPLE_CAVEAT = (
    "This is the floor on these rows. The population's can be far higher, and this classifier "
    "need not be robust on new data."
)


class BoundFormat(Protocol):
    def __call__(self, value: float, *, up: bool) -> str:
        """The value as text, rounded up or down so that the bound stays true."""


def training_part(solution: Solution) -> TrainingSolution | None:
    """The solution, if it holds a classifier: its statement then has no fidelity term."""
    return cast(TrainingSolution, solution) if solution.statement.fidelity is None else None


def is_hard(solution: Solution) -> bool:
    """Whether it came from a search among hard classifiers."""
    return isinstance(solution, HardSolution)


def first_few(items: Sequence[str]) -> list[str]:
    if len(items) <= SHOWN:
        return list(items)
    return [*items[:SHOWN], and_more(len(items), SHOWN).strip()]


def norm_name(space: Space) -> str | None:
    """None where the data has distances of its own."""
    return (space.adversary.norm or "l2") if space.data.dimension else None


def about_data(data: Data) -> str:
    classes = ", ".join(first_few(data.class_descriptions()))
    return f"Data: {data.description}, {counted(len(data.classes), 'class')}: {classes}"


def about_problem(statement: Statement) -> list[str]:
    """The attacker, and each cap."""
    norm = norm_name(statement.space)
    attacker = statement.space.adversary.description(f" in the {norm} norm" if norm else "")
    caps = [f"Cap: {cap.subject} is at most {cap.limit:g}." for cap in statement.caps]
    return [f"Attacker: {attacker}.", *caps]


def about_bounds(solution: Solution, bound: BoundFormat) -> list[str]:
    """What the lower and the upper bound mean."""
    statement = solution.statement
    answer = "classifier" if training_part(solution) else "function"
    allowed = f"{answer} that meets the caps" if statement.caps else answer
    lower = bound(solution.lower, up=False)
    floor = f"The {statement.objective_name} of every {allowed} is at least {lower}."
    if math.isinf(solution.upper):
        return [floor, f"No {allowed} was found."]
    found = f"hard {answer}" if is_hard(solution) else answer
    return [floor, f"The {found} that was found reaches {bound(solution.upper, up=True)}."]


def remarks(solution: Solution) -> list[str]:
    """How to read a classifier's value: its parts, its count of rows, and what it does not say."""
    training = training_part(solution)
    if training is None:
        return []
    statement, sentences = training.statement, []
    if statement.space.has_costs:
        sentences.append(
            f"The attack forces an error of {training.error:.6g}, "
            f"and pays {training.transport_cost:.6g}."
        )
    weights = statement.space.data.row_weights
    if weights is None:
        return sentences
    if statement.is_error_rate and training.certified:
        if np.ptp(weights) == 0:
            lost = round(training.upper * len(weights), 2)
            whole = f"the {len(weights):,} rows, or {lost:,.10g}"
        else:
            whole = "the weight"
        sentences.append(f"That is {training.upper:.2%} of {whole}.")
    return [*sentences, SAMPLE_CAVEAT]


def about_population(value: float, delta: float, bound: BoundFormat) -> str:
    return (
        "If the rows are independent draws, and the attacker and any scaling were fixed before "
        f"seeing them, then with {100 * (1 - delta):.15g}% confidence the population's floor is "
        f"at least {bound(value, up=False)}."
    )
