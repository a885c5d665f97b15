"""The rows that a lazy solve has found so far."""

from collections.abc import Callable

import numpy as np

from advtv_cvx._arrays import TINY, Bools, Floats, Ints, sum_by
from advtv_cvx.geometry.conflicts.found import PADDING
from advtv_cvx.geometry.duplicates import row_hashes


class Rows:
    """A growing set of arcs (source, node) or of conflicts (their members, then padding).

    A row that stays slack is dropped, but only once, so the loop cannot cycle. Rows are the same if
    their first ``n_telling`` columns are, by default all.
    """

    def __init__(
        self, width: int, price: Callable[[Ints], Floats], n_telling: int | None = None
    ) -> None:
        self._price, self._n_telling = price, n_telling
        self.entries = np.empty((0, width), dtype=np.int64)
        self.costs: Floats = np.empty(0)
        self.multipliers: Floats = np.empty(0)
        self._keys = self._lasting = self._dropped = np.empty(0, dtype=np.uint64)
        self._idle = np.empty(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.entries)

    def add(self, entries: Ints, *, lasting: bool = False) -> int:
        """Add the rows that are new, and count them."""
        width = max(entries.shape[1], self.entries.shape[1])
        entries, self.entries = _widened(entries, width), _widened(self.entries, width)
        keys, first = np.unique(self._keys_of(entries), return_index=True)
        if lasting:
            self._lasting = np.append(self._lasting, keys)
        is_new = ~_is_among(keys, self._keys)
        order = np.argsort(first[is_new])
        entries, count = entries[first[is_new][order]], len(order)
        self.entries = np.concatenate([self.entries, entries])
        self.costs = np.append(self.costs, self._price(entries))
        self.multipliers = np.append(self.multipliers, np.zeros(count))
        self._keys = np.append(self._keys, keys[is_new][order])
        self._idle = np.append(self._idle, np.zeros(count, dtype=np.int64))
        return count

    def add_priced(self, entries: Ints, multipliers: Floats) -> None:
        """Add rows, and these amounts to their multipliers."""
        self.add(entries)
        order = np.argsort(self._keys)
        row = order[np.searchsorted(self._keys[order], self._keys_of(entries))]
        self.multipliers += sum_by(row, multipliers, len(self))

    def _keys_of(self, entries: Ints) -> Ints:
        """Padding becomes 0, which adds nothing to a hash."""
        telling = np.ascontiguousarray(entries[:, : self._n_telling], dtype=np.int64)
        return row_hashes((telling - PADDING).view(np.uint64))

    def drop(self, idle: Bools, patience: int) -> None:
        """Drop the rows that have now been ``idle`` for ``patience`` rounds on end."""
        self._idle = (self._idle + 1) * idle
        dropped = self._idle >= patience
        spared = np.append(self._lasting, self._dropped)
        dropped[dropped] = ~_is_among(self._keys[dropped], spared)
        self._dropped = np.append(self._dropped, self._keys[dropped])
        self._keep(~dropped)

    def forgive(self) -> None:
        """Let each row be dropped once more."""
        self._dropped = self._dropped[:0]

    def restart(self, wanted: Bools) -> None:
        """Keep only these rows and the lasting ones. The others will stay if they return."""
        kept = wanted | _is_among(self._keys, self._lasting)
        self._dropped = self._keys
        self._keep(kept)

    def _keep(self, kept: Bools) -> None:
        for name in ("entries", "costs", "multipliers", "_keys", "_idle"):
            setattr(self, name, getattr(self, name)[kept])


def _widened(entries: Ints, width: int) -> Ints:
    entries, missing = np.ascontiguousarray(entries, dtype=np.int64), width - entries.shape[1]
    return np.pad(entries, [(0, 0), (0, missing)], constant_values=PADDING) if missing else entries


def _is_among(keys: Ints, known: Ints) -> Bools:
    if not len(known):
        return np.zeros(len(keys), dtype=bool)
    known = np.sort(known)
    return known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] == keys


def significant(losses: Floats, allowance: float) -> Ints:
    """The entries to attend to, if those left out may add up to ``allowance``."""
    positive = np.flatnonzero(losses > 0)
    order = positive[np.argsort(losses[positive])]
    return np.sort(order[np.cumsum(losses[order]) > allowance])


def shares(source: Ints, flow: Floats, weights: Floats) -> Floats:
    """Multipliers as shares of their sources' weights, scaled down where they add up to more."""
    totals = np.maximum(sum_by(source, flow, len(weights)), weights)
    return flow / np.maximum(totals, TINY)[source]
