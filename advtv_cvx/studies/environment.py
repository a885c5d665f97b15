"""Where a run took place: the versions, the machine and the threads."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil

from advtv_cvx import __version__
from advtv_cvx._threads import n_workers

ALWAYS = ("numpy", "scipy", "numba", "cvxpy")
# The packages behind CVXPY's solvers, where they are not named like them.
PACKAGES = {
    "HIGHS": "highspy",
    "GLOP": "ortools",
    "PDLP": "ortools",
    "GUROBI": "gurobipy",
    "COPT": "coptpy",
    "SCIP": "pyscipopt",
    "CBC": "cylp",
    "GLPK": "cvxopt",
    "GLPK_MI": "cvxopt",
    "ECOS_BB": "ecos",
    "PROXQP": "proxsuite",
    "SDPA": "sdpa-python",
    "NAG": "naginterfaces",
}
CPU_INFO = Path("/proc/cpuinfo")


def environment(solvers: str) -> dict[str, str]:
    """The columns of a run of these ``solvers``, whose names are joined by ``+``."""
    packages = [PACKAGES.get(name.upper(), name.lower()) for name in solvers.split("+") if name]
    found = {"advtv_cvx": __version__, "Python": platform.python_version()}
    found |= {name: version for name in (*ALWAYS, *packages) if (version := _version(name))}
    versions = ", ".join(f"{name} {version}" for name, version in found.items())
    return {"versions": versions, "machine": _machine(), "threads": _threads()}


@cache
def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


@cache
def _machine() -> str:
    """Without the host's name, since the table may be published."""
    import joblib

    memory = psutil.virtual_memory().total / 1e9
    system = f"{platform.system()} {platform.machine()}"
    return f"{_processor()}, {joblib.cpu_count()} cores, {memory:.0f} GB, {system}"


def _processor() -> str:
    lines = CPU_INFO.read_text().splitlines() if CPU_INFO.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or "unknown processor")


def _threads() -> str:
    from threadpoolctl import threadpool_info

    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return f"advtv_cvx {n_workers()}" + (f", BLAS {max(pools)}" if pools else "")
