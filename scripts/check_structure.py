#!/usr/bin/env python3
"""Checks that includes and Python's imports point one way, and that the engine names no layer type or model family.

Also checks that each layer type is in a file that is named after it.

usage: scripts/check_structure.py [ROOT]
"""

import ast
import graphlib
import importlib.util
import itertools
import re
import sys
from collections.abc import Container, Iterator
from pathlib import Path

# The levels of the source, from the lowest up. A file may include headers of its own folder and of any lower level.
# Folders are written as in an #include, and a file belongs to the longest one that its path starts with.
LEVELS = (
    ("framework/", "framework/core/"),
    ("framework/cpu/", "framework/gpu/", "framework/io/"),
    ("framework/compute/", "framework/data/", "framework/parallel/"),
    ("framework/layers/",),
    ("framework/net/graph/",),
    ("framework/net/plan/",),
    ("framework/net/run/",),
    ("framework/net/inspect/",),
    ("framework/net/",),
    ("framework/solvers/",),
    ("framework/families/detection/", "framework/families/segmentation/", "framework/families/situation/"),
    ("framework/families/darknet/", "framework/families/mxnet/"),
    ("framework/catalog/", "layer_test/", "mpi/"),
    ("caffe/",),
    ("tools/", "compat/"),
    ("python/",),
)
# Each of these headers counts as part of another folder than its own. All other public headers are on the lowest level.
HEADER_FOLDERS = {
    "framework/definition.hpp": "framework/io/",
    "framework/image.hpp": "framework/io/",
    "framework/layer.hpp": "framework/layers/",
    "framework/plugin.hpp": "framework/layers/",
    "framework/kit/activation_layer.hpp": "framework/layers/",
    "framework/kit/portable_layer.hpp": "framework/layers/",
    "framework/net.hpp": "framework/net/graph/",
    "framework/net/internals.hpp": "framework/net/run/",
    "framework/solver.hpp": "framework/solvers/",
    "framework/box.hpp": "framework/families/detection/",
    "framework/detector.hpp": "framework/families/detection/",
}
ENGINE = ("framework/core/", "framework/compute/", "framework/net/", "framework/solvers/")
WITHOUT_SCHEMA = ("framework/core/", "framework/cpu/", "framework/gpu/", "framework/compute/")
FAMILY_WORDS = re.compile(r"darknet|yolo|\bssd|detect(ion|or)|situation|mxnet", re.IGNORECASE)

INCLUDE = re.compile(r'^#include "(.+)"')
STRING = re.compile(r'"((?:\\.|[^"\\])*)"')
COMMENT = re.compile(r"//.*")
REGISTRATION = re.compile(r'(?:REGISTER_LAYER\(|RegisterLayer\(|kLayerType\[\] = )"(\w+)"')


def folder_of(path: str) -> str:
    return HEADER_FOLDERS.get(path) or max(
        (name for level in LEVELS for name in level if path.startswith(name)), key=len
    )


def level_of(folder: str) -> int:
    return next(height for height, level in enumerate(LEVELS) if folder in level)


def sources(root: Path) -> dict[str, Path]:
    """Returns every C++ file of the product, by the path under which it would be included."""
    bases = {"include": "include", "src": "src", "tools": "", "compat": "", "python": ""}
    return {
        file.relative_to(root / base).as_posix(): file
        for top, base in bases.items()
        for file in sorted((root / top).rglob("*"))
        if file.suffix in (".cpp", ".hpp", ".cu", ".cuh")
    }


def layer_fields(root: Path) -> set[str]:
    """Returns the fields of LayerParameter that belong to particular layer types, and the names of their messages."""
    layer = re.search(r"^message LayerParameter \{.*?^\}", (root / "proto/caffe.proto").read_text(), re.M | re.S)
    fields = re.findall(r"optional (\w+) (\w+_param) =", layer[0] if layer else "")
    return {name for pair in fields for name in pair}


