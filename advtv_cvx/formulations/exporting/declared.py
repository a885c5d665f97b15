"""A user's own CVXPY problem, with every arc of its atoms."""

import math
import re
from functools import partial

import cvxpy as cp
import numpy as np

from advtv_cvx.atoms.flattening import FlatProblem
from advtv_cvx.atoms.internals import AffineMap, ConicForm, is_mixed_integer
from advtv_cvx.atoms.tv import ArcAtom
from advtv_cvx.formulations.declared.solving import require_solvable
from advtv_cvx.formulations.exporting.program import Program, numbered
from advtv_cvx.formulations.exporting.writing import write
from advtv_cvx.results.files.archive import FilePath
from advtv_cvx.solvers.conic.master import ConicMaster, Scores
from advtv_cvx.solvers.lazy.free_arcs import FreeArcs
from advtv_cvx.solvers.settings import Settings

LONGEST_NAME = 200  # LP files allow 255 characters, with the index
# What a reader would take for a number, or for a word of the format.
MISREAD = re.compile(
    r"[\d_]|e\d|inf|nan|(e|st|s|min\w*|max\w*|bounds?|bin\w*|gen\w*|integers?|semis?|sos|free|end"
    r"|subject|such|name|objsense|rows|columns|rhs|ranges|endata|q\w*|\w*section)$|$",
    re.IGNORECASE,
)


def export(problem: cp.Problem, path: FilePath) -> None:
    """Write a linear or quadratic problem as an ``.mps`` or ``.lp`` file, without solving it.

    The file has every arc of the atoms, the problem's own objective value, and its integer
    variables. Entry (i, k) of a variable named u is the column ``u_i_k``. What ``solve`` refuses is
    refused here, and so is any other cone.
    """
    require_solvable(problem)
    write(path, partial(_program_of, problem))


def _program_of(problem: cp.Problem) -> Program:
    whole, scores = _with_every_arc(FlatProblem(problem).problem)
    present = {variable.id for variable in whole.variables()}
    named = [(v.name(), v) for v in problem.variables() if not v.is_complex()]
    named = [(name, v) for name, v in named + [("g", g) for g in scores] if v.id in present]
    probes = [cp.vec(variable, order="C") for _, variable in named]
    form = ConicForm(whole, probes, integers=is_mixed_integer(whole))
    conic, (is_binary, is_integer) = form.program, form.integer_columns()
    if kinds := sorted({group.kind for group in conic.cones.groups}):
        raise ValueError(
            f"problem needs {' and '.join(kinds)} cones, and MPS and LP files hold only linear "
            "constraints with a linear or quadratic objective."
        )
    kept = np.delete(np.arange(len(conic.c)), form.filler_column() if present else [])
    A = conic.A[:, kept]
    A.eliminate_zeros()
    names = _column_names(named, form.probes, len(conic.c))
    return Program(
        columns=[names[column] for column in kept],
        c=conic.c[kept],
        offset=conic.offset,
        P=conic.P[kept][:, kept],
        low=np.where(is_binary, 0, -np.inf)[kept],
        high=np.where(is_binary, 1, np.inf)[kept],
        is_integer=(is_binary | is_integer)[kept],
        rows=numbered("row", conic.b.shape),
        A=A,
        b=conic.b,
        is_equation=np.arange(len(conic.b)) < conic.cones.n_equations,
        maximise=isinstance(problem.objective, cp.Maximize),
    )


def _with_every_arc(problem: cp.Problem) -> tuple[cp.Problem, list[cp.Variable]]:
    """The problem with scores in place of its atoms, and those scores."""
    settings = Settings.checked(tol=1.0)  # nothing is solved

    def make_scores(atom: ArcAtom, argument: cp.Expression) -> Scores:
        relaxation = FreeArcs(atom.space, settings.tol)
        relaxation.add_all(math.inf)
        return Scores(argument, relaxation)

    master = ConicMaster(problem, make_scores, cp.HIGHS, settings)
    rows = [row for scores in master.scores for row in scores.constraints()]
    whole = cp.Problem(master.objective, master.constraints + rows)
    return whole, [scores.variable for scores in master.scores]


def _column_names(
    named: list[tuple[str, cp.Variable]], places: list[AffineMap], width: int
) -> list[str]:
    """A column that is no entry of a variable is one that CVXPY has added."""
    names = numbered("aux", (width,))
    taken = set(names)
    for (name, variable), (matrix, _) in zip(named, places, strict=True):
        own = _free_names(name, variable.shape, taken)
        taken.update(own)
        starts = matrix.indptr[:-1]
        for entry in np.flatnonzero(np.diff(matrix.indptr) == 1)[::-1]:
            names[matrix.indices[starts[entry]]] = own[entry]
    return names


def _free_names(name: str, shape: tuple[int, ...], taken: set[str]) -> list[str]:
    stem = re.sub(r"\W", "_", name[:LONGEST_NAME], flags=re.ASCII)
    if MISREAD.match("_".join([stem, *"0" * len(shape)])):
        stem = f"v_{stem}"
    names, copy = numbered(stem, shape), 1
    while not taken.isdisjoint(names):
        copy += 1
        names = numbered(f"{stem}{copy}", shape)
    return names
