"""The manual's snippets run, and what it points to exists."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris

import advtv_cvx as atv
from advtv_cvx.frontends.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def shell_lines(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def commands(page):
    return [words[1:] for words in shell_lines(page) if words[0] == "advtv"]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") or commands(page)],
    ids=lambda p: p.name,
)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    shutil.copytree(ROOT / "examples", "examples")  # a snippet finds only what a clone has
    exec(compile("\n".join(blocks(page, "python")), str(page), "exec"), {})
    for arguments in commands(page):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, (arguments, result.output)


def test_the_other_commands_name_what_exists():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.M)
    for program, *arguments in (words for page in PAGES for words in shell_lines(page)):
        if program == "make":
            assert arguments[0] in targets
        elif program.endswith("python"):
            assert arguments[0] == "-m" and find_spec(arguments[1])
        else:
            assert program in ("advtv", "pip")


def test_the_example_file_is_fishers_iris():
    table, iris = pd.read_csv(ROOT / "examples" / "iris.csv"), load_iris()
    assert table.pop("species").tolist() == iris.target_names[iris.target].tolist()
    assert table.to_numpy().tolist() == iris.data.tolist()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_has_a_docstring_and_is_listed():
    listed = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in atv.__all__ if not re.search(rf"`{name}\b", listed)] == []
    assert [name for name in atv.__all__ if not getattr(atv, name).__doc__] == []


def test_the_table_of_results_names_real_code_and_tests():
    text = (ROOT / "docs" / "mathematics.md").read_text("utf-8")
    rows = re.findall(r"\| `([\w/.]+)` \| (\w+): `(\w+)` \|", text)
    assert len(rows) == text.count("\n| [")
    for code, file, test in rows:
        assert (ROOT / "advtv_cvx" / code).is_file()
        assert f"def test_{test}(" in (ROOT / "tests" / f"test_{file}.py").read_text("utf-8")
