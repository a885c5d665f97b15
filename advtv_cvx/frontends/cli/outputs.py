"""The files that the commands write. Each is checked before the work, and replaced whole."""

import os
import tempfile
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from advtv_cvx._extras import require
from advtv_cvx.results.files.archive import replacing

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
PLOT_DPI = 150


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
        _check_writable(option, path, target)
        is_plot = option.startswith("--plot")
        if is_plot and path.suffix.lower() not in PLOT_SUFFIXES:
            raise ValueError(f"{option} {path} must end in one of {', '.join(PLOT_SUFFIXES)}.")
        if (is_plot or option == "--report") and find_spec("matplotlib") is None:
            require("matplotlib", "plot")


def _check_writable(option: str, path: Path, target: Path) -> None:
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise ValueError(f"{option} {path} is not a regular file that may be written.")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise ValueError(
            f"{option} cannot write to the folder {target.parent}: {error.strerror}."
        ) from None


def write(path: Path | None, writer: Callable[[Path], object]) -> None:
    if path is not None:
        with replacing(path) as draft:
            writer(draft)


def write_plot(
    draw: Callable[..., Any], subject: object, path: Path, size: tuple[float, float] | None = None
) -> None:
    figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    draw(subject, ax=figure.subplots())
    figure.savefig(path, dpi=PLOT_DPI)
