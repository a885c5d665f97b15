"""The command, from options to exit status."""

import csv
import html
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import cvxpy  # noqa: F401 - once here, and not in every child process
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_breast_cancer, load_iris

import advtv_cvx as atv
from advtv_cvx.formulations import driver
from advtv_cvx.frontends.cli import background, main
from advtv_cvx.model import validation

FIXTURES = Path(__file__).parents[1] / "fixtures"
PAIR = "pair.csv --label kind"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.csv").write_text("x,w,kind\n0.1,1,a\n\n0.4,1,b\n")
    Path("weighted.csv").write_text("x,w,kind\n0.1,1,a\n0.4,3,b\n")


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(line, status=0):
    return json.loads(run(f"{line} --json", status).stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("load", "options", "errors"),
    [
        (load_iris, "--eps 1/4 --norm linf", 19),
        (load_breast_cancer, "--eps 1.5 --scale standard", 38),
    ],
)
def test_real_data(load, options, errors):
    frame = load(as_frame=True).frame
    frame.to_csv("data.csv", index=False)
    found = answer(f"solve data.csv --label target {options} --out s.advtv")
    assert found["lower"] <= errors / len(frame) <= found["upper"] and found["certified"]
    assert found["gap"] <= 1e-6 and found["solver"] and found["stop_reason"] == "certified"
    assert f"That is {errors} of the" in run("verify s.advtv --data data.csv").stdout
    frame.iloc[5, 0] += 0.1
    frame.to_csv("data.csv", index=False)
    assert "coordinates differ" in run("verify s.advtv --data data.csv", 1).stdout


# Two points that can meet share a score of 1, plus the cost of meeting.
@pytest.mark.parametrize(
    ("line", "optimum"),
    [
        (f"{PAIR} --eps 0.15 --solver scs", 1 / 2),
        (f"{PAIR} --eps 0.15 --open", 0),
        (f"{PAIR} --eps 0.2 --tv-weight 0.1", 1 / 4),
        (f"{PAIR} --eps 0.2 --loss cross_entropy", np.log(2)),
        (f"{PAIR} --eps 0.2 --loss Power:1/2", 2 - np.sqrt(2)),
        (f"{PAIR} --tau 0.09", 1 / 4),
        (f"{PAIR} --tau 0.6 --power 1 --norm l1", 1 / 4),
        (f"{PAIR} --eps 0.2 --classes a", 0),
        ("weighted.csv --label kind --weights w --eps 0.2", 1 / 4),
        ("weighted.csv --label kind --weights w --eps 0.2 --max-class-error a=0.2", 0.65),
        ("grid.npz --eps 0.5 --max-clean-error 0", 1 / 3),
    ],
)
def test_options_reach_the_library(line, optimum):
    np.savez("grid.npz", densities=[[1, 0, 0], [0, 0, 2]], spacing=0.5)
    assert answer(f"solve {line}")["upper"] == pytest.approx(optimum, abs=2e-6)


def test_no_time_is_status_1_and_strict_json():
    found = answer(f"solve {PAIR} --eps 0.2 --max-clean-error 0.1 --time-limit 0 --out s", 1)
    assert found["upper"] is None and not found["certified"]
    assert "--time-limit" in found["notes"][-1] and found["stop_reason"] == "time limit"
    assert answer("verify s", 1)["upper"] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"solve {PAIR}", "--eps"),
        (f"solve {PAIR} --eps 1/0", "8/255"),
        (f"solve {PAIR} --eps nan", "8/255"),
        (f"solve {PAIR} --eps 1 --tau 1", "either"),
        (f"solve {PAIR} --eps 1 --solver nobody", "missing --solver 'nobody'"),
        (f"solve {PAIR} --eps 1 --solver interior_point", "As the --solver, 'flow'"),
        (f"solve {PAIR} --eps 1 --max-class-error c=0.1", "'a', 'b'"),
        (f"solve {PAIR} --eps 1 --max-class-error a=0 --max-class-error b=0", "cannot be met"),
        (f"solve {PAIR} --eps 1 --out ./pair.csv", "overwrite the input"),
        (f"solve {PAIR} --eps 1 --out a --blame a", "overwrite the file of --out"),
        (f"solve {PAIR} --eps 1 --report missing/a.html", "cannot write"),
        (f"solve {PAIR} --eps 1 --loss power", "power:ALPHA"),
        (f"solve {PAIR} --eps 1 --population 0.05 --loss cross_entropy", "does not hold"),
        (f"solve {PAIR} --tau 1 --tv-weight 1", "--tv-weight needs a Ball"),
        (f"curve {PAIR} --eps 1 --solver nobody", "missing --solver 'nobody'"),
        (f"solve {PAIR} --eps 1 --classes time_limit,a", "--classes 'time_limit' is not"),
        (f"solve {PAIR} --eps 1 --solver no.time_limit", "no.time_limit"),
        (f"verify {FIXTURES.as_posix()}/samples.advtv --max-bytes 9", "raise --max-bytes."),
        ("solve pair.csv --eps 1", "--label"),
        ("solve pair.csv --label Kind --eps 1", "'x', 'w', 'kind'"),
        ("verify pair.csv", "damaged"),
    ],
)
def test_bad_input_is_status_2(line, message):
    result = run(f"{line} --json", 2)
    assert message in result.stderr and not result.stdout


