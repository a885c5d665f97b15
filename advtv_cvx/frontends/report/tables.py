"""The report's tables: the loss of each class, and the worst points."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from advtv_cvx._arrays import Ints, sum_by
from advtv_cvx._limits import TooLargeError
from advtv_cvx._text_table import TextTable
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.report.rivals import Comparison, compare_rows
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.results.solution import TrainingSolution
from advtv_cvx.studies.blame import SCORE_DECIMALS, count_lost, worst_rows

if TYPE_CHECKING:
    import pandas as pd

WORST_POINTS = 20
LISTED_CLASSES = 30
LISTED_CONFLICTS = 5
HEADINGS = {"n_conflicts": "conflicts", "conflicts": "rows of the nearest"}


class WorstPoints(NamedTuple):
    """With neither a ``table`` nor an ``obstacle`` to making one, no point is lost."""

    table: TextTable | None = None
    lost: dict[str, str] | None = None  # how many always are, sometimes, and never
    obstacle: str | None = None
    comparison: Comparison | None = None


def class_table(solution: TrainingSolution) -> TextTable:
    """Of many classes, those that add most to the loss, and then the rest together."""
    space, loss = solution.statement.space, solution.statement.loss
    label, mass = space.sources.label, space.sources.mass
    shares = sum_by(label, mass, space.n_classes)
    totals = sum_by(label, mass * loss.of(solution.potentials), space.n_classes)
    heading = f"{loss.title} under attack" + (", net of cost" if space.has_costs else "")
    style = ".2%" if loss.is_error_rate else ".4g"
    names = space.classes.tolist()
    if len(names) > LISTED_CLASSES:
        worst, rest = np.split(np.argsort(-totals, kind="stable"), [LISTED_CLASSES - 1])
        names = [*(names[k] for k in worst), f"the other {len(rest):,}, which lose no more each"]
        shares, totals = (np.append(part[worst], part[rest].sum()) for part in (shares, totals))
    rows = [
        [name, f"{share:.2%}", format(total / share, style) if share else "-"]
        for name, share, total in zip(names, shares, totals, strict=True)
    ]
    return TextTable(["class", "share of the data", heading], rows)


def worst_points(
    solution: TrainingSolution,
    places: tuple[str, Ints] | None,
    units: FileUnits | None,
    *,
    is_table: bool,
) -> WorstPoints:
    """The rows of a table are also shown with their values, unlike images."""
    if not solution.certified and not wording.is_hard(solution):
        # Finding them could take longer than the solve that was cut short.
        return WorstPoints(obstacle="These are listed only for a certified solution.")
    try:
        worst = worst_rows(solution, WORST_POINTS, LISTED_CONFLICTS).reset_index()
    except TooLargeError as error:
        return WorstPoints(obstacle=f"They cannot be listed. {error}")
    counts = count_lost(solution)
    lost = None if counts is None else {when: f"{count:,}" for when, count in counts.items()}
    if worst.empty:
        return WorstPoints(lost=lost)
    space = solution.statement.space
    table = _point_table(worst, space, places)
    if not (is_table and isinstance(space.data, Samples)):
        return WorstPoints(table, lost)
    rivals = dict(zip(worst["row"].tolist(), worst["conflicts"], strict=True))
    shown = units.data if units else space.data
    return WorstPoints(table, lost, comparison=compare_rows(shown, space, rivals, places))


def _point_table(worst: "pd.DataFrame", space: Space, places: tuple[str, Ints] | None) -> TextTable:
    shown = worst.assign(
        weight=[f"{weight:.3g}" for weight in worst["weight"]],
        score=[f"{score:.{SCORE_DECIMALS}f}" for score in worst["score"]],
        conflicts=[", ".join(map(str, rows)) for rows in worst["conflicts"]],
    )
    if "node" in shown and space.data.dimension:
        centres = [", ".join(f"{x:.4g}" for x in at) for at in space.nodes[shown["node"]]]
        shown.insert(shown.columns.get_loc("node") + 1, "centre", centres)
    elif places is not None:
        heading, numbers = places
        shown.insert(shown.columns.get_loc("row") + 1, heading, np.asarray(numbers)[shown["row"]])
    header = [HEADINGS.get(name, name) for name in shown.columns]
    return TextTable(header, list(shown.itertuples(index=False)))
