"""What a user asks of a solve."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.validation import number, seconds


@dataclass
class Stopwatch:
    seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start


@dataclass(frozen=True)
class Settings:
    tol: float
    time_limit: float
    form: str
    lazy: bool
    solver_options: dict[str, Any]
    start: Attack | None = None  # optimal against a weaker adversary, so its moves are legal
    solving: Stopwatch = field(default_factory=Stopwatch)  # the solver's own iterations

    @property
    def needs_cvxpy(self) -> bool:
        return self.form == "dual" or bool(self.solver_options)

    @classmethod
    def checked(
        cls,
        tol: float,
        time_limit: float | None = None,
        form: str = "primal",
        lazy: bool = True,
        solver_options: Mapping[str, Any] | None = None,
    ) -> "Settings":
        if form not in ("primal", "dual"):
            raise ArgumentError(Argument("form"), f" must be 'primal' or 'dual', not {form!r}.")
        if not isinstance(solver_options, Mapping | None):
            raise TypeError(f"solver_options must be a dict, not {solver_options!r}.")
        tol = number(tol, "tol", positive=True)
        return cls(tol, seconds(time_limit), form, bool(lazy), dict(solver_options or {}))
