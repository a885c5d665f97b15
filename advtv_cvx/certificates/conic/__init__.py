"""Bounds on any convex problem, from its conic form and a solver's unchecked x and y."""
