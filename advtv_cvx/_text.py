"""Users' text, made safe for the places where we write it."""

import json
import math
from collections.abc import Sequence

LONGEST_QUOTE = 60  # characters


def for_terminal(text: object) -> str:
    """Spell out control characters, which a terminal would act on."""
    if str(text).isprintable():
        return str(text)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def for_spreadsheet(value: object) -> object:
    """Quote text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    ):
        return "'" + value
    return value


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


def listing(names: Sequence[str], limit: int = 12) -> str:
    """The first few names, in quotes."""
    shown = ", ".join(repr(name[:LONGEST_QUOTE]) for name in names[:limit])
    return shown + and_more(len(names), limit)


def counted(count: int, noun: str) -> str:
    """As in 1 row, 1,000 rows and 2 classes."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}es" if noun.endswith("s") else f"{count:,} {noun}s"
