"""How far apart the classes are, and how large the attacker must be before any two meet.

No bound rests on this, and ties count only as far as the digits of a sentence go.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._limits import TooLargeError
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.norms import lengths_at_any_scale, parse_norm
from advtv_cvx.geometry.pairs.direct import is_small
from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.data.samples import Samples, with_rows
from advtv_cvx.model.spaces.samples import SampleSpace

GROWTH = (4, 1e3, 1e9, 1e25, 1e50, 1e100, 1e150)  # factors that are tried until some rows meet
WIDEST_RADIUS = {"angle": math.pi / 2 * (1 - 1e-9)}  # by norm, where there is one
LEAST_SHARE, HALVINGS = 1e-100, 42  # a bisection ends within 1e-10 of its answer
STRICTLY_LESS = 1 - 1e-8  # on a lattice, very many pairs are equally close
FIRST_ROWS = 64  # in a first look, which spares the next one a long list of pairs


class FirstMeeting(NamedTuple):
    """The two ``rows`` meet once the adversary's eps is ``eps``; inf, and no rows, if none ever do.

    Unless it ``is_exact`` only some rows were compared, and others may meet sooner.
    """

    eps: float
    rows: tuple[int, ...]
    is_exact: bool


def first_meeting(space: SampleSpace, *, exactly: bool = False) -> FirstMeeting:
    """Let a ball or a box grow until two rows of different classes meet.

    It compares more and more rows, and each time looks only for a closer pair than the last.
    It goes on to all rows if that is quick, or if asked to search ``exactly``.
    """
    data, rows = space.data, space.source_row
    if len(fixed := fixed_columns(space)):
        rows = _in_mixed_groups(data, rows, fixed)
    best = FirstMeeting(math.inf, (), is_exact=not len(rows))
    for some in _samples(data, rows):
        best = _closer(space, some, best)._replace(is_exact=len(some) == len(rows))
    if exactly and not best.is_exact:
        return _closer(space, np.sort(rows), best)._replace(is_exact=True)
    if best.rows and not best.is_exact and _suits_trees(space, best):
        with suppress(TooLargeError):
            best = _closer(space, np.sort(rows), best)._replace(is_exact=True)
    return best


def distance(data: Samples, rows: tuple[int, ...], ball: Ball) -> float:
    """Between two rows, in the ball's norm, over the columns that are not fixed."""
    first, second = data.X[list(rows)][:, ball.moving_columns(data)]
    norm: str = ball.norm or "l2"
    if norm == "hamming":
        return float(np.count_nonzero(first != second))
    if norm == "angle":
        first, second = first / _length(first, "l2"), second / _length(second, "l2")
        return 2 * math.atan2(_length(first - second, "l2"), _length(first + second, "l2"))
    return _length(first - second, norm)


def fixed_columns(space: SampleSpace) -> Ints:
    """Those that stay as they are however large eps gets."""
    return np.flatnonzero(~_budgeted(space).with_eps(1.0).moving_columns(space.data))


