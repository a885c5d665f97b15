"""What the two problems have in common."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from advtv_cvx.certificates import given
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.formulations import driver
from advtv_cvx.formulations.user_solver import UserSolver
from advtv_cvx.geometry.pairs.device.choice import searching_on
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.spaces.making import as_finite
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.files.archive import FilePath
from advtv_cvx.results.solution import Solution
from advtv_cvx.solvers.naming import is_function, with_options
from advtv_cvx.solvers.settings import CHECK_EVERY, Settings

if TYPE_CHECKING:
    import cvxpy as cp

S = TypeVar("S", bound=Solution)


class Problem(Generic[S]):
    statement: Statement

    @property
    def data(self) -> Data:
        """The data that the problem was declared with."""
        return self.statement.space.data

    @property
    def adversary(self) -> Adversary:
        """The adversary; a cost function is replaced by its values."""
        return self.statement.space.adversary

    @cached_property
    def space(self) -> Discretization:
        """The finite problem of ``primal()`` and ``dual()``. On samples it lists every conflict."""
        return as_finite(self.statement.space)

    def primal(self) -> "cp.Problem":
        """The whole problem, written with the atoms. Its variable is u, on the nodes."""
        from advtv_cvx.solvers.conic.primal import primal

        return primal(self.statement.on(self.space)).problem

    def dual(self) -> "cp.Problem":
        """The maximisation over the walk, with the same value. Its variable is Psi, on the arcs.

        With caps there is a second, ``multipliers``, and each row of Psi sums to its source's
        weight in the Lagrangian, relative to its mass.
        """
        from advtv_cvx.solvers.conic.dual import dual

        statement, space = self.statement.on(self.space), self.space
        return dual(statement, space.modelled_arcs(), space.n_nodes, statement.limits).problem

    def export(self, path: FilePath) -> None:
        """Write the whole problem as an ``.mps`` or ``.lp`` file, without solving it.

        Its optimum is that of ``solve()``. Its columns are the scores ``g_i`` and, unless only
        those matter, ``u_z`` or ``u_z_k`` at the nodes. A curved loss is refused.
        """
        from advtv_cvx.formulations.exporting.statements import program_of
        from advtv_cvx.formulations.exporting.writing import write

        write(path, lambda: program_of(self.statement, self.space))

    def solve(
        self,
        solver: Any = "auto",
        *,
        tol: float = 1e-6,
        time_limit: float | None = None,
        form: str = "primal",
        lazy: bool = True,
        solver_options: Mapping[str, Any] | None = None,
        assist: bool = True,
        check_every: float = CHECK_EVERY,
        progress: driver.Progress | bool | None = None,
        device: Any = "cpu",
    ) -> S:
        """Solve, and check the answer without trusting the solver.

        ``solver`` is ``"flow"``, ``"primal_dual"``, ``"interior_point"``, any installed CVXPY
        solver, or ``"auto"``. That is Clarabel below 1,000 sources, or when ``form``, ``lazy`` or
        ``solver_options`` is set. From there on it is ``"flow"`` for two classes with balls, and
        otherwise ``"primal_dual"``, or ``"interior_point"`` for a ``PowerLoss``. If its first
        choice stalls or falls short, ``"auto"`` goes on to the others.

        It may also be an instance of a CVXPY solver, a function that returns or yields what
        ``certify`` takes, or a pair ``(solver, options)``. Unless ``assist`` is False, our own
        methods find a CVXPY solver's rows from 5,000 sources on, and take over if it stalls on a
        curved loss. With a name such as ``"primal_dual+SCS"`` they find its rows at any size.

        ``tol`` bounds ``upper - lower``: absolutely for values up to 1, and relatively above. If it
        is not reached within ``time_limit`` seconds, the bracket is still true, ``certified`` is
        false, and a ``NotCertifiedWarning`` is given.

        ``form`` (``"primal"`` or ``"dual"``) and ``solver_options`` are for a CVXPY solver. With
        ``lazy=False`` the solver gets ``primal()`` or ``dual()`` with every arc, in place of only
        the rows that turn out to matter.

        Rounds that cannot be the last are checked for ``history`` every ``check_every`` seconds, if
        that takes under a twentieth of the time. With 0, every round is checked.

        On a terminal or in a notebook, a long solve shows its bracket, unless ``progress`` is
        False, or is a function, which is then called with the best solution so far. After Ctrl-C,
        that solution is in ``last_interrupted()``.

        ``device`` is ``"cuda"``, or any other PyTorch device, on which to search for the close
        pairs of large samples. It finds the same pairs as the default, which needs no PyTorch.
        """
        solver, solver_options = with_options(solver, solver_options)
        settings = Settings.checked(
            tol, time_limit, form, lazy, solver_options, assist, check_every
        )
        if is_function(solver):
            solver = UserSolver(solver, self, partial(self._candidate, tol=settings.tol))
        with searching_on(device):
            return cast(S, driver.solve(self.statement, solver, settings, progress))

    def _candidate(
        self, answer: Any, attack: Any, multipliers: Any = None, *, tol: float
    ) -> Candidate:
        """What ``certify`` takes, as the checker does."""
        raise NotImplementedError

    def _walk(self, attack: Any) -> Attack:
        if isinstance(attack, Attack):
            return given.own_walk(attack, self.statement.space)
        return given.walk_on_arcs(attack, self.space)
