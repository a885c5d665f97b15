"""Norms, the tie rule, neighbourhoods, pair search and conflicts."""
