"""The files of ``--report``, ``--blame`` and ``--attack``, within the time that the solve left.

They are made in the background, where they can be stopped at any point.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import advtv_cvx as atv
from advtv_cvx.frontends.cli import outputs, summary
from advtv_cvx.frontends.cli.background import Background, Ending
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.frontends.cli.terminal import in_command_words
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.files.archive import replacing
from advtv_cvx.results.solution import TrainingSolution

if TYPE_CHECKING:
    from advtv_cvx.frontends.report import Page

Progress = Callable[[Any], object]
Run = Callable[[Callable[..., Any], Progress], Ending]


class _UnfinishedError(Exception):
    """Discards a draft."""


class Companions:
    """``left_out`` names what has not been written, and ``notes`` say why."""

    def __init__(
        self, request: Request, solution: TrainingSolution, dataset: Dataset, remarks: list[str]
    ) -> None:
        self.request, self.solution, self.dataset = request, solution, dataset
        self.remarks = remarks
        self.left_out = [name for name in ("report", *TABLES) if getattr(request, name)]
        self.notes: list[str] = []

    def write(self, background: Background, deadline: float, on_tick: Callable[[], object]) -> None:
        def run(work: Callable[..., Any], on_progress: Progress) -> Ending:
            ending = background.run(work, on_progress, on_tick, deadline)
            self.notes += map(in_command_words, ending.warnings)
            return ending

        names = list(self.left_out)
        if math.isinf(deadline):  # the report gains from blame's work, but is the more urgent
            names.sort(key=lambda name: name == "report")
        for name in names:
            if name in TABLES:
                self._write_table(name, run)
            elif background.interrupted:
                self.notes.append("--report was not written. Interrupted.")
            else:
                self._write_report(run)

    def pages(self) -> Iterator["Page"]:
        from advtv_cvx.frontends.report import POPULATION_DELTA, pages

        request, dataset = self.request, self.dataset
        delta = request.population or POPULATION_DELTA
        adversary, units = self.solution.statement.space.adversary, None
        warnings = summary.data_warnings(dataset.data, adversary)
        if dataset.units and isinstance(dataset.data, Samples):
            typed = request.attacker.as_typed(dataset, adversary)
            units = FileUnits(dataset.units.restored(dataset.data), dataset.units.divisors, typed)
        return pages(
            self.solution,
            notes=[*dataset.notes, *warnings, *self.remarks],
            population=None if request.reading.scales_by_data else delta,
            places=dataset.places,
            units=units,
        )

    def _write_table(self, name: str, run: Run) -> None:
        """Whole, or not at all."""
        with suppress(_UnfinishedError), replacing(getattr(self.request, name)) as draft:
            ending = run(partial(TABLES[name], self, draft), lambda _: None)
            if ending.stopped:
                self.notes.append(f"--{name} was not written. {ending.stopped}")
                raise _UnfinishedError
        if not ending.stopped:
            self.left_out.remove(name)

    def _write_report(self, run: Run) -> None:
        """With as many of its slow parts as were finished."""
        drafts: list[Page] = []
        ending = run(partial(_send_pages, self), drafts.append)
        page = drafts[-1] if drafts else next(self.pages())
        outputs.write(self.request.report, page.write)
        self.left_out.remove("report")
        self.left_out += [f"report: {part}" for part in page.left_out]
        if page.left_out:
            parts = ", ".join(page.left_out)
            self.notes.append(f"Left out of --report: {parts}. {ending.stopped}")


def _send_pages(files: Companions, progress: Progress) -> None:
    for page in files.pages():
        progress(page)


def _write_blame(files: Companions, path: Path, progress: Progress) -> None:
    atv.write_blame(files.solution, path, places=files.dataset.places, progress=False)


def _write_attack(files: Companions, path: Path, progress: Progress) -> None:
    from advtv_cvx.frontends.cli.attack_file import write_attack  # which loads pandas

    bounds = files.request.attacker.in_file_units(files.dataset)
    write_attack(files.solution.attack, files.dataset, bounds, path)


TABLES = {"blame": _write_blame, "attack": _write_attack}
