"""Random tiny problems, each stated twice: for the package and for the brute force.

An instance lives on a small integer lattice, where ties and degenerate sets abound. The package
sees it times ``unit``, plus ``offset``, rounded to ``dtype``; the brute force sees the lattice.
"""

import math
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from unittest.mock import patch

import numpy as np

import advtv_cvx as atv
from advtv_cvx.geometry.reach.balls import Balls
from advtv_cvx.geometry.reach.squared_cost import SquaredCost
from advtv_cvx.geometry.ties import Radius
from tests import brute_force

CAP_SLACK = Fraction(1, 2**42)  # by how much the package says that a cap may be exceeded
SHORTCUTS = (
    "solvers.declared.goal.FEW_ARCS",
    "solvers.lazy.relaxation.FEW_ROWS",
    "geometry.pairs.direct.DIRECT_WORK",
    "solvers.flow.extremes.SETTLED_FROM",
)
NORMS = ("l1", "l2", "linf")
NAMES = ((0, 1, 2, 3, 4), ("e", "b", "d", "a", "c"), (7, -1, 30, 2, 5), (0.5, 2.5, -1.0, 4.0, 3.0))


@contextmanager
def no_shortcuts():
    """A context in which small problems take the path of large ones: lazy rows, trees, tiles."""
    with ExitStack() as stack:
        for name in SHORTCUTS:
            stack.enter_context(patch(f"advtv_cvx.{name}", 0))
        yield


