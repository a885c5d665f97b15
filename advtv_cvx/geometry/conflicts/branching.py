"""Branch and bound for the heaviest conflict at each source.

A conflict is a clique in the graph of close pairs whose balls also share a point, and its weight
is the sum of its scores less its cost. It is searched for once, from its *root*: the member that
comes last in a fixed ranking. With a cost, the search may skip sets that are not *minimal*: those
with a part that is violated too. Scores that violate no minimal set violate none. Lowering scores
only makes the search skip more, so a set that is minimal for the repaired scores was not skipped.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx.geometry.conflicts.enclosing_l1 import l1_centre
from advtv_cvx.geometry.conflicts.enclosing_l2 import l2_weights, spread
from advtv_cvx.geometry.conflicts.graph import L1_BALLS, L2_BALLS, SQUARED_COST, ConflictGraph
from advtv_cvx.geometry.conflicts.scores import SCORE_STEPS

TABLE_ENTRIES = 2**23


class Path(NamedTuple):
    """The conflict being grown. At depth t it has the members ``members[:t + 1]``."""

    members: Ints
    squares: Floats  # the squared distances between them
    weights: Floats  # for each depth, the weights of the l2 centre
    support: Ints  # scratch from here on
    work: Floats
    centre: Floats


@njit(inline="always")
def _may_meet(graph: ConflictGraph, path: Path, depth: int) -> bool:
    """Whether the newest member can join. False only when arithmetic proves that it cannot."""
    size = depth + 1
    if graph.kind == L2_BALLS:
        weights = path.weights[depth]
        for member in range(depth):
            weights[member] = path.weights[depth - 1, member]
        weights[depth] = 0.0
        if depth == 1:
            weights[0] = weights[1] = 0.5
            return True
        l2_weights(path.squares, size, weights, path.support, path.work)
        return not spread(path.squares, weights, size) > graph.reach**2
    if graph.kind == L1_BALLS and size > 3:
        members = path.members[:size]
        bound = l1_centre(graph.points, members, graph.reach * (1 - 1e-9), path.centre)
        return not bound > graph.reach
    return True


@compiled()
def _edge(graph: ConflictGraph, source: int, other: int) -> float:
    """The distance between two sources if they are neighbours, else -1."""
    low, high = graph.starts[source], graph.starts[source + 1]
    while low < high:
        middle = (low + high) // 2
        if graph.columns[middle] == other:
            return graph.distances[middle]
        if graph.columns[middle] < other:
            low = middle + 1
        else:
            high = middle
    return -1.0


@compiled()
def _extend(graph: ConflictGraph, path: Path, conflict: Ints, root: int) -> None:
    """Add what neighbours still fit. Their scores are low now, but the row will stop a rise."""
    size = 0
    degree = graph.starts[root + 1] - graph.starts[root]
    attempts = 3 if graph.kind == L1_BALLS else 40
    for turn in range(len(conflict) + degree):
        is_member = turn < len(conflict)
        if is_member:
            source = conflict[turn]
        else:  # start at a different neighbour for each root, to spread the rows out
            source = graph.columns[graph.starts[root] + (turn + 7919 * root) % degree]
        if source < 0 or (not is_member and conflict[graph.label[source]] >= 0):
            continue
        linked = 0
        while linked < size:
            distance = _edge(graph, path.members[linked], source)
            if distance < 0:
                break
            path.squares[size, linked] = path.squares[linked, size] = distance * distance
            linked += 1
        if linked < size:
            continue
        path.members[size] = source
        known = size == 0 or (is_member and graph.kind == L1_BALLS)
        if known or _may_meet(graph, path, size) or is_member:
            conflict[graph.label[source]] = source
            size += 1
        else:
            attempts -= 1
            if attempts == 0:
                return


@compiled()
def _gather(
    graph: ConflictGraph, root: int, scores: Floats, rank: Ints, edges: Ints, keys: Floats
) -> int:
    """List the root's edges to earlier sources that have a score, by falling key.

    A key is the source's score, less what it would cost to move it all the way to the root.
    """
    count, rate = 0, 1 / graph.reach if graph.kind == SQUARED_COST else 0.0
    for edge in range(graph.starts[root], graph.starts[root + 1]):
        other = graph.columns[edge]
        if rank[other] < rank[root] and scores[other] > 0:
            edges[count], keys[count] = (
                edge,
                scores[other] - rate * graph.distances[edge] * graph.distances[edge],
            )
            count += 1
    gap = 1  # Shell sort, which unlike np.argsort costs next to nothing to compile
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for place in range(gap, count):
            edge, key = edges[place], keys[place]
            while place >= gap and keys[place - gap] < key:
                edges[place], keys[place] = edges[place - gap], keys[place - gap]
                place -= gap
            edges[place], keys[place] = edge, key
        gap //= 3
    return count


@compiled()
def search_roots(
    graph: ConflictGraph,
    scores: Floats,
    rank: Ints,
    roots: Ints,
    tolerance: float,
    effort: int,
    list_all: bool,
    settle: bool,
    wear: float,
    ceilings: Floats,
    found: Ints,
) -> int:
    """Search from each root for at most ``effort`` steps, and return the number of conflicts found.

    ``ceilings[root]`` becomes a proven bound on the weight of all its conflicts, finished or not;
    it is negated where the search was cut short. The heaviest of them that exceeds
    1 + ``tolerance``, or with ``list_all`` every one, goes into ``found``: a member for each class,
    or -1. With ``settle``, each root's score is lowered at once by its excess. ``wear`` is
    the part of a found violation that is taken off its members, so that later roots find others.
    """
    n_classes = found.shape[1]
    room = 1
    for root in roots:
        room = max(room, graph.starts[root + 1] - graph.starts[root])
    path = Path(
        np.empty(n_classes, dtype=np.int64),
        np.zeros((n_classes, n_classes)),
        np.ones((n_classes, n_classes)),
        np.empty(n_classes, dtype=np.int64),
        np.empty((n_classes + 1, n_classes + 1)),
        np.empty(graph.points.shape[1]),
    )
    # The root's neighbours are numbered locally. A line of the table holds one's squared distances
    # to the others, or -1. Line t is scratch for depth t; later lines are kept while they last.
    edges, near = np.empty(room, dtype=np.int64), np.empty(room, dtype=np.int64)
    score, label = np.empty(room), np.empty(room, dtype=np.int64)
    keys, credit = np.empty(room), np.empty(n_classes)
    local = np.full(len(scores), -1, dtype=np.int32)
    table = np.empty(n_classes * room + min(TABLE_ENTRIES, room * room))
    kept_line, line = np.empty(room, dtype=np.int64), np.zeros(n_classes, dtype=np.int64)
    # For each depth: who can still join, and the most that those from each place on can add.
    options, bounds = np.empty((n_classes, room), dtype=np.int32), np.empty((n_classes, room))
    place = np.empty(n_classes, dtype=np.int64)
    total, pair_sum, best_of_class = np.empty(n_classes), np.zeros(n_classes), np.empty(n_classes)
    is_cost = graph.kind == SQUARED_COST
    n_found = 0
    for root in roots:
        width = _gather(graph, root, scores, rank, edges, keys)
        for option in range(width):
            other = graph.columns[edges[option]]
            near[option], local[other], kept_line[option] = other, option, -1
            score[option], label[option] = scores[other], graph.label[other]
            table[option] = graph.distances[edges[option]] ** 2
        free_line = n_classes * width
        path.members[0], total[0], credit[0] = root, scores[root], scores[root] - 1 + 1e-9
        ceiling, bar, steps, has_found, cut_short = scores[root], 1 + tolerance, 0, False, False
        depth, arrived = 0, True
        while depth >= 0:
            size = depth + 1
            weight = total[depth] - (pair_sum[depth] / (size * graph.reach) if is_cost else 0.0)
            if arrived:  # narrow the parent's remaining options, from the last one backwards
                arrived = False
                variance = pair_sum[depth] / size**2
                if graph.kind == L2_BALLS:
                    variance = spread(path.squares, path.weights[depth], size)
                best_of_class[:] = 0.0
                start, bound = room, 0.0
                first, last = (place[depth - 1], room) if depth else (0, width)
                for at in range(last - 1, first - 1, -1):
                    option = options[depth - 1, at] if depth else at
                    if table[line[depth] + option] < 0:
                        continue
                    gain = score[option]
                    if is_cost or (graph.kind == L2_BALLS and depth):
                        gap = -variance  # becomes the squared distance from the centre
                        for member in range(size):
                            share = 1 / size if is_cost else path.weights[depth, member]
                            gap += share * table[line[member] + option]
                        if is_cost:
                            # A newcomer pays least alone or with all other classes, who pull the
                            # mean toward it but keep their distance from it.
                            gap *= size * (1 - 1e-9) / graph.reach
                            if weight + gain - gap / (size + 1) < -1e-9:
                                continue  # no part of a minimal violated set weighs below 0
                            apart = graph.nearest[near[option]] ** 2 * (1 - 1e-9) / graph.reach
                            crowd = (gap + (n_classes - size - 1) * apart / 2) / n_classes
                            gain -= min(gap / (size + 1), crowd)
                        elif gap > variance and (gap + variance) ** 2 > (
                            4 * gap * graph.reach**2 * (1 + 1e-9)
                        ):  # the best weight on the newcomer already spreads them too far
                            continue
                    if gain > best_of_class[label[option]]:
                        bound += gain - best_of_class[label[option]]
                        best_of_class[label[option]] = gain
                    start -= 1
                    options[depth, start], bounds[depth, start] = option, bound
                place[depth] = start
            if place[depth] == room:
                depth -= 1
                continue
            promise = weight + bounds[depth, place[depth]]
            if promise <= bar or steps >= effort or n_found == len(found):
                ceiling, cut_short = max(ceiling, promise), cut_short or promise > bar
                depth -= 1
                continue
            option = options[depth, place[depth]]
            # In a minimal violated set, sum_j (g_root + g_j - d_j^2 / tau) exceeds 1 - g_root. The
            # terms only fall from here on.
            profit = scores[root] + keys[option]
            credit[size] = credit[depth] + profit
            if is_cost and profit <= 0 and credit[size] <= 0:
                depth -= 1
                continue
            place[depth] += 1
            steps += 1
            path.members[size], total[size] = near[option], total[depth] + score[option]
            pair_sum[size] = pair_sum[depth]
            for member in range(size):
                square = table[line[member] + option]
                path.squares[size, member] = path.squares[member, size] = square
                pair_sum[size] += square
            weight = total[size] - (pair_sum[size] / ((size + 1) * graph.reach) if is_cost else 0.0)
            if graph.kind == L1_BALLS and weight > bar and size > 2:
                steps += 20  # an LP is dear, so l1 asks only when the answer matters
            if (graph.kind != L1_BALLS or weight > bar) and not _may_meet(graph, path, size):
                continue
            ceiling = max(ceiling, weight)
            if weight > bar:
                found[n_found] = -1
                for member in path.members[: size + 1]:
                    found[n_found, graph.label[member]] = member
                if list_all:
                    n_found += 1
                else:
                    bar, has_found = weight + tolerance, True
            if place[depth] == room or size + 1 == n_classes:
                continue
            line[size] = kept_line[option]
            if line[size] < 0:
                line[size] = size * width
                if free_line + width <= len(table):
                    line[size] = kept_line[option] = free_line
                    free_line += width
                table[line[size] : line[size] + width] = -1.0
                for edge in range(graph.starts[near[option]], graph.starts[near[option] + 1]):
                    if local[graph.columns[edge]] >= 0:
                        table[line[size] + local[graph.columns[edge]]] = graph.distances[edge] ** 2
            depth, arrived = size, True
        for option in range(width):
            local[near[option]] = -1
        if is_cost and width:
            ceiling += 1e-13  # costs are rounded, unlike sums of scores
        ceilings[root] = -ceiling if cut_short else ceiling
        if settle:
            scores[root] = max(
                0.0, scores[root] - np.ceil(max(0.0, ceiling - 1) * SCORE_STEPS) / SCORE_STEPS
            )
        if has_found:
            for member in found[n_found]:
                if member >= 0 and wear:
                    kept = 1 - wear * (bar - tolerance - 1) / (bar - tolerance)
                    scores[member] = np.floor(scores[member] * kept * SCORE_STEPS) / SCORE_STEPS
            if not is_cost and not settle:
                _extend(graph, path, found[n_found], root)
            n_found += 1
    return n_found
