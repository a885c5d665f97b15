"""Putting the two bounds together as a solution."""

from collections.abc import Callable
from typing import Any

from advtv_cvx.certificates.certificate import Certificate
from advtv_cvx.certificates.judge import LowerBound, UpperBound
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.results.history import ending_in
from advtv_cvx.results.provenance import Provenance
from advtv_cvx.results.solution import DenoisingSolution, Solution, TrainingSolution


def assemble(
    statement: Statement,
    certificate: Certificate,
    upper: UpperBound,
    lower: LowerBound,
    provenance: Provenance,
) -> Solution:
    end = provenance.timings.total, certificate.lower, certificate.upper
    provenance = provenance._replace(history=ending_in(provenance.history, *end))
    shared = {"statement": statement, "certificate": certificate, "attack": lower.walk}
    return SOLUTIONS[type(statement)](shared | provenance._asdict(), upper, lower)


def _training(shared: dict[str, Any], upper: UpperBound, lower: LowerBound) -> Solution:
    assert upper.classifier is not None
    return TrainingSolution(**shared, classifier=upper.classifier, multipliers=lower.multipliers)


def _denoising(shared: dict[str, Any], upper: UpperBound, lower: LowerBound) -> Solution:
    assert upper.u is not None
    return DenoisingSolution(**shared, u=upper.u.reshape(shared["statement"].shape))


SOLUTIONS: dict[type[Statement], Callable[..., Solution]] = {
    Training: _training,
    Proximal: _denoising,
}
