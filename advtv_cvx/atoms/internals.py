"""Everything that relies on CVXPY's internals. It has no public way to add an atom."""

import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from inspect import signature
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

import cvxpy as cp
import cvxpy.atoms
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.binary_operators import MulExpression as MatrixProduct
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.transpose import transpose
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.affine.wraps import Wrap, nonneg_wrap, nonpos_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.axis_atom import AxisAtom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from cvxpy.lin_ops.lin_utils import ID_COUNTER
from cvxpy.problems.problem import SolverStats
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from cvxpy.reductions.solvers.conic_solvers.pdlp_conif import PDLP
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP
from cvxpy.transforms.indicator import indicator as Indicator
from cvxpy.transforms.partial_optimize import PartialProblem
from scipy.sparse import csr_array

from advtv_cvx._arrays import Array, Bools, Floats
from advtv_cvx.certificates.conic.cones import Cones
from advtv_cvx.certificates.conic.program import ConeProgram

__all__ = [
    "Atom",
    "AxisAtom",
    "Indicator",
    "MatrixProduct",
    "PartialProblem",
    "SolverStats",
    "nonneg_wrap",
]

# The class has a different name from version to version.
Perspective: Any = type(cp.perspective(cp.Variable(), cp.Variable(nonneg=True)))

EXPONENT_ROUNDING = 1e-14
EQUATIONS = (Equality, Zero)
REPEATING = (NegExpression, Promote, broadcast_to)
"""These repeat one argument's entries, up to sign."""
ENTRYWISE = (
    *(AddExpression, DivExpression, Elementwise, Wrap, cp.multiply, cp.conj, cp.imag, cp.real),
    *(Inequality, NonNeg, NonPos),
    *EQUATIONS,
    *REPEATING,
)
"""Expressions and constraints whose entries each read the same entry of every argument."""
REARRANGING = (
    *(index, special_index, transpose, cp.reshape, cp.upper_tri, diag_mat, diag_vec),
    *(Concatenate, Hstack, Vstack),
)
"""Expressions whose entries are copies of their arguments' entries."""


def register(atom: type[Atom], expand: Callable[[Any, cp.Expression], tuple[Any, Any]]) -> None:
    """Tell CVXPY to replace the atom by ``expand(atom, argument)``: an expression, constraints."""
    CANON_METHODS[atom] = lambda expr, args, solver_context=None: expand(expr, args[0])
    # Without this, a problem with no other inequality seems to need no cone, and SCS refuses it.
    for name in ("NONNEG_ATOMS", "NONPOS_ATOMS"):
        atoms = vars(cvxpy.atoms).get(name)
        if atoms is not None and atom not in atoms:
            atoms.append(atom)


def substitute(node: Any, replace: Callable[[Any, list[Any]], Any]) -> Any:
    """Rebuild an objective, constraint or expression from the leaves up.

    ``replace(node, new_arguments)`` returns what takes a node's place, or None to keep it. Parts
    with no replacement inside stay the same objects. An enclosure is not entered.
    """
    is_closed = is_enclosure(node)
    arguments = node.args if is_closed else [substitute(a, replace) for a in node.args]
    replacement = replace(node, arguments)
    if replacement is not None:
        return replacement
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    return node.copy(arguments)


def is_enclosure(node: Any) -> bool:
    """Whether an expression holds a problem, constraints or a function, beside plain arguments."""
    return isinstance(node, (PartialProblem, Indicator, Perspective, SuppFuncAtom))


def parts(node: Any) -> list[Any]:
    """The objective, constraints and expressions directly inside anything, hidden ones included."""
    if isinstance(node, cp.Problem):
        return [node.objective, *node.constraints]
    if isinstance(node, PartialProblem):
        return parts(node.args[0])
    if isinstance(node, Perspective):
        return [node.f, node.args[0]]
    if isinstance(node, SuppFuncAtom):
        return [*node.args, *node._parent.constraints]
    return list(node.args)


