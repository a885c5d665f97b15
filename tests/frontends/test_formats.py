"""Every format gives the same table, or a message with the cause."""

import bz2
import datetime
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from sklearn.datasets import dump_svmlight_file

from advtv_cvx._limits import TooLargeError
from advtv_cvx.frontends.readers.datasets import read_dataset
from advtv_cvx.frontends.readers.findings import MendableError
from advtv_cvx.frontends.readers.formats import read_table
from advtv_cvx.frontends.readers.reading import Reading
from tests.frontends.test_data_files import BODY, CLEAN, X, Y, prefixed

ROWS = [["a", "b", "kind"], *([*x, y] for x, y in zip(X, Y, strict=True))]
ARFF_HEADER = (
    "% A comment\n@RELATION some pets\n@attribute\ta\tinteger\n@attribute 'b' real [0, 9]\n"
    "@attribute kind{cat, dog} % another\n\n@data\n"
)
ARFF = ARFF_HEADER + BODY
R_TABLE = '"a" "b" "kind"\n"7" 0.1 2 "cat"\n"3" 0.4 3 "dog"\n"9" 1.25 5 "cat"\n"1" -7.5 2 "dog"\n'
ALIGNED = "    a  b  kind\n  0.1  2   cat\n  0.4  3   dog \n\n 1.25  5   cat\n -7.5  2   dog\n"
TABBED = "a\t\tb\tkind\n0.1\t\t2\tcat\n0.4\t3\t\t\tdog\n1.25\t5\tcat\n-7.5\t2\tdog\t\n"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    def read(name, content, max_bytes=1e6, **options):
        return read_dataset(save(name, content), Reading(**{"label": "kind"} | options), max_bytes)

    return read


SAME = {
    "d.csv.gz": gzip.compress(CLEAN.encode()),
    "d.CSV.BZ2": bz2.compress(CLEAN.encode()),
    "d.arff.xz": lzma.compress(ARFF.encode()),
    "text.zip": zipped({"in/": "", "in/d.csv": CLEAN, "__MACOSX/in/._d.csv": "junk"}),
    "book.zip": zipped({"d.xlsx": workbook(pets=ROWS)}),
    "aligned.txt": ALIGNED,
    "titled.txt": "Pets of every kind seen\n" + ALIGNED,
    "decimal commas.txt": ALIGNED.replace(".", ","),
    "tabs.txt": TABBED,
    "tabs and spaces.txt": ALIGNED.replace("   cat", "\tcat").replace("   dog", "\tdog"),
    "write.table.txt": R_TABLE,
    "write.table.tsv": R_TABLE.replace(" ", "\t"),
    "unquoted.txt": prefixed("").removeprefix(",").replace(",", " "),
    "named rows.csv": "a,b,kind\n" + "".join(map("{},{}".format, "pqrs", BODY.splitlines(True))),
    "write.csv": '"",' + R_TABLE.replace(" ", ","),
    "pandas.csv": prefixed(""),
    "d.arff": ARFF,
    "windows.arff": "\ufeff" + ARFF.replace(",", ", ").replace("\n", "\r\n"),
    "d.xlsx": workbook(pets=ROWS),
    "with notes.xlsx": workbook(about=[["Pets, by kind"]], pets=ROWS),
    "titled.xlsx": workbook(pets=[["Pets"], [], *([None, *row] for row in ROWS)]),
    "as text.xlsx": workbook(pets=[[f" {cell} " for cell in row] for row in ROWS]),
}


@pytest.mark.parametrize("name", SAME)
def test_each_format_gives_the_clean_data(read, name):
    data = read(name, SAME[name]).data
    assert (data.X.tolist(), data.y.tolist(), data.columns) == (X, Y, ["a", "b"])
    assert data.precisions.tolist() == [2.0**-52, 0]


@pytest.mark.parametrize("gap", [",", ", ", " ", "   ", "\t", "\t\t", ";"])
def test_a_numbered_label_shows_that_there_is_no_header(read, gap):
    dataset = read("d.data", BODY.replace(",", gap), label="3")
    assert (dataset.data.X.tolist(), dataset.data.y.tolist()) == (X, Y)
    assert "first row is data" in dataset.notes[0]


def test_a_blank_column_between_tabs_is_counted_only_when_asked(read):
    text = "0.5\t\t1\t7\n1.5\t\t2\t8\n2.5\t\t1\t7\n"
    with pytest.raises(ValueError, match=r"--delimiter tab.*--delimiter space"):
        read("d.txt", text, label="3")
    assert read("d.txt", text, label="3", delimiter="\t").data.y.tolist() == [1, 2, 1]
    assert read("d.txt", text, label="3", delimiter=" ").data.y.tolist() == [7, 8, 7]


