"""One step of the byte sieve, in the instruction that AVX-512 VNNI has for products of bytes.

LLVM does not find that instruction in a loop over a matrix, so this file writes the loop for it.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from advtv_cvx._jit import may_compile

LANES = 16  # words of 32 bits in a register
STRIP_ROWS, PANEL_COLUMNS = 6, 64  # their sums fill 24 of the 32 registers

_WORD = ir.IntType(32)
_VECTOR = ir.VectorType(_WORD, LANES)
_LANE_BITS = ir.IntType(LANES)


def has_vnni() -> bool:
    """Whether Numba may compile, and for a CPU that has it. Python cannot run ``mark_strip``."""
    return may_compile() and _cpu_has_vnni()


@cache
def _cpu_has_vnni() -> bool:
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512vnni" in features.split(",")


@intrinsic
def mark_strip(
    typing_context: Any, strip: Any, panel: Any, starts: Any, bars: Any, marks: Any
) -> Any:
    """Set bit j of ``marks[i]`` just if ``starts[j] + row i . column j >= bars[i]``.

    A word holds four coordinates. ``strip`` is STRIP_ROWS x words, of signed bytes, and ``panel``
    is words x PANEL_COLUMNS, of unsigned ones. All arrays are contiguous, and all sums exact.
    """
    return types.void(strip, panel, starts, bars, marks), _write_strip


def _write_strip(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    strip, panel, starts, bars, marks = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    n_words = builder.extract_value(strip.shape, 1)
    whole, n_vectors = n_words.type, PANEL_COLUMNS // LANES
    add_products = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), "llvm.x86.avx512.vpdpbusd.512"
    )

    def vectors_at(array: Any, start: Any) -> list[Any]:
        first = builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())
        return [builder.load(builder.gep(first, [whole(v)]), align=4) for v in range(n_vectors)]

    def in_every_lane(array: Any, at: Any) -> Any:
        word = builder.load(builder.gep(array.data, [at]))
        in_first = builder.insert_element(_VECTOR(None), word, _WORD(0))
        return builder.shuffle_vector(in_first, in_first, _VECTOR(None))

    sums = [
        [cgutils.alloca_once_value(builder, start) for start in vectors_at(starts, whole(0))]
        for _ in range(STRIP_ROWS)
    ]
    with cgutils.for_range(builder, n_words) as word:
        columns = vectors_at(panel, builder.mul(word.index, whole(PANEL_COLUMNS)))
        for i, totals in enumerate(sums):
            row = in_every_lane(strip, builder.add(builder.mul(n_words, whole(i)), word.index))
            for total, column in zip(totals, columns, strict=True):
                builder.store(builder.call(add_products, [builder.load(total), column, row]), total)
    bits = builder.bitcast(marks.data, _LANE_BITS.as_pointer())
    for i, totals in enumerate(sums):
        bar = in_every_lane(bars, whole(i))
        for v, total in enumerate(totals):
            passes = builder.icmp_signed(">=", builder.load(total), bar)
            place = builder.gep(bits, [whole(i * n_vectors + v)])
            builder.store(builder.bitcast(passes, _LANE_BITS), place)
