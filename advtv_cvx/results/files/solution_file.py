"""Solution files: the problem, a classifier and an attack. Bounds are recomputed, never read.

The format is described in docs/solution-files.md.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from advtv_cvx._limits import OutOfTimeError, TooLargeError, time_budget, time_left
from advtv_cvx._phrases import Argument, Phrase
from advtv_cvx.certificates import given
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.certificates.certificate import Check, allowed_gap
from advtv_cvx.certificates.checks import certify_candidate
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.validation import number, seconds
from advtv_cvx.results.assembly import assemble
from advtv_cvx.results.files import archive
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES, FilePath
from advtv_cvx.results.files.problem import (
    Arrays,
    Json,
    data_difference,
    decode_statement,
    encode_statement,
)
from advtv_cvx.results.files.rules import findings
from advtv_cvx.results.solution import (
    DenoisingSolution,
    HardSolution,
    Provenance,
    Solution,
    StopReason,
    Timings,
    TrainingSolution,
)

FORMAT = 2
HEADER, CHECKSUM = "advtv.json", "sha256"
KINDS = {TrainingSolution: "training", HardSolution: "hard", DenoisingSolution: "denoising"}
LOOSEST_STORED_TOL = 1e-6
RECOMPUTATION = 1e-9  # repairing a pair a second time moves its bounds by far less


def save(solution: Solution, path: FilePath, *, reading: list[str] | None = None) -> None:
    """Write a solution. ``reading`` holds the options with which the command read its data."""
    if type(solution) not in KINDS:
        raise TypeError(f"Only a solution of solve() or solve_hard() is saved, not {solution!r}.")
    arrays = Arrays()
    header = {
        "format": FORMAT,
        "kind": KINDS[type(solution)],
        "problem": encode_statement(solution.statement, arrays),
        "solution": _encode_pair(solution, "solution", arrays),
        "reading": reading,
    }
    if isinstance(solution, HardSolution):
        header["soft"] = _encode_pair(solution.soft, "soft", arrays)
    members = {HEADER: json.dumps(header, indent=1, allow_nan=False).encode()}
    members |= {f"{name}.npy": archive.array_bytes(array) for name, array in arrays.items()}
    archive.write_members(path, members | {CHECKSUM: _checksum(members)})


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
        members = archive.read_members(path, number(max_bytes, "max_bytes", finite=False))
        if HEADER not in members:
            raise ValueError(f"{path} is damaged, or is not a solution file: it has no {HEADER}.")
        with _refusing(path):
            header = json.loads(members[HEADER])
            version = header["format"]
            if type(version) is not int or version < 1:
                raise ValueError("The format has no valid number.")
        if version > FORMAT:
            raise ValueError(
                f"{path} has format {version}, which is newer than the format {FORMAT} that this "
                "version reads. Upgrade advtv_cvx."
            )
        with _refusing(path):
            if members.pop(CHECKSUM) != _checksum(members):
                raise ValueError("Its checksum does not match its contents.")
            del members[HEADER]
            arrays = {n.removesuffix(".npy"): archive.parse_array(c, n) for n, c in members.items()}
        return cls(path, header, Arrays(arrays))

    def verified(self, data: Data | None, tol: float | None, time_limit: float | None) -> Solution:
        if not isinstance(data, Data | None):
            raise TypeError(f"data must be Samples, a Grid or a MetricSpace, not {type(data)}.")
        tol = None if tol is None else number(tol, "tol", positive=True)
        # Absurd numbers overflow to inf or NaN, on which the checks fail.
        with _refusing(self.path), np.errstate(all="ignore"):
            kind = self.header["kind"]
            if kind not in KINDS.values():
                raise KeyError(kind)
            statement = decode_statement(
                self.header["problem"],
                self.arrays,
                denoising=kind == "denoising",
                version=self.header["format"],
            )
            with time_budget(seconds(time_limit)):
                solution = self._judge(statement, "solution", tol)
                if kind == "hard":
                    soft = self._judge(statement, "soft", tol)
                    assert isinstance(soft, TrainingSolution)
                    hard = HardSolution(**vars(solution), soft=soft)
                    solution = _amended(hard, Check("hard", float(not hard.classifier.is_hard), 0))
            difference = None if data is None else data_difference(statement.space.data, data)
            was_scaled = "--scale=" in str(self.header.get("reading"))
            is_confirmed = data is not None and not difference
            found = list(findings(statement, is_vouched_for=was_scaled or is_confirmed))
        check = Check("recorded ties", float(sum(finding.is_forged for finding in found)), 0)
        solution = _amended(solution, check, *(finding.note for finding in found))
        if data is None:
            return solution
        note = difference and f"The data is not the given data: {difference}."
        return _amended(solution, Check("same data", float(bool(difference)), 0), note)

    def _judge(self, statement: Statement, name: str, tol: float | None) -> Solution:
        record, candidate = self.header[name], _decode_pair(statement, name, self.arrays)
        asked = number(record["tol"], "tol", positive=True)
        used = tol or min(asked, LOOSEST_STORED_TOL)
        try:
            certificate, upper_bound, lower_bound = certify_candidate(statement, candidate, used)
        except OutOfTimeError:
            with time_budget(math.inf):
                certificate, upper_bound, lower_bound = certify_candidate(
                    statement, _without_search(candidate), used
                )
        claim = record["claim"]
        provenance = Provenance(
            tol=used,
            solver=str(record["solver"]),
            claim=None if claim is None else Claim(str(claim["status"]), float(claim["value"])),
            timings=Timings(*map(float, record["timings"])),
            stop_reason=StopReason(record.get("stop_reason", StopReason.UNFINISHED)),
        )
        solution = assemble(statement, certificate, upper_bound, lower_bound, provenance)
        lower, upper = float(record["lower"]), float(record["upper"])
        beyond = [lower - solution.lower, 0 if upper >= solution.upper else solution.upper - upper]
        check = Check(
            "recorded bounds", float(np.max(beyond)), allowed_gap(RECOMPUTATION, solution.lower)
        )
        note: str | None = None
        if not check.passed and time_left() <= 0:
            note = Phrase(
                "Time ran out before the recorded bounds were confirmed. Raise ",
                Argument("time_limit"),
                ".",
            )
        elif not check.passed:
            note = f"The file records the bounds {lower} and {upper}, which it does not prove."
        elif not solution.certified and asked > used:
            note = Phrase(
                f"The file asks for tol {asked:g}, and was held to {used:g}. Pass ",
                Argument("tol"),
                " to relax.",
            )
        return _amended(solution, check, note)


def _encode_pair(solution: Solution, name: str, arrays: Arrays) -> Json:
    walk, claim = solution.attack, solution.claim
    parts: Json = {"source": walk.source, "target": walk.target, "share": walk.share}
    if walk.witnesses:
        parts.update(anchor=walk.witnesses.anchor, offset=walk.witnesses.offset)
    if isinstance(solution, TrainingSolution):
        parts["values"] = solution.classifier.values
        if solution.statement.caps:
            parts["multipliers"] = solution.multipliers
        if isinstance(solution.statement.space, SampleSpace):
            parts["scores"] = solution.classifier.scores
    elif isinstance(solution, DenoisingSolution):
        parts["values"] = solution.u.reshape(solution.statement.signal.shape)
    arrays.update({f"{name}/{key}": part for key, part in parts.items() if part is not None})
    return {
        "lower": _json_float(solution.lower),
        "upper": _json_float(solution.upper),
        "tol": solution.tol,
        "solver": solution.solver,
        "claim": claim and {"status": str(claim.status), "value": _json_float(claim.value)},
        "stop_reason": solution.stop_reason,
        "timings": list(solution.timings),
    }


def _decode_pair(statement: Statement, name: str, arrays: Arrays) -> Candidate:
    space, prefix = statement.space, f"{name}/"
    own = Arrays({k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)})
    witnesses = Witnesses(own.ints("anchor"), own.floats("offset")) if "anchor" in own else None
    walk = Attack(space, own.ints("source"), own.ints("target"), own.floats("share"), witnesses)
    walk = given.own_walk(walk, space)
    if isinstance(statement, Proximal):
        return Candidate(_shaped(own, "values", statement.signal.shape), walk=walk)
    values = own.floats("values") if "values" in own else None
    on_samples = isinstance(space, SampleSpace)
    scores = own.floats("scores") if on_samples else np.zeros(len(space.sources))
    candidate = given.own_classifier(Classifier(space, scores, values), space)
    multipliers = _shaped(own, "multipliers", (len(statement.caps),)) if statement.caps else None
    return replace(candidate, walk=walk, multipliers=multipliers)


def _shaped(arrays: Arrays, name: str, shape: tuple[int, ...]) -> Any:
    if arrays[name].shape != shape:
        raise ValueError(f"The array {name!r} must have shape {shape}.")
    return arrays.floats(name)


def _without_search(candidate: Candidate) -> Candidate:
    """The same attack against a classifier that promises nothing, and so needs no search."""
    values, scores = candidate.values, candidate.scores
    return replace(
        candidate,
        values=None if values is None else np.full(values.shape, 1 / values.shape[-1]),
        scores=None if scores is None else np.zeros(len(scores)),
    )


def _amended(solution: Solution, check: Check, *notes: str | None) -> Solution:
    old = solution.certificate
    new = replace(old, checks=(*old.checks, check), notes=(*old.notes, *filter(None, notes)))
    return replace(solution, certificate=new)


def _json_float(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))


def _checksum(members: Mapping[str, bytes]) -> bytes:
    """The lines that sha256sum prints."""
    lines = [f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members)]
    return "".join(lines).encode()


@contextmanager
def _refusing(path: FilePath) -> Iterator[None]:
    """Whatever the constructors make of a wrong entry, the user hears that the file is wrong."""
    try:
        yield
    except TooLargeError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        cause = f"The entry {error} is missing or unknown." if type(error) is KeyError else error
        raise ValueError(f"{path} is damaged or was altered. {cause}") from None
