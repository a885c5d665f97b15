"""From rows of the data to sources."""

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv

# Rows 0 and 2 are one source, row 3 is another class at that point, and row 1 has no weight.
DATA = atv.Samples([0, 7, 0, 0, 3], [0, 1, 0, 1, 1], [1, 0, 2, 4, 8])
SPACE = atv.discretize(DATA, atv.Ball(1))
MASK = [False, True, True, False, True]


def test_the_source_of_each_row():
    assert SPACE.row_source.tolist() == [0, -1, 0, 1, 2]


@pytest.mark.parametrize("rows", [MASK, pd.Series(MASK), [4, 1, 2], np.uint8([1, 2, 4])])
def test_only_the_rows_of_the_group_count(rows):
    assert SPACE.group_weights(rows) == pytest.approx([0.2, 0, 0.8])


def test_on_a_grid_a_group_is_a_region():
    space = atv.discretize(atv.Grid([[[1, 2], [0, 0]], [[0, 3], [4, 5]]]), atv.Ball(1))
    for cells in ([[False, True], [False, True]], [1, 3]):
        assert space.group_weights(cells) == pytest.approx([0, 0.2, 0.3, 0, 0.5])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "empty"),
        ([1], "no weight"),
        ([True, False], "there are 5 rows"),
        ([0, 1, 1, 0, 1], "rows == 1"),
        ([5], "from 0 to 4"),
        ([-1], "from 0 to 4"),
        ([0.0, 2.0], "booleans"),
        ("age", "booleans"),
    ],
)
def test_bad_groups(rows, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SPACE.group_weights(rows)
