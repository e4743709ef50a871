"""YOLO's heads. For each anchor, their channels hold x, y, width, height, objectness and the classes."""

import numpy as np

from ..graph import Tensor
from .converter import CaffeLayer, converts
from .detection import corners_around
from .nms import NmsOptions, detections, suppress


def _by_anchor(x: Tensor, classes: int, gaussian: bool = False) -> Tensor:
    entries = (9 if gaussian else 5) + classes
    return x.reshape(0, x.static_size(1) // entries, entries, x.static_size(2) * x.static_size(3))


@converts("Region")
def _region(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.region_param
    centres, sizes, objectness, classes = _by_anchor(x, fields.classes).split([2, 2, 1, fields.classes], axis=2)
    classes = classes.op("Softmax", axis=2) if fields.softmax else classes
    return centres.op("Sigmoid").op("Concat", sizes, objectness.op("Sigmoid"), classes, axis=2).reshape(0, *x.sizes(1))


@converts("Yolo")
def _yolo(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.yolo_param
    if fields.gaussian:  # An uncertainty follows each of x, y, width and height.
        parts = _by_anchor(x, fields.classes, gaussian=True).split([1] * 7 + [2 + fields.classes], axis=2)
        parts = [part if i in (4, 6) else part.op("Sigmoid") for i, part in enumerate(parts)]
        for i in (0, 2):
            parts[i] = parts[i].affine(fields.scale_x_y, (1 - fields.scale_x_y) / 2)
        return layer.graph.op("Concat", *parts, axis=2).reshape(0, *x.sizes(1))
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

    gaussian = not is_region and fields.gaussian
    entries = _by_anchor(x, fields.classes, gaussian).transpose(0, 1, 3, 2)
    place, confidence, classes = entries.split([8 if gaussian else 4, 1, fields.classes], axis=3)
    if gaussian:
        uncertainty = place.op("Gather", np.arange(1, 8, 2), axis=3).reduce("Mean", [3])
        place, confidence = place.op("Gather", np.arange(0, 8, 2), axis=3), confidence * uncertainty.affine(-1, 1)
    offsets, sizes = place.split([2, 2], axis=3)
    factors = sizes * sizes * 4.0 if not is_region and fields.new_coords else sizes.op("Exp")
    centres, sizes = (offsets + cells) / grid, factors * (anchors / (unit.static_size(3), unit.static_size(2)))
    if not is_region and fields.yolo_point != fields.CENTER:
        centres += sizes.affine(0.5 if fields.yolo_point == fields.LEFT_TOP else -0.5)
    return [corners_around(centres, sizes).reshape(0, -1, 4), (confidence * classes).reshape(0, -1, fields.classes)]


def _parts_of_cells(layer: CaffeLayer) -> list[Tensor]:
    """Cuts the head of YOLOv1 into its classes, confidences and boxes."""
    fields = layer.param.yolo_v1_param
    return layer.x.op("Flatten").split(
        [fields.side**2 * n for n in (fields.classes, fields.num, 4 * fields.num)], axis=1
    )


@converts("YoloV1")
def _yolo_v1(layer: CaffeLayer) -> Tensor:
    fields = layer.param.yolo_v1_param
    if not fields.softmax:
        return layer.x
    classes, *rest = _parts_of_cells(layer)
    classes = classes.reshape(0, -1, fields.classes).op("Softmax", axis=2).reshape(0, -1)
    return classes.op("Concat", *rest, axis=1).reshape(0, *layer.x.sizes(1))


@converts("YoloV1Boxes")
def _yolo_v1_boxes(layer: CaffeLayer) -> list[Tensor]:
    fields = layer.param.yolo_v1_param
    classes, confidences, boxes = _parts_of_cells(layer)
    cells = np.stack(np.meshgrid(*[np.arange(fields.side, dtype=np.float32)] * 2), axis=-1).reshape(-1, 1, 2)
    offsets, sizes = boxes.reshape(0, -1, fields.num, 4).split([2, 2], axis=3)
    corners = corners_around((offsets + cells) / float(fields.side), sizes * sizes if fields.sqrt else sizes)
    scores = confidences.reshape(0, -1, fields.num, 1) * classes.reshape(0, -1, 1, fields.classes)
    return [corners.reshape(0, -1, 4), scores.reshape(0, -1, fields.classes)]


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