def walk(node: Any) -> Iterator[Any]:
    yield node
    for part in parts(node):
        yield from walk(part)


def has_residual(constraint: cp.Constraint) -> bool:
    """Whether CVXPY can be relied on to measure a violation. Neither exception has lazy arcs."""
    is_operator_cone = isinstance(constraint, cp.OpRelEntrConeQuad)
    return not is_operator_cone and not any(map(is_enclosure, walk(constraint)))


def with_sign_of(model: cp.Expression, expression: cp.Expression) -> cp.Expression:
    """Tell the DCP rules that ``expression`` has the sign of ``model``."""
    if model.is_nonneg():
        return nonneg_wrap(expression)
    return nonpos_wrap(expression) if model.is_nonpos() else expression


def dense(value: Any) -> Array:
    """CVXPY's value as an array. That of a diagonal variable, for one, is a sparse matrix."""
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value)


def apply(node: Any, values: list[Array]) -> Array:
    """An operation's result on other values than those of its arguments."""
    return dense(node.numeric(values))


def objective_value(objective: Any) -> float:
    return float(dense(objective.expr.value).item())


def has_finite_value(variable: cp.Variable) -> bool:
    # Reading ``value`` warns if the variable has a sparsity pattern.
    return variable._value is not None and bool(np.isfinite(dense(variable._value)).all())


def is_mixed_integer(problem: cp.Problem) -> bool:
    """CVXPY's own method overlooks the binary variables that a ``FiniteSet`` turns into."""
    has_finite_set = any(isinstance(c, cp.FiniteSet) for c in problem.constraints)
    return has_finite_set or problem.is_mixed_integer()


def capable_solver(problem: cp.Problem, preferred: str) -> str:
    """``preferred``, unless only another installed solver takes this kind of problem."""
    for name in (preferred, None):
        try:
            return problem._construct_chain(solver=name, ignore_dpp=True).solver.name()
        except cp.SolverError:
            continue
    return preferred


def stock_solvers() -> list[Any]:
    """An instance of each of CVXPY's own solver classes, installed or not."""
    return [*SOLVER_MAP_CONIC.values(), *SOLVER_MAP_QP.values()]


def watch_shape(problem: cp.Problem, tell: Callable[[tuple[int, int] | None], object]) -> None:
    """At the next solve, tell the rows and the variables that the solver is given."""

    def get_problem_data(*arguments: Any, **options: Any) -> Any:
        del problem.get_problem_data
        found = problem.get_problem_data(*arguments, **options)
        tell(_shape_of(found[0]) if isinstance(found[0], dict) else None)
        return found

    problem.get_problem_data = get_problem_data


def _shape_of(data: dict[str, Any]) -> tuple[int, int] | None:
    if (model := data.get("model_proto")) is not None:  # GLOP's
        return len(model.constraint), len(model.variable)
    if (model := data.get("pdlp_model")) is not None:
        return model.constraint_matrix.shape
    # Each other interface names its matrices of constraints by some of these letters.
    shapes = [data[key].shape for key in "AFG" if getattr(data.get(key), "ndim", 0) == 2]
    return (sum(rows for rows, _ in shapes), shapes[0][1]) if shapes else None


def watch_result(problem: cp.Problem, read: Callable[[dict[str, Any]], object]) -> None:
    """At the next solve, show the solver's own result before CVXPY reads it."""

    def unpack_results(raw: Any, *arguments: Any) -> None:
        del problem.unpack_results
        if isinstance(raw, dict):  # for a constant problem, no solver runs
            read(raw)
        problem.unpack_results(raw, *arguments)

    problem.unpack_results = unpack_results


class _PdlpWithBoundsAsRows(PDLP):
    """CVXPY says that PDLP takes bounds on variables, and then fails to pass them on."""

    BOUNDED_VARIABLES = False

    def name(self) -> str:
        return "PDLP (bounds as rows)"


def mended(solver: Any) -> Any:
    """What to give CVXPY for this solver."""
    return _PdlpWithBoundsAsRows() if solver == cp.PDLP else solver


