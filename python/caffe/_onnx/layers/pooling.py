"""Pooling over windows, pyramids and regions.

Runtimes disagree on what ONNX's ceil_mode means at the edges, so it is never used. Instead, the end of each axis gets
exactly the padding that gives Caffe's number of windows.
"""

from dataclasses import dataclass

import numpy as np

from ..._types import AnyArray, Message
from ..graph import FLOAT, INT64, Tensor
from .converter import CaffeLayer, UnexportableError, converts


@dataclass
class _Axis:
    cells: int
    windows: int
    kernel: int
    stride: int
    pad: int

    @property
    def nonempty_windows(self) -> int:
        """The number of windows that cover some of the input. Rounding up can add a window that covers none."""
        return min(self.windows, (self.cells + self.pad - 1) // self.stride + 1)

    @property
    def end_pad(self) -> int:
        return max((self.nonempty_windows - 1) * self.stride + self.kernel - self.pad - self.cells, 0)

    def divisors(self, fields: Message) -> AnyArray:
        """Returns each window's size for averaging. The part that lies beyond the padding never counts."""
        starts = np.arange(self.nonempty_windows) * self.stride - self.pad
        if fields.divisor == fields.ONE:
            return np.ones_like(starts)
        margin = 0 if fields.divisor == fields.CELLS_INSIDE else self.pad
        return np.subtract(np.minimum(starts + self.kernel, self.cells + margin), np.maximum(starts, -margin))


def _window(rows: _Axis, columns: _Axis) -> dict[str, list[int]]:
    return {
        "kernel_shape": [rows.kernel, columns.kernel],
        "strides": [rows.stride, columns.stride],
        "pads": [rows.pad, columns.pad, rows.end_pad, columns.end_pad],
    }


def _average(layer: CaffeLayer, x: Tensor, rows: _Axis, columns: _Axis) -> Tensor:
    fields = layer.param.pooling_param
    if rows.pad == columns.pad == 0 and fields.divisor != fields.ONE:
        return x.op("AveragePool", **_window(rows, columns))
    # OpenCV ignores count_include_pad, so the zeros are added beforehand.
    padded = x.op("Pad", [0, 0, rows.pad, columns.pad, 0, 0, rows.end_pad, columns.end_pad])
    means = padded.op("AveragePool", **_window(rows, columns) | {"pads": [0] * 4})
    factors = rows.kernel * columns.kernel / np.outer(rows.divisors(fields), columns.divisors(fields))
    return means if (factors == 1).all() else means * layer.constant("overhang", factors)


def _pool(
    layer: CaffeLayer, x: Tensor, fields: Message, rows: _Axis, columns: _Axis, with_mask: bool = False
) -> list[Tensor]:
    if fields.pool == fields.AVE:
        tops = [_average(layer, x, rows, columns)]
    elif fields.pool == fields.STOCHASTIC:
        if layer.is_training:
            raise UnexportableError("it picks cells at random; remove its `phase: TRAIN`")
        means, squares = (values.op("AveragePool", **_window(rows, columns)) for values in (x, x * x))
        tops = [(means > 0.0).where(squares / means, 0.0)]
    else:
        tops = layer.graph.multi_output_op(1 + with_mask, "MaxPool", x, **_window(rows, columns))
        if with_mask:  # ONNX's indices run through the whole batch, but Caffe's start again in each plane.
            tops[1] = tops[1].op("Mod", rows.cells * columns.cells).cast(FLOAT)
    empty = [rows.windows - rows.nonempty_windows, columns.windows - columns.nonempty_windows]
    if any(empty):
        pooling = layer.param.pooling_param
        is_lowest = pooling.pool == pooling.MAX and pooling.round_mode == pooling.FULL
        values = float(np.finfo(np.float32).min) if is_lowest else 0.0, -1.0
        tops = [top.op("Pad", [0] * 6 + empty, value) for top, value in zip(tops, values, strict=False)]
    return tops


@converts("Pooling")
def _pooling(layer: CaffeLayer) -> list[Tensor]:
    x, fields, with_mask = layer.x, layer.param.pooling_param, len(layer.top_shapes) == 2
    if fields.global_pooling and fields.pool != fields.STOCHASTIC and fields.divisor != fields.ONE and not with_mask:
        return [x.op("GlobalMaxPool" if fields.pool == fields.MAX else "GlobalAveragePool")]

    def along(axis: int, side: str) -> _Axis:
        def size(both: str, pair: str) -> int:
            if listed := getattr(fields, f"{both}s"):
                return int(listed[axis - 2])
            is_paired = fields.HasField(f"{pair}_h") or fields.HasField(f"{pair}_w")
            return int(getattr(fields, f"{pair}_{side}" if is_paired else both))

        kernel = x.static_size(axis) if fields.global_pooling else size("kernel_size", "kernel")
        pad = fields.total_pad // 2 if fields.HasField("total_pad") else size("pad", "pad")
        return _Axis(x.static_size(axis), layer.top_size(axis), kernel, size("stride", "stride"), pad)

    rows, columns = along(x.rank - 2, "h"), along(x.rank - 1, "w")
    if x.rank == 4:
        return _pool(layer, x, fields, rows, columns, with_mask)
    # A video is pooled over its frames first, and then as images.
    frames, pixels = along(2, ""), rows.cells * columns.cells
    [y] = _pool(layer, x.reshape(0, 0, 0, pixels), fields, frames, _Axis(pixels, pixels, 1, 1, 0))
    [y] = _pool(layer, y.reshape(0, -1, rows.cells, columns.cells), fields, rows, columns)
    return [y.reshape(0, -1, frames.windows, rows.windows, columns.windows)]


@converts("SPP")
def _pyramid(layer: CaffeLayer) -> Tensor:
    def into(bins: int, cells: int) -> _Axis:
        kernel = -(-cells // bins)
        return _Axis(cells, bins, kernel, kernel, (kernel * bins - cells + 1) // 2)

    x, fields = layer.x, layer.param.spp_param
    sides = [2**level for level in range(fields.pyramid_height)]
    levels = [_pool(layer, x, fields, into(bins, x.static_size(2)), into(bins, x.static_size(3)))[0] for bins in sides]
    return levels[0] if len(levels) == 1 else layer.graph.op("Concat", *(y.op("Flatten") for y in levels), axis=1)


@converts("ROIPooling")
def _roi_pooling(layer: CaffeLayer) -> Tensor:
    fields, boxes = layer.param.roi_pooling_param, layer.bottoms[1].reshape(-1, 5)
    grid = [fields.pooled_h, fields.pooled_w]
    return layer.x.op("MaxRoiPool", boxes, pooled_shape=grid, spatial_scale=float(fields.spatial_scale))


@converts("ROIAlign")
def _roi_align(layer: CaffeLayer) -> Tensor:
    fields = layer.param.roi_align_param
    images, corners = layer.bottoms[1].reshape(-1, 5).split([1, 4], axis=1)
    return layer.x.op(
        "RoiAlign",
        corners,
        images.reshape(-1).cast(INT64),
        output_height=fields.pooled_h,
        output_width=fields.pooled_w,
        spatial_scale=float(fields.spatial_scale),
        sampling_ratio=max(fields.sampling_ratio, 0),
        coordinate_transformation_mode="half_pixel" if fields.aligned else "output_half_pixel",
    )