def test_a_header_of_numbers_is_not_taken_for_data(read):
    text = "0,1,2\n5,6,1\n7,9,2\n3,4,1\n"
    assert read("d.csv", text, label="2").data.X.tolist() == [[5, 6], [7, 9], [3, 4]]
    with pytest.raises(ValueError, match="--no-header"):
        read("d.csv", text, label="3")
    named = read("d.csv", "0,1,w\n5,6,1\n0,9,2\n", label="1").data
    assert (named.X.tolist(), named.y.tolist()) == ([[5, 1], [0, 2]], [6, 9])


def test_row_names_are_noted_and_can_be_asked_for(read):
    assert read("d.txt", R_TABLE).notes == ["Left out column '1', which names the rows."]
    assert read("d.txt", R_TABLE, keep=("1",)).data.X[:, 0].tolist() == [7, 3, 9, 1]
    assert read("d.csv", prefixed(""), drop=("1",)).data.X.tolist() == X


def test_labels_with_spaces_need_quotes_or_tabs(read):
    for text in (ALIGNED.replace("cat", '"big cat"'), TABBED.replace("cat", "big cat")):
        assert read("d.txt", text).data.y.tolist() == ["big cat", "dog"] * 2


TROUBLE = {
    "one label.txt": (ALIGNED.replace("dog", "big dog"), "Line 3 has 4 cells.*quotes"),
    "all labels.txt": ("a b kind\n23 2 big cat\n41 3 big dog\n", "header has 3.*quotes"),
    "numbered labels.txt": ("a b kind\n.5 2 1 star\n.7 3 2 stars\n", "header has 3.*quotes"),
    "last name.csv": ("a,kind\n5,1,0\n9,2,1\n", "header has 2"),
    "blank.txt": (ALIGNED.replace("  3 ", "    "), "Line 3 has 2 cells"),
    "gaps.tsv": ("a\tb\tkind\n\t1\tcat\n2\t\tdog\n3\t4\tdog\n", "missing values"),
    "gap.arff": (ARFF.replace("0.4", "?"), "'a' has missing values in line 9"),
    "no label.arff": (ARFF.replace("3,dog", "3,?"), "'kind' has missing values in line 9"),
    "undeclared.arff": (ARFF.replace("3,dog", "3,5%s"), "5%s not found.*line 9"),
    "weighted.arff": (ARFF.replace("3,dog", "3,dog,{2}"), "line 9"),
    "keel.dat": (ARFF, "--format arff"),
    "a9a": ("+1 3:1 11:1\n-1 5:1\n", "--format libsvm"),
    "named.libsvm": ("1 1:1\n", "Leave out --label"),
    "text.libsvm": (CLEAN, "is not LIBSVM"),
    "sheets.xlsx": (workbook(train=ROWS, test=ROWS), "--sheet.*'train', 'test'"),
    "empty.xlsx": (workbook(), "no rows"),
    "date.xlsx": (workbook(s=[*ROWS, [datetime.date(2020, 1, 2), 1, "cat"]]), "2020.*line 6"),
    "formula.xlsx": (workbook(s=[*ROWS, [], ["=1+1", 1, "cat"]]), "missing values in line 7"),
    "text.xlsx": (CLEAN, "cannot be read as a workbook"),
    "two.zip": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
    "cut.csv.gz": (SAME["d.csv.gz"][:-9], "damaged"),
    "plain.csv.xz": (CLEAN, "damaged"),
    "d.tar.gz": (SAME["d.csv.gz"], r"a \.tar file"),
} | {
    f"d.{suffix}": (CLEAN, rf"a \.{suffix} file.*does not read.*\.xlsx, \.arff")
    for suffix in ("xls", "json", "mat", "h5", "rds", "pkl", "sav", "png", "npy")
}


@pytest.mark.parametrize("name", TROUBLE)
def test_trouble_is_named(read, name):
    content, message = TROUBLE[name]
    with pytest.raises(ValueError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("keel.dat", {"format": "arff"}),
        ("sheets.xlsx", {"sheet": "test"}),
        ("d.xls", {"format": "text"}),
    ],
)
def test_the_remedy_works(read, name, remedy):
    assert read(name, TROUBLE[name][0], **remedy).data.X.tolist() == X


