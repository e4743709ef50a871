"""Maps positions in one top of a NetSpec to positions in another, for cropping in fully convolutional nets.

A map `(axis, a, b)` says that position x, along each axis after `axis`, becomes a x + b. `a` and `b` are numbers, or
have one for each of those axes. An `axis` of None is compatible with any axis.
"""

from typing import Any, TypeAlias

import numpy as np

from ._types import AnyArray
from .net_spec import Function, Top, layers

Map: TypeAlias = tuple[int | None, Any, Any]

_IDENTITY: Map = (None, 1, 0)
PASS_THROUGH_LAYERS = [
    *("AbsVal", "BatchNorm", "Bias", "BNLL", "Clip", "Dropout", "Eltwise", "ELU", "Exp", "Log", "LRN", "MVN"),
    *("Power", "PReLU", "ReLU", "Scale", "Sigmoid", "Split", "Swish", "TanH", "Threshold"),
]


class UndefinedMapException(Exception):  # noqa: N818
    """The layer does not move positions by a linear map."""


class AxisMismatchException(Exception):  # noqa: N818
    """Two maps disagree on where the spatial axes start."""


class CropError(ValueError, AssertionError):
    """No crop lines two tops up. Scripts for Caffe catch that as an AssertionError."""


def conv_params(fn: Function) -> tuple[int, AnyArray, AnyArray, AnyArray]:
    """Returns the axis, stride, dilated kernel size and padding of a convolution or pooling layer."""
    settings = fn.params | fn.params.get("convolution_param", {}) | fn.params.get("pooling_param", {})

    def sizes(field: str, prefix: str, default: int | None) -> AnyArray:
        if f"{prefix}_h" in settings or f"{prefix}_w" in settings:
            return np.array([settings.get(f"{prefix}_{side}", default) for side in "hw"])
        if field not in settings and default is None:
            raise UndefinedMapException(f"{fn.type_name} has no {field}")
        return np.array(settings.get(field, default), ndmin=1)

    kernel = sizes("dilation", "dilation", 1) * (sizes("kernel_size", "kernel", None) - 1) + 1
    return settings.get("axis", 1), sizes("stride", "stride", 1), kernel, sizes("pad", "pad", 0)


def crop_params(fn: Function) -> tuple[int, AnyArray]:
    """Returns the first axis that a Crop layer crops, and its offsets."""
    settings = fn.params | fn.params.get("crop_param", {})
    return settings.get("axis", 2), np.array(settings.get("offset", 0), ndmin=1)


def coord_map(fn: Function) -> Map:
    """Returns the map from a layer's bottom to its top."""
    if fn.type_name in PASS_THROUGH_LAYERS:
        return _IDENTITY
    if fn.type_name == "Crop":
        axis, offset = crop_params(fn)
        return axis - 1, 1, -offset
    if fn.type_name not in ("Convolution", "Deconvolution", "Im2col", "Pooling"):
        raise UndefinedMapException(f"{fn.type_name} has no map of positions")
    axis, stride, kernel, pad = conv_params(fn)
    window_centres: Map = (axis, stride, (kernel - 1) / 2 - pad)
    return window_centres if fn.type_name == "Deconvolution" else inverse(window_centres)


def compose(base_map: Map, next_map: Map) -> Map:
    """Returns the map that applies `next_map` first, and then `base_map`."""
    (outer_axis, outer_a, outer_b), (inner_axis, inner_a, inner_b) = base_map, next_map
    if None not in (outer_axis, inner_axis) and outer_axis != inner_axis:
        raise AxisMismatchException(f"one map starts after axis {outer_axis}, and the other after {inner_axis}")
    return inner_axis if outer_axis is None else outer_axis, outer_a * inner_a, outer_a * inner_b + outer_b


def inverse(coord_map: Map) -> Map:
    axis, a, b = coord_map
    return axis, 1 / a, -b / a


def _maps_to(top: Top) -> dict[Top, Map]:
    """Returns the map to this top from itself and from each of its ancestors, the nearest first."""
    maps = {top: _IDENTITY}
    reached = [top]
    for later in reached:
        try:
            through = compose(maps[later], coord_map(later.fn))
        except UndefinedMapException:
            continue
        # A Crop's second bottom gives only the size.
        for bottom in later.fn.inputs[:1] if later.fn.type_name == "Crop" else later.fn.inputs:
            if bottom not in maps:
                maps[bottom] = through
                reached.append(bottom)
    return maps


def coord_map_from_to(top_from: Top, top_to: Top) -> Map:
    """Returns the map between two tops that have an ancestor in common."""
    from_maps = _maps_to(top_from)
    for ancestor, to_map in _maps_to(top_to).items():
        if ancestor in from_maps:
            return compose(to_map, inverse(from_maps[ancestor]))
    raise RuntimeError("the two tops have no common ancestor that only spatial layers separate them from")


def crop(top_from: Top, top_to: Top) -> Top:
    """Adds a Crop layer that cuts `top_from` so that it lines up with `top_to`."""
    axis, a, b = coord_map_from_to(top_from, top_to)
    offsets = np.array(-b, ndmin=1)
    if not np.allclose(a, 1):
        raise CropError(f"the tops differ in scale by a factor of {a}, which cropping cannot mend")
    if (offsets < 0).any() or not np.allclose(offsets, offsets.round()):
        raise CropError(f"the tops are {offsets} apart; pad the first so that this is a whole number, 0 or more")
    settings = {"axis": 2 if axis is None else axis + 1, "offset": offsets.round().astype(int).tolist()}
    cropped: Top = layers.Crop(top_from, top_to, crop_param=settings)
    return cropped
