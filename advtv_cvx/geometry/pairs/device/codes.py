"""Each norm's test of whole-numbered sketches, as one product of bytes.

A pair within reach passes ``row code . column code - column's half >= row's bar``. All of that is
arithmetic in integers, so it needs no margin beyond the blur of the sketches.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from advtv_cvx._arrays import Ints
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.device.products import HIGHEST, SIDE
from advtv_cvx.geometry.pairs.planning import Arithmetic

WIDEST_CODE = 2**14  # so that every score is above the next
ALWAYS = -(2**30)  # a bar
GATHERING = 0.1  # nanoseconds a coordinate


class Code(ABC):
    arithmetic: Arithmetic
    """By which to choose the sketch. Its costs are a GPU's, scaled as if sixteen cores were one."""

    def __init__(self, reach: float, device: torch.device) -> None:
        self.reach, self.device = reach, device

    @abstractmethod
    def rows(self, sketches: Tensor) -> tuple[Tensor, Tensor | int]:
        """Their codes, and their bars as a column."""

    @abstractmethod
    def columns(self, sketches: Tensor) -> tuple[Tensor, Tensor | None]:
        """Their codes, and their halves if they have any."""


class SquareCode(Code):
    """|x - y|^2 <= reach^2 reads x.y - |y|^2/2 >= (|x|^2 - reach^2)/2. Halves are rounded down."""

    arithmetic = Arithmetic(0.0001, HIGHEST, WIDEST_CODE, second_look=GATHERING)

    def rows(self, sketches: Tensor) -> tuple[Tensor, Tensor]:
        code, halves = self.columns(sketches)
        return code, halves[:, None] - min(math.ceil(self.reach**2 / 2), -ALWAYS)

    def columns(self, sketches: Tensor) -> tuple[Tensor, Tensor]:
        halves = sketches.int().square().sum(1, dtype=torch.int32) // 2
        return torch.nn.functional.pad(sketches, (0, -sketches.shape[1] % SIDE)), halves


class TableCode(Code):
    """A sum over the coordinates of a penalty for each gap, which may come to ``allowance``.

    For each coordinate, a column marks the one value that it has, and a row lists what each value
    would cost.
    """

    arithmetic = Arithmetic(
        0.002, SIDE // 2 - 1, WIDEST_CODE // SIDE, zooms=(1, 2, 4, 8), second_look=GATHERING
    )

    def __init__(self, reach: float, device: torch.device) -> None:
        super().__init__(reach, device)
        values = np.arange(SIDE)
        table = -self.penalties(np.abs(values[:, None] - values)).astype(np.int8)
        self._table = torch.tensor(table, device=device)
        self._marks = torch.tensor(np.eye(SIDE, dtype=np.int8), device=device)

    @abstractmethod
    def penalties(self, gaps: Ints) -> Ints: ...

    @property
    @abstractmethod
    def allowance(self) -> int: ...

    def rows(self, sketches: Tensor) -> tuple[Tensor, int]:
        return self._looked_up(self._table, sketches), max(-self.allowance, ALWAYS)

    def columns(self, sketches: Tensor) -> tuple[Tensor, None]:
        return self._looked_up(self._marks, sketches), None

    def _looked_up(self, table: Tensor, sketches: Tensor) -> Tensor:
        return table[sketches.long() + self.arithmetic.highest].flatten(1)


class SumCode(TableCode):
    """The gaps may add up to the reach."""

    def penalties(self, gaps: Ints) -> Ints:
        return gaps

    @property
    def allowance(self) -> int:
        return math.floor(self.reach)


class MaximumCode(TableCode):
    """No gap may be beyond the reach."""

    def penalties(self, gaps: Ints) -> Ints:
        return gaps > self.reach

    @property
    def allowance(self) -> int:
        return 0


CODES: dict[Norm, type[Code]] = {"l1": SumCode, "l2": SquareCode, "linf": MaximumCode}
