"""Frames, series and tensors of any library mean what the same NumPy arrays do."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

import advtv_cvx as atv


class Tensor:
    """Like PyTorch's: it converts to an array unless it requires grad, and has its own dtypes."""

    dtype = object()

    def __init__(self, values, requires_grad=False):
        self.values, self.requires_grad = np.asarray(values), requires_grad
        self.shape = self.values.shape

    def __len__(self):
        return len(self.values)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Use tensor.detach().numpy() instead.")
        return np.asarray(self.values, dtype)


def arrow_backed(values):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values)))


VECTORS = {
    "tensor": Tensor,
    "pandas": lambda values: pd.Series(values, index=np.arange(len(values))[::-1]),
    "category": lambda values: pd.Series(values).astype("category"),
    "categorical": pd.Categorical,
    "nullable": lambda values: pd.Series(pd.array(values)),
    "nullable array": pd.array,
    "index": lambda values: pd.Index(pd.array(values)),
    "arrow-backed": arrow_backed,
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked": lambda values: pa.chunked_array([values]),
    "dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
}
FRAMES = {
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame({k: pd.array(v) for k, v in columns.items()}),
    "arrow-backed": lambda columns: pd.DataFrame({k: arrow_backed(v) for k, v in columns.items()}),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}
LABELS = [[7, 3, 7], [True, False, True], [2**60 + 1, 2**60, 2**60 + 1], ["b", "a", "b"]]
FLOAT32, FLOAT64 = 2.0**-23, 2.0**-52


def kinds(table):
    return pytest.mark.parametrize("kind", table.values(), ids=table)


@kinds(VECTORS)
@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_labels_of_any_kind(kind, labels):
    given = np.array(labels)
    data = atv.Samples([0, 1, 2], kind(given))
    assert data.y.tolist() == labels and data.classes.dtype.kind == given.dtype.kind
    assert atv.Grid(np.eye(2), classes=kind(given[:2])).classes.tolist() == labels[:2]
    model = atv.RobustClassifier().fit([[0], [1], [2]], kind(given))
    assert model.predict([[0], [1], [2]]).tolist() == labels


@pytest.mark.parametrize(
    "labels",
    [
        [2**63 + 1, 2**63, -1],
        [2**53 + 1, 2**53, 0.5],
        [np.int64(2**53 + 1), np.float64(2**53), 0.5],
        ["a", "a\0", "b"],
        pl.Series([2**100 + 1, 2**100, 0], dtype=pl.Int128),
    ],
)
def test_labels_never_merge(labels):
    assert len(atv.Samples([0, 1, 2], labels).classes) == 3
    assert len(set(atv.Grid(np.eye(3), classes=labels).classes.tolist())) == 3


@kinds(VECTORS)
def test_numbers_of_any_kind(kind):
    x = np.float32([0.1, 0.4])
    data = atv.Samples(kind(x), [0, 1], weights=kind(np.array([1, 3])))
    is_categorical = kind in (VECTORS["category"], VECTORS["categorical"], VECTORS["dictionary"])
    assert data.to_frame()[0].tolist() == x.tolist() and bool(data.categories) == is_categorical
    assert data.precisions.tolist() == [0 if is_categorical else FLOAT32]
    assert data.weights.tolist() == [0.25, 0.75]
    assert np.array_equal(data.query(kind(x)), data.X)
    numeric = atv.AdversarialTraining(atv.Samples(x, [0, 1]), atv.Ball(0.1))
    assert numeric.solve().classifier.predict(kind(x)).tolist() == [0, 1]


@kinds(FRAMES)
def test_frames_keep_names_and_dtypes(kind):
    columns = {"a": np.float32([0.1, 0.4]), "b": np.array([0.1, 0.2]), "c": np.array([1, 2])}
    data = atv.Samples(kind(columns), kind({"y": np.array([5, 4])}))
    assert data.columns == ["a", "b", "c"] and data.y.tolist() == [5, 4]
    assert data.precisions.tolist() == [FLOAT32, FLOAT64, 0]
    assert np.array_equal(data.X, np.column_stack(list(columns.values())))
    distances = kind({"a": np.float32([0, 0.1]), "b": np.float32([0.1, 0])})
    assert atv.MetricSpace(distances, np.eye(2)).precision == FLOAT32


