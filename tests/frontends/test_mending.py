"""One message lists a file's problems, and its command, as a shell reads it, succeeds."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from advtv_cvx.frontends.readers.datasets import read_dataset
from advtv_cvx.frontends.readers.reading import Reading
from tests.frontends.test_cli import folder, run  # noqa: F401 - a fixture

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs a shell")


def pasted(message):
    """The arguments that a shell would make of the message's last line."""
    script = "advtv() { printf '%s\\0' \"$@\"; }\n" + message.splitlines()[-1]
    words = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    return words.decode().split("\0")[:-1]


def mended(line):
    message = run(f"{line} --json", 2).stderr
    return message, json.loads(run(pasted(message)).stdout)


@pytest.fixture
def titanic():
    rng, n = np.random.default_rng(0), 120
    frame = pd.DataFrame(
        {
            "PassengerId": np.arange(1, n + 1),
            "Survived": rng.integers(0, 2, n),
            "Pclass": rng.integers(1, 4, n),
            "Name": [f'Doe{at}, Mr. John "Jack"' for at in range(n)],
            "Sex": rng.choice(["male", "female"], n),
            "Age": np.where(rng.random(n) < 0.2, np.nan, rng.integers(1, 140, n) / 2),
            "SibSp": rng.integers(0, 3, n),
            "Parch": rng.integers(0, 2, n),
            "Ticket": [rng.choice(["", "", "A/5 "]) + str(rng.integers(10**5)) for _ in range(n)],
            "Fare": rng.choice([7.25, 8.05, 71.2833], n),
            "Cabin": [f"C{at % 7}" if at % 4 == 0 else None for at in range(n)],
            "Embarked": [None, None, *rng.choice(list("SCQ"), n - 2)],
        }
    )
    frame.to_csv("the titanic.csv", index=False)
    return frame


@pytest.mark.parametrize("attacker", ["--eps 1", "--budget Age=5 --attacker 0"])
def test_the_titanic_takes_two_runs(titanic, attacker):
    message, found = mended(f"solve 'the titanic.csv' --label Survived {attacker}")
    for name in ("PassengerId", "Name", "Age", "Ticket", "Cabin", "Embarked"):
        assert f"Column {name!r}" in message
    columns = ["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]
    assert found["data"]["columns"] == columns and found["certified"]
    assert found["data"]["rows"] == len(titanic[columns].dropna())


@pytest.mark.parametrize("label", ["", "--label survived"])
def test_without_a_label_nothing_else_is_advised(titanic, label):
    """Any column might be the label, so none can be called a faulty feature."""
    message = run(f"solve 'the titanic.csv' --eps 1 {label}", 2).stderr
    assert "--label" in message and "'Survived'" in message
    assert "--drop" not in message and "--fixed" not in message


@pytest.mark.parametrize(
    "name", ["a b", "it's", "$(touch x)`touch x`", "a,b", '"q"', "-h", "!;|&", "\x1b[2Jé\nb", "\\"]
)
def test_any_name_survives_the_shell(name):
    pd.DataFrame({name: list("ppqq"), "x": [0, 1, 5, 9], "y": list("abab")}).to_parquet("d.pq")
    message, found = mended("solve d.pq --label y --eps 0.5")
    assert found["upper"] == pytest.approx(1 / 4, abs=1e-6) and found["problem"]["fixed"] == [name]
    assert "\x1b" not in message and not Path("x").exists()


@pytest.mark.parametrize(
    ("text", "options", "added"),
    [
        ("x,y\n0,a\n1,A\n?,b\n3,b\n9,Total\n", "", "--drop-missing --merge-labels --classes a"),
        ("@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n?,a\n1,a\n", "", "--format"),
        ("x,c,y\n" + "0,2,a\n1,more,b\n" * 2, "", "--categories c --fixed c"),
        ("x,c,y\n" + "0,m,a\n1,M,b\n" * 2, "--fixed c", "--merge-spellings c"),
        ('x,c,y\n0.5,"1,5",a\n1,2,b\n', "", "--drop c"),
        ("x,id,y\n0,1,a\n1,1,b\n", "--fixed id", "--keep id"),
        (f"x,c,y\n0,{2**60},a\n0,{2**60 + 1},b\n", "--fixed c", "--categories c"),
        ("x,u,v,y\n0,,1,a\n0,1,,b\n", "", "--drop u --drop-missing --drop v"),
    ],
)
def test_the_command_mends(text, options, added):
    Path("d.csv").write_text(text)
    message, found = mended(f"solve d.csv --label y --eps 1 {options}")
    assert f"--json {added}" in message and found["certified"]


def test_what_no_option_mends_is_listed_with_the_rest():
    Path("d.csv").write_text("id,x,u,w,y\n1,3,0,1,a\n2,tall,?,1,b\n3,4,1,-1,b\n4,5\n")
    message = run("solve d.csv --label y --budget x=1", 2).stderr
    assert all(
        words in message for words in ("Line 5", "'id'", "'tall'", "'u' has", "number 1, 3,")
    )
    assert shlex.join(pasted(message)).endswith("x=1 --drop id --drop-missing")
    message = run("solve d.csv --label y --eps 1 --weights w", 2).stderr
    assert all(words in message for words in ("'id'", "'tall'", "negative in line 4"))


def test_a_mend_for_verify_keeps_the_recorded_options():
    Path("d.csv").write_text("id,x,y\n1,0,a\n2,1,b\n")
    run("solve d.csv --label y --drop id --eps 1 --out s")
    Path("d.csv").write_text("id,row,x,y\n1,1,0,a\n2,2,1,b\n")
    assert mended("verify s --data d.csv")[1]["certified"]


def column(cells, **options):
    pd.DataFrame({"c": cells, "y": 0}).to_csv("d.csv", index=False)
    return read_dataset(Path("d.csv"), Reading("y", **options)).data.to_frame()["c"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "?", "3", "NA", "nan"], [1, 3]),
        (["1,5", "?", "2"], [1.5, 2]),
        (["1,234.5", "n/a", "2"], [1234.5, 2]),
        (["True", "", "false"], [True, False]),
        (["1", "<null>", "#DIV/0!", "2"], [1, 2]),
    ],
)
def test_numbers_with_gaps_and_marks_stay_numbers(cells, numbers):
    found = column(cells, drop_missing=True)
    assert found.tolist() == numbers and found.dtype == np.array(numbers).dtype


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "unknown"],
        ["1,234", "2,345"],
        ["1 234", "2 345"],
        ["$5", "$7"],
        ["5%", "x"],
        ["5", "--"],
        ["5 kg", "7.5 kg"],
    ],
)
def test_numbers_never_become_categories_unasked(cells):
    with pytest.raises(ValueError, match=r"not a number|decimals or thousands"):
        column(cells)
    assert column(cells, categories=("c",)).tolist() == cells


