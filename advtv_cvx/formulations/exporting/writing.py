"""MPS and LP files, through HiGHS."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csc_array, tril

from advtv_cvx.formulations.exporting.program import Program
from advtv_cvx.results.files.archive import FilePath, replacing

LAST_WORDS = {".mps": b"ENDATA", ".lp": b"end"}
TAIL = 16  # bytes, which hold the last word
DROPPED, INFINITE = 1e-9, 1e20  # what HiGHS makes of numbers that are so small, or so large


def write(path: FilePath, make_program: Callable[[], Program]) -> None:
    """The path is checked first, since a large program takes long to make."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be the name of a file, not {path!r}.")
    last_word = LAST_WORDS.get(Path(path).suffix)
    if last_word is None:
        raise ValueError(f"path must end in {' or '.join(LAST_WORDS)}, unlike {str(path)!r}.")
    with replacing(path) as draft:
        program = make_program().with_bounds_for_rows().with_rows_in_range()
        _require_in_range(program)
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        if highs.passModel(_model(program)) == highspy.HighsStatus.kError:
            raise ValueError("HiGHS refuses the numbers in this problem. Use other units.")
        status = highs.writeModel(str(draft))
        # HiGHS does not notice a full disk.
        if status == highspy.HighsStatus.kError or not _ends_with(draft, last_word):
            raise OSError(f"{path} could not be written in full. Is the disk full?")


def _require_in_range(program: Program) -> None:
    """Outside its range, HiGHS would write another problem without a word."""
    bounds = np.append(program.low, program.high)
    numbers = [program.c, np.array([program.offset]), program.b, bounds[~np.isinf(bounds)]]
    if not (largest := np.abs(np.concatenate(numbers)).max()) < INFINITE:
        raise ValueError(
            f"This problem holds a number of size {largest:.3g}, and HiGHS takes only those below "
            f"{INFINITE:g}. Use other units."
        )
    entries, roots = program.P.tocoo(), np.sqrt(np.abs(program.P.diagonal()))
    sizes = np.abs(entries.data)
    matter = sizes > DROPPED * roots[entries.row] * roots[entries.col]  # beside their squares
    if (least := sizes[matter].min(initial=np.inf)) <= DROPPED:
        raise ValueError(
            f"A quadratic term has the factor {least / 2:.3g}, which HiGHS would drop. "
            "Use other units, such as a larger spacing for a grid."
        )


def _model(program: Program) -> Any:
    model: Any = highspy.HighsModel()
    lp, A = model.lp_, csc_array(program.A)
    sign = -1 if program.maximise else 1
    lp.sense_ = highspy.ObjSense.kMaximize if program.maximise else highspy.ObjSense.kMinimize
    lp.num_row_, lp.num_col_ = A.shape
    lp.col_names_, lp.row_names_ = program.columns, program.rows
    lp.col_cost_, lp.offset_ = sign * program.c, sign * program.offset
    lp.col_lower_, lp.col_upper_ = program.low, program.high
    lp.row_lower_, lp.row_upper_ = np.where(program.is_equation, program.b, -np.inf), program.b
    _fill(lp.a_matrix_, A)
    if program.is_integer.any():
        kinds = highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger
        lp.integrality_ = [kinds[is_integer] for is_integer in program.is_integer.tolist()]
    if program.P.nnz:
        model.hessian_.dim_ = lp.num_col_
        _fill(model.hessian_, csc_array(tril(sign * program.P)))
    return model


def _fill(target: Any, matrix: csc_array) -> None:
    target.start_, target.index_, target.value_ = matrix.indptr, matrix.indices, matrix.data


def _ends_with(path: Path, word: bytes) -> bool:
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - TAIL, 0))
        return file.read().split()[-1:] == [word]
