"""The statement of adversarial training."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from advtv_cvx._limits import MAX_NODE_VALUES, check_size
from advtv_cvx._phrases import Argument, ArgumentError, Phrase
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.functions import require_tv
from advtv_cvx.model.losses import find_loss
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.validation import LARGEST_FACTOR, number, require_moderate

LARGEST_LOSS = 1e90
NO_HOMES = Phrase(
    "Only a cap on the clean error, or a ",
    Argument("tv_weight"),
    " other than eps, needs each class's probability at each point.",
)


@dataclass(frozen=True, eq=False)
class Training(Statement):
    """min sum_i w_i ((1 - ratio) loss(f at home) + ratio loss(g_i)), subject to the caps."""

    space: Space
    loss: Loss
    tv_weight: float | None
    caps: tuple[Cap, ...]

    @classmethod
    def checked(
        cls,
        space: Space,
        loss: str | Loss = "zero_one",
        tv_weight: float | None = None,
        constraints: Iterable[Cap] | Cap = (),
    ) -> "Training":
        loss, caps = find_loss(loss), _checked_caps(constraints)
        if not loss.is_error_rate and (space.has_costs or caps or tv_weight is not None):
            raise ArgumentError(
                Argument("loss"),
                f"={loss.name!r} takes a Ball, and neither constraints nor a ",
                Argument("tv_weight"),
                ": it is not a clean loss plus a total variation.",
            )
        _require_computable(loss, space.n_classes)
        if tv_weight is not None:
            tv_weight = number(tv_weight, "tv_weight")
            if tv_weight or space.has_costs:
                require_tv(space, Argument("tv_weight"))
                require_moderate(
                    tv_weight / space.eps, Phrase(Argument("tv_weight"), " / eps"), LARGEST_FACTOR
                )
        for cap in caps:
            cap.weights(space)  # refuses an unknown label now
        statement = cls(space, loss, tv_weight, caps)
        if statement.uses_homes and not space.is_finite:
            size = space.n_nodes * space.n_classes
            check_size(size, MAX_NODE_VALUES, "points times classes", NO_HOMES)
        return statement

    @property
    def ratio(self) -> float:
        if self.tv_weight is None or not self.space.eps:
            return 1.0
        return self.tv_weight / self.space.eps

    @property
    def clean_ratio(self) -> float:
        return 1 - self.ratio

    @property
    def u_shape(self) -> tuple[int, ...]:
        n_nodes, n_classes = self.space.n_nodes, self.space.n_classes
        return (n_nodes,) if n_classes == 2 else (n_nodes, n_classes)

    @property
    def objective_name(self) -> str:
        if self.ratio != 1:
            return f"clean error plus {self.tv_weight:g} times the total variation"
        if self.space.has_costs:
            return "error under attack, less what the attacker pays,"
        return f"{self.loss.title} under attack"

    @property
    def ceiling(self) -> float:
        return max(1.0, self.ratio) if self.caps else float("inf")

    @property
    def is_error_rate(self) -> bool:
        return self.loss.is_error_rate and self.ratio == 1 and not self.space.has_costs

    @property
    def has_hard_optimum(self) -> bool:
        """Whether Corollary 2.11 applies: a level set of an optimal u is optimal."""
        is_plain = self.loss.is_error_rate and not self.caps and not self.space.has_costs
        return is_plain and self.space.n_classes <= 2

    def without_empty_classes(self) -> "Training":
        """Beyond a ratio of 1, answering with a class that has no mass would lower the TV.

        Below it such a class does no harm, and a function on the nodes keeps its column.
        """
        if self.ratio <= 1:
            return self
        space = self.space.without_empty_classes()
        return self if space is self.space else replace(self, space=space)

    def with_classes_exchanged(self) -> "Training":
        """For two classes and no caps: the same problem, with each source in the other class."""
        space = copy(self.space)
        space.sources = replace(space.sources, label=1 - space.sources.label)
        return replace(self, space=space)


def _require_computable(loss: Loss, n_classes: int) -> None:
    """The optimum is at most the loss of guessing, and the solvers multiply such numbers."""
    if loss.of(np.array([1 / n_classes]))[0] > LARGEST_LOSS:
        raise ArgumentError(
            Argument("loss"),
            f"={loss.name!r} is too steep for floats: among {n_classes} classes, a guess loses "
            f"more than {LARGEST_LOSS:g}.",
        )


def _checked_caps(constraints: Iterable[Cap] | Cap) -> tuple[Cap, ...]:
    caps = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
    for cap in caps:
        if not isinstance(cap, Cap):
            raise TypeError(
                f"constraints must hold MaxClassError or MaxCleanError, not {cap!r}. "
                "For others, write the problem with the atoms and use advtv_cvx.solve."
            )
    return caps
