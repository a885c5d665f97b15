"""A refusal gives a fair estimate of the close pairs, or says that there are more."""

import math
import re
import time

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx._limits import Limit
from advtv_cvx.geometry.pairs.ranges import Ranges
from advtv_cvx.geometry.pairs.rulers import NormRuler
from advtv_cvx.geometry.pairs.search import close_pairs


@pytest.mark.parametrize("eps", [0.02, 0.1, 1.0])
def test_the_estimate_is_of_the_total(eps):
    n = 999_999
    X = np.random.default_rng(0).normal(size=(n, 2))
    # The squared distance of two such points is exponential with mean 4.
    truth = n**2 / 3 * (1 - math.exp(-((2 * eps) ** 2) / 4))
    space = atv.AdversarialTraining(atv.Samples(X, np.arange(n) % 3), atv.Ball(eps)).statement.space
    with pytest.raises(atv.TooLargeError, match="about") as refusal:
        len(space.conflicts.pairs)
    count = re.search(r"about ([\d,]+) close pairs", str(refusal.value))[1]
    assert int(count.replace(",", "")) == pytest.approx(truth, rel=0.1)


def test_the_limit_is_exact_and_a_partial_count_is_not_called_the_total(monkeypatch):
    line = np.arange(1000.0)[:, None]
    monkeypatch.setattr("advtv_cvx.geometry.pairs.search.MAX_PAIRS", Limit(1, 2998))
    assert len(close_pairs(line, line, 1, "l2").first) == 2998
    monkeypatch.setattr("advtv_cvx.geometry.pairs.search.MAX_PAIRS", Limit(1, 2997))
    with pytest.raises(atv.TooLargeError, match="more than 2,997 close pairs"):
        close_pairs(line, line, 1, "l2")


def test_a_tree_stops_counting_at_the_limit():
    points = np.random.default_rng(0).random((300_000, 2))
    everything = Ranges(points, points, NormRuler.of("l2", [2.0]))
    assert len(everything.lists(np.arange(1)).columns) == len(points)
    start = time.process_time()
    with pytest.raises(atv.TooLargeError, match="more than 30,000,000 close pairs"):
        everything.lists(np.arange(len(points)))
    assert time.process_time() - start < 5
