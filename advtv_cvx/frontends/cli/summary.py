"""The lines that the commands print about data, a solution and a curve."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advtv_cvx._phrases import Phrase
from advtv_cvx._text import for_terminal, listing
from advtv_cvx._text_table import TextTable
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.frontends import wording, zero_floor
from advtv_cvx.frontends.cli.printout import Printout
from advtv_cvx.frontends.zero_floor import Places
from advtv_cvx.geometry.rounding import FLOAT64
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.naming import column_name
from advtv_cvx.model.data.base import Data, FeatureRange
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.results.solution import Solution

INDENT = "  "
BOUND_DIGITS, CURVE_DIGITS = 9, 8
DOMINANT_RANGE = 100  # times the median range of the features
LISTED_LABELS = 3
SLACK = "Slack"  # how a note on ties starts. Of a curve's, only the widest is shown.


def about_data(data: Data, notes: Sequence[str], adversary: Adversary) -> Printout:
    """The start of every command's answer."""
    printout = Printout()
    printout.add_figures([wording.about_data(data), *(INDENT + x for x in _range_lines(data))])
    printout.add_notes([*notes, *data_warnings(data, adversary)], INDENT)
    return printout


def _range_lines(data: Data) -> list[str]:
    features = data.feature_ranges()
    names = [for_terminal(feature.name) for feature in features]
    width = max(map(len, names[: wording.SHOWN]), default=0)
    lines = [
        f"{name:<{width}}  {wording.span(feature.low, feature.high)}"
        for name, feature in zip(names, features, strict=True)
    ]
    return wording.first_few(lines)


def _measured_ranges(data: Data, adversary: Adversary) -> list[FeatureRange]:
    """Those of the columns whose units are mixed in one distance."""
    names = {column_name(data, at) for at in np.flatnonzero(adversary.mixed_columns(data))}
    return [each for each in data.feature_ranges() if each.name in names]


def data_warnings(data: Data, adversary: Adversary) -> list[str]:
    """What may not be as the user intended."""
    notes = []
    if lone := [str(label) for label in data.lone_labels()]:
        labels = listing(lone, LISTED_LABELS)
        notes.append(f"Only one row has the label {labels}. Is it a typing error?")
    if features := _measured_ranges(data, adversary):
        spreads = np.array([feature.high - feature.low for feature in features])
        typical = np.median(spreads)
        if typical > 0 and spreads.max() > DOMINANT_RANGE * typical:
            name = str(features[spreads.argmax()].name)
            notes.append(f"{name!r} dominates distances. Consider --scale.")
    if data.coarsest_precision > FLOAT64:
        notes.append("The data is rounded more coarsely than float64, and ties allow for that.")
    return notes


def add_solution(
    printout: Printout,
    solution: Solution,
    typed: Adversary | None = None,
    places: Places | None = None,
) -> None:
    bounds = wording.about_bounds(solution, BOUND_DIGITS)
    printout.add_figures([*wording.about_problem(solution.statement, typed), "", *bounds])
    printout.add_notes([*wording.remarks(solution), *zero_floor.explanation(solution, places)])
    printout.add_notes(wording.caveats(solution))
    printout.add_figures(["", *str(replace(solution.certificate, notes=())).splitlines()])
    printout.add_notes(solution.certificate.notes)


def curve_lines(solutions: Sequence[Solution], typed: Adversary | None = None) -> list[str]:
    rows = [
        (
            f"{solution.statement.space.eps:.6g}",
            round_text(solution.lower, CURVE_DIGITS, up=False),
            round_text(solution.upper, CURVE_DIGITS, up=True),
            "yes" if solution.certified else "NO",
        )
        for solution in solutions
    ]
    statement = solutions[0].statement
    size = _size_name(statement.space)
    title = f"The least {statement.objective_name} of any classifier"
    if norm := wording.in_norm(statement.space):
        title += f",{norm}"
    table = TextTable((size, "lower", "upper", "certified"), rows)
    return [*_curve_attacker(statement.space, typed), f"{title}:", *table.lines(INDENT)]


def _curve_attacker(space: Space, typed: Adversary | None) -> list[str]:
    """At a size of 1, unless the norm says all."""
    adversary = typed or space.adversary
    if not isinstance(adversary, Budgeted) or (isinstance(adversary, Ball) and adversary.is_plain):
        return []
    size = "a scale" if adversary.eps_is_scale else "an eps"
    words = adversary.with_eps(1.0).description(wording.in_norm(space))
    return [f"Attacker: at {size} of 1, it {words}."]


def curve_notes(solutions: Sequence[Solution], places: Places | None = None) -> list[str]:
    """Why a curve stays at 0, and each note with its radii, unless it holds for every attack."""
    spaces = [solution.statement.space for solution in solutions]
    radii_of: dict[str, list[float]] = defaultdict(list)
    for solution, space in zip(solutions, spaces, strict=True):
        for note in solution.certificate.notes:
            radii_of[note].append(space.eps)
    loosest = max(spaces, key=lambda space: max(space.ties.shares or [space.ties.slack]))
    notes, size = [], _size_name(loosest)
    for note, radii in radii_of.items():
        if note.startswith(SLACK) and note not in loosest.notes:
            continue
        is_general = all(space.eps in radii for space in spaces if space.eps)
        where = ", ".join(f"{eps:.6g}" for eps in radii)
        notes.append(note if is_general else Phrase(f"At {size} {where}: ", note))
    widest = max(solutions, key=lambda solution: solution.statement.space.eps)
    return [*zero_floor.explanation(widest, places, in_curve=True), *notes]


def _size_name(space: Space) -> str:
    return "scale" if space.adversary.eps_is_scale else "eps"
