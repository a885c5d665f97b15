"""Branch and bound over the conflicts of one root. Upper bounds rest on this.

A conflict is a clique in the graph of close pairs whose shapes also share a point, and its weight
is the sum of its scores less its cost. It is searched for once, from its *root*: the member that
comes last in a fixed ranking.

Invariant: each conflict of the root weighs at most the *ceiling*, or was ruled out by the shape, or
is the path at some depth with some of the options that are left there. A branch that is given up
for any other reason first raises the ceiling to its bound. So the ceiling holds however little
effort is allowed, and whatever ``finding`` does with the bar.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import Record, inlined, record
from advtv_cvx.geometry.conflicts import neighbours
from advtv_cvx.geometry.conflicts.batch import Plan
from advtv_cvx.geometry.conflicts.finding import Finds, is_full, note_conflict
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.neighbours import Neighbours, square_to
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes import interface
from advtv_cvx.geometry.conflicts.shapes.interface import SHUT_OUT, Shape

_new_proof = record(ceiling=np.float64, steps_left=np.int64, is_cut_short=np.bool_)


class Options(NamedTuple):
    """For each depth, the neighbours that can still join: ``neighbour[depth, first[depth]:]``."""

    neighbour: Ints
    bound: Floats  # the most that the options from each place on can add to the weight
    first: Ints
    close: Ints  # scratch
    best_of_class: Floats  # scratch, and 0 between uses

    @classmethod
    def empty(cls, n_classes: int, largest: int, room: int) -> "Options":
        return cls(
            neighbour=np.empty((largest, room), dtype=np.uint32),
            bound=np.empty((largest, room)),
            first=np.empty(largest, dtype=np.int64),
            close=np.empty(room, dtype=np.uint32),
            best_of_class=np.zeros(n_classes),
        )


class Branching(NamedTuple):
    """The state of one thread's search."""

    path: Path
    near: Neighbours
    options: Options
    proof: Record

    @classmethod
    def empty(cls, n_sources: int, n_classes: int, largest: int, room: int) -> "Branching":
        """For roots that have at most ``room`` neighbours, and conflicts of at most ``largest``."""
        near = Neighbours.empty(n_sources, largest, room)
        return cls(Path.empty(largest), near, Options.empty(n_classes, largest, room), _new_proof())


@inlined
def start_at(
    graph: ConflictGraph, shape: Shape, state: Branching, scores: Floats, rank: Ints, root: int
) -> None:
    """Make the root the whole path, and list all who can add weight to a conflict of its own."""
    path, near, count = state.path, state.near, 0
    for edge in range(graph.starts[root], graph.starts[root + 1]):
        other = graph.columns[edge]
        if rank[other] < rank[root] and scores[other] > 0:
            near.edge[count] = edge
            near.key[count] = interface.sort_key(shape, scores[other], graph.distances[edge])
            count += 1
    neighbours.sort_by_falling_key(near.edge, near.key, count)
    neighbours.number_neighbours(graph, near, scores, count)
    path.members[0] = root
    path.total[0] = path.weight[0] = scores[root]


@inlined
def prove_ceiling(
    graph: ConflictGraph, shape: Shape, state: Branching, finds: Finds, plan: Plan
) -> None:
    """Search for about ``plan.effort`` steps from ``start_at``'s root; fill in ``state.proof``."""
    path, near, options, proof = state
    proof.ceiling, proof.steps_left, proof.is_cut_short = path.weight[0], plan.effort, False
    depth = 0
    _list_options(shape, path, near, options, depth)
    while depth >= 0:
        if not _has_options(options, depth) or _gives_up(shape, state, finds, depth):
            depth -= 1
            continue
        neighbour = options.neighbour[depth, options.first[depth]]
        options.first[depth] += 1
        _join(shape, path, near, depth + 1, neighbour)
        if not _weigh(shape, state, finds, plan, depth + 1):
            continue
        is_largest = depth + 2 == len(path.members)
        if _has_options(options, depth) and not is_largest:
            depth += 1
            neighbours.load_line(graph, near, depth, neighbour)
            _list_options(shape, path, near, options, depth)
    if near.sizes.count:
        proof.ceiling += interface.cost_rounding(shape)


