"""The nonlocal total variation and the c-transform, as CVXPY atoms."""

from abc import abstractmethod
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.sparse import csc_array

from advtv_cvx._arrays import Floats, Ints, summing_matrix
from advtv_cvx.atoms.colour import by_channel, is_colour, require_classifier, shape_of
from advtv_cvx.atoms.freeness import require_free
from advtv_cvx.atoms.internals import Atom, dense, register
from advtv_cvx.atoms.linear import Linear
from advtv_cvx.model.calculus import steepest_walk, walk_divergence
from advtv_cvx.model.formula import require_no_formula
from advtv_cvx.model.functions import (
    by_class,
    entries_of,
    flat_shape,
    node_values,
    require_tv,
    total_variation,
)
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.channels import space_for
from advtv_cvx.model.spaces.finite import Discretization, require_discretization


def class_values(u: cp.Expression, label: Ints, node: Ints) -> cp.Expression:
    """The vector of f_label(node), where a vector u stands for f = (1 - u, u)."""
    place, sign, offset = entries_of(u.shape, label, node)
    pick = csc_array((sign, (np.arange(len(node)), place)), shape=(len(node), u.size))
    return pick @ cp.vec(u, order="C") + offset


def at_home(u: cp.Expression, space: Space) -> cp.Expression:
    """Each source's score without attack."""
    return class_values(u, space.sources.label, space.sources.home)


class ArcAtom(Atom):
    """A function of u through the scores g_i = min over arcs (i, z) of f_k(z) + cost."""

    def __init__(self, u: cp.Expression, space: Space) -> None:
        self.space = space
        super().__init__(u)

    @abstractmethod
    def of_scores(self, u: cp.Expression, scores: cp.Expression) -> cp.Expression:
        """The atom as an affine function of u and the scores."""

    def expand(self, u: cp.Expression) -> tuple[cp.Expression, list[cp.Constraint]]:
        """For a plain solve, with every arc."""
        arcs, label = require_discretization(self.space).modelled_arcs(), self.space.sources.label
        # The scores stay unbounded: a solver would move dual mass from the arcs into the bounds.
        scores = cp.Variable(len(label))
        offers = class_values(u, label[arcs.source], arcs.node) + arcs.cost
        of_source = summing_matrix(arcs.source, len(label)).T
        return self.of_scores(u, scores), [of_source @ scores <= offers]

    def validate_arguments(self) -> None:
        super().validate_arguments()
        flat_shape(self.args[0].shape, self.space, "u")

    def get_data(self) -> list[Any]:
        # CVXPY merges atoms whose arguments and data are equal.
        return [self.space.digest]

    def copy(self, args: Any = None, id_objects: Any = None) -> "ArcAtom":
        return type(self)((self.args if args is None else args)[0], self.space)

    def name(self) -> str:
        return f"{self.public_name}({self.args[0].name()})"

    def is_pwl(self) -> bool:
        return self.args[0].is_pwl()

    def is_decr(self, idx: int) -> bool:
        return False

    public_name: str


class NonlocalTV(ArcAtom):
    public_name = "nonlocal_tv"

    def numeric(self, values: list[Any]) -> float:
        return total_variation(_dense(values[0]), self.space)

    def of_scores(self, u: cp.Expression, scores: cp.Expression) -> cp.Expression:
        return (self.space.sources.mass / self.space.eps) @ (at_home(u, self.space) - scores)

    def _grad(self, values: list[Any]) -> list[csc_array]:
        u = _dense(values[0])
        p = walk_divergence(steepest_walk(u, self.space), u.ndim)
        return [csc_array(p.reshape(-1, 1, order="F"))]

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return True, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return False

    def is_incr(self, idx: int) -> bool:
        return False


