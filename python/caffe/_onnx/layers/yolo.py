"""YOLO's heads. For each anchor, their channels hold x, y, width, height, objectness and the classes."""

import numpy as np

from ..graph import Tensor
from .converter import CaffeLayer, converts
from .detection import corners_around
from .nms import NmsOptions, detections, suppress


def _by_anchor(x: Tensor, classes: int) -> Tensor:
    return x.reshape(0, x.static_size(1) // (5 + classes), 5 + classes, x.static_size(2) * x.static_size(3))


@converts("Region")
def _region(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.region_param
    centres, sizes, objectness, classes = _by_anchor(x, fields.classes).split([2, 2, 1, fields.classes], axis=2)
    classes = classes.op("Softmax", axis=2) if fields.softmax else classes
    return centres.op("Sigmoid").op("Concat", sizes, objectness.op("Sigmoid"), classes, axis=2).reshape(0, *x.sizes(1))


@converts("Yolo")
def _yolo(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.yolo_param
    centres, sizes, scores = _by_anchor(x, fields.classes).split([2, 2, 1 + fields.classes], axis=2)
    if not fields.new_coords:
        centres, scores = centres.op("Sigmoid"), scores.op("Sigmoid")
    centres = centres.affine(fields.scale_x_y, (1 - fields.scale_x_y) / 2)
    return centres.op("Concat", sizes, scores, axis=2).reshape(0, *x.sizes(1))


@converts("YoloBoxes")
def _yolo_boxes(layer: CaffeLayer) -> list[Tensor]:
    x, is_region = layer.x, layer.param.HasField("region_param")
    fields = layer.param.region_param if is_region else layer.param.yolo_param
    grid = np.array([x.static_size(3), x.static_size(2)], np.float32)
    anchors = np.array(fields.anchors, np.float32).reshape(-1, 1, 2)
    if not is_region and fields.mask:
        anchors = anchors[list(fields.mask)]
    unit = layer.bottoms[-1]  # A Region measures anchors in its own cells, and a Yolo in the pixels of the net's input.
    cells = np.stack(np.meshgrid(np.arange(grid[0]), np.arange(grid[1])), axis=-1).reshape(-1, 2)

    entries = _by_anchor(x, fields.classes).transpose(0, 1, 3, 2)
    centres, sizes, objectness, classes = entries.split([2, 2, 1, fields.classes], axis=3)
    factors = sizes * sizes * 4.0 if not is_region and fields.new_coords else sizes.op("Exp")
    boxes = corners_around((centres + cells) / grid, factors * (anchors / (unit.static_size(3), unit.static_size(2))))
    return [boxes.reshape(0, -1, 4), (objectness * classes).reshape(0, -1, fields.classes)]


@converts("YoloDetectionOutput")
def _yolo_detection_output(layer: CaffeLayer) -> Tensor:
    (boxes, scores), fields = layer.bottoms, layer.param.detection_output_param
    use = layer.param.yolo_param.detection
    options = NmsOptions(
        fields.nms_param.nms_threshold,
        score_threshold=fields.confidence_threshold,
        distance_power=use.beta_nms if use.overlap == use.DIOU else None,
    )
    return detections(*suppress(scores.transpose(0, 2, 1), boxes, options))
