"""Non-maximum suppression (NMS), and the other steps that choose which candidates a detector keeps.

Each class of each image has a list of candidates. A rejected candidate stays in its list, with a score of NO_SCORE.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..graph import BOOL, FLOAT, INT64, Tensor

NO_SCORE = -math.inf


@dataclass
class NmsOptions:
    iou_threshold: float
    score_threshold: float = NO_SCORE  # A candidate has to score more than this.
    top_k: int | None = None  # Only this many candidates of each list take part in NMS.
    eta: float = 1  # Each box that is kept multiplies an `iou_threshold` above 0.5 by this.
    distance_power: float | None = None  # If this is set, boxes are compared by DIoU with this exponent.
    margin: float = 0  # This is added to each width and height. It is 1 if the corners are inclusive pixel indices.


def _rank(scores: Tensor, options: NmsOptions) -> list[Tensor]:
    """Returns the scores and indices of the candidates, best first. Every list gets the length of the longest one."""
    admitted = scores > (math.inf if options.top_k == 0 else float(options.score_threshold))
    longest = admitted.cast(INT64).reduce("Sum", [2]).reduce("Max", [0, 1, 2]).reshape(1)
    length = (longest.op("Min", options.top_k) if options.top_k else longest).op("Max", 1)
    return scores.graph.multi_output_op(2, "TopK", admitted.where(scores, NO_SCORE), length, axis=2)


def suppress_in_order(lists: Tensor, low: Tensor, high: Tensor, options: NmsOptions) -> Tensor:
    """Does plain NMS on scores of images x classes x candidates, whose classes share the boxes. Nothing moves."""
    # A box with reversed corners overlaps no other, but ONNX would swap its corners, so it is made empty.
    boxes = low.op("Concat", high.op("Max", low), axis=2)
    limits = [2**31 - 1], np.array([min(options.iou_threshold, 1.0)]), np.array([np.finfo(np.float32).min])
    kept = boxes.op("NonMaxSuppression", lists, *limits)
    return lists.graph.full(lists.op("Shape"), NO_SCORE).op("ScatterND", kept, lists.op("GatherND", kept))


def _suppress_by_operator(scores: Tensor, low: Tensor, high: Tensor, options: NmsOptions) -> Tensor:
    return suppress_in_order(scores.unsqueeze(1), low, high, options)


def _overlap(one: list[Tensor], other: list[Tensor], options: NmsOptions) -> Tensor:
    """Returns the IoU or the DIoU of two sets of boxes, each given as x1, y1, x2 and y2."""

    def area(x1: Tensor, y1: Tensor, x2: Tensor, y2: Tensor) -> Tensor:
        return (x2 - x1).op("Relu") * (y2 - y1).op("Relu")

    def combine(low_operator: str, high_operator: str) -> list[Tensor]:
        return [
            a.op(low_operator if i < 2 else high_operator, b) for i, (a, b) in enumerate(zip(one, other, strict=True))
        ]

    intersection = area(*combine("Max", "Min"))
    iou = (intersection > 0.0).where(intersection / (area(*one) + area(*other) - intersection), 0.0)
    if options.distance_power is None:
        return iou
    enclosing = combine("Min", "Max")
    width, height = (enclosing[i + 2] - enclosing[i] for i in (0, 1))
    dx, dy = ((one[i] + one[i + 2]) * 0.5 - (other[i] + other[i + 2]) * 0.5 for i in (0, 1))
    diagonal = width * width + height * height
    return iou - (diagonal > 0.0).where(((dx * dx + dy * dy) / diagonal).op("Pow", float(options.distance_power)), 0.0)


def _suppress_in_loop(scores: Tensor, low: Tensor, high: Tensor, options: NmsOptions) -> Tensor:
    """Does NMS with the options that ONNX's operator lacks. Each iteration keeps the best waiting box of each list."""
    graph, shape = scores.graph, scores.op("Shape")
    corners = [part.op("Squeeze", [2]) for pair in (low, high) for part in pair.split(2, axis=2)]
    positions = graph.op("Range", 0, shape.op("Gather", 1), 1)
    with graph.body(INT64, BOOL, BOOL, FLOAT, FLOAT, FLOAT) as body:
        _, _, waiting, kept, max_overlap, limit = body.inputs
        first = waiting.cast(FLOAT).op("ArgMax", axis=1)
        chosen = waiting & positions.op("Equal", first)
        box = [corner.op("GatherElements", first, axis=1) for corner in corners]
        max_overlap = max_overlap.op("Max", _overlap(box, corners, options))
        limit = (limit > 0.5).where(limit * float(options.eta), limit)
        waiting = waiting & ~chosen & (limit >= max_overlap)
        any_waiting = waiting.cast(FLOAT).reduce("Max", [0, 1], keep=False) > 0.0
        body.outputs = {
            any_waiting: BOOL,
            waiting: BOOL,
            chosen.where(scores, kept): FLOAT,
            max_overlap: FLOAT,
            limit: FLOAT,
        }
    nothing, true = graph.full(shape, NO_SCORE), graph.constant(1).cast(BOOL)
    starts = scores > NO_SCORE, nothing, nothing, float(options.iou_threshold)
    return graph.multi_output_op(4, "Loop", None, true, *starts, body=body)[1]


