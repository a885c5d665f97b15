"""The nonlocal gradient and divergence, the coarea formula, and subgradients."""

from itertools import pairwise

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv
from tests import brute_force
from tests.instances import with_tv


def tv(instance, u):
    return float(brute_force.variation(instance.model, u)) / instance.eps


def divergence(walk, shape):
    """(outflow - inflow) / eps, move by move."""
    space, p = walk.space, np.zeros((walk.space.n_nodes, walk.space.n_classes))
    for i, z, mass in zip(walk.source, walk.target, walk.mass, strict=True):
        p[space.sources.home[i], space.sources.label[i]] += mass / space.eps
        p[z, space.sources.label[i]] -= mass / space.eps
    return p[:, 1] - p[:, 0] if len(shape) == 1 else p


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_integration_by_parts(seed, by_class):
    rng, (instance, space) = np.random.default_rng(seed), with_tv(seed)
    u = rng.normal(size=(space.n_nodes, space.n_classes) if by_class else space.n_nodes)
    field, arcs = rng.normal(size=space.n_arcs), space.arcs
    label, home = space.sources.label[arcs.source], space.sources.home[arcs.source]
    listed = {(s.label, s.home, z) for s in instance.model.sources for z in s.arcs}
    assert sorted(zip(label, home, arcs.node, strict=True)) == sorted(listed)
    steps = u[arcs.node, label] - u[home, label] if by_class else u[arcs.node] - u[home]
    for wrap, unwrap in [(np.asarray, np.asarray), (cp.Constant, lambda e: e.value)]:
        gradient = unwrap(atv.nonlocal_gradient(wrap(u), space))
        div = unwrap(atv.nonlocal_divergence(wrap(field), space, by_class=by_class))
        assert gradient == pytest.approx(steps / instance.eps)
        assert field @ gradient == pytest.approx(-np.sum(div * u))


@pytest.mark.parametrize("seed", range(10))
def test_the_coarea_formula(seed):
    instance, space = with_tv(seed, n_classes=2)
    u = np.random.default_rng(seed).normal(size=space.n_nodes).round(1)
    layers = [
        (high - low) * atv.nonlocal_tv(u > low, space).value for low, high in pairwise(np.unique(u))
    ]
    assert sum(layers) == pytest.approx(tv(instance, u))


@pytest.mark.parametrize("seed", range(20))
def test_subgradient_and_whether_it_is_the_only_one(seed):
    instance, space = with_tv(seed)
    u = np.array(instance.signal)
    found = atv.subgradient(u, space)
    assert brute_force.subgradient_distance(instance.model, found.p * instance.eps, u) < 1e-14
    assert np.asarray(found) == pytest.approx(divergence(found.walk, u.shape))
    f = np.column_stack([-u, u]) if u.ndim == 1 else u
    balls = [f[list(s.arcs), s.label] for s in instance.model.sources]
    assert found.unique == all((ball == ball.min()).sum() == 1 for ball in balls)


def mixed_subgradient(rng, instance, u, spread):
    """The divergence of a random walk to the nodes within ``spread`` of the least in each ball."""
    f = np.column_stack([-u, u]) if u.ndim == 1 else u
    p = np.zeros(f.shape)
    for s in instance.model.sources:
        nodes = [z for z in s.arcs if f[z, s.label] <= f[list(s.arcs), s.label].min() + spread]
        p[s.home, s.label] += float(s.mass)
        p[nodes, s.label] -= float(s.mass) * rng.dirichlet(np.ones(len(nodes)))
    return (p[:, 1] - p[:, 0] if u.ndim == 1 else p) / instance.eps


@pytest.mark.parametrize("seed", range(12))
def test_is_subgradient_against_an_exact_lp_on_plateaus(either_path, seed):
    rng, (instance, space) = np.random.default_rng(seed), with_tv(seed)
    u = rng.integers(1 + seed % 3, size=np.shape(instance.signal)) * [1.0, 1e-6, 1e6, 1.0][seed % 4]
    true = mixed_subgradient(rng, instance, u, 0)
    # This keeps the sum of p and <p, u>, so the cheap necessary conditions all hold.
    basis = np.linalg.qr(np.column_stack([np.ones(u.size), u.ravel()]))[0]
    noise = rng.normal(size=u.size)
    noise = (noise - basis @ (basis.T @ noise)).reshape(u.shape) / instance.eps
    for p in (true, true + noise, true + 0.01 * noise, mixed_subgradient(rng, instance, u, np.inf)):
        distance = brute_force.subgradient_distance(instance.model, p * instance.eps, u)
        verdict = atv.is_subgradient(p, u, space)
        assert bool(verdict) == (distance < 1e-9)
        if verdict:
            assert divergence(verdict.walk, u.shape) == pytest.approx(p, abs=1e-5)
            assert not verdict.walk.costs.any()
        else:
            step = verdict.direction
            assert tv(instance, u + step) < tv(instance, u) + np.sum(p * step)


def test_a_false_subgradient_that_random_directions_miss():
    # At a constant, the ends of a chain can exchange no more than its thinnest link carries.
    masses = np.ones(40)
    masses[19:21] = 0.01
    space = atv.discretize(atv.Grid([masses, masses]), atv.Ball(1))
    link, u, p = 0.01 / masses.sum(), np.zeros(40), np.zeros(40)
    p[[0, -1]] = -link, link
    assert atv.is_subgradient(0.99 * p, u, space)
    directions = np.random.default_rng(0).normal(size=(50, 40))
    assert all(atv.nonlocal_tv(v, space).value > 1.1 * p @ v for v in directions)
    assert not atv.is_subgradient(1.1 * p, u, space)


def test_a_huge_entry_elsewhere_does_not_excuse_a_false_subgradient():
    space = atv.discretize(atv.Grid([[0, 1, 0, 0, 0], [0, 0, 0, 1e-7, 0]]), atv.Ball(1))
    assert not atv.is_subgradient(np.zeros(5), [0, 0, 1, 0, 1e7], space)


def test_is_subgradient_on_a_large_plateau():
    # Inside a plateau every walk is steepest, so half of one's divergence is a subgradient too.
    space = atv.discretize(atv.Grid(np.ones((2, 30, 30))), atv.Ball(1.5))
    flat, noise = np.zeros(900), np.random.default_rng(0).random(900)
    p = atv.subgradient(noise, space).p
    assert atv.is_subgradient(p / 2, flat, space).walk is not None
    verdict = atv.is_subgradient(1.01 * p, flat, space)  # <1.01 p, noise> exceeds TV(noise)
    assert not verdict
    assert atv.nonlocal_tv(verdict.direction, space).value < 1.01 * p @ verdict.direction
