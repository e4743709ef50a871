"""Rewrites groups of nodes into single ones, which stand for our layers."""

from collections import defaultdict
from typing import Any

from .activations import recognize_activations
from .source import Node, Source, needed_for


def sliced_range(source: Source, node: Node) -> dict[int, range]:
    """Returns what a Slice takes of each axis that it shortens."""
    shape = source.values[node.inputs[0]].shape
    given: list[Any] = [source.values[name].tolist() if name else None for name in node.inputs[1:]] + [None] * 4
    starts, ends, axes, steps = (
        node.attributes.get(key, given[i]) for i, key in enumerate(("starts", "ends", "axes", "steps"))
    )
    parts = zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True)
    ranges = {axis % len(shape): range(shape[axis])[start:end:step] for axis, start, end, step in parts}
    return {axis: part for axis, part in ranges.items() if part != range(shape[axis])}


def reduced_axes(source: Source, node: Node) -> list[int]:
    rank = source.values[node.inputs[0]].ndim
    axes = source.values[node.inputs[1]].tolist() if any(node.inputs[1:]) else node.attributes.get("axes")
    if not axes and not node.attributes.get("noop_with_empty_axes"):
        return list(range(rank))
    return sorted(axis % rank for axis in axes or [])


class _Rewriter:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.producers = {name: node for node in source.nodes for name in node.outputs}

    def producer(self, node: Node | None, *operators: str, position: int = 0) -> Node | None:
        found = self.producers.get(node.inputs[position]) if node else None
        return found if found and found.operator in operators else None

    def scalar(self, name: str) -> float | None:
        value = self.source.values[name]
        return float(value.item()) if self.source.is_constant(name) and value.size == 1 else None

    def shuffle(self, node: Node) -> None:
        """Channels are folded into a matrix, which is transposed and unfolded."""
        transpose = self.producer(node, "Transpose")
        if not transpose or not (fold := self.producer(transpose, "Reshape")):
            return
        before, folded, after = (
            self.source.values[name].shape for name in (*fold.inputs[:1], *fold.outputs, *node.outputs)
        )
        swaps_channels = transpose.attributes.get("perm") == [0, 2, 1, *range(3, len(folded))]
        if swaps_channels and before == after and before[:2] == (folded[0], folded[1] * folded[2]):
            node.operator, node.inputs, node.attributes = "ShuffleChannel", fold.inputs[:1], {"group": folded[1]}

    def layer_norm(self, node: Node) -> None:
        """With d = x - mean(x), it is d / sqrt(mean(d^2) + eps)."""
        centred = self.producer(node, "Sub")
        mean = self.producer(centred, "ReduceMean", position=1)
        guarded = self.producer(self.producer(node, "Sqrt", position=1), "Add")
        variance = self.producer(guarded, "ReduceMean")
        square = self.producer(variance, "Pow", "Mul")
        if not (centred and mean and guarded and variance and square) or mean.inputs[0] != centred.inputs[0]:
            return
        base = self.producer(square, "Sub")
        is_square = self.scalar(square.inputs[1]) == 2 if square.operator == "Pow" else len({*square.inputs}) == 1
        axes, eps = reduced_axes(self.source, mean), self.scalar(guarded.inputs[1])
        keeps_axes = all(each.attributes.get("keepdims", 1) for each in (mean, variance))
        is_alike = base and base.inputs == centred.inputs and axes == reduced_axes(self.source, variance)
        if is_square and is_alike and keeps_axes and len(axes) == 1 and eps is not None:
            node.operator, node.inputs, node.attributes = (
                "LayerNorm",
                mean.inputs[:1],
                {"axis": axes[0], "epsilon": eps},
            )

    def padded_convolution(self, node: Node) -> None:
        pad = self.producer(node, "Pad")
        if (
            not pad
            or node.attributes.get("auto_pad", "NOTSET") != "NOTSET"
            or not (zeros := zero_pads(self.source, pad))
        ):
            return
        own = node.attributes.get("pads", [0] * len(zeros))
        node.inputs[0], node.attributes["pads"] = pad.inputs[0], [a + b for a, b in zip(own, zeros, strict=True)]

    def splits(self) -> None:
        """Slices that together cover one axis of a tensor become one Split."""
        groups: dict[tuple[str, int], list[tuple[range, Node]]] = defaultdict(list)
        for node in self.source.nodes:
            is_fixed = node.operator == "Slice" and all(map(self.source.is_constant, node.inputs[1:]))
            if is_fixed and len(ranges := sliced_range(self.source, node)) == 1:
                ((axis, part),) = ranges.items()
                groups[node.inputs[0], axis].append((part, node))
        for (name, axis), group in groups.items():
            first, parts = group[0][1], sorted(group, key=lambda each: each[0].start)
            if [index for part, _ in parts for index in part] == list(range(self.source.values[name].shape[axis])):
                outputs = [node.outputs.pop() for _, node in parts]
                first.operator, first.inputs, first.outputs, first.attributes = "Split", [name], outputs, {"axis": axis}


def zero_pads(source: Source, node: Node) -> list[int] | None:
    """Returns the pads of the spatial axes, in Conv's order, if a Pad does nothing but add zeros to those."""
    if not all(map(source.is_constant, node.inputs[1:])):
        return None
    given: list[Any] = [source.values[name].tolist() if name else None for name in node.inputs[1:]] + [None] * 3
    pads, value, axes = node.attributes.get("pads", given[0]), node.attributes.get("value", given[1]), given[2]
    rank = source.values[node.inputs[0]].ndim
    begins, ends = [0] * rank, [0] * rank
    for index, axis in enumerate(axes or range(rank)):
        begins[axis], ends[axis] = pads[index], pads[index + len(pads) // 2]
    is_zeros = node.attributes.get("mode", "constant") == "constant" and value in (None, 0, [0])
    return begins[2:] + ends[2:] if is_zeros and min(pads) >= 0 and not any(begins[:2] + ends[:2]) else None


def rewrite(source: Source) -> None:
    recognize_activations(source)
    rewriter = _Rewriter(source)
    rules = {"Reshape": rewriter.shuffle, "Div": rewriter.layer_norm, "Conv": rewriter.padded_convolution}
    for node in source.nodes:
        if node.operator in rules:
            rules[node.operator](node)
    rewriter.splits()
    source.nodes = needed_for(source.outputs, source.nodes)
