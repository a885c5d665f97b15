"""An oracle for tiny problems that shares no code with the package.

Geometry and linear programs are exact, in rational arithmetic. Cross-entropy and denoising are
bracketed by a feasible primal and a feasible dual point from a dense interior-point method.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, product

import numpy as np

# Linear programs


def maximise(gains, rows):
    """max gains.x over x >= 0 and rows (a, b) that say a.x <= b; None if there is no such x.

    ``gains`` and each ``a`` map a variable's name to a rational. This is the two-phase simplex
    method with Bland's rule, on sparse rows of integers.
    """
    limit, value, artificial = -1, -2, 0
    column = {}

    def integers(coefficients, others):
        row = {
            column.setdefault(v, len(column) + len(rows) + 1): c for v, c in coefficients.items()
        }
        row |= others
        scale = math.lcm(*(c.denominator for c in row.values()))
        return {j: c.numerator * (scale // c.denominator) for j, c in row.items() if c}

    def pivot(leaving, entering):
        row = table.pop(leaving)
        if row[entering] < 0:
            row = {j: -c for j, c in row.items()}
        for other in (*table.values(), *objectives):
            if factor := other.get(entering):
                mixed = {j: c * row[entering] for j, c in other.items()}
                for j, c in row.items():
                    mixed[j] = mixed.get(j, 0) - c * factor
                common = math.gcd(*mixed.values())
                other.clear()
                other.update({j: c // common for j, c in mixed.items() if c})
        table[entering] = row

    def level(row, j):
        return Fraction(row.get(limit, 0), row[j])

    def climb(objective):
        while better := [j for j, c in objective.items() if j >= 0 and c < 0]:
            j = min(better)
            pivot(min((level(r, j), b) for b, r in table.items() if r.get(j, 0) > 0)[1], j)
        return level(objective, value)

    table = {
        slack: integers(a, {slack: 1, limit: b, artificial: -int(b < 0)})
        for slack, (a, b) in enumerate(rows, 1)
    }
    objectives = [integers({v: -c for v, c in gains.items()}, {value: 1})]
    if any(b < 0 for _, b in rows):
        objectives.append({value: 1, artificial: 1})
        pivot(min(table, key=lambda slack: rows[slack - 1][1]), artificial)
        if climb(objectives[1]) < 0:
            return None
        objectives.pop()
        if artificial in table:
            pivot(artificial, max(table[artificial]))
        for row in (*table.values(), *objectives):
            row.pop(artificial, None)
    return climb(objectives[0])


# Geometry. Lengths are squared throughout, which keeps those of l2 rational.


def squared_distance(x, y, norm):
    gaps = [abs(a - b) for a, b in zip(x, y, strict=True)]
    if norm == "l2":
        return sum(gap * gap for gap in gaps)
    return (sum(gaps) if norm == "l1" else max(gaps)) ** 2


@lru_cache(maxsize=4096)
def squared_radius(points, norm):
    """Of the smallest ball that holds a tuple of points."""
    if len(points) <= 2:
        return Fraction(squared_distance(points[0], points[-1], norm), 4)
    if norm == "linf":
        return Fraction(max(max(axis) - min(axis) for axis in zip(*points, strict=True)), 2) ** 2
    if norm == "l1":
        return l1_shortfall(points, [0] * len(points)) ** 2
    smaller = max(squared_radius(part, norm) for part in combinations(points, len(points) - 1))
    return max(smaller, common_power(points, [0] * len(points)))


def l1_shortfall(points, radii):
    """The least max of |x - z| - radius over all z."""
    longest = max(radii)
    return _l1_minimax(points, [longest - radius for radius in radii]) - longest


def _l1_minimax(points, handicaps):
    """On each axis, with z measured from the least coordinate, |x - z| = x - z + 2 (z - x)+."""
    axes = [[x - min(axis) for x in axis] for axis in zip(*points, strict=True)]
    rows = []
    for i in range(len(points)):
        total = {"radius": -1}
        for j, axis in enumerate(axes):
            total |= {j: -1, (i, j): 2}
            rows.append(({j: 1, (i, j): -1}, axis[i]))
        rows.append((total, -sum(axis[i] for axis in axes) - handicaps[i]))
    return -maximise({"radius": -1}, rows)


def dot(x, y):
    return sum(a * b for a, b in zip(x, y, strict=True))


def combination(vectors, products):
    """The weights of the sum of ``vectors`` that has these products with them, if it is unique."""
    system = [
        [*(Fraction(dot(x, y)) for y in vectors), wanted]
        for x, wanted in zip(vectors, products, strict=True)
    ]
    for i in range(len(system)):
        if not system[i][i]:
            return None
        top = [c / system[i][i] for c in system[i]]
        system = [[c - row[i] * t for c, t in zip(row, top, strict=True)] for row in system]
        system[i] = top
    return [row[-1] for row in system]


def common_power(points, squared_radii):
    """|x - z|^2 - radius^2 at the z where it is the same for all the points.

    It is -inf unless they are affinely independent and their hull holds z.
    """
    edges = [[a - b for a, b in zip(x, points[0], strict=True)] for x in points[1:]]
    halves = [
        Fraction(dot(edge, edge) + squared_radii[0] - square) / 2
        for edge, square in zip(edges, squared_radii[1:], strict=True)
    ]
    weights = combination(edges, halves)
    if weights is None or min(weights, default=0) < 0 or sum(weights) > 1:
        return -math.inf
    return dot(weights, halves) - squared_radii[0]


def root(square):
    """Exact for the square of a rational, and otherwise good to 30 digits."""
    square = Fraction(square)
    product_root = math.isqrt(square.numerator * square.denominator << 200)
    return Fraction(product_root, square.denominator << 100)


@dataclass
class Ball:
    """A cost of 0 or None. ``closest`` records the nearest miss of a tie, relative to eps."""

    squared_eps: Fraction
    closed: bool = True
    closest: float = math.inf

    def __call__(self, square):
        if square == self.squared_eps:
            return 0 if self.closed else None
        if self.squared_eps:
            miss = min(abs(square / self.squared_eps - 1), 1) / 2
            self.closest = min(self.closest, float(miss))
        return 0 if square < self.squared_eps else None


@dataclass
class Cost:
    tau: Fraction
    power: int = 2

    def __call__(self, square):
        return (square if self.power == 2 else root(square) ** self.power) / self.tau


# Finite problems


@dataclass
class Source:
    label: int
    mass: Fraction
    home: int
    arcs: dict  # the cost of each node within reach


@dataclass
class Model:
    """Nodes from ``n_places`` to ``n_nodes`` are witnesses."""

    sources: list
    n_classes: int
    n_places: int
    n_nodes: int


def on_nodes(costs, places, labels, weights, n_classes):
    """``costs[a][b]`` is the price of a move between nodes, or None."""
    return on_nodes_by_class([costs] * n_classes, places, labels, weights)


def on_nodes_by_class(costs, places, labels, weights):
    """Each class has its own table of ``costs``."""
    masses, total = {}, sum(map(Fraction, weights))
    for place, label, weight in zip(places, labels, weights, strict=True):
        if weight:
            masses[label, place] = masses.get((label, place), 0) + Fraction(weight) / total
    sources = [
        Source(k, mass, home, {z: c for z, c in enumerate(costs[k][home]) if c is not None})
        for (k, home), mass in masses.items()
    ]
    return Model(sources, len(costs), len(costs[0]), len(costs[0]))


def on_points(points, norm, price, places, labels, weights, n_classes):
    """The attacker can only move between these points, as on a grid."""
    costs = [[price(squared_distance(x, y, norm)) for y in points] for x in points]
    return on_nodes(costs, places, labels, weights, n_classes)


def on_samples(points, norm, price, labels, weights, n_classes):
    """The attacker can move anywhere. A ``Cost`` must be the squared l2 one."""
    nodes, places = distinct_points(points, weights)

    def meeting_costs(members):
        spots = tuple(nodes[member.home] for member in members)
        if isinstance(price, Ball):
            return [price(squared_radius(spots, norm))] * len(spots)
        mean = [Fraction(sum(axis), len(spots)) for axis in zip(*spots, strict=True)]
        return [price(squared_distance(spot, mean, "l2")) for spot in spots]

    model = on_points(nodes, norm, price, places, labels, weights, n_classes)
    return with_witnesses(model, meeting_costs)


def distinct_points(points, weights):
    """Those that have mass, and which of them each point is."""
    points = [tuple(point) for point in points]
    nodes = list(dict.fromkeys(p for p, weight in zip(points, weights, strict=True) if weight))
    return nodes, [nodes.index(p) if p in nodes else None for p in points]


def with_witnesses(model, meeting_costs):
    """Add a node for each set of sources of distinct classes whose costs hold no None."""
    groups = [(i,) for i in range(len(model.sources))]
    while groups:
        known, groups = set(groups), []
        for group in (
            (*part, i) for part in sorted(known) for i in range(part[-1] + 1, len(model.sources))
        ):
            members = [model.sources[i] for i in group]
            if len({member.label for member in members}) < len(members):
                continue
            if not known.issuperset(combinations(group, len(group) - 1)):
                continue
            costs = meeting_costs(members)
            if None not in costs:
                for member, cost in zip(members, costs, strict=True):
                    member.arcs[model.n_nodes] = cost
                model.n_nodes += 1
                groups.append(group)
    return model


def without_empty_classes(model, caps):
    """A class with no mass is no answer that a classifier can give, and has no error to cap."""
    number = {label: k for k, label in enumerate(sorted({s.label for s in model.sources}))}
    sources = [replace(source, label=number[source.label]) for source in model.sources]
    caps = [(number.get(label), limit) for label, limit in caps if label in (None, *number)]
    return replace(model, sources=sources, n_classes=len(number)), caps


def _errors(model, ratio, caps):
    """The objective and then each cap's error, as weights on (1 - f at home, 1 - g) by source.

    A cap is (label, limit), with the label None for the clean error.
    """
    yield [((1 - ratio) * s.mass, ratio * s.mass) for s in model.sources]
    for label, _ in caps:
        total = sum(s.mass for s in model.sources if s.label == label)
        yield [
            (s.mass * (label is None), s.mass / total if s.label == label else 0)
            for s in model.sources
        ]


def zero_one(model, ratio=1, caps=()):
    """The least risk at tv_weight = ratio * eps, or inf if the caps cannot be met."""

    def f(label, node):  # a constant and coefficients: class 0 has what the others leave
        if label:
            return 0, {(label, node): 1}
        return 1, {(k, node): -1 for k in range(1, model.n_classes)}

    rows = [(dict.fromkeys(f(0, z)[1], 1), 1) for z in range(model.n_places)]
    witnesses = {}
    for i, source in enumerate(model.sources):
        for node, cost in source.arcs.items():
            if node >= model.n_places:  # some f there serves all members just if this row holds
                members, total = witnesses.get(node, ({}, 1))
                witnesses[node] = members | {i: 1}, total + cost
            elif cost < 1:
                constant, terms = f(source.label, node)
                rows.append(({i: 1} | {v: -c for v, c in terms.items()}, constant + cost))
    rows += [(members, total) for members, total in witnesses.values() if total < len(members)]
    errors = []
    for weights in _errors(model, ratio, caps):
        constant, slopes = 0, {}
        for i, (source, (clean, robust)) in enumerate(zip(model.sources, weights, strict=True)):
            at_home, terms = f(source.label, source.home)
            constant += clean * (1 - at_home) + robust
            slopes[i] = -robust
            for v, c in terms.items() if clean else ():
                slopes[v] = slopes.get(v, 0) - clean * c
        errors.append((constant, slopes))
    rows += [(a, cap[1] - constant) for (constant, a), cap in zip(errors[1:], caps, strict=True)]
    gain = maximise({v: -c for v, c in errors[0][1].items()}, rows)
    return math.inf if gain is None else errors[0][0] - gain


def hard(model, ratio=1, caps=()):
    """``zero_one`` over classifiers with values 0 and 1. Witnesses must come from balls."""
    sources, errors = model.sources, list(_errors(model, ratio, caps))
    meetings = [
        [i for i, s in enumerate(sources) if z in s.arcs]
        for z in range(model.n_places, model.n_nodes)
    ]
    outcomes = set()
    for f in product(range(model.n_classes), repeat=model.n_places):
        right = tuple(f[s.home] == s.label for s in sources)
        scores = [
            min((f[z] == s.label) + c for z, c in s.arcs.items() if z < model.n_places)
            for s in sources
        ]
        for kept in product(*({g, 0} if meetings else {g} for g in scores)):
            if all(sum(kept[i] for i in members) <= 1 for members in meetings):
                outcomes.add((right, kept))
    best = math.inf
    for right, kept in outcomes:
        risk, *others = (
            sum(
                (0 if r else clean) + (robust * (1 - g) if g != 1 else 0)
                for (clean, robust), r, g in zip(weights, right, kept, strict=True)
            )
            for weights in errors
        )
        if all(error <= limit for error, (_, limit) in zip(others, caps, strict=True)):
            best = min(best, risk)
    return best


def _interior_point(derivatives, matrix, limits, x, gap):
    """Minimise a separable convex function subject to matrix @ x <= limits, from a point inside.

    ``derivatives(x, pull)`` returns the gradient and the diagonal of the Newton system, where
    ``pull`` is matrix.T @ prices. Returns the last x and the prices.
    """
    room = limits - matrix @ x
    prices = 1 / room
    for _ in range(100):
        if prices @ room < gap:
            break
        slope, curvature = derivatives(x, matrix.T @ prices)
        target = 0.15 * (prices @ room) / len(room)
        system = np.diag(curvature) + matrix.T * (prices / room) @ matrix
        try:
            dx = np.linalg.solve(system, -slope - matrix.T @ (target / room))
        except np.linalg.LinAlgError:
            break
        d_room = -matrix @ dx
        d_prices = (target - prices * d_room) / room - prices
        step = 1 / max(1, -1.02 * (d_room / room).min(), -1.02 * (d_prices / prices).min())
        x, room, prices = x + step * dx, room + step * d_room, prices + step * d_prices
    return x, prices


def cross_entropy(model):
    """A bracket on min -sum w log g, where sources of distinct classes at a node share 1."""
    n, groups = len(model.sources), set()
    for z in range(model.n_nodes):
        by_class = {}
        for i, source in enumerate(model.sources):
            if z in source.arcs:
                by_class.setdefault(source.label, []).append(i)
        groups.update(product(*by_class.values()))
    meets = np.array([[float(i in group) for i in range(n)] for group in sorted(groups) if group])
    w = np.array([float(source.mass) for source in model.sources])
    g, prices = _interior_point(
        lambda g, pull: (-w / g, np.maximum(pull, w / g) / g),
        np.vstack([meets, -np.eye(n)]),
        np.append(np.ones(len(meets)), np.zeros(n)),
        np.full(n, 0.5 / model.n_classes),
        gap=1e-14,
    )
    prices = prices[: len(meets)] / prices[: len(meets)].sum()
    lower, upper = w @ np.log(meets.T @ prices / w), -w @ np.log(g / (meets @ g).max())
    return lower - 1e-14, upper + 1e-14


def _by_class(u):
    """Rows of rationals. A vector u stands for (-u, u): the TV ignores the constant 1."""
    rows = np.asarray(u).tolist()
    return [list(map(Fraction, row if isinstance(row, list) else (-row, row))) for row in rows]


def variation(model, u):
    """eps times the total variation of a vector or of nodes x classes."""
    f = _by_class(u)
    return sum(
        s.mass * (f[s.home][s.label] - min(f[z][s.label] for z in s.arcs)) for s in model.sources
    )


def denoising_objective(model, u, signal, ratio, volume=1):
    gaps = [Fraction(a) - Fraction(b) for a, b in zip(u.flat, signal.flat, strict=True)]
    return Fraction(volume) * sum(gap * gap for gap in gaps) / 2 + ratio * variation(model, u)


def _entry(source, node, shape):
    """The index and the sign of a source's class at a node, in a flattened function."""
    if len(shape) == 1:
        return node, 2 * source.label - 1
    return node * shape[1] + source.label, 1


