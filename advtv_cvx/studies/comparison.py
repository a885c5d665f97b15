"""The table that ``compare`` returns."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advtv_cvx._text import for_spreadsheet, strict_json
from advtv_cvx._text_table import html_paragraphs
from advtv_cvx.studies.run_tables import for_paper, for_screen
from advtv_cvx.studies.runs import Run

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Comparison:
    """The ``runs`` of ``compare``, in order. It prints as a table, above what the rows share."""

    runs: tuple[Run, ...]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each run, and a column for each of its fields but ``history``."""
        import pandas as pd

        return pd.DataFrame(self.runs, columns=Run._fields).drop(columns="history")

    def to_csv(self, path: FilePath) -> None:
        """Write the frame, quoting text that a spreadsheet would run as a formula."""
        self.to_frame().map(for_spreadsheet).to_csv(path, index=False)

    def to_json(self) -> str:
        """A JSON list with an object for each run. A missing or infinite number is null."""
        return strict_json([run_record(run) for run in self.runs])

    def to_markdown(
        self, path: FilePath | None = None, *, columns: Iterable[str] | None = None
    ) -> str:
        """A table for a paper, and a note on how it was measured. Also written to ``path``.

        ``columns`` are any of ``to_frame()``, in order. Bounds are rounded outwards.
        """
        table, notes = for_paper(self.runs, columns)
        return _written(table.markdown(notes), path)

    def to_latex(
        self,
        path: FilePath | None = None,
        *,
        columns: Iterable[str] | None = None,
        longtable: bool = False,
    ) -> str:
        """Like ``to_markdown``, as a ``tabular`` that needs the package booktabs.

        A ``longtable`` can run over several pages, and needs the package of that name too.
        """
        table, notes = for_paper(self.runs, columns)
        return _written(table.latex(notes, longtable=longtable), path)

    def __repr__(self) -> str:
        table, notes = for_screen(self.runs)
        return "\n".join([*table.lines(), "", *notes]).rstrip()

    def _repr_html_(self) -> str:
        table, notes = for_screen(self.runs)
        return table.html() + html_paragraphs(notes)


def run_record(run: Run) -> dict[str, Any]:
    """A run as JSON has it."""
    return run._asdict() | {"history": [checkpoint._asdict() for checkpoint in run.history]}


def _written(text: str, path: FilePath | None) -> str:
    if path is not None:
        Path(path).write_text(text, encoding="utf-8")
    return text
