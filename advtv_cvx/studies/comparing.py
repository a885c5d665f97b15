"""Solvers side by side, each run in a child process that can be killed."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from advtv_cvx._memory_limit import memory_limit_if_given
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._progress_bar import Status
from advtv_cvx._text import for_terminal
from advtv_cvx._threads import ALL_WORKERS, n_workers
from advtv_cvx._watch import Watch
from advtv_cvx.model.validation import number, whole_number
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.studies.comparison import Comparison
from advtv_cvx.studies.entrants import Parcel, choices, entrants, is_text, named_problems
from advtv_cvx.studies.isolation import close_idle, solve_isolated
from advtv_cvx.studies.runs import Run, summary
from advtv_cvx.studies.timed_runs import Fields, Job


class Task(NamedTuple):
    """A ``job``, and what is known of its ``row`` beforehand."""

    row: Run
    job: Job


def compare(
    problems: Mapping[str, Any] | Iterable[Any],
    solvers: Iterable[Any] | Mapping[str, Any],
    *,
    repeats: int = 1,
    forms: Iterable[str] = ("primal",),
    lazy: Iterable[bool] = (True,),
    tol: float = 1e-6,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    check_every: float = 0.05,
    progress: bool = True,
) -> Comparison:
    """Solve each problem with each solver, in each of ``forms`` and for each value of ``lazy``.

    ``problems`` maps names to problems, or is a sequence. Each is an ``AdversarialTraining``, a
    ``Denoising`` or a ``cvxpy.Problem``. ``solvers`` is a sequence of names, instances of CVXPY
    solvers and functions, or a mapping with entries ``label: solver``, ``label: (solver, options)``
    or ``name: options``. A named solver does all of its own work; for help from first-order rounds,
    name one such as ``"primal_dual+CLARABEL"``.

    A row is the median of ``repeats`` runs, or the first that is not certified. ``time_limit``
    (seconds) and ``memory_limit`` (MB on top of the loaded problem) are for each run. A run that is
    refused, fails, hangs or passes a limit becomes a row that says so. ``check_every`` is that
    of ``solve``, and sets how many points a row's ``history`` has.

    Runs go one at a time, unless ``joblib.parallel_config`` says otherwise. One that had to import
    a module or load a compiled kernel is not counted, but made again. After Ctrl-C, the finished
    rows are in ``last_interrupted()``.
    """
    if not whole_number(repeats, "repeats"):
        raise ArgumentError(Argument("repeats"), " must be at least 1.")
    megabytes = math.inf
    if memory_limit is not None:
        megabytes = number(memory_limit, "memory_limit", positive=True, finite=False)
    shared = {"tol": tol, "time_limit": time_limit, "check_every": check_every}
    tasks = _tasks(problems, solvers, _variants(forms, lazy, shared))
    runs: list[Run] = []
    try:
        with memory_limit_if_given(memory_limit), Watch(progress, "comparing") as watch:
            watch.status = lambda: _status(tasks, len(runs))
            watch.best_so_far = lambda: Comparison(tuple(runs))
            for run in _in_order(tasks, repeats, megabytes):
                runs.append(run)
    finally:
        close_idle()
    return Comparison(tuple(runs))


def _variants(forms: Any, lazy: Any, shared: Fields) -> list[Fields]:
    """The settings of ``solve`` for each combination of a form and a value of ``lazy``."""
    forms = choices(forms, "forms", "a str", is_text)
    lazy = choices(lazy, "lazy", "a bool", lambda flag: isinstance(flag, bool))
    variants = []
    for form, flag in itertools.product(forms, lazy):
        Settings.checked(form=form, **shared)
        variants.append({"form": form, "lazy": flag} | shared)
    return variants


def _tasks(problems: Any, solvers: Any, variants: list[Fields]) -> list[Task]:
    named, listed = named_problems(problems), entrants(solvers)
    packed = [(one, Parcel.of(one, f"The solver {one.label!r}")) for one in listed]
    tasks, n_threads = [], 1 if n_workers() == 1 else ALL_WORKERS
    for name, problem in named.items():
        parcel = Parcel.of(problem, f"The problem {name!r}")
        for (entrant, solver), settings in itertools.product(packed, variants):
            limit = settings["time_limit"]
            row = Run(name, entrant.label, settings["form"], settings["lazy"], outcome="")._replace(
                options=repr(entrant.options) if entrant.options else "",
                tol=float(settings["tol"]),
                time_limit=math.nan if limit is None else float(limit),
            )
            tasks.append(Task(row, Job(parcel, solver, settings, entrant.is_users_code, n_threads)))
    return tasks


def _in_order(tasks: list[Task], repeats: int, memory_limit: float) -> Iterable[Run]:
    """Each row as soon as it is done, if joblib's backend can do that."""
    import joblib

    can_yield = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(batch_size=1, return_as="generator" if can_yield else "list")
    return parallel(joblib.delayed(_run)(task, repeats, memory_limit) for task in tasks)


def _run(task: Task, repeats: int, memory_limit: float) -> Run:
    found = solve_isolated(task.job, repeats, memory_limit)
    return summary([task.row._replace(**fields) for fields in found])


def _status(tasks: list[Task], n_done: int) -> Status:
    at = min(n_done, len(tasks) - 1)
    row = tasks[at].row
    text = f"row {at + 1} of {len(tasks)}, {row.solver} on {row.problem}"
    return Status(for_terminal(text), n_done / len(tasks))