def can_take(solver: Any, problem: cp.Problem) -> bool:
    try:
        problem.get_problem_data(mended(solver), ignore_dpp=True)
    except cp.SolverError:
        return False
    return True


class AffineMap(NamedTuple):
    """An expression in terms of CVXPY's own variables x: ``matrix @ x + offset``."""

    matrix: csr_array
    offset: Floats


class _TakingIntegers(CLARABEL):
    """Gets Clarabel's form of a problem with integer variables. It is never run."""

    MIP_CAPABLE = True
    MI_SUPPORTED_CONSTRAINTS = CLARABEL.SUPPORTED_CONSTRAINTS

    def name(self) -> str:
        return "CLARABEL_WITH_INTEGERS"


class ConicForm:
    """A continuous problem as CVXPY gives it to Clarabel: a ``program`` that is always minimised.

    ``probes`` are affine expressions, which come back in terms of the program's x. With
    ``integers``, the problem may have such variables, and the program is its relaxation.
    """

    def __init__(
        self, problem: cp.Problem, probes: Sequence[cp.Expression] = (), *, integers: bool = False
    ) -> None:
        # CVXPY makes no matrices for a problem with no variables. It keeps inequalities in order.
        added = [cp.Variable(bounds=[-1, 1]) == 0, *(probe <= 0 for probe in probes)]
        solver = _TakingIntegers() if integers else cp.CLARABEL
        self.problem = cp.Problem(problem.objective, problem.constraints + added)
        with warnings.catch_warnings(action="ignore"):  # about how CVXPY goes about it
            self._data, self._chain, self._inverse = self.problem.get_problem_data(
                solver, ignore_dpp=True, solver_opts={}
            )
        A, b, dims = csr_array(self._data["A"]), self._data["b"], self._data["dims"]
        sizes = [probe.size for probe in probes]
        ends = dims.zero + dims.nonneg - sum(sizes) + np.cumsum([0, *sizes])
        self.probes = [AffineMap(A[start:stop], -b[start:stop]) for start, stop in pairwise(ends)]
        self._is_own = np.ones(len(b), dtype=bool)
        self._is_own[ends[0] : ends[-1]] = False
        alphas = [(alpha, 1 - alpha) for alpha in dims.p3d] + [tuple(a) for a in dims.pnd]
        cones = Cones(
            n_equations=dims.zero,
            n_inequalities=dims.nonneg - sum(sizes),
            second_order=tuple(dims.soc),
            semidefinite=tuple(dims.psd),
            n_exponential=dims.exp,
            power=tuple(alphas),
        )
        # A row with an infinite limit holds for every x, or for none.
        A = csr_array(A.multiply(np.isfinite(b)[:, None]))
        b = np.where(np.isinf(b), np.sign(b), b)
        A.eliminate_zeros()
        P = csr_array(self._data.get("P", (A.shape[1], A.shape[1])))
        offset = float(self._inverse[-1]["offset"])
        self.program = ConeProgram(
            (P + P.T) / 2, self._data["c"], offset, A[self._is_own], b[self._is_own], cones
        )

    def first_column(self, variable: cp.Variable) -> int | None:
        """Where a variable with no attributes begins in x, if the problem has it."""
        return self._data["param_prob"].var_id_to_col.get(variable.id)

    def filler_column(self) -> Array:
        """Where the variable is that was added to the problem. Its equation is the last."""
        return self.program.A[[self.program.cones.n_equations - 1]].indices

    def integer_columns(self) -> tuple[Bools, Bools]:
        """Which entries of x are binary, and which are other integers."""
        x = self._data["param_prob"].x
        binary, whole = (np.ravel(index) for index in (x.boolean_idx, x.integer_idx))
        return np.isin(np.arange(x.size), binary), np.isin(np.arange(x.size), whole)

    def run_clarabel(self, options: dict[str, Any]) -> tuple[str, Floats, Floats, SolverStats]:
        """The status, x and y. Where there is no optimum, one of the two is a ray."""
        of_cvxpy = signature(cp.Problem._solve).parameters
        own = {name: value for name, value in options.items() if name not in of_cvxpy}
        is_verbose = bool(options.get("verbose") or options.get("solver_verbose"))
        raw = self._chain.solve_via_data(self.problem, self._data, False, is_verbose, own)
        statuses = self._chain.solver.STATUS_MAP | {"InsufficientProgress": cp.OPTIMAL_INACCURATE}
        stats = SolverStats(cp.CLARABEL, solve_time=raw.solve_time, num_iters=raw.iterations)
        status = statuses.get(str(raw.status), cp.SOLVER_ERROR)
        return status, np.array(raw.x, dtype=float), np.array(raw.z, dtype=float), stats

    def unpack(self, x: Floats, y: Floats) -> None:
        """Leave a point of the program on the variables, and multipliers on the constraints."""
        z = np.zeros(len(self._is_own))
        z[self._is_own] = y
        raw = SimpleNamespace(status="Solved", x=x, z=z, obj_val=0.0, solve_time=0, iterations=0)
        with np.errstate(all="ignore"):  # an inexact point may leave a function's domain
            self.problem.unpack(self._chain.invert(raw, self._inverse))

    def unpack_multipliers(self, y: Floats) -> None:
        """Like ``unpack``, but the variables keep their values."""
        values = [(variable, variable._value) for variable in self.problem.variables()]
        self.unpack(np.zeros(len(self.program.c)), y)
        for variable, value in values:
            variable._value = value


