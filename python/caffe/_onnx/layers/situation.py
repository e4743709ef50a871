"""MILFrameLoss as a predictor: each verb's best frame, and its score. Tensors are images x boxes x ..."""

import math

import numpy as np

from ... import _native
from ..graph import FLOAT, Tensor
from .site import Site, UnexportableError, converts


def _in_any_box(log_probabilities: Tensor, boxes: int) -> Tensor:
    chance, *others = log_probabilities.op("Exp").split(boxes, axis=1)
    for other in others:
        chance += chance.affine(-1, 1) * other
    return chance


def _append(x: Tensor, value: float) -> Tensor:
    return x.op("Pad", [0, 0, 0, 0, 0, 1], value)


def _summarise_roles(scores: Tensor, sizes: list[int], boxes: int, marginals: bool) -> list[Tensor]:
    """Each role's log sum of exponentials, the log probability of its best value, and that value.

    There are thousands of roles, so those of about the same size are padded to one, and treated together.
    """
    counts, scores = np.array(sizes), _append(scores, -math.inf)
    starts, widths = np.cumsum(counts) - counts, 2 ** np.ceil(np.log2(counts)).astype(int)
    summaries = []
    for width in np.unique(widths):
        roles, places = np.flatnonzero(widths == width)[:, None], np.arange(width)
        x = scores.op("Gather", np.where(places < counts[roles], starts[roles] + places, counts.sum()), axis=2)
        log_s = x.op("LogSoftmax", axis=3)
        ranked = _in_any_box(log_s, boxes) if marginals and boxes > 1 else x
        best = log_s.reduce("Max", [3], keep=False)
        value = ranked.op("ArgMax", axis=3, keepdims=0, select_last_index=int(marginals)).cast(FLOAT)
        summaries.append([x.reduce("Max", [3], keep=False) - best, best, value])
    order = np.argsort(np.argsort(widths, kind="stable"))
    joined = (scores.graph.op("Concat", *parts, axis=2) for parts in zip(*summaries, strict=True))
    return [summary.op("Gather", order, axis=2) for summary in joined]


@converts("MILFrameLoss")
def _frames(site: Site) -> list[Tensor]:
    (*roles, verb_scores), fields = site.bottoms, site.param.frame_loss_param
    verbs = _native.read_role_sizes(fields.structure, site.file)
    sizes = [size for verb in verbs for size in verb]
    if not sizes:
        raise UnexportableError("its structure has no roles; use a Softmax")
    boxes, marginals = fields.bounding_boxes, fields.mode == 0
    widths = sizes if len(roles) == len(sizes) else [sum(sizes)]
    scores = site.graph.op("Concat", *(x.reshape(-1, boxes, n) for x, n in zip(roles, widths, strict=True)), axis=2)
    log_sums, best, values = _summarise_roles(scores, sizes, boxes, marginals)

    counts = np.array([len(verb) for verb in verbs])[:, None]
    slots = np.arange(fields.maxlabels) - 1  # The first is the verb's own.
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
