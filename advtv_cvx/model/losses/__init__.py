"""Losses, one a file. A loss is known by its name once it is listed here."""

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.losses.cross_entropy import CrossEntropy
from advtv_cvx.model.losses.power import PREFIX, PowerLoss
from advtv_cvx.model.losses.zero_one import ZeroOne

LOSSES: dict[str, Loss] = {loss.name: loss for loss in (ZeroOne(), CrossEntropy())}


def find_loss(loss: object) -> Loss:
    """The loss of this name, or this ``Loss``, in its simplest form."""
    if isinstance(loss, Loss):
        return loss.simplest()
    if isinstance(loss, str) and loss.startswith(PREFIX):
        return PowerLoss.named(loss).simplest()
    if not isinstance(loss, str) or loss not in LOSSES:
        names = ", ".join(map(repr, LOSSES))
        raise ArgumentError(
            Argument("loss"), f" must be one of {names} or a PowerLoss(alpha), not {loss!r}."
        )
    return LOSSES[loss]
