"""What every solver answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.settings import Settings


class Solver(ABC):
    """Its file imports nothing slow until it runs."""

    name: str
    takes_problem_as_posed = False  # so neither in other units, nor one reading of its ties

    @abstractmethod
    def refusal(self, statement: Statement) -> str | None:
        """Why it cannot take this statement, if it cannot."""

    @abstractmethod
    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        """Ever better answers, for as long as the caller asks for more.

        ``ran`` ends with this solver's name. One that prepares its work is put before it.
        """

    def _refusal_of_loss(self, statement: Statement) -> str:
        return f"{self.name!r} cannot take the loss {statement.loss.name!r}."
