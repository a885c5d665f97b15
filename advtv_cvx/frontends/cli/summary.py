"""The lines that the commands print about data, a solution and a curve."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from advtv_cvx._text import for_terminal, listing
from advtv_cvx._text_table import TextTable
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.cli.printout import Printout
from advtv_cvx.geometry.rounding import FLOAT64
from advtv_cvx.model.data.base import Data
from advtv_cvx.results.solution import Solution

INDENT = "  "
BOUND_DIGITS, CURVE_DIGITS = 9, 8
DOMINANT_RANGE = 100  # times the median range of the features
LISTED_LABELS = 3


def about_data(data: Data, notes: Sequence[str]) -> Printout:
    """The start of every command's answer."""
    printout = Printout()
    printout.add_figures([wording.about_data(data), *(INDENT + x for x in _range_lines(data))])
    printout.add_notes([*notes, *data_warnings(data)], INDENT)
    return printout


def _range_lines(data: Data) -> list[str]:
    features = data.feature_ranges()
    names = [for_terminal(feature.name) for feature in features]
    width = max(map(len, names[: wording.SHOWN]), default=0)
    lines = [
        f"{name:<{width}}  {feature.low:.6g} to {feature.high:.6g}"
        for name, feature in zip(names, features, strict=True)
    ]
    return wording.first_few(lines)


def data_warnings(data: Data) -> list[str]:
    """What may not be as the user intended."""
    notes = []
    if lone := [str(label) for label in data.lone_labels()]:
        labels = listing(lone, LISTED_LABELS)
        notes.append(f"Only one row has the label {labels}. Is it a typing error?")
    if features := data.feature_ranges():
        spreads = np.array([feature.high - feature.low for feature in features])
        typical = np.median(spreads)
        if typical > 0 and spreads.max() > DOMINANT_RANGE * typical:
            name = str(features[spreads.argmax()].name)
            notes.append(f"{name!r} dominates distances. Consider --scale.")
    if data.coarsest_precision > FLOAT64:
        notes.append("The data is rounded more coarsely than float64, and ties allow for that.")
    return notes


def add_solution(printout: Printout, solution: Solution) -> None:
    bounds = wording.about_bounds(solution, partial(round_text, digits=BOUND_DIGITS))
    printout.add_figures([*wording.about_problem(solution.statement), "", *bounds])
    printout.add_notes(wording.remarks(solution))
    printout.add_figures(["", *str(replace(solution.certificate, notes=())).splitlines()])
    printout.add_notes(solution.certificate.notes)


def curve_lines(solutions: Sequence[Solution]) -> list[str]:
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
    norm = wording.norm_name(statement.space)
    title = f"The least {statement.objective_name} of any classifier, in the {norm} norm:"
    return [title, *TextTable(("eps", "lower", "upper", "certified"), rows).lines(INDENT)]


def curve_notes(solutions: Sequence[Solution]) -> list[str]:
    """The certificates' notes that are about more than one radius, or about an open bracket."""
    counts = Counter(note for s in solutions for note in s.certificate.notes)
    doubts = {note for s in solutions if not s.certified for note in s.certificate.notes}
    return [note for note, count in counts.items() if count > 1 or note in doubts]
