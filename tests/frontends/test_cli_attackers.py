"""The command's attackers for tables, against values that can be worked out on paper."""

import csv
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import advtv_cvx as atv
from tests.frontends.test_cli import answer, folder, run  # noqa: F401 - a fixture

LOANS = "loans.csv --label risk"
# The first pair is 10 months apart, and the second differs only in the job.
TEXT = "months,job,risk\n20,cook,bad\n10,cook,good\n\n50,=poet,good\n50,smith,bad\n"


@pytest.fixture(autouse=True)
def loans(folder):  # noqa: F811
    Path("loans.csv").write_text(TEXT)


def lines_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("options", "errors"),
    [
        ("--budget months=5", 1),
        ("--budget months=5 --open", 0),
        ("--budget months=9/2", 0),
        ("--budget months=-10:0 --attacker bad", 1),
        ("--budget months=-10:0 --attacker good", 0),
        ("--budget months=0:inf --attacker good", 1),
        ("--budget months=-inf:0 --attacker good", 0),
        ("--budget months=5 --attacker bad", 0),
        ("--budget months=5 --attacker bad --attacker good", 1),
        ("--budget job=any --fixed months", 1),
        ("--budget job=ANY --budget months=5", 2),
        ("--budget months,job=inf", 2),
        ("--eps 5 --fixed job", 1),
        ("--eps 5 --fixed job,risk --bounds 0:100", 1),
        ("--eps bad=7 --eps good=3 --fixed job", 1),
        ("--eps bad=7 --eps good=2.5 --fixed job --bounds months=10:inf", 0),
        ("--eps 0.5 --scale 10 --fixed job --bounds 10:50", 1),
        ("--eps 1/8 --scale range --fixed job --bounds 10:50", 1),
        ("--eps 0.12 --scale range --fixed job --bounds months=10:50", 0),
    ],
)
def test_attackers(options, errors):
    found = answer(f"solve {LOANS} {options} --out s")
    assert found["upper"] == pytest.approx(errors / 4, abs=1e-6)
    again = answer("verify s --data loans.csv")
    assert again["problem"] == found["problem"] and again["lower"] <= errors / 4 <= again["upper"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--budget months=12:0", "for down by 12 and up by 0, write months=-12:0"),
        ("--budget months=-3:-1", "LOW <= 0 <= HIGH"),
        ("--budget months=-3", "COLUMN=LOW:HIGH"),
        ("--budget months=nan:1", "COLUMN=LOW:HIGH"),
        ("--budget 3", "names no column"),
        ("--budget 1=3", "--budget '1' is not among the features 'months', 'job'"),
        ("--budget risk=3", "--budget 'risk' is not among the features"),
        ("--budget months=3 --budget months=4", "'months' twice"),
        ("--budget months=3 --drop months", "not among the features 'job'"),
        ("--budget job=3", "--budget COLUMN=any"),
        ("--budget months=3 --fixed months", "both name 'months'"),
        ("--budget months=3 --eps 1", "either"),
        ("--budget months=3 --norm l1", "Leave out --norm"),
        ("--budget months=3 --scale 2", "Leave out --scale"),
        ("--budget months=3 --attacker Bad", "--attacker 'Bad' is not among the labels 'bad'"),
        ("--budget months=3 --attacker ''", "--attacker names no class"),
        ("--budget months=3 --bounds 0:1", "--bounds must hold the data"),
        ("--budget months=3 --bounds 9:1", "LOW <= HIGH"),
        ("--budget months=3 --bounds 0:99 --bounds months=0:60", "Give --bounds once"),
        ("--eps 1 --fixed job --scale 50 --bounds 0:1", "outside [0, 1] in"),
        ("--eps 1", "--fixed job"),
        ("--eps 1 --fixed jobs", "--fixed 'jobs' is not among"),
        ("--eps bad=1 --fixed job", "--eps has no radius for 'good'"),
        ("--eps bad=1 --eps bad=2 --fixed job", "a class twice"),
        ("--eps bad=0 --eps good=0", "pass --eps 0"),
        ("--eps 0 --open", "--open ball with --eps 0"),
        ("--eps 1 --eps 2", "one --eps"),
        ("--tau 1 --attacker bad", "not with --tau"),
        ("--tau 1", "--drop job"),
    ],
)
def test_errors_speak_of_options(options, message):
    Path("loans.csv").write_text(TEXT + TEXT.partition("\n")[2])
    assert message in run(f"solve {LOANS} {options}", 2).stderr