def include_faults(path: str, line: str, files: dict[str, Path], root: Path) -> Iterator[str]:
    found = INCLUDE.match(line)
    if not found:
        return
    included = found[1]
    if included == "caffe.pb.h" and path.startswith(WITHOUT_SCHEMA):
        yield "includes the schema, which this folder does without"
    if included not in files:
        return
    if files[path].is_relative_to(root / "include") and not files[included].is_relative_to(root / "include"):
        yield f"is public, but includes {included}, which is not"
    own, other = folder_of(path), folder_of(included)
    if own != other and level_of(other) >= max(level_of(own), 1):
        yield f"includes {included}, which is not on a lower level"


def engine_faults(line: str, types: set[str], fields: set[str]) -> Iterator[str]:
    code = COMMENT.sub("", line)
    yield from (f'names the layer type "{text}"' for text in STRING.findall(code) if text in types)
    yield from (f"reads {word}, which is a layer's" for word in re.findall(r"\w+", code) if word in fields)
    if family := FAMILY_WORDS.search(line):
        yield f'names a model family, in "{family[0]}"'


def file_name_faults(path: str, text: str) -> Iterator[tuple[int, str]]:
    """Yields the line and a complaint for each of the library's layer types that is in a file of another name.

    Case and underscores do not count, since a type splits into words in several ways: PReLU is in prelu.cpp.
    A type that is registered with an alias of another type's class may share that type's file.
    """
    if not path.startswith("framework/"):
        return
    aliases = re.findall(r"^using (\w+) = \w+;", text, re.MULTILINE)
    for number, line in enumerate(text.splitlines(), 1):
        found = REGISTRATION.search(COMMENT.sub("", line))
        if not found or any(f", {alias})" in line for alias in aliases):
            continue
        if found[1].lower() != Path(path).stem.replace("_", ""):
            yield number, f'registers the layer type "{found[1]}"; move it to a file that is named after it'


def cpp_faults(root: Path) -> Iterator[str]:
    files = sources(root)
    texts = {path: file.read_text() for path, file in files.items()}
    types = {name for text in texts.values() for name in REGISTRATION.findall(text)}
    fields = layer_fields(root)
    for path, text in texts.items():
        for number, line in enumerate(text.splitlines(), 1):
            found = list(include_faults(path, line, files, root))
            if path.startswith(ENGINE):
                found += engine_faults(line, types, fields)
            yield from (f"{files[path].relative_to(root)}:{number}: {fault}" for fault in found)
        yield from (f"{files[path].relative_to(root)}:{at}: {fault}" for at, fault in file_name_faults(path, text))


def python_modules(root: Path) -> dict[str, Path]:
    """Returns the file of every module and type stub of the Python package, by the module's dotted name."""
    return {
        ".".join(file.relative_to(root / "python").with_suffix("").parts).removesuffix(".__init__"): file
        for file in sorted((root / "python/caffe").rglob("*"))
        if file.suffix in (".py", ".pyi")
    }


def with_packages(module: str) -> set[str]:
    """Returns "a", "a.b" and "a.b.c" for "a.b.c"."""
    return set(itertools.accumulate(module.split("."), "{}.{}".format))


def imports_of(module: str, file: Path, modules: Container[str]) -> dict[str, int]:
    """Returns the line on which a module imports each other one, even within a function or only for type checking."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    lines: dict[str, int] = {}
    for node in ast.walk(ast.parse(file.read_text(), file)):
        if isinstance(node, ast.Import):
            targets = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            targets = [name if (name := f"{base}.{alias.name}") in modules else base for alias in node.names]
        else:
            continue
        for target in targets:
            # Python also imports the packages around the target, except those that the importer is in.
            for imported in sorted({target} | (with_packages(target) - with_packages(package))):
                if imported in modules:
                    lines.setdefault(imported, node.lineno)
    return lines


def python_faults(root: Path) -> Iterator[str]:
    """Yields one import cycle, if the package has any."""
    modules = python_modules(root)
    imports = {module: imports_of(module, file, modules) for module, file in modules.items()}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]  # In this order, each module imports the next.
        place = f"{modules[cycle[0]].relative_to(root)}:{imports[cycle[0]][cycle[1]]}"
        yield f"{place}: starts an import cycle: {' -> '.join(cycle)}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    found = [*cpp_faults(root), *python_faults(root)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
