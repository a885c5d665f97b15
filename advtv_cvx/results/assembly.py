"""Putting judged sides together as a solution."""

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import Certificate
from advtv_cvx.certificates.checks import Defence, Offence
from advtv_cvx.model.statements import Proximal, Statement
from advtv_cvx.results.solution import DenoisingSolution, Solution, Timings, TrainingSolution


def assemble(
    statement: Statement,
    certificate: Certificate,
    defence: Defence,
    offence: Offence,
    *,
    tol: float,
    solver: str,
    claim: Claim | None,
    timings: Timings,
) -> Solution:
    shared = (certificate, offence.walk, tol, solver, claim, timings)
    if isinstance(statement, Proximal):
        assert defence.u is not None
        return DenoisingSolution(statement, *shared, defence.u.reshape(statement.shape))
    assert defence.classifier is not None
    return TrainingSolution(statement, *shared, defence.classifier, offence.multipliers)
