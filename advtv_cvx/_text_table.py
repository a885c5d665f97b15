"""The one way in which a table is laid out: for a terminal, a page, Markdown or LaTeX."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from html import escape

from advtv_cvx._markup import for_latex, for_markdown
from advtv_cvx._text import for_terminal

COLUMN_GAP = "  "


@dataclass(frozen=True)
class TextTable:
    """Cells under a ``header``. In every form, a cell's text stays text."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    right_aligned: Collection[str] = ()  # by their headings; not in HTML

    def lines(self, indent: str = "") -> list[str]:
        return [indent + COLUMN_GAP.join(row).rstrip() for row in self._padded(for_terminal)]

    def html(self) -> str:
        rows = [_html_row("th", self.header), *(_html_row("td", row) for row in self.rows)]
        return "<table>" + "\n".join(rows) + "</table>"

    __html__ = html  # by which a template knows that it is escaped already

    def markdown(self, notes: Iterable[str] = ()) -> str:
        """A pipe table, and a paragraph for each note, which must start with a word of ours."""
        header, *rows = self._padded(for_markdown)
        rule = [
            "-" * max(len(cell) - 1, 1) + (":" if heading in self.right_aligned else "-")
            for heading, cell in zip(self.header, header, strict=True)
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        return "\n\n".join([table, *map(for_markdown, notes)]) + "\n"

    def latex(self, notes: Iterable[str] = (), *, longtable: bool = False) -> str:
        """With the rules of booktabs. It is no float, so that the user can choose the caption."""
        header, *rows = (" & ".join(row) + r" \\" for row in self._padded(for_latex))
        kind = "longtable" if longtable else "tabular"
        sides = "".join("r" if heading in self.right_aligned else "l" for heading in self.header)
        head = [r"\toprule", header, r"\midrule", *([r"\endhead"] if longtable else [])]
        lines = [rf"\begin{{{kind}}}{{{sides}}}", *head, *rows, r"\bottomrule", rf"\end{{{kind}}}"]
        if note := "\n".join(map(for_latex, notes)):
            lines += ["", r"{\smallskip\footnotesize\raggedright\noindent", note, r"\par}"]
        return "\n".join(lines) + "\n"

    def _padded(self, as_text: Callable[[object], str]) -> list[tuple[str, ...]]:
        """The header and the rows, with the cells of a column equally wide."""
        rows = [[as_text(cell) for cell in row] for row in [self.header, *self.rows]]
        columns = []
        for heading, cells in zip(self.header, zip(*rows, strict=True), strict=True):
            pad = str.rjust if heading in self.right_aligned else str.ljust
            width = max(map(len, cells))
            columns.append([pad(cell, width) for cell in cells])
        return list(zip(*columns, strict=True))


def _html_row(tag: str, cells: Iterable[object]) -> str:
    content = "".join(f"<{tag}>{escape(for_terminal(cell))}</{tag}>" for cell in cells)
    return f"<tr>{content}</tr>"


def html_paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)
