"""A net: the layers and blobs that a prototxt declares, and the passes over them."""

from __future__ import annotations

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import numpy as np

from . import _native
from ._batches import Batches, join
from ._callbacks import AllReduceCallback, LayerCallback, LayerObserver, Moment
from ._output import filling_placeholder
from ._pass_lock import PassLock
from ._types import Array, Arrays, FilePath, as_integer, as_names, as_numbers, as_path, as_shapes
from .blob import Blob
from .layer import TEST, TRAIN, Layer, with_attributes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Names: TypeAlias = str | Iterable[str] | None


def _unknown_name_error(kind: str, name: str, known: Iterable[str]) -> ValueError:
    return ValueError(f'the net has no {kind} "{name}"{_native.did_you_mean(str(name), list(known))}')


def _check_fits(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.ndim > len(shape) or any(a not in (1, b) for a, b in zip(array.shape[::-1], shape[::-1], strict=False)):
        raise ValueError(
            f'the array for "{name}" has the shape {array.shape}, but the blob has {shape}; '
            f'transpose or resize the array, or call blobs["{name}"].reshape first'
        )


class Net:
    """A net runs on the device that `set_mode_cpu` or `set_mode_gpu` last chose. Threads that share it take turns."""

    name: str
    blobs: OrderedDict[str, Blob]
    params: OrderedDict[str, list[Blob]]  # The keys are the names of the layers that have parameters.
    layers: list[Layer]
    layer_dict: OrderedDict[str, Layer]
    inputs: list[str]
    outputs: list[str]
    bottom_names: OrderedDict[str, list[str]]
    top_names: OrderedDict[str, list[str]]
    blob_loss_weights: OrderedDict[str, float]

    @overload
    def __init__(
        self,
        network_file: FilePath,
        phase: SupportsIndex = TEST,
        level: SupportsIndex = 0,
        stages: Names = None,
        weights: FilePath | None = None,
        *,
        precision: str | None = "fp32",
        keep: Names = None,
        forward_only: bool = False,
        shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> None: ...

    @overload
    def __init__(
        self,
        network_file: FilePath,
        weights: FilePath | None,
        phase: SupportsIndex = TEST,
        *,
        precision: str | None = "fp32",
        keep: Names = None,
        forward_only: bool = False,
        shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> None: ...

    def __init__(self, network_file: FilePath, *arguments: Any, **options: Any) -> None:
        """Builds the net of a prototxt, a Darknet cfg or an MXNet symbol, and copies weights into it.

        `precision` is the GPU's arithmetic: "fp32", "tf32", "bf16" or "fp16". With `keep`, only the inputs, the outputs
        and these blobs are in `blobs`, so the others can be fused away or share memory. `forward_only` promises that
        there will be no backward pass. `shapes` replaces the shapes of inputs, by their names.
        """
        if arguments and (arguments[0] is None or isinstance(arguments[0], str | bytes | os.PathLike)):
            options["weights"], arguments = arguments[0], arguments[1:]
        self.__open(network_file, *arguments, **options)

    def __open(
        self,
        network_file: FilePath,
        phase: SupportsIndex = TEST,
        level: SupportsIndex = 0,
        stages: Names = None,
        weights: FilePath | None = None,
        *,
        precision: str | None = "fp32",
        keep: Names = None,
        forward_only: bool = False,
        shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        if as_integer("the phase", phase) not in (TRAIN, TEST):
            raise ValueError(f"the phase is {phase!r}; use caffe.TRAIN or caffe.TEST")
        native = _native.Net(
            as_path(network_file),
            bool(phase == TRAIN),
            as_integer("the level", level, bits=32),
            as_names(stages),
            "fp32" if precision is None else str(precision),
            None if keep is None else as_names(keep),
            bool(forward_only),
            as_shapes(shapes),
        )
        self.__attach(native, PassLock())
        if weights is not None:
            native.load(as_path(weights))

    @classmethod
    def _of_native(cls, native: _native.Net, lock: PassLock) -> Net:
        net = cls.__new__(cls)
        net.__attach(native, lock)
        return net

    def __attach(self, native: _native.Net, lock: PassLock) -> None:
        self.__native = native
        self.__lock = lock
        self.__observer: LayerObserver | None = None
        self.name = native.name()

        # These private attributes have Caffe's names, because scripts use them.
        blobs = native.blobs()
        self._blob_names = [name for name, _, _ in blobs]
        self._blobs = [Blob(handle) if handle else None for _, handle, _ in blobs]
        self._blob_loss_weights = [weight for _, _, weight in blobs]
        self._inputs = native.input_ids()
        self._outputs = native.output_ids()
        self.blobs = OrderedDict((name, blob) for name, blob in zip(self._blob_names, self._blobs, strict=True) if blob)
        self.blob_loss_weights = OrderedDict(zip(self._blob_names, self._blob_loss_weights, strict=True))
        self.inputs = self.__names(self._inputs)
        self.outputs = self.__names(self._outputs)
        self.__inputs_of_any_shape = native.inputs_of_any_shape()

        self.__layer_records = native.take_layers()  # The records keep the Python layers alive.
        self._layer_names = [name for name, *_ in self.__layer_records]
        self.__layer_ids = {name: index for index, name in reversed(list(enumerate(self._layer_names)))}
        self.layers = [
            adapter.layer if adapter else with_attributes(Layer(), kind, phase, parameters)
            for _, kind, phase, _, _, parameters, adapter in self.__layer_records
        ]
        self.layer_dict = OrderedDict(zip(self._layer_names, self.layers, strict=True))
        self.params, self.bottom_names, self.top_names = OrderedDict(), OrderedDict(), OrderedDict()
        for (name, _, _, bottoms, tops, parameters, _), layer in zip(self.__layer_records, self.layers, strict=True):
            self.bottom_names[name] = self.__names(bottoms)
            self.top_names[name] = self.__names(tops)
            if parameters:
                self.params[name] = layer.blobs

    def forward(
        self, blobs: Names = None, start: str | None = None, end: str | None = None, **inputs: ArrayLike
    ) -> Arrays:
        """Runs the layers from `start` to `end`, by default all. Returns views of the last tops, and of `blobs`.

        The arrays in `inputs` are copied into the blobs of their names first. Their batch size may be a new one, and so
        may all their sizes if a symbol states none. In a process with several threads, such a call returns copies.
        """
        first = 0 if start is None else self.__layer_id(start)
        last = len(self.__layer_records) - 1 if end is None else self.__layer_id(end)
        wanted = self.__find_blobs(
            [*(self.outputs if end is None else self.__names(self._top_ids(last))), *as_names(blobs)]
        )
        if inputs and start is None and set(inputs) != set(self.inputs):
            raise ValueError(f"forward got arrays for {sorted(inputs)}, but the net's inputs are {self.inputs}")
        with self.__lock:
            self.__write_data(inputs)
            self.__native.forward(first, last)
            # A view would show the answer to another thread's request by the time that it is read.
            copies = bool(inputs) and threading.active_count() > 1
            return {name: blob.data.copy() if copies else blob.data for name, blob in wanted.items()}

    def backward(
        self, diffs: Names = None, start: str | None = None, end: str | None = None, **top_diffs: ArrayLike
    ) -> Arrays:
        """Runs the layers from `start` back to `end`. Returns views of the diffs of the last bottoms, and of `diffs`.

        The arrays in `top_diffs` are copied into the diffs of their names first.
        """
        last = len(self.__layer_records) - 1 if start is None else self.__layer_id(start)
        first = 0 if end is None else self.__layer_id(end)
        ends = self.inputs if end is None else self.__names(self._bottom_ids(first))
        wanted = self.__find_blobs([*ends, *as_names(diffs)])
        if start is None and not set(top_diffs) <= set(self.outputs):
            raise ValueError(f"backward got arrays for {sorted(top_diffs)}, but the net's outputs are {self.outputs}")
        with self.__lock:
            self.__write_diffs(top_diffs)
            self.__native.backward(last, first)
            return {name: blob.diff for name, blob in wanted.items()}

    def forward_all(self, blobs: Names = None, **inputs: ArrayLike) -> Arrays:
        """Runs any number of items, a batch at a time. Returns copies of the outputs and `blobs` for all items."""
        blobs = as_names(blobs)
        with self.__lock:
            batches = Batches(inputs, self.__batch_size(inputs))
            outputs = [batches.trim(self.forward(blobs, None, None, **batch)) for batch in batches]
        return join(outputs)

    def forward_backward_all(
        self, blobs: Names = None, diffs: Names = None, **arrays: ArrayLike
    ) -> tuple[Arrays, Arrays]:
        """Does `forward_all` with a backward pass for each batch. An array named like an output gives its diff."""
        blobs, diffs = as_names(blobs), as_names(diffs)
        outputs, gradients = [], []
        with self.__lock:
            batches = Batches(arrays, self.__batch_size(arrays))
            for batch in batches:
                inputs = {name: batch.pop(name) for name in self.inputs if name in batch}
                outputs.append(batches.trim(self.forward(blobs, None, None, **inputs)))
                gradients.append(batches.trim(self.backward(diffs, None, None, **batch)))
        return join(outputs), join(gradients)

    def reshape(self) -> None:
        """Propagates the inputs' shapes without computing anything. `forward` does so by itself."""
        with self.__lock:
            self.__native.reshape()

    def clear_param_diffs(self) -> None:
        """Sets the parameters' diffs to zero. Backward passes accumulate into them."""
        with self.__lock:
            self.__native.clear_param_diffs()

    def reset_state(self) -> None:
        """Resets the hidden state of the ConvLSTM and CRNN layers. Call it between two videos."""
        with self.__lock:
            self.__native.reset_state()

    def set_input_arrays(self, data: ArrayLike, labels: ArrayLike) -> None:
        """Gives the first MemoryData layer its items. Contiguous arrays of float32 are not copied."""
        data, labels = (np.require(array, np.float32, ["C", "A", "E"]) for array in (data, labels))
        with self.__lock:
            self.__native.set_input_arrays(data, labels)

    def copy_from(self, weights: FilePath) -> None:
        """Copies the parameters of a weights file, in any format, into the layers of the same name."""
        with self.__lock:
            self.__native.load(as_path(weights))

    def _require_weights(self) -> None:
        """Raises an error if a layer's parameters have been neither loaded nor set."""
        with self.__lock:
            self.__native.require_weights(self._layer_names)

    def save(self, file: FilePath) -> None:
        """Writes the parameters in the format of the extension: .h5, .hdf5, .weights, .params, or else a caffemodel."""
        with self.__lock, filling_placeholder(file):
            self.__native.save(as_path(file), False)

    def load_hdf5(self, file: FilePath) -> None:
        self.copy_from(file)

    def save_hdf5(self, file: FilePath) -> None:
        with self.__lock, filling_placeholder(file):
            self.__native.save(as_path(file), True)

    def share_with(self, other: Net) -> None:
        """Makes each layer use the parameters of the layer of the same name in `other`, from now on."""
        if not isinstance(other, Net):
            raise TypeError(f"share_with takes a caffe.Net, not {other!r}")
        with self.__lock:
            self.__native.share_with(other.__native)

    def before_forward(self, callback: LayerCallback) -> None:
        """Calls `callback` with the index of each layer that is about to run. The net is no longer optimised."""
        self.__observe(Moment.BEFORE_FORWARD, callback)

    def after_forward(self, callback: LayerCallback) -> None:
        self.__observe(Moment.AFTER_FORWARD, callback)

    def before_backward(self, callback: LayerCallback) -> None:
        self.__observe(Moment.BEFORE_BACKWARD, callback)

    def after_backward(self, callback: LayerCallback | AllReduceCallback) -> None:
        if not isinstance(callback, AllReduceCallback):
            self.__observe(Moment.AFTER_BACKWARD, callback)

    def _forward(self, start: SupportsIndex, end: SupportsIndex) -> float:
        """Runs the layers with the indices `start` to `end`. Returns the weighted sum of the losses."""
        with self.__lock:
            return self.__native.forward(as_integer("start", start, bits=32), as_integer("end", end, bits=32))

    def _backward(self, start: SupportsIndex, end: SupportsIndex) -> None:
        with self.__lock:
            self.__native.backward(as_integer("start", start, bits=32), as_integer("end", end, bits=32))

    def _bottom_ids(self, layer: int) -> list[int]:
        return self.__layer_records[layer][3]

    def _top_ids(self, layer: int) -> list[int]:
        return self.__layer_records[layer][4]

    _set_input_arrays = set_input_arrays

    def __names(self, ids: Iterable[int]) -> list[str]:
        return [self._blob_names[blob] for blob in ids]

    def __layer_id(self, name: str) -> int:
        if name not in self.__layer_ids:
            raise _unknown_name_error("layer", name, self._layer_names)
        return self.__layer_ids[name]

    def __find_blobs(self, names: Iterable[str]) -> dict[str, Blob]:
        for name in (names := list(names)):
            if name not in self.blob_loss_weights:
                raise _unknown_name_error("blob", name, self._blob_names)
            if name not in self.blobs:
                raise ValueError(f'the blob "{name}" is not kept; add it to `keep`')
        return {name: self.blobs[name] for name in names}

    def __write_data(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Copies the arrays into the blobs of their names. If any array does not fit, no blob is changed."""
        writes = []
        for name, blob in self.__find_blobs(arrays).items():
            array = as_numbers(name, arrays[name])
            shape = tuple(blob.shape)
            if (blob.count == 0 and not shape) or name in self.__inputs_of_any_shape:
                shape = array.shape
            elif array.ndim == len(shape):
                shape = array.shape[:1] + shape[1:]
            _check_fits(name, array, shape)
            writes.append((blob, shape, array))
        for blob, shape, array in writes:
            blob._handle.reshape(shape)
            blob.data[...] = array

    def __write_diffs(self, arrays: Mapping[str, ArrayLike]) -> None:
        for name, blob in self.__find_blobs(arrays).items():
            array = as_numbers(name, arrays[name])
            _check_fits(name, array, tuple(blob.shape))
            blob.diff[...] = array

    def __batch_size(self, arrays: Mapping[str, ArrayLike]) -> int:
        given = [blob for name, blob in self.__find_blobs(arrays).items() if name in self.inputs]
        if not given:
            raise ValueError(f"no input was given; give an array for each of {self.inputs}")
        return max(given[0].num, 1)

    def __observe(self, moment: Moment, callback: LayerCallback) -> None:
        if not callable(callback):
            raise TypeError(f"the callback is {callback!r}; give a function of a layer's index")
        with self.__lock:
            if self.__observer is None:
                observer = LayerObserver()
                self.__native.observe(weakref.proxy(observer))  # The garbage collector cannot see into native code.
                self.__observer = observer
            self.__observer.callbacks[moment].append(callback)
