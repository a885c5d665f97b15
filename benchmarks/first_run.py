"""The README's iris example in a new process: just after installing, and with compiled kernels."""

import os
import subprocess
import sys
import tempfile
import time

REPEATS = 5
IRIS = """
import advtv_cvx as atv
from sklearn.datasets import load_iris

data = atv.Samples(*load_iris(return_X_y=True))
solution = atv.AdversarialTraining(data, atv.Ball(0.5, norm="l2")).solve()
assert solution.certified
print(solution.certificate)
"""


def _seconds(cache: str, compiling: str = "auto") -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "ADVTV_COMPILE": compiling}
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", IRIS], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def _with_empty_cache() -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _seconds(cache)


def measure() -> tuple[str, float, str, float, str]:
    """(work, cold seconds, baseline, warm seconds, target). Each time is the best of five."""
    with tempfile.TemporaryDirectory() as full:
        _seconds(full, compiling="always")
        # In turn, so that a busy moment slows both sides.
        rounds = [(_with_empty_cache(), _seconds(full)) for _ in range(REPEATS)]
    cold, warm = map(min, zip(*rounds, strict=True))
    work = "The README's iris example, just after installing"
    return work, cold, "the same with its kernels compiled", warm, "at most twice"


if __name__ == "__main__":
    work, cold, name, warm, target = measure()
    print(f"{work}: {cold:.2f} s, {name} {warm:.2f} s ({target})")
