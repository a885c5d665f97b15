"""From a statement to supplies on a network, and from the flow back to a candidate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, sum_by
from advtv_cvx._limits import OutOfTimeError, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.functions import by_class
from advtv_cvx.model.spaces.base import Sources
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.flow import push_relabel
from advtv_cvx.solvers.flow.finders import ABSENT, StencilFinder
from advtv_cvx.solvers.flow.networks import Wiring, wire
from advtv_cvx.solvers.flow.push_relabel import FREE, N_GROUPS, Network
from advtv_cvx.solvers.lazy.rows import shares
from advtv_cvx.solvers.settings import Settings

RELATIVE_DUST = 1e-12
SEARCHES_BETWEEN_CHECKS = 2_000_000
NO_PRICES = np.empty(0)


class Supplies(NamedTuple):
    """Each vertex's supply at level 0, its slope, and the size of the terms that made it."""

    supply: Floats
    slope: Floats
    size: Floats


class Fit(NamedTuple):
    walk: Attack
    is_whole: bool  # whether all of the mass found room


def cut(statement: Statement, settings: Settings) -> Candidate:
    """For a statement with no caps."""
    return priced_cut(statement, wiring_of(statement), NO_PRICES, settings)


def wiring_of(statement: Statement) -> Wiring:
    return wire(statement.space, needs_nodes=statement.uses_homes or bool(statement.fidelity))


def priced_cut(
    statement: Statement, wiring: Wiring, prices: Floats, settings: Settings
) -> Candidate:
    """The optimum when the caps' errors are not limited, but cost these prices."""
    settings.effort.count_round()
    with settings.effort.running():
        net = _network(wiring, supplies(statement, wiring, prices), wiring.on_vertices(True))
        net = _solve(statement, wiring, net, settings.start)
    values, scores = _classifier(statement, wiring, net.level)
    return Candidate(values, scores, _walk(statement, wiring, net, prices), prices)


def fitting_under(statement: Statement, members: Ints, room: Floats) -> Fit:
    """Move as much of these sources as can be, and bring no node more than its ``room``.

    The room flows to the sources. Where there is some to spare, that is several times as quick.
    """
    space = statement.space
    mass, home = space.sources.mass[members], space.sources.home[members]
    alone = statement.on(space.holding(Sources(np.zeros_like(members), mass, home), 2))
    wiring = wire(alone.space, needs_nodes=True)
    supply = np.zeros(len(wiring.layer))
    supply[wiring.source_vertex], supply[wiring.node_vertex] = -mass, room
    terms = Supplies(supply, np.zeros(len(supply)), np.abs(supply))
    net = _run(_network(wiring, terms, wiring.on_vertices(True)), wiring)
    walk = _walk(alone, wiring, net, NO_PRICES)
    is_whole = not (net.excess < -net.dust).any()
    return Fit(Attack(space, members[walk.source], walk.target, walk.share), is_whole)


def upper_side(statement: Statement, wiring: Wiring, supply: Floats, among: Bools) -> Bools:
    """Those of the vertices ``among`` that can reach no deficit, once all that can flow has.

    No amount counts as dust, so the supplies must be whole numbers whose sums are exact.
    """
    if not among.any():
        return among
    zeros = np.zeros(len(supply))
    net = _network(wiring, Supplies(np.where(among, supply, 0.0), zeros, zeros), among)
    net = _solve(statement, wiring, net)
    if net.counters[N_GROUPS]:  # an unfinished flow says nothing of the sides
        raise OutOfTimeError
    return net.level == 1


def _solve(
    statement: Statement, wiring: Wiring, net: Network, start: Attack | None = None
) -> Network:
    # The wiring's own start is better than the attack at another radius.
    has_started = wiring.start_flow is not None and wiring.start_flow(net)
    if not has_started and wiring.node_vertex is None:
        for second, first, amounts in _first_flows(statement, start):
            net = _with_room(net, len(amounts)) if len(amounts) > len(net.order) // 4 else net
            push_relabel.preload(
                net, wiring.source_vertex[second], wiring.source_vertex[first], amounts
            )
    return _run(net, wiring)


def _first_flows(statement: Statement, start: Attack | None) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Guesses at the flow between sources: of the second class, of the first, and how much."""
    space = statement.space
    if start is not None:
        members, _, mass = start.layers()
        meet = members.min(axis=1) >= 0
        yield members[meet, 1], members[meet, 0], mass[meet]
    if not space.is_finite:
        return
    source_at = np.full((2, space.n_nodes), -1)
    source_at[space.sources.label, space.sources.home] = np.arange(len(space.sources))
    first, second = source_at[:, source_at.min(axis=0) >= 0]
    yield second, first, np.full(len(first), np.inf)


def _flows(wiring: Wiring, net: Network) -> tuple[Ints, Ints, Floats]:
    """Each flow's tail, head and amount. Sources are numbered from 0, and nodes down from -1."""
    owner = np.zeros(len(net.layer), dtype=np.int64)
    owner[wiring.source_vertex] = np.arange(len(wiring.source_vertex))
    if wiring.node_vertex is not None:
        owner[wiring.node_vertex] = -1 - np.arange(len(wiring.node_vertex))
    used = np.flatnonzero(net.amount > 0)
    return owner[net.tail[used]], owner[net.head[used]], net.amount[used]


