"""The instructions that compiled code runs in place of the functions of ``bits.py``."""

from typing import Any

from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from advtv_cvx._kernels import bits


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    """Numba has no ``np.bitwise_count``."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _bits_of_float(typing_context: Any, number: Any) -> Any:
    return types.int64(types.float64), _reinterpret


@intrinsic
def _float_of_bits(typing_context: Any, word: Any) -> Any:
    return types.float64(types.int64), _reinterpret


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


def register(options: dict[str, Any]) -> None:
    in_place_of = {"strict": False, "jit_options": options}
    overload(bits.count_bits, **in_place_of)(lambda word: lambda word: _count_bits(word))
    overload(bits.trailing_zeros, **in_place_of)(lambda word: lambda word: trailing_zeros(word))
    overload(bits.bits_of_float, **in_place_of)(lambda x: lambda x: _bits_of_float(x))
    overload(bits.float_of_bits, **in_place_of)(lambda word: lambda word: _float_of_bits(word))
