"""What a known attack settles about the optimal sets, without another flow.

An attack is a flow from the second class, through its targets, to the first. A set S that no arc
leaves has the supply ``sum of all excess - waste(S)``, where its waste is the excess outside it,
the deficit inside it, and the flow that enters it. That holds for any flow, so a poor attack only
settles less.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Bools, Floats, Ints, sum_by
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers.flow.cuts import supplies
from advtv_cvx.solvers.flow.networks import Wiring
from advtv_cvx.solvers.flow.spreading import INSIDE, OPEN, OUTSIDE, spread

# Shares of the tie: of a source, a move that is left out; of a vertex, an excess that is none.
NEGLIGIBLE_MOVE, BALANCED = 1 / 16, 1 / 4


class Known(NamedTuple):
    """An attack whose moves are all legal, and a true upper bound on the optimum."""

    attack: Attack
    upper: float


class Settled(NamedTuple):
    """Which of ``Wiring.vertices`` lie in a class's largest optimal set, and which still may."""

    chosen: Bools
    undecided: Bools


class Flows(NamedTuple):
    """Between vertices. The targets that have none are numbered on from the last."""

    tail: Ints
    head: Ints
    amount: Floats

    def only(self, kept: Bools) -> "Flows":
        return Flows(self.tail[kept], self.head[kept], self.amount[kept])

    def excess(self, supply: Floats) -> Floats:
        n = len(supply)
        return supply + sum_by(self.head, self.amount, n) - sum_by(self.tail, self.amount, n)

    def at_both_ends(self, values: Floats, n: int) -> Floats:
        return sum_by(np.append(self.tail, self.head), np.tile(values, 2), n)


def settle(statement: Training, wiring: Wiring, known: Known, tie: float) -> list[Settled]:
    """For each class, when the supplies are moved in its favour by a relative ``tie``."""
    flows, n = _flows(statement, wiring, known.attack, tie)
    supply, _, size = (np.pad(terms, (0, n - len(terms))) for terms in supplies(statement, wiring))
    excess = flows.excess(supply)
    limit = _most_waste(statement, flows, excess, size, known.upper) + 2 * tie * size.sum()
    # No optimal set wastes any one amount above the limit.
    side = np.where(excess > limit, INSIDE, np.where(excess < -limit, OUTSIDE, OPEN))
    vertices = wiring.vertices
    is_open = np.zeros(n, dtype=bool)
    is_open[vertices] = is_open[flows.tail] = is_open[flows.head] = True
    side = spread(wiring, side, is_open, *flows.only(flows.amount > limit)[:2])
    is_open &= side == OPEN
    flows = flows.only(is_open[flows.tail] & is_open[flows.head])
    excess = flows.excess(supply)
    # The tie pays for this much, if the favoured class sends a little more and the other less.
    spare = BALANCED * tie * np.maximum(size, flows.at_both_ends(flows.amount, n))

    def favouring(own: int) -> Settled:
        """What is open, and is joined to nothing that lacks supply, can only add to the set."""
        lacking = np.where(is_open & (own * excess < -spare), -own, OPEN)
        is_doubted = spread(wiring, lacking, is_open, flows.tail, flows.head) != OPEN
        chosen = (side == own) | (is_open & ~is_doubted)
        return Settled(chosen[vertices], is_doubted[vertices])

    return [favouring(OUTSIDE), favouring(INSIDE)]


def _flows(statement: Training, wiring: Wiring, attack: Attack, tie: float) -> tuple[Flows, int]:
    """The moves that matter as flows, and how many vertices there are with the targets."""
    sources, n_vertices = statement.space.sources, len(wiring.layer)
    is_second = sources.label[attack.source] == 1
    is_visited = np.zeros((2, attack.n_targets), dtype=bool)
    is_visited[is_second.astype(int), attack.target] = True
    matters = is_visited[0] & is_visited[1]
    n_with_vertex = 0 if wiring.node_vertex is None else len(wiring.node_vertex)
    matters[:n_with_vertex] = True
    vertex = n_vertices - n_with_vertex - 1 + np.cumsum(matters)
    if wiring.node_vertex is not None:
        vertex[:n_with_vertex] = wiring.node_vertex
    moves = np.flatnonzero(matters[attack.target] & (attack.share > NEGLIGIBLE_MOVE * tie))
    source, is_second = attack.source[moves], is_second[moves]
    start, end = wiring.source_vertex[source], vertex[attack.target[moves]]
    amount = statement.ratio * sources.mass[source] * attack.share[moves]
    flows = Flows(np.where(is_second, start, end), np.where(is_second, end, start), amount)
    return flows.only(amount > 0), n_vertices - n_with_vertex + int(matters.sum())


def _most_waste(
    statement: Training, flows: Flows, excess: Floats, size: Floats, upper: float
) -> float:
    """Of an optimal set. The objective of a set is the second class's mass, less its supply."""
    sources, n = statement.space.sources, len(excess)
    least_supply = sources.mass[sources.label == 1].sum() - upper
    # Each excess is a plain sum, with a rounding for each of its terms.
    n_terms = 2 + flows.at_both_ends(np.ones(len(flows.amount)), n)
    rounding = ROUNDOFF * np.sum(n_terms * (size + flows.at_both_ends(flows.amount, n)))
    return float(max(np.maximum(excess, 0).sum() - least_supply, 0) + 4 * rounding)