def test_gaps_among_categories():
    cells = ["EU", "NA", "", "EU"]
    with pytest.raises(ValueError, match=r"lines 3, 4.*'NA' counts as missing.*--categories"):
        column(cells)
    assert column(cells, drop_missing=True).tolist() == ["EU", "EU"]
    assert column(cells, categories=("c",)).tolist() == cells
    assert column(["+", "-", "None"]).tolist() == ["+", "-", "None"]


def test_merging_categories_merges_no_classes():
    rows = "0,Rome,1.1 0,rome,1.10 9,Oslo,1.1 9,Oslo,1.10 50,Oslo,2 60,Oslo,2"
    Path("d.csv").write_text("\n".join(["x,shop,y", *rows.split()]))
    line = "solve d.csv --label y --budget x=1"
    found = mended(line)[1]
    assert found["upper"] == pytest.approx(2 / 6, abs=1e-6)
    assert "In column 'shop', read 'rome' as 'Rome'." in found["notes"]
    assert "'rome'" in run(f"{line} --merge-labels", 2).stderr
    assert "read '1.10' as '1.1'" in run(f"{line} --merge-labels --categories shop").stdout


def coded(codes):
    """Only the first two rows are close, and their codes differ."""
    return pd.DataFrame({"x": [0, 0, 9, 20], "k": codes, "y": list("gbgb")})


@pytest.mark.parametrize("codes", [["01", "1"] * 2, pd.Categorical([1, 2] * 2)], ids=["text", "1"])
def test_parquet_declares_its_categories(codes):
    coded(codes).to_parquet("d.pq")
    assert "--keep 'k'" in run("solve d.pq --label y --eps 0.5", 2).stderr
    assert "is 0%" in run("solve d.pq --label y --eps 0.5 --fixed k").stdout
    assert "is 25%" in run("solve d.pq --label y --eps 0.5 --keep k").stdout


@pytest.mark.parametrize(
    "attacker",
    [
        "--eps 1 --fixed k",
        "--budget x=1",
        "--eps 0 --norm hamming",
    ],
)
@pytest.mark.parametrize(("name", "codes"), [("d.csv", ["01", "1"]), ("d.xlsx", ["1.1", "1.10"])])
def test_two_codes_never_become_one_number_unasked(name, codes, attacker):
    write = pd.DataFrame.to_csv if name == "d.csv" else pd.DataFrame.to_excel
    write(coded(codes * 2), name, index=False)
    line = f"solve {name} --label y {attacker}"
    message, found = mended(line)
    assert "are one number" in message and found["upper"] == pytest.approx(0, abs=1e-6)
    assert "is 25%" in run(f"{line} --merge-spellings k").stdout


def test_a_mend_keeps_the_users_fixed_column():
    coded(["inf", "2", "1", "2"]).to_csv("d.csv", index=False)
    found = mended("solve d.csv --label y --eps 1 --fixed k")[1]
    assert found["problem"]["fixed"] == ["k"] and found["upper"] == pytest.approx(0, abs=1e-6)


def test_a_mend_keeps_the_rows_with_gaps_in_a_free_column(titanic):
    line = "solve 'the titanic.csv' --label Survived --budget Age=0:5 --budget Cabin=any"
    message, found = mended(line)
    complete = len(titanic.dropna(subset=["Age", "Embarked"]))
    assert found["data"]["rows"] == complete and f"keeps {complete} of 120 rows" in message
