"""Splits arrays into batches, for running more items than a net takes at once."""

from collections.abc import Iterator, Mapping

import numpy as np

from ._types import Array, Arrays, as_numbers


class Batches:
    """Cuts arrays into batches of one size. The last batch is padded with zeros."""

    def __init__(self, arrays: Mapping[str, object], size: int) -> None:
        self._arrays = {name: as_numbers(name, values) for name, values in arrays.items()}
        lengths = {name: len(array) if array.ndim else 0 for name, array in self._arrays.items()}
        self._items = min(lengths.values())
        if self._items == 0 or len(set(lengths.values())) > 1:
            raise ValueError(f"the arrays have {lengths} items; give the same number of each, 1 or more")
        self._size = size
        self._padding = 0

    def __iter__(self) -> Iterator[Arrays]:
        for first in range(0, self._items, self._size):
            self._padding = max(first + self._size - self._items, 0)
            yield {name: self._pad(array[first : first + self._size]) for name, array in self._arrays.items()}

    def _pad(self, array: Array) -> Array:
        return np.pad(array, [(0, self._padding)] + [(0, 0)] * (array.ndim - 1)) if self._padding else array

    def trim(self, results: Arrays) -> Arrays:
        """Returns copies of the current batch's results, without the padded items. A scalar becomes one item."""
        items = self._size - self._padding
        return {
            name: np.array(array[:items] if array.shape[:1] == (self._size,) else array, ndmin=1)
            for name, array in results.items()
        }


def join(batches: list[Arrays]) -> Arrays:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
