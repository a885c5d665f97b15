"""Minimum cuts, on a statement."""

from collections.abc import Iterator

import numpy as np

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.pricing import PriceSearch
from advtv_cvx.solvers.settings import Settings


class FlowSolver(Solver):
    name = "flow"

    def refusal(self, statement: Statement) -> str | None:
        if statement.loss.supplies(np.array([False, True])) is None:
            return self._refusal_of_loss(statement)
        if len(statement.u_shape) > 1 or statement.space.has_costs:
            return (
                f"{self.name!r} takes two classes and a Ball, and for Denoising a signal "
                "with one value a node."
            )
        return None

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        from advtv_cvx.solvers.flow.cuts import cut, priced_cut, wiring_of

        if not statement.caps:
            yield cut(statement, settings)
            return
        wiring = wiring_of(statement)
        yield from PriceSearch(statement, settings.tol).candidates(
            lambda prices, _: priced_cut(statement, wiring, prices, settings)
        )
