"""Bringing the atoms out of the problems and functions that CVXPY lets a problem enclose."""

from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx.atoms import internals
from advtv_cvx.atoms.internals import substitute
from advtv_cvx.atoms.tv import ArcAtom, CTransform, NonlocalTV


def atoms_in(node: Any) -> list[ArcAtom]:
    """Every atom that depends on a variable, however deeply it is enclosed."""
    found = (part for part in internals.walk(node) if isinstance(part, ArcAtom))
    return [atom for atom in found if not atom.is_constant()]


class FlatProblem:
    """``problem`` has the given problem's optimum. Its first constraints stand for that one's.

    ``enclosed`` are the atoms that could not be brought out. CVXPY expands them with every arc.
    """

    def __init__(self, given: cp.Problem) -> None:
        self.given = given
        self.enclosed: list[ArcAtom] = []
        self._added: list[cp.Constraint] = []
        self._opened: dict[int, cp.Expression] = {}
        objective = self._flat(given.objective)
        constraints = [self._flat(constraint) for constraint in given.constraints]
        self.problem = cp.Problem(objective, constraints + self._added)
        self.constraints = given.constraints + self._added  # those that keep the dual values

    def _flat(self, node: Any) -> Any:
        return substitute(node, self._replace)

    def _replace(self, node: Any, arguments: list[Any]) -> cp.Expression | None:
        if not internals.is_enclosure(node):
            return internals.exact_power(node, arguments)
        if id(node) not in self._opened:
            self._opened[id(node)] = self._open(node)
        return self._opened[id(node)]

    def _open(self, node: Any) -> cp.Expression:
        # DCP lets an inner problem gain only where the outer one does, so the two can merge.
        if isinstance(node, internals.PartialProblem):
            objective, *constraints = internals.parts(node)
            self._add(constraints)
            return self._flat(objective.expr)
        if isinstance(node, internals.Indicator):
            self._add(internals.parts(node))
            return cp.Constant(0.0)
        if isinstance(node, internals.Perspective):
            node = self._without_atoms(*internals.parts(node))
        self.enclosed += atoms_in(node)
        # CVXPY evaluates these by a solve of their own, or by a division that fails at 0.
        return self._epigraph(node)

    def _add(self, constraints: list[cp.Constraint]) -> None:
        flat = [self._flat(constraint) for constraint in constraints]
        self._added += flat

    def _epigraph(self, expression: cp.Expression) -> cp.Expression:
        """A variable that can take the expression's place in a DCP problem."""
        bound = cp.Variable(expression.shape)
        if expression.is_affine():
            self._added.append(bound == expression)
        elif expression.is_convex():
            self._added.append(bound >= expression)
        else:
            self._added.append(bound <= expression)
        return internals.with_sign_of(expression, bound)

    def _without_atoms(self, f: cp.Expression, s: cp.Variable) -> cp.Expression:
        """The perspective s f(x / s), with a variable for s times each atom of f."""

        def replace(node: Any, arguments: list[Any]) -> cp.Expression | None:
            if not isinstance(node, ArcAtom) or node.is_constant():
                return None
            if node.space.has_costs or not arguments[0].is_affine():
                return None
            return self._epigraph(_scaled_atom(node, arguments[0], s))

        # A variable that stays in f has its own bounds scaled by s, as in a plain solve.
        kept = sum(0 * cp.sum(x) for x in f.variables() if x.bounds is not None)
        return cp.perspective(substitute(f, replace) + kept, s)


def _scaled_atom(atom: ArcAtom, u: cp.Expression, s: cp.Variable) -> ArcAtom:
    """s atom(u(x / s)) for an affine u. With no costs, the factor s can move into the argument."""
    offset = substitute(u, _zero_for_variable)
    scale = cp.sum(s)  # s may have any shape of size 1
    scaled = u + (scale - 1) * offset
    if isinstance(atom, NonlocalTV):
        return NonlocalTV(scaled, atom.space)
    return CTransform(cp.vstack([scale - scaled, scaled]).T if u.ndim == 1 else scaled, atom.space)


def _zero_for_variable(node: Any, arguments: list[Any]) -> cp.Expression | None:
    return cp.Constant(np.zeros(node.shape)) if isinstance(node, cp.Variable) else None
