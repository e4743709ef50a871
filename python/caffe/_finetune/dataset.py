"""Finds the classes and images of a data set, and lists them for ImageData layers."""

import hashlib
import os
import statistics
import unicodedata
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .. import _native
from .._images import DATA_LAYER_SUFFIXES, images_below, is_visible, load
from .._names import quoted
from .._output import printable
from ..error import Error

_TRAINING = ("train", "training")
_VALIDATION = ("val", "valid", "validation", "test", "testing")  # The first of these that exists is taken.
_VALIDATION_SHARE = 0.2
_MOST_VALIDATION_IMAGES = 500  # For each class.


@dataclass
class Example:
    file: Path
    label: int
    side: int = 0  # The shorter one.
    is_listable: bool = True  # Whether a data layer can read the file, and a line of a list can name it.


@dataclass
class Dataset:
    names: list[str]
    training: list[Example]
    validation: list[Example]
    validation_origin: str

    @property
    def usual_side(self) -> int:
        return int(statistics.median(example.side for example in self.training))


def _subfolders(folder: Path) -> dict[str, Path]:
    """A name is composed as on Linux, whichever system wrote it."""
    found: dict[str, Path] = {}
    for path in sorted(path for path in folder.iterdir() if path.is_dir() and is_visible(path.name)):
        name = printable(unicodedata.normalize("NFC", path.name)).strip()
        if found.setdefault(name, path) != path or not name:
            raise Error(f'{folder}: the class "{path.name}" cannot be told from another by its name; rename it')
    return found


def _classes(folder: Path) -> dict[str, list[Path]]:
    classes = {name: images_below(path) for name, path in _subfolders(folder).items()}
    if empty := [name for name, files in classes.items() if not files]:
        warnings.warn(f"{folder}: left out, as they hold no image: {quoted(empty)}", stacklevel=1)
    if loose := [
        path.name
        for path in folder.iterdir()
        if path.is_file() and is_visible(path.name) and path.suffix.lower() in DATA_LAYER_SUFFIXES
    ]:
        warnings.warn(f"{folder}: left out, as they are in no class's folder: {quoted(loose)}", stacklevel=1)
    return {name: files for name, files in classes.items() if files}


def _inspect(example: Example) -> str | None:
    """Fills the example in. Returns what is wrong with its file, if anything."""
    try:
        try:
            image = _native.Image.read(example.file)
        except Error:
            image, example.is_listable = load(example.file), False
    except (Error, OSError) as error:
        return str(error)
    example.side = min(image.size())
    example.is_listable &= str(example.file).isprintable() and '"' not in str(example.file)
    return None


def _readable(classes: dict[str, list[Path]], names: list[str]) -> list[Example]:
    examples = [Example(file, label) for label, name in enumerate(names) for file in classes.get(name, [])]
    bar, kept = _native.ProgressBar("Reading", len(examples)), []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done, (example, problem) in enumerate(zip(examples, pool.map(_inspect, examples), strict=True), 1):
            bar.update(done)
            if problem is None:
                kept.append(example)
            else:
                _native.clear_status_line()
                warnings.warn(f"left out: {problem}", stacklevel=1)
    return kept


def _split(examples: list[Example], root: Path, classes: int) -> tuple[list[Example], list[Example]]:
    """Holds back a share of each class. The choice follows from the files' names, so it is the same on every run."""
    groups: list[list[Example]] = [[] for _ in range(classes)]
    for example in sorted(examples, key=lambda each: hashlib.sha256(os.fsencode(each.file.relative_to(root))).digest()):
        groups[example.label].append(example)
    training, validation = [], []
    for group in groups:
        held = min(max(round(len(group) * _VALIDATION_SHARE), 1), _MOST_VALIDATION_IMAGES, len(group) - 1)
        validation += group[:held]
        training += group[held:]
    return training, validation


def find_dataset(folder: Path) -> Dataset:
    folder = folder.absolute()
    parts = {name.lower(): path for name, path in _subfolders(folder).items()}
    root = next((parts[name] for name in _TRAINING if name in parts and _subfolders(parts[name])), folder)
    held = next(
        (parts[name] for name in _VALIDATION if root != folder and name in parts and _subfolders(parts[name])), None
    )
    classes = _classes(root)
    names = sorted(classes)
    if len(names) < 2:
        raise Error(f"{root} has {len(names)} folders with images; give it one for each class, and at least two")
    training = _readable(classes, names)
    if lacking := [names[label] for label in sorted(set(range(len(names))) - {each.label for each in training})]:
        raise Error(f"{root}: no image can be read of {quoted(lacking)}")
    if held is None:
        training, validation = _split(training, root, len(names))
    else:
        held_classes = _classes(held)
        if unknown := sorted(set(held_classes) - set(names)):
            raise Error(f"{held} has classes that {root} lacks: {quoted(unknown)}; name their folders alike")
        validation = _readable(held_classes, names)
    if not validation:
        raise Error(f"{held or root} has no image to validate with; give each class at least two")
    return Dataset(names, training, validation, f"from {held}" if held else "held back")


def write_list(examples: list[Example], file: Path) -> None:
    """An image that a data layer could not find or read is copied beside the list, as a PNG."""
    lines = []
    for number, example in enumerate(examples):
        path = example.file
        if not example.is_listable:
            path = Path(file.stem, f"{number}.png")
            (file.parent / path.parent).mkdir(exist_ok=True)
            load(example.file).write(file.parent / path)
        lines.append(b"%s %d\n" % (os.fsencode(path), example.label))
    _native.write_file(file, b"".join(lines))