@dataclass(frozen=True)
class Instance:
    space: str  # "samples", "grid" or "metric"
    n_classes: int
    places: tuple  # of each row: a lattice point for samples, and otherwise a node
    labels: tuple
    weights: tuple
    shape: tuple = ()
    steps: tuple = ()  # a grid's spacing
    distances: tuple = ()
    adversary: str = "ball"  # or "cost", "matrix", "function"
    norm: str = "l2"
    squared_eps: Fraction = Fraction(1)
    closed: bool = True
    tau: Fraction = Fraction(1)
    power: int = 2
    costs: tuple = ()
    loss: str = "zero_one"  # or "cross_entropy", "denoising"
    ratio: float | None = None  # tv_weight / eps
    caps: tuple = ()  # of (label or None, limit)
    signal: tuple = ()
    unit: Fraction = Fraction(1)
    offset: int = 0
    dtype: str = "float64"
    names: tuple = NAMES[0]
    history: str = "none"  # or "widened", "centred", "far row", "step cost"; see with_history

    def _lengths(self, lattice, offset=0):
        exact = [
            x if x == math.inf else float(x * self.unit + offset)
            for x in np.ravel(lattice).tolist()
        ]
        rounded = np.array(exact).reshape(np.shape(lattice)).astype(self.dtype)
        return rounded.astype(float) if self.history == "widened" else rounded

    @property
    def eps(self):
        return float(brute_force.root(self.squared_eps) * self.unit)

    @property
    def tv_weight(self):
        return None if self.ratio is None else self.ratio * self.eps

    @property
    def exact_ratio(self):
        return 1 if self.ratio is None else Fraction(self.tv_weight) / Fraction(self.eps)

    @property
    def real_tau(self):
        return float(self.tau * self.unit**self.power)

    @property
    def n_nodes(self):
        return len(self.distances) or math.prod(self.shape)

    @property
    def points(self):
        points = self._lengths(self.places, self.offset)
        if self.history == "centred":
            return (points + 273.15) - (points + 273.15).mean(axis=0)
        return points

    @property
    def resolution(self):
        """A generous bound on what rounding the inputs can change in a distance, beside eps."""
        if self.adversary != "ball" or not self.eps or "int" in self.dtype:
            return 2e-11
        lattice = self.places if self.space == "samples" else self.distances or self.steps
        lattice = lattice[:-1] if self.history == "far row" else lattice
        lengths = np.abs(self._lengths(lattice, self.offset * (self.space == "samples")))
        size = float(lengths[np.isfinite(lengths)].max()) * np.shape(lattice)[-1]
        return 2e-11 + 8 * float(np.finfo(self.dtype).eps) * max(size / self.eps, 1)

    def data(self):
        names = self.names[: self.n_classes]
        if self.space == "samples":
            return atv.Samples(self.points, [names[k] for k in self.labels], self.weights)
        masses = np.zeros((self.n_classes, self.n_nodes))
        masses[self.labels, self.places] = self.weights
        if self.space == "metric":
            return atv.MetricSpace(self._lengths(self.distances), masses, classes=names)
        spacing = self._lengths(self.steps)
        return atv.Grid(masses.reshape(-1, *self.shape), spacing, self.offset, classes=names)

    def attacker(self):
        norm = None if self.space == "metric" else self.norm
        if self.history == "step cost":
            is_inside = np.less_equal if self.closed else np.less
            return atv.CustomCost(lambda d: np.where(is_inside(d, self.eps), 0, np.inf), norm=norm)
        if self.adversary == "ball":
            return atv.Ball(self.eps, norm=norm, closed=self.closed)
        if self.adversary == "cost":
            return atv.TransportCost(self.real_tau, power=self.power, norm=norm)
        if self.adversary == "matrix":
            return atv.CustomCost(np.array(self.costs))
        return atv.CustomCost(lambda d: np.minimum(d**self.power / self.real_tau, 0.75), norm=norm)

    def problem(self):
        if self.loss == "denoising":
            return atv.Denoising(self.data(), self.attacker(), self.signal, self.tv_weight)
        caps = [
            atv.MaxCleanError(limit) if k is None else atv.MaxClassError(self.names[k], limit)
            for k, limit in self.caps
        ]
        return atv.AdversarialTraining(
            self.data(), self.attacker(), loss=self.loss, tv_weight=self.tv_weight, constraints=caps
        )

    @cached_property
    def price(self):
        if self.adversary == "ball":
            return brute_force.Ball(self.squared_eps, self.closed)
        cost = brute_force.Cost(Fraction(self.real_tau), self.power)
        return cost if self.adversary == "cost" else lambda d: min(cost(d), Fraction(3, 4))

    def _exact(self, lattice, offset=0):
        """Balls are judged on the lattice, and costs on the numbers that the package is given."""
        if self.adversary == "ball":
            return lattice
        rows = self._lengths(lattice, offset).tolist()
        return [[x if x == math.inf else Fraction(x) for x in row] for row in rows]

    @cached_property
    def model(self):
        rows = (self.labels, self.weights, self.n_classes)
        if self.space == "samples":
            points = self._exact(self.places, self.offset)
            return brute_force.on_samples(points, self.norm, self.price, *rows)
        if self.adversary == "matrix":
            costs = [[None if c == math.inf else Fraction(c) for c in row] for row in self.costs]
        elif self.space == "metric":
            distances = self._exact(self.distances)
            costs = [[None if d == math.inf else self.price(d * d) for d in r] for r in distances]
        else:
            cells = grid_points(self.shape, self._exact([self.steps])[0])
            return brute_force.on_points(cells, self.norm, self.price, self.places, *rows)
        return brute_force.on_nodes(costs, self.places, *rows)

    @property
    def volume(self):
        if self.space != "grid":
            return 1
        return math.prod(map(Fraction, self._lengths(self.steps).tolist()))

    def optimum(self, *, hard=False):
        """A bracket on the optimal value, which for the 0-1 loss is one rational, or inf."""
        if self.loss == "cross_entropy":
            return brute_force.cross_entropy(self.model)
        if self.loss == "denoising":
            signal = np.array(self.signal)
            return brute_force.denoising(self.model, signal, self.exact_ratio, self.volume)[:2]
        caps = [(label, Fraction(limit) + CAP_SLACK) for label, limit in self.caps]
        solve = brute_force.hard if hard else brute_force.zero_one
        model, caps = brute_force.without_empty_classes(self.model, caps)
        return (solve(model, self.exact_ratio, caps),) * 2