def test_an_error_names_its_option_from_the_child(monkeypatch):
    if not background.CAN_FORK:
        pytest.skip("the patch is inherited by a fork")
    monkeypatch.setattr(driver, "solve", lambda *_: validation.seconds(-1))
    assert "--time-limit must be non-negative" in run(f"solve {PAIR} --eps 1", 2).stderr


def test_where_there_is_no_fork(monkeypatch):
    monkeypatch.setattr(background, "CAN_FORK", False)
    found = answer(f"solve {PAIR} --eps 0.2 --out s --blame b.csv")
    assert found["lower"] <= 0.5 <= found["upper"] and answer("verify s")["certified"]
    late = answer(f"curve {PAIR} --eps 0.2 --time-limit 0 --solver clarabel", 1)
    assert "Raise --time-limit" in late["notes"][-1]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_bracket():
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "advtv_cvx", *f"solve {PAIR} --eps 0.2 --json".split()]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal
        while part := os.read(screen, 4096):
            shown += part
    os.close(screen)
    assert b"<= optimum <=" in shown and b"\n" not in shown
    assert json.loads(done.stdout)["certified"]


def test_markup_stays_text():
    Path("odd.csv").write_text("<script>x</script>,kind\n0.1,=1+1\n\n0.4,\x1b[31mred\n")
    result = run("solve odd.csv --label kind --eps 0.2 --blame b.csv --report r.html")
    assert "\\x1b[31mred" in result.stdout
    assert "<script>x" not in Path("r.html").read_text(encoding="utf-8")
    rows = list(csv.DictReader(Path("b.csv").read_text().splitlines()))
    assert rows[0]["label"] == "'=1+1" and [row["file_line"] for row in rows] == ["2", "4"]


@pytest.mark.parametrize(("capped", "risk"), [("1.1", 0.75), ("1.10", 0.25)])
def test_a_cap_goes_to_the_label_as_spelled(capped, risk):
    Path("codes.csv").write_text("x,w,kind\n0,1,1.1\n0,3,1.10\n")
    line = "solve codes.csv --label kind --weights w --classes 1.1,1.10 --eps 1"
    found = answer(f"{line} --max-class-error {capped}=0")
    assert found["upper"] == pytest.approx(risk, abs=1e-5)


def test_the_report_and_verify_say_what_the_command_said():
    Path("gap.csv").write_text("x,w,kind\n?,1,a\n" + "0,1,a\n4,1,b\n" * 50)
    line = "solve gap.csv --label kind --weights w --drop-missing --report r.html --out s.advtv"
    notes = answer(f"{line} --eps 0.50000001 --scale range")["notes"]
    page = html.unescape(Path("r.html").read_text("utf-8"))
    assert len(notes) >= 3 and all(note in page for note in notes)
    assert "divided by its range" in page and "0.50000001" in page and "confidence" not in page
    assert "<th>file_line</th>" in page and "<td>0</td><td>3</td>" in page
    for options in ("", "--data gap.csv"):
        assert "divided by its range" in run(f"verify s.advtv {options}").stdout
    run(f"{line} --eps 0.5 --scale 4 --population 0.01")
    page = html.unescape(Path("r.html").read_text("utf-8"))
    # 1/2 - sqrt(ln(100) / 200)
    assert "99% confidence the population's floor is at least 34.8%" in page


