"""The sentences that the command and the report both say about a solution."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Protocol, cast

import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx._text import and_more, counted, for_terminal
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.solution import HardSolution, Solution, TrainingSolution

SHOWN = 8  # classes and columns
MOST_DIGITS, FEWEST_DIGITS = 6, 2  # of the one number that stands for a certified bracket
ALL_DIGITS, SPAN_ERROR = 16, 0.01  # for the ends of a range
NEARLY_ZERO = 1e-6
OTHER_DISTANCES = {"hamming": " in Hamming distance", "angle": " in angular distance"}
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


def shortened(value: object, longest: int = 32) -> str:
    """Printable text with its middle left out, since names often differ only at the end."""
    text = for_terminal(value)
    if len(text) <= longest:
        return text
    return f"{text[: 2 * longest // 3]}…{text[-(longest // 3) :]}"


def span(low: float, high: float) -> str:
    """As in "1 to 5", with the digits that it takes to show how far apart they are."""
    short_low, short_high = (float(f"{end:.{MOST_DIGITS}g}") for end in (low, high))
    is_enough = math.isclose(short_high - short_low, high - low, rel_tol=SPAN_ERROR)
    digits = MOST_DIGITS if is_enough else ALL_DIGITS
    return f"{low:.{digits}g} to {high:.{digits}g}"


def norm_name(space: Space) -> str | None:
    """None for a box, and where the data has distances of its own."""
    return space.adversary.distance_name if space.data.dimension else None


def in_norm(space: Space) -> str:
    """As in " in the l2 norm", or empty."""
    norm = norm_name(space)
    return OTHER_DISTANCES.get(norm, f" in the {norm} norm") if norm else ""


def is_honest(space: Space, row: int) -> bool:
    """Whether a row of samples cannot move at all."""
    reach = cast(SampleSpace, space).reach
    return reach.moves(reach.kind_of(space.row_source[[row]])).is_point


def about_data(data: Data) -> str:
    classes = ", ".join(first_few(data.class_descriptions()))
    return f"Data: {data.description}, {counted(len(data.classes), 'class')}: {classes}"


def about_problem(statement: Statement, typed: Adversary | None = None) -> list[str]:
    """The attacker, in the words of ``typed`` if the data was scaled, and each cap."""
    attacker = (typed or statement.space.adversary).description(in_norm(statement.space))
    caps = [f"Cap: {cap.subject} is at most {cap.limit:g}." for cap in statement.caps]
    return [f"Attacker: {attacker}.", *caps]


def bound_text(statement: Statement, digits: int, value: float, *, up: bool) -> str:
    """Rounded so that it stays true, and as a percentage if it is a plain error rate."""
    factor, unit = _unit(statement)
    return round_text(factor * value, digits, up=up) + unit


def _unit(statement: Statement) -> tuple[int, str]:
    return (100, "%") if statement.is_error_rate else (1, "")


def is_zero(solution: Solution) -> bool:
    """Whether the optimum is certified, and cannot be told from 0."""
    return solution.certified and solution.lower <= 0 <= solution.upper <= NEARLY_ZERO


def one_number(solution: Solution) -> str | None:
    """A certified optimum, to the digits that both bounds round to. A loose tol may leave none."""
    factor, unit = _unit(solution.statement)
    if is_zero(solution):
        return f"0{unit}"
    if solution.certified:
        for digits in range(MOST_DIGITS, FEWEST_DIGITS - 1, -1):
            low, high = (
                float(f"{factor * x:.{digits}g}") for x in (solution.lower, solution.upper)
            )
            if low == high:
                return f"{low:.{MOST_DIGITS}g}{unit}"
    return None


def about_bounds(solution: Solution, digits: int) -> list[str]:
    """The optimum, or else what its lower and its upper bound mean, to so many ``digits``."""
    statement = solution.statement
    answer = "classifier" if training_part(solution) else "function"
    allowed = f"{answer} that meets the caps" if statement.caps else answer
    found = f"hard {answer}" if is_hard(solution) else answer
    if value := one_number(solution):
        least = f"The least {statement.objective_name} of any {allowed} is {value}."
        return [least, f"The {found} that was found reaches it."]
    bound = partial(bound_text, statement, digits)
    lower = bound(solution.lower, up=False)
    floor = f"The {statement.objective_name} of every {allowed} is at least {lower}."
    if math.isinf(solution.upper):
        return [floor, f"No {allowed} was found."]
    return [floor, f"The {found} that was found reaches {bound(solution.upper, up=True)}."]


def remarks(solution: Solution) -> list[str]:
    """How to read a classifier's value: its parts, its count of rows, and a baseline."""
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
    if weights is not None and statement.is_error_rate and one_number(training):
        sentences.append(_about_count(training, weights))
    return [*sentences, about_baseline(training)]


def caveats(solution: Solution) -> list[str]:
    """What the value does not say."""
    is_sample = solution.statement.space.data.row_weights is not None
    return [SAMPLE_CAVEAT] if is_sample and training_part(solution) else []


def _about_count(solution: TrainingSolution, weights: Floats) -> str:
    if np.ptp(weights):
        return "That is a share of the rows' weight."
    rows = len(weights)
    for decimals in (2, 1, 0):
        low, high = (round(max(x, 0) * rows, decimals) for x in (solution.lower, solution.upper))
        if low == high:
            return f"That is {high:,.12g} of the {counted(rows, 'row')}."
    return f"That is about {high:,.12g} of the {counted(rows, 'row')}."


def about_baseline(solution: TrainingSolution) -> str:
    """What a classifier gets that does not look at the data, and so cannot be attacked."""
    space, loss = solution.statement.space, solution.statement.loss
    shares = sum_by(space.sources.label, space.sources.mass, space.n_classes)
    value = max(float(loss.bayes(shares[None])[0]), 0.0) + 0.0  # and not -0.0
    if not loss.is_error_rate:
        return f"Baseline: guessing from the classes' shares has a {loss.title} of {value:.4g}."
    majority = space.classes.tolist()[shares.argmax()]
    return (
        f"Baseline: always answering {majority!r}, the largest class, has an error of "
        f"{round(100 * value, 10):.4g}% under any attack."
    )


def about_population(value: float, delta: float, bound: BoundFormat) -> str:
    return (
        "If the rows are independent draws, and the attacker and any scaling were fixed before "
        f"seeing them, then with {100 * (1 - delta):.15g}% confidence the population's floor is "
        f"at least {bound(value, up=False)}."
    )
