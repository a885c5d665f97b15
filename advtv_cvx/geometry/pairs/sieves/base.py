"""What every sieve on the CPU takes and gives."""

from collections.abc import Callable, Iterator

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx.geometry.norms import Norm

Candidates = tuple[Ints, Ints]
"""Pairs that may be close, as the places of their first and of their second points."""

Sieve = Callable[[Array, Array, Floats, Norm], Iterator[Candidates]]
"""From left and right sketches, and the reach of each left one. It misses no pair within reach."""
