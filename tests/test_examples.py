"""Every example runs, and prints or draws what it says."""

import json
import pkgutil
import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

import examples
from problems import catalogue
from tests.figures import numbers, rounds_to, unprinted

NAMES = [file.name for file in pkgutil.iter_modules(examples.__path__) if file.name[0] != "_"]
TEXT_ONLY = {
    "demo": "loses at least 38.00 of the 569",
    "compare_forms": "certified",
    "layer": "by finite differences",
}
NEEDS = {"layer": ["torch", "cvxpylayers"]}
ARGUMENTS = {
    "compare_solvers": [
        *("--sizes", "small", "--solvers", "Clarabel", "HiGHS simplex"),
        *("--repeats", "1", "--points", "100", "200", "--time-limit", "60"),
    ],
    "semi_supervised": ["--nodes", "5000"],
}
PICTURES = {"compare_solvers": ["compare-profile", "compare-history", "compare-scaling"]}
PAGE = (Path(__file__).parents[1] / "docs" / "examples.md").read_text(encoding="utf-8")
NO_FIGURE = r"(Lemma|Proposition|Remark) \d+\.\d+|-> 0"  # references, and limits
RATE = r"\(order (\S+)\)\n +steps:(.*)\n +errors:(.*)"


def table_rows(page: str, heading: str, name: str) -> list[list[str]]:
    """The cells of the rows about one example, in the table under a heading."""
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return [row for row in rows if f"`{name}`" in row[0]]


def misquoted_rates(page: str, name: str, output: str) -> list[str]:
    rows, wrong, steps = table_rows(page, "Measured rates", name), [], ""
    for row, rate in zip(rows, re.findall(RATE, output), strict=True):
        *_, step_cell, errors, order = row
        if step_cell != "the same":
            steps = step_cell.partition(" from ")[2]
        its_order, its_steps, its_errors = map(numbers, rate)
        printed = [its_steps[0], its_steps[-1], its_errors[0], its_errors[-1], *its_order]
        quoted = numbers(f"{steps} {errors} {order}")
        wrong += [q for p, q in zip(printed, quoted, strict=True) if not rounds_to(p, q)]
    return wrong


def misquoted(page: str, name: str, output: str) -> list[str]:
    """The page's figures about an example that its output does not bear out."""
    ((_, shows),) = table_rows(page, "Examples", name)
    return unprinted(output, shows) + misquoted_rates(page, name, output)


@pytest.mark.parametrize("name", NAMES)
def test_example(
    name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    for package in NEEDS.get(name, []):
        pytest.importorskip(package)
    matplotlib.use("Agg")
    monkeypatch.setenv("ADVTV_OUTPUT", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [name, *ARGUMENTS.get(name, [])])
    docstring = runpy.run_module(f"examples.{name}", run_name="__main__")["__doc__"]
    output = capsys.readouterr().out.replace(str(tmp_path), "")
    assert misquoted(PAGE, name, output) == []
    assert unprinted(output, re.sub(NO_FIGURE, "", docstring)) == []
    if name in TEXT_ONLY:
        assert TEXT_ONLY[name] in output
    else:
        for picture in PICTURES.get(name, [name]):
            assert (tmp_path / f"{picture}.png").read_bytes().startswith(b"\x89PNG")
    if name == "compare_solvers":
        cases = {case.name: case for case in catalogue("small")}
        runs = json.loads((tmp_path / "comparison.json").read_text())
        *runs, own, own_again = runs
        assert len(runs) == 2 * len(cases) and own["certified"] and own_again["certified"]
        assert all(run["certified"] for run in runs if run["solver"] == "Clarabel")
        solved = [run for run in runs if run["outcome"] != "refused"]
        assert all(cases[run["problem"]].agrees(run["lower"], run["upper"]) for run in solved)


MADE_UP_PAGE = """
## Examples
| `toy` | Risk 1/2 against 0.667. |
## Measured rates
| `toy` | A limit | eps, from 1/4 to 0.025 | 12% to 4.3e-6 | 1.04 |
"""
MADE_UP_OUTPUT = """0.5000 and 0.6667
error (order 1.04)
  steps: 0.25 0.1 0.025
  errors: 1.240e-01 1.000e-03 4.270e-06
"""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("1/2", "1/3"),
        ("0.667", "0.666"),
        ("1/4", "1/5"),
        ("0.025", "0.026"),
        ("12%", "13%"),
        ("4.3e-6", "4.2e-6"),
        ("4.3e-6", "4.3e-5"),
        ("1.04", "1.05"),
    ],
)
def test_a_wrong_figure_in_a_table_fails(right: str, wrong: str) -> None:
    assert misquoted(MADE_UP_PAGE, "toy", MADE_UP_OUTPUT) == []
    assert wrong in misquoted(MADE_UP_PAGE.replace(right, wrong), "toy", MADE_UP_OUTPUT)


def test_the_examples_own_solver() -> None:
    from examples.compare_solvers import chambolle_pock

    cases = {case.name: case for case in catalogue("small")}
    # Two classes; three, which meet at nodes of no mass; and no arc that leaves its home.
    for name in ("gaussians, binned", "iris, l2 0.5", "touching balls, open"):
        solution = cases[name].build().solve(chambolle_pock, time_limit=60)
        assert solution.certified and cases[name].agrees(solution.lower, solution.upper)
    for name in ("denoised step", "iris, tau 2", "trade-off 0.2"):
        with pytest.raises(NotImplementedError):
            next(chambolle_pock(cases[name].build()))
