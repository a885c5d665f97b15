"""Counting bits in a kernel. Compiled, each of these is one instruction; see ``intrinsics.py``."""

from typing import Any


def count_bits(word: Any) -> Any:
    """How many bits of an unsigned word are set, as a number of its type."""
    return type(word)(int(word).bit_count())


def trailing_zeros(word: Any) -> Any:
    """The place of the lowest bit that is set in a word other than 0, as a number of its type."""
    return type(word)((int(word) & -int(word)).bit_length() - 1)
