"""How long the command takes from a new process, once its caches are warm."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_breast_cancer

REPEATS = 5
# An installed package has its bytecode, as the baseline does. A checkout must be let write it.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


def _seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=ENVIRONMENT)
    return time.perf_counter() - start


def measure() -> list[tuple[str, float, str, float, str]]:
    """Rows of (work, our seconds, baseline, its seconds, target), each the best of five."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "breast_cancer.csv"))
        load_breast_cancer(as_frame=True).frame.to_csv(path, index=False)
        options = ["--label", "target", "--scale", "standard", "--eps", "1.5"]
        commands = [
            ["-m", "advtv_cvx", "--help"],
            ["-c", "pass"],
            ["-m", "advtv_cvx", "solve", path, *options],
            ["-c", "import cvxpy"],
        ]
        # In turn, so that a busy moment slows both sides.
        rounds = [[_seconds(*command) for command in commands] for _ in range(REPEATS)]
    show_help, start_python, solve, import_cvxpy = map(min, zip(*rounds, strict=True))
    return [
        ("`advtv --help`", show_help, "starting Python", start_python, "under 0.5 s"),
        (
            "`advtv solve` on the breast cancer table",
            solve,
            "`import cvxpy`",
            import_cvxpy,
            "at most twice",
        ),
    ]


if __name__ == "__main__":
    for work, ours, name, baseline, target in measure():
        print(f"{work}: {ours:.2f} s, {name} {baseline:.2f} s ({target})")
