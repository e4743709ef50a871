"""The text and the colour of a layer in a drawing."""

from collections.abc import Sequence

from .._types import Message, Shape

TIMES = "\N{MULTIPLICATION SIGN}"
_CONVOLUTIONS = ("Convolution", "ConvolutionDepthwise", "DepthwiseConvolution", "Deconvolution")

# The colours are pale, so that black text stays legible. A type gets the first colour that lists a part of its name.
_COLOURS = {
    "#f8c9c4": ("Loss", "Accuracy", "Evaluate"),
    "#d9d9d9": ("Data", "Input", "Parameter"),
    "#dccdf0": ("LSTM", "RNN", "InnerProduct", "Embed"),
    "#c3dbf5": ("onvolution",),
    "#fde0b2": ("Pool", "SPP", "ROI", "Upsample", "Interp", "Reorg"),
    "#fbf3b9": ("Concat", "Eltwise", "Slice", "Split", "Axpy"),
    "#f6d3e6": ("Detection", "PriorBox", "Proposal", "Region", "Yolo"),
    "#ffffff": ("Reshape", "Flatten", "Permute", "Crop", "Tile", "Shuffle", "Silence"),
}


def colour_of(layer_type: str) -> str:
    return next((colour for colour, parts in _COLOURS.items() if any(part in layer_type for part in parts)), "#d3ebcd")


def describe_shape(shape: Shape) -> str:
    return TIMES.join(map(str, shape)) or "scalar"


def _sizes(fields: Message, both: str, pair: str = "") -> list[int]:
    """Returns the fields PAIR_h and PAIR_w if either is set, and otherwise the field for both axes."""
    if pair and (fields.HasField(f"{pair}_h") or fields.HasField(f"{pair}_w")):
        return [getattr(fields, f"{pair}_h"), getattr(fields, f"{pair}_w")]
    value = getattr(fields, both)
    return [value] if isinstance(value, int) else list(value)


def _describe_unless_default(default: int, word: str, sizes: Sequence[int]) -> list[str]:
    if all(size == default for size in sizes):
        return []
    return [f"{word} {sizes[0] if len(set(sizes)) == 1 else TIMES.join(map(str, sizes))}"]


def _window(fields: Message) -> list[str]:
    return [
        *_describe_unless_default(0, "kernel", _sizes(fields, "kernel_size", "kernel")),
        *_describe_unless_default(1, "stride", _sizes(fields, "stride", "stride")),
        *_describe_unless_default(0, "pad", _sizes(fields, "pad", "pad")),
    ]


def settings_of(layer: Message) -> str:
    """Describes the few fields that distinguish layers of the same type."""
    parts = []
    if layer.type in _CONVOLUTIONS:
        fields = layer.convolution_param
        parts = (
            _window(fields)
            + _describe_unless_default(1, "dilation", fields.dilation)
            + _describe_unless_default(1, "group", [fields.group])
        )
    elif layer.type == "Pooling":
        fields = layer.pooling_param
        parts = [fields.PoolMethod.Name(fields.pool), *(["global"] if fields.global_pooling else _window(fields))]
    elif layer.type == "Eltwise":
        parts = [layer.eltwise_param.EltwiseOp.Name(layer.eltwise_param.operation)]
    elif layer.type == "Python":
        parts = [f"{layer.python_param.module}.{layer.python_param.layer}"]
    return ", ".join(parts)


def outputs_of(layer: Message) -> int | None:
    """Returns the layer's num_output, if it states one."""
    stated = (fields for field, fields in layer.ListFields() if field.name.endswith("_param"))
    return next((fields.num_output for fields in stated if getattr(fields, "num_output", 0)), None)


def lr_mults_of(layer: Message) -> str:
    return "lr_mult " + ", ".join(f"{spec.lr_mult:g}" for spec in layer.param) if layer.param else ""
