"""The one loop that solves with some rows, and learns the rest from each answer."""
