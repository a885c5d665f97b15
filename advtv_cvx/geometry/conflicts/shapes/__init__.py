"""What it takes for sources to meet: one file a shape, behind the functions of ``interface``."""

from collections.abc import Callable

from advtv_cvx.geometry.conflicts import graph
from advtv_cvx.geometry.conflicts.shapes.hamming_balls import HammingBalls
from advtv_cvx.geometry.conflicts.shapes.interface import Shape
from advtv_cvx.geometry.conflicts.shapes.l1_balls import L1Balls
from advtv_cvx.geometry.conflicts.shapes.l2_balls import L2Balls
from advtv_cvx.geometry.conflicts.shapes.pairwise import Pairwise
from advtv_cvx.geometry.conflicts.shapes.squared_cost import SquaredCostShape
from advtv_cvx.geometry.conflicts.shapes.unequal_caps import UnequalCaps
from advtv_cvx.geometry.conflicts.shapes.unequal_l2_balls import UnequalL2Balls

# How to make each shape, from the graph and the number of classes.
SHAPES: dict[int, Callable[[graph.ConflictGraph, int], Shape]] = {
    graph.PAIRWISE: Pairwise.of,
    graph.L2_BALLS: L2Balls.of,
    graph.L1_BALLS: L1Balls.of,
    graph.SQUARED_COST: SquaredCostShape.of,
    graph.UNEQUAL_L2_BALLS: UnequalL2Balls.of,
    graph.UNEQUAL_CAPS: UnequalCaps.of,
    graph.HAMMING_BALLS: HammingBalls.of,
}
