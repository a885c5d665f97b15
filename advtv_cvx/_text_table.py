"""The one way in which a table is laid out, for a terminal or for a page."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from html import escape

from advtv_cvx._text import for_terminal

COLUMN_GAP = "  "


@dataclass(frozen=True)
class TextTable:
    """Cells under a ``header``. In either form, a cell's text stays text."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    right_aligned: Collection[str] = ()  # in a terminal, by their headings

    def lines(self, indent: str = "") -> list[str]:
        rows = [[for_terminal(cell) for cell in row] for row in [self.header, *self.rows]]
        columns = []
        for heading, cells in zip(self.header, zip(*rows, strict=True), strict=True):
            pad = str.rjust if heading in self.right_aligned else str.ljust
            width = max(map(len, cells))
            columns.append([pad(cell, width) for cell in cells])
        return [indent + COLUMN_GAP.join(row).rstrip() for row in zip(*columns, strict=True)]

    def html(self) -> str:
        rows = [_html_row("th", self.header), *(_html_row("td", row) for row in self.rows)]
        return "<table>" + "\n".join(rows) + "</table>"

    __html__ = html  # by which a template knows that it is escaped already


def _html_row(tag: str, cells: Iterable[object]) -> str:
    content = "".join(f"<{tag}>{escape(for_terminal(cell))}</{tag}>" for cell in cells)
    return f"<tr>{content}</tr>"


def html_paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)
