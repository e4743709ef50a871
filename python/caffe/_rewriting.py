"""The rewrites that the tools apply to a net's layers before they build them."""

from collections.abc import Callable, Iterable, Sequence

from ._definition import DeclaredLayer, ResolvedLayer, Top
from ._names import unique


def with_unique_tops(net: Sequence[ResolvedLayer]) -> list[DeclaredLayer]:
    """Returns copies of the layers in which every top has a name of its own, and which have no include rules.

    Where layers work in place, the last write keeps the blob's name and the earlier ones become BLOB/LAYER. An input
    always keeps its name. Wiring mistakes are preserved, so that building the copies reports them.
    """
    taken = {name for resolved in net for name in resolved.layer.param.top}
    inputs = {name for resolved in net if resolved.layer.is_source for name in resolved.layer.param.top}
    overwritten = {top for resolved in net for top in resolved.overwritten_in_place}
    names: dict[Top, str] = {}
    copies = []
    for resolved in net:
        layer, copy = resolved.layer, resolved.layer.copy()
        del copy.param.include[:], copy.param.exclude[:]
        for position, producer in enumerate(resolved.producers):
            if producer:
                copy.param.bottom[position] = names[producer]
        for position, previous in enumerate(resolved.overwritten):
            top, name = Top(layer, position), layer.param.top[position]
            if previous and previous not in resolved.producers:  # Two layers produce this blob, which is a mistake.
                name = names[previous]
            elif not layer.is_source and (name in inputs or top in overwritten):
                name = unique(f"{name}/{layer.param.name}", taken)
            copy.param.top[position] = names[top] = name
        copies.append(copy)
    return copies


def without(
    layers: Iterable[DeclaredLayer], is_unwanted: Callable[[DeclaredLayer], bool], missing_blobs: Iterable[str] = ()
) -> list[DeclaredLayer]:
    """Leaves out the unwanted layers, and every layer that depends on one of them or on a missing blob."""
    missing, kept = set(missing_blobs), []
    for layer in layers:
        if is_unwanted(layer) or not missing.isdisjoint(layer.param.bottom):
            missing.update(layer.param.top)
        else:
            kept.append(layer)
    return kept


def predict_only(layer: DeclaredLayer) -> None:
    """Removes the labels and the loss from a MILFrameLoss, so that it only outputs frames and their scores."""
    param = layer.param
    if param.type == "MILFrameLoss" and not param.frame_loss_param.predict_only:
        param.frame_loss_param.predict_only = True
        del param.bottom[-1:], param.propagate_down[:]
        param.top[:] = param.top[1:] or [f"{param.name}/frames", f"{param.name}/scores"]


def needed_for(outputs: Sequence[str], layers: Sequence[DeclaredLayer]) -> list[DeclaredLayer]:
    """Returns the layers that the outputs depend on. Every top has to have a name of its own."""
    wanted, needed = set(outputs), []
    for layer in reversed(layers):
        if not wanted.isdisjoint(layer.param.top):
            needed.append(layer)
            wanted.update(layer.param.bottom)
    return needed[::-1]


def clear_fillers(layer: DeclaredLayer) -> None:
    """Removes the weight filler. In a net whose weights do not matter, filling them would take most of the time."""
    for field, fields in layer.param.ListFields():
        if field.name.endswith("_param") and "weight_filler" in fields.DESCRIPTOR.fields_by_name:
            fields.ClearField("weight_filler")
