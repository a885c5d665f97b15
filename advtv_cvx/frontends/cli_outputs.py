"""The files that the commands write. Each is checked before the work, and replaced whole."""

import csv
import os
import tempfile
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from advtv_cvx._extras import require
from advtv_cvx.frontends.datasets import Dataset
from advtv_cvx.results.files.archive import replacing
from advtv_cvx.results.solution import TrainingSolution

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def check_outputs(source: Path, outputs: Mapping[str, Path | None]) -> None:
    taken = {"the input file": source}
    for option, path in outputs.items():
        if path is None:
            continue
        target = Path(os.path.realpath(path))
        for name, other in taken.items():
            if target == other or (target.exists() and other.exists() and target.samefile(other)):
                raise ValueError(f"{option} {path} would overwrite {name}. Choose another name.")
        taken[f"the file of {option}"] = target
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ValueError(f"{option} {path} is not a regular file that may be written.")
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise ValueError(
                f"{option} cannot write to the folder {target.parent}: {error.strerror}."
            ) from None
        if option == "--plot" and path.suffix.lower() not in PLOT_SUFFIXES:
            raise ValueError(f"--plot {path} must end in one of {', '.join(PLOT_SUFFIXES)}.")
        if option in ("--plot", "--report") and find_spec("matplotlib") is None:
            require("matplotlib", "plot")


def write(path: Path | None, writer: Callable[[Path], object]) -> None:
    if path is not None:
        with replacing(path) as draft:
            writer(draft)


def write_plot(draw: Callable[..., Any], subject: object, path: Path) -> None:
    figure = require("matplotlib.figure", "plot").Figure(layout="constrained")
    draw(subject, ax=figure.subplots())
    figure.savefig(path, dpi=150)


def write_blame_with_places(solution: TrainingSolution, dataset: Dataset, path: Path) -> None:
    """Blame counts only the rows that were used, so add where each stands in the data file."""
    from advtv_cvx.studies.blame import write_blame

    write_blame(solution, path)
    if dataset.places is not None:
        heading, places = dataset.places
        with open(path, encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file))
        with open(path, "w", encoding="utf-8", newline="") as file:
            cells = [heading, *places.tolist()]
            csv.writer(file).writerows([*row, cell] for row, cell in zip(rows, cells, strict=True))
