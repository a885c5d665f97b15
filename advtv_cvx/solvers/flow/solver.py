"""Minimum cuts, on a statement."""

from collections.abc import Iterator

import numpy as np

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.settings import Settings


class FlowSolver(Solver):
    name = "flow"

    def refusal(self, statement: Statement) -> str | None:
        if statement.loss.supplies(np.array([False, True])) is None:
            return self._refusal_of_loss(statement)
        if len(statement.u_shape) > 1 or statement.caps or statement.space.has_costs:
            return (
                f"{self.name!r} takes two classes, a Ball and no constraints, and for Denoising a "
                "signal with one value a node."
            )
        return None

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        from advtv_cvx.solvers.flow.cuts import cut

        yield cut(statement, settings)
