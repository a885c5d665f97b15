"""``advtv compare``: labelled settings, repeats, files, the bar and Ctrl-C."""

import json
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from advtv_cvx.frontends.cli import main
from advtv_cvx.frontends.cli.solver_settings import by_label, settings
from advtv_cvx.studies import comparing

PAIR = "compare pair.csv --label kind"
PATIENCE = 120  # seconds


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.csv").write_text("x,kind\n0.1,a\n0.4,b\n")


def test_settings_are_read():
    text = "flow, primal_dual+SCS,a=HIGHS:o.solver=pdlp:o.n=3:x=1e-3:y=False,SCS:max_iters=5,flow"
    assert json.dumps(by_label(settings(text))) == json.dumps(
        {
            "flow": ("flow", {}),
            "primal_dual+SCS": ("primal_dual+SCS", {}),
            "a": ("HIGHS", {"o": {"solver": "pdlp", "n": 3}, "x": 0.001, "y": False}),
            "SCS:max_iters=5": ("SCS", {"max_iters": 5}),
        }
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--solver a=SCS:x=1,y=2", "after colons"),
        ("--solver =SCS", "LABEL=NAME"),
        ("--solver ,", "names no solver"),
        ("--solver SCS:x", "OPTION=VALUE"),
        ("--solver SCS:x=1:x=2", "given twice"),
        ("--solver SCS:x=1:x.y=2", "given twice"),
        ("--solver a=SCS --solver a=HIGHS", "two settings with the label 'a'"),
        ("--repeats 0", "--repeats"),
        ("--plot-scaling s.png", "Give several"),
        ("--plot-history h.txt", "--plot-history h.txt must end in"),
        ("--markdown t --latex t", "would overwrite the file of --markdown"),
        ("--latex nowhere/t.tex", "--latex cannot write"),
    ],
)
def test_bad_options_are_refused_before_the_work(options, cause, monkeypatch):
    monkeypatch.setattr(comparing, "solve_isolated", lambda *_: pytest.fail("It ran."))
    result = CliRunner().invoke(main, f"{PAIR} --eps 0.2 {options}")
    assert result.exit_code == 2 and cause in result.output


def test_settings_repeats_and_every_file():
    files = "--markdown t.md --latex t.tex --plot-history h.svg --plot-scaling s.svg"
    solvers = "--solver primal_dual+CLARABEL,lame=SCS:max_iters=1 --repeats 2"
    result = CliRunner().invoke(main, f"{PAIR} --eps 0.1,0.2 {solvers} {files} --json")
    assert result.exit_code == 0, result.output
    *_, good, lame = json.loads(result.stdout)
    assert good["repeats"] == 2 and good["history"][-1]["lower"] <= 0.5 <= good["upper"]
    assert (lame["solver"], lame["options"]) == ("lame", "{'max_iters': 1}")
    assert lame["iterations"] == lame["rounds"]
    assert "| lame " in Path("t.md").read_text() and r"\toprule" in Path("t.tex").read_text()
    assert "verified gap" in Path("h.svg").read_text() and "eps" in Path("s.svg").read_text()


# The third row waits for a signal, so the bar has two finished rows to show however fast they are.
HELD = """
import signal, sys, time
from advtv_cvx import _display
from advtv_cvx.frontends.cli import main
from advtv_cvx.studies import comparing

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
waits = [0.5, 0.5, 600]

def held(*_):
    time.sleep(waits.pop(0))
    return [{"outcome": "certified", "certified": True, "total_s": 1.0}]

comparing.solve_isolated, _display.QUIET_SECONDS = held, 0
main(sys.argv[1:])
"""


@pytest.mark.skipif(os.name != "posix", reason="It needs a pseudo-terminal.")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_bar_moves_and_a_signal_keeps_the_finished_rows(stop, monkeypatch):
    import termios

    monkeypatch.delenv("ADVTV_PROGRESS", raising=False)
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    words = f"{PAIR} --eps 0.2 --solver A,B,C --csv t.csv".split()
    command = [sys.executable, "-c", HELD, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        try:
            shown = b""
            while b"row 3 of 3, C on eps 0.2" not in shown:
                assert select.select([ours], [], [], PATIENCE)[0]
                shown += os.read(ours, 4096)
            process.send_signal(stop)
            printed = process.communicate(timeout=PATIENCE)[0]
            shown += os.read(ours, 4096)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert re.search(r"\[\S{6,7} {3,4}\]", shown.decode())  # two thirds full
    assert process.returncode == 1 and b"Interrupted after 2 rows." in shown
    assert "\nB " in printed and list(pd.read_csv("t.csv").solver) == ["A", "B"]
