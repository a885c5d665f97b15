"""Which points count as close to a point, and how they are found. One file a kind."""
