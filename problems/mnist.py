"""The MNIST training set (LeCun, Cortes and Burges), which is not in the repository.

Set ADVTV_MNIST to a folder with mnist_train.npz: ``X`` is uint8, one image a row in the original
order, and ``y`` holds the digits.

Bhagoji, Cullina, Sehwag and Mittal publish the values for 2,000 threes and sevens, the
cross-entropy to six digits (github.com/arjunbhagoji/log-loss-lower-bounds). Those for 5,000 come
from maximum flows. For ten classes, 100 and 300 a class were solved with every conflict listed, and
agree with the code of Dai et al. (github.com/inspire-group/multiclass_robust_lb). The two largest
are known only from adding violated conflicts until none is left, which is also our method.
"""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

import advtv_cvx as atv
from problems import Case


def arrays(
    classes: Iterable[int], per_class: int | None = None, folder: str | Path | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The first ``per_class`` images of each digit, in file order, with pixels in [0, 1]."""
    folder = folder or os.environ.get("ADVTV_MNIST")
    if not folder or not (path := Path(folder, "mnist_train.npz")).is_file():
        raise FileNotFoundError(
            "MNIST is absent: set ADVTV_MNIST to a folder with mnist_train.npz."
        )
    with np.load(path) as file:
        X, y = file["X"], file["y"]
    rows = np.sort(np.concatenate([np.flatnonzero(y == k)[:per_class] for k in classes]))
    return X[rows] / 255, y[rows]


def problem(
    classes: Iterable[int], per_class: int | None, eps: float, loss: str = "zero_one"
) -> atv.AdversarialTraining:
    """Against l2 balls."""
    data = atv.Samples(*arrays(classes, per_class))
    return atv.AdversarialTraining(data, atv.Ball(eps), loss=loss)


_two, _ten = partial(problem, (3, 7)), partial(problem, range(10))
CASES = [
    Case("mnist 3 v 7, 2000", lambda: _two(2000, 3.8), 0.1195, size="medium"),
    Case(
        "mnist 3 v 7, 2000, cross-entropy",
        lambda: _two(2000, 3.8, "cross_entropy"),
        0.24986215,
        5e-9,
        "medium",
    ),
    Case("mnist 3 v 7, 5000", lambda: _two(5000, 4.0), 0.1908, size="large"),
    Case(
        "mnist 3 v 7, 5000, cross-entropy",
        lambda: _two(5000, 4.0, "cross_entropy"),
        0.37874,
        5e-6,
        "large",
    ),
    Case("mnist, 100 a class", lambda: _ten(100, 3.5), 0.2235, 5e-5, "medium"),
    Case("mnist, 300 a class", lambda: _ten(300, 3.5), 0.2640, 5e-5, "medium"),
    Case("mnist, 1000 a class", lambda: _ten(1000, 3.5), 0.3254, 5e-5, "large"),
    Case("mnist, all", lambda: _ten(None, 3.0), 0.178679, 5e-7, "large"),
]
