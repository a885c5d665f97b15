"""Problems on which a first-order method is apt to stall: tight caps, and three-class grids."""

import numpy as np

import advtv_cvx as atv

TWO_CENTRES = [(0.35, 0.5), (0.65, 0.5)]
THREE_CENTRES = [(0.35, 0.35), (0.65, 0.4), (0.5, 0.68)]
GRID_VARIANTS = {
    "wide": {},  # the default, whose optimum is soft where the three meet
    "medium": {"deviation": 0.12},
    "narrow": {"deviation": 0.06},  # its tails span over fifty orders of magnitude
    "noisy": {"deviation": 0.06, "floor": 0.1},
    "linf": {"norm": "linf", "radius": 15},
}


def gaussians(n, centres, deviation):
    """Masses on n² cells of the unit square, of which each class has as much."""
    x = (np.arange(n) + 0.5) / n
    squares = np.array([np.add.outer((x - a) ** 2, (x - b) ** 2) for a, b in centres])
    masses = np.exp(-squares / (2 * deviation**2))
    return masses / masses.sum(axis=(1, 2), keepdims=True)


def three_gaussians(n=200, radius=7.5, deviation=0.2, floor=0.0, norm="l2"):
    """``floor`` adds uniform noise of up to that share of the mean mass."""
    masses = gaussians(n, THREE_CENTRES, deviation)
    noise = np.random.default_rng(0).random(masses.shape)
    return masses + floor * masses.mean() * noise, radius, norm


def three_noises(sigma, radius, n=200):
    return np.random.default_rng(0).lognormal(0, sigma, (3, n, n)), radius, "l2"


def three_scatters(share, radius, n=200, seed=0):
    """Each class has a mass of 1 in that share of the cells."""
    return 1.0 * (np.random.default_rng(seed).random((3, n, n)) < share), radius, "l2"


def three_histograms(count, radius, n=200):
    """About so many draws from each of three nearly equal Gaussians."""
    return (
        1.0 * np.random.default_rng(0).poisson(count * gaussians(n, THREE_CENTRES, 0.4)),
        radius,
        "l2",
    )


def on_three_classes(masses, radius, norm, tol=1e-6):
    n = masses.shape[1]
    grid, ball = atv.Grid(masses, 1 / n), atv.Ball(radius / n, norm=norm)
    return atv.AdversarialTraining(grid, ball).solve(tol=tol)


def two_gaussians(n):
    return (gaussians(n, TWO_CENTRES, 0.12),)


def with_class_cap(masses, solver="auto"):
    grid, caps = atv.Grid(masses, 1 / masses.shape[1]), [atv.MaxClassError(0, 1e-4)]
    return atv.AdversarialTraining(grid, atv.Ball(1 / 16), constraints=caps).solve(solver)


def weighted_blobs(n):
    """Three overlapping classes in the plane, with log-normal weights."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n)
    return rng.normal(size=(n, 2)) + 1.5 * np.eye(3, 2)[y], y, rng.lognormal(0, 3, n)


def with_no_clean_error(X, y, weights, solver="auto"):
    data, caps = atv.Samples(X, y, weights), [atv.MaxCleanError(0)]
    return atv.AdversarialTraining(data, atv.Ball(0.2), constraints=caps).solve(solver)