@pytest.mark.parametrize("declared", ["{2,3,5}", "date yyyy"])
def test_what_arff_declares_to_be_no_number_is_a_category(read, declared):
    content = ARFF.replace("real [0, 9]", declared)
    assert read("d.arff", content).data.to_frame()["b"].tolist() == list("2352")
    assert read("d.arff", content, keep=("b",)).data.X.tolist() == X


def test_sparse_arff_fills_in_zero_and_the_first_category(read):
    data = read("d.arff", ARFF_HEADER + "{0 1.5}\n{1 2, 2 dog}\n{}\n4,5,dog\n").data
    assert data.X.tolist() == [[1.5, 0], [0, 2], [0, 0], [4, 5]]
    assert data.y.tolist() == Y


def test_text_columns_arrive_as_stripped_text(save):
    files = {
        "d.dat": "c, kind\nA 1 , x\n07, y\n",
        "d.arff": "@relation r\n@attribute c {'A 1 ',07}\n@attribute kind string\n@data\n"
        "'A 1 ',x\n07,y\n",
        "d.xlsx": workbook(s=[["c", "kind"], [" A 1", "x"], ["07", "y"]]),
    }
    for name, content in files.items():
        table = read_table(save(name, content), Reading("kind"), 1e6)
        assert table.columns["c"].tolist() == ["A 1", "07"]


def test_a_decimal_comma_leaves_a_workbooks_true_numbers_alone(read):
    content = workbook(s=[["a", "kind"], [1.234, "x"], ["1,234", "y"]])
    with pytest.raises(ValueError, match="--decimal"):
        read("d.xlsx", content)
    assert read("d.xlsx", content, decimal="comma").data.X.tolist() == [[1.234], [1.234]]
    assert read("d.xlsx", content, decimal="point").data.X.tolist() == [[1.234], [1234]]


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_columns_are_called_by_their_indices(read, zero_based):
    rng, buffer = np.random.default_rng(0), io.BytesIO()
    points, y = rng.integers(-1, 2, (30, 4)) / 4, rng.choice([-1, 1], 30)
    dump_svmlight_file(points, y, buffer, zero_based=zero_based, comment="made up")
    data = read("d.svm.bz2", bz2.compress(buffer.getvalue()), label=None).data
    assert np.array_equal(data.X, points) and data.y.tolist() == y.tolist()
    assert data.columns == list("0123" if zero_based else "1234")


def test_libsvm_indices_that_never_occur_take_no_room(read):
    data = read("d.libsvm", "+1 2000000000:3\n-1 7:2\n1\n", label=None).data
    assert (data.X.tolist(), data.y.tolist()) == ([[0, 3], [2, 0], [0, 0]], [1, -1, 1])


LARGE = {
    "d.csv.gz": gzip.compress(bytes(10**6 + 1)),
    "d.zip": zipped({"d.csv": bytes(10**6 + 1)}),
    "bomb.xlsx": zipped({"xl/sharedStrings.xml": bytes(10**6 + 1)}),
    "wide.xlsx": workbook(s=[{"XFD": 1}] * 10),
    "d.libsvm": "".join(f"{row % 2} {row}:1\n" for row in range(400)),
    "d.arff": "@relation r\n" + "@attribute a real\n" * 400 + "@data\n" + "{}\n" * 400,
}


@pytest.mark.parametrize("name", LARGE)
def test_what_unpacks_past_the_limit_is_refused(read, name):
    with pytest.raises(TooLargeError) as caught:
        read(name, LARGE[name], label=None)
    assert caught.value.argument == "max_bytes"


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("d.xlsx", "openpyxl", "excel"), ("d.arff", "arff", "arff")]
)
def test_a_missing_library_gives_the_install_command(read, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        read(name, SAME[name])


@pytest.mark.parametrize("name", ["d.arff", "d.xlsx", "d.csv.gz", "text.zip", "write.table.txt"])
def test_damaged_files_raise_only_value_error(read, name):
    rng, content = np.random.default_rng(0), SAME[name]
    for _ in range(60):
        damaged = bytearray(content.encode() if isinstance(content, str) else content)
        for at in rng.integers(len(damaged), size=2):
            damaged[at] = rng.choice(list(b",{}'\"\n\t %@?\\9"))
        try:
            assert np.isfinite(read(name, bytes(damaged)).data.X).all()
        except ValueError as error:
            assert type(error) in (ValueError, MendableError, TooLargeError)
