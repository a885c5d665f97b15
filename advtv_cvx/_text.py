"""Users' text, made safe for the places where we write it."""

import json
import math
from collections.abc import Iterable, Sequence
from html import escape


def for_terminal(text: object) -> str:
    """Spell out control characters, which a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def for_spreadsheet(value: object) -> object:
    """Quote text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    ):
        return "'" + value
    return value


def html_table(rows: Sequence[Sequence[str]], notes: Iterable[str]) -> str:
    """A table whose first row is its header, and a paragraph for each note."""
    cells = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th"] + ["td"] * len(rows), rows, strict=False)
    )
    return f"<table>{cells}</table>" + "".join(f"<p>{escape(note)}</p>" for note in notes)


def strict_json(value: object) -> str:
    """JSON has no NaN and no infinity, so they become null. Unknown objects become text."""

    def strict(item: object) -> object:
        if isinstance(item, dict):
            return {key: strict(part) for key, part in item.items()}
        if isinstance(item, list | tuple):
            return [strict(part) for part in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(strict(value), indent=2, allow_nan=False, default=str)


def and_more(count: int, shown: int) -> str:
    """What follows a list that was cut short."""
    return f" and {count - shown:,} more" if count > shown else ""