def exact_power(node: Any, arguments: list[Any]) -> cp.Expression | None:
    """CVXPY evaluates a power with its exponent, but solves it with a fraction nearby."""
    if isinstance(node, Power) and node.approx_error > EXPONENT_ROUNDING:
        return cp.power(arguments[0], node.p, approx=False)
    return None


def store_duals(constraints: list[cp.Constraint], twins: list[cp.Constraint], scale: float) -> None:
    """The twins of these constraints were solved with ``scale`` times our objective."""
    duals = [  # all are read before any is written, as a constraint may be listed twice
        (mine, None if theirs.value is None else theirs.value / scale)
        for own, twin in zip(constraints, twins, strict=True)
        for mine, theirs in zip(own.dual_variables, twin.dual_variables, strict=True)
    ]
    for variable, value in duals:
        variable.save_value(value)


def store_result(problem: cp.Problem, status: str, value: float, stats: SolverStats | None) -> None:
    """Leave a result on ``problem``, whose variables already hold the point, if there is one."""
    if status in cp.settings.SOLUTION_PRESENT:
        # Not by ``unpack``, which would solve every inner problem again, with all of its arcs.
        primal = {variable.id: variable._value for variable in problem.variables()}
        problem._solution = Solution(status, value, primal, {}, {})
        problem._status, problem._value = status, value
    else:
        problem.unpack(Solution(status, value, {}, {}, {}))
    problem._solver_stats = stats


def skip_ids(used: int = 0) -> int:
    """Number new variables and constraints beyond ``used``, and return how many ids are taken.

    CVXPY counts them in each process, so an unpickled variable could be taken for a new one.
    """
    ID_COUNTER.count = max(ID_COUNTER.count, used)
    return ID_COUNTER.count


def gave_unknown_status(failure: Exception) -> bool:
    """CVXPY raises a plain ValueError for a solver's status that it does not know."""
    return "invalid solution" in str(failure)


def was_interrupted(failure: Exception) -> bool:
    """SCS catches Ctrl-C itself, and only its raw result, which CVXPY drops, tells of it."""
    raws = (frame.f_locals.get("solution") for frame, _ in traceback.walk_tb(failure.__traceback__))
    infos = (raw.get("info") for raw in raws if isinstance(raw, dict))
    return any(
        isinstance(info, dict) and "interrupted" in str(info.get("status")) for info in infos
    )
