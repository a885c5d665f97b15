"""Exact products of matrices of bytes, on any device."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache

import numpy as np
import torch
from torch import Tensor

HIGHEST = 127  # of an entry's size
SIDE = 32  # CUDA takes only some shapes, so each side of a matrix is a multiple of this
SLAB = 256  # products of bytes whose sum stays below 2^22

Product = Callable[[Tensor, Tensor], Tensor]
"""Each left row times each right row, as int32. Both matrices are contiguous, and int8."""


@cache
def exact_product(device: torch.device) -> Product:
    """The quickest that the device has, and that gets a trial with extreme entries right."""
    entries = [-HIGHEST, -1, 0, 1, HIGHEST - 2, HIGHEST]
    trial = np.random.default_rng(0).choice(entries, (2 * SIDE, 2 * SLAB))
    trial[0], trial[1] = HIGHEST, -HIGHEST
    rows = torch.tensor(trial.astype(np.int8), device=device)
    for product in (in_integers, in_floats):
        with suppress(RuntimeError, AttributeError):
            if np.array_equal(product(rows, rows).cpu().numpy(), trial @ trial.T):
                return product
    raise ValueError(f"The device {device} cannot multiply whole numbers exactly. Use another.")


def in_integers(left: Tensor, right: Tensor) -> Tensor:
    """Rows by rows is the one layout that cuBLAS has on every GPU with such products."""
    return torch._int_mm(left, right.T)


def in_floats(left: Tensor, right: Tensor) -> Tensor:
    """Nothing is rounded, whatever precision the user has allowed for float32 products.

    TF32 and bfloat16 hold a byte exactly. They add in float32, whose 24 bits hold every sum of a
    slab, so it does not matter how tensor cores round. Only autocast would shorten the result.
    """
    kind = left.device.type
    total = torch.zeros((len(left), len(right)), dtype=torch.int32, device=left.device)
    can_autocast = torch.amp.is_autocast_available(kind)
    with torch.autocast(kind, enabled=False) if can_autocast else nullcontext():
        for rows, columns in zip(left.split(SLAB, 1), right.split(SLAB, 1), strict=True):
            total += (rows.float() @ columns.float().T).int()
    return total
