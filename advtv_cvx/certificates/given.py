"""Reading a user's classifier and attack as a candidate."""

from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.repair import to_simplex
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.functions import flat_shape
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.validation import real_array


def values_on_nodes(value: Any, space: Discretization, name: str) -> Floats:
    """An array on the nodes, which may hold NaN: finding that is the certificate's job."""
    if value is None:
        raise ValueError(f"{name} is None. If it is a variable's value, the solve gave none.")
    values = real_array(value, name)[0]
    return values.reshape(flat_shape(values.shape, space, name))


def classifier_on_nodes(f: Floats, space: Space) -> Candidate:
    """Witnesses are dropped: the checker finds the conflicts for itself."""
    if space.original is space:
        return Candidate(values=f)
    scores = space.response(to_simplex(f))
    return Candidate(values=f[: space.original.n_nodes], scores=scores)


def walk_on_arcs(value: Any, space: Discretization) -> Attack:
    shares = real_array(value, "attack")[0]
    if shares.shape != (space.n_arcs,):
        raise ValueError(
            f"attack has shape {shares.shape}, but problem.space has {space.n_arcs} arcs. "
            "Give each arc its share of its source."
        )
    return Attack(space, space.arcs.source, space.arcs.node, shares).on_original()


def own_classifier(classifier: Classifier, space: Space) -> Candidate:
    _require_same_sources(classifier.space, space, "classifier")
    values = classifier.values
    shape = (space.n_nodes, space.n_classes)
    if (values is None and space.is_finite) or (values is not None and values.shape != shape):
        raise ValueError(f"The classifier's values must have shape {shape}.")
    if classifier.scores.shape != (len(space.sources),):
        raise ValueError(f"The classifier must have {len(space.sources)} scores, one a source.")
    return Candidate.of_classifier(classifier, space)


def own_walk(attack: Attack, space: Space) -> Attack:
    """The same moves in this space, with every index checked."""
    if not space.is_finite:
        attack = attack.on_original()
    _require_same_sources(attack.space, space, "attack")
    if attack.witnesses and not space.reads_witnesses_of(attack.space):
        raise ValueError(
            f"The attack was made against {attack.space.adversary!r}, whose moves cannot be "
            f"measured against {space.adversary!r}. Use an attack of the same kind."
        )
    walk = replace(attack, space=space)
    n_moves, witnesses = walk.share.size, walk.witnesses
    indices = [(walk.source, n_moves, len(space.sources)), (walk.target, n_moves, walk.n_targets)]
    fits = walk.share.ndim == 1
    if witnesses is not None:
        indices.append((witnesses.anchor, witnesses.anchor.size, len(space.sources)))
        dimension = None if space.is_finite else space.data.dimension
        fits &= witnesses.offset.shape == (witnesses.anchor.size, dimension)
    for index, length, end in indices:
        fits &= index.dtype.kind == "i" and index.shape == (length,)
        fits = fits and bool(((index >= 0) & (index < end)).all())
    if not fits:
        raise ValueError("The attack's arrays do not fit each other, or the sources and nodes.")
    return replace(walk, source=walk.source.astype(np.int64), target=walk.target.astype(np.int64))


def _require_same_sources(made_for: Space, space: Space, name: str) -> None:
    same = made_for is space or (
        made_for.n_nodes == space.n_nodes
        and made_for.classes.tolist() == space.classes.tolist()
        and np.array_equal(made_for.sources.label, space.sources.label)
        and np.array_equal(made_for.sources.home, space.sources.home)
        and np.array_equal(made_for.nodes, space.nodes)
        and made_for.data.is_coded_like(space.data)
    )
    if not same:
        raise ValueError(f"The {name} belongs to other data than this problem's.")
