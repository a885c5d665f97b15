"""Jobs that are mostly a search for close pairs: on the CPU, on a GPU, and in ``predict``."""

from functools import partial
from importlib.util import find_spec

import numpy as np

import advtv_cvx as atv
from benchmarks import baselines
from benchmarks.workloads import Side, Workload, on_samples, ours
from problems import mnist

N_TRAINING, N_QUERIES = 10_000, 450
CHUNK = 50_000  # rows that are drawn at once


def gaussian(n, n_classes):
    """No direction matters more than another."""
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, 256)), rng.integers(n_classes, size=n), 9.4


def embeddings(n, dimension, n_classes, eps=0.45):
    """Unit vectors around a centre for each class, with variances that fall as 1, 1/2, 1/3, ..."""
    rng = np.random.default_rng(0)
    y, centres = rng.integers(n_classes, size=n), rng.standard_normal((n_classes, dimension))
    X = np.empty((n, dimension), dtype=np.float32)
    for start in range(0, n, CHUNK):
        labels = y[start : start + CHUNK]
        rows = 0.6 * centres[labels] + rng.standard_normal((len(labels), dimension))
        rows /= np.sqrt(np.arange(1, dimension + 1))
        X[start : start + CHUNK] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return X, y, eps


def embeddings_for_gpu(*size):
    if find_spec("torch") is None:
        raise OSError("it needs the 'torch' extra, and a GPU")
    import torch

    if not torch.cuda.is_available():
        raise OSError("PyTorch finds no GPU")
    return embeddings(*size)


def _training_and_queries(classes):
    X, y = mnist.arrays(classes, (N_TRAINING + N_QUERIES) // len(classes))
    queries, training = np.split(np.random.default_rng(0).permutation(len(X)), [N_QUERIES])
    return X[training], y[training], X[queries]


def our_model(classes, eps, is_estimator):
    X, y, queries = _training_and_queries(classes)
    model = (
        atv.RobustClassifier(eps).fit(X, y) if is_estimator else on_samples(X, y, eps).classifier
    )
    return model, queries


def nearest_neighbour(classes):
    from sklearn.neighbors import KNeighborsClassifier

    X, y, queries = _training_and_queries(classes)
    return KNeighborsClassifier(1, n_jobs=-1).fit(X, y), queries


def predict(model, queries):
    model.predict(queries)


def against_faiss(key, title, arrays, warm_up, speedup):
    faiss = Side("FAISS, only listing the close pairs", arrays, baselines.pairs_alone, warm_up)
    return Workload(key, title, ours(arrays, on_samples, warm_up), (faiss,), speedup)


def predicting(key, title, classes, eps, *, is_estimator=False):
    return Workload(
        key,
        f"Predicting {N_QUERIES} MNIST images from {N_TRAINING:,}, with {title}",
        ours(partial(our_model, classes, eps, is_estimator), predict),
        (Side("scikit-learn's nearest neighbour", partial(nearest_neighbour, classes), predict),),
        1,
    )


few_embeddings = partial(embeddings, 20_000, 384, 100)
many_embeddings = partial(embeddings_for_gpu, 200_000, 384, 100)
all_digits = tuple(range(10))

WORKLOADS = [
    *(
        against_faiss(
            f"flat{n_classes}",
            f"30,000 Gaussian points in 256 dimensions, {n_classes} classes, eps 9.4",
            partial(gaussian, 30_000, n_classes),
            partial(gaussian, 10_000, n_classes),
            1,
        )
        for n_classes in (2, 10)
    ),
    against_faiss(
        "embeddings",
        "60,000 embeddings in 384 dimensions, 100 classes, eps 0.45",
        partial(embeddings, 60_000, 384, 100),
        few_embeddings,
        3,
    ),
    predicting("predict2", "a hard classifier of two classes", (3, 7), 3.0),
    predicting("predict10", "a soft classifier of ten classes", all_digits, 2.5),
    predicting(
        "predict-estimator",
        "a `RobustClassifier` of ten classes",
        all_digits,
        2.5,
        is_estimator=True,
    ),
    Workload(
        "gpu200k",
        "200,000 embeddings in 384 dimensions, 100 classes, on a GPU",
        ours(many_embeddings, on_samples, few_embeddings, device="cuda"),
        (Side("ours on the CPU", many_embeddings, on_samples, few_embeddings, patience=200),),
        5,
    ),
    Workload(
        "gpu1m",
        "A million embeddings in 384 dimensions, 1,000 classes, on a GPU, within 60 s",
        ours(
            partial(embeddings_for_gpu, 1_000_000, 384, 1000),
            on_samples,
            few_embeddings,
            device="cuda",
            time_limit=60,
        ),
    ),
]
