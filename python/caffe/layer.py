"""Layers as a net shows them, and as users write them in Python."""

import enum
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Final, SupportsIndex

from . import _native
from .blob import Blob

TRAIN: Final = 0
TEST: Final = 1


class Phase(enum.IntEnum):
    """Equals caffe.TRAIN or caffe.TEST, and prints as its name, which is what Faster R-CNN's layers go by."""

    TRAIN = 0
    TEST = 1

    def __str__(self) -> str:
        return self.name


def layer_type_list() -> list[str]:
    """Every `type` that a layer can have."""
    return _native.layer_types()


class BlobVec(list[Blob]):
    """A layer's parameters."""

    def add_blob(self, *shape: SupportsIndex | Sequence[SupportsIndex]) -> None:
        """Adds a parameter, filled with zeros. For a Python layer's `setup`."""
        blob = Blob(_native.Blob())
        blob.reshape(*shape)
        self.append(blob)


class Layer:
    """A layer of a net. Subclass it to write one in Python: its attributes are there from `setup` on."""

    type: str
    blobs: BlobVec
    phase: Phase
    param_str: str
    param_str_: str  # As Faster R-CNN spells it.

    def __init__(self, param: object = None) -> None:
        """Caffe passes a constructor one opaque argument, which subclasses hand on."""

    def setup(self, bottom: list[Blob], top: list[Blob]) -> None:
        """Called once, to read `param_str` and add parameters. The bottoms have their shapes."""

    def reshape(self, bottom: list[Blob], top: list[Blob]) -> None:
        """Called before every forward pass, to shape the tops."""

    def forward(self, bottom: list[Blob], top: list[Blob]) -> None:
        """Writes the tops' data."""
        raise NotImplementedError(f"{self.__class__.__name__} has no forward method")

    def backward(self, top: list[Blob], propagate_down: list[bool], bottom: list[Blob]) -> None:
        """Overwrites the diffs of the bottoms that `propagate_down` marks, and adds to the parameters' diffs."""
        raise NotImplementedError(
            f"the net needs the gradient of {self.__class__.__name__}, which has no backward method; "
            "write one, or set propagate_down: false for its bottoms"
        )


def describe(layer: Layer, kind: str, phase: int, parameters: Iterable[_native.Blob] = ()) -> Layer:
    """Gives a layer the attributes that every layer has."""
    layer.type = kind
    layer.phase = Phase(phase)
    layer.blobs = BlobVec(map(Blob, parameters))
    return layer


def _import(module: str, *folders: Path) -> ModuleType:
    """A module that is not on Python's path may be in one of the folders."""
    root = module.partition(".")[0]
    if root.isidentifier() and root not in sys.modules and importlib.util.find_spec(root) is None:
        for folder in folders:
            if (folder / f"{root}.py").is_file() or (folder / root).is_dir():
                sys.path.append(str(folder))
                break
        importlib.invalidate_caches()
    return importlib.import_module(module)


def why_not_importable(module: str) -> str:
    """Empty if it can be imported."""
    try:
        _import(module, Path.cwd())
    except (ImportError, SyntaxError) as error:
        return ascii(error)
    return ""


def _find_class(module: str, name: str, prototxt: Path) -> type[Layer]:
    found = getattr(_import(module, Path.cwd(), prototxt.absolute().parent), name)
    if not (isinstance(found, type) and issubclass(found, Layer)):
        raise TypeError(f"{module}.{name} is not a subclass of caffe.Layer")
    return found


class Driver:
    """Makes a user's layer, and calls it for the native layer of type "Python"."""

    def __init__(
        self, module: str, name: str, param_str: bytes, phase: int, prototxt: Path, blobs: list[_native.Blob], tops: int
    ) -> None:
        """`blobs` are the bottoms, and from the index `tops` on, the tops."""
        kind = _find_class(module, name, prototxt)
        self.layer = describe(kind(None) if inspect.signature(kind).parameters else kind(), "Python", phase)
        self.layer.param_str = self.layer.param_str_ = param_str.decode(errors="surrogateescape")
        wrapped = {id(handle): Blob(handle) for handle in blobs}  # In place, a bottom is the very top.
        self._bottom = [wrapped[id(handle)] for handle in blobs[:tops]]
        self._top = [wrapped[id(handle)] for handle in blobs[tops:]]
        self._parameters = self.layer.blobs
        self._taken = 0

    def setup(self) -> None:
        self.layer.setup(self._bottom, self._top)

    def reshape(self) -> None:
        self.layer.reshape(self._bottom, self._top)

    def forward(self) -> None:
        self.layer.forward(self._bottom, self._top)

    def backward(self, propagate_down: list[bool]) -> None:
        self.layer.backward(self._top, propagate_down, self._bottom)

    def take_new_parameters(self) -> list[_native.Blob]:
        new = self._parameters[self._taken :]
        self._taken += len(new)
        return [blob._handle for blob in new]


def add_note(error: BaseException, note: bytes) -> None:
    """Python shows notes under the traceback, from version 3.11 on."""
    if sys.version_info >= (3, 11):
        error.add_note(note.decode(errors="backslashreplace"))


def describe_exception(error: BaseException) -> str:
    """The traceback, and the exception once more in front of it."""
    lines = traceback.format_exception(error)
    text = f"{type(error).__name__}: {error}\n{''.join(lines).rstrip()}"
    return text.encode(errors="backslashreplace").decode()