def grid_points(shape, steps):
    return list(product(*([i * h for i in range(n)] for n, h in zip(shape, steps, strict=True))))


def pick(rng, *options):
    return options[rng.integers(len(options))]


def _tuples(array):
    return tuple(map(_tuples, array)) if np.ndim(array) > 1 else tuple(np.asarray(array).tolist())


def draw(rng, *, space=None, adversary=None, loss=None, n_classes=None, caps=None, wild=False):
    """An instance with the given traits. A ``wild`` one has awkward weights, units and dtypes."""
    loss = loss or pick(rng, *["zero_one"] * 5, "cross_entropy", "cross_entropy", "denoising")
    space = space or pick(rng, "grid", "metric", *["samples"] * 3 * (loss != "denoising"))
    if adversary is None:
        others = ["cost"] if space == "samples" else ["cost", "matrix", "function"]
        adversary = pick(rng, *others) if loss == "zero_one" and rng.random() < 0.3 else "ball"
    n_classes = n_classes or pick(rng, *[2] * 7, 3, 3, 3, 3, 4, 4, 5, 5, 1)
    norm = "l2" if space == "samples" and adversary == "cost" else pick(rng, *NORMS)
    n_rows = int(rng.integers(max(n_classes, 2), 9))
    labels = rng.permutation(
        np.append(np.arange(n_classes), rng.integers(n_classes, size=n_rows))[:n_rows]
    )
    geometry = _draw_geometry(rng, space, norm, labels)
    n_rows = len(geometry["labels"])
    weights = pick(rng, np.ones(n_rows), *[rng.integers(1, 6, n_rows) * 1.0] * 2)
    if wild and rng.random() < 0.35:
        weights = pick(rng, rng.random(n_rows), *[10 ** rng.uniform(-12, 0, n_rows)] * 2)
        weights = weights * pick(rng, 1, 1, 1e-200, 1e200)
    if rng.random() < 0.15:
        weights[1:] *= rng.random(n_rows - 1) < 0.7
    instance = Instance(
        space,
        n_classes,
        weights=_tuples(weights),
        adversary=adversary,
        norm=norm,
        loss=loss,
        **geometry,
    )
    instance = replace(instance, **_draw_adversary(rng, instance))
    instance = replace(instance, **_draw_objective(rng, instance, caps, wild))
    return disguised(rng, instance) if wild else instance


def seeded(seed, **traits):
    return draw(np.random.default_rng(seed), **traits)


def with_tv(seed, n_classes=None):
    """A grid or a metric space with balls of positive radius, and its discretization."""
    instance = seeded(seed, loss="denoising", n_classes=n_classes)
    return instance, atv.discretize(instance.data(), instance.attacker())


