"""The types of common arguments, and the functions that check and convert what users pass."""

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
Arrays: TypeAlias = dict[str, Array]
AnyArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]
FilePath: TypeAlias = str | bytes | os.PathLike[str]
Message: TypeAlias = Any  # A message of caffe.proto.
Shape: TypeAlias = tuple[int, ...]


def as_path(path: FilePath) -> str:
    text = os.fsdecode(path)
    if "\0" in text:
        raise ValueError(f"the path {text!r} has a null character")
    return text


def as_integer(what: str, value: SupportsIndex, bits: int = 64) -> int:
    """Returns the value as an int that fits in `bits` bits with its sign. Errors call the value `what`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} is {value!r}; use an integer") from None
    if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise OverflowError(f"{what} is {number}, which does not fit in {bits} bits")
    return number


def as_names(names: str | Iterable[str] | None) -> list[str]:
    """Returns a list of names, given any iterable of names, a single name or None."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def as_numbers(name: str, values: object) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f'the array for "{name}" holds {array.dtype}; give real numbers')
    return array


def as_shapes(shapes: Mapping[str, Sequence[int]] | None) -> dict[str, Shape]:
    return {name: tuple(as_integer("a size", size) for size in shape) for name, shape in (shapes or {}).items()}
