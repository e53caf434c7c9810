"""Long integers cut into *limbs* so short that the BLAS sums their products exactly."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats

Integers = NDArray[np.object_]
Planes = NDArray[np.int64]

EXACT_BITS = 53
"""Every integer up to 2 to this power is a double."""


MOST_TERMS = 256
"""A sum of so many exact doubles stays below 2^62."""


def bit_length(ints: Integers) -> int:
    return int(max(ints.max(initial=0), -ints.min(initial=0))).bit_length()


def split(ints: Integers, width: int) -> Floats:
    """Limbs along a new first axis, each at most 2^width in size, with Σ limbs[k] · 2^(k·width) = ints."""
    count = bit_length(ints) // width + 1
    size = count * width // 8 + 8
    raw = b"".join([value.to_bytes(size, "little", signed=True) for value in ints.ravel().tolist()])
    limbs = np.empty((count, ints.size))
    for k in range(count if ints.size else 0):
        byte, bit = divmod(k * width, 8)
        window: Planes = np.ndarray(ints.size, "<i8", raw, byte, (size,)) >> bit
        limbs[k] = window & ((1 << width) - 1) if k < count - 1 else window  # The last has the sign.
    return limbs.reshape(count, *ints.shape)


def _digits(planes: Iterable[Planes], width: int) -> Iterator[Planes]:
    """Limbs as from `split` of Σ planes[k] · 2^(k·width), for planes below 2^62. The last is 0 or −1."""
    carry = np.zeros((), np.int64)
    for plane in planes:
        carry = carry + plane
        yield carry & ((1 << width) - 1)
        carry >>= width
    while np.any((carry + 1) >> 1):
        yield carry & ((1 << width) - 1)
        carry >>= width
    yield carry


def join(planes: Iterable[Planes], width: int) -> Integers:
    """Σ planes[k] · 2^(k·width)."""
    digits = [digit.view(np.uint64) for digit in _digits(planes, width)]
    words = np.zeros(((len(digits) - 1) * width // 64 + 2, *digits[0].shape), dtype="<u8")
    for k, digit in enumerate(digits):
        word, bit = divmod(k * width, 64)
        words[word] |= digit << np.uint64(bit)
        words[word + 1] |= digit >> np.uint64(1) >> np.uint64(63 - bit)
    # The last digit has filled the last word but one with the sign.
    entries = np.ascontiguousarray(np.moveaxis(words[:-1], 0, -1))
    rows = entries.view(f"V{8 * (len(words) - 1)}").ravel().tolist()
    read = functools.partial(int.from_bytes, byteorder="little", signed=True)
    return np.fromiter(map(read, rows), dtype=object, count=len(rows)).reshape(digits[0].shape)


def half_width(terms: int) -> int:
    """The width at which a sum of so many products of two limbs is exact."""
    return (EXACT_BITS - terms.bit_length()) // 2


def _planes(products: Iterable[Floats], width: int) -> Iterator[Planes]:
    """The sums of limbs' products by their place. Item k has those of one's limb k with the other's limbs."""
    window: list[Planes] = []
    for k, product in enumerate(products):
        window += [np.zeros(product.shape[1:], np.int64) for _ in range(len(product) - len(window))]
        for plane, part in zip(window, product, strict=False):
            plane += part.astype(np.int64)
        if k % MOST_TERMS == MOST_TERMS - 1:
            window = [*_digits(window, width)]
        yield window.pop(0)
    yield from window


def convolve(products: Iterable[Floats], width: int) -> Integers:
    return join(_planes(products, width), width)


def times_convolution(left: Floats, products: Iterable[Floats], width: int) -> Integers:
    """A B, from the limbs of A and the products that make B, which is never held."""
    return convolve(
        (left @ limb.astype(np.float64) for limb in _digits(_planes(products, width), width)), width
    )


def matrix_product(A: Integers, B: Integers) -> Integers:
    width = half_width(len(B))
    right = split(B, width)
    return convolve((limb @ right for limb in split(A, width)), width)
