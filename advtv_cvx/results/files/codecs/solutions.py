"""How a kind of solution is laid out in a file. ``results.solution`` lists the kinds."""

from dataclasses import dataclass

from advtv_cvx.results.files.codecs.base import Codec
from advtv_cvx.results.files.codecs.statements import StatementCodec

MAIN_RECORD = "solution"


@dataclass
class SolutionCodec(Codec):
    """A file holds the ``statement``, the solution's record, and one for each of ``companions``.

    Those are the fields that hold another solution of the same statement.
    """

    kind: str
    stores: type
    statement: StatementCodec
    companions: tuple[str, ...] = ()
