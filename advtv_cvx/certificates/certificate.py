"""The record of what was checked."""

import math
from dataclasses import dataclass
from html import escape

from advtv_cvx._text_table import TextTable, html_paragraphs


@dataclass(frozen=True)
class Check:
    """One condition. It passes when its ``residual`` is at most its ``limit``; NaN fails."""

    name: str
    residual: float
    limit: float

    @property
    def passed(self) -> bool:
        """residual <= limit."""
        return bool(self.residual <= self.limit)


@dataclass(frozen=True, repr=False)
class Certificate:
    """``lower <= optimum <= upper``, and the checks of the pair that shows it.

    The bounds hold whether or not the checks pass. The certificate is true in an ``if`` when all
    of them do, and ``certificate["duality gap"]`` looks one up.
    """

    lower: float
    upper: float
    checks: tuple[Check, ...]
    slack: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def gap(self) -> float:
        """upper - lower."""
        return self.upper - self.lower

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the checks that did not pass."""
        return tuple(check.name for check in self.checks if not check.passed)

    @property
    def certified(self) -> bool:
        """Whether every check passed."""
        return not self.failed

    def __bool__(self) -> bool:
        return self.certified

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *self._table().lines(indent="  "), *self.notes])

    def _repr_html_(self) -> str:
        headline = f"<p><strong>{escape(self._headline())}</strong></p>"
        return headline + self._table().html() + html_paragraphs(self.notes)

    def _headline(self) -> str:
        verdict = "Certified" if self.certified else "NOT certified"
        return f"{verdict}: {bracket_text(self.lower, self.upper)}"

    def _table(self) -> TextTable:
        rows = [
            (c.name, f"{c.residual:.2e}", f"{c.limit:.2e}", "ok" if c.passed else "FAILED")
            for c in self.checks
        ]
        header = ("check", "residual", "limit", "verdict")
        return TextTable(header, rows, right_aligned=("residual", "limit"))


class Bracketed:
    """What every result reads from its ``certificate``."""

    certificate: Certificate

    @property
    def lower(self) -> float:
        """The optimum is at least this."""
        return self.certificate.lower

    @property
    def upper(self) -> float:
        """The optimum is at most this."""
        return self.certificate.upper

    @property
    def gap(self) -> float:
        """upper - lower."""
        return self.certificate.gap

    @property
    def certified(self) -> bool:
        """Whether every check passed, which includes that the gap is within ``tol``."""
        return self.certificate.certified


def bracket_text(lower: float, upper: float, digits: int = 9) -> str:
    """The bracket in decimals, rounded outward so that it stays true."""
    return (
        f"{round_text(lower, digits, up=False)} <= optimum <= {round_text(upper, digits, up=True)}"
    )


def round_text(value: float, digits: int, *, up: bool) -> str:
    from decimal import ROUND_CEILING, ROUND_FLOOR, Context

    context = Context(prec=digits, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return f"{float(context.create_decimal_from_float(value)):.{digits}g}"


def gap_limit(certificate: Certificate) -> float:
    """The gap that it allows, or NaN if it checks none."""
    limits = (check.limit for check in certificate.checks if check.name == "duality gap")
    return next(limits, math.nan)


def allowed_gap(tol: float, value: float, unit: float = 1.0) -> float:
    """``tol`` is absolute for values up to ``unit``, and relative above."""
    return tol * max(unit, abs(value))
