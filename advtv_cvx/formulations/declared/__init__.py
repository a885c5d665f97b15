"""A problem that a user has declared in CVXPY, with the atoms."""