def separating_columns(space: SampleSpace) -> list[int]:
    """Fixed columns on which no rows of two classes agree, or none if some agree on all.

    It is one column wherever one is enough.
    """
    data, rows, columns = space.data, space.source_row, fixed_columns(space)
    if not len(columns) or len(_in_mixed_groups(data, rows, columns)):
        return []
    for column in columns.tolist():
        # A few rows clear most columns.
        parts = (rows[:: len(rows) // FIRST_ROWS**2 + 1], rows)
        if not any(_is_mixed(data.X[part, column], data.label[part]).any() for part in parts):
            return [column]
    return columns.tolist()


def least_eps(meets: Callable[[float], bool], enough: float) -> float:
    """Where ``meets`` turns true, given an eps at which it is."""
    return bisected(meets, max(LEAST_SHARE * enough, np.finfo(float).tiny), enough, HALVINGS)


def bisected(meets: Callable[[float], bool], low: float, high: float, halvings: int) -> float:
    """The least eps at which it was seen to meet, on a logarithmic scale."""
    for _ in range(halvings):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if meets(middle) else (middle, high)
    return high


def _length(vector: Floats, norm: str) -> float:
    return float(lengths_at_any_scale(np.append(vector, 0), parse_norm(norm)))


def _is_mixed(group: Floats | Ints, label: Ints) -> Bools:
    """Whether each row's group holds several classes."""
    _, leader, number = np.unique(group, return_index=True, return_inverse=True)
    return (np.bincount(number, label != label[leader][number]) > 0)[number]


def _in_mixed_groups(data: Samples, rows: Ints, columns: Ints) -> Ints:
    """The rows that agree on ``columns`` with one of another class, group by group."""
    group = first_equal_row(data.X[np.ix_(rows, columns)])
    mixed = np.flatnonzero(_is_mixed(group, data.label[rows]))
    return rows[mixed[np.argsort(group[mixed], kind="stable")]]


def _samples(data: Samples, rows: Ints) -> Iterator[Ints]:
    """The first few rows of each class, and then as many as can be compared pair by pair."""
    by_class = [rows[data.label[rows] == k] for k in np.unique(data.label[rows])]
    if not by_class:
        return
    sizes = np.array([len(members) for members in by_class], dtype=float)

    def n_pairs(quota: int) -> float:
        counts = np.minimum(sizes, quota)
        return (counts.sum() ** 2 - counts @ counts) / 2

    most = int(sizes.max())
    while most > 1 and not is_small(n_pairs(most), data.dimension):
        most = 3 * most // 4
    for quota in sorted({min(FIRST_ROWS // len(by_class) + 1, most), most}):
        yield np.sort(np.concatenate([members[:quota] for members in by_class]))


def _suits_trees(space: SampleSpace, best: FirstMeeting) -> bool:
    """Whether a search of all rows takes about as long for a wider reach as it did in the solve."""
    pair = _part(space, np.array(best.rows), best.eps)
    vicinity = pair.reach.meeting(*pair.reach.kinds(np.arange(2)).tolist())
    return vicinity.suits_trees(float(len(space.sources)) ** 2, pair.points.shape[1])


def _closer(space: SampleSpace, rows: Ints, best: FirstMeeting) -> FirstMeeting:
    """The first meeting among ``rows`` if it comes before ``best``, and else that."""
    for eps in [STRICTLY_LESS * best.eps] if best.rows else _growing(space):
        if pairs := _closest_pairs(_part(space, rows, eps), rows):
            return _first_of(space, np.unique(pairs), eps)
    return best


def _first_of(space: SampleSpace, rows: Ints, enough: float) -> FirstMeeting:
    """Among a few rows, of which some meet at the eps ``enough``."""
    few = _part(space, rows, enough)

    def pairs_at(eps: float) -> list[tuple[int, int]]:
        return _closest_pairs(few.against(_budgeted(space).with_eps(eps), few.ties), rows)

    eps = least_eps(lambda eps: bool(pairs_at(eps)), enough)
    return FirstMeeting(eps, pairs_at(eps)[0], is_exact=False)


def _growing(space: SampleSpace) -> list[float]:
    adversary = _budgeted(space)
    start = adversary.eps or float(space.data.extent.max()) or 1.0
    widest = WIDEST_RADIUS.get(adversary.norm or "", np.finfo(float).max / GROWTH[-2])
    if isinstance(adversary, Ball):
        widest /= adversary.with_eps(1.0).class_radii(space.data).max() or 1.0
    return sorted({min(start * factor, widest) for factor in GROWTH})


def _budgeted(space: SampleSpace) -> Budgeted:
    assert isinstance(space.adversary, Budgeted)
    return space.adversary


def _part(space: SampleSpace, rows: Ints, eps: float) -> SampleSpace:
    """The space of some rows at another eps, with no slack."""
    part = with_rows(space.data, rows, np.ones(len(rows)))
    no_slack = Ties(shares=(0.0,) * len(space.ties.shares))
    return SampleSpace(part, _budgeted(space).with_eps(eps), no_slack)


def _closest_pairs(part: SampleSpace, rows: Ints) -> list[tuple[int, int]]:
    """For each two kinds of reach, the closest ``rows`` that meet: the first of them to do so."""
    first, second, apart = part.conflicts.pairs
    kind = part.reach.kinds(np.arange(len(part.sources))).astype(int)
    if isinstance(part.adversary, Ball) and part.adversary.radii:
        kind = part.sources.label  # radii that differ may have the same reach at this eps alone
    kinds = kind[first] * part.n_classes + kind[second]
    order = np.lexsort((apart, kinds))
    closest = order[np.unique(kinds[order], return_index=True)[1]]
    row = rows[part.source_row]
    return list(zip(row[first[closest]].tolist(), row[second[closest]].tolist(), strict=True))
