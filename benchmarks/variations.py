"""Our own time on other kinds of input: python -m benchmarks.variations"""

import time
import warnings

import numpy as np
from sklearn.datasets import load_digits

import advtv_cvx as atv
from benchmarks import tables
from problems import moons_grid, moons_samples

TIME_LIMIT = 20


def clouds(n, dimension, classes=2, share=None):
    """Unit Gaussians whose means are 2 apart."""
    rng = np.random.default_rng(0)
    y = rng.choice(classes, n, p=share)
    return rng.normal(size=(n, dimension)) + np.sqrt(2) * np.eye(classes, dimension)[y], y


def samples(arrays, eps, norm="l2", weights=None, **options):
    data = atv.Samples(*arrays, weights)
    return atv.AdversarialTraining(data, atv.Ball(eps, norm=norm), **options)


def signs(n, dimension):
    X, y = clouds(n, dimension)
    return X > 0, y


def against(arrays, adversary):
    return atv.AdversarialTraining(atv.Samples(*arrays), adversary)


def cube(n, radius, classes):
    x = np.stack(np.meshgrid(*[np.linspace(-4, 4, n)] * 3), axis=-1)
    densities = [np.exp(-((x - 1.4 * mean) ** 2).sum(axis=-1) / 2) for mean in np.eye(3)[:classes]]
    return atv.AdversarialTraining(atv.Grid(densities), atv.Ball(radius))


def image(n):
    rng = np.random.default_rng(0)
    signal = np.pad(np.ones((n // 2, n // 2)), n // 4) + 0.2 * rng.normal(size=(n, n))
    return atv.Denoising(atv.Grid(np.ones((2, n, n)), 1 / n), atv.Ball(2 / n), signal, 0.01)


def variations():
    rng, moons = np.random.default_rng(0), moons_samples.arrays(100_000)
    chain, (pixels, digit) = rng.permutation(200_000), load_digits(return_X_y=True)
    cap = [atv.MaxClassError(0, 0.05)]
    return {
        "100,000 points of two moons, with log-normal weights": lambda: samples(
            moons, 0.1, "l2", rng.lognormal(0, 2, 10**5)
        ),
        "100,000 points of two moons, in l1": lambda: samples(moons, 0.1, "l1"),
        "100,000 points of two moons, in linf": lambda: samples(moons, 0.1, "linf"),
        "100,000 points of two moons, eps 0.001": lambda: samples(moons, 0.001),
        "100,000 points of two moons, eps 10": lambda: samples(moons, 10),
        "100,000 points of two moons, `tv_weight` 0.2": lambda: samples(moons, 0.1, tv_weight=0.2),
        "100,000 points of two moons, cross-entropy": lambda: samples(
            moons, 0.1, loss="cross_entropy"
        ),
        "50,000 points of two moons, with a cap on one class's error": lambda: samples(
            moons_samples.arrays(50_000), 0.1, constraints=cap
        ),
        "A chain of 200,000 touching balls": lambda: samples((chain, chain % 2), 0.5),
        "100,000 Gaussian points in 2-D, classes 99 to 1": lambda: samples(
            clouds(10**5, 2, 2, [0.99, 0.01]), 0.2
        ),
        "200,000 Gaussian points in 2-D, at an eps that nearly joins the means": lambda: samples(
            clouds(200_000, 2), 0.96
        ),
        "50,000 Gaussian points in 5-D": lambda: samples(clouds(50_000, 5), 0.4),
        "50,000 Gaussian points in 10-D": lambda: samples(clouds(50_000, 10), 0.9),
        "50,000 Gaussian points in 20-D, in l1": lambda: samples(clouds(50_000, 20), 6, "l1"),
        "50,000 Gaussian points in 20-D, in linf": lambda: samples(
            clouds(50_000, 20), 0.75, "linf"
        ),
        "50,000 Gaussian points in 50-D": lambda: samples(clouds(50_000, 50), 3.6),
        "50,000 Gaussian points in 20-D, a `Box`": lambda: against(
            clouds(50_000, 20), atv.Box([(-1, 0.5)] * 20)
        ),
        "50,000 Gaussian points in 20-D, a radius for each class": lambda: against(
            clouds(50_000, 20), atv.Ball({0: 2.4, 1: 1.2})
        ),
        "50,000 Gaussian points in 20-D, turned by an angle": lambda: samples(
            clouds(50_000, 20), 0.35, "angle"
        ),
        "50,000 rows of 60 bits, of which 6 may flip": lambda: samples(
            signs(50_000, 60), 6, "hamming"
        ),
        "100,000 loans, where both classes have budgets": lambda: against(
            tables.loans(10**5), atv.Box(tables.BUDGETS)
        ),
        "20,000 Gaussian points in 5-D, five classes": lambda: samples(clouds(20_000, 5, 5), 0.4),
        "8² digits in [0, 1], l1, eps 5": lambda: samples((pixels / 16, digit), 5, "l1"),
        "8² digits in [0, 1], cross-entropy, l2, eps 1": lambda: samples(
            (pixels / 16, digit), 1, loss="cross_entropy"
        ),
        "8² digits in [0, 1], a transport cost with tau 2": lambda: atv.AdversarialTraining(
            atv.Samples(pixels / 16, digit), atv.TransportCost(2)
        ),
        "Two Gaussians on a 64³ grid, radius 3 cells": lambda: cube(64, 3, 2),
        "Three Gaussians on a 32³ grid, radius 2 cells": lambda: cube(32, 2, 3),
        "Two moons on a 256² grid, radius 64 cells": lambda: moons_grid.problem(256, 64),
        "Two moons on a 128² grid, a transport cost with tau 0.01": lambda: atv.AdversarialTraining(
            moons_grid.grid(128), atv.TransportCost(0.01)
        ),
        "Denoising an image of 256², radius 2": lambda: image(256),
    }


def main():
    warnings.simplefilter("ignore", atv.NotCertifiedWarning)
    print("| Input | Solver | Seconds | Risk |\n|---|---|---|---|")
    for name, build in variations().items():
        times = []
        for _ in range(2):  # the first run may compile
            start = time.perf_counter()
            solution = build().solve(time_limit=TIME_LIMIT)
            times.append(time.perf_counter() - start)
        risk = f"{solution.upper:.4f}"
        if not solution.certified:
            risk = f"{solution.lower:.4f} to {risk}, not certified"
        print(f"| {name} | {solution.solver} | {min(times):.2g} | {risk} |", flush=True)


if __name__ == "__main__":
    main()
