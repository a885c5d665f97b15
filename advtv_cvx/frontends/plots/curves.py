"""Risk against eps."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.frontends.plots.canvas import axes, plain
from advtv_cvx.model.validation import finite_array
from advtv_cvx.studies.robustness.errors import error_beside
from advtv_cvx.studies.robustness.kinds import is_linear
from advtv_cvx.studies.robustness.result import RobustError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from advtv_cvx.studies.curve import RiskCurve

SECONDS_A_RADIUS = 10.0


def plot_risk_curve(
    curve: "RiskCurve",
    ax: "Axes | None" = None,
    *,
    model: Any = None,
    label: str = "optimum",
    time_limit: float | None = SECONDS_A_RADIUS,
) -> "Axes":
    """Draw the optimal risk against eps, and a ``model``'s robust error over it.

    The shaded bracket holds between the radii too, since the risk only rises with eps.
    ``model`` is one of these, or a dict of them by name:

    - a model for ``robust_error``, which gets ``time_limit`` seconds for each radius. Where that
      is not exact, a bar runs from its lower to its upper bound;
    - what ``robust_error`` returned, or errors that you measured, one for each of ``curve.radii``.
    """
    from advtv_cvx.studies.curve import RiskCurve

    if not isinstance(curve, RiskCurve):
        raise TypeError(f"curve must come from risk_curve, not be a {type(curve).__name__}.")
    brackets = {name: _brackets(one, curve, time_limit) for name, one in _by_name(model).items()}
    order = np.argsort(curve.radii)
    ax = axes(ax)
    _draw_optimum(ax, curve, label)
    for name, bracket in brackets.items():
        lower, upper = bracket[order].T
        _draw_model(ax, curve.radii[order], lower, upper, plain(name))
    ax.set_xlabel(curve.label)
    ax.set_ylabel(curve.solutions[0].statement.objective_name)
    ax.set_ylim(bottom=0, auto=True)
    ax.legend(loc="upper left")
    return ax


def _by_name(model: Any) -> Mapping[Any, Any]:
    if model is None:
        return {}
    return model if isinstance(model, Mapping) else {"model": model}


def _draw_optimum(ax: "Axes", curve: "RiskCurve", label: str) -> None:
    order = np.argsort(curve.radii)
    radii, lower, upper = curve.radii[order], curve.lower[order], curve.upper[order]
    (line,) = ax.plot(radii, lower, ".-", label=plain(label))
    colour = line.get_color()
    # Between two radii, the risk is above the first's lower bound and below the second's upper.
    ends = np.repeat(radii, 2)[1:-1]
    below, above = np.repeat(lower[:-1], 2), np.repeat(upper[1:], 2)
    ax.fill_between(ends, below, above, color=colour, alpha=0.18, lw=0, label="proven bracket")
    loose = ~curve.certified[order]
    if loose.any():
        top = np.where(np.isfinite(upper), upper, np.maximum(lower, 1))
        ax.vlines(radii[loose], lower[loose], top[loose], color=colour, lw=3, label="not certified")


def _draw_model(ax: "Axes", radii: Floats, lower: Floats, upper: Floats, name: str) -> None:
    is_open = lower < upper
    style, suffix = ("^--", " (at least)") if is_open.any() else ("s-", "")
    (line,) = ax.plot(radii, lower, style, ms=4, label=name + suffix)
    if is_open.any():
        ends = radii[is_open], lower[is_open], upper[is_open]
        ax.vlines(*ends, color=line.get_color(), alpha=0.3, lw=4, label=f"{name} (could be)")


def _brackets(model: Any, curve: "RiskCurve", time_limit: float | None) -> Floats:
    """Radii x (lower, upper)."""
    if not (hasattr(model, "predict") or is_linear(model) or callable(model)):
        return _given_brackets(model, curve)
    _require_error_rate(curve)
    found = [error_beside(solution, model, time_limit) for solution in curve.solutions]
    return _given_brackets(found, curve)


def _require_error_rate(curve: "RiskCurve") -> None:
    loss = curve.solutions[0].statement.loss
    if not loss.is_error_rate:
        raise ValueError(
            f"A model's error cannot be set against a {loss.title} curve. "
            f"Use the 0-1 loss, or pass the model's robust {loss.title} at each radius."
        )


def _given_brackets(given: Any, curve: "RiskCurve") -> Floats:
    if isinstance(given, list | tuple) and all(isinstance(one, RobustError) for one in given):
        _require_error_rate(curve)
        for one, solution in zip(given, curve.solutions, strict=False):
            one._require_about(solution.statement.space)
        lower, upper = np.reshape([(one.lower, one.upper) for one in given], (-1, 2)).T
    else:
        lower = upper = finite_array(given, "model, if it has no predict method,")
    if lower.shape != curve.radii.shape:
        raise ValueError(
            f"model holds errors of shape {lower.shape}, for {len(curve.radii)} radii."
        )
    return np.column_stack([lower, upper])
