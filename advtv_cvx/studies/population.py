"""What samples say about the floor of the population that they were drawn from."""

import math
from typing import Any

import numpy as np

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.formulations.continuum import Bracket
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.model.certified_radii import radius_refusal
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.samples import Samples, with_classes
from advtv_cvx.model.validation import number
from advtv_cvx.results.solution import TrainingSolution, require_training
from advtv_cvx.studies.robustness.features import stages
from advtv_cvx.studies.robustness.scoring import certified_accuracy

# Chance repeats a held-out row about as often as it repeats one of the sample's own. The margin for
# luck is so many rows of each of the two, and at most that share.
REPEATS_BY_CHANCE, LUCKY_ROWS, LUCKY_SHARE = 3, 20, 0.2


def population_lower_bound(solution: TrainingSolution, delta: float = 0.05) -> float:
    """max(0, lower - sqrt(ln(1/delta) / 2n)): a bound on the population's optimal risk.

    By Hoeffding's inequality it holds with probability at least 1 - ``delta``, provided that the n
    rows are independent draws, and that the attacker and any scaling were fixed before seeing them.
    Only you can know that. Weights, grids, caps, cross-entropy and a ``tv_weight`` are refused.

    The sample's floor can lie far below the population's, above all in high dimension, so a small
    bound does not show that a robust classifier exists. Nor need the sample's optimal classifier
    be robust on new data.
    """
    statement = require_training(solution, "population_lower_bound").statement
    data, delta = statement.space.data, _checked(delta)
    if not isinstance(data, Samples):
        raise ValueError(f"The population bound needs Samples, not a {type(data).__name__}.")
    obstacles = {
        "unequal weights": np.ptp(data.weights) > 0,
        f"{statement.loss.title} in place of the 0-1 loss": not statement.loss.is_error_rate,
        "caps": statement.caps,
        "a tv_weight other than eps": statement.ratio != 1,
    }
    if present := [name for name, found in obstacles.items() if found]:
        raise ValueError(f"The population bound does not hold with {' or '.join(present)}.")
    deviation = math.sqrt(-math.log(delta) / (2 * len(data.X)))
    return max(0.0, solution.lower - deviation)


def population_bounds(
    solution: TrainingSolution, held_out: Samples, model: Any = None, delta: float = 0.05
) -> Bracket:
    """``(lower, upper)`` on the population's optimal risk, with probability 1 - ``delta``.

    ``lower`` is ``population_lower_bound`` at delta / 2, and has its conditions. No floor is above
    one model's robust error. So ``upper`` is the exact binomial bound, at delta / 2, from the rows
    of ``held_out`` that ``model`` is not proved to get right. By default that is the solution's
    classifier; one that was fitted with a larger eps often gives much less.

    The held-out rows must be independent draws from the same population, and must have had no part
    in fitting or choosing the model, its settings, the scaling or the attacker. So call this once.
    """
    from scipy.stats import beta

    space = require_training(solution, "population_bounds").statement.space
    lower = population_lower_bound(solution, _checked(delta) / 2)
    if not isinstance(held_out, Samples) or np.ptp(held_out.weights) > 0:
        raise ValueError("held_out must be Samples(X, y), with no weights.")
    data = space.data
    assert isinstance(data, Samples)
    if space.has_costs:
        raise ValueError(
            "The upper end needs a Ball or a Box. Against a cost, use population_lower_bound."
        )
    if held_out.columns != data.columns or held_out.dimension != data.dimension:
        raise ValueError("held_out must have the columns of the solution's data, in their order.")
    _require_new_rows(held_out, data, "the solution's data")
    if model is None:
        model = _own_classifier(solution)
    elif (fitted := _fitted_rows(model, held_out)) is not None:
        _require_new_rows(held_out, fitted, "the model's training data")
    n_rows = len(held_out.X)
    accuracy = certified_accuracy(model, with_classes(held_out, data.classes), space.adversary)
    n_right = round(n_rows * accuracy)
    upper = float(beta.ppf(1 - delta / 2, n_rows - n_right + 1, n_right)) if n_right else 1.0
    if upper < lower:
        raise ValueError(
            f"The upper end, {upper:.3g}, is below the lower, {lower:.3g}. So the two sets of rows "
            "are hardly independent draws from one population, or the model has seen held_out."
        )
    return Bracket(lower, upper)


def _own_classifier(solution: TrainingSolution) -> Classifier:
    if reason := radius_refusal(solution.classifier):
        raise ValueError(
            f"Nothing can be certified of the solution's classifier on new rows, since {reason}. "
            "Pass a model, such as a linear one or a tree."
        )
    return solution.classifier


def _fitted_rows(model: Any, held_out: Samples) -> Samples | None:
    """Our own classifiers keep them."""
    final = stages(model)[-1]
    classifier = getattr(final, "classifier_", final)
    data = classifier.space.data if isinstance(classifier, Classifier) else None
    if isinstance(data, Samples) and data.dimension == held_out.dimension:
        return None if held_out.categories else data
    return None


def _checked(delta: float) -> float:
    if not 0 < number(delta, "delta") < 1:
        raise ArgumentError(Argument("delta"), f" must lie strictly between 0 and 1, not {delta}.")
    return delta


def _require_new_rows(held_out: Samples, data: Samples, title: str) -> None:
    """Reusing rows is the likeliest mistake, and one that shows."""
    as_given = data.query(held_out.to_frame()) if held_out.categories else held_out.X
    rows = np.concatenate([data.X[data.weights > 0], as_given])
    for column, dtypes in enumerate(zip(data.dtypes, held_out.dtypes, strict=True)):
        if "float32" in dtypes:  # a copy may have been narrowed
            with np.errstate(over="ignore"):
                rows[:, column] = rows[:, column].astype(np.float32)
    own, new = np.split(first_equal_row(rows), [len(rows) - len(as_given)])
    by_chance, seen = np.mean(np.bincount(own)[own] > 1), np.mean(new < len(own))
    luck = min(LUCKY_ROWS / len(own) + LUCKY_ROWS / len(new), LUCKY_SHARE)
    if seen > REPEATS_BY_CHANCE * by_chance + luck:
        raise ValueError(
            f"{seen:.0%} of the rows of held_out are rows of {title}. "
            "Split the rows before solving or fitting."
        )
