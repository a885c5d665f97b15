"""What a file records of an answer. None of it is believed when it is read."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates import given
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.validation import number
from advtv_cvx.results.files.codecs.base import Arrays, Json
from advtv_cvx.results.files.codecs.statements import STATEMENT_CODECS
from advtv_cvx.results.history import Checkpoint, History
from advtv_cvx.results.provenance import Provenance, StopReason, Timings


class Record(NamedTuple):
    candidate: Candidate
    lower: float
    upper: float
    provenance: Provenance


def encode_record(record: Record, name: str, arrays: Arrays) -> Json:
    """The header's entry ``name``. The arrays go into a folder of that name."""
    own = _encode_candidate(record.candidate)
    tol, solver, claim, timings, stop_reason, history = record.provenance
    own["history"] = np.array(history, dtype=float)  # None becomes NaN
    arrays.update({f"{name}/{key}": array for key, array in own.items()})
    return {
        "lower": _json_float(record.lower),
        "upper": _json_float(record.upper),
        "tol": tol,
        "solver": solver,
        "claim": claim and {"status": str(claim.status), "value": _json_float(claim.value)},
        "stop_reason": stop_reason,
        "timings": list(timings),
    }


def decode_record(statement: Statement, header: Json, arrays: Arrays) -> Record:
    walk = _decode_walk(statement.space, arrays)
    answer = STATEMENT_CODECS.of(statement).decode_candidate(statement, arrays)
    candidate = replace(answer, walk=walk)
    claim = header["claim"]
    provenance = Provenance(
        tol=number(header["tol"], "tol", positive=True),
        solver=str(header["solver"]),
        claim=None if claim is None else Claim(str(claim["status"]), float(claim["value"])),
        timings=Timings(*map(float, header["timings"])),
        stop_reason=StopReason(header.get("stop_reason", StopReason.UNFINISHED)),
        history=_decode_history(arrays.floats("history")) if "history" in arrays else (),
    )
    return Record(candidate, float(header["lower"]), float(header["upper"]), provenance)


def _encode_candidate(candidate: Candidate) -> Arrays:
    walk = candidate.walk
    assert walk is not None
    arrays = Arrays(source=walk.source, target=walk.target, share=walk.share)
    if walk.witnesses:
        arrays.update(anchor=walk.witnesses.anchor, offset=walk.witnesses.offset)
    for name in ("values", "multipliers", "scores"):
        if (array := getattr(candidate, name)) is not None:
            arrays[name] = array
    return arrays


def _decode_walk(space: Space, arrays: Arrays) -> Attack:
    witnesses = None
    if "anchor" in arrays:
        witnesses = Witnesses(arrays.ints("anchor"), arrays.floats("offset"))
    source, target, share = arrays.ints("source"), arrays.ints("target"), arrays.floats("share")
    return given.own_walk(Attack(space, source, target, share, witnesses), space)


def _decode_history(table: Floats) -> History:
    return tuple(
        Checkpoint(seconds, lower, upper, *(int(n) if math.isfinite(n) else None for n in counts))
        for seconds, lower, upper, *counts in table.tolist()
    )


def _json_float(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))
