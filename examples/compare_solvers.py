"""Solvers over the whole catalogue: a table, CSV, JSON and a performance profile."""

import argparse
import sys

import advtv_cvx as atv
from examples._output import output, save
from problems import catalogue

SOLVERS, SIZES = ["CLARABEL", "SCS", "HIGHS", "flow", "primal_dual"], ["small", "medium", "large"]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
parser.add_argument("--solvers", nargs="+", default=SOLVERS)
parser.add_argument("--time-limit", type=float, default=20, help="seconds for each run")
options = parser.parse_args()

problems = {}
for case in catalogue(*options.sizes):
    try:
        problems[case.name] = case.build()
    except FileNotFoundError as error:
        print(f"Leaving out {case.name}. {error}")
print(f"Solving {len(problems)} problems, in up to {options.time_limit:g} s a run.")
print("For a quick look, pass --sizes small.", flush=True)

comparison = atv.compare(
    problems,
    options.solvers,
    time_limit=options.time_limit,
    memory_limit=4000 if sys.platform == "linux" else None,
)
print(comparison)
comparison.to_csv(output("comparison.csv"))
output("comparison.json").write_text(comparison.to_json())
save(atv.plot_profile(comparison).figure, "compare_solvers")
