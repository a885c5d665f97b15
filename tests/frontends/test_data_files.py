"""Files as people save them give the clean answer, or a message with the cause and the option."""

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx.frontends.readers.datasets import read_dataset
from advtv_cvx.frontends.readers.findings import MendableError
from advtv_cvx.frontends.readers.reading import Reading

CLEAN = "a,b,kind\n0.1,2,cat\n0.4,3,dog\n1.25,5,cat\n-7.5,2,dog\n"
X, Y = [[0.1, 2], [0.4, 3], [1.25, 5], [-7.5, 2]], ["cat", "dog", "cat", "dog"]
BODY = CLEAN.partition("\n")[2]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def prefixed(name):
    return "".join(
        f"{n}," + row for n, row in zip([name, *"0123"], CLEAN.splitlines(True), strict=True)
    )


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, Reading(**{"label": "kind"} | options)).data

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "Animals, by kind\nkind,,\n\n" + CLEAN,
        CLEAN.replace(",", " , ").replace("\n", " \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("0.1", '"1E-1"').replace("-7", "\u22127"),
        CLEAN.replace("0.1", '"0,1"')
        .replace("0.4", '"0,4"')
        .replace("1.25", '"1,25"')
        .replace("-7.5", '"-7,5"'),
    ],
)
def test_variations_give_the_clean_data(read, text):
    data = read(text)
    assert (data.X.tolist(), data.y.tolist(), data.columns) == (X, Y, ["a", "b"])


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (
            CLEAN + ",1,cat\n",
            "'a' has missing values in line 6.*--drop-missing",
            {"drop_missing": True},
        ),
        (CLEAN + "1,1,\n", "'kind' has missing.*line 6", {"drop_missing": True}),
        (CLEAN + "1,1,NA\n", "'NA' in line 6.*--classes", {"classes": ("cat,dog",)}),
        (prefixed("c").replace("\n0,", "\nx,"), "'c' holds 'x' in line 2", {"drop": ("c",)}),
        (CLEAN.replace("2,dog", "2,Dog"), "--merge-labels", {"merge_labels": True}),
        (CLEAN.replace("2,dog", "2,\uff44og."), "--merge-labels", {"merge_labels": True}),
        (prefixed("").replace("\n3,", "\n2,"), "row index.*--drop '1'", {"drop": ("1",)}),
        (prefixed("Unnamed: 0"), "row index", {"columns": ("a,b",)}),
        (prefixed("patient_id"), "an ID.*--keep", {"drop": ("patient_id",)}),
        (CLEAN + "1,2,Total\n", "summary row.*--classes", {"classes": ("cat,dog",)}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CLEAN.replace(",", ":"), "--delimiter", {"delimiter": ":"}),
        (BODY, "--no-header", {"no_header": True, "label": "3"}),
        (CLEAN + "1,2\n", "Line 6 has 2 cells", None),
        (CLEAN.replace("3,dog", '3,"dog'), "quote on line 3", None),
        (CLEAN + "inf,1,cat\n", "infinite in line 6", None),
        (CLEAN + "1_0,1,cat\n", "not a number", None),
        (EUROPEAN + "1.5;1;cat\n", "mix decimal marks", None),
        (CLEAN.replace("a,b", "a,a"), "Two columns", None),
        ("a,b,kind\n", "no rows", None),
        ("", "no rows", None),
    ],
)
def test_trouble_is_named_and_the_remedy_works(read, text, message, remedy):
    with pytest.raises(ValueError, match=message):
        read(text)
    if remedy:
        data = read(text, **remedy)
        assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,250", 1250, 1.25), ("1.250", 1.25, 1250)])
def test_thousands_are_not_guessed(read, cell, point, comma):
    text = f"a;kind\n{cell};x\n7;y\n"
    with pytest.raises(ValueError, match="--decimal"):
        read(text)
    assert [read(text, decimal=mark).X[0, 0] for mark in ("point", "comma")] == [point, comma]


def test_continuous_labels_and_running_numbers(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"n": rng.permutation(30), "a": rng.random(30), "kind": [0, 1] * 15})
    with pytest.raises(ValueError, match="'n' looks like a row index"):
        read(frame.to_csv(index=False))
    with pytest.raises(ValueError, match="continuous"):
        read(frame.to_csv(index=False), label="a", drop=("n",))
    data = read(frame.to_csv(index=False), keep=("n",))
    assert np.array_equal(data.X, frame[["n", "a"]])  # to the last bit
    assert data.precisions.tolist() == [0, 2.0**-52]


def test_classes_and_weights(read):
    data = read("a,w,kind\n1,1,3.0\n2,3,7\n?,1,5\n", classes=("3,7",), weights="w")
    assert (data.y.tolist(), data.weights.tolist()) == ([3, 7], [0.25, 0.75])