@pytest.mark.parametrize("kind", [k for k in VECTORS if k not in ("tensor", "chunked")])
@pytest.mark.parametrize("present", [1, True, 0.5])
def test_missing_values_are_named(kind, present):
    gappy = VECTORS[kind]([present, None])
    with pytest.raises(ValueError, match="y has missing labels in row 1"):
        atv.Samples([0, 1], gappy)
    with pytest.raises(ValueError, match="classes has missing labels in row 1"):
        atv.Grid(np.eye(2), classes=gappy)
    with pytest.raises(ValueError, match=r"X has .*missing values in row 1"):
        atv.Samples(gappy, [0, 1])
    with pytest.raises(ValueError, match=r"weights has .*missing values in row 1"):
        atv.Samples([0, 1], [0, 1], gappy)


@kinds(FRAMES)
def test_bad_frames_are_named(kind):
    with pytest.raises(ValueError, match="missing values in row 0"):
        atv.Samples(kind({"a": [0, 1], "b": [None, True]}), [0, 1])
    with pytest.raises(ValueError, match=r"Column 'a' of X has integers beyond 2\^53"):
        atv.Samples(kind({"a": [0, 2**53 + 1]}), [0, 1])


def test_a_tensor_that_requires_grad_is_refused_with_the_way_out():
    with pytest.raises(TypeError, match=r"X .*detach"):
        atv.Samples(Tensor([0.0, 1.0], requires_grad=True), [0, 1])


CORNERS = {"a": np.array([0.0, 4.0]), "b": np.array([4.0, 0.0])}
EXCHANGED = {"b": CORNERS["b"], "a": CORNERS["a"]}


@pytest.fixture(params=["samples", "grid"])
def corners(request):
    samples = atv.Samples(pa.table(CORNERS), [0, 1])
    return samples if request.param == "samples" else atv.Grid.from_samples(samples, 8)


@kinds(FRAMES)
def test_predict_goes_by_column_name(corners, kind):
    classifier = atv.AdversarialTraining(corners, atv.Ball(1)).solve().classifier
    assert classifier.predict(kind(EXCHANGED)).tolist() == [0, 1]
    with pytest.raises(ValueError, match="has the columns"):
        classifier.predict(kind({"a": [0.0], "c": [4.0]}))


def test_one_row_of_a_frame_goes_by_name(corners):
    classifier = atv.AdversarialTraining(corners, atv.Ball(1)).solve().classifier
    assert classifier.predict(pd.DataFrame(EXCHANGED).iloc[0]).tolist() == [0]
    assert classifier.predict(pd.Series([4.0, 0.0])).tolist() == [1]
    with pytest.raises(ValueError, match="has the columns"):
        classifier.predict(pd.Series([0, 4, 4], index=["a", "b", "b"]))


def test_models_get_their_columns_by_name(corners):
    model = LogisticRegression().fit(pd.DataFrame(EXCHANGED), [0, 1])
    solution = atv.AdversarialTraining(corners, atv.Ball(1)).solve()
    assert atv.linear_robust_error(model, corners, atv.Ball(1)) == 0
    assert atv.attack_error(model, solution) == 0


def test_the_estimator_never_mistakes_columns():
    numbered = pd.DataFrame(CORNERS).rename(columns={"a": 0, "b": 1})
    model = atv.RobustClassifier().fit(numbered, [0, 1])
    assert model.predict(numbered[[1, 0]]).tolist() == [0, 1]
    for kind in (pd.DataFrame, pl.DataFrame):
        with pytest.raises(ValueError, match="same order"):
            model.fit(kind(CORNERS), [0, 1]).predict(kind(EXCHANGED))
    assert model.fit(pa.table(CORNERS), [0, 1]).solution_.statement.space.data.columns == ["a", "b"]


def test_plain_arrays_need_no_frame_library():
    code = "import sys, advtv_cvx as a; a.Samples([0, 1], [0, 1]); print('narwhals' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
