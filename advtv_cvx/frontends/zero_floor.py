"""Why a floor is 0: how far apart the classes are, and what attacker would first matter."""

import math
from contextlib import suppress
from decimal import ROUND_CEILING, Context, Decimal
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import TooLargeError
from advtv_cvx._text import and_more, counted
from advtv_cvx.frontends import wording
from advtv_cvx.geometry.norms import ORDER
from advtv_cvx.geometry.ties import TOO_COARSE
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.naming import column_name, in_words
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.results.solution import Solution
from advtv_cvx.studies.node_separation import ClassDistances, first_scale
from advtv_cvx.studies.separation import (
    FirstMeeting,
    distance,
    first_meeting,
    separating_columns,
)

DIGITS, SURE_DIGITS = 4, 8  # that are shown, and that a search gets right
NAMED_COLUMNS = 3
WHITE, FEWEST_PIXELS = 255, 16
OPENING, CAREFUL_OPENING = "Why the floor is 0:", "Why the floor is 0, within the tolerance:"
CLEARLY_BELOW = 1 - 2 * TOO_COARSE  # and so no tie

Places = tuple[str, Ints]  # a heading, and where each row stands in its file


class Setting(NamedTuple):
    """What the reader has before them: each row's place in a file, or budgets at a scale of 1."""

    places: Places | None
    in_curve: bool


def explanation(
    solution: Solution, places: Places | None = None, *, in_curve: bool = False
) -> list[str]:
    """A paragraph or two, or none unless the floor is 0."""
    if not applies(solution):
        return []
    space, attack_counts = solution.statement.space, solution.statement.ratio > 0
    if np.ptp(space.sources.label) == 0:
        label = space.classes.tolist()[space.sources.label[0]]
        return [f"{OPENING} all the data is of one class, {label!r}."]
    if not attack_counts:
        return [f"{OPENING} with no weight on the total variation, the attack does not count."]
    reason, *hints = _reasons(space.data, space, Setting(places, in_curve))
    return [f"{OPENING if _is_proved(solution) else CAREFUL_OPENING} {reason}", *hints]


def applies(solution: Solution) -> bool:
    """Whether there is a floor, and it is 0."""
    is_floor = wording.training_part(solution) is not None
    return is_floor and (_is_proved(solution) or wording.is_zero(solution))


def _is_proved(solution: Solution) -> bool:
    """Two sources that meet for free cannot both keep more than half."""
    training, statement = wording.training_part(solution), solution.statement
    is_free = statement.ratio > 0 and not statement.space.has_costs
    return training is not None and is_free and bool(training.potentials.min() > 0.5)


@singledispatch
def _reasons(data: Data, space: Space, setting: Setting) -> list[str]:
    return ["the attacker gains nothing by bringing the classes together."]


@_reasons.register
def _on_samples(data: Samples, space: SampleSpace, setting: Setting) -> list[str]:
    adversary = space.adversary
    if isinstance(adversary, TransportCost):
        return [_against_a_cost(space, adversary, setting)]
    if not isinstance(adversary, Budgeted):
        return _reasons.dispatch(Data)(data, space, setting)
    first = first_meeting(space)
    if not first.rows:
        return [_never(space, is_exact=first.is_exact)]
    onset = _onset(adversary, first.eps, setting, is_exact=first.is_exact)
    if not isinstance(adversary, Ball):
        return [f"{_first_pair(data, first, setting)} {_differences(data, first)}. {onset}"]
    apart = distance(data, first.rows, adversary)
    reason = f"{_about_distance(space, adversary, first, apart, setting)} {onset}"
    return [reason, *_about_units(data, adversary, apart)]


def _against_a_cost(space: SampleSpace, cost: TransportCost, setting: Setting) -> str:
    """Two rows meet most cheaply halfway, and more rows never pay before some two do."""
    ball = Ball(0, norm=cost.norm)
    first = first_meeting(space.against(ball))
    apart = distance(space.data, first.rows, ball)
    tau = 2 * cost.tau * float(cost.price(np.array(apart / 2)))
    onset = _about_tau(cost, tau, is_exact=first.is_exact)
    return f"{_about_distance(space, ball, first, apart, setting)} {onset}"


def _never(space: SampleSpace, *, is_exact: bool) -> str:
    names = [column_name(space.data, at) for at in separating_columns(space)]
    if len(names) == 1:
        return (
            f"no two rows of different classes agree on the fixed column {names[0]!r}, so no "
            "budget lets them meet. If it is an id or gives the label away, drop it."
        )
    if names:
        return (
            f"no two rows of different classes agree on all the fixed columns, {in_words(names)}, "
            "so no budget lets them meet."
        )
    rows = "no two rows" if is_exact else "in a sample of the data, no two rows"
    return (
        f"{rows} of different classes meet however far the budgets grow. That would take a move "
        "by a class, in a column or in a direction that has no budget."
    )


def _about_distance(
    space: SampleSpace, ball: Ball, first: FirstMeeting, apart: float, setting: Setting
) -> str:
    data, norm = space.data, ball.norm or "l2"
    moves, in_norm = ball.moving_columns(data), wording.in_norm(space)
    if ball.radii or ball.attackers or ball.fixed:  # closer rows may be unable to meet
        fact = f"{_first_pair(data, first, setting)} are {apart:.{DIGITS}g} apart{in_norm}"
    else:
        size = f"{apart:.{DIGITS}g}" if first.is_exact else f"at most {_at_most(apart)}"
        fact = f"the classes are {size} apart{in_norm} ({_rows(data, first, setting)})"
    if norm not in ORDER:
        return f"{fact}, over {counted(int(moves.sum()), 'column')}."
    if not moves.any():
        return f"{fact}."
    low, high = (ends[moves] for ends in _ranges(data))
    values = "the values that can change" if ball.fixed else "the data's values"
    return f"{fact}, and {values} run from {wording.span(low.min(), high.max())}."


