"""How each of CVXPY's solvers is told the accuracy and the time limit."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Options = dict[str, Any]

MOST_ITERATIONS = 200_000
OF_CVXPY = {
    *("verbose", "solver_verbose", "warm_start", "bibtex"),
    *("ignore_dpp", "enforce_dpp", "canon_backend", "use_quad_obj"),
}
SHORTEST, LONGEST = 1e-3, 1e6  # seconds. To some solvers 0 means no limit, and more overflows.


class Tolerance(NamedTuple):
    """Options that are set to ``factor`` times the accuracy, within a range."""

    names: tuple[str, ...]
    least: float
    most: float = math.inf
    factor: float = 1.0

    def options(self, accuracy: float) -> Options:
        return dict.fromkeys(self.names, min(max(self.factor * accuracy, self.least), self.most))


def _first_order(*names: str, least: float = 1e-13) -> Tolerance:
    return Tolerance(names, least)


def _barrier(*names: str, least: float = 1e-14, most: float = math.inf) -> Tolerance:
    """One more digit costs an interior-point method little."""
    return Tolerance(names, least, most, factor=0.1)


def _exact(*names: str, least: float = 1e-10) -> Tolerance:
    """Simplex, active sets and branching are never loosened: their answer is taken as optimal."""
    return Tolerance(names, least, most=1e-7)


def _merged_dicts(ours: Options, theirs: Any) -> Options:
    return ours | dict(theirs or {})


@dataclass(frozen=True)
class Dialect:
    """The names by which a solver knows its options, and where CVXPY takes them."""

    tolerances: tuple[Tolerance, ...]
    time_limit: str | None = None
    in_time_unit: Callable[[float], float] = float  # from seconds
    iteration_limit: str | None = None  # where the default would stop it early, or never
    fixed: Options = field(default_factory=dict)
    nest: str | None = None  # the one option that holds all others
    merge: Callable[[Options, Any], Any] = _merged_dicts  # ours and the user's, for the nest
    is_time_nested: bool = True
    reads_only_nest: bool = False  # CVXPY drops any other option in silence
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each displaces ours
    selector: str | None = None  # the option that picks a method, under a name that CVXPY uses
    methods: Mapping[str, "Dialect"] = field(default_factory=dict)  # of those that differ

    def options(self, accuracy: float, seconds: float) -> Options:
        options = dict(self.fixed)
        for tolerance in self.tolerances:
            options |= tolerance.options(accuracy)
        if self.iteration_limit:
            options[self.iteration_limit] = MOST_ITERATIONS
        if self.time_limit and seconds <= LONGEST:
            options[self.time_limit] = self.in_time_unit(max(seconds, SHORTEST))
        return options


def _milliseconds(seconds: float) -> int:
    return math.ceil(1000 * seconds)


def _merged_for_glop(ours: Options, theirs: Any) -> Any:
    from ortools.glop.parameters_pb2 import GlopParameters

    parameters = GlopParameters(**ours)
    if theirs is not None:
        parameters.MergeFrom(theirs)
    return parameters


def _merged_for_moreau(ours: Options, theirs: Any) -> Any:
    from moreau import IPMSettings

    return theirs if isinstance(theirs, IPMSettings) else IPMSettings(**_merged_dicts(ours, theirs))


def _merged_for_pdlp(ours: Options, theirs: Any) -> Any:
    from ortools.pdlp.solvers_pb2 import PrimalDualHybridGradientParams

    parameters = PrimalDualHybridGradientParams()
    if theirs is not None:
        parameters.MergeFrom(theirs)
    criteria = parameters.termination_criteria
    # It has three places for tolerances, and refuses to find them in two.
    has_own = any("optimal" in option.name for option, _ in criteria.ListFields())
    for name, value in ours.items():
        if name == "time_sec_limit":
            setattr(criteria, name, getattr(criteria, name) if criteria.HasField(name) else value)
        elif not has_own:
            setattr(criteria.simple_optimality_criteria, name, value)
    return parameters


_ABSOLUTE_AND_RELATIVE = (_first_order("eps_abs", "eps_rel"),)
_CLARABEL = (_barrier("tol_gap_abs", "tol_gap_rel", "tol_feas"),)
_ECOS = (_barrier("abstol", "reltol", "feastol", most=1e-7),)
_FEASIBILITY = ("primal_feasibility_tolerance", "dual_feasibility_tolerance")
_HIGHS_TOLERANCES = (
    _exact(*_FEASIBILITY),
    _barrier("ipm_optimality_tolerance", least=1e-12, most=1e-8),
    _exact("mip_rel_gap", least=0.0),
)
_HIGHS = Dialect(
    _HIGHS_TOLERANCES,
    "time_limit",
    iteration_limit="qp_iteration_limit",  # its active-set method can cycle
    nest="highs_options",
    selector="solver",
)
_HIGHS_FIRST_ORDER = replace(
    _HIGHS,
    tolerances=(
        _first_order(*_FEASIBILITY, "pdlp_optimality_tolerance", least=1e-10),
        _exact("mip_rel_gap"),
    ),
    fixed={
        "output_flag": False,  # it prints even with no console
        "presolve": "off",  # in highspy 1.11, the answer does not survive its undoing
    },
    aliases=dict.fromkeys(["verbose", "solver_verbose", "log_file"], ("output_flag",)),
)
_MOSEK = tuple(
    f"MSK_DPAR_INTPNT_{kind}TOL_{measure}"
    for kind in ("", "CO_")
    for measure in ("PFEAS", "DFEAS", "REL_GAP")
)
_SCS = Dialect(
    _ABSOLUTE_AND_RELATIVE,
    "time_limit_secs",
    iteration_limit="max_iters",
    aliases={"eps": ("eps_abs", "eps_rel")},
)

DIALECTS: dict[str, Dialect] = {
    "CBC": Dialect(
        (_exact("primalTolerance", "dualTolerance"), _exact("allowableFractionGap")),
        "maximumSeconds",  # only with integer variables
    ),
    "CLARABEL": Dialect(
        _CLARABEL,
        "time_limit",
        fixed={
            "accept_unknown": True,  # a stalled iterate is still worth checking
            "direct_solve_method": "qdldl",  # on our sparse rows, faer takes thrice as long
        },
    ),
    "COPT": Dialect((_exact("FeasTol", "DualTol", "RelGap", least=1e-9),), "TimeLimit"),
    "COSMO": Dialect(_ABSOLUTE_AND_RELATIVE, "time_limit", iteration_limit="max_iter"),
    "CPLEX": Dialect(
        (
            _exact("simplex.tolerances.feasibility", "simplex.tolerances.optimality", least=1e-9),
            _barrier("barrier.convergetol", "barrier.qcpconvergetol", least=1e-12, most=1e-8),
            _exact("mip.tolerances.mipgap"),
        ),
        "timelimit",
        nest="cplex_params",
    ),
    "CUCLARABEL": Dialect(_CLARABEL, "time_limit"),
    "CUOPT": Dialect((_first_order("optimality", least=1e-12),), "time_limit"),
    "CVXOPT": Dialect((_barrier("abstol", "reltol", "feastol", least=1e-10, most=1e-7),)),
    "DAQP": Dialect((_exact("primal_tol"),), iteration_limit="iter_limit"),
    "DIFFCP": _SCS,
    "ECOS": Dialect(_ECOS),
    "ECOS_BB": Dialect((*_ECOS, _exact("mi_abs_eps", "mi_rel_eps"))),
    "GLOP": Dialect(
        (_exact(*_FEASIBILITY),),
        "max_time_in_seconds",
        nest="parameters_proto",
        merge=_merged_for_glop,
        reads_only_nest=True,
        aliases={"time_limit_sec": ("max_time_in_seconds",)},
    ),
    "GLPK": Dialect((_exact("tol_bnd", "tol_dj"),), "tm_lim", _milliseconds, nest="glpk"),
    "GLPK_MI": Dialect((_exact("tol_bnd", "tol_dj", "mip_gap"),), "tm_lim", _milliseconds),
    "GUROBI": Dialect(
        (
            _exact("FeasibilityTol", "OptimalityTol", "MIPGap", least=1e-9),
            _barrier("BarConvTol", "BarQCPConvTol", most=1e-8),
        ),
        "TimeLimit",
    ),
    "HIGHS": replace(_HIGHS, methods=dict.fromkeys(["pdlp", "hipdlp"], _HIGHS_FIRST_ORDER)),
    "KNITRO": Dialect((_barrier("feastol", "opttol"), _exact("mip_opt_gap_rel")), "maxtime"),
    "MOREAU": Dialect(
        _CLARABEL, "time_limit", nest="ipm_settings", merge=_merged_for_moreau, is_time_nested=False
    ),
    "MOSEK": Dialect(
        (_barrier(*_MOSEK, most=1e-8), _exact("MSK_DPAR_MIO_TOL_REL_GAP")),
        "MSK_DPAR_OPTIMIZER_MAX_TIME",
        nest="mosek_params",
        aliases={"eps": (*_MOSEK, "MSK_DPAR_MIO_TOL_REL_GAP")},
    ),
    "MPAX": Dialect(_ABSOLUTE_AND_RELATIVE, iteration_limit="iteration_limit"),
    "NAG": Dialect(
        (_barrier("LPIPM Stop Tolerance", "SOCP Stop Tolerance", most=1e-8),),
        "Time Limit",
        nest="nag_params",
    ),
    "OSQP": Dialect(_ABSOLUTE_AND_RELATIVE, "time_limit", iteration_limit="max_iter"),
    "PDCS": Dialect((_first_order("abs_tol", "rel_tol"),), "time_limit_secs"),
    "PDLP": Dialect(
        (_first_order("eps_optimal_absolute", "eps_optimal_relative"),),
        "time_sec_limit",
        nest="parameters_proto",
        merge=_merged_for_pdlp,
        reads_only_nest=True,
        aliases={"time_limit_sec": ("time_sec_limit",)},
    ),
    "PIQP": Dialect(
        (_barrier("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"),)
    ),
    "PROXQP": Dialect((_first_order("eps_abs"),)),
    "QOCO": Dialect((_barrier("abstol", "reltol"),)),
    "QPALM": Dialect(_ABSOLUTE_AND_RELATIVE, "time_limit", iteration_limit="max_iter"),
    "SCIP": Dialect(
        (_exact("numerics/feastol", "numerics/dualfeastol", least=1e-9), _exact("limits/gap")),
        "limits/time",
        nest="scip_params",
    ),
    "SCIPY": Dialect(
        _HIGHS_TOLERANCES,
        "time_limit",
        fixed={"method": "highs"},
        nest="scipy_options",
        selector="method",
        reads_only_nest=True,
    ),
    "SCS": _SCS,
    "SDPA": Dialect((_barrier("epsilonStar", "epsilonDash", most=1e-7),)),
    "XPRESS": Dialect(
        (
            Tolerance(("feastol",), 1e-10, 1e-9),  # CVXPY's own choice is 1e-9
            _exact("optimalitytol", "miprelstop"),
            _barrier("bargapstop", "barprimalstop", "bardualstop", most=1e-8),
        ),
        "timelimit",
    ),
}
"""IPOPT and UNO are left out: CVXPY calls them only for problems that are declared nonlinear."""


def options_for(solver: str, accuracy: float, seconds: float, given: Mapping[str, Any]) -> Options:
    """What to pass to CVXPY: the user's options, and ours wherever those say nothing."""
    # CVXPY changes the dicts that it gets.
    given = {name: dict(v) if isinstance(v, Mapping) else v for name, v in given.items()}
    dialect = DIALECTS.get(solver, Dialect(()))
    if dialect.nest and dialect.selector:
        inner = given.setdefault(dialect.nest, {})
        if not isinstance(inner, dict):
            raise TypeError(f"{dialect.nest} must be a dict, not {inner!r}.")
        if dialect.selector in given and dialect.selector in inner:
            raise ValueError(
                f"{dialect.selector} is given both within {dialect.nest} and beside it."
            )
        if dialect.selector in given:
            inner[dialect.selector] = given.pop(dialect.selector)
        dialect = dialect.methods.get(str(inner.get(dialect.selector)).lower(), dialect)
    if dialect.reads_only_nest and (
        unread := given.keys() - {dialect.nest, *dialect.aliases, *OF_CVXPY}
    ):
        raise ValueError(f"it would ignore {sorted(unread)}. Its options go into {dialect.nest}.")
    ours = _not_given(dialect.options(accuracy, seconds), given, dialect)
    if dialect.nest is None:
        return ours | given
    if not dialect.is_time_nested and dialect.time_limit in ours:
        given[dialect.time_limit] = ours.pop(dialect.time_limit)
    return given | {dialect.nest: dialect.merge(ours, given.get(dialect.nest))}


def _not_given(ours: Options, given: Options, dialect: Dialect) -> Options:
    names = [*given, *(name for v in given.values() if isinstance(v, dict) for name in v)]
    names += [name for alias in dialect.aliases.keys() & names for name in dialect.aliases[alias]]
    taken = set(map(_plain, names))
    return {name: value for name, value in ours.items() if _plain(name) not in taken}


def _plain(name: object) -> str:
    """Several solvers ignore case and underscores."""
    return str(name).lower().replace("_", "")
