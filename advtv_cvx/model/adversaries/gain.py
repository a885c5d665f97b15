"""What an attacker that can land anywhere in R^d gains against a linear function."""

from typing import NamedTuple

from advtv_cvx.geometry.norms import Norm


class LinearGain(NamedTuple):
    """max over moves s of w . s - cost(s) = ``factor`` (``stretch`` |w|) ^ ``power``.

    Moves are measured in ``norm``, and so |w| in its dual.
    """

    norm: Norm
    factor: float
    stretch: float = 1.0
    power: float = 1.0
