"""Side constraints on the classifier's errors."""

from dataclasses import dataclass
from typing import Any

from advtv_cvx.model.validation import number

CAP_SLACK = 2.0**-42
"""A cap holds up to this much, which is what rounding its limit and the error can explain."""


def _check_limit(cap: "Cap") -> None:
    limit = number(cap.limit, "limit")
    if limit > 1:
        raise ValueError(f"limit is a fraction between 0 and 1, not {limit:g}.")
    object.__setattr__(cap, "limit", limit)


@dataclass(frozen=True)
class MaxClassError:
    """At most the fraction ``limit`` of the class ``label`` may be lost under attack.

    Against a transport cost, the error is counted net of what the attacker pays.
    """

    label: Any
    limit: float

    def __post_init__(self) -> None:
        _check_limit(self)


@dataclass(frozen=True)
class MaxCleanError:
    """The error without attack may be at most ``limit``."""

    limit: float

    def __post_init__(self) -> None:
        _check_limit(self)


Cap = MaxClassError | MaxCleanError
