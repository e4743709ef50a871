"""MILFrameLoss as a predictor of each verb's best frame and its score. Tensors start with the axes images x boxes."""

import math

import numpy as np

from ... import _native
from ..graph import FLOAT, Tensor
from .converter import CaffeLayer, UnexportableError, converts


def _in_any_box(log_probabilities: Tensor, boxes: int) -> Tensor:
    probability, *others = log_probabilities.op("Exp").split(boxes, axis=1)
    for other in others:
        probability += probability.affine(-1, 1) * other
    return probability


def _append(x: Tensor, value: float) -> Tensor:
    return x.op("Pad", [0, 0, 0, 0, 0, 1], value)


def _summarise_roles(scores: Tensor, sizes: list[int], boxes: int, marginals: bool) -> list[Tensor]:
    """Returns each role's log-sum-exp, the log probability of its best value, and that value.

    There are thousands of roles, so roles of similar size are padded to the same size and processed together.
    """
    counts, scores = np.array(sizes), _append(scores, -math.inf)
    starts, widths = np.cumsum(counts) - counts, 2 ** np.ceil(np.log2(counts)).astype(int)
    summaries = []
    for width in np.unique(widths):
        roles, positions = np.flatnonzero(widths == width)[:, None], np.arange(width)
        x = scores.op("Gather", np.where(positions < counts[roles], starts[roles] + positions, counts.sum()), axis=2)
        log_s = x.op("LogSoftmax", axis=3)
        ranked = _in_any_box(log_s, boxes) if marginals and boxes > 1 else x
        best = log_s.reduce("Max", [3], keep=False)
        value = ranked.op("ArgMax", axis=3, keepdims=0, select_last_index=int(marginals)).cast(FLOAT)
        summaries.append([x.reduce("Max", [3], keep=False) - best, best, value])
    order = np.argsort(np.argsort(widths, kind="stable"))
    joined = (scores.graph.op("Concat", *parts, axis=2) for parts in zip(*summaries, strict=True))
    return [summary.op("Gather", order, axis=2) for summary in joined]


@converts("MILFrameLoss")
def _frames(layer: CaffeLayer) -> list[Tensor]:
    (*roles, verb_scores), fields = layer.bottoms, layer.param.frame_loss_param
    verbs = _native.read_role_sizes(fields.structure, layer.file)
    sizes = [size for verb in verbs for size in verb]
    if not sizes:
        raise UnexportableError("its structure has no roles; use a Softmax")
    boxes, marginals = fields.bounding_boxes, fields.mode == 0
    widths = sizes if len(roles) == len(sizes) else [sum(sizes)]
    scores = layer.graph.op("Concat", *(x.reshape(-1, boxes, n) for x, n in zip(roles, widths, strict=True)), axis=2)
    log_sums, best, values = _summarise_roles(scores, sizes, boxes, marginals)

    counts = np.array([len(verb) for verb in verbs])[:, None]
    slots = np.arange(fields.maxlabels) - 1  # The first slot holds the verb.
    role_of_slot = np.where((slots >= 0) & (slots < counts), np.cumsum(counts)[:, None] - counts + slots, len(sizes))

    def by_verb(x: Tensor, padding: float) -> Tensor:
        return _append(x, padding).op("Gather", role_of_slot, axis=2)

    weights = verb_scores.reshape(-1, boxes, len(verbs)) + by_verb(log_sums, 0.0).reduce("Sum", [3], keep=False)
    log_q = weights.op("LogSoftmax", axis=2)
    frames = by_verb(values, -1.0) + np.outer(np.arange(len(verbs)) + 1.0, slots < 0)
    if marginals:
        frame_scores = _in_any_box(log_q, boxes)
    else:
        in_each_box = log_q + by_verb(best, 0.0).reduce("Sum", [3], keep=False)
        frame_scores = in_each_box.reduce("Max", [1])
        best_box = in_each_box.op("ArgMax", axis=1).unsqueeze(3).op("Tile", [1, 1, 1, fields.maxlabels])
        frames = frames.op("GatherElements", best_box, axis=1)
    return [top.reshape(0, 1, 1, -1) for top in (frames, frame_scores)]
