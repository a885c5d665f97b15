"""What samples say about the floor of the population that they were drawn from."""

import math
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.formulations.continuum import Bracket
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.model.adversaries.naming import in_words
from advtv_cvx.model.certified_radii import radius_refusal
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.samples import Samples, with_classes
from advtv_cvx.model.validation import number
from advtv_cvx.results.solution import TrainingSolution, require_training
from advtv_cvx.studies.robustness.asking import as_queries, final_input
from advtv_cvx.studies.robustness.kinds import kind, own_classifier_in, stages
from advtv_cvx.studies.robustness.labels import are_labels_of
from advtv_cvx.studies.robustness.scoring import certified_accuracy

FALSE_ALARMS = 1e-4  # about so often, at most, independent rows are taken for reused ones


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
    labels = data.classes.tolist()
    if not are_labels_of(held_out, labels):
        raise ValueError(
            f"held_out has the labels {in_words(held_out.classes.tolist())}, but the solution's "
            f"data has {in_words(labels)}. Code the classes alike."
        )
    as_given = data.query(held_out.to_frame()) if held_out.categories else held_out.X
    _require_new_rows(as_given, data.X, "the solution's data")
    model = _own_classifier(solution) if model is None else model
    n_rows = len(held_out.X)
    accuracy = certified_accuracy(model, with_classes(held_out, labels), space.adversary)
    _require_unseen_by(model, held_out)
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


def _require_unseen_by(model: Any, held_out: Samples) -> None:
    """Our own classifiers and nearest-neighbour rules keep their rows, as a pipeline left them."""
    final, title = stages(model)[-1], "the model's training data"
    classifier = own_classifier_in(final)
    if classifier is None and kind(final) != "KNeighborsClassifier":
        return
    queries = final_input(model, as_queries(model, held_out.X, held_out))
    if classifier is None:
        _require_new_rows(np.asarray(queries, dtype=float), final._fit_X, title)
    elif isinstance(fitted := classifier.space.data, Samples):
        _require_new_rows(fitted.query(queries), fitted.X, title)


def _checked(delta: float) -> float:
    if not 0 < number(delta, "delta") < 1:
        raise ArgumentError(Argument("delta"), f" must lie strictly between 0 and 1, not {delta}.")
    return delta


def _require_new_rows(new: Floats, old: Floats, title: str) -> None:
    """Reusing rows is the likeliest mistake, and one that shows."""
    rows = np.concatenate([old, new], dtype=float)
    with np.errstate(over="ignore"):
        narrow = rows.astype(np.float32)
    # One set may be a narrowed copy. In other columns, narrowing would only merge distinct rows.
    fits_old, fits_new = (part.all(axis=0) for part in np.split(narrow == rows, [len(old)]))
    rows = np.where(fits_old | fits_new, narrow, rows)
    of_old, of_new = np.split(first_equal_row(rows), [len(old)])
    if _chance_of_sharing(of_old, of_new) < FALSE_ALARMS:
        raise ValueError(
            f"{np.mean(of_new < len(old)):.0%} of the rows of held_out are rows of {title}. "
            "Split the rows before solving or fitting."
        )


def _chance_of_sharing(old: Ints, new: Ints) -> float:
    """About the chance that independent draws put so many of their values in both sets.

    Chance alone deals out the copies of a value, whereas reuse always puts some in each set. The
    values with the same number of copies make one test, which gets their share of the level.
    """
    from scipy.stats import binom, hypergeom

    n = len(old) + len(new)
    in_old, in_new = (np.bincount(part, minlength=n) for part in (old, new))
    copies = in_old + in_new
    sizes, n_values = np.unique(copies[copies > 1], return_counts=True)
    n_shared = np.bincount(copies[(in_old > 0) & (in_new > 0)], minlength=n + 1)[sizes]
    in_one_set = sum(np.exp(hypergeom.logpmf(0, n, len(part), sizes)) for part in (old, new))
    tails = binom.sf(n_shared - 1, n_values, np.maximum(1 - in_one_set, 0))
    return float(np.min(tails * n_values.sum() / n_values, initial=1.0))
