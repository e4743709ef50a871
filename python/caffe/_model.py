"""A model: a net with its weights, class names and preprocessing. io/model_files.hpp says how a folder holds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import _native, proto
from ._types import FilePath, Message, as_path
from .error import Error
from .io import blobproto_to_array

NET, WEIGHTS, LABELS, PREPROCESSING = "deploy.prototxt", "weights.caffemodel", "labels.txt", "preprocessing.prototxt"
_COLOUR_FIELDS = ("mean_file", "mean_value", "std_value", "scale", "rgb")
_GEOMETRY_FIELDS = ("resize_param", "crop_size", "crop_h", "crop_w")


def _only(transform: Message, names: Sequence[str]) -> Message:
    return proto.caffe_pb2.TransformationParameter(
        **{field.name: value for field, value in transform.ListFields() if field.name in names}
    )


def stated_colours(
    mean: float | Sequence[float] | None, std: float | Sequence[float] | None, scale: float | None, rgb: bool
) -> Message | None:
    """Returns a user's options as a transform_param, or None if none is given."""
    if mean is None and std is None and scale is None and not rgb:
        return None
    means, deviations = ([] if values is None else np.ravel(values).tolist() for values in (mean, std))
    return proto.caffe_pb2.TransformationParameter(mean_value=means, std_value=deviations, scale=scale, rgb=rgb or None)


def colours_of(transform: Message) -> Message:
    return _only(transform, _COLOUR_FIELDS)


def read_mean_file(transform: Message, named_in: FilePath) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """Returns the mean image, as channels x height x width."""
    file = _native.resolve_path(transform.mean_file, as_path(named_in))
    if not file.is_file():
        raise Error(
            f'{as_path(named_in)}: its mean file "{file}" is missing; give the mean of each channel, as with '
            "--mean 104,117,123"
        )
    # This checks the file.
    _native.Preprocessor(colours_of(transform).SerializeToString(), as_path(named_in), True, 0, 0)
    image = blobproto_to_array(proto.caffe_pb2.BlobProto.FromString(file.read_bytes()))
    return np.reshape(image.astype(np.float64), (-1, *image.shape[-2:]))


@dataclass(frozen=True)
class Model:
    net: Path
    weights: Path | None
    labels: Path | None
    preprocessing: Path | None

    @staticmethod
    def find(model: FilePath, weights: FilePath | None = None) -> "Model":
        """`model` is a folder, or a net's file. `weights` stands in for a folder's own."""
        net, *others = _native.find_model_files(as_path(model), None if weights is None else as_path(weights))
        return Model(net or Path(), *others)

    def require_weights(self) -> Path:
        self.net.stat()
        if self.weights is None:
            raise Error(f"{self.net} is a net without weights; give them with --weights")
        return self.weights

    def transform(self, source: Message, recorded: bytes | None, colours: Message | None = None) -> Message | None:
        """Returns how the model prepares an image, or None if nothing says so.

        That is in the model's own file, or else in its data layer `source`, or else `recorded` in its weights. Only the
        first two know how an image gets its size. `colours` replaces the mean, the scale and the order of channels.
        """
        if self.preprocessing:
            found = proto.caffe_pb2.TransformationParameter.FromString(_native.read_preprocessing(self.preprocessing))
        elif source.HasField("transform_param") or source.type in ("Data", "ImageData"):
            found, size = _only(source.transform_param, _COLOUR_FIELDS + _GEOMETRY_FIELDS), source.image_data_param
            if size.new_height and not found.HasField("resize_param"):
                found.resize_param.height, found.resize_param.width = size.new_height, size.new_width
        elif recorded is not None:
            found = colours_of(proto.caffe_pb2.TransformationParameter.FromString(recorded))
        else:
            return colours
        if colours is not None:
            found = _only(found, _GEOMETRY_FIELDS)
            found.MergeFrom(colours)
        return found


def read_labels(file: Path, count: int) -> list[str]:
    """Reads a name for each class, one on each line."""
    try:
        lines = _native.read_text(file, "a list of class names").decode().split("\n")
    except UnicodeDecodeError as error:
        raise Error(
            f"{file}: its names are not UTF-8 ({error.reason} at byte {error.start}); save it in that"
        ) from None
    if len(names := [line.strip() for line in lines if line.strip()]) != count:
        raise Error(f"{file} names {len(names)} classes, but the net has {count}; give one name on each line")
    return names
