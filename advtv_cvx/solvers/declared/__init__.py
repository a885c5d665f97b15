"""Solving a problem that a user has declared in CVXPY."""
