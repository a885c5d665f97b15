"""The proximal map of the nonlocal total variation, and its gradient flow."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._progress_bar import Status
from advtv_cvx._watch import Watch
from advtv_cvx.certificates import given
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Certificate
from advtv_cvx.certificates.checks import certify_candidate
from advtv_cvx.formulations import driver
from advtv_cvx.formulations.problem import Problem
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.box import Box
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.spaces.making import make_space, with_listed_nodes
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.validation import number, whole_number
from advtv_cvx.results.solution import DenoisingSolution
from advtv_cvx.solvers.settings import Settings


class Denoising(Problem[DenoisingSolution]):
    """min over u of  1/2 sum vol (u - signal)^2 + tv_weight TV(u).

    vol is the cell volume on a grid, and 1 otherwise. The masses of ``data`` weight the TV: for an
    image, take ``Grid.uniform``. ``signal`` has a value at each node (on a grid it may have the
    grid's shape), or is nodes x classes. Outside a grid's domain, u is the signal.

    A colour image has one more axis than its grid, at the end. Its TV is the sum of its channels'
    TVs, and ``space`` then has a node for each of its entries, in C order.
    """

    statement: Proximal

    def __init__(self, data: Data, ball: Ball | Box, signal: Any, tv_weight: float) -> None:
        self.statement = Proximal.checked(
            with_listed_nodes(make_space(data, ball)), signal, tv_weight
        )

    def certify(
        self, u: Any, attack: Any, *, tol: float = 1e-6, progress: bool = True
    ) -> Certificate:
        """Check a function on the nodes and a walk, whoever computed them."""
        tol = number(tol, "tol", positive=True)
        with Watch(progress, "checking"):
            return certify_candidate(self.statement, self._candidate(u, attack, tol=tol), tol)[0]

    def _candidate(
        self, answer: Any, attack: Any, multipliers: Any = None, *, tol: float
    ) -> Candidate:
        values = given.values_on_nodes(answer, self.space, "u")
        if values.shape != self.statement.signal.shape:
            raise ValueError(f"u must have the shape of the signal, {self.statement.shape}.")
        if not isinstance(attack, Attack):
            attack = given.walk_on_arcs(attack, self.space)
        return Candidate(values, walk=given.own_walk(attack, self.space))

    def __repr__(self) -> str:
        return f"Denoising({self.data!r}, {self.adversary!r}, tv_weight={self.statement.tv_weight})"


def tv_flow(
    u: Any,
    space: Discretization,
    step: float,
    n_steps: int,
    *,
    solver: str = "auto",
    tol: float = 1e-6,
    progress: bool = True,
) -> Floats:
    """The flow vol du/dt = -(a subgradient of TV), by implicit steps of length ``step``.

    Each step is a certified ``Denoising`` with ``tv_weight=step``. Returns u at the times 0, step,
    ..., n_steps * step, along a new first axis. u may be a colour image.
    """
    n_steps = whole_number(n_steps, "n_steps")
    start = Proximal.checked(require_discretization(space), u, number(step, "step", positive=True))
    states = [start.signal.reshape(start.shape)]
    with Watch(progress) as watch:
        watch.status = lambda: Status(f"step {len(states)}", (len(states) - 1) / max(n_steps, 1))
        watch.best_so_far = lambda: np.array(states)
        for _ in range(n_steps):
            solution = driver.solve(
                Proximal.checked(start.space, states[-1], step), solver, Settings.checked(tol)
            )
            assert isinstance(solution, DenoisingSolution)
            states.append(solution.u)
    return np.array(states)
