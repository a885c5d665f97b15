"""Two classes by minimum cuts: one for the 0-1 loss, a recursion for cross-entropy and denoising."""

from advtv_cvx.solvers.flow.solver import candidates, extreme_scores

__all__ = ["candidates", "extreme_scores"]
