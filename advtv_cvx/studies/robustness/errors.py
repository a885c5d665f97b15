"""A model's error under the attack that is worst for it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx._progress_bar import Status
from advtv_cvx._watch import Watch
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.validation import seconds
from advtv_cvx.results.solution import TrainingSolution
from advtv_cvx.studies.robustness.asking import answering
from advtv_cvx.studies.robustness.ensembles import verify_ensemble
from advtv_cvx.studies.robustness.kinds import OpaqueError
from advtv_cvx.studies.robustness.labels import answered_classes
from advtv_cvx.studies.robustness.linear import as_predictor, verify_linear
from advtv_cvx.studies.robustness.neighbours import verify_nearest_neighbour, verify_own
from advtv_cvx.studies.robustness.result import RobustError, in_words, limits_of, weight_of
from advtv_cvx.studies.robustness.search import offer_examples, search
from advtv_cvx.studies.robustness.single_tree import verify_tree
from advtv_cvx.studies.robustness.tally import Tally

VERIFIERS: list[Callable[[Any, Tally], str | None]] = [
    verify_own,
    verify_linear,
    verify_tree,
    verify_ensemble,
    verify_nearest_neighbour,
]
"""Each returns None for a model that is not of its kind, and else the name of its proof."""
PROOF_SHARE = 0.9  # of the time; the rest is for the plain search


def robust_error(
    model: Any,
    data: Data,
    adversary: Budgeted,
    *,
    examples: Any = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> RobustError:
    """Bound the weight of the rows that some legal move makes the model get wrong.

    ``model`` has ``predict``, or is a function or a PyTorch module. It gives labels, or a score for
    each class, and must give the same whenever it is asked. ``adversary`` is a Ball or a Box.

    The answer is exact for scikit-learn's linear models and trees, an object with ``coef_`` and
    ``intercept_`` but no ``predict``, our own hard classifier on its own data, and any model on a
    grid or a metric space. For scikit-learn's forests and boosted trees it is exact under linf and
    boxes, unless ``time_limit`` seconds run out. A pipeline may scale the columns that move, and do
    anything to the others.

    For any other model ``upper`` is 1, and ``lower`` comes from a plain search and ``examples``:
    a point for each row, as an attack library makes them, a list of such arrays, or an ``Attack``.
    """
    space = attacked_space(data, adversary)
    model = as_predictor(model, data)
    with Watch(progress, "attacking") as watch, time_budget(seconds(time_limit)):
        if not isinstance(space, SampleSpace):
            if examples is not None:
                raise ValueError("Here every node is tried. Leave out examples.")
            return _on_nodes(space, model)
        tally = Tally(space, adversary, model)
        watch.status = lambda: Status(f"{len(tally.open):,} rows are open")
        if examples is not None:
            offer_examples(tally, examples)
        try:
            with time_budget(PROOF_SHARE * time_left()):
                note = f"By {prove(model, tally)}."
                if len(tally.open) and time_left() <= 0:
                    note += " Time ran out; raise time_limit."
                elif len(tally.open):
                    note += " The open rows are beyond that method, or too near a tie."
        except OpaqueError as reason:
            tally.is_safe[:] = False
            note = f"The upper bound is 1: nothing can be proved of this model, since {reason}."
        watch.best_so_far = lambda: _result(tally, note)
        search(tally)
        if tally.form.levels and len(tally.open):
            note += " Where it may refuse other values, only those in the data were tried."
        return _result(tally, note)


def error_beside(solution: TrainingSolution, model: Any, time_limit: float | None) -> RobustError:
    """For the data and the attacker of a solution, whose attack is tried on the model too."""
    space: Any = solution.statement.space
    attack = solution.attack if isinstance(space, SampleSpace) else None
    return robust_error(model, space.data, space.adversary, examples=attack, time_limit=time_limit)


def attacked_space(data: Any, adversary: Any) -> Space:
    if not isinstance(data, Data):
        raise TypeError(
            f"data must be Samples(X, y), a Grid or a MetricSpace, not {type(data).__name__}."
        )
    # A user's subclass may move otherwise.
    if not isinstance(adversary, Budgeted) or not type(adversary).__module__.startswith(
        "advtv_cvx."
    ):
        raise TypeError(
            f"adversary must be a Ball or a Box, not {adversary!r}. For a radius, pass Ball(eps)."
        )
    return make_space(data, adversary, empty_classes=True)


def prove(model: Any, tally: Tally) -> str:
    if tally.form.minds_types:
        raise OpaqueError("its answers change when a column of whole numbers is given as floats")
    for verify in VERIFIERS:
        if proof := verify(model, tally):
            return proof
    raise OpaqueError("it is of no kind that is known here")


def _result(tally: Tally, note: str) -> RobustError:
    data, source = tally.data, tally.space.row_source
    rows = np.flatnonzero(source >= 0)
    source, weights = source[rows], data.weights[rows]
    is_fooled = tally.is_fooled[source]
    is_open = ~is_fooled & ~tally.is_safe[source]
    return RobustError(
        lower=weight_of(weights, is_fooled),
        upper=weight_of(weights, is_fooled | is_open),
        clean=weight_of(weights, (tally.clean_answer != tally.label)[source]),
        rows=rows[is_fooled],
        points=tally.form.as_given(tally.points[source[is_fooled]]),
        labels=data.y[rows[is_fooled]],
        open_rows=rows[is_open],
        note=note,
        data=data,
        adversary=in_words(tally.space),
        _limits=limits_of(tally.space),
    )


def _on_nodes(space: Space, model: Any) -> RobustError:
    """Where ties are in doubt, the two readings give the two ends."""
    answers = answered_classes(model, answering(model, space.data)(space.nodes), space.data)
    is_right = (answers[:, None] == np.arange(space.n_classes)).astype(float)
    narrow, wide = space.readings() if space.ties.doubt else (space, space)
    is_fooled, may_be = narrow.response(is_right) == 0, wide.response(is_right) == 0
    sources, is_wrong = space.sources, space.at_home(is_right) == 0
    targets = np.where(is_wrong, sources.home, narrow.best_targets(is_right))
    return RobustError(
        lower=weight_of(sources.mass, is_fooled),
        upper=weight_of(sources.mass, may_be),
        clean=weight_of(sources.mass, is_wrong),
        rows=sources.home[is_fooled],
        points=space.nodes[targets[is_fooled]],
        labels=space.classes[sources.label[is_fooled]],
        open_rows=sources.home[may_be & ~is_fooled],
        note="By asking the model at every node.",
        data=space.data,
        adversary=in_words(space),
        _limits=limits_of(space),
    )
