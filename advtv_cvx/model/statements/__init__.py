"""Frozen statements of the problems: all that a solver or the checker is told."""
