"""Random instances with real attackers. Each starts as a plain one, and keeps its objective."""

import math
from dataclasses import fields, replace
from fractions import Fraction
from itertools import product

import numpy as np

from tests.attackers.instance import ANY, FIXED, Attacked, Column
from tests.brute_force import dot, squared_distance
from tests.instances import draw, pick

HALF, TEN = Fraction(1, 2), Fraction(10)
FAR = 10**6
TIMESTAMP = 1_700_000_000
NO_CATEGORY = 0.7  # the chance that a column which could hold categories holds numbers


def draw_attacked(rng, kind):
    space, draw_attacker = KINDS[kind]
    loss = pick(rng, *["zero_one"] * 4, "cross_entropy", *["denoising"] * (space != "samples"))
    n_classes = pick(rng, 2, 2, 2, 3, 3, 4, 5)
    plain = draw(rng, space=space, adversary="ball", loss=loss, n_classes=n_classes, wild=True)
    instance = Attacked(**{field.name: getattr(plain, field.name) for field in fields(plain)})
    if rng.random() < 0.5:
        attackers = rng.choice(n_classes, rng.integers(1, n_classes + 1), replace=False)
        instance = replace(instance, attackers=tuple(attackers.tolist()))
    if space == "samples" and rng.random() < 0.1:  # a class that has no mass
        empty = pick(rng, *instance.labels)
        weights = np.where(np.equal(instance.labels, empty), 0.0, instance.weights)
        instance = replace(instance, weights=tuple(weights.tolist())) if weights.any() else instance
    return draw_attacker(rng, instance)


# The attackers


def box_on_samples(rng, instance):
    n_columns = pick(rng, 1, 2, 2, 3, 3, 4, 6)
    budgets = [_budget(rng) for _ in range(n_columns)]
    if rng.random() < 0.3:
        budgets = budgets[:1] * n_columns
    sizes = [2 if budget == FIXED else pick(rng, 2, 3, 5) for budget in budgets]
    places = rng.integers(sizes, size=(len(instance.labels), n_columns)).tolist()
    instance = replace(instance, places=tuple(map(tuple, places)), budgets=tuple(budgets))
    return _as_table(rng, instance, [at for at, b in enumerate(budgets) if b in (ANY, FIXED)])


def box_on_a_grid(rng, instance):
    return replace(instance, budgets=tuple(_budget(rng) for _ in instance.shape))


def one_ball(rng, instance):
    """With the radius that the plain instance has, which is often a tie."""
    squares = (instance.squared_eps or Fraction(1),) * instance.n_classes
    return _with_fixed_columns(rng, replace(instance, squares=squares))


def radii_on_samples(rng, instance):
    rows = list(dict(zip(instance.labels, instance.places, strict=True)).items())
    if rng.random() < 0.3:
        return _with_fixed_columns(rng, radii_on_nodes(rng, instance))
    # One row of each class just reaches a point between them.
    shares = rng.integers(1, 3, len(rows)).tolist()
    axes = zip(*(place for _, place in rows), strict=True)
    centre = [Fraction(dot(shares, axis), sum(shares)) for axis in axes]
    factor = pick(rng, 1, 1, 1, Fraction(9, 10), Fraction(11, 10), Fraction(2, 3)) ** 2
    squares = [factor * squared_distance(place, centre, instance.norm) for _, place in sorted(rows)]
    squares = squares if any(squares) else [Fraction(1)] * len(rows)
    return _with_fixed_columns(rng, replace(instance, squares=tuple(squares)))


def radii_on_nodes(rng, instance):
    radii = [_length(rng) if rng.random() < 0.85 else 0 for _ in range(instance.n_classes)]
    if rng.random() < 0.25 or not any(radii):
        radii = [_length(rng)] * instance.n_classes
    return replace(instance, squares=tuple(Fraction(radius) ** 2 for radius in radii))