def _draw_geometry(rng, space, norm, labels):
    n_rows = len(labels)
    if space == "samples":
        dimension = pick(rng, 1, 2, 2, 2, 3, 3, 4, 7, 9)
        points = rng.integers(pick(rng, 3, 5, 7) if dimension < 4 else 3, size=(n_rows, dimension))
        style = rng.random()
        if style < 0.12:  # on a line or a plane
            rank = pick(rng, 1, 2)
            points = rng.integers(4, size=(n_rows, rank)) @ rng.integers(3, size=(rank, dimension))
        elif style < 0.24:  # corners of a cube, which share a sphere
            points = 2 * rng.integers(2, size=(n_rows, dimension))
        elif style < 0.32:  # a regular simplex
            points = np.eye(n_rows, dtype=int)
        geometry = {"places": _tuples(points), "labels": _tuples(labels)}
        return geometry | {"squared_eps": _critical(rng, geometry["places"], labels, norm)}
    if space == "grid":
        shape = pick(
            rng,
            (1,),
            (4,),
            (6,),
            (9,),
            (2, 2),
            (2, 3),
            (3, 3),
            (4, 3),
            (1, 5),
            (2, 2, 2),
            (2, 1, 3),
        )
        steps = pick(rng, (1,) * len(shape), _tuples(rng.integers(1, 4, len(shape))))
        cells = grid_points(shape, steps)
        near = cells[: 1 + len(cells) * 2 // 3]
        square = brute_force.squared_distance(cells[0], pick(rng, *near[1:] or near), norm)
        geometry, n_nodes = {"shape": shape, "steps": steps}, len(cells)
    else:
        n_nodes = int(rng.integers(2, 8))
        upper = rng.choice([0, 1, 2, 3, 4, 5, math.inf], (n_nodes,) * 2, p=[0.04] + [0.16] * 6)
        distances = np.triu(upper, 1) + np.triu(upper, 1).T
        rows = tuple(tuple(d if d == math.inf else int(d) for d in row) for row in distances)
        geometry, square = {"distances": rows}, pick(rng, 1, 1, 4, 9)
    rows = dict.fromkeys(
        zip(rng.integers(n_nodes, size=n_rows).tolist(), labels.tolist(), strict=True)
    )
    places, labels = zip(*rows, strict=True)
    return geometry | {"places": places, "labels": labels, "squared_eps": Fraction(square)}


def _critical(rng, points, labels, norm):
    """The squared radius at which some points of distinct classes just meet."""
    one_each = list({labels[i]: points[i] for i in rng.permutation(len(points))}.values())
    size = pick(rng, 2, 3, len(one_each))
    return brute_force.squared_radius(tuple(one_each[:size]), norm)


def _draw_adversary(rng, instance):
    square = instance.squared_eps or Fraction(1)
    if instance.adversary == "ball":
        square *= pick(rng, 1, 1, 1, 1, Fraction(9, 10), Fraction(11, 10), Fraction(1, 2), 2)
        if instance.loss != "denoising" and rng.random() < 0.03:
            return {"squared_eps": Fraction(0)}
        return {"squared_eps": square, "closed": bool(rng.random() < 0.65)}
    if instance.adversary == "matrix":
        costs = rng.choice([0, 0.125, 0.3, 0.5, 1, 2, math.inf], (instance.n_nodes,) * 2)
        np.fill_diagonal(costs, 0)
        return {"costs": _tuples(costs)}
    power = 2 if instance.space == "samples" else pick(rng, 1, 2, 3)
    return {
        "power": power,
        "tau": Fraction(math.ceil(square ** (power / 2))) * pick(rng, 1, 2, 3, 10),
    }


def _draw_objective(rng, instance, caps, wild):
    n_classes = instance.n_classes
    if instance.loss == "denoising":
        is_vector = n_classes == 2 and rng.random() < 0.8
        shape = (instance.n_nodes,) if is_vector else (instance.n_nodes, n_classes)
        signal = pick(rng, rng.integers(3, size=shape) / 2, rng.normal(size=shape).round(2))
        size = pick(rng, 1, 1, 1, 1e-3, 255) if wild else 1
        signal = size * signal + (pick(rng, 0, 0, 0, 1000) if wild else 0)
        return {"signal": _tuples(signal), "ratio": size * pick(rng, 0.1, 0.5, 1.0, 3.0, 20.0)}
    objective = {}
    if instance.loss == "zero_one":
        if instance.adversary == "ball" and instance.squared_eps and rng.random() < 0.35:
            extremes = (1e-6, 1e3) if wild else ()
            objective["ratio"] = pick(rng, 0.0, 0.25, 0.5, 0.9, 1.0, 1.5, 2.0, 7.0, *extremes)
        if rng.random() < 0.2 if caps is None else caps:
            limits = (0.0, 0.1, 0.25, 1 / 3, 0.5, 0.5, 0.75, 1.0)
            objective["caps"] = tuple(
                (pick(rng, None, *range(n_classes)), pick(rng, *limits))
                for _ in range(pick(rng, 1, 1, 2, 3))
            )
    return objective


def disguised(rng, instance):
    """The same problem in other units and another dtype, with other names and order of rows."""
    ten = Fraction(10)
    dtype = pick(rng, *["float64"] * 5, "float32", "float32", "int64", "uint8", "int16")
    if "int" in dtype and any(math.inf in row for row in instance.distances):
        dtype = "float64"
    if dtype == "float64":
        power = 200 // (instance.power if instance.adversary != "ball" else 1)
        units = (1, 1, 1 / ten, Fraction(1, 255), Fraction(7, 3), ten**power, ten**-power)
        unit = pick(rng, *units, ten ** int(rng.integers(-power, power)))
        offset = pick(rng, 0, -3, 1000, 10**9, -(10**9)) if 1e-3 < unit < 1e3 else 0
    elif dtype == "float32":
        unit = pick(rng, 1, 1 / ten, Fraction(1, 255), ten**30, ten**-30)
        offset = pick(rng, 0, 0, -1, 10) if 1e-3 < unit < 1e3 else 0
    else:
        unit = pick(rng, 1, 3, 20)
        offset = pick(rng, 0, {"int64": 10**9, "uint8": 100, "int16": -32768}[dtype])
        if dtype == "uint8" and np.max(instance.places) * unit + offset > 255:
            unit = 1
    if instance.loss == "denoising" and instance.space == "grid" and not 1e-12 < unit < 1e3:
        unit = (
            pick(rng, 1, ten**-5) if "float" in dtype else 1
        )  # the cell volume is part of the problem, and must be a float
    order = rng.permutation(len(instance.labels))
    rows = {
        name: tuple(getattr(instance, name)[i] for i in order)
        for name in ("places", "labels", "weights")
    }
    names = pick(rng, *NAMES)
    return replace(instance, unit=Fraction(unit), offset=offset, dtype=dtype, names=names, **rows)


def with_history(rng, instance):
    """The same problem, after something that users do and that must not change its answer."""
    if instance.adversary != "ball" or not instance.squared_eps:
        return instance
    small = {"unit": pick(rng, Fraction(1, 10), Fraction(1, 255), Fraction(7, 3)), "offset": 0}
    history = pick(rng, "widened", "centred", "far row", "float16", "empty class", "step cost")
    if history == "widened":
        return replace(instance, history=history, dtype="float32", **small)
    if history == "float16":
        return replace(instance, dtype="float16", **small)
    if history == "step cost" and instance.space != "samples":
        is_plain = instance.loss == "zero_one" and instance.ratio is None
        if is_plain and brute_force.root(instance.squared_eps) ** 2 == instance.squared_eps:
            return replace(instance, history=history, dtype="float64", **small)
    if instance.space != "samples":
        return instance
    if history == "centred":
        return replace(instance, history=history, dtype="float64", unit=Fraction(1, 10), offset=0)
    if history == "far row":
        far = _with_row(instance, (10**6,) * len(instance.places[0]), 0, max(instance.weights))
        return replace(far, history=history, dtype="float32", **small)
    if history == "empty class" and instance.n_classes < len(instance.names):
        more = _with_row(instance, instance.places[0], instance.n_classes, 0.0)
        ratio = pick(rng, 1.5, 3.0) if instance.loss == "zero_one" else None
        return replace(more, n_classes=instance.n_classes + 1, ratio=ratio)
    return instance


def _with_row(instance, place, label, weight):
    return replace(
        instance,
        places=(*instance.places, place),
        labels=(*instance.labels, label),
        weights=(*instance.weights, weight),
    )


def reach(norm, radius, tau=None):
    """Balls of exactly this radius, or the squared cost."""
    if tau is not None:
        return SquaredCost.of(float(tau), margin=0.0)
    return Balls(norm, (Radius(radius, radius, margin=0.0),))
