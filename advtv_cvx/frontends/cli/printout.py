"""A command's answer. Text and JSON take their notes from it, so that neither can lack one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from advtv_cvx.frontends.cli.terminal import in_command_words, say, say_json


@dataclass
class Printout:
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_figures(self, lines: Iterable[str]) -> None:
        """Lines for which the JSON has fields. Anything else is a note."""
        self.lines += lines

    def add_notes(self, notes: Iterable[str], indent: str = "") -> None:
        worded = [in_command_words(note) for note in notes]
        self.lines += [indent + note for note in worded]
        self.notes += worded

    def show(self, record: dict[str, Any] | list[dict[str, Any]], *, as_json: bool) -> None:
        """Print the text, or else the record. In a list, each record carries the notes."""
        if not as_json:
            say(self.lines)
        elif isinstance(record, list):
            say_json([each | {"notes": self.notes} for each in record])
        else:
            say_json(record | {"notes": self.notes})

    def warn(self, notes: list[str]) -> None:
        """Notes that go to standard error at once, and so are not repeated in the text."""
        say(notes, err=True)
        self.notes += notes
