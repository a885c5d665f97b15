"""Reading a solution file. Its bounds are recomputed, and never taken from it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from advtv_cvx._limits import OutOfTimeError, time_budget, time_left
from advtv_cvx._phrases import Argument, Phrase
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Check, allowed_gap
from advtv_cvx.certificates.checks import certify_candidate
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.validation import number, seconds
from advtv_cvx.results.assembly import assemble
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES, FilePath
from advtv_cvx.results.files.codecs.base import Arrays, Json
from advtv_cvx.results.files.codecs.data_kinds import data_difference
from advtv_cvx.results.files.codecs.solutions import MAIN_RECORD
from advtv_cvx.results.files.container import read_container, refusing
from advtv_cvx.results.files.problem import decode_problem
from advtv_cvx.results.files.records import Record, decode_record
from advtv_cvx.results.files.rules import findings, was_scaled
from advtv_cvx.results.solution import SOLUTION_CODECS, Solution, save

__all__ = ["SolutionFile", "load", "save"]

LOOSEST_STORED_TOL = 1e-6
RECOMPUTATION = 1e-9  # repairing an answer a second time moves its bounds by far less


def load(
    path: FilePath,
    *,
    data: Data | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    max_bytes: float = MAX_UNPACKED_BYTES,
) -> Solution:
    """Read a saved solution, and recompute its bounds and certificate from the stored data.

    If ``data`` is given, one more check is that the file holds that data. ``tol`` defaults to the
    stored one, but to no more than 1e-6: a file cannot pass by asking for less. When ``time_limit``
    cuts the search for conflicts short, the upper bound is weaker and still true.

    A file that is damaged, altered, of a newer format, or larger than ``max_bytes`` when unpacked
    raises a ``ValueError``.
    """
    return SolutionFile.read(path, max_bytes).verified(data, tol, time_limit)


@dataclass(frozen=True)
class SolutionFile:
    """The contents of a file that is intact. Nothing in them is believed yet."""

    path: FilePath
    header: Json
    arrays: Arrays

    @classmethod
    def read(cls, path: FilePath, max_bytes: float = MAX_UNPACKED_BYTES) -> "SolutionFile":
        return cls(path, *read_container(path, number(max_bytes, "max_bytes", finite=False)))

    def verified(self, data: Data | None, tol: float | None, time_limit: float | None) -> Solution:
        if not isinstance(data, Data | None):
            raise TypeError(f"data must be Samples, a Grid or a MetricSpace, not {type(data)}.")
        tol = None if tol is None else number(tol, "tol", positive=True)
        # Absurd numbers overflow to inf or NaN, on which the checks fail.
        with refusing(self.path), np.errstate(all="ignore"):
            solution = self._solution(tol, time_limit)
            statement = solution.statement
            by_name = self.header["format"] > 1  # no attacker of format 1 tells columns apart
            stored = statement.space.data
            difference = None if data is None else data_difference(stored, data, by_name=by_name)
            is_confirmed = data is not None and not difference
            is_vouched_for = is_confirmed or was_scaled(self.header)
            found = list(findings(statement, is_vouched_for=is_vouched_for))
        forged = [finding for finding in found if finding.is_forged]
        checks = [Check("recorded ties", float(len(forged)), 0)]
        notes = [finding.note for finding in found]
        if data is not None:
            checks.append(Check("same data", 1.0 if difference else 0.0, 0))
        if difference:
            notes.append(f"The data is not the given data: {difference}.")
        return _amended(solution, checks, notes)

    def _solution(self, tol: float | None, time_limit: float | None) -> Solution:
        header = self.header
        codec = SOLUTION_CODECS.named(header["kind"])
        statement = decode_problem(
            header["problem"], self.arrays, codec.statement, header["format"]
        )
        with time_budget(seconds(time_limit)):
            main = self._judged(statement, MAIN_RECORD, tol)
            companions = {name: self._judged(statement, name, tol) for name in codec.companions}
        solution = codec.stores(**vars(main), **companions)
        return _amended(solution, solution._own_checks())

    def _judged(self, statement: Statement, name: str, tol: float | None) -> Solution:
        record = decode_record(statement, self.header[name], self.arrays.folder(name))
        tol = tol or min(record.provenance.tol, LOOSEST_STORED_TOL)
        try:
            judged = certify_candidate(statement, record.candidate, tol)
        except OutOfTimeError:
            with time_budget(math.inf):
                judged = certify_candidate(statement, _without_search(record.candidate), tol)
        solution = assemble(statement, *judged, record.provenance._replace(tol=tol))
        check = _check_recorded_bounds(record, solution)
        return _amended(solution, [check], _notes_on_bounds(record, solution, check))


def _check_recorded_bounds(record: Record, solution: Solution) -> Check:
    """A file may not record a tighter bracket than it proves."""
    of_lower = record.lower - solution.lower
    # Two infinite upper bounds agree, though their difference is NaN.
    of_upper = 0.0 if record.upper >= solution.upper else solution.upper - record.upper
    excess = float(np.max([of_lower, of_upper]))  # which keeps a NaN, unlike max()
    return Check("recorded bounds", excess, allowed_gap(RECOMPUTATION, solution.lower))


def _notes_on_bounds(record: Record, solution: Solution, check: Check) -> list[str]:
    asked, used = record.provenance.tol, solution.tol
    if not check.passed and time_left() <= 0:
        cause = "Time ran out before the recorded bounds were confirmed."
        return [Phrase(f"{cause} Raise ", Argument("time_limit"), ".")]
    if not check.passed:
        bounds = f"{record.lower} and {record.upper}"
        return [f"The file records the bounds {bounds}, which it does not prove."]
    if not solution.certified and asked > used:
        cause = f"The file asks for tol {asked:g}, and was held to {used:g}."
        return [Phrase(f"{cause} Pass ", Argument("tol"), " to relax.")]
    return []


def _without_search(candidate: Candidate) -> Candidate:
    """The same attack against a classifier that promises nothing, and so needs no search."""
    values, scores = candidate.values, candidate.scores
    return replace(
        candidate,
        values=None if values is None else np.full(values.shape, 1 / values.shape[-1]),
        scores=None if scores is None else np.zeros(len(scores)),
    )


def _amended(solution: Solution, checks: Iterable[Check], notes: Iterable[str] = ()) -> Solution:
    old = solution.certificate
    new = replace(old, checks=(*old.checks, *checks), notes=(*old.notes, *notes))
    return replace(solution, certificate=new)