def test_a_file_without_a_header_against_a_matching():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 12, (80, 3)))
    frame.insert(0, "kind", rng.choice(["A11", "A12"], 80))
    frame["y"] = rng.choice([1, 2], 80)
    frame.to_csv("d.dat", header=False, index=False)
    bad, good = (frame[frame.y == label].to_numpy() for label in (2, 1))
    meets = np.reshape(
        [
            b[0] == g[0] and -3 <= g[1] - b[1] <= 0 <= g[3] - b[3] <= 2
            for b, g in product(bad, good)
        ],
        (len(bad), len(good)),
    )
    errors = meets[linear_sum_assignment(meets, maximize=True)].sum()
    line = "solve d.dat --label 5 --columns 4,1,2 --attacker 2 --budget 2=-3:0 --budget 4=0:2"
    assert errors and answer(line)["upper"] == pytest.approx(errors / 80, abs=1e-6)


def test_the_attack_is_found_in_the_file():
    Path("loans.csv").write_text(TEXT + "?,cook,bad\n")
    options = "--budget months=-10:0 --budget job=any --attacker bad --drop-missing"
    run(f"solve {LOANS} {options} --attack a.csv")
    lines = lines_of("a.csv")
    assert list(lines[0])[:3] == ["file_line", "months", "job"]
    assert [(x["file_line"], x["months"], x["job"], x["moved"]) for x in lines] == [
        ("2", "10", "cook", "True"),
        ("3", "10", "cook", "False"),
        ("5", "50", "'=poet", "False"),
        ("6", "50", "'=poet", "True"),
    ]


def test_the_attack_is_in_the_units_of_the_file():
    Path("d.csv").write_text("@x,n,file_line,y\n0.1,7,p,a\n0.7,7,p,b\n3.3,11,p,b\n")
    options = "--eps 0.2 --scale range --fixed n,file_line --attacker a --bounds 0.1:3.3"
    run(f"solve d.csv --label y {options} --attack a.csv")
    lines = lines_of("a.csv")
    assert [float(line["'@x"]) for line in lines] == [pytest.approx(0.7), 0.7, 3.3]
    cells = [(line["file_line_"], line["n"], line["file_line"]) for line in lines]
    assert cells == [("2", "7", "p"), ("3", "7", "p"), ("4", "11", "p")]


def test_the_attack_on_a_grid_starts_at_nodes():
    np.savez("grid.npz", densities=[[1, 0, 0], [0, 0, 1]])
    run("solve grid.npz --eps 1 --attack a.csv")
    assert [(x["node"], x["target"]) for x in lines_of("a.csv")] == [("0", "1"), ("2", "1")]


def test_images_keep_their_shape_and_count_from_zero():
    np.savez("d.npz", X=np.array([[[0, 0], [0, 0]], [[0, 4], [0, 0]]], dtype=np.uint8), y=[3, 7])
    assert answer("solve d.npz --budget 1=2 --out s")["upper"] == pytest.approx(0.5, abs=1e-6)
    assert atv.load("s").statement.space.data.image_shape == (2, 2)
    assert answer("solve d.npz --budget 2=2")["upper"] == pytest.approx(0, abs=1e-6)


def test_compare_takes_budgets():
    (found,) = answer(f"compare {LOANS} --budget months=5 --solver flow")
    assert found["lower"] <= 1 / 4 <= found["upper"] and found["certified"]


def test_a_fixed_column_that_parts_all_rows_is_noted():
    rows = [f"{n * 37 % 101},{n % 2},{n % 2}\n" for n in range(30)]
    Path("d.csv").write_text("account,x,y\n" + "".join(rows))
    found = answer("solve d.csv --label y --budget x=1")
    assert "Few rows share a value of 'account'" in " ".join(found["notes"])
    found = answer("solve d.csv --label y --budget x=1 --drop account")
    assert "Few rows" not in " ".join(found["notes"]) and found["upper"] > 0.49


@pytest.mark.parametrize(
    "options",
    [
        "--budget months=-10:0 --attacker bad --eps 0,0.9,1",
        "--eps bad=3 --eps good=2 --fixed job --eps 0,1.9,2",
        "--fixed job --attacker good --eps 0,9,10",
    ],
)
def test_a_curve_scales_the_attacker(options):
    points = answer(f"curve {LOANS} {options}")["curve"]
    assert [point["upper"] for point in points] == pytest.approx([0, 0, 1 / 4], abs=1e-6)