def supplies(statement: Statement, wiring: Wiring, prices: Floats = NO_PRICES) -> Supplies:
    space, sources = statement.space, statement.space.sources
    supply, slope, size = np.zeros((3, len(wiring.layer)))
    per_mass = statement.loss.supplies(sources.label == 1)
    assert per_mass is not None
    (start, fall), (clean, robust) = per_mass, statement.weights(prices)
    supply[wiring.source_vertex] = robust * start
    slope[wiring.source_vertex] = robust * fall
    size[wiring.source_vertex] = robust
    if wiring.node_vertex is not None:
        supply[wiring.node_vertex] = sum_by(sources.home, clean * start, space.n_nodes)
        size[wiring.node_vertex] = sum_by(sources.home, np.abs(clean), space.n_nodes)
    if statement.fidelity:
        volume, signal = statement.fidelity
        supply[wiring.node_vertex] += volume * (signal - signal.min())
        slope[wiring.node_vertex] = volume
        size[wiring.node_vertex] += volume * np.ptp(signal)
    return Supplies(supply, slope, size)


def _network(wiring: Wiring, terms: Supplies, present: Bools) -> Network:
    supply, slope, size = terms
    n = len(supply)
    order = np.flatnonzero(present).astype(np.int32)
    level = np.zeros(n)
    if slope.any():
        level[:] = supply.sum() / slope.sum()
    groups = np.empty((len(order) if slope.any() else 1, 2), dtype=np.int64)
    groups[0] = 0, len(order)
    counters = np.zeros(8, dtype=np.int64)
    counters[N_GROUPS], counters[FREE] = 1, -1

    def filled(value: int, length: int = n) -> Ints:
        return np.full(length, value, dtype=np.int32)

    net = Network(
        layer=wiring.layer.astype(np.int8),
        excess=supply - level * slope,
        slope=slope,
        dust=size * RELATIVE_DUST,
        level=level,
        labels=filled(ABSENT),
        partner=filled(-1),
        cursor=filled(0),
        first_in=filled(-1),
        current_in=filled(-1),
        first_out=filled(-1),
        tail=filled(0, 0),
        head=filled(0, 0),
        amount=np.zeros(0),
        next_in=filled(0, 0),
        next_out=filled(0, 0),
        order=order,
        groups=groups,
        queue=filled(0, n + 1),
        census=np.zeros((len(order) + 2, 2 + (wiring.node_vertex is not None)), dtype=np.int32),
        counters=counters,
    )
    return _with_room(net, len(order) + 16)


def _with_room(net: Network, extra: int) -> Network:
    """The same network, with more unused flows."""
    size = len(net.amount)
    following = np.arange(size + 1, size + extra + 1, dtype=np.int32)
    following[-1], net.counters[FREE] = net.counters[FREE], size
    grown = {
        name: np.append(getattr(net, name), np.zeros(extra, dtype=getattr(net, name).dtype))
        for name in ("tail", "head", "amount", "next_out")
    }
    return net._replace(**grown, next_in=np.append(net.next_in, following))


def _run(net: Network, wiring: Wiring) -> Network:
    """Cut until done or out of time. An unfinished flow is still a legal attack."""
    recursive, budget = bool(net.slope.any()), SEARCHES_BETWEEN_CHECKS
    if isinstance(wiring.finder, StencilFinder):  # a search may scan every run
        budget //= 1 + int(np.diff(wiring.finder.first_runs).max()) // 100
    while net.counters[N_GROUPS] and time_left() > 0:
        if net.counters[FREE] < 0:
            net = _with_room(net, len(net.amount))
        push_relabel.advance(net, wiring.finder, recursive, budget)
    return net


def _classifier(
    statement: Statement, wiring: Wiring, level: Floats
) -> tuple[Floats | None, Floats | None]:
    space = statement.space
    if statement.fidelity:
        return statement.fidelity.signal.min() + level[wiring.node_vertex], None
    if not statement.loss.is_error_rate:
        level = _probabilities(statement, wiring, level)
    u = level[wiring.source_vertex]
    scores = np.where(space.sources.label == 1, u, 1 - u)
    values = None if wiring.node_vertex is None else by_class(level[wiring.node_vertex])
    if not space.is_finite:
        return values, scores
    if values is None:  # the least u that the second class needs
        second = space.members[1]
        arcs = space.arcs_of(second)
        keys = np.zeros(arcs.n_rows)
        keys[arcs.rows] = -u[second]
        values = by_class(-arcs.neighbourhood.transposed.minimum(keys))
    return values, None


def _probabilities(statement: Statement, wiring: Wiring, level: Floats) -> Floats:
    """u at each vertex. It rises with the level, in the way that the loss says."""
    sources = statement.space.sources
    levels, group = np.unique(level[wiring.source_vertex], return_inverse=True)
    masses = sum_by(2 * group + sources.label, sources.mass, 2 * len(levels)).reshape(-1, 2)
    return np.interp(level, levels, statement.loss.at_levels(levels, masses))


def _walk(statement: Statement, wiring: Wiring, net: Network, prices: Floats) -> Attack:
    space, sources = statement.space, statement.space.sources
    tail, head, amount = _flows(wiring, net)
    target, witnesses = -1 - np.minimum(tail, head), None
    direct = np.flatnonzero(target < 0)
    if not space.is_finite:
        witnesses = space.witnesses(np.column_stack([head[direct], tail[direct]]))
        target[direct] = space.n_nodes + np.arange(len(direct))
    elif wiring.shared_node is not None:
        target = sources.home[tail]
        apart = np.flatnonzero(target != sources.home[head])
        target[apart] = wiring.shared_node(target[apart], sources.home[head[apart]])
    source = np.append(np.maximum(tail, head), np.minimum(tail, head)[direct])
    target, amount = np.append(target, target[direct]), np.append(amount, amount[direct])
    # Under a curved loss, a source's flow is only in proportion to its walk.
    weights = statement.weights(prices)[1] * (1.0 if statement.loss.is_error_rate else 0.0)
    return Attack(space, source, target, shares(source, amount, weights), witnesses)
