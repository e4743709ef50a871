"""Draws a net through Graphviz. A net is a NetParameter, or the path of a prototxt or a Darknet cfg."""

from typing import TYPE_CHECKING

from . import _native
from ._definition import Definition
from ._diagram import dot, labels
from ._diagram.boxes import arrange
from ._extras import require
from ._output import format_of, printable
from ._types import FilePath, Message, as_path
from .proto import caffe_pb2

if TYPE_CHECKING:
    import pydot

__all__ = [
    "choose_color_by_layertype",
    "draw_net",
    "draw_net_to_file",
    "get_edge_label",
    "get_layer_label",
    "get_layer_lr_mult",
    "get_pooling_types_dict",
    "get_pydot_graph",
]


def _graph(net: FilePath | Message, rankdir: str, label_edges: bool, phase: int | None, display_lrm: bool) -> dot.Graph:
    return dot.to_graph(arrange(Definition(net), dot.phases_of(phase)), rankdir, label_edges, display_lrm)


def draw_net(
    caffe_net: FilePath | Message, rankdir: str, ext: str = "png", phase: int | None = None, display_lrm: bool = False
) -> bytes:
    """Returns the image in the format `ext`. `rankdir` is the direction of the data: "LR", "TB", "BT" or "RL".

    Without a phase, the layers of both phases are drawn. `display_lrm` adds each parameter's lr_mult.
    """
    return dot.render(_graph(caffe_net, rankdir, True, phase, display_lrm), ext)


def draw_net_to_file(
    caffe_net: FilePath | Message,
    filename: FilePath,
    rankdir: str = "LR",
    phase: int | None = None,
    display_lrm: bool = False,
) -> None:
    """Writes the image of `draw_net`, in the format that the file's extension names."""
    _native.write_file(as_path(filename), draw_net(caffe_net, rankdir, format_of(filename), phase, display_lrm))


def get_pydot_graph(
    caffe_net: FilePath | Message,
    rankdir: str,
    label_edges: bool = True,
    phase: int | None = None,
    display_lrm: bool = False,
) -> "pydot.Dot":
    """Returns the drawing as a pydot graph, which the caller can change further."""
    require("pydot", "get_pydot_graph")
    import pydot

    graph = _graph(caffe_net, rankdir, label_edges, phase, display_lrm)
    result = pydot.Dot("net", graph_type="digraph", **graph.defaults["graph"])
    for name, attributes in graph.nodes.items():
        result.add_node(pydot.Node(name, **graph.defaults["node"] | attributes))
    for ends, attributes in graph.edges.items():
        result.add_edge(pydot.Edge(*ends, **graph.defaults["edge"] | attributes))
    return result


def get_layer_label(layer: Message, rankdir: str, display_lrm: bool = False) -> str:
    """Returns a layer's name, type and settings, quoted for Graphviz. They share a line in a vertical drawing."""
    parts = [layer.name, f"({layer.type})", labels.settings_of(layer), labels.lr_mults_of(layer) if display_lrm else ""]
    escaped = (printable(part).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for part in parts)
    return '"' + (" " if rankdir in ("TB", "BT") else "\\n").join(filter(None, escaped)) + '"'


def get_edge_label(layer: Message) -> str:
    """Returns a Data layer's batch size, another layer's number of outputs, or else an empty Graphviz string."""
    return f"Batch {layer.data_param.batch_size}" if layer.type == "Data" else str(labels.outputs_of(layer) or '""')


def get_layer_lr_mult(layer: Message) -> tuple[float | str, float | str]:
    """Returns the lr_mult of the weights and of the bias, with an empty string where the layer has no such `param`."""
    weights, bias, *_ = [*(spec.lr_mult for spec in layer.param), "", ""]
    return weights, bias


def choose_color_by_layertype(layertype: str) -> str:
    return labels.colour_of(layertype)


def get_pooling_types_dict() -> dict[int, str]:
    return {number: name for name, number in caffe_pb2.PoolingParameter.PoolMethod.items()}