@pytest.mark.parametrize(("scale", "gap"), [("standard", 2), ("range", 1), (8.0, 0.5)])
def test_scaling(read, scale, gap):
    data = read("a,b,kind\n1,0.1,x\n5,0.1,y\n", scale=scale)
    assert (data.X[1] - data.X[0]).tolist() == [gap, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scaling_keeps_ties(tmp_path, dtype):
    # The middle points are 0.3 apart, which is a tenth of the range, until they are rounded.
    np.savez(tmp_path / "d.npz", X=np.array([100, 101.1, 101.4, 103], dtype), y=[0, 0, 1, 1])
    data = read_dataset(tmp_path / "d.npz", Reading(scale="range")).data
    for closed, risk in ((True, 0.25), (False, 0)):
        solution = atv.AdversarialTraining(data, atv.Ball(0.05, closed=closed)).solve()
        assert solution.upper == pytest.approx(risk, abs=1e-6)


def test_parquet_keeps_dtypes_and_drops_the_index(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"], index=[9, 4, 7, 1]).astype({"a": "f4", "b": "i8"})
    frame.assign(kind=pd.Categorical(Y)).to_parquet(tmp_path / "d.parquet")
    data = read_dataset(tmp_path / "d.parquet", Reading("kind")).data
    assert np.array_equal(data.X, frame) and data.y.tolist() == Y
    assert data.precisions.tolist() == [2.0**-23, 0]


def test_npz_images_grids_and_no_pickle(tmp_path):
    path = tmp_path / "d.npz"
    np.savez(path, X=np.arange(8, dtype=np.uint8).reshape(2, 2, 2), y=["p", "q"], weights=[1, 3])
    data = read_dataset(path, Reading()).data
    assert data.X.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]] and data.weights[1] == 0.75
    np.savez_compressed(path, densities=np.eye(3), spacing=0.5, classes=list("pqr"))
    grid = read_dataset(path, Reading(classes=("p,r",))).data
    assert grid.masses.tolist() == [[0.5, 0, 0], [0, 0, 0.5]] and grid.spacing == [0.5]
    with pytest.raises(ValueError, match="--scale is for samples"):
        read_dataset(path, Reading(scale=2.0))
    np.savez(path, X=X, y=np.array(Y, dtype=object))
    with pytest.raises(ValueError, match="'y' holds pickled"):
        read_dataset(path, Reading())


def test_damaged_text_raises_only_value_error(read):
    rng = np.random.default_rng(0)
    for _ in range(300):
        text = list(CLEAN)
        for at in rng.integers(len(text), size=3):
            text[at] = rng.choice([*',;"\n\r\t .-e9\0é', ""])
        try:
            assert np.isfinite(read("".join(text)).X).all()
        except ValueError as error:
            assert type(error) in (ValueError, MendableError)


@pytest.fixture(params=["csv", "parquet", "npz"])
def read_labels(request, tmp_path):
    """The labels that are read from a file of each format, whose rows in ``gaps`` lack a value."""

    def read_labels(labels, gaps=(), **options):
        path = tmp_path / f"data.{request.param}"
        x = [np.nan if row in gaps else row / 2 for row in range(len(labels))]
        frame = pd.DataFrame({"x": x, "y": labels})
        if request.param == "npz":
            np.savez(path, X=x, y=labels)
        elif request.param == "parquet":
            frame.to_parquet(path)
        else:
            frame.to_csv(path, index=False, na_rep="?")
        return read_dataset(path, Reading("y", **options)).data.y.tolist()

    return read_labels


def test_plus_and_minus_are_classes(read_labels):
    assert read_labels(list("+-+-")) == list("+-+-")
    assert read_labels(list("+-+-"), gaps=[2], drop_missing=True) == list("+--")
    assert read_labels(["None", "Some"], drop_missing=True) == ["None", "Some"]


@pytest.mark.parametrize("word", ["NA", "?", ".", "-", "null", "nan"])
@pytest.mark.parametrize("merge", [False, True])
def test_a_label_that_looks_missing_is_never_dropped_unasked(read_labels, word, merge):
    labels = ["1", "2", word, word, "", ""]
    options = {"gaps": [3], "drop_missing": True, "merge_labels": merge}
    with pytest.raises(ValueError, match=r"could be a class or a missing value.*--classes"):
        read_labels(labels, **options)
    assert read_labels(labels, classes=(f"1,2,{word}",), **options) == ["1", "2", word]
    assert read_labels(labels, classes=("1,2",), **options) == [1, 2]


@pytest.mark.parametrize(
    ("first", "second"), [("1.1", "1.10"), ("1", "01"), ("1000", "1e3"), ("0", "-0"), ("1", "1.0")]
)
def test_spellings_of_one_number_merge_only_when_asked(read_labels, first, second):
    labels = [first, second, first, "7"]
    with pytest.raises(ValueError, match=r"--merge-labels.*--classes"):
        read_labels(labels)
    assert read_labels(labels, classes=(f"{first},{second},7",)) == labels
    assert read_labels(labels, classes=(f"{second},7",)) == [float(second), 7]
    assert read_labels(labels, merge_labels=True) == [float(first)] * 3 + [7]
    with pytest.raises(ValueError, match="could be any of"):
        read_labels(labels, classes=(f"{float(first):.5f},7",))


def test_numbers_that_floats_would_merge_stay_apart(read_labels, tmp_path):
    labels = ["0.1", "0.10000000000000000001"]
    assert read_labels(labels) == labels
    codes = [2**60, 2**60 + 1]
    frame = pd.DataFrame({"x": [0.5, 1, 2], "y": pd.array([*codes, None], dtype="Int64")})
    frame.to_parquet(tmp_path / "codes.parquet")
    data = read_dataset(tmp_path / "codes.parquet", Reading("y", drop_missing=True)).data
    assert data.y.tolist() == codes


@pytest.mark.parametrize("labels", [list("abcc"), [1, 2, 3, 3]])
def test_dropping_rows_never_removes_a_whole_class(read_labels, labels):
    options = {"gaps": [2, 3], "drop_missing": True}
    for classes in ((), tuple(map(str, labels))):
        with pytest.raises(ValueError, match=rf"whole class '{labels[2]}'.*--classes"):
            read_labels(labels, classes=classes, **options)
    assert read_labels(labels, classes=tuple(map(str, labels[:2])), **options) == labels[:2]
