"""The tie rule. Every comparison of a distance with eps goes through a ``Radius``."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from advtv_cvx._arrays import ROUNDOFF

# These are relative to eps.
EARLIER_ARITHMETIC = 1e-11  # what float64 operations before ours may have cost
TOO_COARSE = 1e-3  # from this much rounding on, a tie cannot be told from a near miss
HOPELESS = 1e100


class Blur(NamedTuple):
    """How far rounding may have moved a radius, and the input that is most to blame."""

    size: float
    cause: str
    is_ambiguous: bool = False  # it also covers a near miss that rounding does not explain


@dataclass(frozen=True)
class Ties:
    """A distance within ``slack`` of eps is a tie: inside a closed ball, and outside an open one.

    Where ``doubt`` names an input, that is too coarse to say so. Such a distance may then be
    either, and the bounds must hold for both readings.

    An adversary with several limits has a slack for each: its entry of ``shares`` times the limit.
    ``slack`` is then the largest share times eps, and the doubt is only about those ``doubted``.
    """

    slack: float = 0.0
    doubt: str | None = None
    shares: tuple[float, ...] = ()
    doubted: tuple[int, ...] = ()

    @classmethod
    def of_limits(cls, eps: float, limits: list[float], each: list["Ties"]) -> "Ties":
        shares = [ties.slack and ties.slack / size for size, ties in zip(limits, each, strict=True)]
        doubted = tuple(at for at, ties in enumerate(each) if ties.doubt)
        doubt = each[doubted[0]].doubt if doubted else None
        return cls(eps * max(shares, default=0.0), doubt, tuple(shares), doubted)

    def of_limit(self, at: int, size: float) -> "Ties":
        share = self.shares[at] if math.isfinite(size) else 0.0  # no distance ties with inf
        return Ties(share and share * size, self.doubt if at in self.doubted else None)

    @property
    def trusted(self) -> "Ties":
        """Whatever is in doubt is a tie."""
        return Ties(self.slack, shares=self.shares)

    @property
    def reversed(self) -> "Ties":
        """The doubted limits count their ties the other way: a closed one is read as open."""
        shares = [-share if at in self.doubted else share for at, share in enumerate(self.shares)]
        return Ties(self.slack, shares=tuple(shares))


@dataclass(frozen=True)
class Radius:
    """The radius of the problem's balls lies from ``least`` to ``value``. Only doubt parts them.

    A computed distance is within the relative ``margin`` of the true one. So a move of computed
    length up to ``inner`` is surely legal, and one beyond ``outer`` surely is not. The slack is
    several margins wide, which puts exact ties clear of the band between the two.
    """

    least: float
    value: float
    margin: float

    @classmethod
    def of_ball(cls, eps: float, ties: Ties, margin: float, *, closed: bool) -> "Radius":
        narrow, wide = max(eps - ties.slack, 0.0), max(eps + ties.slack, 0.0)
        if ties.doubt:
            return cls(narrow, wide, margin)
        return cls(wide, wide, margin) if closed else cls(narrow, narrow, margin)

    def scaled(self, factor: float) -> "Radius":
        return Radius(self.least * factor, self.value * factor, self.margin)

    @property
    def inner(self) -> float:
        return self.least * (1 - self.margin)

    @property
    def outer(self) -> float:
        return self.value * (1 + 2 * self.margin)


def arithmetic_margin(n_terms: int) -> float:
    """The relative error of a distance that sums ``n_terms`` terms."""
    return (n_terms + 4) * ROUNDOFF


def decide_ties(eps: float, of_data: Blur, of_eps: Blur, margin: float, *, is_whole: bool) -> Ties:
    """Apply the rule. ``is_whole`` says that the data came as integers."""
    worst = max(of_data, of_eps, key=lambda blur: blur.size)
    if worst.size / eps > HOPELESS:
        raise ValueError(
            f"The data cannot resolve eps = {eps:g}: {worst.cause} is far too coarse. Centre or "
            "rescale it before it is rounded, or use a larger eps."
        )
    earlier = 0.0 if is_whole and eps % 0.5 == 0 else EARLIER_ARITHMETIC
    rounding = of_data.size + of_eps.size
    is_in_doubt = rounding > TOO_COARSE * eps or of_data.is_ambiguous
    return Ties(rounding + (6 * margin + earlier) * eps, worst.cause if is_in_doubt else None)
