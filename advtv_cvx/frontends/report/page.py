"""Filling the report's template."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from advtv_cvx import __version__
from advtv_cvx._arrays import Ints
from advtv_cvx._limits import OutOfTimeError, check_time, time_budget
from advtv_cvx._text import for_terminal
from advtv_cvx._watch import Watch
from advtv_cvx.frontends import wording, zero_floor
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.report.figures import figures, image_shape
from advtv_cvx.frontends.report.models import Bar, model_bars
from advtv_cvx.frontends.report.tables import class_table, worst_points
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.validation import seconds
from advtv_cvx.results.solution import Solution
from advtv_cvx.studies.population import population_lower_bound

POPULATION_DELTA = 0.05
BOUND_DIGITS, POPULATION_DIGITS = 6, 3
TITLE = "How robust can a classifier be?"
SLOW_PARTS = {"reasons": "explanation", "figures": "pictures", "worst": "worst points"}


class Page(NamedTuple):
    """``left_out`` names the slow parts that it lacks."""

    html: str
    left_out: list[str]

    def write(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, "utf-8", errors="backslashreplace")


def write_report(
    solution: Solution,
    path: str | os.PathLike[str],
    *,
    title: str = TITLE,
    shape: tuple[int, ...] | None = None,
    notes: Sequence[str] = (),
    population: float | None = POPULATION_DELTA,
    places: tuple[str, Ints] | None = None,
    units: FileUnits | None = None,
    model: Any = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> list[str]:
    """Write a page with the answer, the plots that apply, the worst points and the certificate.

    The page loads nothing and runs nothing. ``shape`` says that the rows are images, as in
    ``plot_conflicts``; square ones are recognised without it. ``notes``, such as how the data was
    scaled, stand under the answer. ``population`` is the delta of ``population_lower_bound``: pass
    None if the scaling or eps was chosen from these rows. ``places`` is a heading and, for each
    row, where it stands in its file. ``units`` is the command's way back from ``--scale``.

    ``model`` is a model for ``robust_error``, what that returned, or a dict of those by name. The
    page then draws each one's bracket beside the floor.

    After ``time_limit`` seconds the page is written without the slow parts that are still missing,
    and says so. Their names are returned.
    """
    if not isinstance(solution, Solution):
        raise TypeError(f"solution must be what solve() returns, not a {type(solution).__name__}.")
    if isinstance(notes, str):
        notes = [notes]
    if population is not None and not 0 < population < 1:
        raise ValueError(f"population must be None, or lie between 0 and 1, not {population}.")
    if places is not None:
        _require_places(places, solution.statement.space.data)
    with Watch(progress, "reporting"):
        start = time.perf_counter()
        with time_budget(seconds(time_limit)):
            models = [] if model is None else model_bars(solution, model)
        left = seconds(time_limit) - (time.perf_counter() - start)
        drafts = pages(
            solution,
            title=title,
            shape=shape,
            notes=notes,
            population=population,
            places=places,
            units=units,
            models=models,
        )
        latest = next(drafts)
        with time_budget(left), suppress(OutOfTimeError):
            for page in drafts:
                latest = page
    latest.write(path)
    return latest.left_out


def pages(
    solution: Solution,
    *,
    title: str = TITLE,
    shape: tuple[int, ...] | None = None,
    notes: Sequence[str],
    population: float | None,
    places: tuple[str, Ints] | None,
    units: FileUnits | None,
    models: Sequence[Bar] = (),
) -> Iterator[Page]:
    """The report at once, and again with each slow part. The last is whole."""
    training = wording.training_part(solution)
    parts: dict[str, Any] = dict.fromkeys(SLOW_PARTS, ())
    parts |= {
        "title": title,
        "certified": solution.certified,
        "bounds": wording.about_bounds(solution, BOUND_DIGITS),
        "remarks": wording.remarks(solution),
        "caveats": [*wording.caveats(solution), *_about_population(solution, population)],
        "problem": _about_problem(solution.statement, units),
        "notes": [*solution.certificate.notes, *notes],
        "models": models,
        "classes": class_table(training) if training else None,
        "certificate": Markup(solution._repr_html_()),  # which escapes its own text
        "version": __version__,
    }
    missing: dict[str, Callable[[], object]] = {}
    if zero_floor.applies(solution):
        missing["reasons"] = partial(zero_floor.explanation, solution, places)
    if training:
        images = image_shape(solution.statement.space.data, shape)
        missing["figures"] = partial(figures, training, images, units)
        missing["worst"] = partial(worst_points, training, places, units, is_table=not images)
    for name in list(missing):
        yield _page(parts, [SLOW_PARTS[each] for each in missing])
        check_time()
        parts[name] = missing.pop(name)()
    yield _page(parts, [])


def _page(parts: dict[str, Any], left_out: list[str]) -> Page:
    return Page(_template().render(parts, left_out=left_out), left_out)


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
