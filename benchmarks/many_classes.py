"""Embeddings of many classes, whose memory must follow the conflicts and not the classes."""

import numpy as np


def embeddings(n, dimension, n_classes, eps):
    """Unit vectors about random centres, whose columns fall off like a real model's."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n)
    centres = rng.standard_normal((n_classes, dimension))
    X = 0.6 * centres[y] + rng.standard_normal((n, dimension))
    X /= np.sqrt(np.arange(1, dimension + 1))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X.astype(np.float32), y, eps
