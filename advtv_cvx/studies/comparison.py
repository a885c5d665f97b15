"""Solvers side by side, each run in a child process that can be killed."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from advtv_cvx._memory_limit import memory_limit_if_given
from advtv_cvx._text import for_spreadsheet, for_terminal, strict_json
from advtv_cvx._text_table import TextTable, html_paragraphs
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.formulations.problem import Problem
from advtv_cvx.model.validation import number
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.studies.isolation import close_idle, packed, solve_isolated
from advtv_cvx.studies.timed_runs import Fields

if TYPE_CHECKING:
    import pandas as pd

BOUND_DIGITS = 8
NUMBER_FORMATS = {"claimed_value": ".8g", "peak_mb": ".1f"}
SECONDS_FORMAT = ".3f"


class Run(NamedTuple):
    """One solver on one problem. A number that the run did not produce is NaN.

    ``outcome`` is ``"certified"``, ``"not certified"``, ``"timed out"``, ``"out of memory"``,
    ``"refused"`` or ``"failed"``, and ``message`` explains all but the first. ``lower`` and
    ``upper`` are verified; ``claimed_value`` and ``claimed_status`` are the solver's own word.
    ``peak_mb`` is how far the resident memory rose during the run. ``solver`` is
    what was asked for, or its label, and ``ran`` names every solver that took part.
    """

    problem: str
    solver: str
    form: str
    lazy: bool
    outcome: str
    certified: bool = False
    lower: float = math.nan
    upper: float = math.nan
    claimed_value: float = math.nan
    claimed_status: str = ""
    build_s: float = math.nan
    solve_s: float = math.nan
    check_s: float = math.nan
    total_s: float = math.nan
    peak_mb: float = math.nan
    message: str = ""
    ran: str = ""


class Entrant(NamedTuple):
    """A solver with its options, and what its rows call it."""

    label: str
    solver: str
    options: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Comparison:
    """The ``runs`` of ``compare``, in order. It prints as a table."""

    runs: tuple[Run, ...]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each run, and a column for each of its fields."""
        import pandas as pd

        return pd.DataFrame(self.runs, columns=Run._fields)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the frame, quoting text that a spreadsheet would run as a formula."""
        self.to_frame().map(for_spreadsheet).to_csv(path, index=False)

    def to_json(self) -> str:
        """A JSON list with an object for each run. A missing or infinite number is null."""
        return strict_json([run._asdict() for run in self.runs])

    def __repr__(self) -> str:
        return "\n".join([*self._table().lines(), *self._notes()])

    def _repr_html_(self) -> str:
        return self._table().html() + html_paragraphs(self._notes())

    def _table(self) -> TextTable:
        names = [name for name in Run._fields if name not in ("certified", "message")]
        rows = [[_cell(name, getattr(run, name)) for name in names] for run in self.runs]
        return TextTable(names, rows)

    def _notes(self) -> list[str]:
        """Each message once, with the problems that it is about."""
        about: dict[tuple[str, str], dict[str, None]] = {}
        for run in self.runs:
            if run.message:
                about.setdefault((run.solver, run.message), {})[run.problem] = None
        return [
            for_terminal(f"{solver} on {'; '.join(names)}: {message}")
            for (solver, message), names in about.items()
        ]


def _cell(name: str, value: object) -> str:
    if not isinstance(value, float):
        return str(value) or "-"
    if math.isnan(value):
        return "-"
    if name in ("lower", "upper"):
        return round_text(value, BOUND_DIGITS, up=name == "upper")
    return format(value, NUMBER_FORMATS.get(name, SECONDS_FORMAT))


def compare(
    problems: Mapping[str, Problem[Any]] | Iterable[Problem[Any]],
    solvers: Iterable[str] | Mapping[str, Any],
    *,
    forms: Iterable[str] = ("primal",),
    lazy: Iterable[bool] = (True,),
    tol: float = 1e-6,
    time_limit: float | None = None,
    memory_limit: float | None = None,
) -> Comparison:
    """Solve each problem with each solver, in each of ``forms`` and for each value of ``lazy``.

    ``problems`` maps names to problems, or is a sequence. ``solvers`` is a sequence of names, or a
    mapping with entries ``name: solver_options``, ``label: name`` or ``label: (name,
    solver_options)``. ``time_limit`` (seconds) and ``memory_limit`` (MB on top of the loaded
    problem) are for each run. A run that is refused, fails, hangs or passes a limit becomes a row
    that says so.

    Runs go one at a time, unless ``joblib.parallel_config`` says otherwise. One that had to import
    a module or load a compiled kernel is repeated, and the repeat is reported.
    """
    import joblib

    named = _named(problems)
    entrants = _entrants(solvers)
    variants = _variants(forms, lazy, tol, time_limit)
    megabytes = math.inf
    if memory_limit is not None:
        megabytes = number(memory_limit, "memory_limit", positive=True, finite=False)
    tasks = (
        joblib.delayed(_run)(name, payload, entrant, settings, megabytes)
        for name, payload in zip(named, map(packed, named.values()), strict=True)
        for entrant, settings in itertools.product(entrants, variants)
    )
    try:
        with memory_limit_if_given(memory_limit):
            return Comparison(tuple(joblib.Parallel(batch_size=1)(tasks)))
    finally:
        close_idle()


def _variants(forms: Any, lazy: Any, tol: float, time_limit: float | None) -> list[Fields]:
    """The settings of ``solve`` for each combination of a form and a value of ``lazy``."""
    variants = []
    forms, lazy = _choices(forms, "forms", str), _choices(lazy, "lazy", bool)
    for form, flag in itertools.product(forms, lazy):
        Settings.checked(tol, time_limit, form)
        variants.append({"form": form, "lazy": flag, "tol": tol, "time_limit": time_limit})
    return variants


def _named(problems: Any) -> dict[str, Problem[Any]]:
    if not isinstance(problems, Mapping):
        listed = _choices(problems, "problems", Problem)
        return {f"problem {i}": problem for i, problem in enumerate(listed)}
    _choices(problems.values(), "problems", Problem)
    named = {str(name): problem for name, problem in problems.items()}
    if len(named) < len(problems):
        raise ValueError("The names of problems must differ as text.")
    return named


def _entrants(solvers: Any) -> list[Entrant]:
    if not isinstance(solvers, Mapping):
        return [Entrant(name, name, {}) for name in _choices(solvers, "solvers", str)]
    return [_entrant(key, solvers[key]) for key in _choices(solvers.keys(), "solvers", str)]


def _entrant(key: str, value: Any) -> Entrant:
    match value:
        case str(name):
            return Entrant(key, name, {})
        case Mapping():
            return Entrant(key, key, dict(value))
        case (str(name), Mapping() as options):
            return Entrant(key, name, dict(options))
    raise TypeError(
        f"solvers[{key!r}] must be a dict of that solver's options, a solver's name, or a pair "
        f"(name, options), not {value!r}."
    )


def _choices(values: Any, name: str, kind: type) -> list[Any]:
    """A non-empty list of one kind. A lone value stands for a list of it."""
    if isinstance(values, Mapping):
        raise TypeError(f"{name} must be a sequence, not a mapping, whose values would be lost.")
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    listed = list(values) if is_many else [values]
    if not listed:
        raise ValueError(f"{name} is empty. Give at least one.")
    for value in listed:
        if not isinstance(value, kind):
            wanted = "AdversarialTraining or Denoising" if kind is Problem else kind.__name__
            raise TypeError(f"Each of {name} must be of type {wanted}, not {type(value).__name__}.")
    return listed


def _run(name: str, payload: bytes, entrant: Entrant, settings: Fields, memory_limit: float) -> Run:
    options = settings | {"solver": entrant.solver, "solver_options": entrant.options}
    fields = solve_isolated(payload, options, memory_limit)
    return Run(name, entrant.label, settings["form"], settings["lazy"], **fields)
