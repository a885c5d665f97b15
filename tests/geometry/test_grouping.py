"""Neighbour lists from pairs, against a dense table."""

import joblib
import numpy as np
import pytest

from advtv_cvx.geometry.neighbourhood import Lists


@pytest.mark.parametrize(("threads_from", "n_jobs"), [(10**9, 1), (0, 1), (0, 2), (0, 7)])
@pytest.mark.parametrize("density", [0.0, 0.01, 0.3, 1.0])
def test_each_pair_is_listed_in_order_under_both_ends(density, threads_from, n_jobs, monkeypatch):
    monkeypatch.setattr("advtv_cvx.geometry.neighbourhood.THREADS_FROM", threads_from)
    monkeypatch.setattr("advtv_cvx.geometry.grouping.PAIRS_A_THREAD", 1)
    rng, n = np.random.default_rng(0), 60
    is_pair = np.triu(rng.random((n, n)) < density, 1)
    is_pair[:2] = is_pair[:, -2:] = False  # the first rows and the last are empty
    table = np.where(is_pair, rng.integers(4, size=(n, n)), np.inf)  # a cost of 0 is a pair too
    table = np.minimum(table, table.T)
    first, second = rng.permuted(rng.permutation(np.argwhere(is_pair)), axis=1).T.astype(np.int32)

    with joblib.parallel_config(n_jobs=n_jobs):
        lists = Lists.both_ways(first.copy(), second.copy(), table[first, second], n)
    rows, columns = np.nonzero(np.isfinite(table))
    assert np.array_equal(lists.starts, np.searchsorted(rows, np.arange(n + 1)))
    assert np.array_equal(lists.columns, columns) and lists.columns.dtype == np.int32
    assert np.array_equal(lists.costs, table[rows, columns])
    assert np.array_equal(lists.least_costs, table.min(axis=1))
