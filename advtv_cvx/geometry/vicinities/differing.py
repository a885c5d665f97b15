"""The points that differ in few coordinates."""

from dataclasses import dataclass

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.pairs.found import Block, Pairs
from advtv_cvx.geometry.pairs.hamming import differing_pairs
from advtv_cvx.geometry.pairs.search import collect
from advtv_cvx.geometry.vicinities.base import Vicinity


@dataclass(frozen=True)
class Differing(Vicinity):
    """In at ``most`` so many. With ``has_groups``, never in the last, which is the group's."""

    most: int
    has_groups: bool

    @property
    def is_point(self) -> bool:
        return self.most == 0

    def _search(self, a: Floats, b: Floats, blocks: list[Block]) -> Pairs:
        return collect(differing_pairs(a, b, self.most, blocks, has_groups=self.has_groups))

    def among(self, wider: Pairs, points: Floats) -> Pairs:
        return wider.within(self.most)
