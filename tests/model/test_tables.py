"""Samples with text, categories, booleans or images, and queries in the same form."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import advtv_cvx as atv
from tests.model.test_frames import FRAMES, VECTORS, kinds

TABLE = {
    "age": [30, 41, 52],
    "job": ["cook", "actor", "cook"],
    "zip": ["10", "010", "9"],
    "owns": [True, False, True],
    "debt": [0.5, 1.5, 2.5],
}
ROWS = [list(row) for row in zip(*TABLE.values(), strict=True)]
CODED = [[30, 1, 1, 1, 0.5], [41, 0, 0, 0, 1.5], [52, 1, 2, 1, 2.5]]
Y = [0, 1, 0]
TABLES = {name: lambda kind=kind: kind(TABLE) for name, kind in FRAMES.items()} | {
    "rows": lambda: ROWS,
    "objects": lambda: np.array(ROWS, dtype=object),
    "object frame": lambda: pd.DataFrame(TABLE, dtype=object),
    "pandas categories": lambda: pd.DataFrame(TABLE).astype({"job": "category"}),
    "polars categories": lambda: pl.DataFrame(TABLE).cast(
        {"job": pl.Categorical, "zip": pl.Categorical}
    ),
    "enum": lambda: pl.DataFrame(TABLE).cast({"job": pl.Enum(["actor", "cook"])}),
    "dictionary": lambda: pa.table(TABLE | {"job": pa.array(TABLE["job"]).dictionary_encode()}),
}


@pytest.fixture
def data():
    return atv.Samples(pd.DataFrame(TABLE), Y)


@kinds(TABLES)
def test_tables_of_any_kind(kind, data):
    own = atv.Samples(kind(), Y)
    assert own.X.tolist() == CODED and own.precisions.tolist() == [0, 0, 0, 0, 2.0**-52]
    categories = {at: values.tolist() for at, values in own.categories.items()}
    assert categories == {1: ["actor", "cook"], 2: ["010", "10", "9"]}
    assert repr(own.to_frame().to_numpy().tolist()) == repr(ROWS)
    assert data.query(kind()).tolist() == CODED


@pytest.mark.parametrize("dtype", ["U", "S", "T", "O"])
def test_arrays_of_text(dtype):
    data = atv.Samples(np.array([["b", "1"], ["a", "1.0"]], dtype=dtype), [0, 1])
    assert data.X.tolist() == [[1, 0], [0, 1]]
    assert data.query(["a", "1"]).tolist() == [[0, 0]]


def test_texts_never_merge():
    texts = ["a", "a\0", "a\0b", "A", "", "nan", "\ud800"]
    assert atv.Samples(texts, range(7)).categories[0].tolist() == sorted(texts)


def test_a_frame_comes_back_as_it_was():
    frame = pd.DataFrame(TABLE).astype({"age": "uint8", "debt": "float32"})
    frame["size"] = pd.Categorical(["S", "L", "S"], ["S", "M", "L"], ordered=True)
    frame["band"] = pd.cut([1, 5, 9], [0, 4, 10])
    frame["code"] = pd.Categorical([2**60 + 1, 2**60, 7])
    frame.index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 0)], names=["x", "y"])
    data = atv.Samples(frame, Y)
    pd.testing.assert_frame_equal(data.to_frame(), frame)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(data)).to_frame(), frame)
    assert np.array_equal(data.query(frame), data.X)


@pytest.mark.parametrize("value", [0.5, -1, 256, 1e30])
def test_values_that_do_not_fit_their_dtype_stay_floats(value):
    data = atv.Samples(pd.DataFrame({"n": np.uint8([1]), "b": [True]}), [0])
    assert data.to_frame([[value, value]]).to_numpy().tolist() == [[value, value]]


@pytest.mark.parametrize("code", [-1, 0.5, 2])
def test_only_codes_are_decoded(data, code):
    with pytest.raises(ValueError, match="'job' of X has a code that is of no category, in row 0"):
        data.to_frame([[30, code, 0, 1, 0.5]])


def test_queries_go_by_name_and_value(data):
    frame = pd.DataFrame(TABLE).iloc[:, ::-1]
    frame["job"] = pd.Categorical(TABLE["job"], ["zookeeper", "cook", "actor"])
    assert data.query(frame).tolist() == CODED
    assert data.query(frame.iloc[2]).tolist() == data.query(ROWS[2]).tolist() == [CODED[2]]
    assert data.query(frame.iloc[:0]).shape == (0, 5)


def test_unseen_categories_get_codes_of_their_own(data):
    codes = data.query([[30, job, "9", True, 0.5] for job in ["b", "cook", "a", "b"]])[:, 1]
    assert codes[1] == 1 and codes[0] == codes[3] and len({0, *codes}) == 4


def test_numbers_in_a_query_are_values_and_not_codes():
    data = atv.Samples(pd.DataFrame({"c": pd.Categorical([5, 1, 0], [5, 1, 0])}), Y)
    assert data.query([0, 1.0, 5, 2]).tolist() == [[2], [1], [0], [3]]
    with pytest.raises(ValueError, match="'c' of X holds '5', but the data had numbers"):
        data.query(["5"])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (CODED, "'job' of X holds 0.0, but the data had text there, such as 'actor'"),
        (["30", "cook", "9", True, 0.5], "'age' of X holds '30', but the data had numbers"),
        (ROWS[0][:4], "X has 4 columns, but the data had 5"),
        (pd.DataFrame(TABLE | {"job": ["cook", None, "cook"]}), "'job' of X has missing.* row 1"),
        (np.zeros((2, 5, 1)), "had rows of 5 columns"),
    ],
    ids=range(5),
)
def test_bad_queries_are_named(data, query, message):
    with pytest.raises(ValueError, match=message):
        data.query(query)


@pytest.mark.parametrize("kind", [k for k in VECTORS if k not in ("tensor", "chunked")])
def test_missing_text_is_named(kind):
    with pytest.raises(ValueError, match="Column 0 of X has missing values in row 1"):
        atv.Samples(VECTORS[kind](["a", None]), [0, 1])


@kinds(FRAMES)
@pytest.mark.parametrize("present", ["a", 0.5], ids=["text", "number"])
def test_gaps_are_named_by_column(kind, present):
    with pytest.raises(ValueError, match=r"Column 'b' of X has .*missing values in row 1"):
        atv.Samples(kind({"a": [0, 1], "b": [present, None]}), [0, 1])


@pytest.mark.parametrize(("cells", "odd"), [([1, "?", 3], r"'\?'"), (["a", 2, "c"], "2")], ids=str)
def test_text_among_numbers_is_named(cells, odd):
    with pytest.raises(ValueError, match=f"Column 1 of X mixes text.*row 1, such as {odd}"):
        atv.Samples([[0, cell] for cell in cells], Y)


@kinds(FRAMES)
@pytest.mark.parametrize(
    "time",
    [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), datetime.timedelta(1)],
    ids=["date", "datetime", "duration"],
)
def test_dates_and_durations_are_named(kind, time):
    with pytest.raises(TypeError, match="Column 'when' of X holds dates"):
        atv.Samples(kind({"a": [0], "when": [time]}), [0])


def test_codes_are_never_shown_as_values(data):
    assert [feature.name for feature in data.feature_ranges()] == ["age", "owns", "debt"]
    record = json.loads(json.dumps(data.record()))
    assert record["ranges"] == [[30, 52], None, None, [0, 1], [0.5, 2.5]]
    assert record["categories"] == [None, ["actor", "cook"], ["010", "10", "9"], None, None]
    assert data.some_rows(2) is None and not atv.Samples(["a", "b"], [0, 1]).is_drawable
    with pytest.raises(ValueError, match=r"Grid\.from_samples needs numbers.*'job', 'zip'"):
        atv.Grid.from_samples(data, 2)


@pytest.mark.parametrize(
    "shape", [(2, 3), (4, 2, 3), (3, 4, 2), (1, 6), (6, 1), (2, 2, 2, 3)], ids=str
)
def test_images_are_flattened(shape):
    flat = np.arange(2 * np.prod(shape), dtype=np.uint8).reshape(2, -1)
    images = flat.reshape(2, *shape)
    data = atv.Samples(np.asfortranarray(images), [0, 1])
    assert data.image_shape == shape and np.array_equal(data.X, flat)
    classifier = atv.AdversarialTraining(data, atv.Ball(1)).solve().classifier
    assert classifier.predict(images).tolist() == classifier.predict(flat).tolist() == [0, 1]
    assert classifier.predict(images[1]).tolist() == classifier.predict(flat[1]).tolist() == [1]
    with pytest.raises(ValueError, match="the data had images of shape"):
        classifier.predict(np.moveaxis(images, -1, 1))
