"""A user's function as a solver."""

import inspect
import math
from collections.abc import Callable, Generator, Iterator
from copy import deepcopy
from typing import Any, cast

from advtv_cvx._limits import time_left
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.naming import name_of
from advtv_cvx.solvers.settings import Settings

ENDED = object()


class UserSolver(Solver):
    """``function(problem)`` returns an answer, or yields some. ``read`` makes each a candidate."""

    takes_problem_as_posed = True

    def __init__(
        self, function: Callable[..., Any], problem: object, read: Callable[..., Candidate]
    ) -> None:
        self.function, self.problem, self.read = function, problem, read
        self.name = name_of(function)

    def refusal(self, statement: Statement) -> None:
        return None

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        if settings.form == "dual":
            cause = f"{self.name} gives both sides at once. Leave out "
            raise ArgumentError(cause, Argument("form"), ".")
        # The checker reads the problem too, so the function must not be able to change it.
        answers, effort = self._answers(deepcopy(self.problem), settings), settings.effort
        while True:
            with effort.running():
                answer = next(answers, ENDED)
            if answer is ENDED:
                return
            effort.count_round()
            yield self.read(*self._parts(answer))
            if time_left() <= 0:
                return

    def _answers(self, problem: object, settings: Settings) -> Iterator[Any]:
        found = self.function(problem, **self._told(settings) | settings.solver_options)
        if not isinstance(found, Iterator):
            yield found
            return
        returned = yield from cast(Generator[Any, None, Any], found)
        if returned is not None:
            yield returned

    def _told(self, settings: Settings) -> dict[str, Any]:
        """The tolerance and the time limit, if it has parameters by those names."""
        parameters = inspect.signature(self.function).parameters
        is_limited = math.isfinite(settings.time_limit)
        known = {"tol": settings.tol, "time_limit": settings.time_limit if is_limited else None}
        bound = getattr(self.function, "keywords", {})  # those of a partial
        return {name: known[name] for name in known if name in parameters and name not in bound}

    def _parts(self, answer: Any) -> tuple[Any, ...]:
        if isinstance(answer, tuple | list) and len(answer) in (2, 3):
            return tuple(answer)
        raise TypeError(
            f"{self.name} gave a {type(answer).__name__}. A solver must return or yield "
            "(classifier, walk), or with caps (classifier, walk, multipliers)."
        )
