"""The commands of `caffe` that are written in Python.

tools/commands/in_python.cpp declares their flags, and passes on only the flags that the user has given.
"""

import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

from . import _native
from ._classify import run as _classify
from ._curves.log import read_log
from ._curves.table import to_csv
from ._definition import Definition
from ._demo.command import run as _demo
from ._diagram import dot
from ._diagram.boxes import arrange
from ._export import Exported, export
from ._extras import require
from ._finetune.command import run as _finetune
from ._flags import split_list
from ._import import Imported, import_onnx
from ._output import format_of, refuse_overwriting
from ._types import Shape
from .error import Error
from .settings import load_plugin, set_log_level
from .situation._command import run as _situate


def _parse_shapes(text: str) -> dict[str, Shape]:
    shapes = {}
    for item in split_list(text):
        if not (match := re.fullmatch(r"(.+)=([1-9][0-9]{0,9}(?:x[1-9][0-9]{0,9})*)", item.strip())):
            raise Error(f'--shape has "{item}"; give a blob and its sizes, as in data=1x3x224x224')
        shapes[match[1]] = tuple(map(int, match[2].split("x")))
    return shapes


def _describe_shape(shape: Iterable[int | str | None]) -> str:
    return " x ".join("?" if size is None else str(size) for size in shape) or "one number"


def _export(flags: dict[str, str], _: list[str]) -> None:
    exported = export(
        flags["model"],
        _native.split_paths(flags.get("weights", "")),
        flags["output"],
        shapes=_parse_shapes(flags.get("shape", "")),
        blobs=split_list(flags.get("blobs", "")),
        threshold=float(flags.get("threshold", 0.25)),
        heads_only=flags.get("heads_only") == "true",
        preprocess=flags.get("preprocess") == "true",
        check=flags.get("check") != "false",
        level=int(flags["level"]) if "level" in flags else None,
        stages=split_list(flags.get("stage", "")),
    )
    print(f"Wrote {flags['output']}")
    _report(exported)


def _import(flags: dict[str, str], _: list[str]) -> None:
    imported = import_onnx(
        flags["model"],
        flags["output"],
        shapes=_parse_shapes(flags.get("shape", "")),
        blobs=split_list(flags.get("blobs", "")),
        check=flags.get("check") != "false",
        overwrite=flags.get("overwrite") == "true",
    )
    print(f"Wrote {flags['output']} and {imported.weights}")
    _report(imported)


def _report(result: Exported | Imported) -> None:
    for kind, shapes in (("input ", result.inputs), ("output", result.outputs)):
        for name, shape in shapes.items():
            print(f"  {kind} {name}: {_describe_shape(shape)}")
    for note in result.notes:
        print(note)
    if result.difference is not None:
        print(f"The largest difference from ONNX Runtime is {result.difference:.2g} of a blob's largest value.")


def _draw(flags: dict[str, str], operands: list[str]) -> None:
    files = [flags.get(flag) or (operands.pop(0) if operands else "") for flag in ("model", "output")]
    if operands or not all(files):
        raise Error("give one net and one image; the usage is: caffe draw --model FILE --output FILE.svg")
    model, output = files
    refuse_overwriting(output, model)
    level = int(flags["level"]) if "level" in flags else None
    phases = dot.phases_of(flags.get("phase", "TEST" if model.endswith(".cfg") else "ALL"))
    diagram = arrange(
        Definition(model), phases, level, split_list(flags.get("stage", "")), _parse_shapes(flags.get("shape", ""))
    )
    graph = dot.to_graph(diagram, flags.get("rankdir", "TB"), display_lrm=flags.get("display_lrm") == "true")
    _native.write_file(output, dot.render(graph, format_of(output)))
    print(f"Wrote {output}")


def _plot(flags: dict[str, str], logs: list[str]) -> None:
    image, table = flags.get("output"), flags.get("csv")
    if image and not table and format_of(image) == "csv":
        image, table = None, image
    elif not image and not table:
        image, table = (f"{Path(logs[0]).name}.{extension}" for extension in ("png", "csv"))
    for output in filter(None, [image, table]):
        refuse_overwriting(output, *logs)

    runs = {log: read_log(log) for log in logs}
    contents = {table: to_csv(runs)} if table else {}
    if image:
        require("matplotlib", "drawing curves, which --csv alone does not,")
        from ._curves.figure import render

        contents[image] = render(runs, format_of(image))
    for output, content in contents.items():
        _native.write_file(output, content)
        print(f"Wrote {output}")


_COMMANDS: dict[str, Callable[[dict[str, str], list[str]], None]] = {
    "demo": _demo,
    "finetune": _finetune,
    "classify": _classify,
    "import": _import,
    "export": _export,
    "draw": _draw,
    "plot": _plot,
    "situate": _situate,
}


def main(arguments: list[str]) -> int:
    """Runs a command and returns its exit status. The arguments are its name, flags as --name=value, and operands."""
    name, *words = arguments
    flags = dict(word[2:].split("=", 1) for word in words if word.startswith("--"))
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if int(flags.get("minloglevel", 0)) >= 2:
        set_log_level("error")
        warnings.simplefilter("ignore")
    try:
        for plugin in _native.split_paths(flags.get("plugin", "")):
            load_plugin(plugin)
        _COMMANDS[name](flags, [word for word in words if not word.startswith("--")])
    except (Error, ImportError, ValueError) as error:
        problem = str(error)
    except OSError as error:
        problem = f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        problem = "out of memory on the host; state a smaller --shape, or close other programs"
    else:
        return 0
    _native.clear_status_line()
    print(f"Error: {problem}", file=sys.stderr)
    return 1
