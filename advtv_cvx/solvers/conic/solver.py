"""Any CVXPY solver, on a statement."""

from collections.abc import Iterator
from typing import Any

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.lazy.loop import Master, rounds
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.naming import Backend, is_cvxpy_instance, name_of
from advtv_cvx.solvers.settings import Settings

LOOSENESS = 0.01  # see Accuracy
PATIENCE = 2  # rounds for which a row may be idle
SEEDED_FROM = 5000  # sources, from which first-order rounds find the rows


def cvxpy_solver(name: Any) -> Backend:
    """CVXPY's spelling of an installed solver, or an instance that it will take."""
    from advtv_cvx.solvers.conic.backends import installed, of_instance

    if is_cvxpy_instance(name):
        return of_instance(name)
    if not isinstance(name, str):
        raise TypeError(f"solver must be a name such as 'CLARABEL', not {name!r}.")
    if name.upper() not in installed():
        raise ArgumentError(
            "Unknown or missing ",
            Argument("solver"),
            f" {name!r}. Choose 'auto', 'flow', 'primal_dual', "
            f"'interior_point', or an installed CVXPY solver: {', '.join(installed())}. "
            "To install others, see https://www.cvxpy.org/install.",
        )
    return name.upper()


def is_to_be_seeded(seeding: bool | None, n_sources: float) -> bool:
    """See ``seeding_of``."""
    return n_sources >= SEEDED_FROM if seeding is None else seeding


class ConicSolver(Solver):
    def __init__(self, backend: Backend, seeding: bool | None = None) -> None:
        self.backend, self.name, self.seeding = backend, name_of(backend), seeding

    def refusal(self, statement: Statement) -> None:
        """Only CVXPY knows which cones a solver has, and it says so once it sees the problem."""
        return None

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        goal, seeder = StatementGoal.starting(statement, settings), FirstOrderSolver()
        looseness = 0.0 if goal.relaxation.is_complete else LOOSENESS
        is_wanted = is_to_be_seeded(self.seeding, len(statement.space.sources))
        if looseness and is_wanted and not seeder.refusal(statement):
            ran.insert(-1, seeder.name)
            seeder.seed(goal)
            looseness = 0.0
        yield from self.resume(goal, settings, looseness)

    def resume(
        self, goal: StatementGoal, settings: Settings, looseness: float = 0.0
    ) -> Iterator[Candidate]:
        """Go on from the rows that the goal has."""
        goal.patience = PATIENCE
        return goal.candidates(rounds(self._master(goal, settings), goal, looseness))

    def _master(self, goal: StatementGoal, settings: Settings) -> Master:
        from advtv_cvx.solvers.conic.conflict_master import ConflictMaster
        from advtv_cvx.solvers.conic.dual_master import DualMaster
        from advtv_cvx.solvers.conic.primal_master import PrimalMaster

        if settings.form == "primal":
            return PrimalMaster(goal, self.backend, settings)
        kind = ConflictMaster if ConflictMaster.takes(goal.statement) else DualMaster
        return kind(goal, self.backend, settings)
