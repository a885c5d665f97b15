"""Refusing, on samples, a u that is tied to a formula.

The witnesses stand for all of R^d only if u can take its value at each node on its own. So every
entry of a variable must belong to one node at most: weights that several nodes share are a formula.
"""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx.atoms import internals
from advtv_cvx.atoms.dependence import Spans, links
from advtv_cvx.model.formula import not_free

Owners = dict[Any, Spans]
"""The nodes that each entry of a variable or a parameter belongs to."""

_MIRRORED = ("symmetric", "hermitian", "PSD", "NSD")


def require_free(u: cp.Expression) -> None:
    """``u`` is a vector over the nodes, or nodes x classes."""
    if not u.variables() and not u.parameters():
        raise not_free("a CVXPY constant may hide a formula (for free values, pass the array)")
    owners = _owners(u)
    if shared := _shared(owners) or [leaf for leaf in owners if _is_mirrored(leaf)]:
        raise not_free(f"several nodes share the entries of {shared[0].name()}")


def require_untied(u: cp.Expression, problem: cp.Problem) -> None:
    """Follow a free u through the problem: what it meets entry by entry belongs to the same node.

    That passes slack variables, and caps, which read many nodes at once.
    """
    owners, n_owned = _owners(u), 0
    while (n_now := sum(spans.n_occupied for spans in owners.values())) > n_owned:
        n_owned, claims = n_now, dict(owners)
        _follow(problem, owners, claims)
        if shared := _shared(claims):
            raise not_free(f"the problem ties it to {shared[0].name()}, which several nodes share")
        owners = claims
    # A few equations across nodes fix some totals. One for most nodes leaves only a formula.
    n_nodes, n_equations = u.shape[0], _n_equations_across_nodes(problem, owners)
    if n_equations > max(n_nodes / 2, u.size / n_nodes):
        raise not_free(f"{n_equations} equations tie the nodes to each other")
    # One class leaves no choice: its probability is 1.
    if u.shape[1:] != (1,) and _n_fixing_equations(problem, u, owners) >= u.size:
        raise not_free("equations fix it everywhere, and their other sides may hide a formula")


def _n_fixing_equations(problem: cp.Problem, u: cp.Expression, owners: Owners) -> int:
    """Those that set u at one node, and have no other variable."""
    own = {variable.id for variable in u.variables()}
    return sum(
        _follow(part, owners, {}).where_single().n_occupied
        for part in internals.walk(problem)
        if isinstance(part, internals.EQUATIONS) and {v.id for v in part.variables()} <= own
    )


def _n_equations_across_nodes(problem: cp.Problem, owners: Owners) -> int:
    """Those that may only define another variable, as ``g == A @ u`` does, are not counted."""
    n_equations, others = 0, set()
    for part in internals.walk(problem):
        if isinstance(part, internals.EQUATIONS):
            n_across = _follow(part, owners, {}).n_several
            n_equations += n_across
            others |= set(part.variables()) if n_across else set()
    n_owned = sum(owners[variable].n_occupied for variable in others if variable in owners)
    return n_equations - (sum(variable.size for variable in others) - n_owned)


def _owners(u: cp.Expression) -> Owners:
    """Beside a variable, parameters are constants. With no variable, they hold the values."""
    node = np.repeat(np.arange(u.shape[0], dtype=float), u.size // u.shape[0])
    owners: Owners = {}
    _claim(u, Spans(node, node), owners, _variables if u.variables() else _parameters)
    return owners


def _variables(expression: Any) -> list[Any]:
    return expression.variables()


def _parameters(expression: Any) -> list[Any]:
    return expression.parameters()


def _claim(
    node: Any,
    spans: Spans,
    owners: Owners,
    unknowns: Callable[[Any], list[Any]] = _variables,
    *,
    in_equation: bool = False,
) -> None:
    """Give the unknowns that each entry of ``node`` reads to that entry's nodes."""
    if not node.args:
        owners[node] = spans.union(owners.get(node, spans))
        return
    in_equation = in_equation or isinstance(node, internals.EQUATIONS)
    skips_levels = not in_equation and _has_harmless_levels(node, unknowns)
    for link in links(node):
        if not any(unknowns(argument) for argument in link.arguments):
            continue
        for argument, part in zip(link.arguments, link.downward(spans), strict=True):
            if unknowns(argument) and not (skips_levels and _is_level(argument, node)):
                _claim(argument, part, owners, unknowns, in_equation=in_equation)


def _has_harmless_levels(node: Any, unknowns: Callable[[Any], list[Any]]) -> bool:
    """``u + b`` and ``u <= t`` leave u free, but ``features + b`` is a model."""
    if not isinstance(node, internals.ENTRYWISE):
        return False
    rest = [argument for argument in node.args if not _is_level(argument, node)]
    return bool(rest) and all(unknowns(argument) for argument in rest)


def _is_level(argument: Any, node: Any) -> bool:
    """Whether an argument is the same in every row of an entrywise operation."""
    argument = _unrepeated(argument)
    if node.size == 1:
        return not argument.args
    is_one_row = argument.ndim < len(node.shape) or argument.shape[0] < node.shape[0]
    return argument.size == 1 or is_one_row


def _unrepeated(node: Any) -> Any:
    """What is left without signs, broadcasts and uniform factors, as in ``t * np.ones(n)``."""
    if isinstance(node, internals.REPEATING):
        return _unrepeated(node.args[0])
    if isinstance(node, internals.MatrixProduct):  # entrywise products are a subclass
        left, right = node.args
        is_entrywise = isinstance(node, cp.multiply)
        if _is_uniform(left) and (is_entrywise or left.shape[1:] == (1,)):
            return _unrepeated(right)
        if _is_uniform(right) and is_entrywise:
            return _unrepeated(left)
    return node


def _is_uniform(node: Any) -> bool:
    if isinstance(node, internals.REPEATING):
        return _is_uniform(node.args[0])
    is_array = isinstance(node, cp.Constant) and isinstance(node.value, np.ndarray)
    return is_array and np.unique(node.value).size == 1


def _follow(node: Any, owners: Owners, claims: Owners) -> Spans:
    """The nodes that each entry reads. An entry that reads just one claims all else it reads."""
    if not isinstance(node, (cp.Expression, *internals.ENTRYWISE)) or internals.is_enclosure(node):
        parts = Spans.joined([_follow(part, owners, claims) for part in internals.parts(node)])
        size = node.size if isinstance(node, cp.Expression) else 1
        first, last = parts.first.min(initial=np.inf), parts.last.max(initial=-np.inf)
        return Spans(np.full(size, first), np.full(size, last))
    spans = Spans.empty(node.size)
    if not node.args:
        return owners.get(node, spans)
    for link in links(node):
        if any(argument.variables() for argument in link.arguments):
            spans = spans.union(link.upward([_follow(a, owners, claims) for a in link.arguments]))
    if isinstance(node, internals.ENTRYWISE) and (single := spans.where_single()).n_occupied:
        _claim(node, single, claims)
    return spans


def _shared(owners: Owners) -> list[Any]:
    return [leaf for leaf, spans in owners.items() if spans.n_several]


def _is_mirrored(leaf: Any) -> bool:
    return leaf.size > 1 and any(leaf.attributes[name] for name in _MIRRORED)
