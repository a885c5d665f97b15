"""A scaled problem as its user knows it."""

from typing import NamedTuple

from advtv_cvx._arrays import Floats
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.samples import Samples


class FileUnits(NamedTuple):
    """The rows before scaling, what each column was divided by, and the bounds as they were given.

    These are only to be shown: the adversary's radius is still in scaled units.
    """

    data: Samples
    divisors: Floats
    adversary: Adversary
