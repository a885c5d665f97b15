"""Matplotlib plots. Each takes axes, or makes its own, and returns them."""

from advtv_cvx.frontends.plots.classifier import plot_classifier
from advtv_cvx.frontends.plots.comparisons import plot_profile, plot_scaling
from advtv_cvx.frontends.plots.conflicts import plot_conflicts, plot_confusion
from advtv_cvx.frontends.plots.curves import plot_risk_curve
from advtv_cvx.frontends.plots.histories import plot_history
from advtv_cvx.frontends.plots.learning import plot_learning_curve

__all__ = [
    "plot_classifier",
    "plot_conflicts",
    "plot_confusion",
    "plot_history",
    "plot_learning_curve",
    "plot_profile",
    "plot_risk_curve",
    "plot_scaling",
]