def hamming_balls(rng, instance):
    n_columns = int(rng.integers(1, 7))
    places = rng.integers(pick(rng, 2, 3, 4), size=(len(instance.labels), n_columns)).tolist()
    radii = rng.integers(0, n_columns // 2 + 3, instance.n_classes).tolist()
    if rng.random() < 0.6 or not any(radii):
        radii = [max(radii[0], 1)] * instance.n_classes
    squares = tuple(radius**2 for radius in radii)
    instance = replace(instance, norm="hamming", places=tuple(map(tuple, places)), squares=squares)
    return _with_fixed_columns(rng, instance)


def angular_balls(rng, instance):
    """Rows have whole lengths, and many lie at one of these angles from the first axis."""
    directions = pick(rng, PLANE, SPACE, SPACE)
    rows = [(pick(rng, 1, 1, 2, 3), pick(rng, *directions)) for _ in instance.labels]
    places = tuple(tuple(size * x for x in direction) for size, direction in rows)
    cosines = [Fraction(4, 5), Fraction(3, 5), Fraction(2, 3), Fraction(1, 3), Fraction(24, 25)]
    squares = [1 - pick(rng, *cosines) ** 2 for _ in range(instance.n_classes)]
    if rng.random() < 0.6:
        (x, y) = places[:2]
        cosine = Fraction(dot(x, y), math.isqrt(dot(x, x) * dot(y, y)))
        halfway = (1 - cosine) / 2 if abs(cosine) < 1 else HALF
        squares = [pick(rng, halfway, halfway, squares[0])] * instance.n_classes
    instance = replace(instance, norm="angle", places=places, squares=tuple(squares))
    return _with_fixed_columns(rng, instance)


def _directions(dimension, largest):
    vectors = product(range(largest + 1), *[range(-largest, largest + 1)] * (dimension - 1))
    return [v for v in vectors if math.gcd(*v) == 1 and math.isqrt(dot(v, v)) ** 2 == dot(v, v)]


PLANE, SPACE = _directions(2, 12), _directions(3, 4)

# Each kind's space, and what draws its attacker.
KINDS = {
    "box": ("samples", box_on_samples),
    "ball": ("samples", one_ball),
    "radii": ("samples", radii_on_samples),
    "hamming": ("samples", hamming_balls),
    "angle": ("samples", angular_balls),
    "grid-box": ("grid", box_on_a_grid),
    "grid-radii": ("grid", radii_on_nodes),
    "metric-radii": ("metric", radii_on_nodes),
}


def _length(rng):
    if rng.random() < 0.06:
        return pick(rng, TEN**-3, TEN**-7, TEN**4)
    return pick(rng, HALF, 1, 1, 1, 3 * HALF, 2, 2, 3, Fraction(9, 10), Fraction(11, 10))


def _budget(rng):
    fall, rise = _length(rng), _length(rng)
    one_sided = [(-fall, 0), (0, rise)] * 2
    endless = [(-math.inf, 0), (0, math.inf), (-fall, math.inf), (-math.inf, rise)]
    return pick(rng, *[(-rise, rise), (-fall, rise), FIXED] * 3, *one_sided, *endless, ANY, ANY)


# The tables


def _with_fixed_columns(rng, instance):
    places, fixed = np.array(instance.places), []
    for _ in range(pick(rng, 0, 0, 1, 1, 2)):
        at = int(rng.integers(places.shape[1] + 1))
        places = np.insert(places, at, rng.random(len(places)) < 0.2, axis=1)
        fixed = [*(column if column < at else column + 1 for column in fixed), at]
    instance = replace(instance, places=tuple(map(tuple, places.tolist())), fixed=tuple(fixed))
    unmeasured = range(places.shape[1]) if instance.norm == "hamming" else fixed
    return _as_table(rng, instance, unmeasured)


def _as_table(rng, instance, unmeasured):
    """Give each column a form. Those that are ``unmeasured`` may hold categories."""
    n_columns, is_frame = len(instance.places[0]), bool(rng.random() < 0.7)
    has_far_row = instance.norm not in ("hamming", "angle") and rng.random() < 0.1
    unit = pick(rng, 1, 1, 1 / TEN, Fraction(1, 255)) if has_far_row else _unit(rng)
    columns = []
    for at in range(n_columns):
        has_own_unit = (instance.budgets or at in unmeasured) and not has_far_row
        own_unit = _unit(rng) if has_own_unit and rng.random() < 0.5 else unit
        is_category = at in unmeasured and rng.random() > NO_CATEGORY
        if is_category and is_frame:
            columns.append(Column(pick(rng, "text", "category")))
        elif has_far_row:
            columns.append(Column(pick(rng, "float32", "widened", "float64"), Fraction(own_unit)))
        else:
            columns.append(_numbers(rng, Fraction(own_unit), instance.norm != "angle"))
    columns = columns if is_frame else columns[:1] * n_columns
    moving = [column for at, column in enumerate(columns) if at not in instance.fixed]
    instance = replace(instance, columns=tuple(columns), is_frame=is_frame, unit=moving[0].unit)
    if instance.norm != "angle" and rng.random() < 0.3:
        instance = replace(instance, room=pick(rng, 0, 0, 1))
    return _with_a_far_row(instance) if has_far_row else instance


def _unit(rng):
    whole, small = (1, 1, 1, 1, 3, 1000), (1 / TEN, 1 / TEN, Fraction(1, 255), Fraction(7, 3))
    return pick(rng, *whole, *small, TEN ** pick(rng, -200, -30, -9, 12, 30, 200))


def _numbers(rng, unit, may_shift):
    """A column whose form keeps the values of the lattice apart."""
    is_ordinary = 1e-3 < unit <= 1e3 and may_shift
    forms = ["float64"] * 3
    if 1e-31 < unit < 1e31:
        forms += ["float32", "float32", "widened"] if is_ordinary else ["float32"]
    if unit.denominator == 1 and unit <= 1e3:
        forms += ["int64"] * 4 + ["int32"]
    form = pick(rng, *forms)
    offsets = {
        "float64": (0, 0, -3, 1000, TIMESTAMP),
        "int64": (0, 0, -3, TIMESTAMP, TIMESTAMP * 1000),
        "int32": (0, -(2**31)),
    }
    return Column(form, unit, pick(rng, *offsets.get(form, (0, 0, -1, 10))) if is_ordinary else 0)


def _with_a_far_row(instance):
    return replace(
        instance,
        history="far row",
        places=(*instance.places, (FAR,) * len(instance.columns)),
        labels=(*instance.labels, 0),
        weights=(*instance.weights, max(instance.weights)),
    )