class CTransform(ArcAtom):
    public_name = "c_transform"

    def numeric(self, values: list[Any]) -> Floats:
        return self.space.response(by_class(_dense(values[0])))

    def of_scores(self, u: cp.Expression, scores: cp.Expression) -> cp.Expression:
        return scores

    def _grad(self, values: list[Any]) -> list[csc_array]:
        u, label = _dense(values[0]), self.space.sources.label
        target = self.space.best_targets(by_class(u))
        slope, entry = (
            (2.0 * label - 1, target)
            if u.ndim == 1
            else (np.ones(len(label)), label * len(u) + target)
        )
        return [csc_array((slope, (entry, np.arange(len(label)))), shape=(u.size, len(label)))]

    def shape_from_args(self) -> tuple[int, ...]:
        return (len(self.space.sources),)

    def sign_from_args(self) -> tuple[bool, bool]:
        return self.args[0].ndim == 2 and self.args[0].is_nonneg(), False

    def is_atom_convex(self) -> bool:
        return False

    def is_atom_concave(self) -> bool:
        return True

    def is_incr(self, idx: int) -> bool:
        return self.args[0].ndim == 2


register(NonlocalTV, ArcAtom.expand)
register(CTransform, ArcAtom.expand)


def _dense(value: Any) -> Floats:
    return np.asarray(dense(value), dtype=float)


def on_nodes(u: Any, space: Discretization) -> cp.Expression:
    """u as an expression that is a vector over the nodes, or nodes x classes."""
    require_discretization(space)
    if isinstance(u, Linear):
        return u.at_nodes(space)
    if not isinstance(u, cp.Expression):
        return cp.Constant(node_values(u, space, "u"))
    if u.is_complex():
        raise ValueError("u must be real.")
    shape = flat_shape(u.shape, space, "u")
    return u if u.shape == shape else cp.reshape(u, shape, order="C")


def attackable(u: Any, space: Discretization) -> cp.Expression:
    """As ``on_nodes``, for a u whose values at the nodes tell what the attacker can gain."""
    expression = on_nodes(u, space)
    require_no_formula(u, space)
    if isinstance(u, cp.Expression) and space.needs_free_u:
        require_free(expression)
    return expression


def _has_closed_form(u: Any, space: Discretization) -> bool:
    """Whether u is linear, and the attacker can land anywhere. On a grid it lands on the nodes."""
    return isinstance(u, Linear) and require_discretization(space).needs_free_u


def nonlocal_tv(u: Any, space: Discretization) -> cp.Expression:
    """TV(f) = (1/eps) sum_i w_i (f_k(x_i) - min of f_k over the ball of x_i), with k = class of i.

    ``u`` is f as nodes x classes or, for two classes, a vector that stands for f = (1 - u, u).
    Convex, non-negative and piecewise linear. On an array, take ``.value``.

    On samples u must be free or a ``Linear``, whose TV is a sum of norms. An array there gives the
    least TV of any function with those values at the nodes. For a colour image it is the sum of the
    channels' TVs.
    """
    require_tv(require_discretization(space), "nonlocal_tv")
    if _has_closed_form(u, space):
        return (space.sources.mass / space.eps) @ u.drops(space)
    space = space_for(shape_of(u), space)
    return NonlocalTV(attackable(u, space), space)


def c_transform(u: Any, space: Discretization) -> cp.Expression:
    """g_i = min over arcs (i, z) of f_k(z) + cost: one concave entry for each source.

    On samples u must be free or a ``Linear``, as for ``nonlocal_tv``. A colour image gives
    sources x channels.
    """
    if _has_closed_form(u, space):
        return u.at_home(space) - u.drops(space)
    if is_colour(u, space):
        channels = by_channel(u, space)
        return cp.vstack([c_transform(channels[:, c], space) for c in range(channels.shape[1])]).T
    return CTransform(attackable(u, space), space)


def clean_risk(u: Any, space: Discretization) -> cp.Expression:
    """sum_i w_i (1 - f_k(x_i)): the error without attack. Affine."""
    require_classifier(u, space, "clean_risk")
    scores = u.at_home(space) if isinstance(u, Linear) else at_home(on_nodes(u, space), space)
    return space.sources.mass @ (1 - scores)


def adversarial_risk(u: Any, space: Discretization) -> cp.Expression:
    """sum_i w_i (1 - g_i), with g the c-transform. For balls, clean_risk + eps nonlocal_tv."""
    require_classifier(u, space, "adversarial_risk")
    scores = c_transform(u, space)
    return space.sources.mass @ (1 - scores)
