"""Every example runs, and prints or draws what it says."""

import json
import pkgutil
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

import examples
from problems import catalogue

NAMES = [file.name for file in pkgutil.iter_modules(examples.__path__) if file.name[0] != "_"]
TEXT_ONLY = {"demo": "loses at least 38.00 of the 569", "compare_forms": "certified"}
ARGUMENTS = {"compare_solvers": ["--sizes", "small", "--solvers", "CLARABEL", "HIGHS"]}


@pytest.mark.parametrize("name", NAMES)
def test_example(
    name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    matplotlib.use("Agg")
    monkeypatch.setenv("ADVTV_OUTPUT", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [name, *ARGUMENTS.get(name, [])])
    runpy.run_module(f"examples.{name}", run_name="__main__")
    if name in TEXT_ONLY:
        assert TEXT_ONLY[name] in capsys.readouterr().out
    else:
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    if name == "compare_solvers":
        cases = {case.name: case for case in catalogue("small")}
        runs = json.loads((tmp_path / "comparison.json").read_text())
        assert len(runs) == 2 * len(cases)
        assert all(cases[run["problem"]].agrees(run["lower"], run["upper"]) for run in runs)


def test_the_docs_list_every_example() -> None:
    page = (Path(__file__).parents[1] / "docs" / "examples.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"`{name}`" not in page] == []
