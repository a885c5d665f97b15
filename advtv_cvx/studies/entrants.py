"""What ``compare`` is given: problems by name, and solvers by label."""

import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from advtv_cvx.formulations.problem import Problem
from advtv_cvx.solvers.naming import is_solver, name_of, with_options


class Entrant(NamedTuple):
    """A solver with its options, and what its rows call it."""

    label: str
    solver: Any
    options: dict[str, Any]

    @property
    def is_users_code(self) -> bool:
        return not isinstance(self.solver, str)


class Parcel(NamedTuple):
    """An object on its way to another process, which may not be able to import its class."""

    content: bytes
    n_cvxpy_ids: int  # see skip_ids

    @classmethod
    def of(cls, content: object, name: str) -> "Parcel":
        from joblib import wrap_non_picklable_objects

        try:  # by value, since it may have been defined in a script or a notebook
            packed = pickle.dumps(wrap_non_picklable_objects(content, keep_wrapper=False))
        except (TypeError, AttributeError, RuntimeError, pickle.PicklingError) as error:
            cause = f"{name} cannot be sent to the process that runs it: {error}."
            raise TypeError(cause) from None
        return cls(packed, _skip_ids(0) if "cvxpy" in sys.modules else 0)

    def opened(self) -> Any:
        """A fresh copy, without the searches that a solve leaves behind."""
        if self.n_cvxpy_ids:
            _skip_ids(self.n_cvxpy_ids)
        return pickle.loads(self.content)


def _skip_ids(used: int) -> int:
    from advtv_cvx.atoms.internals import skip_ids

    return skip_ids(used)


def is_cvxpy_problem(value: object) -> bool:
    return "cvxpy" in sys.modules and isinstance(value, sys.modules["cvxpy"].Problem)


def named_problems(problems: Any) -> dict[str, Any]:
    if not isinstance(problems, Mapping):
        return {f"problem {i}": problem for i, problem in enumerate(_problems(problems))}
    named = dict(zip(map(str, problems), _problems(problems.values()), strict=True))
    if len(named) < len(problems):
        raise ValueError("The names of problems must differ as text.")
    return named


def _problems(values: Any) -> list[Any]:
    kind = "an AdversarialTraining, a Denoising or a cvxpy.Problem"
    found = choices(values, "problems", kind, _is_problem)
    return [_unsolved(one) if is_cvxpy_problem(one) else one for one in found]


def _is_problem(value: object) -> bool:
    return isinstance(value, Problem) or is_cvxpy_problem(value)


def _unsolved(problem: Any) -> Any:
    """A solved one holds its solver, which may not pickle."""
    return sys.modules["cvxpy"].Problem(problem.objective, problem.constraints)


def entrants(solvers: Any) -> list[Entrant]:
    if isinstance(solvers, Mapping):
        labels = choices(solvers.keys(), "solvers", "labelled by a str", is_text)
        return [_labelled(label, solvers[label]) for label in labels]
    kind = "a name, an instance of a CVXPY solver or a function (for options, pass a mapping)"
    listed = choices(solvers, "solvers", kind, is_solver)
    found = [Entrant(name_of(solver), solver, {}) for solver in listed]
    counts = Counter(entrant.label for entrant in found)
    if twins := [one.label for one in found if one.is_users_code and counts[one.label] > 1]:
        raise ValueError(f"Two of solvers are named {twins[0]!r}. Pass a mapping from labels.")
    return found


def _labelled(label: str, value: Any) -> Entrant:
    if isinstance(value, Mapping):
        return Entrant(label, label, dict(value))
    try:
        solver, options = with_options(value)
    except TypeError as error:
        cause = f"solvers[{label!r}] is no dict of the options of {label}, and a {error}"
        raise TypeError(cause) from None
    return Entrant(label, solver, options or {})


def is_text(value: object) -> bool:
    return isinstance(value, str)


def choices(values: Any, name: str, kind: str, fits: Callable[[Any], bool]) -> list[Any]:
    """A non-empty list of one ``kind``. A lone value stands for a list of it."""
    if isinstance(values, Mapping):
        raise TypeError(f"{name} must be a sequence, not a mapping, whose values would be lost.")
    listed = list(values) if isinstance(values, Iterable) and not is_text(values) else [values]
    if not listed:
        raise ValueError(f"{name} is empty. Give at least one.")
    for value in listed:
        if not fits(value):
            raise TypeError(f"Each of {name} must be {kind}, not {type(value).__name__}.")
    return listed
