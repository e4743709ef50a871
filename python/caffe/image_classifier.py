"""Says which classes images belong to, as `caffe classify` does."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._definition import DeclaredLayer, Definition
from ._images import ImageSource, Preprocessor, is_one_image, load
from ._model import Model, read_labels, read_mean_file, stated_colours
from ._pass_lock import PassLock
from ._rewriting import needed_for, with_unique_tops
from ._types import Array, FilePath, Shape, as_integer, as_path
from .error import Error
from .layer import TEST
from .net import Net

_SCORING = ("Accuracy", "HingeLoss", "InfogainLoss", "MultinomialLogisticLoss", "SoftmaxWithLoss")


class Prediction(NamedTuple):
    label: int
    name: str
    score: float  # A probability.


class ImageClassifier:
    """A model that gives each image a score for each class. Any number of threads may share it."""

    names: list[str]

    def __init__(
        self,
        model: FilePath,
        weights: FilePath | None = None,
        *,
        labels: FilePath | None = None,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        scale: float | None = None,
        rgb: bool = False,
        batch_size: int = 32,
        precision: str = "fp32",
    ) -> None:
        """`model` is a folder, or a net. The options are the flags of `caffe classify`."""
        self.__batch_size = as_integer("batch_size", batch_size, bits=32)
        if self.__batch_size < 1:
            raise ValueError(f"the batch size is {batch_size}; use 1 or more")
        files = Model.find(model, weights)
        weights_file = files.require_weights()
        definition = Definition(files.net)
        source, layers, self.__output = self.__predicting_part(definition)
        self.__input = source.param.top[0]
        shape = self.__image_shape(definition, source)
        native = definition.build([source.as_input(self.__input, (1, *shape)), *layers], TEST, precision, keep=[])
        native.load(weights_file)
        self.__lock = PassLock()
        self.__net = Net._of_native(native, self.__lock)
        self.__net._require_weights()
        kinds = [layer.param.type for layer in layers if layer.param.type not in ("Flatten", "Reshape")]
        self.__gives_probabilities = kinds[-1:] in (["Softmax"], ["Sigmoid"])

        scores = self.__net.blobs[self.__output].shape
        if len(scores) < 2 or scores[0] != 1 or sum(size > 1 for size in scores[1:]) > 1:
            raise definition.error(
                layers[-1], f"it gives {scores} for one image; a classifier gives a score for each class"
            )
        count = int(np.prod(scores))
        names = files.labels if labels is None else Path(as_path(labels))
        self.names = read_labels(names, count) if names else [str(label) for label in range(count)]

        transform = files.transform(source.param, native.recorded_transform(), stated_colours(mean, std, scale, rgb))
        if transform is None:
            raise Error(
                f"neither {files.net} nor its weights say how to prepare an image; put a preprocessing.prototxt into "
                "their folder, or give --mean, --std, --scale and --rgb"
            )
        named_in = files.preprocessing or files.net
        size: Shape = (0, 0)
        if not transform.HasField("resize_param"):  # The image is stretched to the mean's size, or to the input's.
            size = read_mean_file(transform, named_in).shape[1:] if transform.mean_file else shape[1:]
        if not (transform.crop_size or transform.crop_h):
            transform.crop_h, transform.crop_w = shape[1:]
        self.__prepare = Preprocessor(transform, named_in, colour=shape[0] == 3, size=size)

    def predict(self, images: ImageSource | Iterable[ImageSource], top: int = 5) -> Any:  # noqa: ANN401
        """Returns the `top` likeliest Predictions for an image, the best first, or such a list for each of several.

        An image is a path, an open file, a Pillow image, or an array of RGB or grey pixels.
        """
        if is_one_image(images):
            return next(self.predict_each([images], top))
        return list(self.predict_each(images, top))  # type: ignore[arg-type]

    def predict_each(self, images: Iterable[ImageSource], top: int = 5) -> Iterator[list[Prediction]]:
        """Yields the predictions for each image, and holds only a batch of them in memory."""
        if as_integer("top", top) < 1:
            raise ValueError(f"top is {top}; use 1 or more")
        remaining = iter(images)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            while batch := list(islice(remaining, self.__batch_size)):
                prepared = (pool.map if len(batch) > 1 else map)(
                    lambda image: self.__prepare(load(image)).values, batch
                )
                for row in self.__probabilities(np.stack(list(prepared))):
                    best = np.argsort(-row, kind="stable")[:top]
                    yield [Prediction(int(label), self.names[label], float(row[label])) for label in best]

    def __probabilities(self, batch: Array) -> Array:
        with self.__lock:
            scores = self.__net.forward(None, None, None, **{self.__input: batch})[self.__output]
            rows = scores.reshape(len(batch), -1).copy()
        if not np.isfinite(rows).all():
            raise Error("a score is not finite; check the weights and the preprocessing")
        if not self.__gives_probabilities:
            rows = np.exp(rows - rows.max(axis=1, keepdims=True))
            rows /= rows.sum(axis=1, keepdims=True)
        return rows

    @staticmethod
    def __predicting_part(definition: Definition) -> tuple[DeclaredLayer, list[DeclaredLayer], str]:
        """Returns the layer that supplies the images, the layers that compute the scores, and the scores' name."""
        layers = [layer for layer in with_unique_tops(definition.resolve(TEST)) if layer.param.type != "Silence"]
        last = layers[-1].param if layers else None
        ends = (last.bottom if last.type in _SCORING else last.top)[:1] if last else []
        needed = needed_for(ends, layers)
        sources = [layer for layer in needed if layer.is_source]
        if len(sources) != 1 or len(needed) < 2:
            raise definition.error(None, "a classifier computes its last blob from one input of images")
        return sources[0], [layer for layer in needed if not layer.is_source], ends[0]

    @staticmethod
    def __image_shape(definition: Definition, source: DeclaredLayer) -> Shape:
        shape = definition.source_shapes(source, TEST, {})[source.param.top[0]]
        if len(shape) != 4 or shape[1] not in (1, 3):
            raise definition.error(source, f"it gives {shape}; a classifier takes N x 1 or 3 channels x height x width")
        return shape[1:]
