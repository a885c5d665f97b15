"""A file keeps the form in which samples were passed."""

import json

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx.results.files.codecs.base import Arrays
from advtv_cvx.results.files.codecs.data_kinds import data_difference, decode_data, encode_data

TABLE = pd.DataFrame(
    {
        "n": np.uint8([1, 5, 9]),
        "job": ["b", "a\0", "b"],
        "size": pd.Categorical([30, 10, 30], [30, 20, 10], ordered=True),
        "owns": [True, False, True],
    },
    index=[7, 8, 9],
)
Y = [0, 1, 0]
DAYS = pd.DatetimeIndex(["2020-01-01", None, "2020-01-01"], name="day")
INDEXES = {
    "default": pd.RangeIndex(3),
    "named": pd.RangeIndex(3, name="id"),
    "steps": pd.RangeIndex(9, 0, -3),
    "large": pd.Index([2**63 + 1, 2**63, 0]),
    "floats": pd.Index([0.5, np.nan, np.inf]),
    "text": pd.Index(["a", "1", "a"], name=("x", 1)),
    "mixed": pd.Index(["a", 1, None]),
    "dates": DAYS,
    "utc": DAYS.tz_localize("UTC"),
    "durations": DAYS - DAYS[0],
    "levels": pd.MultiIndex.from_arrays([["a", "a", "b"], DAYS, [1, 2, 3]]),
}


def encoded(data):
    arrays = Arrays()
    return json.loads(json.dumps(encode_data(data, arrays), allow_nan=False)), arrays


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_columns_and_index_come_back(index, tmp_path):
    X = TABLE[["n", "owns"]].set_axis(index)
    atv.AdversarialTraining(atv.Samples(X, Y), atv.Ball(1)).solve().save(tmp_path / "file")
    pd.testing.assert_frame_equal(atv.load(tmp_path / "file").statement.space.data.to_frame(), X)


def test_categories_and_image_shape_come_back():
    pd.testing.assert_frame_equal(decode_data(*encoded(atv.Samples(TABLE, Y))).to_frame(), TABLE)
    assert decode_data(*encoded(atv.Samples(np.ones((3, 4, 2)), Y))).image_shape == (4, 2)


def test_categories_that_become_text_are_still_known():
    X = pd.DataFrame({"band": pd.cut([9, 1, 5], [0, 4, 10])})
    loaded = decode_data(*encoded(atv.Samples(X, Y)))
    assert loaded.query(X).tolist() == [[1], [0], [1]]
    assert data_difference(loaded, atv.Samples(X, Y)) is None


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"job": pd.Categorical(TABLE["job"], ["z", "b", "a\0"])}, "None"),
        ({"size": pd.Categorical([30, 10, 30])}, "None"),
        ({"job": ["c", "a\0", "c"]}, "the coordinates differ, first at index [0, 1]"),
        ({"job": [1, 0, 1]}, "the kinds of column"),
        ({"n": pd.Categorical([1, 5, 9], range(10))}, "the kinds of column"),
    ],
    ids=range(5),
)
def test_categories_are_compared_by_value(change, difference):
    stored = decode_data(*encoded(atv.Samples(TABLE, Y)))
    found = data_difference(stored, atv.Samples(TABLE.assign(**change), Y))
    assert str(found).startswith(difference)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"categories": {"1": ["a", "a"], "2": [1, 2, 3]}}, "distinct"),
        ({"categories": {"1": ["a", ["b"]], "2": [1, 2, 3]}}, "distinct"),
        ({"categories": {"1": ["a"], "2": [1, 2, 3]}}, "of no category"),
        ({"categories": {"1": ["a", "b"]}}, "Just the categorical"),
        ({"precision": ["int", "float16", "int", "int"]}, "not rounded"),
        ({"dtypes": ["object", "text", "ordered", "bool"]}, "known dtype"),
        ({"dtypes": ["uint8"]}, "known dtype"),
        ({"image_shape": [-2, -2]}, "image shape"),
        ({"image_shape": [2, 3]}, "image shape"),
        ({"index": [{"name": None, "values": ["a"]}]}, "one entry for each row"),
    ],
    ids=range(10),
)
def test_a_form_that_does_not_fit_is_refused(change, message):
    header, arrays = encoded(atv.Samples(TABLE, Y))
    with pytest.raises(ValueError, match=message):
        decode_data(header | change, arrays)


def test_columns_are_compared_by_name():
    stored = decode_data(*encoded(atv.Samples(TABLE, Y)))
    assert data_difference(stored, atv.Samples(TABLE[["job", "size", "owns", "n"]], Y)) is None
    swapped = TABLE.rename(columns={"n": "owns", "owns": "n"})
    assert "coordinates differ" in data_difference(stored, atv.Samples(swapped, Y))
    renamed = atv.Samples(TABLE.rename(columns={"n": "m"}), Y)
    assert "has the columns" in data_difference(stored, renamed)
    assert data_difference(stored, renamed, by_name=False) is None
    for numbers in (range(4), list("1234")):
        assert data_difference(stored, atv.Samples(TABLE.set_axis(numbers, axis=1), Y)) is None


def test_a_grids_axes_are_compared_by_name():
    def grid(masses, spacing, names):
        data = atv.Grid(masses, spacing)
        data.columns = list(names)
        return data

    masses = np.arange(48).reshape(2, 2, 3, 4)
    stored, turned = grid(masses, [1, 2, 3], "abc"), masses.transpose(0, 2, 3, 1)
    assert data_difference(stored, grid(turned, [2, 3, 1], "bca")) is None
    assert data_difference(stored, grid(masses, [1, 2, 3], "bca"))
