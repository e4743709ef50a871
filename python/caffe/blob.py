"""An N-dimensional array of values and their gradients."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from . import _native
from ._types import AnyArray, Array, as_integer

# These are DLPack's numbers for device types.
_HOST = 1
_CUDA = 2


class Shape(tuple[int, ...]):
    """A tuple that also equals a list of the same sizes."""

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return super().__ne__(tuple(other) if isinstance(other, list) else other)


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