# The lines for which JSON has fields: headlines, the bounds, and the rows of tables.
FIGURES = re.compile(
    r"$|(Data|Attacker|Solver|Certified|NOT certified):|The (least|.* is at least|.* reaches) "
    r"|(In every row|Times|Machine|Threads|Versions):|.*\S  +\S"
)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("solve odd.csv {} --eps 0.2 --population 0.1", 0),
        ("solve odd.csv {} --eps 0.2 --time-limit 0 --solver clarabel", 1),
        ("curve odd.csv {} --eps 0.1,0.2", 0),
        ("compare odd.csv {} --eps 0.2 --solver clarabel", 0),
        ("verify s --data odd.csv", 0),
    ],
)
def test_json_carries_every_note_of_the_text(line, status):
    Path("odd.csv").write_text("u,v,big,kind\n?,0,0,a\n0,0,0,a\n0.1,0.1,0,b\n1,1,5000,b\n")
    reading = "--label kind --drop-missing"
    run(f"solve odd.csv {reading} --eps 0.2 --out s")
    found = answer(line.format(reading), status)
    notes = (found[0] if line.startswith("compare") else found)["notes"]
    printed = run(line.format(reading), status).output.splitlines()
    said = [text.strip() for text in printed if not FIGURES.match(text)]
    assert set(said) == set(notes)
    for words in ("missing values", "dominates"):
        assert words in " ".join(notes)


def test_a_workbook_is_verified_by_its_recorded_sheet():
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet, x in (("far", [0, 9]), ("near", [0, 1])):
            pd.DataFrame({"x": x, "y": ["a", "b"]}).to_excel(book, sheet_name=sheet)
    found = answer("solve book.xlsx --label y --sheet near --eps 0.5 --out s")
    assert found["upper"] == pytest.approx(0.5, abs=1e-6)
    assert answer("verify s --data book.xlsx")["certified"]
    assert not answer("verify s --data book.xlsx --sheet far", 1)["certified"]


def test_verify_takes_the_same_data_in_another_format():
    run(f"solve {PAIR} --eps 0.2 --delimiter , --out s")
    pd.read_csv("pair.csv").to_parquet("pair.parquet")
    assert answer("verify s --data pair.parquet")["certified"]


def test_an_option_that_would_do_nothing_is_refused():
    np.savez("pair.npz", X=[0, 1], y=[0, 1])
    assert "--skip-rows is for" in run("compare pair.npz --eps 1 --skip-rows 1", 2).output
    assert "--sheet is for" in run(f"solve {PAIR} --eps 1 --sheet a", 2).output


def test_curve():
    points = answer(f"curve {PAIR} --eps 0:0.3:3 --csv c.csv --plot c.svg")["curve"]
    assert [point["eps"] for point in points] == [0, 0.15, 0.3]
    assert [point["upper"] for point in points] == pytest.approx([0, 0.5, 0.5], abs=1e-6)
    assert len(Path("c.csv").read_text().splitlines()) == 4 and "<svg" in Path("c.svg").read_text()


def test_compare():
    runs = answer(f"compare {PAIR} --eps 0.2 --solver CLARABEL,nobody --plot p.png")
    assert [run["certified"] for run in runs] == [True, False]
    assert runs[0]["lower"] <= 0.5 <= runs[0]["upper"]


@pytest.mark.parametrize(
    ("words", "modules"),
    [
        (["--help"], {"numpy", "psutil", "jinja2", "tqdm"}),
        (["verify", FIXTURES / "samples.advtv"], {"cvxpy", "jinja2", "tqdm"}),
        (f"solve {PAIR} --eps 0.2 --solver flow".split(), {"jinja2", "tqdm", "matplotlib"}),
    ],
)
def test_what_is_not_imported(words, modules):
    command = [sys.executable, "-X", "importtime", "-m", "advtv_cvx", *words]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported and not modules & imported


STUCK = """
import ctypes, os, pathlib, sys
from advtv_cvx.frontends.cli import main
from advtv_cvx.solvers import choice

def stuck(*_):  # like a compiled solver: it holds the interpreter, and ignores signals
    pathlib.Path("draft").write_text(str(os.getpid()))
    os.rename("draft", "child")
    ctypes.PyDLL(None).sleep(60)

choice.candidates = stuck
main(sys.argv[1:])
"""


