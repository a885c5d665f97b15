"""A codec for each kind of statement: what it adds to a space, and the arrays that answer it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx.certificates import given
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.caps import Cap, MaxClassError, MaxCleanError
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.losses import find_loss
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import with_listed_nodes
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.model.validation import number
from advtv_cvx.results.files.codecs.base import Arrays, Codec, Codecs, Json, not_storable
from advtv_cvx.results.files.codecs.data_kinds import DATA_CODECS

FORMAT_1_LENIENCY = 100  # times today's unit for the gap of denoising. Format 1 did not scale it.

CAP_CLASSES: dict[type[Cap], Callable[[Any, list[Any]], int | None]] = {
    MaxClassError: lambda cap, labels: labels.index(cap.label),
    MaxCleanError: lambda cap, labels: None,
}
"""What a file holds as the ``class`` of each kind of cap."""


class StatementCodec(Codec, ABC):
    @abstractmethod
    def encode(self, statement: Any, arrays: Arrays) -> Json: ...

    @abstractmethod
    def decode(self, space: Space, header: Json, arrays: Arrays) -> Statement: ...

    @abstractmethod
    def decode_candidate(self, statement: Any, arrays: Arrays) -> Candidate:
        """All of an answer but its walk."""

    def changes(self, statement: Any) -> list[str]:
        """How a new solve would pose it otherwise, apart from the ties."""
        return []


class TrainingCodec(StatementCodec):
    kind, stores = "training", Training

    def encode(self, statement: Training, arrays: Arrays) -> Json:
        labels = statement.space.data.classes.tolist()
        caps = [_encode_cap(cap, labels) for cap in statement.caps]
        return {"tv_weight": statement.tv_weight, "loss": _loss_name(statement.loss), "caps": caps}

    def decode(self, space: Space, header: Json, arrays: Arrays) -> Training:
        labels = dict(enumerate(space.data.classes.tolist()))
        caps = [_decode_cap(cap, labels) for cap in header["caps"]]
        training = Training.checked(space, header["loss"], header["tv_weight"], caps)
        return training if header["empty_classes"] else training.without_empty_classes()

    def decode_candidate(self, statement: Training, arrays: Arrays) -> Candidate:
        space = statement.space
        values = arrays.floats("values") if "values" in arrays else None
        scores = np.zeros(len(space.sources)) if space.is_finite else arrays.floats("scores")
        candidate = given.own_classifier(Classifier(space, scores, values), space)
        if not statement.caps:
            return candidate
        multipliers = arrays.shaped_floats("multipliers", (len(statement.caps),))
        return replace(candidate, multipliers=multipliers)

    def changes(self, statement: Training) -> list[str]:
        if statement.without_empty_classes() is statement:
            return []
        return ["Here a class of weight 0 counts as a class. A new solve would leave it out."]


class ProximalCodec(StatementCodec):
    kind, stores = "denoising", Proximal

    def encode(self, statement: Proximal, arrays: Arrays) -> Json:
        arrays["signal"] = statement.signal.reshape(statement.shape)
        DATA_CODECS.of(statement.space.data).encode_nodes(statement.space, arrays)
        return {"tv_weight": statement.tv_weight, "leniency": statement.leniency}

    def decode(self, space: Space, header: Json, arrays: Arrays) -> Proximal:
        listed = with_listed_nodes(space)
        DATA_CODECS.of(space.data).decode_nodes(listed, arrays)
        statement = Proximal.checked(listed, arrays.floats("signal"), header["tv_weight"])
        leniency = number(header["leniency"], "leniency", positive=True)
        return replace(statement, leniency=min(leniency, FORMAT_1_LENIENCY))

    def decode_candidate(self, statement: Proximal, arrays: Arrays) -> Candidate:
        return Candidate(arrays.shaped_floats("values", statement.signal.shape))


STATEMENT_CODECS = Codecs("problem", [TrainingCodec(), ProximalCodec()])


def _loss_name(loss: Loss) -> str:
    """A loss is stored as its name, so that name must bring the same loss back."""
    try:
        listed = find_loss(loss.name)
    except ValueError:
        raise not_storable("loss", loss) from None
    # A solution that has been to another process holds a copy.
    if type(listed) is not type(loss) or vars(listed) != vars(loss):
        raise not_storable("loss", loss)
    return loss.name


def _encode_cap(cap: Cap, labels: list[Any]) -> Json:
    if type(cap) not in CAP_CLASSES:
        raise not_storable("cap", cap)
    return {"class": CAP_CLASSES[type(cap)](cap, labels), "limit": cap.limit}


def _decode_cap(header: Json, labels: dict[int, Any]) -> Cap:
    if header["class"] is None:
        return MaxCleanError(header["limit"])
    return MaxClassError(labels[header["class"]], header["limit"])
