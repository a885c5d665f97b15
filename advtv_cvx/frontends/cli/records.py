"""Solutions as the objects that ``--json`` prints."""

from typing import Any

from advtv_cvx.frontends import wording
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.solution import Solution


def bracket_record(solution: Solution) -> dict[str, Any]:
    names = ("lower", "upper", "gap", "certified", "solver", "stop_reason")
    return {name: getattr(solution, name) for name in names}


def solution_record(solution: Solution) -> dict[str, Any]:
    statement, certificate = solution.statement, solution.certificate
    record = bracket_record(solution)
    training = wording.training_part(solution)
    if training is not None and statement.space.has_costs:
        record |= {"error": training.error, "transport_cost": training.transport_cost}
    return record | {
        "tol": solution.tol,
        "slack": certificate.slack,
        "checks": [vars(check) | {"passed": check.passed} for check in certificate.checks],
        "problem": _problem_record(statement),
        "data": statement.space.data.record(),
        "seconds": solution.timings._asdict(),
    }


def _problem_record(statement: Statement) -> dict[str, Any]:
    record = statement.space.adversary.record()
    record |= {"norm": wording.norm_name(statement.space), "tv_weight": statement.tv_weight}
    if statement.fidelity is None:
        record |= {"loss": statement.loss.name, "caps": [vars(cap) for cap in statement.caps]}
    return record