def is_running(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="the stuck solver is inherited by a fork")
@pytest.mark.parametrize("event", ["ctrl-c", "terminated", "child killed", "parent killed"])
def test_a_stopped_solve_keeps_its_bracket_and_leaves_no_child(event):
    words = f"solve {PAIR} --eps 0.2 --solver clarabel --json --out s".split()
    command = [sys.executable, "-c", STUCK, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        wait_until(Path("child").exists)
        child = int(Path("child").read_text())
        time.sleep(0.2)
        target, number = {
            "ctrl-c": (-process.pid, signal.SIGINT),
            "terminated": (process.pid, signal.SIGTERM),
            "child killed": (child, signal.SIGKILL),
            "parent killed": (process.pid, signal.SIGKILL),
        }[event]
        os.kill(target, number)
        printed = process.communicate(timeout=30)[0]
    wait_until(lambda: not is_running(child))
    if event != "parent killed":
        found, saved = json.loads(printed), atv.load("s")
        assert process.returncode == 1 and found["interrupted"] == (event != "child killed")
        assert found["lower"] <= 0.5 <= found["upper"] and saved.lower <= 0.5 <= saved.upper


needs_fork = pytest.mark.skipif(not background.CAN_FORK, reason="a patch is inherited by a fork")
FILES = "--out s --report r.html --blame b.csv --attack a.csv"


def test_with_no_time_the_bracket_the_solution_and_a_bare_report_remain():
    Path("b.csv").write_text("older")
    found = answer(f"solve {PAIR} --eps 0.2 --solver clarabel --time-limit 0 {FILES}", 1)
    assert found["left_out"] == ["blame", "attack", "report: pictures", "report: worst points"]
    assert "--blame was not written. Time ran out; raise --time-limit." in found["notes"]
    assert found["lower"] <= 0.5 <= found["upper"] == atv.load("s").upper
    assert "Left out: pictures" in Path("r.html").read_text()
    assert Path("b.csv").read_text() == "older" and not Path("a.csv").exists()
    assert answer(f"solve {PAIR} --eps 0.2 --time-limit 600 {FILES}")["left_out"] == []
    assert pd.read_csv("b.csv")["n_conflicts"].tolist() == [1, 1]


@needs_fork
@pytest.mark.parametrize(("options", "share"), [("", 1), ("--blame b.csv", 0.75)])
def test_the_solve_leaves_time_only_for_files(options, share, monkeypatch):
    def noting(statement, solver, settings, progress):
        Path("limit").write_text(str(settings.time_limit))
        return solve(statement, solver, settings, progress)

    solve = driver.solve
    monkeypatch.setattr(driver, "solve", noting)
    run(f"solve {PAIR} --eps 0.2 --time-limit 1e6 {options}")
    assert float(Path("limit").read_text()) == pytest.approx(share * 1e6, rel=1e-3)


@needs_fork
@pytest.mark.parametrize("event", ["time runs out", "ctrl-c"])
def test_a_table_that_is_stuck_is_given_up(event, monkeypatch):
    def stuck(solution, path, places, progress):
        path.write_text("half a table")
        if event == "ctrl-c":
            os.kill(os.getppid(), signal.SIGINT)
        Path("stuck").touch()
        time.sleep(60)

    def clock():
        return 1e12 if event == "time runs out" and Path("stuck").exists() else time.perf_counter()

    monkeypatch.setattr(atv, "write_blame", stuck)
    monkeypatch.setattr(background, "time", SimpleNamespace(perf_counter=clock))
    found = answer(f"solve {PAIR} --eps 0.2 --time-limit 600 {FILES}", 3)
    assert found["certified"] and found["left_out"] == ["blame", "attack"]
    assert found["interrupted"] == (event == "ctrl-c") and atv.load("s").certified
    assert "Worst points" in Path("r.html").read_text()
    assert not [*Path().glob("[ab].csv"), *Path().glob(".advtv*")]


@needs_fork
def test_a_table_that_fails_does_not_cost_the_bracket(monkeypatch):
    monkeypatch.setattr(atv, "write_blame", lambda *_, **__: Path("no/folder").touch())
    result = run(f"solve {PAIR} --eps 0.2 --json --blame b.csv", 2)
    found = json.loads(result.stdout)
    assert found["certified"] and found["left_out"] == ["blame"] and "no/folder" in result.stderr
