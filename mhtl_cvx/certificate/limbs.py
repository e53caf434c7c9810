"""Long integers cut into *limbs* so short that the BLAS sums their products exactly."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats

Integers = NDArray[np.object_]
Planes = NDArray[np.int64]

EXACT_BITS = 53
"""Every integer up to 2 to this power is a double."""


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


def join(planes: Planes, width: int) -> Integers:
    """Σ planes[k] · 2^(k·width), for planes below 2^62 in size."""
    flat, count = planes.reshape(len(planes), -1), len(planes) + 64 // width + 1
    words, carry = (
        np.zeros((count * width // 64 + 2, flat.shape[1]), dtype="<u8"),
        np.zeros(flat.shape[1], np.int64),
    )
    for k in range(count + 1):
        carry = carry + flat[k] if k < len(flat) else carry
        word, bit = divmod(k * width, 64)
        digit = (carry & ((1 << width) - 1) if k < count else carry).astype(np.uint64)
        words[word] |= digit << np.uint64(bit)
        words[word + 1] |= digit >> np.uint64(1) >> np.uint64(63 - bit)
        carry >>= width
    # By then the carry is 0 or −1, which has filled the last word but one with the sign.
    rows = np.ascontiguousarray(words[:-1].T).view(f"V{8 * (len(words) - 1)}").ravel().tolist()
    read = functools.partial(int.from_bytes, byteorder="little", signed=True)
    return np.fromiter(map(read, rows), dtype=object, count=len(rows)).reshape(planes.shape[1:])


def half_width(terms: int) -> int:
    """The width at which a sum of so many products of two limbs is exact."""
    return (EXACT_BITS - terms.bit_length()) // 2


MOST_LIMBS = 500
"""A sum of so many exact doubles stays below 2^62."""


def convolve(products: Iterable[Floats], width: int) -> Integers:
    """The integers from their limbs' products: item k has those of one's limb k with the other's limbs."""
    planes: list[Planes] = []
    shift, total = 0, np.zeros((), dtype=object)
    for k, product in enumerate(products):
        if k - shift == MOST_LIMBS:
            total, planes, shift = total + (join(np.array(planes), width) << shift * width), [], k
        planes += [
            np.zeros(product.shape[1:], np.int64) for _ in range(k - shift + len(product) - len(planes))
        ]
        for plane, part in zip(planes[k - shift :], product, strict=True):
            plane += part.astype(np.int64)
    last = join(np.array(planes), width)
    return total + (last << shift * width) if shift else last


def matrix_product(A: Integers, B: Integers) -> Integers:
    width = half_width(len(B))
    right = split(B, width)
    return convolve((limb @ right for limb in split(A, width)), width)
