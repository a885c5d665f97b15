"""What the balls share whose distance is no norm, and is defined only between rows of samples."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.naming import columns_in_words
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples


class SampleBall(Ball):
    """``Ball(eps, norm=name)`` makes one. Its ``norm`` is that name, and no ``Norm``."""

    name: ClassVar[str]

    def __init__(self, eps: Any, *, norm: str | None = None, **options: Any) -> None:
        if str(norm or self.name).lower() != self.name:
            raise ValueError(f"A {type(self).__name__} has the norm {self.name!r}, not {norm!r}.")
        super().__init__(eps, **options)
        self._set(norm=self.name)
        for _, radius in self.radii or [(None, self.eps)]:
            self._require_radius(radius)

    @abstractmethod
    def _require_radius(self, radius: float) -> None:
        """Refuse one that has no meaning."""

    @property
    def is_plain(self) -> bool:
        return False

    @property
    def length_norm(self) -> Norm:
        return "l2"

    def require_fit(self, data: Data) -> None:
        if not isinstance(data, Samples):
            raise ArgumentError(
                Argument("norm"),
                f" {self.name!r} takes Samples, not a {type(data).__name__}. Pass the places as "
                "the rows of Samples(X, y, weights), or put your own distances in a MetricSpace.",
            )
        self.class_radii(data)

    def _sizes_in_words(self, wording: Callable[[float], str]) -> str:
        if self.radii is None:
            return wording(self.eps)
        return ", ".join(
            f"{wording(self.eps * size)} for class {label!r}"
            for label, size in self.radii
            if self.attackers is None or label in self.attackers
        )

    def _options_in_words(self) -> str:
        fixed = f", but cannot change {columns_in_words(self.fixed)}" if self.fixed else ""
        return fixed + self._shared_description()
