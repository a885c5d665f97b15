"""The first-order method on meetings, for what cuts leave of a grid."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import as_finite
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.meeting_rows import SHORTEST_ROUND, MeetingRows
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.first_order.stalls import StalledError, StallWatch
from advtv_cvx.solvers.lazy.loop import rounds
from advtv_cvx.solvers.lazy.pacing import Pacing
from advtv_cvx.solvers.settings import Settings

LOOSENESS = 0.05  # see Accuracy
# With more, arcs make fewer or shorter rows.
MOST_RIVALS, MOST_CLASSES = 250, 8
# From a smoothed answer, the iterates mostly drift along the optimal face. A balance that follows
# their travel then swings a hundredfold, which takes twice as long on densely filled grids. It
# must still yield where the prices stand still, or smooth grids take ten times the iterations.
WARM_BALANCE, WARM_SLACK = 0.1, 100.0


class MeetingSolver(Solver):
    """For the plain error rate. It gives up once it stalls."""

    name = FirstOrderSolver.name

    def refusal(self, statement: Statement) -> str | None:
        space = statement.space
        is_plain_grid = space.node_shape and not space.has_costs
        if is_plain_grid and space.n_classes <= MOST_CLASSES and _rivals(space) <= MOST_RIVALS:
            return None
        return "Rows of meetings need a grid, free moves, few classes and few sources in a ball."

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        engine = FirstOrderEngine(settings.effort, SHORTEST_ROUND, watch=StallWatch())
        if settings.earlier is not None:
            engine.balance, engine.balance_slack = WARM_BALANCE, WARM_SLACK
        meetings = MeetingRows(statement.space, settings.tol, engine)
        meetings.start(settings.earlier)
        pacing, unchecked = Pacing(settings.check_every), None
        with suppress(StalledError):
            for found in rounds(meetings, meetings, LOOSENESS):
                unchecked = found.claim
                if found.may_do or pacing.is_due():
                    unchecked = None
                    with pacing.checking():
                        yield meetings.candidate(found.claim)
        if unchecked is not None:
            yield meetings.candidate(unchecked)


def density(space: Space) -> float:
    """The share of the sources that have one of their class in the next cell."""
    return float(np.mean(np.diff(space.sources.home) == 1))


def _rivals(space: Space) -> float:
    """About how many sources of one class a source has within reach."""
    return density(space) * as_finite(space).arc_estimate / len(space.sources)