# The two rows differ in both columns, and are a right angle apart.
@pytest.mark.parametrize(
    ("options", "errors"),
    [
        ("--norm hamming --eps 1", 1),
        ("--norm hamming --eps 1 --attacker a", 0),
        ("--norm hamming --eps 1 --categories u", 1),
        ("--norm angle --eps 0.79", 1),
        ("--norm angle --eps 0.78", 0),
    ],
)
def test_hamming_and_angle(options, errors):
    Path("d.csv").write_text("u,v,y\n9,0,a\n0,4,b\n")
    found = answer(f"solve d.csv --label y {options}")
    assert found["upper"] == pytest.approx(errors / 2, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "is_advised"),
    [("--eps 1", True), ("--eps 1 --fixed big", False), ("--budget big=1", False)],
)
def test_scaling_is_advised_only_where_units_mix(options, is_advised):
    Path("d.csv").write_text("u,v,big,y\n0,0,0,a\n1,1,5000,b\n")
    assert ("Consider --scale" in run(f"solve d.csv --label y {options}").stdout) == is_advised


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--budget x=1", "by a factor of 5."),
        ("--budget x=1 --eps 0.5,3", "by a factor of 5."),
        ("--eps g=1 --eps b=1.5", "by a factor of 4."),
        ("--budget x=10 --eps 0.1", "from 0.1 to 0.5."),
    ],
)
def test_a_curves_factor_is_on_the_budgets_as_given(options, words):
    Path("d.csv").write_text("x,y\n0,g\n10,b\n")
    assert words in run(f"curve d.csv --label y {options}").stdout


def test_a_curves_notes_name_their_radii():
    np.savez("g.npz", densities=np.arange(32).reshape(2, 4, 4), spacing=0.1)
    notes = answer("curve g.npz --budget 0=0.1 --eps 0.25,0.5,1,2")["notes"]
    (stuck,) = [note for note in notes if "cannot move along axis 0" in note]
    assert stuck.startswith("At scale 0.25, 0.5: ")
    assert len([note for note in notes if "Slack" in note]) == 1


def test_scaled_problems_are_shown_in_the_files_units():
    Path("d.csv").write_text("age,amount,y\n23,4217,a\n25,4219,b\n59,100,b\n")
    line = "d.csv --label y --eps 0.3 --scale range --bounds age=18:60"
    assert "'age' in [18, 60]" in run(f"solve {line} --report r.html").stdout
    assert "'age' in [18, 60]" in run(f"curve {line}").stdout
    page = Path("r.html").read_text()
    assert all(text in page for text in ("in [18, 60]", ">23<", ">4217<", ">4219<"))


def test_scaled_lines_that_meet_are_equal():
    rng = np.random.default_rng(0)
    cells = {"age": rng.integers(18, 71, 200), "amount": rng.integers(100, 9000, 200) / 100}
    pd.DataFrame(cells | {"y": rng.choice(["g", "b"], 200)}).to_csv("d.csv", index=False)
    run("solve d.csv --label y --eps 0.05 --norm linf --scale range --attacker b --attack a.csv")
    lines = [line for line in lines_of("a.csv") if line["meeting"]]
    places = {(line["meeting"], line["age"], line["amount"]) for line in lines}
    assert len(places) == len({line["meeting"] for line in lines}) > 10


def test_the_reason_for_0_is_in_the_files_terms():
    Path("d.csv").write_text("x,y\n?,g\n1700000000,g\n1700000010,b\n1700000040,g\n")
    text = run("solve d.csv --label y --eps 1 --drop-missing").stdout
    assert "line 3 of class 'g' and line 4 of class 'b'" in text
    assert "run from 1700000000 to 1700000040" in text


@pytest.mark.parametrize("scale", ["", "--scale 2"])
def test_booleans_come_back_as_booleans(scale):
    Path("d.csv").write_text("x,owns,y\n0,True,g\n1,False,b\n")
    run(f"solve d.csv --label y --eps 1 --fixed owns --attack a.csv {scale}")
    assert [line["owns"] for line in lines_of("a.csv")] == ["True", "False"]


def test_attackers_in_words():
    assert atv.Ball(0, norm="hamming").description("") == "may change nothing"
    assert atv.Ball(1, fixed=[0]).description("").endswith("cannot change column 0")
