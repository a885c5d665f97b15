"""Risk against eps."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.frontends.plots.canvas import axes, plain
from advtv_cvx.model.validation import finite_array
from advtv_cvx.studies.floor import attack_error, is_linear, linear_robust_error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from advtv_cvx.studies.curve import RiskCurve


def plot_risk_curve(
    curve: "RiskCurve", ax: "Axes | None" = None, *, model: Any = None, label: str = "optimum"
) -> "Axes":
    """Draw the optimal risk against eps, and a ``model``'s robust error over it.

    The shaded bracket holds between the radii too, since the risk only rises with eps.
    ``model`` is one of these, or a dict of them by name:

    - a linear model, drawn at its ``linear_robust_error``;
    - anything else with ``predict``, drawn at its ``attack_error``, which is only a lower bound;
    - errors that you measured, one for each of ``curve.radii``.
    """
    from advtv_cvx.studies.curve import RiskCurve

    if not isinstance(curve, RiskCurve):
        raise TypeError(f"curve must come from risk_curve, not be a {type(curve).__name__}.")
    errors = {name: _errors(one, curve) for name, one in _by_name(model).items()}
    order = np.argsort(curve.radii)
    ax = axes(ax)
    _draw_optimum(ax, curve, label)
    for name, (values, is_bound) in errors.items():
        style, suffix = ("^--", " (at least)") if is_bound else ("s-", "")
        ax.plot(curve.radii[order], values[order], style, ms=4, label=plain(name) + suffix)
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


def _errors(model: Any, curve: "RiskCurve") -> tuple[Floats, bool]:
    """The model's error at each radius, and whether that is only a lower bound."""
    if not hasattr(model, "predict") and not is_linear(model):
        values = finite_array(model, "model, if it has no predict method,")
        if values.shape != curve.radii.shape:
            raise ValueError(
                f"model holds errors of shape {values.shape}, for {len(curve.radii)} radii."
            )
        return values, False
    loss = curve.solutions[0].statement.loss
    if not loss.is_error_rate:
        raise ValueError(
            f"A model's error cannot be set against a {loss.title} curve. "
            f"Use the 0-1 loss, or pass the model's robust {loss.title} at each radius."
        )
    if is_linear(model) and curve.data.dimension:
        balls: list[Any] = [solution.statement.space.adversary for solution in curve.solutions]
        return np.array([linear_robust_error(model, curve.data, ball) for ball in balls]), False
    return np.array([attack_error(model, solution) for solution in curve.solutions]), True
