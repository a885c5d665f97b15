"""What the user's options ask for: the data, the attackers and the problems."""

from dataclasses import fields
from types import SimpleNamespace
from typing import TYPE_CHECKING

import advtv_cvx as atv
from advtv_cvx.frontends.cli.attackers import Attacker, class_named
from advtv_cvx.frontends.cli.mending import read_or_explain
from advtv_cvx.frontends.cli.outputs import check_outputs
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.frontends.readers.formats import refuse_idle_options
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.uses import Uses
from advtv_cvx.model.adversaries.base import Adversary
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
    def attacker(self) -> Attacker:
        names = {field.name for field in fields(Attacker)}
        return Attacker(**{name: value for name, value in vars(self).items() if name in names})

    @property
    def size_limit(self) -> float:
        return self.max_bytes or MAX_UNPACKED_BYTES

    def dataset(self, *outputs: str) -> Dataset:
        """Read the data, once it is clear that these options' files can be written."""
        paths = {"--" + name.replace("_", "-"): getattr(self, name) for name in outputs}
        check_outputs(self.file, paths)
        attacker = self.attacker

        def check(dataset: Dataset, uses: Uses | None) -> None:
            refuse_idle_options(self.reading, dataset.format)
            attacker.require_fit(dataset, uses)

        dataset = read_or_explain(self.file, self.reading, self.size_limit, attacker.uses, check)
        dataset.notes.extend(attacker.notes(dataset))
        return dataset

    def problem(self, data: Data, adversary: Adversary) -> "AdversarialTraining":
        caps: list[Cap] = [
            atv.MaxClassError(class_named(name, data, "--max-class-error"), limit)
            for name, limit in self.max_class_error
        ]
        if self.max_clean_error is not None:
            caps.append(atv.MaxCleanError(self.max_clean_error))
        return atv.AdversarialTraining(
            data, adversary, loss=self.loss, tv_weight=self.tv_weight, constraints=caps
        )
