"""Pooling and resizing."""

from collections.abc import Sequence

from .products import pads_of
from .step import Step, UnimportableError, Value, converts


def _pair(both: str, each: str, sizes: Sequence[int], default: int | None = None) -> dict[str, int]:
    if sizes[0] != sizes[1]:
        return {f"{each}_h": sizes[0], f"{each}_w": sizes[1]}
    return {} if sizes[0] == default else {both: sizes[0]}


@converts("MaxPool", "AveragePool")
def _pooling(step: Step) -> Value:
    kernel = list(step.attribute("kernel_shape"))
    if len(kernel) > 2 or any(gap != 1 for gap in step.attribute("dilations", [])) or any(step.node.outputs[1:]):
        raise UnimportableError("it has to pool over one or two axes, without dilation or indices")
    strides = list(step.attribute("strides", [1] * len(kernel)))
    pads = pads_of(step, kernel, strides)
    begins, ends, x, shape = pads[: len(kernel)], pads[len(kernel) :], step.x, step.shape
    if len(kernel) == 1:
        kernel, strides, begins, ends = [*kernel, 1], [*strides, 1], [*begins, 0], [*ends, 0]
        x, shape = step.reshape(x, (*x.shape, 1)), (*shape, 1)

    is_mean = step.node.operator == "AveragePool"
    fields: dict[str, object] = {"pool": "AVE" if is_mean else "MAX"}
    if is_mean and any(pads) and not step.attribute("count_include_pad"):
        fields["divisor"] = "CELLS_INSIDE"
    fields.update(**_pair("kernel_size", "kernel", kernel), **_pair("stride", "stride", strides, 1))
    rooms = [cells + 2 * pad - size for cells, pad, size in zip(x.shape[2:], begins, kernel, strict=True)]
    floors = tuple(room // stride + 1 for room, stride in zip(rooms, strides, strict=True))
    if begins[0] == begins[1] and ends == [begins[0] + 1] * 2 and not step.attribute("ceil_mode"):
        fields["total_pad"] = begins[0] + ends[0]
    else:
        fields |= _pair("pad", "pad", begins, 0)
        fields["round_mode"] = "FLOOR" if floors == shape[2:] and not step.attribute("ceil_mode") else None
    return step.reshape(step.giving(shape, "Pooling", x, pooling_param=fields), step.shape)


@converts("Resize", "Upsample")
def _resize(step: Step) -> Value:
    x, shape, mode = step.x, step.shape, step.attribute("mode", "nearest")
    if x.shape == shape:
        return x
    if x.rank != 4 or x.shape[:2] != shape[:2] or step.attribute("antialias"):
        raise UnimportableError("it has to resize the rows and columns of images, without antialiasing")
    is_old = step.source.opset < 11
    grid = step.attribute("coordinate_transformation_mode", "asymmetric" if is_old else "half_pixel")
    rounding = step.attribute("nearest_mode", "floor" if is_old else "round_prefer_floor")
    is_centred = grid in ("half_pixel", "pytorch_half_pixel")
    repeats = (grid, rounding) == ("asymmetric", "floor") or (is_centred and rounding.startswith("round"))
    if mode == "nearest" and repeats and not (shape[2] % x.shape[2] or shape[3] % x.shape[3]):
        fields = _pair("scale", "scale", [shape[2] // x.shape[2], shape[3] // x.shape[3]])
        return step.giving(shape, "Upsample", x, upsample_param=fields)
    size = {"height": shape[2], "width": shape[3]}
    if mode == "linear" and grid == "align_corners":
        return step.giving(shape, "Interp", x, interp_param=size)
    if mode == "linear" and grid == "asymmetric":
        return step.giving(
            shape, "MaskResize", x, mask_resize_param={"output_height": shape[2], "output_width": shape[3]}
        )
    if mode == "linear" and is_centred:
        return step.giving(shape, "Resample", x, resample_param=size | {"antialias": False})
    raise UnimportableError(f'no layer resizes {x.shape[2:]} to {shape[2:]} in the modes "{mode}" and "{grid}"')
