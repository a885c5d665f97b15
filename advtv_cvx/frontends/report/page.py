"""Filling the report's template."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from advtv_cvx import __version__
from advtv_cvx._arrays import Ints
from advtv_cvx._text import for_terminal
from advtv_cvx.frontends import wording, zero_floor
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.report.figures import figures, image_shape
from advtv_cvx.frontends.report.tables import class_table, worst_points
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.solution import Solution
from advtv_cvx.studies.floor import population_lower_bound

POPULATION_DELTA = 0.05
BOUND_DIGITS, POPULATION_DIGITS = 6, 3


def write_report(
    solution: Solution,
    path: str | os.PathLike[str],
    *,
    title: str = "How robust can a classifier be?",
    shape: tuple[int, ...] | None = None,
    notes: Sequence[str] = (),
    population: float | None = POPULATION_DELTA,
    places: tuple[str, Ints] | None = None,
    units: FileUnits | None = None,
) -> None:
    """Write a page with the answer, the plots that apply, the worst points and the certificate.

    The page loads nothing and runs nothing. ``shape`` says that the rows are images, as in
    ``plot_conflicts``; square ones are recognised without it. ``notes``, such as how the data was
    scaled, stand under the answer. ``population`` is the delta of ``population_lower_bound``: pass
    None if the scaling or eps was chosen from these rows. ``places`` is a heading and, for each
    row, where it stands in its file. ``units`` is the command's way back from ``--scale``.
    """
    if not isinstance(solution, Solution):
        raise TypeError(f"solution must be what solve() returns, not a {type(solution).__name__}.")
    if isinstance(notes, str):
        notes = [notes]
    if population is not None and not 0 < population < 1:
        raise ValueError(f"population must be None, or lie between 0 and 1, not {population}.")
    if places is not None:
        _require_places(places, solution.statement.space.data)
    training = wording.training_part(solution)
    images = image_shape(solution.statement.space.data, shape)
    page = _template().render(
        title=title,
        certified=solution.certified,
        bounds=wording.about_bounds(solution, BOUND_DIGITS),
        remarks=wording.remarks(solution),
        caveats=[*wording.caveats(solution), *_about_population(solution, population)],
        reasons=zero_floor.explanation(solution, places),
        problem=_about_problem(solution.statement, units),
        notes=[*solution.certificate.notes, *notes],
        figures=figures(training, images, units) if training else [],
        classes=class_table(training) if training else None,
        worst=worst_points(training, places, units, is_table=not images) if training else None,
        certificate=Markup(solution._repr_html_()),  # which escapes its own text
        version=__version__,
    )
    Path(path).write_text(page, "utf-8", errors="backslashreplace")


def _require_places(places: tuple[str, Ints], data: Data) -> None:
    if data.row_weights is not None and len(places[1]) != len(data.row_weights):
        raise ValueError(f"places needs {len(data.row_weights)} numbers, one for each row.")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.from_string((files(__package__) / "page.html.jinja").read_text("utf-8"))


def _printable(value: object) -> object:
    """Spell out control characters in all but finished markup. Jinja escapes the result."""
    return value if hasattr(value, "__html__") else for_terminal(value)


def _about_problem(statement: Statement, units: FileUnits | None) -> list[str]:
    data = statement.space.data
    lines = [wording.about_data(data)]
    if data.columns:
        names = wording.first_few([str(name) for name in data.columns])
        lines.append(f"Features: {', '.join(names)}")
    return [*lines, *wording.about_problem(statement, units.adversary if units else None)]


def _about_population(solution: Solution, delta: float | None) -> list[str]:
    training = wording.training_part(solution)
    if training is not None and delta is not None:
        with suppress(ValueError):  # the bound does not hold for this problem
            value = population_lower_bound(training, delta)
            bound = partial(wording.bound_text, training.statement, POPULATION_DIGITS)
            return [wording.about_population(value, delta, bound)]
    return []
