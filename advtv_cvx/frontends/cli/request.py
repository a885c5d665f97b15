"""What the user's options ask for: the data, the attackers and the problems."""

from dataclasses import fields
from types import SimpleNamespace
from typing import TYPE_CHECKING

import advtv_cvx as atv
from advtv_cvx.frontends.cli.outputs import check_outputs
from advtv_cvx.frontends.readers.datasets import Dataset, read_dataset
from advtv_cvx.frontends.readers.formats import refuse_idle_options
from advtv_cvx.frontends.readers.labels import find_label
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.transport_cost import DEFAULT_POWER
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.data.base import Data
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES

if TYPE_CHECKING:
    from advtv_cvx.formulations.training import AdversarialTraining


class Request(SimpleNamespace):
    """A command's options, by name."""

    @property
    def reading(self) -> Reading:
        return Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})

    @property
    def radii(self) -> list[float]:
        """The distinct values of an ``--eps`` that can be repeated."""
        return list(dict.fromkeys(eps for group in self.eps for eps in group))

    @property
    def size_limit(self) -> float:
        return self.max_bytes or MAX_UNPACKED_BYTES

    def dataset(self, *outputs: str) -> Dataset:
        """Read the data, once it is clear that these options' files can be written."""
        check_outputs(self.file, {f"--{name}": getattr(self, name) for name in outputs})
        dataset = read_dataset(self.file, self.reading, self.size_limit)
        refuse_idle_options(self.reading, dataset.format)
        return dataset

    def adversaries(self, radii: list[float]) -> dict[str, Adversary]:
        """A ball for each radius, or else the transport cost, by name."""
        has_cost = self.tau is not None
        if (radii and has_cost) or not (radii or has_cost):
            raise ValueError("Give the attacker either a radius, --eps E, or a cost, --tau T.")
        if radii:
            if self.power is not None:
                raise ValueError("--power goes with --tau, not with --eps.")
            closed = not self.is_open
            return {f"eps {eps}": atv.Ball(eps, norm=self.norm, closed=closed) for eps in radii}
        if self.is_open:
            raise ValueError("--open goes with --eps, not with --tau.")
        cost = atv.TransportCost(self.tau, power=self.power or DEFAULT_POWER, norm=self.norm)
        return {f"tau {self.tau}": cost}

    def problem(self, data: Data, adversary: Adversary) -> "AdversarialTraining":
        labels = {str(label): label for label in data.classes.tolist()}
        caps: list[Cap] = []
        for name, limit in self.max_class_error:
            label = labels[find_label(name, list(labels), "--max-class-error")]
            caps.append(atv.MaxClassError(label, limit))
        if self.max_clean_error is not None:
            caps.append(atv.MaxCleanError(self.max_clean_error))
        return atv.AdversarialTraining(
            data, adversary, loss=self.loss, tv_weight=self.tv_weight, constraints=caps
        )
