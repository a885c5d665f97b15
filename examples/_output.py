"""Where the examples write, and how they show convergence."""

import os
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def output(name: str) -> Path:
    """The path for a file, in the folder ADVTV_OUTPUT or else in build/."""
    folder = Path(os.environ.get("ADVTV_OUTPUT", "build"))
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Writing {folder / name}")
    return folder / name


def save(figure: Figure, name: str) -> None:
    """Write a figure as a PNG file."""
    figure.set_layout_engine("constrained")
    figure.savefig(output(f"{name}.png"), dpi=110)
    plt.close(figure)


def convergence(ax: Axes, label: str, steps: Sequence[float], errors: Sequence[float]) -> None:
    """Print and plot errors against steps, with the order p that fits error = C step^p."""
    order = np.polyfit(np.log(steps), np.log(errors), 1)[0]
    print(f"{label} (order {order:.2f})")
    print("  steps: ", *(f"{step:9.4g}" for step in steps))
    print("  errors:", *(f"{error:9.3e}" for error in errors))
    ax.loglog(steps, errors, "o-", label=f"{label} (order {order:.2f})")
    ax.set_xticks(steps, [f"{step:.3g}" for step in steps])
    ax.set_xticks([], minor=True)
    ax.legend()
