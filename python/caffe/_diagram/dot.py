"""Writes a diagram in Graphviz's DOT language, and renders it. Nodes are numbered, so users' names are only text."""

import html
import importlib.util
import shutil
import subprocess
import sys
from dataclasses import dataclass

from .._output import printable
from ..error import Error
from ..layer import TEST, TRAIN, Phase
from . import labels
from .boxes import Box, Diagram

_MAX_TOPS = 4
_MAX_LINE_LENGTH = 60
_FONT = '"Helvetica,Arial,sans-serif"'
_Attributes = dict[str, str]


@dataclass
class Graph:
    """A DOT graph. Its attribute values are in DOT's syntax, including any quotes."""

    defaults: dict[str, _Attributes]
    nodes: dict[str, _Attributes]
    edges: dict[tuple[str, str], _Attributes]

    def __str__(self) -> str:
        statements = self.defaults | self.nodes | {" -> ".join(ends): values for ends, values in self.edges.items()}
        lines = (
            f"  {subject} [{', '.join(f'{key}={value}' for key, value in values.items())}];\n"
            for subject, values in statements.items()
        )
        return f"digraph net {{\n{''.join(lines)}}}\n"


def phases_of(phase: int | str | None) -> list[int]:
    """Returns the phases to draw, given a phase's number or name. None and "ALL" mean both phases."""
    if phase is None or phase == "ALL":
        return [TRAIN, TEST]
    if phases := [int(known) for known in Phase if phase in (known, known.name)]:
        return phases
    raise ValueError(f"the phase is {phase!r}; use TRAIN, TEST or ALL")


def _text(text: str) -> str:
    """Wraps and escapes text for an HTML label, in which Graphviz would still take a backslash for an escape."""
    text = printable(text)
    parts = (text[start : start + _MAX_LINE_LENGTH] for start in range(0, len(text), _MAX_LINE_LENGTH))
    return "<br/>".join(html.escape(part).replace("\\", "\\\\") for part in parts) or " "


def _blobs(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{len(names):,} blobs"


def _tops(box: Box) -> list[str]:
    """Returns a line for each top, with its shape, and with its name unless that is the layer's name."""
    param = box.layer.param
    lines = []
    for i, top in enumerate(param.top[: _MAX_TOPS if len(param.top) > _MAX_TOPS + 1 else None]):
        name = "" if list(param.top) == [param.name] else top
        lines.append(": ".join(filter(None, [name, *map(labels.describe_shape, box.shapes[i : i + 1])])))
    if len(lines) < len(param.top):
        lines.append(f"and {len(param.top) - len(lines):,} more tops")
    if not box.shapes and (outputs := labels.outputs_of(param)):
        lines.append(f"{outputs} outputs")
    return list(filter(None, lines))


def _node(box: Box, display_lrm: bool) -> _Attributes:
    param = box.layer.param
    phase = "" if box.only_in is None else f", in {Phase(box.only_in).name} only"
    details = [f"{param.type}{phase}", labels.settings_of(param), labels.lr_mults_of(param) if display_lrm else ""]
    for layer in box.in_place:
        lr_mults = labels.lr_mults_of(layer.param) if display_lrm else ""
        details.append(", ".join(filter(None, [f"+ {layer.param.name} ({layer.param.type})", lr_mults])))
    details += [f"also reads {_blobs(list(box.far_data))}"] if box.far_data else []
    rows = [f"<b>{_text(param.name)}</b>"]
    rows += [f"<b>and {box.merged_count:,} more side by side</b>"] if box.merged_count else []
    rows += [f'<font point-size="10">{_text(line)}</font>' for line in details if line]
    rows += [f'<font point-size="11" color="#12407a">{_text(line)}</font>' for line in _tops(box)]
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return {
        "label": f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>',
        "fillcolor": f'"{labels.colour_of(str(param.type))}"',
        **({"style": '"rounded,filled,dashed"'} if phase else {}),
    }


def _edge(producer: Box, blobs: list[str], label_edges: bool) -> _Attributes:
    """Returns an arrow's attributes. It has a label only if the box at its start has several tops."""
    if not label_edges or (len(producer.layer.param.top) == 1 and not producer.merged_count):
        return {}
    return {"label": f"< {_text(_blobs(blobs))} >", **({"penwidth": "3"} if len(blobs) > 2 else {})}


def to_graph(diagram: Diagram, rankdir: str, label_edges: bool = True, display_lrm: bool = False) -> Graph:
    if rankdir not in ("TB", "LR", "BT", "RL"):
        raise ValueError(f"rankdir is {rankdir!r}; use TB, LR, BT or RL")
    title = {"label": f"<{_text(diagram.name)}>", "labelloc": "t", "fontsize": "18"} if diagram.name else {}
    names = {box: f"layer{box.layer.index}" for box in diagram.boxes}
    return Graph(
        defaults={
            "graph": {"rankdir": rankdir, "ranksep": "0.3", "nodesep": "0.25", "fontname": _FONT, **title},
            "node": {
                "shape": "box",
                "style": '"rounded,filled"',
                "color": '"#555555"',
                "margin": '"0.12,0.04"',
                "fontname": _FONT,
                "fontsize": "12",
            },
            "edge": {"color": '"#555555"', "arrowsize": "0.7", "fontname": _FONT, "fontsize": "10"},
        },
        nodes={name: _node(box, display_lrm) for box, name in names.items()},
        edges={
            (names[producer], name): _edge(producer, list(blobs), label_edges)
            for box, name in names.items()
            for producer, blobs in box.producers.items()
        },
    )


def _pygraphviz() -> list[str]:
    """Returns a command that works like `dot`, with the Graphviz that is inside pip's pygraphviz."""
    if not importlib.util.find_spec("pygraphviz"):
        raise Error("drawing needs Graphviz's program `dot`; install the package graphviz, or pygraphviz with pip")
    script = (
        "import sys; sys.path[:] = filter(None, sys.path); import pygraphviz\n"
        "graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())\n"
        "sys.stdout.buffer.write(graph.draw(format=sys.argv[1].removeprefix('-T'), prog='dot') or b'')"
    )
    return [sys.executable, "-c", script]


def render(graph: Graph, image_format: str) -> bytes:
    """Returns the image. The formats "dot", "gv" and "raw" are the graph's own text, and need no Graphviz."""
    if image_format in ("dot", "gv", "raw"):
        return str(graph).encode()
    command = [program] if (program := shutil.which("dot")) else _pygraphviz()
    result = subprocess.run([*command, f"-T{image_format}"], input=str(graph).encode(), capture_output=True)
    if result.returncode != 0 or not result.stdout:
        complaint = " ".join(result.stderr.decode(errors="replace").split())
        raise Error(f'Graphviz cannot draw this as "{image_format}": {complaint}')
    return result.stdout