@inlined
def _has_options(options: Options, depth: int) -> bool:
    return options.first[depth] < options.neighbour.shape[1]


@inlined
def _list_options(shape: Shape, path: Path, near: Neighbours, options: Options, depth: int) -> None:
    """Keep those of the last depth's options that suit the newest member too.

    A conflict has one member a class, so the best gains of the classes add up to a bound. Going
    backwards gives that bound for every tail of the list.
    """
    close, best = options.close, options.best_of_class
    n_close = _list_close(near, options, depth)
    first, bound = options.neighbour.shape[1], 0.0
    for place in range(n_close - 1, -1, -1):
        neighbour = close[place]
        gain = interface.most_gain(shape, path, near, depth, neighbour)
        if gain == SHUT_OUT:
            continue
        label = near.label[neighbour]
        bound += max(gain - best[label], 0.0)
        best[label] = max(gain, best[label])
        first -= 1
        options.neighbour[depth, first], options.bound[depth, first] = neighbour, bound
    options.first[depth] = first
    for place in range(first, options.neighbour.shape[1]):
        best[near.label[options.neighbour[depth, place]]] = 0.0


@inlined
def _list_close(near: Neighbours, options: Options, depth: int) -> int:
    """Put the last depth's options that are close to the newest member in ``close``; count them."""
    if depth == 0:
        for neighbour in range(near.sizes.count):
            options.close[neighbour] = neighbour
        return near.sizes.count
    left, count = options.neighbour[depth - 1][options.first[depth - 1] :], 0
    for place in range(len(left)):
        # Writing each one, to be overwritten if it is apart, spares a branch that nothing predicts.
        options.close[count] = left[place]
        count += int(square_to(near, depth, left[place]) != neighbours.APART)
    return count


@inlined
def _gives_up(shape: Shape, state: Branching, finds: Finds, depth: int) -> bool:
    """Whether to drop the options left at this depth. If so, the ceiling accounts for them."""
    path, near, options, proof = state
    place = options.first[depth]
    bound = path.weight[depth] + options.bound[depth, place]
    if bound <= finds.tally.bar or proof.steps_left <= 0 or is_full(finds):
        proof.ceiling = max(proof.ceiling, bound)
        if bound > finds.tally.bar:
            proof.is_cut_short = True
        return True
    return interface.is_dead_end(shape, path, depth, near.key[options.neighbour[depth, place]])


@inlined
def _join(shape: Shape, path: Path, near: Neighbours, depth: int, neighbour: int) -> None:
    """Make a neighbour the path's member at this depth."""
    path.members[depth] = near.source[neighbour]
    for member in range(depth):
        square = square_to(near, member, neighbour)
        path.squares[depth, member] = path.squares[member, depth] = square
    path.total[depth] = path.total[depth - 1] + near.score[neighbour]
    path.weight[depth] = path.total[depth] - interface.meeting_cost(shape, path, depth)


@inlined
def _weigh(shape: Shape, state: Branching, finds: Finds, plan: Plan, depth: int) -> bool:
    """Raise the ceiling to the path's weight, or return False if it is proved to be no conflict."""
    path, proof = state.path, state.proof
    proof.steps_left -= 1
    is_heavy = path.weight[depth] > finds.tally.bar
    steps = interface.steps_to_test(shape, depth)
    if is_heavy or steps == 0:  # to take a light set for a conflict does no harm
        proof.steps_left -= steps
        if not interface.may_meet(shape, path, depth):
            return False
    proof.ceiling = max(proof.ceiling, path.weight[depth])
    if is_heavy:
        note_conflict(finds, plan, path, depth)
    return True
