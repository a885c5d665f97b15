"""Restoring an image with a data term of one's own and the TV, by ``atv.solve`` and by hand."""

import numpy as np
from scipy import sparse

import advtv_cvx as atv
from benchmarks.baselines import grid_arcs

TERMS = {"Huber": 0.2, "inpainting": 0.1, "deblurring": 0.02}  # and the TV's weight for a pixel
JOBS = {
    "Huber": "Removing outliers by the Huber loss",
    "inpainting": "Filling in the lost half of the pixels",
    "deblurring": "Undoing a blur",
}
RADIUS = 2


def blur(n):
    line = sparse.diags_array([1, 4, 6, 4, 1.0], offsets=range(-2, 3), shape=(n, n))
    line = sparse.diags_array(1 / line.sum(axis=1)) @ line
    return sparse.kron(line, line, format="csr")


def damaged(n, term, seed=0):
    """A disc, a square and a ramp, with noise. Lost pixels are NaN."""
    rng = np.random.default_rng(seed)
    x, y = np.mgrid[:n, :n].reshape(2, -1) / n
    image = 0.3 * x + 0.6 * (np.hypot(x - 0.35, y - 0.4) < 0.25)
    image += 0.4 * (np.maximum(abs(x - 0.7), abs(y - 0.7)) < 0.18)
    if term == "deblurring":
        return blur(n) @ image + 0.02 * rng.normal(size=n * n), n, term
    image += 0.05 * rng.normal(size=n * n)
    if term == "Huber":
        return np.where(rng.random(n * n) < 0.1, rng.integers(2, size=n * n), image), n, term
    return np.where(rng.random(n * n) < 0.5, np.nan, image), n, term


def _misfit(u, image, n, term):
    import cvxpy as cp

    if term == "Huber":
        return cp.sum(cp.huber(u - image, 0.1))
    if term == "deblurring":
        return cp.sum_squares(blur(n) @ u - image)
    known = np.flatnonzero(~np.isnan(image))
    return cp.sum_squares(u[known] - image[known])


def _declared(image, n, term, weight):
    import cvxpy as cp

    space = atv.discretize(atv.Grid(np.ones((2, n, n))), atv.Ball(RADIUS))
    u = cp.Variable(n * n)
    tv = n * n * RADIUS * atv.nonlocal_tv(u, space)
    return cp.Problem(cp.Minimize(_misfit(u, image, n, term) + weight * tv))


def with_atom(image, n, term, **options):
    return atv.solve(_declared(image, n, term, TERMS[term]), **options)


def by_hand(image, n, term, solver, **options):
    import cvxpy as cp

    start, end = grid_arcs(n, RADIUS)
    u, least, most = (cp.Variable(n * n) for _ in range(3))
    objective = _misfit(u, image, n, term) + TERMS[term] * cp.sum(most - least) / 2
    constraints = [least[start] <= u[end], most[start] >= u[end]]
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver, **options)


def _weights(term):
    return TERMS[term] * np.geomspace(0.5, 2, 10)


def sweep(image, n, term):
    import cvxpy as cp

    weight = cp.Parameter(nonneg=True)
    problem = _declared(image, n, term, weight)
    return _last_or_uncertified([atv.solve(problem) for weight.value in _weights(term)])


def separate_solves(image, n, term):
    problems = (_declared(image, n, term, weight) for weight in _weights(term))
    return _last_or_uncertified([atv.solve(problem) for problem in problems])


def _last_or_uncertified(solutions):
    return next((solution for solution in solutions if not solution.certified), solutions[-1])
