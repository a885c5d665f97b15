"""What a user asks of a solve."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.validation import number, seconds
from advtv_cvx.solvers.effort import Effort

CHECK_EVERY = 0.5  # seconds. A shorter solve does not depend on the clock, and so can be repeated.


@dataclass(frozen=True)
class Settings:
    tol: float
    time_limit: float
    form: str
    lazy: bool
    solver_options: dict[str, Any]
    assist: bool = True  # whether our own methods may help a CVXPY solver that was named
    check_every: float = CHECK_EVERY  # see Pacing
    start: Attack | None = None  # optimal against a weaker adversary, so its moves are legal
    earlier: Candidate | None = None  # the answer that another solver got no further than
    effort: Effort = field(default_factory=Effort)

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
        assist: bool = True,
        check_every: float = CHECK_EVERY,
    ) -> "Settings":
        if form not in ("primal", "dual"):
            raise ArgumentError(Argument("form"), f" must be 'primal' or 'dual', not {form!r}.")
        if not isinstance(solver_options, Mapping | None):
            raise TypeError(f"solver_options must be a dict, not {solver_options!r}.")
        tol = number(tol, "tol", positive=True)
        every = number(check_every, "check_every", finite=False)
        options = dict(solver_options or {})
        return cls(tol, seconds(time_limit), form, bool(lazy), options, bool(assist), every)
