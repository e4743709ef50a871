"""Opens a pretrained net of any kind, and cuts its classifier off."""

import re
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import text_format

from .. import _native
from .._backbone import Backbone, FeatureMap
from .._definition import DeclaredLayer, Definition
from .._import import import_onnx
from .._model import Model, read_mean_file
from .._net_builder import to_prototxt
from .._pass_lock import PassLock
from .._rewriting import clear_fillers
from .._types import Message, Shape
from ..error import Error
from ..layer import TEST
from ..net import Net
from ..proto import caffe_pb2
from .timm import load_timm

DEFAULT = "timm/resnet18.a1_in1k"
_IMAGENET = {"rgb": True, "mean_value": [123.675, 116.28, 103.53], "std_value": [58.395, 57.12, 57.375]}


@dataclass
class Base:
    input: str
    shape: Shape  # Channels, height and width.
    features: FeatureMap  # What the old classifier read.
    needs_pooling: bool  # Whether that was a convolution, whose scores were averaged afterwards.
    transform: Message
    net: Net  # It computes the features, with the pretrained weights.

    def takes(self, height: int, width: int) -> bool:
        """Tells whether images of another size give features that the same weights can classify."""
        blob = self.net.blobs[self.input]
        blob.reshape(1, self.shape[0], height, width)
        try:
            self.net.reshape()
            shape = self.net.blobs[self.features.name].shape[1:]
            return shape == self.features.shape or (self.needs_pooling and shape[0] == self.features.shape[0])
        except Error:
            return False
        finally:
            blob.reshape(1, *self.shape)
            self.net.reshape()


def _as_model(name: str, weights: str | None, scratch: Path, is_stated: bool) -> tuple[Model, Message | None]:
    """Returns the files of a base, with its preprocessing if those do not hold that."""
    converted = Model(scratch / "base.prototxt", scratch / "base.caffemodel", None, None)
    is_on_hub = (
        not Path(name).exists()
        and re.fullmatch(r"[\w.-]+/[\w.-]+", name)
        and not re.search(r"\.(onnx|\w*prototxt|cfg)$", name)
    )
    if not is_on_hub and not name.lower().endswith(".onnx"):
        return Model.find(name, weights), None
    if weights is not None:
        raise Error(f"{name} has its own weights; leave --weights out")
    if is_on_hub:
        builder, transform = load_timm(name)
        builder.build().save(scratch / "base.caffemodel")
        _native.write_file(converted.net, to_prototxt(builder.message(), ""))
        return converted, transform
    recorded = import_onnx(name, converted.net).metadata.get("preprocessing")
    if recorded is None and not is_stated:
        warnings.warn(
            f"{name} does not say how to prepare an image, so it gets torchvision's mean and deviation", stacklevel=1
        )
    try:
        empty = caffe_pb2.TransformationParameter
        return converted, empty(**_IMAGENET) if recorded is None else text_format.Parse(recorded, empty())
    except text_format.ParseError as error:
        raise Error(f"{name}: the preprocessing in its metadata is damaged ({error})") from None


def open_base(name: str, weights: str | None, colours: Message | None) -> Base:
    """`colours` replaces the base's own mean, scale and order of channels."""
    with tempfile.TemporaryDirectory() as scratch:
        model, transform = _as_model(name, weights, Path(scratch), colours is not None)
        weights_file = model.require_weights()
        backbone, definition = Backbone(model.net), Definition(model.net)
        head, top = backbone.classifier()
        features = backbone.cut_at(top)
        source = next(each.layer for each in definition.resolve(TEST) if each.layer.is_source)
        layers = [source.as_input(backbone.input, (1, *backbone.input_shape))]
        indices = {layer.param.name: layer.index for layer in definition.layers}
        layers += [DeclaredLayer(param, indices[param.name]).copy() for param in features.test_layers]
        for layer in layers:
            clear_fillers(layer)
        native = definition.build(layers, TEST)
        native.load(weights_file)
    net = Net._of_native(native, PassLock())
    net._require_weights()

    described = source.param if transform is None else caffe_pb2.LayerParameter(transform_param=transform)
    transform = model.transform(described, native.recorded_transform(), colours)
    if transform is None:
        raise Error(
            f"neither {name} nor its weights say how to prepare an image; give --mean, as in --mean 104,117,123"
        )
    if transform.mean_file:  # A mean image would not line up with random crops.
        transform.mean_value[:] = read_mean_file(transform, model.preprocessing or model.net).mean(axis=(1, 2)).tolist()
        transform.ClearField("mean_file")
    needs_pooling = head.param.type == "Convolution" and features.shape[1:] != (1, 1)
    return Base(backbone.input, backbone.input_shape, features, needs_pooling, transform, net)
