"""What the table of a comparison shows: its columns, its cells, and the notes below it."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from advtv_cvx._text import for_terminal, listing
from advtv_cvx._text_table import TextTable
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.studies.runs import COUNTS, Run

Runs = Sequence[Run]

COLUMNS = tuple(name for name in Run._fields if name != "history")
# Without those that differ, rows could not be told apart, or would seem to be measured alike.
SETTINGS = ("form", "lazy", "tol", "time_limit", "repeats", "machine", "threads")
RESULTS = ("outcome", "lower", "upper", "total_s")
IN_A_PAPER = ("problem", "solver", *SETTINGS, *RESULTS, "iterations")
ON_SCREEN = ("problem", "solver", *SETTINGS, *RESULTS, "claimed_value", "peak_mb", *COUNTS, "ran")
NEVER_SHARED = ("solver", "lower", "upper", "total_s", "claimed_value", "peak_mb")  # in the note
PAPER_HEADINGS = {"total_s": "time (s)", "peak_mb": "memory (MB)", "time_limit": "time limit (s)"}

WHOLE_NUMBERS = (*COUNTS, "sources", "repeats")
NUMBER_FORMATS = {
    "claimed_value": ".8g",
    "allowed_gap": ".3g",
    "peak_mb": ".1f",
    "tol": "g",
    "time_limit": "g",
}
BOUND_DIGITS, TIME_DIGITS = 8, 3
MISSING, UNCERTIFIED = "-", "*"


def for_screen(runs: Runs) -> tuple[TextTable, list[str]]:
    names = _telling(runs, ON_SCREEN)
    notes = [*_notes(runs, names, ON_SCREEN), *_messages(runs)]
    return _table(runs, names, names), [for_terminal(note) for note in notes]


def for_paper(runs: Runs, columns: Iterable[str] | None) -> tuple[TextTable, list[str]]:
    names = _telling(runs, IN_A_PAPER) if columns is None else _checked(columns)
    return _table(runs, names, list(map(_paper_heading, names))), _notes(runs, names, IN_A_PAPER)


def _paper_heading(name: str) -> str:
    in_words = f"{name.removesuffix('_s')} (s)" if name.endswith("_s") else name.replace("_", " ")
    return PAPER_HEADINGS.get(name, in_words)


def _checked(columns: Iterable[str]) -> list[str]:
    names = [columns] if isinstance(columns, str) else list(columns)
    if unknown := [str(name) for name in names if name not in COLUMNS]:
        raise ValueError(
            f"There is no column {listing(unknown)}. Choose from {', '.join(COLUMNS)}."
        )
    if not names:
        raise ValueError("columns is empty. Give at least one.")
    return names


def _telling(runs: Runs, names: Iterable[str]) -> list[str]:
    """The columns that the notes cannot stand in for."""
    return [name for name in names if name == "solver" or _tells(runs, name)]


def _tells(runs: Runs, name: str) -> bool:
    if name == "ran":
        return any(len(_values(own, name)) > 1 for own in _by_solver(runs).values())
    values = _values(runs, name)
    if name == "time_limit":  # where it is missing, there was none
        return len({_cell(run, name) for run in runs}) > 1
    if name in SETTINGS:
        return len(values) > 1
    is_shared = len(runs) > 1 and len({_cell(run, name) for run in runs}) == 1
    return bool(values) and (name in NEVER_SHARED or not is_shared)


def _values(runs: Runs, name: str) -> list[str]:
    """Each cell of a column once, but for the empty ones."""
    if name == "repeats":  # a run that is not certified ends them early
        runs = [run for run in runs if run.certified]
    known = (run for run in runs if not _is_missing(getattr(run, name)))
    return list(dict.fromkeys(_cell(run, name) for run in known))


def _is_missing(value: Any) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))


def _by_solver(runs: Runs) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.solver, []).append(run)
    return groups


def _table(runs: Runs, names: list[str], header: list[str]) -> TextTable:
    rows = [[_cell(run, name) for name in names] for run in runs]
    pairs = zip(names, header, strict=True)
    right = [heading for name, heading in pairs if name in (*WHOLE_NUMBERS, "peak_mb")]
    return TextTable(header, rows, right_aligned=right)


def _cell(run: Run, name: str) -> str:
    value = getattr(run, name)
    if _is_missing(value):
        return MISSING
    if name in ("lower", "upper"):
        return round_text(value, BOUND_DIGITS, up=name == "upper")
    if name in WHOLE_NUMBERS:
        return f"{value:,.0f}"
    if name == "total_s":
        return _time(run)
    if name.endswith("_s"):
        return _seconds(value)
    return format(value, NUMBER_FORMATS.get(name, ""))


def _time(run: Run) -> str:
    """Marked if it bought no certificate, since the table may lack the outcome."""
    if not run.certified:
        return _seconds(run.total_s) + UNCERTIFIED
    spread = f" ({_seconds(run.min_s)} to {_seconds(run.max_s)})" if run.repeats > 1 else ""
    return _seconds(run.total_s) + spread


def _seconds(value: float) -> str:
    """To ``TIME_DIGITS`` digits, with no exponent."""
    exponent = math.floor(math.log10(value)) if 0 < value < math.inf else 0
    return f"{value:.{max(TIME_DIGITS - 1 - exponent, 0)}f}"


def _notes(runs: Runs, shown: list[str], candidates: Iterable[str]) -> list[str]:
    """How the table was measured. Each note starts with a word of ours, as Markdown needs."""
    unsaid = [name for name in candidates if name not in (*shown, *NEVER_SHARED)]
    parts = {
        "In every row": _shared(runs, unsaid),
        "Times": _about_times(runs) if "total_s" in shown else [],
        "Solvers": [text for item in _by_solver(runs).items() if (text := _about_solver(*item))],
        "Machine": _values(runs, "machine") if "machine" in unsaid else [],
        "Threads": _values(runs, "threads") if "threads" in unsaid else [],
        "Versions": _versions(runs),
    }
    return [f"{title}: {'; '.join(texts)}." for title, texts in parts.items() if texts]


def _shared(runs: Runs, names: list[str]) -> list[str]:
    told_apart = ("repeats", "machine", "threads", "ran")
    texts = []
    for name in (name for name in names if name not in told_apart):
        cells, values = {_cell(run, name) for run in runs}, _values(runs, name)
        if len(cells) == 1 and name == "time_limit":
            texts.append(f"time limit {values[0]} s" if values else "no time limit")
        elif len(cells) == 1 and values:
            texts.append(f"{name} {values[0]}")
    return texts


def _about_times(runs: Runs) -> list[str]:
    counts = " or ".join(_values(runs, "repeats")) or "1"
    texts = [f"seconds, the median of {counts} runs (fastest to slowest)"]
    if counts == "1":
        texts = ["seconds, of a single run"]
    if any(not run.certified and not math.isnan(run.total_s) for run in runs):
        texts.append(f"{UNCERTIFIED} marks one run that was not certified")
    return texts


def _about_solver(label: str, runs: Runs) -> str:
    ran, options = (" or ".join(_values(runs, name)) for name in ("ran", "options"))
    words = [f"ran {ran}"] if ran and ran.lower() != label.lower() else []
    if options:
        words.append(f"with {options}" if words else f"has {options}")
    return " ".join([label, *words]) if words else ""


def _versions(runs: Runs) -> list[str]:
    """Each row has only those of its own solver."""
    packages = (one for listed in _values(runs, "versions") for one in listed.split(", "))
    joined = ", ".join(dict.fromkeys(packages))
    return [joined] if joined else []


def _messages(runs: Runs) -> list[str]:
    """Each message once, with the problems that it is about."""
    about: dict[tuple[str, str], dict[str, None]] = {}
    for run in runs:
        if run.message:
            about.setdefault((run.solver, run.message), {})[run.problem] = None
    return [
        f"{solver} on {'; '.join(names)}: {message}" for (solver, message), names in about.items()
    ]
