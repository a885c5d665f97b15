"""The ``--solver`` of ``compare``: ``[LABEL=]NAME[:OPTION=VALUE]...``, between commas."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

EXAMPLE = "loose=SCS:eps_abs=1e-3:eps_rel=1e-3"
FLAGS = {"true": True, "false": False}


class Setting(NamedTuple):
    label: str
    solver: str
    options: dict[str, Any]


def settings(text: str) -> list[Setting]:
    if not (entries := [entry.strip() for entry in text.split(",") if entry.strip()]):
        raise ValueError(f"{text!r} names no solver.")
    return [_setting(entry) for entry in entries]


def by_label(found: Iterable[Setting]) -> dict[str, tuple[str, dict[str, Any]]]:
    """As ``compare`` takes them. A setting that is given twice runs once."""
    solvers: dict[str, tuple[str, dict[str, Any]]] = {}
    for label, solver, options in found:
        if solvers.setdefault(label, (solver, options)) != (solver, options):
            raise ValueError(f"--solver has two settings with the label {label!r}. Rename one.")
    return solvers


def _setting(entry: str) -> Setting:
    head, *pairs = entry.split(":")
    label, equals, solver = (part.strip() for part in head.rpartition("="))
    if not solver[:1].isalpha() or (equals and not label):
        raise ValueError(
            f"{entry!r} is not NAME or LABEL=NAME. Options follow after colons, as in {EXAMPLE}."
        )
    options: dict[str, Any] = {}
    for pair in pairs:
        _add_option(options, pair)
    return Setting(label or entry, solver, options)


def _add_option(options: dict[str, Any], pair: str) -> None:
    """A name with dots is one in a dict within the options."""
    name, _, value = (part.strip() for part in pair.partition("="))
    *outer, last = keys = name.split(".")
    if not value or not all(keys):
        raise ValueError(f"{pair!r} is not OPTION=VALUE, as in {EXAMPLE}.")
    for key in outer:
        options = options.setdefault(key, {})
        if not isinstance(options, dict):
            raise ValueError(f"The option {key!r} is given twice.")
    if last in options:
        raise ValueError(f"The option {name!r} is given twice.")
    options[last] = _value(value)


def _value(text: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return FLAGS.get(text.lower(), text)
