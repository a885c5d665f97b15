"""Side constraints on the classifier's errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.model.adversaries.naming import in_words
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.validation import number

CAP_SLACK = 2.0**-42
"""A cap holds up to this much, which is what rounding its limit and the error can explain."""


class Cap(ABC):
    """A weighted mean of the sources' errors, under attack or without, is at most ``limit``."""

    limit: float
    is_under_attack: ClassVar[bool]

    def __post_init__(self) -> None:
        limit = number(self.limit, "limit")
        if limit > 1:
            raise ArgumentError(
                Argument("limit"), f" is a fraction between 0 and 1, not {limit:g}."
            )
        object.__setattr__(self, "limit", limit)

    @abstractmethod
    def weights(self, space: Space) -> Floats:
        """What each source's error counts for."""

    @property
    def subject(self) -> str:
        """What is capped, in words."""
        return "a weighted error " + ("under attack" if self.is_under_attack else "without attack")


@dataclass(frozen=True)
class MaxClassError(Cap):
    """At most the fraction ``limit`` of the class ``label`` may be lost under attack.

    Against a transport cost, the error is counted net of what the attacker pays.
    """

    label: Any
    limit: float

    is_under_attack = True

    def weights(self, space: Space) -> Floats:
        if self.label not in (labels := space.data.classes.tolist()):
            raise ValueError(
                f"{self} names no class of the data. The labels are {in_words(labels)}."
            )
        weights, used = np.zeros(len(space.sources)), space.classes.tolist()
        if self.label in used:  # else it has no mass to lose
            members = space.members[used.index(self.label)]
            weights[members] = space.sources.mass[members] / space.sources.mass[members].sum()
        return weights

    @property
    def subject(self) -> str:
        return f"the error of class {self.label} under attack"


@dataclass(frozen=True)
class MaxCleanError(Cap):
    """The error without attack may be at most ``limit``."""

    limit: float

    is_under_attack = False

    def weights(self, space: Space) -> Floats:
        return space.sources.mass

    @property
    def subject(self) -> str:
        return "the error without attack"
