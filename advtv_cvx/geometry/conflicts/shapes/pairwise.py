"""Shapes that share a point once they meet in pairs: linf balls, intervals, l1 balls in a plane."""

from typing import NamedTuple

from advtv_cvx.geometry.conflicts.graph import ConflictGraph


class Pairwise(NamedTuple):
    """Every clique is a conflict, and meeting is free: the interface's own answers are exact."""

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "Pairwise":
        return cls()

    def reads_squares(self) -> bool:
        return False
