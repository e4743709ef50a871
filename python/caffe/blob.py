"""An N-dimensional array of values and their gradients."""

from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from . import _native
from ._types import AnyArray, Array, as_integer

# These are DLPack's numbers for device types.
_HOST = 1
_CUDA = 2


class Shape(list[int]):
    """A copy of a blob's sizes, which scripts may edit, and use as a list or as a tuple."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return super().__eq__(list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401
        return Shape(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def __add__(self, other: Iterable[int]) -> "Shape":  # type: ignore[override]
        return Shape([*self, *other])

    def __radd__(self, other: Iterable[int]) -> "Shape":
        return Shape([*other, *self])

    def __repr__(self) -> str:
        return repr(tuple(self))


class Blob:
    """An array of values and their gradients that belongs to a net. It stays valid after the net is gone."""

    def __init__(self, handle: _native.Blob) -> None:
        self._handle = handle

    @property
    def data(self) -> Array:
        """A writable view of the values. It follows every pass, until the blob grows beyond its largest size so far."""
        return self._handle.data()

    @data.setter
    def data(self, values: Any) -> None:  # noqa: ANN401
        self._handle.data()[...] = values

    @property
    def diff(self) -> Array:
        """A writable view of the gradient, which follows the passes as `data` does."""
        return self._handle.diff()

    @diff.setter
    def diff(self, values: Any) -> None:  # noqa: ANN401
        self._handle.diff()[...] = values

    @property
    def shape(self) -> Shape:
        return Shape(self._handle.shape())

    @property
    def count(self) -> int:
        return self._handle.count()

    @property
    def num(self) -> int:
        return self._size_or_one(0)

    @property
    def channels(self) -> int:
        return self._size_or_one(1)

    @property
    def height(self) -> int:
        return self._size_or_one(2)

    @property
    def width(self) -> int:
        return self._size_or_one(3)

    def reshape(self, *shape: SupportsIndex | Sequence[SupportsIndex] | AnyArray) -> None:
        """Changes the shape. The sizes may be separate arguments or one sequence."""
        sizes: Any = shape[0] if len(shape) == 1 and np.ndim(shape[0]) == 1 else shape  # type: ignore[arg-type]
        self._handle.reshape([as_integer("a size", size) for size in sizes])

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = _native.current_gpu()
        return (_HOST, 0) if gpu is None else (_CUDA, gpu)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Exports the values on the current device, without a copy. It waits for the GPU, so any stream will do."""
        given: dict[str, Any] = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
        options = {name: value for name, value in given.items() if value is not None}
        if (dl_device or self.__dlpack_device__())[0] == _CUDA and _native.current_gpu() is not None:
            return self._handle.gpu_data().__dlpack__(**options)
        return self.data.__dlpack__(**options)

    def __repr__(self) -> str:
        return f"<caffe.Blob of shape {self.shape}>"

    def _size_or_one(self, axis: int) -> int:
        shape = self._handle.shape()
        return shape[axis] if axis < len(shape) else 1
