"""Reading a user's classifier and attack as a candidate."""

from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.repair import to_simplex
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization, WitnessSpace
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements import flat_shape
from advtv_cvx.model.validation import real_array


def values_on_nodes(value: Any, space: Discretization, name: str) -> Floats:
    """An array on the nodes, which may hold NaN: finding that is the certificate's job."""
    if value is None:
        raise ValueError(f"{name} is None. If it is a variable's value, the solve gave none.")
    values = real_array(value, name)[0]
    return values.reshape(flat_shape(values.shape, space, name))


def classifier_on_nodes(f: Floats, space: Discretization) -> Candidate:
    """Witnesses are dropped: the checker finds the conflicts for itself."""
    if not isinstance(space, WitnessSpace):
        return Candidate(values=f)
    scores = space.response(to_simplex(f))
    return Candidate(values=f[: space.samples.n_nodes], scores=scores)


def walk_on_arcs(value: Any, space: Discretization) -> Attack:
    shares = real_array(value, "attack")[0]
    if shares.shape != (space.n_arcs,):
        raise ValueError(
            f"attack has shape {shares.shape}, but problem.space has {space.n_arcs} arcs. "
            "Give each arc its share of its source."
        )
    return without_witness_nodes(Attack(space, space.arcs.source, space.arcs.node, shares))


def without_witness_nodes(walk: Attack) -> Attack:
    """A walk on a discretization of samples, as a walk in R^d."""
    if isinstance(walk.space, WitnessSpace):
        return replace(walk, space=walk.space.samples, witnesses=walk.space.witnesses)
    return walk


def own_classifier(classifier: Classifier, space: Space) -> Candidate:
    _require_same_sources(classifier.space, space, "classifier")
    values, on_samples = classifier.values, isinstance(space, SampleSpace)
    shape = (space.n_nodes, space.n_classes)
    if (values is None and not on_samples) or (values is not None and values.shape != shape):
        raise ValueError(f"The classifier's values must have shape {shape}.")
    if classifier.scores.shape != (len(space.sources),):
        raise ValueError(f"The classifier must have {len(space.sources)} scores, one a source.")
    return Candidate(values=values, scores=classifier.scores if on_samples else None)


def own_walk(attack: Attack, space: Space) -> Attack:
    """The same moves in this space, with every index checked."""
    if isinstance(space, SampleSpace):
        attack = without_witness_nodes(attack)
    _require_same_sources(attack.space, space, "attack")
    walk = replace(attack, space=space)
    n_moves, witnesses = walk.share.size, walk.witnesses
    indices = [(walk.source, n_moves, len(space.sources)), (walk.target, n_moves, walk.n_targets)]
    fits = walk.share.ndim == 1
    if witnesses is not None:
        indices.append((witnesses.anchor, witnesses.anchor.size, len(space.sources)))
        dimension = space.points.shape[1] if isinstance(space, SampleSpace) else None
        fits &= witnesses.offset.shape == (witnesses.anchor.size, dimension)
    for index, length, end in indices:
        fits &= index.dtype.kind == "i" and index.shape == (length,)
        fits = fits and bool(((index >= 0) & (index < end)).all())
    if not fits:
        raise ValueError("The attack's arrays do not fit each other, or the sources and nodes.")
    return replace(walk, source=walk.source.astype(np.int64), target=walk.target.astype(np.int64))


def uncovered_share(classifier: Classifier, space: Space) -> float:
    """0 if a classifier on R^d spreads its scores as this space's adversary needs; else up to 1."""
    made_for = classifier.space
    if not isinstance(made_for, SampleSpace) or not isinstance(space, SampleSpace):
        return 0.0
    if made_for.has_costs != space.has_costs or made_for.norm != space.norm:
        return 1.0
    has, needs = made_for.radius.value / made_for.scale, space.radius.value / space.scale
    if has > needs:  # its wider balls must not overlap, or it would not keep its scores
        return float(min(1.0, made_for.conflicts.search(np.clip(classifier.scores, 0, 1)).excess))
    return 1 - has / needs if has < needs else 0.0


def _require_same_sources(made_for: Space, space: Space, name: str) -> None:
    same = made_for is space or (
        made_for.n_nodes == space.n_nodes
        and made_for.classes.tolist() == space.classes.tolist()
        and np.array_equal(made_for.sources.label, space.sources.label)
        and np.array_equal(made_for.sources.home, space.sources.home)
        and np.array_equal(made_for.nodes, space.nodes)
    )
    if not same:
        raise ValueError(f"The {name} belongs to other data than this problem's.")
