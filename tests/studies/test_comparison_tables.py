"""A comparison as text, HTML, Markdown, LaTeX and JSON."""

import json
import math
import re
import shutil
import subprocess

import pytest

import advtv_cvx as atv
from advtv_cvx.results.history import Checkpoint
from advtv_cvx.studies.runs import Run

SHARED = {"tol": 1e-6, "time_limit": 30.0, "machine": "Z80, 1 core", "threads": "advtv_cvx 1"}
SOLVED = Run("p", "SCS", "primal", True, "certified", True, 2 / 3, 2 / 3, **SHARED)._replace(
    total_s=0.25, min_s=0.125, max_s=12.0, repeats=3, iterations=12345.0, rounds=2, ran="SCS",
    versions="numpy 9, scs 8", history=(Checkpoint(0.25, 0.5, math.inf, rounds=2),),
)  # fmt: skip
LATE = SOLVED._replace(
    solver="quick", outcome="timed out", certified=False, lower=-1 / 3, total_s=30.04, repeats=1,
    iterations=7, ran="HIGHS", options="{'a': 1}", versions="numpy 9, highspy 7", message="Late.",
)  # fmt: skip
REFUSED = Run("p", "flow", "primal", True, "refused", message="No.", **SHARED)
TABLE = atv.Comparison((SOLVED, LATE, REFUSED))
NASTY = [
    "a|b", r"a\|b", "`code`", "<b>x</b>", "[x](http://y.org)", "![x](y)", "www.x.org", "*x*",
    "_x_", "a_b", "__x__ y", "~~x~~", "&amp;", "$x$", "[1] x", "* x", "# 50% {x^2} \\", "--\"'",
]  # fmt: skip


def cells(comparison):
    """The printed table, by heading."""
    lines = str(comparison).split("\n\n")[0].splitlines()
    header, *rows = (re.split(r"  +", line) for line in lines)
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def test_the_table_has_what_differs():
    assert cells(TABLE) == {
        "solver": ["SCS", "quick", "flow"],
        "outcome": ["certified", "timed out", "refused"],
        "lower": ["0.66666666", "-0.33333334", "-"],
        "upper": ["0.66666667", "0.66666667", "-"],
        "total_s": ["0.250 (0.125 to 12.0)", "30.0*", "-"],
        "iterations": ["12,345", "7", "-"],
        "rounds": ["2", "2", "-"],
    }


@pytest.mark.parametrize("form", ["__repr__", "_repr_html_", "to_markdown", "to_latex"])
def test_every_form_says_once_how_it_was_measured(form):
    text = getattr(TABLE, form)()
    facts = ["problem p;", "form primal", "tol 1e-06", "time limit 30 s", "median of 3 runs", "Z80"]
    facts += [
        "Threads: advtv",
        "numpy 9, scs 8, highspy 7",
        "quick ran HIGHS with",
        "marks one run",
    ]
    assert [fact for fact in facts if text.count(fact) != 1] == []
    assert "0.66666666" in text and "0.33333334" in text and "0.66666667" in text
    assert ("quick on p: Late." in text) == ("repr" in form)


@pytest.mark.parametrize(
    "change",
    [{"form": "dual"}, {"tol": 0.1}, {"machine": "Z81"}, {"repeats": 5}, {"ran": "flow+SCS"}],
)
def test_a_setting_that_differs_is_a_column(change):
    (name,) = change
    assert name in cells(atv.Comparison((SOLVED, SOLVED._replace(**change))))
    assert name not in cells(atv.Comparison((SOLVED, SOLVED)))


def test_a_limit_that_only_some_rows_have_is_a_column():
    table = atv.Comparison((SOLVED, SOLVED._replace(time_limit=math.nan)))
    assert cells(table)["time_limit"] == ["30", "-"]
    assert "no time limit" in str(atv.Comparison(table.runs[1:]))


def test_chosen_columns_and_files(tmp_path):
    text = TABLE.to_markdown(tmp_path / "t.md", columns=["rounds", "solver", "total_s"])
    assert text == (tmp_path / "t.md").read_text()
    assert text.splitlines()[:4] == [
        "| rounds | solver | time (s)              |",
        "| -----: | ------ | --------------------- |",
        "|      2 | SCS    | 0.250 (0.125 to 12.0) |",
        "|      2 | quick  | 30.0\\*                |",
    ]
    text = TABLE.to_latex(tmp_path / "t.tex", columns=["lower", "rounds"])
    assert text == (tmp_path / "t.tex").read_text()
    assert " ".join(text.split("\n\n")[0].split()) == (
        r"\begin{tabular}{lr} \toprule lower & rounds \\ \midrule 0.66666666 & 2 \\ "
        r"$-$0.33333334 & 2 \\ - & - \\ \bottomrule \end{tabular}"
    )
    every = list(TABLE.to_frame())
    assert TABLE.to_latex(columns=every).count(" & ") == 4 * (len(every) - 1)
    for columns, cause in ((["history"], "no column 'history'"), ([], "empty")):
        with pytest.raises(ValueError, match=cause):
            TABLE.to_latex(columns=columns)


def test_only_json_has_the_history():
    assert list(TABLE.to_frame()) == [name for name in Run._fields if name != "history"]
    solved, _, refused = json.loads(TABLE.to_json())
    counts = {"rounds": 2, "iterations": None, "rows": None, "variables": None}
    assert solved["history"] == [{"seconds": 0.25, "lower": 0.5, "upper": None} | counts]
    assert refused["history"] == []


def test_no_runs():
    assert str(atv.Comparison(())) == "solver"


def nasty_table():
    return atv.Comparison(tuple(SOLVED._replace(solver=name) for name in [*NASTY, "a\n\nb"]))


def test_users_text_stays_text_in_markdown():
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    markdown = nasty_table().to_markdown(columns=["solver"])
    inline = [token.children for token in parser.parse(markdown) if token.type == "inline"]
    assert {part.type for parts in inline for part in parts} == {"text"}
    texts = ["".join(part.content for part in parts) for parts in inline]
    assert texts[: len(NASTY) + 2] == ["solver", *NASTY, r"a\n\nb"]
    assert "://" not in markdown.replace(r"\:", "") and "www." not in markdown


@pytest.mark.parametrize(
    ("label", "written"),
    [
        ("[1] x", "{[}1{]} x"),
        ("* x", "{*} x"),
        ("&%$#_{}", r"\&\%\$\#\_\{\}"),
        (r"\input", r"\textbackslash{}input"),
        ("~^", r"\textasciitilde{}\textasciicircum{}"),
        ("<|>", r"\textless{}\textbar{}\textgreater{}"),
        ("a---b", "a-{}-{}-b"),
        ("a\nb", r"a\textbackslash{}nb"),
    ],
)
def test_users_text_stays_text_in_latex(label, written):
    text = atv.Comparison((SOLVED._replace(solver=label),)).to_latex(columns=["solver"])
    assert text.splitlines()[4].removesuffix(r"\\").strip() == written
    assert f"Solvers: {written} ran SCS." in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs pdflatex, with booktabs.")
def test_latex_compiles(tmp_path):
    body = nasty_table().to_latex() + "\n" + nasty_table().to_latex(longtable=True)
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
