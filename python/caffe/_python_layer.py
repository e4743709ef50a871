"""The Python half of the layer type "Python". python/bindings/python_layer.cpp calls it."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType

from . import _native
from .blob import Blob
from .error import Error
from .layer import Layer, with_attributes

_added_folders: set[Path] = set()  # These are the folders that nets have added to Python's path.


def _source_in(folder: Path, module: str) -> Path | None:
    """Returns the file that the module would be imported from, if the folder has it."""
    path = folder.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


def _import(module: str, prototxt: Path) -> ModuleType:
    """Imports a module from Python's path, or else from the working directory, or else from beside the prototxt."""
    folders = [Path.cwd(), prototxt.absolute().parent]
    root = module.partition(".")[0]
    if root.isidentifier() and root not in sys.modules and importlib.util.find_spec(root) is None:
        for folder in folders:
            if (folder / f"{root}.py").is_file() or (folder / root).is_dir():
                sys.path.append(str(folder))
                _added_folders.add(folder)
                break
        importlib.invalidate_caches()
    imported = importlib.import_module(module)

    # A process has one module of each name, which may be that of a net in another folder.
    file = Path(getattr(imported, "__file__", None) or "")
    own = next(filter(None, (_source_in(folder, module) for folder in folders)), None)
    is_another_nets = any(_source_in(folder, module) == file for folder in _added_folders)
    if own and is_another_nets and own.read_bytes() != file.read_bytes():
        raise Error(f'the module "{module}" is already that of another net, {file}, and not {own}; rename one of them')
    return imported


def why_not_importable(module: str, prototxt: Path) -> str:
    """Returns the error that importing the module raises, or an empty string if it can be imported."""
    try:
        _import(module, prototxt)
    except (ImportError, SyntaxError) as error:
        return ascii(error)
    return ""


def _find_class(module: str, name: str, prototxt: Path) -> type[Layer]:
    found = getattr(_import(module, prototxt), name)
    if not (isinstance(found, type) and issubclass(found, Layer)):
        raise TypeError(f"{module}.{name} is not a subclass of caffe.Layer")
    return found


class Adapter:
    """Creates a user's layer, and forwards the native layer's calls to it."""

    def __init__(
        self,
        module: str,
        name: str,
        param_str: bytes,
        phase: int,
        prototxt: Path,
        blobs: list[_native.Blob],
        bottom_count: int,
    ) -> None:
        """`blobs` holds the bottoms, followed by the tops."""
        layer_class = _find_class(module, name, prototxt)
        layer = layer_class(None) if inspect.signature(layer_class).parameters else layer_class()
        self.layer = with_attributes(layer, "Python", phase)
        self.layer.param_str = self.layer.param_str_ = param_str.decode(errors="surrogateescape")
        # If the layer works in place, its bottom and its top are the same object.
        wrapped = {id(handle): Blob(handle) for handle in blobs}
        self._bottom = [wrapped[id(handle)] for handle in blobs[:bottom_count]]
        self._top = [wrapped[id(handle)] for handle in blobs[bottom_count:]]
        self._parameters = self.layer.blobs
        self._parameters_taken = 0

    def setup(self) -> None:
        self.layer.setup(self._bottom, self._top)

    def reshape(self) -> None:
        self.layer.reshape(self._bottom, self._top)

    def forward(self) -> None:
        self.layer.forward(self._bottom, self._top)

    def backward(self, propagate_down: list[bool]) -> None:
        self.layer.backward(self._top, propagate_down, self._bottom)

    def take_new_parameters(self) -> list[_native.Blob]:
        """Returns the parameters that the layer has added since the last call."""
        new = self._parameters[self._parameters_taken :]
        self._parameters_taken += len(new)
        return [blob._handle for blob in new]


def add_note(error: BaseException, note: bytes) -> None:
    """Adds a note that Python shows under the traceback. Versions before 3.11 have no such notes."""
    if sys.version_info >= (3, 11):
        error.add_note(note.decode(errors="backslashreplace"))


def describe_exception(error: BaseException) -> str:
    """Returns the exception's type and message on one line, followed by its traceback."""
    lines = traceback.format_exception(error)
    text = f"{type(error).__name__}: {error}\n{''.join(lines).rstrip()}"
    return text.encode(errors="backslashreplace").decode()
