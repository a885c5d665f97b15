"""Two classes by minimum cuts: one for the 0-1 loss, and a recursion for the other problems."""

from advtv_cvx.solvers.flow.solver import candidates, extreme_scores

__all__ = ["candidates", "extreme_scores"]