def suppress(scores: Tensor, boxes: Tensor, options: NmsOptions, boxes_by_class: bool = False) -> tuple[Tensor, Tensor]:
    """Does NMS on scores of images x classes x candidates, and boxes of images (x classes) x candidates x 4.

    Returns the scores and the boxes, both indexed by image, class and rank.
    """
    scores, indices = _rank(scores, options)
    boxes = boxes.op("GatherND", indices.unsqueeze(3), batch_dims=1 + boxes_by_class)
    length = scores.op("Shape", start=2)
    low, high = boxes.reshape(-1, length, 4).split(2, axis=2)
    is_plain = (
        options.distance_power is None
        and (options.eta == 1 or options.iou_threshold <= 0.5)
        and options.iou_threshold >= 0
    )
    method = _suppress_by_operator if is_plain else _suppress_in_loop
    kept = method(scores.reshape(-1, length), low, high.affine(1, options.margin), options)
    return kept.op("Reshape", scores.op("Shape")), boxes


def keep_best(scores: Tensor, count: int) -> Tensor:
    """Keeps the `count` best candidates of each image, over all its classes."""
    graph, flat = scores.graph, scores.op("Flatten")
    rest = graph.full(flat.op("Shape"), NO_SCORE)
    if count > 0:
        best, positions = graph.multi_output_op(2, "TopK", flat, flat.op("Shape", start=1).op("Min", count), axis=1)
        rest = rest.op("ScatterElements", positions, best, axis=1)
    return rest.op("Reshape", scores.op("Shape"))


def survivors(scores: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the image and class, the score and the corners of the kept candidates, with a row for each candidate."""
    positions = (scores > NO_SCORE).op("NonZero").transpose(1, 0)
    lists = positions.slice([0], [2], [1]).cast(FLOAT)
    return lists, scores.op("GatherND", positions).unsqueeze(1), boxes.op("GatherND", positions)


def detections(scores: Tensor, boxes: Tensor) -> Tensor:
    """Returns rows as DetectionOutput does. If there is no detection at all, image i gets a row of i and six -1."""
    graph = scores.graph
    rows = graph.op("Concat", *survivors(scores, boxes), axis=1)
    count = rows.op("Shape", end=1).op("Equal", 0).where(scores.op("Shape", end=1), 0)
    images = graph.op("Range", 0, count.reshape(), 1).cast(FLOAT).unsqueeze(1)
    blanks = images * np.eye(1, 7) + (np.eye(1, 7) - 1)
    return rows.op("Concat", blanks, axis=0).unsqueeze(0, 1)
