"""The one question that push-relabel asks of a neighbourhood: who here has this label?

Each kind of neighbourhood has a *finder*: a NamedTuple with the methods that ``interface`` names.
"""

from advtv_cvx.solvers.flow.finders.interface import ABSENT, N_BUCKETS
from advtv_cvx.solvers.flow.finders.lists import ListFinder
from advtv_cvx.solvers.flow.finders.stencil import StencilFinder
from advtv_cvx.solvers.flow.finders.trees import TreeFinder

__all__ = ["ABSENT", "N_BUCKETS", "ListFinder", "StencilFinder", "TreeFinder"]
