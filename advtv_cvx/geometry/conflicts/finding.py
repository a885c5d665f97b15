"""Keeping the heaviest conflicts of each root. No bound rests on this."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import Record, inlined, record
from advtv_cvx.geometry.conflicts.batch import Plan
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.scores import SCORE_STEPS

USUAL_SIZE = 8  # members; it only decides how often the store fills up

_new_tally = record(
    bar=np.float64, n_listed=np.int64, latest=np.int64, n_kept=np.int64, n_members=np.int64
)


class Shortlist(NamedTuple):
    """The present root's heaviest conflicts so far."""

    members: Ints  # a row for each
    sizes: Ints
    weights: Floats
    costs: Floats


class Store(NamedTuple):
    """The shortlists of the finished roots, end to end."""

    members: Ints
    sizes: Ints
    costs: Floats


class Finds(NamedTuple):
    """Only a conflict that weighs more than ``tally.bar`` is of interest."""

    shortlist: Shortlist
    store: Store
    tally: Record

    @classmethod
    def empty(cls, plan: Plan, largest: int, room: int) -> "Finds":
        """For about ``room`` conflicts, of at most ``largest`` members."""
        quota = plan.quota
        members, sizes = np.empty((quota, largest), np.int32), np.zeros(quota, np.int64)
        shortlist = Shortlist(members, sizes, np.empty(quota), np.empty(quota))
        all_members = np.empty(room * min(largest, USUAL_SIZE) + members.size, np.int32)
        store = Store(all_members, np.empty(room + quota, np.int64), np.empty(room + quota))
        return cls(shortlist, store, _new_tally())

    def take(self) -> Found:
        """Empty the store."""
        (members, sizes, costs), tally = self.store, self.tally
        count, n_members = tally["n_kept"], tally["n_members"]
        tally["n_kept"] = tally["n_members"] = 0
        return Found.of_sizes(sizes[:count], members[:n_members].copy(), costs[:count].copy())


@inlined
def reset_bar(finds: Finds, plan: Plan) -> None:
    finds.tally.bar = 1 + plan.tolerance - plan.leeway


@inlined
def is_full(finds: Finds) -> bool:
    """Whether the store may lack room for another shortlist."""
    (listed, _, _, _), store, tally = finds
    lacks_places = tally.n_kept + len(listed) > len(store.sizes)
    return lacks_places or tally.n_members + listed.size > len(store.members)


@inlined
def note_conflict(finds: Finds, plan: Plan, path: Path, depth: int) -> None:
    """Shortlist the path. Once the list is full, look only for conflicts that beat its lightest."""
    shortlist, _, tally = finds
    if _outgrows_latest(finds, path, depth):
        place = tally.latest
    elif tally.n_listed < plan.quota:
        place = tally.n_listed
        tally.n_listed += 1
    else:
        place = _lightest(shortlist.weights)
    for member in range(depth + 1):
        shortlist.members[place, member] = path.members[member]
    shortlist.sizes[place], shortlist.weights[place] = depth + 1, path.weight[depth]
    shortlist.costs[place], tally.latest = path.total[depth] - path.weight[depth], place
    if plan.keeps_all:
        keep_shortlist(finds)
    elif tally.n_listed == plan.quota:
        tally.bar = shortlist.weights[_lightest(shortlist.weights)] + plan.tolerance


@inlined
def _outgrows_latest(finds: Finds, path: Path, depth: int) -> bool:
    """Whether the path is the latest find with one more member, and heavier."""
    shortlist, latest = finds.shortlist, finds.tally.latest
    if finds.tally.n_listed == 0 or shortlist.sizes[latest] != depth:
        return False
    for member in range(depth):
        if shortlist.members[latest, member] != path.members[member]:
            return False
    return path.weight[depth] >= shortlist.weights[latest]


@inlined
def _lightest(weights: Floats) -> int:
    lightest, least = 0, weights[0]
    for place in range(1, len(weights)):
        if weights[place] < least:
            lightest, least = place, weights[place]
    return lightest


@inlined
def discount_members(finds: Finds, scores: Floats, discount: float) -> None:
    """Take this part of the worst violation off its members, so that later roots find others.

    Scores only fall, which leaves every ceiling true.
    """
    shortlist, worst, weight = finds.shortlist, -1, 1.0
    for place in range(finds.tally.n_listed):
        if shortlist.weights[place] > weight:
            worst, weight = place, shortlist.weights[place]
    if worst >= 0:
        kept = 1 - discount * (weight - 1) / weight
        for member in shortlist.members[worst, : shortlist.sizes[worst]]:
            scores[member] = np.floor(scores[member] * kept * SCORE_STEPS) / SCORE_STEPS


@inlined
def keep_shortlist(finds: Finds) -> None:
    """Move it to the store."""
    shortlist, store, tally = finds
    for place in range(tally.n_listed):
        size = shortlist.sizes[place]
        for member in range(size):
            store.members[tally.n_members + member] = shortlist.members[place, member]
        store.sizes[tally.n_kept], store.costs[tally.n_kept] = size, shortlist.costs[place]
        tally.n_kept += 1
        tally.n_members += size
    tally.n_listed = 0
