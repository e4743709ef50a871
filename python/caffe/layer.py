"""The class of a net's layers, which is also the base of the layers that users write in Python."""

import enum
from collections.abc import Iterable, Sequence
from typing import Final, SupportsIndex

from . import _native
from .blob import Blob

TRAIN: Final = 0
TEST: Final = 1


class Phase(enum.IntEnum):
    """A phase equals caffe.TRAIN or caffe.TEST. It prints as its name, which Faster R-CNN's layers rely on."""

    TRAIN = 0
    TEST = 1

    def __str__(self) -> str:
        return self.name


def layer_type_list() -> list[str]:
    """Returns every `type` that a layer can have."""
    return _native.layer_types()


class BlobVec(list[Blob]):
    """A layer's parameters."""

    def add_blob(self, *shape: SupportsIndex | Sequence[SupportsIndex]) -> None:
        """Adds a parameter that is filled with zeros. A Python layer calls this in its `setup`."""
        blob = Blob(_native.Blob())
        blob.reshape(*shape)
        self.append(blob)


class Layer:
    """A layer of a net. Subclass it to write a layer in Python. The attributes are set before `setup` is called."""

    type: str
    blobs: BlobVec
    phase: Phase
    param_str: str
    param_str_: str  # This is Faster R-CNN's name for `param_str`.

    def __init__(self, param: object = None) -> None:
        """Ignores `param`. Caffe passes one opaque argument, which subclasses hand on to this constructor."""

    def setup(self, bottom: list[Blob], top: list[Blob]) -> None:
        """Reads `param_str` and adds parameters. It is called once, when the bottoms already have their shapes."""

    def reshape(self, bottom: list[Blob], top: list[Blob]) -> None:
        """Shapes the tops. It is called before every forward pass."""

    def forward(self, bottom: list[Blob], top: list[Blob]) -> None:
        """Writes the tops' data."""
        raise NotImplementedError(f"{self.__class__.__name__} has no forward method")

    def backward(self, top: list[Blob], propagate_down: list[bool], bottom: list[Blob]) -> None:
        """Overwrites the diffs of the bottoms that `propagate_down` marks, and adds to the parameters' diffs."""
        raise NotImplementedError(
            f"the net needs the gradient of {self.__class__.__name__}, which has no backward method; "
            "write one, or set propagate_down: false for its bottoms"
        )


def with_attributes(layer: Layer, layer_type: str, phase: int, parameters: Iterable[_native.Blob] = ()) -> Layer:
    """Sets the attributes that every layer has, and returns the layer."""
    layer.type = layer_type
    layer.phase = Phase(phase)
    layer.blobs = BlobVec(map(Blob, parameters))
    return layer
