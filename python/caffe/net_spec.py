"""Writes nets in Python: `layers.Convolution(bottom, ...)` gives tops, and a NetSpec names them."""

from __future__ import annotations

import functools
import os
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native, proto

if TYPE_CHECKING:
    from .proto import caffe_pb2

# Each of these layer types keeps its settings in the message of another type.
_SHARED_MESSAGES = {
    "Deconvolution": "Convolution",
    "Im2col": "Convolution",
    "LSTM": "Recurrent",
    "MILFrameLoss": "FrameLoss",
    "RNN": "Recurrent",
    "SoftmaxWithLoss": "Softmax",
}


@functools.cache
def param_name_dict() -> dict[str, str]:
    """Returns the prefix of each layer type's `_param` field, such as "inner_product" for "InnerProduct"."""
    names = {
        field.message_type.name.removesuffix("Parameter"): field.name.removesuffix("_param")
        for field in proto.caffe_pb2.LayerParameter.DESCRIPTOR.fields
        if field.name.endswith("_param")
    }
    return names | {layer_type: names[owner] for layer_type, owner in _SHARED_MESSAGES.items()}


def _plain(value: Any, field: Any) -> Any:  # noqa: ANN401
    """Converts a NumPy scalar, a path or an enum's name to a value that every version of protobuf accepts."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    integers = (field.CPPTYPE_INT32, field.CPPTYPE_INT64, field.CPPTYPE_UINT32, field.CPPTYPE_UINT64)
    if isinstance(value, float) and value.is_integer() and field.cpp_type in integers:
        return int(value)  # Scripts for Python 2 divide integers with a slash.
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if field.enum_type is not None and isinstance(value, str) and value in field.enum_type.values_by_name:
        return field.enum_type.values_by_name[value].number
    return value


def _fill(message: Any, value: Any) -> None:  # noqa: ANN401
    if not isinstance(value, Mapping):
        message.MergeFrom(value)
        return
    for name, item in value.items():
        assign_proto(message, name, item)


def assign_proto(message: Any, name: str, value: Any) -> None:  # noqa: ANN401
    """Sets a field. A dict stands for a message, and a repeated field takes a sequence or one value."""
    fields = message.DESCRIPTOR.fields_by_name
    if name not in fields:
        raise AttributeError(f'{message.DESCRIPTOR.name} has no field "{name}"{_native.did_you_mean(name, [*fields])}')
    field, target = fields[name], getattr(message, name)
    if hasattr(target, "extend"):
        is_one = isinstance(value, str | bytes | Mapping) or not np.iterable(value)
        for item in [value] if is_one else value:
            if field.message_type is None:
                target.append(_plain(item, field))
            else:
                _fill(target.add(), item)
    elif field.message_type is None:
        setattr(message, name, _plain(value, field))
    else:
        _fill(target, value)


class Top:
    """Top number `n` of the layer `fn`."""

    def __init__(self, fn: Function, n: int) -> None:
        self.fn = fn
        self.n = n

    def to_proto(self) -> caffe_pb2.NetParameter:
        """Returns the net of all the layers that lead to this top."""
        return to_proto(self)


class Function:
    """A layer, with the tops that it reads and its settings."""

    def __init__(self, type_name: str, inputs: Iterable[Top], params: Mapping[str, Any]) -> None:
        self.type_name = type_name
        self.inputs = tuple(inputs)
        for index, bottom in enumerate(self.inputs):
            if not isinstance(bottom, Top):
                # Scripts match these words.
                raise TypeError(f"{type_name} input {index} is not a Top (type is {type(bottom)})")
        self.params = dict(params)
        self.ntop: int = self.params.pop("ntop", 1)
        self.in_place: bool = self.params.pop("in_place", False)
        self.tops = tuple(Top(self, n) for n in range(self.ntop))

    def _write_settings(self, layer: caffe_pb2.LayerParameter) -> None:
        """A setting goes to the type's own message if that has the field, and otherwise to the layer."""
        prefix = param_name_dict().get(self.type_name)
        own = getattr(layer, f"{prefix}_param") if prefix else layer
        for name, value in self.params.items():
            in_layer = name not in own.DESCRIPTOR.fields_by_name and name in layer.DESCRIPTOR.fields_by_name
            assign_proto(layer if in_layer else own, name, value)