def _first_pair(data: Samples, first: FirstMeeting, setting: Setting) -> str:
    among = "" if first.is_exact else " in a sample of the data"
    return f"the first to meet{among} would be {_rows(data, first, setting)}, which"


def _rows(data: Samples, first: FirstMeeting, setting: Setting) -> str:
    rows = sorted(first.rows)
    labels = data.classes[data.label[rows]].tolist()
    unit, numbers = "row", rows
    if setting.places:
        heading, places = setting.places
        unit, numbers = heading.removeprefix("file_"), np.asarray(places)[rows].tolist()
    names = [f"{unit} {at} of class {label!r}" for at, label in zip(numbers, labels, strict=True)]
    return " and ".join(names) + (", counted from 0" if unit == "row" else "")


def _differences(data: Samples, first: FirstMeeting) -> str:
    """In the columns of numbers where they are largest beside the range."""
    gaps = np.ptp(data.X[list(first.rows)], axis=0)
    gaps[list(data.categories)] = 0
    columns = np.flatnonzero(gaps)
    if not len(columns):
        return "differ in no column of numbers"
    low, high = _ranges(data)
    columns = columns[np.argsort((high - low)[columns] / gaps[columns], kind="stable")]
    parts = [
        f"by {gaps[at]:.{DIGITS}g} in column {column_name(data, at)!r} "
        f"(whose values run from {wording.span(low[at], high[at])})"
        for at in columns[:NAMED_COLUMNS]
    ]
    return f"differ {', '.join(parts)}{and_more(len(columns), NAMED_COLUMNS)}"


def _ranges(data: Samples) -> tuple[Floats, Floats]:
    """The least and the greatest value of each column."""
    rows = data.X if data.weights.all() else data.X[data.weights > 0]
    return rows.min(axis=0), rows.max(axis=0)


def _about_units(data: Samples, ball: Ball, apart: float) -> list[str]:
    """Radii for images are published for pixels from 0 to 1, and images come as bytes."""
    rows, radius = data.some_rows(FEWEST_PIXELS), float(ball.class_radii(data).max())
    is_image = data.image_shape is not None or data.dimension >= FEWEST_PIXELS
    if rows is None or not is_image or (rows % 1).any() or (ball.norm or "l2") not in ORDER:
        return []
    is_bytes = rows.min() >= 0 and WHITE / 2 < data.extent.max() <= WHITE
    if not is_bytes or not 0 < radius < max(1, apart / WHITE):
        return []
    return [
        f"Check the units: the values look like pixels from 0 to {WHITE}, and the radius is "
        f"{radius:.{DIGITS}g}. If that is meant for pixels from 0 to 1, divide the data by "
        f"{WHITE}, or use {WHITE * radius:.6g}."
    ]


@_reasons.register
def _on_nodes(data: NodeData, space: Space, setting: Setting) -> list[str]:
    adversary, distances = space.adversary, ClassDistances(data, space.adversary.norm)
    if math.isinf(distances.least):
        fact = "no path leads from one class to another."
    else:
        norm = wording.in_norm(space) or (" in a straight line" if data.dimension else "")
        fact = f"the classes are {distances.least:.{DIGITS}g} apart{norm}, in {data.description}."
    if isinstance(adversary, TransportCost):
        return [f"{fact} {_about_tau(adversary, distances.first_tau(adversary.power))}"]
    if isinstance(adversary, Ball) and not (adversary.fixed or adversary.bounds):
        eps = distances.first_factor(adversary.with_eps(1.0).class_radii(data))
        return [f"{fact} {_onset(adversary, eps, setting)}"]
    if isinstance(adversary, Budgeted):
        with suppress(TooLargeError):
            first = first_scale(space)
            return [f"{fact} {_onset(adversary, first.eps, setting, is_exact=first.is_exact)}"]
    return [f"{fact} No meeting gains more than it costs." if space.has_costs else fact]


def _onset(adversary: Budgeted, eps: float, setting: Setting, *, is_exact: bool = True) -> str:
    if math.isinf(eps):
        return "No two classes meet however far the attacker's budget grows."
    if eps < adversary.eps * CLEARLY_BELOW:
        return "Some points meet already, but they weigh too little to show."
    is_scale, is_closed = adversary.eps_is_scale, adversary.closed
    shown = 1.0 if setting.in_curve else adversary.eps
    is_factor = is_scale and 0 < shown * CLEARLY_BELOW <= eps
    size = _at_most(eps / shown if is_factor else eps)
    size = ("" if is_exact else "at most ") + (size if is_closed else f"just over {size}")
    if is_factor:
        return f"To matter, the budgets would have to grow by a factor of {size}."
    name = "the scale of the budgets" if is_scale else "eps"
    return f"To matter, {name} would have to grow from {adversary.eps:.{DIGITS}g} to {size}."


def _about_tau(cost: TransportCost, tau: float, *, is_exact: bool = True) -> str:
    if math.isinf(tau):
        return "No tau makes a meeting worth its cost."
    if tau < cost.tau * CLEARLY_BELOW:
        return "Some meetings are worth their cost already, but gain too little to show."
    size = ("" if is_exact else "at most ") + f"just over {_at_most(tau)}"
    return (
        "For a meeting to be worth its cost, tau would have to grow from "
        f"{cost.tau:.{DIGITS}g} to {size}."
    )


def _at_most(value: float) -> str:
    """Rounded up, so that a reader who takes this value does see the classes meet."""
    rounded = Context(DIGITS, ROUND_CEILING).create_decimal(Decimal(f"{value:.{SURE_DIGITS}g}"))
    return f"{float(rounded):.{2 * DIGITS}g}"
