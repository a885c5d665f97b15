"""The compiled count of differing coordinates; see ``hamming.py``."""

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._jit import compiled
from advtv_cvx._kernels.bits import count_bits


@compiled()
def add_differences(left: Array, right: Array, starts: Ints, counts: Ints) -> None:
    differing = np.empty(right.shape[1], dtype=np.uint64)
    for i in range(left.shape[1]):
        for word in range(len(starts) - 1):
            differing[:] = 0
            for plane in range(starts[word], starts[word + 1]):
                bits, others = left[plane, i], right[plane]
                for j in range(len(differing)):
                    differing[j] |= bits ^ others[j]
            count = counts[i]
            for j in range(len(differing)):
                count[j] += np.int32(count_bits(differing[j]))
