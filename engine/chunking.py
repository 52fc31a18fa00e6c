"""Dividing a sequence into chunks, as `itertools.batched` does from Python 3.12 on."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def chunked(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Slices of `size` items, in order. The last may be shorter."""
    return (items[start : start + size] for start in range(0, len(items), size))
