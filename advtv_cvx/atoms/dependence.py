"""Which entries of its arguments each entry of an expression reads, judged by structure alone.

The value of a constant is never looked at, so a matrix product mixes all that it sums over. An
operation that is not listed here reads everything.
"""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.atoms import internals


class Spans(NamedTuple):
    """For each entry, in C order, the first and last of a set of nodes; inf and -inf if empty."""

    first: Floats
    last: Floats

    @classmethod
    def empty(cls, size: int) -> "Spans":
        return cls(np.full(size, np.inf), np.full(size, -np.inf))

    @classmethod
    def joined(cls, parts: list["Spans"]) -> "Spans":
        return cls(*map(np.concatenate, zip(cls.empty(0), *parts, strict=True)))

    def union(self, other: "Spans") -> "Spans":
        return Spans(np.minimum(self.first, other.first), np.maximum(self.last, other.last))

    def where_single(self) -> "Spans":
        """The entries with exactly one node. The others become empty."""
        is_single = self.first == self.last
        return Spans(
            np.where(is_single, self.first, np.inf), np.where(is_single, self.last, -np.inf)
        )

    @property
    def n_several(self) -> int:
        return int(np.count_nonzero(self.first < self.last))

    @property
    def n_occupied(self) -> int:
        return int(np.count_nonzero(self.first <= self.last))


class Link(NamedTuple):
    """An entry of the result reads the entries of ``arguments``, end to end, of the same group."""

    arguments: list[Any]
    result_group: Ints
    argument_group: Ints

    def upward(self, of_arguments: list[Spans]) -> Spans:
        return _carry(Spans.joined(of_arguments), self.argument_group, self.result_group)

    def downward(self, of_result: Spans) -> list[Spans]:
        spans = _carry(of_result, self.result_group, self.argument_group)
        ends = np.cumsum([argument.size for argument in self.arguments])[:-1]
        return list(map(Spans, np.split(spans.first, ends), np.split(spans.last, ends)))


def _carry(spans: Spans, group: Ints, new_group: Ints) -> Spans:
    pooled = Spans.empty(max(group.max(initial=0), new_group.max(initial=0)) + 1)
    np.minimum.at(pooled.first, group, spans.first)
    np.maximum.at(pooled.last, group, spans.last)
    return Spans(pooled.first[new_group], pooled.last[new_group])


def links(node: Any) -> list[Link]:
    """How an expression, or a constraint that holds entry by entry, reads its arguments."""
    if isinstance(node, internals.ENTRYWISE):
        return [_broadcast(argument, node.shape) for argument in node.args]
    if isinstance(node, internals.REARRANGING):
        return [_rearrangement(node)]
    if isinstance(node, internals.MatrixProduct) and all(a.ndim in (1, 2) for a in node.args):
        return _product(*node.args)
    if isinstance(node, internals.AxisAtom) and node.axis is not None and len(node.args) == 1:
        return [_along_axis(node)]
    arguments = node.variables() if internals.is_enclosure(node) else node.args
    return [
        Link([argument], np.zeros(node.size, int), np.zeros(argument.size, int))
        for argument in arguments
    ]


def _broadcast(argument: Any, shape: tuple[int, ...]) -> Link:
    entries = np.arange(argument.size)
    return Link(
        [argument], np.broadcast_to(entries.reshape(argument.shape), shape).ravel(), entries
    )


def _rearrangement(node: Any) -> Link:
    """Apply it to the entries' numbers. They start at 1, as 0 is what ``cp.diag`` fills in."""
    ends = np.cumsum([argument.size for argument in node.args])
    entries = np.arange(1, ends[-1] + 1)
    parts = zip(np.split(entries, ends[:-1]), node.args, strict=True)
    moved = internals.apply(node, [part.reshape(argument.shape) for part, argument in parts])
    return Link(node.args, moved.astype(int).ravel(), entries)


def _product(left: Any, right: Any) -> list[Link]:
    n_inner = right.shape[0]
    n_rows = left.shape[0] if left.ndim == 2 else 1
    n_columns = right.shape[1] if right.ndim == 2 else 1
    row, column = np.indices((n_rows, n_columns))
    return [
        Link([left], row.ravel(), np.repeat(np.arange(n_rows), n_inner)),
        Link([right], column.ravel(), np.tile(np.arange(n_columns), n_inner)),
    ]


def _along_axis(node: Any) -> Link:
    shape = np.array(node.args[0].shape)
    shape[np.array(node.axis)] = 1
    lines = np.arange(shape.prod()).reshape(shape)
    line_of_entry = np.broadcast_to(lines, node.args[0].shape).ravel()
    is_reduction = node.size == lines.size  # as opposed to a running sum or maximum
    return Link(node.args, lines.ravel() if is_reduction else line_of_entry, line_of_entry)
