"""The CVXPY atoms."""
