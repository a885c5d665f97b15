"""The first-order method under caps: as rows while they are loose, and else by their prices.

A tight cap's multiplier must grow by orders of magnitude, on a row that is broken by next to
nothing. That takes very many iterations. At fixed multipliers the problem is as easy as any, but
the search must solve it several times for each cap.
"""

from collections.abc import Iterator
from contextlib import suppress

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.solvers.first_order.master import FirstOrderMaster
from advtv_cvx.solvers.lazy.loop import FINEST_ACCURACY, LOOSEST_ACCURACY, Round, rounds
from advtv_cvx.solvers.pricing import PriceSearch

FIRST_ITERATIONS = 512  # of a round; they double whenever one runs out
LAST_ITERATIONS = 4096  # the same for each cap, beyond which even loose caps go by their prices
TIGHT = 3  # times the weight of the objective: the multiplier of a tight cap
MOST_ROUNDS = 30  # at the same multipliers


class _SlowCapsError(Exception):
    """Leaves the rounds without the search that would make their last scores safe."""


def capped_candidates(master: FirstOrderMaster, looseness: float) -> Iterator[Candidate]:
    goal, engine, most_iterations = master.goal, master.engine, master.engine.max_iterations
    engine.max_iterations = FIRST_ITERATIONS
    if goal.statement.limits.all():  # a cap of 0 needs no search for its price
        with suppress(_SlowCapsError):
            yield from goal.candidates(_while_quick(master, rounds(master, goal, looseness)))
    engine.max_iterations = most_iterations
    if time_left() > 0:
        engine.balance = 1.0  # it had followed the caps' rows
        search = PriceSearch(goal.statement, goal.tol, goal.caps.multipliers)
        yield from search.candidates(PricedRounds(master, looseness))
    # No mixture of inexact answers meets caps that leave no room. The rounds can snap to them.
    yield from goal.candidates(rounds(master, goal, looseness))


def _while_quick(master: FirstOrderMaster, found_in_turn: Iterator[Round]) -> Iterator[Round]:
    goal, engine = master.goal, master.engine
    for found in found_in_turn:
        yield found
        if found.claim.status == "iteration_limit":
            is_tight = goal.caps.multipliers.max() > TIGHT * goal.statement.ceiling
            if is_tight or engine.max_iterations >= LAST_ITERATIONS * len(goal.statement.caps):
                raise _SlowCapsError
            engine.max_iterations *= 2


class PricedRounds:
    """An oracle for a ``PriceSearch``. The rows and the iterate carry over from call to call."""

    def __init__(self, master: FirstOrderMaster, looseness: float) -> None:
        self.master, self.looseness = master, looseness

    def __call__(self, prices: Floats, inexactness: float) -> Candidate:
        goal, loss = self.master.goal, 0.0
        goal.caps.multipliers = prices
        for _ in range(MOST_ROUNDS):
            wanted = max(inexactness / 2, FINEST_ACCURACY)
            accuracy = min(max(wanted, self.looseness * loss), LOOSEST_ACCURACY)
            found = goal.examine(self.master.solve_at_prices(accuracy))
            answer = goal.candidate(found.claim)
            loss = found.loss if goal.learn(found, accuracy) else 0.0  # or no row can remove it
            if max(accuracy, loss) <= 2 * wanted or time_left() <= 0:
                break
        return answer
