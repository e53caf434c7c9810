"""Long integers cut into *limbs* so short that the BLAS sums their products exactly."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats

Integers = NDArray[np.object_]
Planes = NDArray[np.int64]

Limbs = dict[int, Floats]
"""Σ limbs[k] · 2^(k·width). Limbs that are all 0 may be left out, but one is always there."""

Summands = Iterable[tuple[int, Floats]]
"""The same sum, in which a place k may come many times. Each entry is an integer of at most 2^53 in size."""

EXACT_BITS = 53
"""Every integer up to 2 to this power is a double."""

MOST_TERMS = 256
"""A sum of so many exact doubles stays below 2^62."""

CHUNK_ENTRIES = 2**16
"""So many integers are cut up, or put together, at once."""

FEWEST_ROWS = 64
"""Matrix products slow down on thinner blocks."""


def bit_length(ints: Integers) -> int:
    return int(max(ints.max(initial=0), -ints.min(initial=0))).bit_length()


def _windows(ints: Integers, width: int) -> Iterator[Planes]:
    """The two's complement of a flat array, `width` bits at a time. The last window has the sign."""
    try:
        short = ints.astype(np.int64)
        size = 16
        bits = 63
        raw = np.column_stack([short, short >> 63]).astype("<i8").tobytes()
    except OverflowError:
        size = (bits := bit_length(ints)) // 8 + 9
        raw = b"".join([value.to_bytes(size, "little", signed=True) for value in ints.tolist()])
    for start in range(0, bits + 1, width):
        window: Planes = np.ndarray(len(ints), "<i8", raw, start // 8, (size,)) >> start % 8
        yield window & ((1 << width) - 1) if start + width <= bits else window


def split(ints: Integers, width: int) -> Limbs:
    """Limbs of at most 2^(width − 1) in size. They have either sign, so a small integer has no high ones."""
    flat = ints.ravel()
    half = 1 << (width - 1)
    limbs: Limbs = defaultdict(lambda: np.zeros(ints.size))
    for start in range(0, ints.size, CHUNK_ENTRIES):
        part = slice(start, start + CHUNK_ENTRIES)
        carry = np.zeros((), np.int64)
        for place, window in enumerate(chain(_windows(flat[part], width), [np.zeros_like(carry)])):
            value = window + carry
            carry = (value + half) >> width
            if (limb := value - (carry << width)).any():
                limbs[place][part] = limb
    return {place: limb.reshape(ints.shape) for place, limb in limbs.items()} or {0: np.zeros(ints.shape)}


def _carried(planes: Mapping[int, Planes], width: int) -> dict[int, Planes]:
    """The same sum, for planes below 2^62, in digits from 0 to 2^width − 1 and a last one of 0 or −1."""
    digits: dict[int, Planes] = {}
    carry = np.zeros_like(next(iter(planes.values())))
    top = max(planes)
    while (place := len(digits)) <= top or np.any((carry + 1) >> 1):
        carry += planes.get(place, 0)
        digits[place] = carry & ((1 << width) - 1)
        carry >>= width
    return digits | {place: carry}


def _digits(terms: Summands, width: int) -> dict[int, Planes]:
    """The sum of the terms, as from `_carried`."""
    planes: dict[int, Planes] = {}
    counts: Counter[int] = Counter()
    for place, term in terms:
        planes[place] = term.astype(np.int64) + planes.get(place, 0)
        counts[place] += 1
        if counts[place] == MOST_TERMS:
            planes = _carried(planes, width)
            counts = Counter()
    return _carried(planes, width)


def summed(terms: Summands, width: int) -> Limbs:
    """The sum of the terms, in limbs of at most 2^width in size."""
    return {place: digit.astype(np.float64) for place, digit in _digits(terms, width).items()}


def join(terms: Summands, width: int) -> Integers:
    """The sum of the terms."""
    found = _digits(terms, width)
    shape = found[0].shape
    count = (len(found) - 1) * width // 64 + 1
    words = np.zeros((count + 1, found[0].size), dtype=np.uint64)
    for place, digit in found.items():
        word, bit = divmod(place * width, 64)
        unsigned = digit.ravel().view(np.uint64)
        words[word] |= unsigned << np.uint64(bit)
        if bit + width > 64:
            words[word + 1] |= unsigned >> np.uint64(64 - bit)
    # The last digit has filled the rest of word `count` − 1 with the sign.
    rows = words[count - 1 :: -1].T.astype(">u8", order="C").view(f"V{8 * count}").ravel().tolist()
    ints: Integers = np.fromiter(map(int.from_bytes, rows), dtype=object, count=len(rows))
    return np.subtract(ints, 1 << 64 * count, out=ints, where=digit.ravel() < 0).reshape(shape)


def half_width(terms: int) -> int:
    """The width at which a sum of so many products of two limbs is exact."""
    return (EXACT_BITS - terms.bit_length()) // 2


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """The blocks in which a matrix of this shape is worked out."""
    size = max(CHUNK_ENTRIES // max(columns, 1), FEWEST_ROWS)
    return (slice(start, start + size) for start in range(0, rows, size))


def _products(left: Limbs, right: Limbs) -> Iterator[tuple[int, Floats]]:
    return ((a + b, one @ other) for a, one in left.items() for b, other in right.items())


def matrix_product(A: Integers, B: Integers) -> Integers:
    width = half_width(len(B))
    right = split(B, width)
    blocks = row_blocks(len(A), max(B.shape))
    return np.concatenate([join(_products(split(A[rows], width), right), width) for rows in blocks])


def upper_rows(left: Limbs, right: Limbs, start: int, width: int) -> Integers:
    """Some rows of Aᵀ B from the diagonal on, flat. `left` has only those columns of A, from `start`."""
    terms = _products({a: one.T for a, one in left.items()}, {b: B[:, start:] for b, B in right.items()})
    shape = next(iter(left.values())).shape[1], next(iter(right.values())).shape[1] - start
    upper = ~np.tri(*shape, k=-1, dtype=bool)
    return join(((place, term[upper]) for place, term in terms), width)


def upper_product(A: Integers, B: Integers) -> Integers:
    """The upper triangle of Aᵀ B, row by row."""
    width = half_width(len(B))
    d = B.shape[1]
    right = split(B, width)
    parts = (upper_rows(split(A[:, rows], width), right, rows.start, width) for rows in row_blocks(d, d))
    return np.concatenate([*parts])
