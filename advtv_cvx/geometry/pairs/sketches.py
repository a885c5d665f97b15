"""Short float32 stand-ins for points, which lie no farther apart than the points do."""

import numpy as np

from advtv_cvx._arrays import Array, Floats, row_chunks
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.norms import Norm

SKETCH_SIZE = {"l1": 64, "l2": 95, "linf": 32}
LARGEST_COORDINATE = 1e150  # beyond it, a sketch could overflow
SAMPLE_SIZE = 1000  # about so many points choose the projection
LEADER_STRIDE = 4  # among columns by falling variance, where neighbours tend to be alike
LEAST_LENGTH = 1e-300  # stands for 0, so that it can be divided by
STRETCH = 1e-6  # far above the part by which a rounded projection can lengthen a vector
BLUR_A_COORDINATE = 1e-12  # far above the rounding of a projection, relative to the point's size


def can_sketch(points: Floats) -> bool:
    return bool(max(points.max(), -points.min()) < LARGEST_COORDINATE)


def sketch_both(a: Floats, b: Floats, radius: float, norm: Norm) -> tuple[Array, Array, float]:
    """The sketches of both sets of points, and the *reach*: what ``radius`` becomes between them.

    The reach leaves out the rounding of the sketches to float32.
    """
    sample = b[:: max(1, len(b) // SAMPLE_SIZE)]
    centre = sample.mean(axis=0)
    basis = _basis(sample - centre, norm)
    of_b, size_b = _project(b, centre, basis)
    of_a, size_a = (of_b, size_b) if a is b else _project(a, centre, basis)
    unit = max(np.abs(of_a).max(), np.abs(of_b).max(), size_a, size_b, radius) or 1.0
    # Projecting errs by far less than float32 does, unless the points spread mostly outside the
    # sketch. Their sizes bound that spread.
    blur = BLUR_A_COORDINATE * a.shape[1] * (size_a / unit + size_b / unit)
    reach = radius / unit * (1 + STRETCH) + blur
    return (of_a / unit).astype(np.float32), (of_b / unit).astype(np.float32), reach


def _project(points: Floats, centre: Floats, basis: Floats) -> tuple[Floats, float]:
    """The projections of the points about the centre, and their largest coordinate about it."""

    def project(chunk: slice) -> tuple[Floats, float]:
        centred = points[chunk] - centre
        return centred @ basis, max(centred.max(), -centred.min())

    tasks = [(chunk,) for chunk in row_chunks(len(points), points.shape[1])]
    projections, sizes = zip(*run_tasks(project, tasks, shared_memory=True), strict=True)
    return np.concatenate(projections), max(sizes)


def _basis(centred: Floats, norm: Norm) -> Floats:
    """A linear map to few coordinates that lengthens no vector, and shortens typical ones least."""
    size, dimension = SKETCH_SIZE[norm], centred.shape[1]
    if dimension <= size:
        return np.eye(dimension)
    choose = {"l1": _signed_sums, "l2": _principal_directions, "linf": _most_varied_columns}[norm]
    return choose(centred / (np.abs(centred).max() or 1.0), size)


def _most_varied_columns(centred: Floats, size: int) -> Floats:
    basis = np.zeros((centred.shape[1], size))
    basis[_by_falling_variance(centred)[:size], np.arange(size)] = 1
    return basis


def _signed_sums(centred: Floats, size: int) -> Floats:
    """Each column is added to, or taken from, the leader that it moves with most."""
    leaders = _by_falling_variance(centred)[::LEADER_STRIDE][:size]
    likeness = centred.T @ centred[:, leaders]
    likeness /= np.linalg.norm(centred[:, leaders], axis=0) + LEAST_LENGTH
    columns, group = np.arange(len(likeness)), np.abs(likeness).argmax(axis=1)
    basis = np.zeros_like(likeness)
    basis[columns, group] = np.where(likeness[columns, group] < 0, -1, 1)
    return basis


def _principal_directions(centred: Floats, size: int) -> Floats:
    """Nearly the leading ones, by a step of subspace iteration."""
    start = np.random.default_rng(0).standard_normal((len(centred), size))
    return np.linalg.qr(centred.T @ (centred @ (centred.T @ start))).Q


def _by_falling_variance(centred: Floats) -> Array:
    return np.argsort(-centred.var(axis=0))
