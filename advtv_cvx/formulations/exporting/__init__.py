"""Whole linear and quadratic problems, as files for other solvers."""
