"""Bits in a kernel. Compiled, each of these is at most one instruction; see ``intrinsics.py``."""

import struct
from typing import Any


def count_bits(word: Any) -> Any:
    """How many bits of an unsigned word are set, as a number of its type."""
    return type(word)(int(word).bit_count())


def trailing_zeros(word: Any) -> Any:
    """The place of the lowest bit that is set in a word other than 0, as a number of its type."""
    return type(word)((int(word) & -int(word)).bit_length() - 1)


def bits_of_float(number: float) -> int:
    """Its 64 bits, as a signed word."""
    return int(struct.unpack("q", struct.pack("d", number))[0])


def float_of_bits(word: int) -> float:
    return float(struct.unpack("d", struct.pack("q", word))[0])
