"""Everything that relies on CVXPY's internals. It has no public way to add an atom."""

import traceback
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import cvxpy.atoms
from cvxpy.atoms.affine.wraps import nonneg_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.solution import Solution

__all__ = ["Atom", "nonneg_wrap", "register", "store_result", "substitute", "was_interrupted"]


def register(atom: type[Atom], expand: Callable[[Any, cp.Expression], tuple[Any, Any]]) -> None:
    """Tell CVXPY to replace the atom by ``expand(atom, argument)``: an expression, constraints."""
    CANON_METHODS[atom] = lambda expr, args, solver_context=None: expand(expr, args[0])
    # Without this, a problem with no other inequality seems to need no cone, and SCS refuses it.
    for name in ("NONNEG_ATOMS", "NONPOS_ATOMS"):
        atoms = vars(cvxpy.atoms).get(name)
        if atoms is not None and atom not in atoms:
            atoms.append(atom)


def substitute(node: Any, replace: Callable[[Any, list[Any]], Any]) -> Any:
    """Rebuild an objective, constraint or expression from the leaves up.

    ``replace(node, new_arguments)`` returns what takes a node's place, or None to keep it. Parts
    with no replacement inside stay the same objects.
    """
    arguments = [substitute(argument, replace) for argument in node.args]
    replacement = replace(node, arguments)
    if replacement is not None:
        return replacement
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    return node.copy(arguments)


def store_result(problem: cp.Problem, solved: cp.Problem, status: str, scale: float) -> None:
    """Leave on ``problem`` the result of ``solved``, which has the same variables.

    Its first constraints stand for the problem's own, and its objective is ``scale`` times ours.
    """
    if status in cp.settings.SOLUTION_PRESENT:
        duals = [  # all are read before any is written, as a constraint may be listed twice
            (mine, None if theirs.value is None else theirs.value / scale)
            for own, twin in zip(problem.constraints, solved.constraints, strict=False)
            for mine, theirs in zip(own.dual_variables, twin.dual_variables, strict=True)
        ]
        for variable, value in duals:
            variable.save_value(value)
        primal = {variable.id: variable.value for variable in problem.variables()}
        problem.unpack(Solution(status, problem.objective.value, primal, {}, {}))
    else:
        problem.unpack(Solution(status, solved.value, {}, {}, {}))
    problem._solver_stats = solved.solver_stats


def was_interrupted(failure: Exception) -> bool:
    """SCS catches Ctrl-C itself, and only its raw result, which CVXPY drops, tells of it."""
    raws = (frame.f_locals.get("solution") for frame, _ in traceback.walk_tb(failure.__traceback__))
    infos = (raw.get("info") for raw in raws if isinstance(raw, dict))
    return any(
        isinstance(info, dict) and "interrupted" in str(info.get("status")) for info in infos
    )
