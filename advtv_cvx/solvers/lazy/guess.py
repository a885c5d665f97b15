"""The best answer that ignores its input. It violates no conflict."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx.model.statements.base import Statement


class Guess(NamedTuple):
    scores: Floats
    value: float

    @classmethod
    def of(cls, statement: Statement) -> "Guess":
        """For a statement whose objective is the loss of the scores."""
        sources, loss = statement.space.sources, statement.loss
        class_masses = sum_by(sources.label, sources.mass, statement.space.n_classes)
        scores = loss.best_guess(class_masses)[sources.label]
        losses = loss.of(np.maximum(scores, loss.least_probability))
        return cls(scores, float(np.sum(sources.mass * losses)))
