"""What the plots of solvers share: each one's name and look, and the legend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from advtv_cvx.frontends.plots.canvas import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from advtv_cvx.studies.runs import Run

FIGURE_SIZE = (8.0, 4.6)  # inches, with room for a legend at the side
LEAST_SECONDS = 1e-9  # so that a time can be divided by, and has a logarithm
LONGEST_LABEL = 40
TABLEAU = ("blue", "orange", "green", "red", "purple", "brown", "pink", "gray", "olive", "cyan")
COLOURS = (*(f"tab:{name}" for name in TABLEAU), "black", "gold")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))  # equal lines would hide each other
MARKERS = "osD^vP<>Xph*d"  # all can be hollow
GUIDE = "0.35"  # the grey of what belongs to no solver


class Series(NamedTuple):
    """The ``runs`` of one solver in one variant, and the ``style`` of its line."""

    label: str
    style: dict[str, Any]
    runs: list["Run"]


def style(turn: int) -> dict[str, Any]:
    """The three cycles have no common factor, so a colour comes back with another line."""
    cycles: dict[str, Sequence[Any]] = {"color": COLOURS, "ls": DASHES, "marker": MARKERS}
    return {name: cycle[turn % len(cycle)] for name, cycle in cycles.items()}


def series_of(comparison: Any) -> list[Series]:
    """In the order of the whole comparison, so that a solver looks the same in every plot."""
    from advtv_cvx.studies.comparison import Comparison

    if not isinstance(comparison, Comparison):
        raise TypeError(f"comparison must come from compare, not be a {type(comparison).__name__}.")
    if not comparison.runs:
        raise ValueError("The comparison has no runs to draw.")
    groups: dict[tuple[str, str, bool], list[Run]] = {}
    for run in comparison.runs:
        groups.setdefault((run.solver, run.form, run.lazy), []).append(run)
    n_forms, n_lazy = (len({key[part] for key in groups}) for part in (1, 2))
    found = []
    for turn, ((solver, form, lazy), runs) in enumerate(groups.items()):
        words = [plain(solver, LONGEST_LABEL)]
        if n_forms > 1:
            words.append(plain(form))
        if n_lazy > 1:
            words.append("lazy" if lazy else "all rows")
        found.append(Series(", ".join(words), style(turn), runs))
    return found


def draw_uncertified(ax: "Axes", x: Any, y: Any, look: dict[str, Any]) -> None:
    """Hollow, and joined to nothing."""
    ax.plot(x, y, color=look["color"], marker=look["marker"], ls="none", mfc="none", ms=8)


def add_legend(ax: "Axes", *, has_uncertified: bool = False) -> None:
    """At the side, where it hides no line, if the figure will make room for it."""
    if has_uncertified:
        ax.plot([], [], "o", color=GUIDE, mfc="none", ms=8, label="hollow: not certified")
    figure: Any = ax.figure
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    ax.legend(fontsize="small", handlelength=3.5, **beside if figure.get_layout_engine() else {})
    ax.grid(alpha=0.25)
