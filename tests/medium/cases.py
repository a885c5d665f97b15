"""Seeded instances of hundreds to thousands of sources, sparse enough to list every conflict."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import advtv_cvx as atv
from tests.instances import NORMS, pick
from tests.medium import reference
from tests.medium.attackers import BALLS, Attacker, Boxes, SquaredCost
from tests.medium.reference import Arcs, Conflicts, UnsuitableError

SKETCH_WIDTHS = (32, 64, 96, 128, 192, 256, 384, 512)
THINNING = 0.6  # of the rivals a row, each time that there are too many conflicts
ATTEMPTS = 8
MOST_GRID_ARCS = 40_000


@dataclass
class Case:
    """Each row is a source. The package is given ``(points + offset) * unit``."""

    about: str
    attacker: Attacker
    masses: np.ndarray
    conflicts: Conflicts | None = None  # on samples
    arcs: Arcs | None = None  # where f at the nodes matters
    grid: atv.Grid | None = None
    alpha: float = 0  # of the power loss
    caps: tuple = ()  # of (label or None, limit)
    offset: float = 0
    unit: float = 1
    width: int | None = None  # of the sketches; None leaves it to the package

    def rows(self, points):
        return (points + self.offset) * self.unit

    def problem(self):
        points, labels = self.attacker.points, self.attacker.labels
        caps = [
            atv.MaxCleanError(limit) if label is None else atv.MaxClassError(label, limit)
            for label, limit in self.caps
        ]
        # So far from 0, the last bits of floats would count as rounding, and widen the ties.
        rows = self.rows(points).astype(np.int64 if self.offset else float)
        return atv.AdversarialTraining(
            self.grid or atv.Samples(rows, labels, self.masses),
            self.attacker.adversary(self.unit),
            loss={0: "zero_one", 1: "cross_entropy"}.get(self.alpha) or atv.PowerLoss(self.alpha),
            constraints=caps,
        )

    def optimum(self):
        if self.alpha:
            return reference.least_loss(self.masses, self.conflicts, self.alpha)
        labels = self.attacker.labels
        return reference.least_error(labels, self.masses, self.conflicts, self.arcs, self.caps)

    def __str__(self):
        (n, d), labels = self.attacker.points.shape, self.attacker.labels
        parts = [self.about, f"{n} x {d}", f"K={labels.max() + 1}", f"alpha={self.alpha}"]
        return ", ".join([*parts, f"caps={self.caps}", f"offset={self.offset}, unit={self.unit}"])


def crowded(rng, shape):
    """Few dimensions and several classes, so that the search for conflicts has much to do."""
    n, n_classes = rng.integers(200, 1200), pick(rng, 3, 4, 5, 7, 12)
    dimension = pick(rng, 3, 4, 6) if shape in ("l1", "angle") else pick(rng, 2, 3, 5, 9)
    if shape == "hamming":
        letters, dimension = pick(rng, (2, 12), (3, 8), (4, 6))
        points = rng.integers(letters, size=(n // 4, dimension))
    elif rng.random() < 0.5 and shape != "angle":
        points = rng.integers(np.ceil((3 * n) ** (1 / dimension)), size=(n, dimension))
    else:
        points = np.rint(rng.normal(size=(n, dimension)) * pick(rng, 30, 300))
    case = _on_samples(rng, shape, points, rng.integers(n_classes, size=len(points)), 25)
    return _with_loss(rng, case)


def wide(rng):
    """Many dimensions, so that pairs are found by their sketches."""
    width, n = pick(rng, *SKETCH_WIDTHS), rng.integers(250, 700)
    dimension, spectrum = width + pick(rng, 1, 7, 40), pick(rng, "flat", "steep", "lattice")
    if spectrum == "lattice":  # its sketches lose next to nothing, so only their margins keep ties
        points = rng.integers(9, size=(n, 3)) @ rng.integers(-1, 2, (3, dimension))
    else:
        decay = np.arange(1, dimension + 1) ** (-1.0 if spectrum == "steep" else 0.0)
        points = np.rint(300 * rng.normal(size=(n, dimension)) * rng.permutation(decay))
    if has_outliers := rng.random() < 0.4:  # they lie together, so some are close
        points[: pick(rng, 1, 10, n // 3), rng.integers(dimension)] += 2 ** pick(rng, 12, 30)
    shape = pick(rng, *NORMS, "l2", "l2", "l2", "cost")
    case = _on_samples(rng, shape, points, rng.integers(pick(rng, 2, 3, 6, 11), size=n), 4)
    if has_outliers:  # as fractions, they would look like rounded float32 numbers
        case = replace(case, unit=max(case.unit, 1))
    about = f"{case.about}, {spectrum}{', outliers' * has_outliers}"
    return replace(case, about=about, width=pick(rng, *[width] * 6, 0, None))


def many_classes(rng):
    """Hundreds of classes, in clusters of which a few hold large conflicts."""
    n, dimension = rng.integers(600, 1800), pick(rng, 3, 8, 40)
    points = rng.integers(-40, 40, (n // 3, dimension))[rng.integers(n // 3, size=n)] * 8
    points[:10], points[10:19] = points[0], points[10]
    points += rng.integers(-3, 4, points.shape)
    shape = pick(rng, "l2", "l2", "linf", "box", "cost")
    case = _on_samples(rng, shape, points, rng.integers(rng.integers(130, 700), size=n), 3)
    return _with_loss(rng, case)


def capped(rng):
    n, n_classes = rng.integers(300, 2000), pick(rng, 2, 2, 3, 4)
    labels, dimension = rng.integers(n_classes, size=n), pick(rng, 2, 2, 4)
    centres = rng.normal(size=(n_classes, dimension))
    points = np.rint((centres[labels] + rng.normal(size=(n, dimension))) * pick(rng, 30, 1000))
    case = _on_samples(rng, pick(rng, *NORMS, "l2", "box", "cost"), points, labels, 3)
    caps = _caps(rng, case.attacker.labels)
    if any(label is None for label, _ in caps):
        nodes, home = np.unique(case.attacker.points, axis=0, return_inverse=True)
        case = replace(case, arcs=reference.all_arcs(case.attacker, nodes, home.ravel()))
    return replace(case, caps=caps)


def on_grid(rng, has_caps):
    """Bumps with noise, holes and ties. With caps two classes are usual, and else more."""
    side, n_classes = (
        rng.integers(15, 51),
        pick(rng, 2, 2, 3) if has_caps else pick(rng, 3, 3, 4, 6),
    )
    nodes = np.argwhere(np.ones((side, side))).astype(float)
    squares = np.square(nodes - rng.uniform(0.2, 0.8, (n_classes, 1, 2)) * side).sum(axis=-1)
    masses = np.exp(-squares / (rng.uniform(0.1, 0.3) * side) ** 2)
    masses *= rng.lognormal(0, pick(rng, 0, 0, 1), masses.shape)
    if rng.random() < 0.25:  # noise, in which one class may hide all the others
        masses = rng.random(masses.shape) * rng.uniform(0.5, 1, (n_classes, 1))
    elif not has_caps and rng.random() < 0.5:  # scattered or uneven, so that cuts settle little
        is_occupied = rng.random(masses.shape) < pick(rng, 0.18, 0.3, 0.6, 1)
        masses = is_occupied * rng.lognormal(0, pick(rng, 0, 0, 1.5), masses.shape)
    masses = np.rint(6 * masses) if rng.random() < 0.3 else masses * (masses > 1e-7)
    domain = rng.random(len(nodes)) < pick(rng, 1, 1, 0.9)
    norm, radius = pick(rng, *NORMS), pick(rng, 1, 1.5, 2, 5**0.5, 3)
    # Those nearest the middle stay, as many as keep the LP small.
    masses *= domain
    by_distance = np.argsort(np.square(nodes - side / 2).sum(axis=1))
    n_arcs = np.cumsum(np.count_nonzero(masses[:, by_distance], axis=0)) * (2 * radius + 1) ** 2
    masses[:, by_distance[n_arcs > MOST_GRID_ARCS]] = 0
    labels, home = np.nonzero(masses[:, domain])
    if len(set(labels)) < n_classes:
        raise UnsuitableError
    attacker = BALLS[norm](nodes[domain][home], labels, norm, np.full(n_classes, radius))
    return Case(
        f"grid of {side}, {norm} {radius:.3g}",
        attacker,
        masses[:, domain][labels, home] / masses.sum(),
        arcs=reference.all_arcs(attacker, nodes[domain], home),
        grid=atv.Grid(masses.reshape(-1, side, side), domain=domain.reshape(side, side)),
        caps=_caps(rng, labels) if has_caps else (),
    )


def _caps(rng, labels):
    subjects = rng.permutation(np.array([None, *range(labels.max() + 1)]))[: pick(rng, 1, 1, 2)]
    return tuple((label, pick(rng, 0, 1e-4, 1e-2, 0.05, 0.2)) for label in subjects)


def _with_loss(rng, case):
    if isinstance(case.attacker, SquaredCost):
        return case
    return replace(case, alpha=pick(rng, 0, 0, 0, 0, 1, 1, 0.5, 2))


def _on_samples(rng, shape, points, labels, n_rivals):
    """With a reach at which a row meets about so many others, or fewer if that is too many."""
    table = rng.permutation(np.unique(np.column_stack([points, labels]), axis=0))
    table = table[table[:, :-1].any(axis=1)]  # the origin has no direction
    points, labels = table[:, :-1].astype(float), np.unique(table[:, -1], return_inverse=True)[1]
    masses = rng.lognormal(0, pick(rng, 0, 0, 1, 3, 5), len(labels))
    n_rivals *= rng.uniform(0.4, 1)
    for attempt in range(ATTEMPTS):
        attacker = _attacker(rng, shape, points, labels, n_rivals * THINNING**attempt)
        try:
            case = Case(shape, attacker, masses / masses.sum(), reference.all_conflicts(attacker))
        except UnsuitableError:
            continue
        if shape in ("angle", "hamming"):
            return case
        offset, unit = pick(rng, (0, 1), (0, 1), (2**40, 1), (0, 2.0**-70), (0, 2.0**90))
        return replace(case, offset=offset, unit=unit)
    raise UnsuitableError


def _attacker(rng, shape, points, labels, n_rivals):
    """Its size is a distance between two of the points, so that there are ties."""
    norm, n_classes = {"box": "linf", "cost": "l2"}.get(shape, shape), labels.max() + 1
    balls = partial(BALLS[norm], points, labels, norm)
    distances = balls(None).distances(points[:100], points)
    span = np.quantile(distances[distances > 1e-6], min(n_rivals / len(points), 1), method="lower")
    if shape == "cost":
        return SquaredCost(points, labels, span**2 / 3)
    if shape == "box":
        rises = rng.choice([0, 0.25, 0.5, 0.5, 1], points.shape[1])
        movers = list(range(pick(rng, 0, 0, 1), n_classes))
        return Boxes(points, labels, span * np.column_stack([rises - 1, rises]), movers)
    is_even = rng.random() < 0.55
    radii = span / 2 * (np.ones(n_classes) if is_even else rng.choice([0.5, 1, 1.25], n_classes))
    if shape == "hamming":
        return balls(np.ceil(radii))
    if not is_even and rng.random() < 0.3:
        radii[0] = 0
    return balls(radii, closed=not is_even or rng.random() < 0.85)


FAMILIES = {
    "l2": partial(crowded, shape="l2"),
    "wide": wide,
    "l1": partial(crowded, shape="l1"),
    "capped": capped,
    "boxes": lambda rng: crowded(rng, pick(rng, "linf", "box")),
    "grid": partial(on_grid, has_caps=False),
    "cost": partial(crowded, shape="cost"),
    "classes": many_classes,
    "hamming": partial(crowded, shape="hamming"),
    "capped-grid": partial(on_grid, has_caps=True),
    "angle": partial(crowded, shape="angle"),
}
IN_TURN = (*FAMILIES, "wide", "wide", "l1", "capped")


def draw(rng, family):
    """A case, and a bracket on its optimum."""
    while True:
        try:
            case = FAMILIES[family](rng)
            return case, case.optimum()
        except UnsuitableError:
            continue
