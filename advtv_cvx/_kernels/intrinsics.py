"""The instructions that compiled code runs in place of the functions of ``bits.py``."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from advtv_cvx._kernels import bits


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    """Numba has no ``np.bitwise_count``."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def register(options: dict[str, Any]) -> None:
    in_place_of = {"strict": False, "jit_options": options}
    overload(bits.count_bits, **in_place_of)(lambda word: lambda word: _count_bits(word))
    overload(bits.trailing_zeros, **in_place_of)(lambda word: lambda word: trailing_zeros(word))
