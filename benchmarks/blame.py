"""Explaining a solution: blame and the report, beside the solve that it came from."""

import tempfile
from dataclasses import replace
from pathlib import Path

import advtv_cvx as atv


def solved(arrays, solve):
    return (solve(*arrays()),)


def explain(solution, *, table=False, report=False):
    solution = replace(solution)  # a copy has nothing that an earlier run found
    if table:
        atv.blame(solution)
    if report:
        with tempfile.TemporaryDirectory() as folder:
            atv.write_report(solution, Path(folder, "report.html"))
    return solution