def denoising(model, signal, ratio, volume=1):
    """A bracket on min volume/2 |u - signal|^2 + ratio * variation(u), and the u of its top."""
    size, n = signal.size, len(model.sources)
    arcs = [(i, z) for i, source in enumerate(model.sources) for z in source.arcs]
    matrix = np.zeros((len(arcs), size + n))  # each row: f(home) - f(z) <= the source's drop
    for row, (i, z) in enumerate(arcs):
        for node, side in ((model.sources[i].home, 1), (z, -1)):
            at, sign = _entry(model.sources[i], node, signal.shape)
            matrix[row, at] += side * sign
        matrix[row, size + i] = -1
    origin, unit = signal.min(), float(np.ptp(signal)) or 1.0
    start = (signal.ravel() - origin) / unit
    linear = np.array([float(ratio * s.mass / volume) / unit for s in model.sources])
    x, prices = _interior_point(
        lambda x, _: (np.append(x[:size] - start, linear), np.append(np.ones(size), np.zeros(n))),
        matrix,
        np.zeros(len(arcs)),
        np.append(start, np.full(n, 3.0)),
        gap=1e-14,
    )
    # Any point and any prices give a true bracket, so a breakdown only makes it wide.
    x, prices = (np.where(np.isfinite(part), part, 0) for part in (x, prices))
    shares = [int(price * 2.0**120) + 1 for price in prices.tolist()]
    totals, pull = [0] * n, [0] * size
    for (i, _), share in zip(arcs, shares, strict=True):
        totals[i] += share
    for (i, _), share, row in zip(arcs, shares, matrix, strict=True):
        flow = ratio * model.sources[i].mass * Fraction((share << 80) // totals[i], 1 << 80)
        for at in np.flatnonzero(row[:size]):
            pull[at] += flow * int(row[at])
    lower = sum(
        q * Fraction(s) - q * q / (2 * Fraction(volume))
        for q, s in zip(pull, signal.flat, strict=True)
    )
    u = (origin + x[:size] * unit).reshape(signal.shape)
    return lower, denoising_objective(model, u, signal, ratio, volume), u


def subgradient_distance(model, q, u):
    """The l1 distance from q to eps times the subdifferential of the TV at u.

    That set holds the divergences of the walks that only visit least nodes of each ball.
    """
    f, shape = _by_class(u), np.shape(u)
    rest = [Fraction(entry) for entry in np.ravel(q).tolist()]
    rows, terms = [], [{} for _ in rest]
    for i, source in enumerate(model.sources):
        least = min(f[z][source.label] for z in source.arcs)
        moves = [z for z in source.arcs if f[z][source.label] == least]
        rows.append(({(i, z): 1 for z in moves}, source.mass))
        rows.append(({(i, z): -1 for z in moves}, -source.mass))
        at, sign = _entry(source, source.home, shape)
        rest[at] -= sign * source.mass
        for z in moves:
            terms[_entry(source, z, shape)[0]][i, z] = sign
    for at, (row, target) in enumerate(zip(terms, rest, strict=True)):
        rows.append((row | {at: -1}, -target))
        rows.append(({v: -c for v, c in row.items()} | {at: -1}, target))
    return -maximise(dict.fromkeys(range(len(rest)), -1), rows)
