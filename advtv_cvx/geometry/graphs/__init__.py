"""Shortest paths in sparse graphs, and the arcs that they give."""
