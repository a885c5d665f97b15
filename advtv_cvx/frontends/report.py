"""One self-contained HTML page about a solution."""

import base64
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from advtv_cvx import __version__
from advtv_cvx._arrays import Ints, sum_by
from advtv_cvx._extras import require
from advtv_cvx._limits import TooLargeError
from advtv_cvx._text import for_terminal
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.frontends.plots import plot_classifier, plot_conflicts, plot_confusion
from advtv_cvx.frontends.plots.classifier import dimension
from advtv_cvx.frontends.plots.conflicts import square_shape
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.results.solution import HardSolution, Solution, TrainingSolution
from advtv_cvx.studies.blame import blame
from advtv_cvx.studies.floor import population_lower_bound

WORST_POINTS = 20
LISTED_CONFLICTS = 5
LISTED_COLUMNS = 12
POPULATION_DELTA = 0.05

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2024; background: #fff;
       max-width: 48rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2rem; border-bottom: 1px solid #d5d9de; font-size: 1.2rem }
.answer { font-size: 1.2rem; padding: .8rem 1rem; background: #edf7ef }
.answer.open { background: #fdf3dd }
.note { margin: .4rem 0; padding: .3rem 1rem; border-left: 4px solid #d9a21b }
table { display: block; overflow-x: auto; border-collapse: collapse; font-size: .9rem;
        font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.2rem .2rem 0; text-align: left; border-bottom: 1px solid #e6e9ec }
figure { margin: 1rem 0 }
img { max-width: 100%; max-height: 36rem }
figcaption, footer { color: #565e66; font-size: .9rem }
footer { margin-top: 2rem }
</style>"""


def write_report(
    solution: Solution,
    path: str | os.PathLike[str],
    *,
    title: str = "How robust can a classifier be?",
    shape: tuple[int, ...] | None = None,
    notes: Sequence[str] = (),
    population: float | None = POPULATION_DELTA,
    places: tuple[str, Ints] | None = None,
) -> None:
    """Write a page with the answer, the plots that apply, the worst points and the certificate.

    The page loads nothing and runs nothing. ``shape`` says that the rows are images, as in
    ``plot_conflicts``; square ones are recognised without it. ``notes``, such as how the data was
    scaled, stand under the answer. ``population`` is the delta of ``population_lower_bound``: pass
    None if the scaling or eps was chosen from these rows. ``places`` is a heading and, for each
    row, where it stands in its file.
    """
    if not isinstance(solution, Solution):
        raise TypeError(f"solution must be what solve() returns, not a {type(solution).__name__}.")
    if isinstance(notes, str):
        notes = [notes]
    if population is not None and not 0 < population < 1:
        raise ValueError(f"population must be None, or lie between 0 and 1, not {population}.")
    verdict = "answer" if solution.certified else "answer open"
    parts = [
        HEAD,
        _tag("title", title),
        _tag("h1", title),
        f'<p class="{verdict}">{_text(_answer(solution))}</p>',
        _tag("p", _problem(solution.statement.space)),
    ]
    parts += [f'<p class="note">{_text(n)}</p>' for n in [*solution.certificate.notes, *notes]]
    if isinstance(solution, TrainingSolution):
        parts += [_tag("p", remark) for remark in _remarks(solution, population)]
        parts += _figures(solution, shape)
        parts += _classes(solution)
        parts += _worst_points(solution, places)
    parts += [
        _tag("h2", "Certificate"),
        _tag("p", "Both bounds were recomputed from the data. Neither is the solver's own word."),
        solution._repr_html_(),
        _tag("footer", f"Written by advtv_cvx {__version__}."),
    ]
    Path(path).write_text("\n".join(parts) + "\n</html>\n", "utf-8", errors="backslashreplace")


def _text(value: object) -> str:
    return escape(for_terminal(value))


def _tag(name: str, value: object) -> str:
    return f"<{name}>{_text(value)}</{name}>"


def _table(names: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    lines = ["".join(_tag("th", name) for name in names)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def _is_error_rate(solution: Solution) -> bool:
    if not isinstance(solution, TrainingSolution):
        return False
    statement = solution.statement
    return statement.loss.is_error_rate and statement.ratio == 1 and not statement.space.has_costs


def _bound(solution: Solution, value: float, digits: int, *, up: bool) -> str:
    """Rounded so that it stays true, and as a percentage if it is a plain error rate."""
    scale, unit = (100, "%") if _is_error_rate(solution) else (1, "")
    return round_text(scale * value, digits, up=up) + unit


def _answer(solution: Solution) -> str:
    lower = _bound(solution, solution.lower, 6, up=False)
    upper = _bound(solution, solution.upper, 6, up=True)
    if isinstance(solution, TrainingSolution):
        statement = solution.statement
        subject = "classifier that meets the caps" if statement.caps else "classifier"
        if statement.ratio != 1:
            measure = f"a clean error plus {statement.tv_weight:g} times its total variation"
        elif not statement.loss.is_error_rate:
            measure = "a cross-entropy under attack"
        elif statement.space.has_costs:
            measure = "an error under attack, net of what the attacker pays,"
        else:
            measure = "an error under attack"
    else:
        subject, measure = "function", "a denoising objective"
    found = "hard one" if isinstance(solution, HardSolution) else "one"
    reached = f"The {found} found has at most {upper}."
    if np.isinf(solution.upper):
        reached = "None with a finite value has been found."
    verdict = "" if solution.certified else " This is NOT certified as optimal; both bounds hold."
    return f"No {subject} has {measure} below {lower} on this data. {reached}{verdict}"


def _problem(space: Space) -> str:
    data, adversary = space.data, space.adversary
    if isinstance(data, Samples):
        about = f"{len(data.X):,} points with {data.X.shape[1]:,} features"
        if data.columns:
            more = ", …" if len(data.columns) > LISTED_COLUMNS else ""
            about += f" ({', '.join(map(str, data.columns[:LISTED_COLUMNS]))}{more})"
    elif isinstance(data, Grid):
        about = f"a grid of {' by '.join(map(str, data.shape))} cells"
    else:
        about = f"a metric space of {space.n_nodes:,} nodes"
    distance = "distance" if isinstance(data, MetricSpace) else f"{adversary.norm or 'l2'} distance"
    if isinstance(adversary, Ball):
        limit = "at most" if adversary.closed else "less than"
        power = f"may move each point by {limit} {adversary.eps:.12g} in {distance}"
    elif isinstance(adversary, TransportCost):
        power = f"pays ({distance})^{adversary.power:g} / {adversary.tau:.12g} to move a point"
    else:
        power = "pays a given cost to move a point"
    return f"The data is {about}, in {space.n_classes} classes. The attacker {power}."


def _remarks(solution: TrainingSolution, population: float | None) -> Iterator[str]:
    data = solution.statement.space.data
    if solution.statement.caps:
        yield f"The caps are {', '.join(map(repr, solution.statement.caps))}."
    if not isinstance(data, Samples):
        return
    if _is_error_rate(solution) and solution.certified and not np.ptp(data.weights):
        errors = round(solution.upper * len(data.X), 2)
        yield (
            f"The optimum loses about {errors:,.10g} of the {len(data.X):,} points. "
            "A point counts in part where the classifier answers at random."
        )
    remark = (
        "This floor is the sample's. It can lie far below the population's, and the optimal "
        "classifier need not be robust on new data."
    )
    with suppress(ValueError):  # the bound does not hold for this problem
        if population is not None:
            bound = population_lower_bound(solution, population)
            remark += (
                " If the rows are independent draws, and the attacker and any scaling were fixed "
                f"before seeing them, then with {100 * (1 - population):.15g}% confidence the "
                f"population's floor is at least {_bound(solution, bound, 3, up=False)}."
            )
    yield remark


def _figures(solution: TrainingSolution, shape: tuple[int, ...] | None) -> Iterator[str]:
    data = solution.statement.space.data
    plots: list[tuple[Callable[..., Any], str]] = []
    if dimension(data) in (1, 2):
        caption = "The classifier over the data. Arrows are some of the attack's moves."
        plots.append((plot_classifier, caption))
    if len(data.classes) > 2:
        plots.append((plot_confusion, "Which classes the attack makes look alike."))
    if shape := shape or _recognised_shape(data):
        caption = "The attacker can turn every image of a column into the witness at its top."
        plots.append((partial(plot_conflicts, shape=shape), caption))
    for plot, caption in plots:
        # Not through pyplot, which would need a display and keep the figure open.
        figure = require("matplotlib.figure", "plot").Figure((7.5, 5.5), layout="compressed")
        plot(solution, figure.subplots())
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=130, bbox_inches="tight")
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        yield f'<figure><img alt="{caption}" src="{source}">{_tag("figcaption", caption)}</figure>'


def _recognised_shape(data: Data) -> tuple[int, ...] | None:
    """A table may happen to have a square number of columns, but its neighbours are not alike."""
    if not isinstance(data, Samples) or not (shape := square_shape(data.X.shape[1])):
        return None
    images = data.X[:: len(data.X) // 200 + 1].reshape(-1, *shape)
    near, far = (
        np.abs(images - np.roll(images, step, axis=1)).mean() for step in (1, shape[0] // 2)
    )
    return shape if shape[0] >= 8 and near < 0.9 * far else None


def _classes(solution: TrainingSolution) -> Iterator[str]:
    space, statement = solution.statement.space, solution.statement
    label, mass = space.sources.label, space.sources.mass
    shares = sum_by(label, mass, space.n_classes)
    losses = sum_by(label, mass * statement.loss.of(solution.potentials), space.n_classes)
    name, style = "error under attack", ".2%"
    if not statement.loss.is_error_rate:
        name, style = "cross-entropy under attack", ".4g"
    elif space.has_costs:
        name = "error under attack, net of cost"
    yield _tag("h2", "Classes")
    yield _tag("p", "For the classifier found. Another, as good, may share its loss differently.")
    yield _table(
        ["class", "share of the data", name],
        (
            [k, f"{share:.2%}", format(loss / share, style) if share else "-"]
            for k, share, loss in zip(space.classes, shares, losses, strict=True)
        ),
    )


def _worst_points(solution: TrainingSolution, places: tuple[str, Ints] | None) -> Iterator[str]:
    yield _tag("h2", "Worst points")
    if not solution.certified and not isinstance(solution, HardSolution):
        # Finding them could take longer than the solve that was cut short.
        yield _tag("p", "These are listed only for a certified solution.")
        return
    try:
        frame = blame(solution, limit=LISTED_CONFLICTS)
    except TooLargeError as error:
        yield _tag("p", f"They cannot be listed. {error}")
        return
    if "lost" in frame:
        counts = frame["lost"].value_counts()
        yield _tag(
            "p",
            f"Points lost by every optimal classifier: {counts['always']:,}. "
            f"By some: {counts['sometimes']:,}. By none: {counts['never']:,}.",
        )
    frame["loss"] = frame["weight"] * (1 - frame["score"].round(3))
    worst = frame[frame["loss"] > 0].nlargest(WORST_POINTS, ["loss", "n_conflicts"])
    if worst.empty:
        yield _tag("p", "No point is lost.")
        return
    yield _tag(
        "p",
        "A score is the probability of its own class that a point keeps under attack. Points "
        "conflict when the attacker can make them meet. Rows count those used, from 0.",
    )
    worst = worst.sort_values(["loss", "n_conflicts"], ascending=False).reset_index()
    worst = worst.drop(columns="loss").assign(
        weight=worst["weight"].map("{:.3g}".format),
        score=worst["score"].map("{:.3f}".format),
        conflicts=[", ".join(map(str, rows)) for rows in worst["conflicts"]],
    )
    if isinstance(data := solution.statement.space.data, Grid):
        centres = data.centres[worst["node"]]
        worst.insert(2, "centre", [", ".join(f"{x:.4g}" for x in centre) for centre in centres])
    elif places is not None:
        heading, numbers = places
        worst.insert(1, heading, np.asarray(numbers)[worst["row"]])
    names = {"n_conflicts": "conflicts", "conflicts": "rows of the nearest"}
    yield _table(worst.rename(columns=names).columns, worst.itertuples(index=False))
