"""A bracket from the smoothed problem, with an attack that is short enough to list."""

import time
from collections.abc import Iterator
from functools import partial

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import time_budget, time_left
from advtv_cvx._threads import side_by_side
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.flow.cuts import fitting_under
from advtv_cvx.solvers.flow.territories import Moves, joined
from advtv_cvx.solvers.lazy.pacing import Pacing
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.solvers.smoothing.balls import Balls
from advtv_cvx.solvers.smoothing.stages import Stages

LEAST_FILLED = 0.2  # sources for each class and node. All cost the same, with or without mass.
AIM = 0.9  # of tol; the rest is for the rounding of the flows
STAGES_SHARE = 0.5  # of the time; the rest is for the flows
# Seconds. With fewer left, compiling the wide steps might leave the flows none, so they run first.
SAFE_TO_COMPILE = 30


class SmoothingSolver(Solver):
    """For the plain error rate, with the same arcs for all classes.

    It may end short of ``tol``, since sharp problems settle ever more slowly.
    """

    name = "smoothing"

    def refusal(self, statement: Statement) -> str | None:
        space = statement.space
        is_filled = len(space.sources) >= LEAST_FILLED * space.n_classes * space.n_nodes
        if is_filled and Balls.of(space):
            return None
        return f"{self.name!r} needs a grid that most classes fill, and one ball or box for all."

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        balls = Balls.of(statement.space)
        assert balls is not None
        stages, aim = Stages(statement.space, balls, settings.effort), AIM * settings.tol
        pacing = Pacing(settings.check_every)
        deadline = time.perf_counter() + STAGES_SHARE * time_left()
        while True:
            with time_budget(deadline - time.perf_counter()), settings.effort.running():
                stages.run_next(aim)
                if stages.is_over(aim):
                    break
            if pacing.is_due():
                with pacing.checking():
                    yield Candidate(stages.values)
            if stages.widens_next and time_left() < SAFE_TO_COMPILE:
                yield _with_attack(statement, settings, stages)
        yield _with_attack(statement, settings, stages)


def _with_attack(statement: Statement, settings: Settings, stages: Stages) -> Candidate:
    with settings.effort.running():
        walk = _walk_under(statement, stages.room)
    status = "optimal" if stages.gap <= settings.tol else "iteration_limit"
    return Candidate(stages.values, walk=walk, claim=Claim(status, stages.upper))


def _walk_under(statement: Statement, room: Floats) -> Attack:
    """The smoothed attack uses every arc. A flow fits the same room with a few for each source."""

    def moves_of(members: Ints) -> Moves:
        walk = fitting_under(statement, members, room).walk
        return walk.source, walk.target, walk.share

    jobs = [partial(moves_of, members) for members in statement.space.members if len(members)]
    return Attack(statement.space, *joined(side_by_side(jobs)))
