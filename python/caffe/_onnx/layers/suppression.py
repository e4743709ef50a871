"""From every candidate's box and scores to those that a detector keeps.

Each class of each image has a list of candidates. One that drops out keeps its place, with a score of minus infinity.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..graph import BOOL, FLOAT, INT64, Tensor

NO_SCORE = -math.inf


@dataclass
class Rule:
    most_overlap: float
    least_score: float = NO_SCORE  # A candidate has to be above it.
    most_ranked: int | None = None  # In each list, before suppression.
    eta: float = 1  # Each box that is kept multiplies a `most_overlap` above 0.5 by this.
    distance_power: float | None = None  # For DIoU instead of IoU.
    margin: float = 0  # Added to each width and height: 1 where corners name pixels.


def _rank(scores: Tensor, rule: Rule) -> list[Tensor]:
    """The scores and indices of the candidates, best first. The lists are cut to the longest's length."""
    admitted = scores > (math.inf if rule.most_ranked == 0 else float(rule.least_score))
    longest = admitted.cast(INT64).reduce("Sum", [2]).reduce("Max", [0, 1, 2]).reshape(1)
    length = (longest.op("Min", rule.most_ranked) if rule.most_ranked else longest).op("Max", 1)
    return scores.graph.many(2, "TopK", admitted.where(scores, NO_SCORE), length, axis=2)


def _suppress_by_operator(scores: Tensor, low: Tensor, high: Tensor, rule: Rule) -> Tensor:
    lists = scores.unsqueeze(1)
    boxes = low.op("Concat", high.op("Max", low), axis=2)  # A reversed box overlaps none. ONNX would turn it round.
    limits = [2**31 - 1], np.array([min(rule.most_overlap, 1.0)]), np.array([np.finfo(np.float32).min])
    kept = boxes.op("NonMaxSuppression", lists, *limits)
    return scores.graph.full(lists.op("Shape"), NO_SCORE).op("ScatterND", kept, lists.op("GatherND", kept))


def _overlap(one: list[Tensor], other: list[Tensor], rule: Rule) -> Tensor:
    """Of boxes as x1, y1, x2 and y2."""

    def area(x1: Tensor, y1: Tensor, x2: Tensor, y2: Tensor) -> Tensor:
        return (x2 - x1).op("Relu") * (y2 - y1).op("Relu")

    def combine(of_low: str, of_high: str) -> list[Tensor]:
        return [a.op(of_low if i < 2 else of_high, b) for i, (a, b) in enumerate(zip(one, other, strict=True))]

    shared = area(*combine("Max", "Min"))
    iou = (shared > 0.0).where(shared / (area(*one) + area(*other) - shared), 0.0)
    if rule.distance_power is None:
        return iou
    hull = combine("Min", "Max")
    width, height = (hull[i + 2] - hull[i] for i in (0, 1))
    dx, dy = ((one[i] + one[i + 2]) * 0.5 - (other[i] + other[i + 2]) * 0.5 for i in (0, 1))
    diagonal = width * width + height * height
    return iou - (diagonal > 0.0).where(((dx * dx + dy * dy) / diagonal).op("Pow", float(rule.distance_power)), 0.0)


def _suppress_in_loop(scores: Tensor, low: Tensor, high: Tensor, rule: Rule) -> Tensor:
    """For the rules that ONNX's operator lacks. Each round keeps the first candidate that is waiting in each list."""
    graph, shape = scores.graph, scores.op("Shape")
    corners = [part.op("Squeeze", [2]) for pair in (low, high) for part in pair.split(2, axis=2)]
    places = graph.op("Range", 0, shape.op("Gather", 1), 1)
    with graph.body(INT64, BOOL, BOOL, FLOAT, FLOAT, FLOAT) as body:
        _, _, waiting, kept, worst, limit = body.inputs
        first = waiting.cast(FLOAT).op("ArgMax", axis=1)
        chosen = waiting & places.op("Equal", first)
        box = [corner.op("GatherElements", first, axis=1) for corner in corners]
        worst = worst.op("Max", _overlap(box, corners, rule))
        limit = (limit > 0.5).where(limit * float(rule.eta), limit)
        waiting = waiting & ~chosen & (limit >= worst)
        goes_on = waiting.cast(FLOAT).reduce("Max", [0, 1], keep=False) > 0.0
        body.outputs = {goes_on: BOOL, waiting: BOOL, chosen.where(scores, kept): FLOAT, worst: FLOAT, limit: FLOAT}
    nothing, at_once = graph.full(shape, NO_SCORE), graph.constant(1).cast(BOOL)
    starts = scores > NO_SCORE, nothing, nothing, float(rule.most_overlap)
    return graph.many(4, "Loop", None, at_once, *starts, body=body)[1]


def suppress(scores: Tensor, boxes: Tensor, rule: Rule, boxes_by_class: bool = False) -> tuple[Tensor, Tensor]:
    """Takes scores as images x classes x candidates, and boxes as images (x classes) x candidates x 4.

    Returns both by image, class and rank.
    """
    scores, indices = _rank(scores, rule)
    boxes = boxes.op("GatherND", indices.unsqueeze(3), batch_dims=1 + boxes_by_class)
    length = scores.op("Shape", start=2)
    low, high = boxes.reshape(-1, length, 4).split(2, axis=2)
    is_plain = rule.distance_power is None and (rule.eta == 1 or rule.most_overlap <= 0.5) and rule.most_overlap >= 0
    method = _suppress_by_operator if is_plain else _suppress_in_loop
    kept = method(scores.reshape(-1, length), low, high.affine(1, rule.margin), rule)
    return kept.op("Reshape", scores.op("Shape")), boxes


def keep_best(scores: Tensor, most: int) -> Tensor:
    """Of each image, over all its classes."""
    graph, flat = scores.graph, scores.op("Flatten")
    rest = graph.full(flat.op("Shape"), NO_SCORE)
    if most > 0:
        best, places = graph.many(2, "TopK", flat, flat.op("Shape", start=1).op("Min", most), axis=1)
        rest = rest.op("ScatterElements", places, best, axis=1)
    return rest.op("Reshape", scores.op("Shape"))


def survivors(scores: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A row for each: its image and class, its score, and its corners."""
    places = (scores > NO_SCORE).op("NonZero").transpose(1, 0)
    lists = places.cut([0], [2], [1]).cast(FLOAT)
    return lists, scores.op("GatherND", places).unsqueeze(1), boxes.op("GatherND", places)


def detections(scores: Tensor, boxes: Tensor) -> Tensor:
    """As DetectionOutput gives them. If there are none at all, row i is i and six -1."""
    graph = scores.graph
    rows = graph.op("Concat", *survivors(scores, boxes), axis=1)
    count = rows.op("Shape", end=1).op("Equal", 0).where(scores.op("Shape", end=1), 0)
    images = graph.op("Range", 0, count.reshape(), 1).cast(FLOAT).unsqueeze(1)
    blanks = images * np.eye(1, 7) + (np.eye(1, 7) - 1)
    return rows.op("Concat", blanks, axis=0).unsqueeze(0, 1)
