"""The problems that users declare: they wire a statement, a solver and the checker together."""