def _sorted_layers(ends: Iterable[Top | Function]) -> list[Function]:
    """Sorts the layers topologically. It does not recurse, because nets can be thousands of layers deep."""
    done: dict[Function, None] = {}
    pending = [end.fn if isinstance(end, Top) else end for end in ends][::-1]
    while pending:
        missing = [top.fn for top in pending[-1].inputs if top.fn not in done]
        if missing:
            pending.extend(reversed(missing))
        else:
            done.setdefault(pending.pop())
    return list(done)


def _write_net(ends: Iterable[Top | Function], names: dict[Top | Function, str]) -> caffe_pb2.NetParameter:
    numbers: Counter[str] = Counter()

    def name_of(item: Top | Function, kind: str) -> str:
        if item not in names:
            numbers[kind] += 1
            names[item] = f"{kind}{numbers[kind]}"
        return names[item]

    net = proto.caffe_pb2.NetParameter()
    blobs: dict[Function, list[str]] = {}
    for fn in _sorted_layers(ends):
        name = name_of(fn.tops[0] if fn.tops and fn not in names else fn, fn.type_name)
        bottoms = [blobs[top.fn][top.n] for top in fn.inputs]
        blobs[fn] = bottoms if fn.in_place else [name_of(top, fn.type_name) for top in fn.tops]
        fn._write_settings(net.layer.add(name=name, type=fn.type_name, bottom=bottoms, top=blobs[fn]))
    return net


def to_proto(*tops: Top | Function) -> caffe_pb2.NetParameter:
    """Returns the net of all the layers that lead to these tops, with names such as "Convolution1"."""
    return _write_net(tops, {})


class NetSpec:
    """Names tops, as attributes or as items. A layer takes the name of its first top."""

    tops: OrderedDict[str, Any]

    def __init__(self) -> None:
        super().__setattr__("tops", OrderedDict())

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name not in vars(self).get("tops", ()):
            raise AttributeError(f'the NetSpec has no top "{name}"')
        return self.tops[name]

    def __setattr__(self, name: str, top: Any) -> None:  # noqa: ANN401
        self.tops[name] = top

    def __getitem__(self, name: str) -> Any:  # noqa: ANN401
        return self.tops[name]

    def __setitem__(self, name: str, top: Any) -> None:  # noqa: ANN401
        self.tops[name] = top

    def __delitem__(self, name: str) -> None:
        del self.tops[name]

    def __contains__(self, name: str) -> bool:
        return name in self.tops

    def keys(self) -> list[str]:
        return list(self.tops)

    def vals(self) -> list[Any]:
        return list(self.tops.values())

    def update(self, name: str, params: Mapping[str, Any]) -> None:
        """Changes the settings of a top's layer."""
        top = self.tops[name]
        (top.fn if isinstance(top, Top) else top).params.update(params)

    def to_proto(self) -> caffe_pb2.NetParameter:
        for name, top in self.tops.items():
            if not isinstance(top, Top | Function):
                raise TypeError(f'"{name}" is {top!r}; a NetSpec holds tops, each under a name of its own')
        return _write_net(self.tops.values(), {top: name for name, top in self.tops.items()})


class Layers:
    """`layers.TYPE(*bottoms, **settings)` adds a layer and returns its top.

    With `ntop` above 1 it returns a tuple of tops, and with `ntop=0` the layer itself.
    """

    def __getattr__(self, type_name: str) -> Callable[..., Any]:
        if type_name.startswith("__"):
            raise AttributeError(type_name)

        def make(*bottoms: Top, **settings: object) -> Top | tuple[Top, ...] | Function:
            fn = Function(type_name, bottoms, settings)
            return fn.tops[0] if fn.ntop == 1 else fn.tops or fn

        return make


class Parameters:
    """Gives access to the constants in each layer type's message, such as `params.Pooling.MAX`."""

    def __getattr__(self, type_name: str) -> Any:  # noqa: ANN401
        if type_name.startswith("__"):
            raise AttributeError(type_name)
        return getattr(proto.caffe_pb2, f"{_SHARED_MESSAGES.get(type_name, type_name)}Parameter")


layers = Layers()
params = Parameters()
