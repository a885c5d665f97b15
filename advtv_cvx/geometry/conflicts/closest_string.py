"""Is there a string within each member's own Hamming radius? Upper bounds rest on its "no".

Such a string may as well take some member's value in every column. The search goes column by
column, and prunes by *tests*. A test gives each member a whole weight. In one column, the weighted
number of changes is least if the value with the most weight behind it is taken. The test's *slack*
is what the weighted radii leave after the choices so far and those least numbers for the other
columns. No string leaves a negative slack, whatever the weights are.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._jit import Record, compiled, inlined, record

APART, MEET, UNDECIDED = range(3)
NO_VALUE = -1
ALL_SUBSETS_UP_TO = 6  # members; for more, the weights are searched for
MOST_JOINT_TESTS = 64  # beside one for each member alone
HEAVIEST = 1024  # weight
FIRST_RATE = 0.5  # at which weight moves to the members that are too far
REMEMBERED = 8191  # dead ends; a prime
STIR = 131  # a prime

_new_sizes = record(members=np.int64, columns=np.int64, tests=np.int64, search=np.int64)


class Strings(NamedTuple):
    """Scratch. A column is one in which the members differ, and a value its first holder."""

    sizes: Record
    axis: Ints  # of each column
    value: Ints  # by column and member
    weight: Ints  # by test and member; test i is member i alone, so its slack is its changes left
    most: Ints  # by column and test: the most weight behind one value
    slack: Ints
    choice: Ints  # of each column
    is_tried: Bools  # by column and value
    dead_ends: Ints  # each is the number of its search, a column, and each member's changes left
    votes: Ints
    excess: Ints
    shares: Floats

    @classmethod
    def empty(cls, n_members: int, n_axes: int) -> "Strings":
        n_tests = n_members + MOST_JOINT_TESTS
        return cls(
            sizes=_new_sizes(),
            axis=np.empty(n_axes, dtype=np.int64),
            value=np.empty((n_axes, n_members), dtype=np.int64),
            weight=np.empty((n_tests, n_members), dtype=np.int64),
            most=np.empty((n_axes, n_tests), dtype=np.int64),
            slack=np.empty(n_tests, dtype=np.int64),
            choice=np.empty(n_axes, dtype=np.int64),
            is_tried=np.empty((n_axes + 1, n_members), dtype=bool),
            dead_ends=np.zeros((REMEMBERED, n_members + 2), dtype=np.int64),
            votes=np.empty(n_members, dtype=np.int64),
            excess=np.empty(n_members, dtype=np.int64),
            shares=np.empty(n_members),
        )


@compiled(_nrt=False)
def closest_string(points: Floats, members: Ints, radii: Floats, own: Strings, effort: int) -> int:
    """The verdict after at most ``effort`` steps back. With MEET, ``own.choice`` is the string."""
    own.sizes.members, own.sizes.tests = len(members), 0
    own.sizes.search += 1
    _list_columns(points, members, own)
    for member in range(len(members)):
        for other in range(len(members)):
            own.weight[member, other] = 1 if other == member else 0
        _add_test(members, radii, own)
    if len(members) <= ALL_SUBSETS_UP_TO:
        may_meet = _passes_subsets(members, radii, own)
    else:
        may_meet = _passes_weights(members, radii, own)
    return _search(own, effort) if may_meet else APART


@compiled(_nrt=False)
def closest_strings(
    points: Floats, sets: Ints, radii: Floats, own: Strings, effort: int, out: tuple[Ints, Floats]
) -> None:
    """Write each set's verdict, and if it meets, the string's offset from its first member."""
    verdicts, offsets = out
    for row in range(len(sets)):
        members = sets[row]
        verdicts[row] = closest_string(points, members, radii, own, effort)
        if verdicts[row] == MEET:
            for column in range(own.sizes.columns):
                axis, holder = own.axis[column], members[own.choice[column]]
                offsets[row, axis] = points[holder, axis] - points[members[0], axis]


@inlined
def _list_columns(points: Floats, members: Ints, own: Strings) -> None:
    count = 0
    for axis in range(points.shape[1]):
        differs = False
        for member in range(len(members)):
            holder = 0
            while points[members[holder], axis] != points[members[member], axis]:
                holder += 1
            own.value[count, member] = holder
            differs |= holder > 0
        if differs:
            own.axis[count] = axis
            count += 1
    own.sizes.columns = count


@inlined
def _add_test(members: Ints, radii: Floats, own: Strings) -> bool:
    """Make the next row of weights a test, and say whether the set passes it.

    ``own.excess`` becomes how far each member is beyond its radius from the heaviest values.
    """
    test, size = own.sizes.tests, len(members)
    for member in range(size):
        own.excess[member] = -int(radii[members[member]])
    for column in range(own.sizes.columns):
        heaviest = _heaviest_value(own, test, column)
        own.most[column, test] = own.votes[heaviest]
        for member in range(size):
            if own.value[column, member] != heaviest:
                own.excess[member] += 1
    own.slack[test] = 0
    for member in range(size):
        own.slack[test] -= own.weight[test, member] * own.excess[member]
    own.sizes.tests += 1
    return own.slack[test] >= 0


@inlined
def _heaviest_value(own: Strings, test: int, column: int) -> int:
    heaviest = 0
    for member in range(own.sizes.members):
        value = own.value[column, member]
        own.votes[member] = 0
        own.votes[value] += own.weight[test, member]
        if own.votes[value] > own.votes[heaviest]:
            heaviest = value
    return heaviest


@inlined
def _passes_subsets(members: Ints, radii: Floats, own: Strings) -> bool:
    """A test for each subset of several members, whose bits are the weights."""
    for subset in range(2 ** len(members) - 1, 0, -1):
        is_one_member = subset & (subset - 1) == 0
        if is_one_member:
            continue
        for member in range(len(members)):
            own.weight[own.sizes.tests, member] = (subset >> member) & 1
        if not _add_test(members, radii, own):
            return False
    return True


@inlined
def _passes_weights(members: Ints, radii: Floats, own: Strings) -> bool:
    """Tests that start with equal weights, and then favour the members that were left too far."""
    size = len(members)
    own.shares[:] = 1.0
    for turn in range(MOST_JOINT_TESTS):
        largest, worst = 0.0, 1
        for member in range(size):
            largest = max(largest, own.shares[member])
        for member in range(size):
            own.weight[own.sizes.tests, member] = int(HEAVIEST * own.shares[member] / largest)
        if not _add_test(members, radii, own):
            return False
        for member in range(size):
            worst = max(worst, abs(own.excess[member]))
        for member in range(size):
            own.shares[member] *= 1 + FIRST_RATE / np.sqrt(turn + 1) * own.excess[member] / worst
    return True


@inlined
def _search(own: Strings, effort: int) -> int:
    """Invariant: the columns before ``column`` have their choice, and no slack is negative."""
    column = 0
    own.is_tried[column, :] = False
    while column < own.sizes.columns:
        value = NO_VALUE if _is_dead_end(own, column) else _best_untried(own, column)
        if value != NO_VALUE:
            own.choice[column], own.is_tried[column, value] = value, True
            for test in range(own.sizes.tests):
                own.slack[test] -= _regret(own, test, column, value)
            column += 1
            own.is_tried[column, :] = False
            continue
        if column == 0:
            return APART
        if effort == 0:
            return UNDECIDED
        _note_dead_end(own, column)
        column, effort = column - 1, effort - 1
        for test in range(own.sizes.tests):
            own.slack[test] += _regret(own, test, column, own.choice[column])
    return MEET


@inlined
def _best_untried(own: Strings, column: int) -> int:
    """The value that keeps the slacks farthest from 0, of those that leave none below it."""
    best, least = NO_VALUE, np.inf
    for value in range(own.sizes.members):
        if own.value[column, value] == value and not own.is_tried[column, value]:
            strain = _strain(own, column, value)
            if strain < least:
                best, least = value, strain
    return best


@inlined
def _strain(own: Strings, column: int, value: int) -> float:
    strain = 0.0
    for test in range(own.sizes.tests):
        regret = _regret(own, test, column, value)
        if regret > own.slack[test]:
            return np.inf
        strain += (regret / (own.slack[test] + 1)) ** 2
    return strain


@inlined
def _regret(own: Strings, test: int, column: int, value: int) -> int:
    """What a choice takes off a test's slack."""
    regret = own.most[column, test]
    for member in range(own.sizes.members):
        if own.value[column, member] == value:
            regret -= own.weight[test, member]
    return regret


@inlined
def _slot(own: Strings, column: int) -> int:
    slot = column
    for member in range(own.sizes.members):
        slot = (slot * STIR + own.slack[member]) % REMEMBERED
    return slot


@inlined
def _note_dead_end(own: Strings, column: int) -> None:
    entry = own.dead_ends[_slot(own, column)]
    entry[0], entry[1] = own.sizes.search, column
    for member in range(own.sizes.members):
        entry[2 + member] = own.slack[member]


@inlined
def _is_dead_end(own: Strings, column: int) -> bool:
    """Whether other choices left each member just as many changes, and led nowhere."""
    entry = own.dead_ends[_slot(own, column)]
    is_same = entry[0] == own.sizes.search and entry[1] == column
    for member in range(own.sizes.members):
        is_same &= entry[2 + member] == own.slack[member]
    return is_same
