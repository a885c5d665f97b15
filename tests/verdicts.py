"""How an instance of the stress run can end."""

import math
from typing import NamedTuple

OK, FALSE, CRASH, UNCERTIFIED = "certified", "false bracket", "crash", "uncertified"
INFEASIBLE, REFUSED, NEAR_TIE = "rightly infeasible", "clear refusal", "near tie, not judged"
COARSE, CUT_SHORT = "too coarse, and bracketed", "cut short, and bracketed"
BROKEN = "broken promise"
FAULTS = (CRASH, BROKEN, FALSE)
VERDICTS = (
    OK,
    INFEASIBLE,
    REFUSED,
    NEAR_TIE,
    COARSE,
    CUT_SHORT,
    UNCERTIFIED,
    *FAULTS,
)  # best first


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""
    lower: float = -math.inf
    upper: float = math.inf
    paths: frozenset = frozenset()  # those of large problems that it reached
