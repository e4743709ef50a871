"""Runs a situation model on images."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native
from .._images import ImageSource, PreparedImage, Preprocessor, listed, load
from .._pass_lock import PassLock
from .._types import AnyArray, Array, FilePath, Shape, as_integer, as_path
from ..error import Error
from ..net import Net
from ..proto import caffe_pb2
from .model import Model
from .vocabulary import Frame, Vocabulary, rank_verbs

_BATCH = 16

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Situation(Frame):
    """A frame in an image. Its score is a probability."""

    sentence: str | None = None  # This needs the model's sentences.tab.
    box_index: int | None = None  # If the model has several boxes, this is the one that gave the frame, from 0.
    box: Box | None = None  # Its left, top, right and bottom, in the image's pixels.


@dataclass(frozen=True)
class Prediction:
    """All that the net says of one image. The arrays have a row for each verb."""

    frames: Array
    scores: Array
    boxes: Array  # Each candidate, in the image's pixels.
    best_boxes: AnyArray | None


class Recognizer:
    """A folder that data/prepare_imsitu.py has written, with its latest weights, or a net with a MILFrameLoss.

    Images get the preprocessing of the net's data layer, or if it has none, the one that the weights record. `mean` and
    `scale` override it.
    """

    def __init__(
        self,
        model: FilePath,
        weights: FilePath | None = None,
        *,
        mean: float | Sequence[float] | None = None,
        scale: float | None = None,
        precision: str = "fp32",
    ) -> None:
        self.model = Model(model, weights)
        self._precision = precision
        self._net: Net | None = None
        self._lock = PassLock()
        self._preprocess = self._make_preprocessor(mean, scale)
        words, sentences = self.model.words, self.model.structure.with_name("sentences.tab")
        self.vocabulary = Vocabulary(
            self.model.structure,
            self.model.values,
            self.model.nouns,
            words if words.exists() else None,
            sentences if sentences.exists() else None,
        )

    def situate(
        self, images: ImageSource | Iterable[ImageSource], top: int = 3, boxes: FilePath | None = None
    ) -> list[list[Situation]]:
        """Returns the `top` best frames of each image. An image is a file, a folder of them, or RGB or grey pixels.

        A model that takes boxes finds them in NAME.bb, beside the image or in the folder `boxes`.
        """
        if as_integer("top", top) < 1:
            raise ValueError(f"top is {top}; use 1 or more")
        found = listed(images)
        names = [Path(image.name) if isinstance(image, Path) else None for image in found]
        return [self.best_of(each, top) for each in self.predict(found, self.box_files(found, names, boxes))]

    @staticmethod
    def draw(image: ImageSource, situation: Situation, file: FilePath) -> None:
        """Writes the image with the frame on it, and its box if it has one."""
        drawing = load(image)
        drawing.draw([(0, situation.score or 0, situation.box or (0, 0, 2**30, 2**30))], {0: str(situation)})
        drawing.write(as_path(file))

    def box_files(
        self, images: Sequence[Path | AnyArray], names: Sequence[Path | None], folder: FilePath | None
    ) -> list[Path | None]:
        """Returns each image's file of boxes, if it has one. In `folder`, those files are named after `names`."""
        if self.model.boxes is None:
            if folder is not None:
                raise Error(f"{self.model.file} takes no boxes; leave them out")
            return [None] * len(images)
        wanted = [
            (image if folder is None else Path(as_path(folder)) / name).with_suffix(".bb")
            if isinstance(image, Path) and name
            else None
            for image, name in zip(images, names, strict=True)
        ]
        found = [file if file and file.exists() else None for file in wanted]
        if images and not any(found) and (folder is not None or self.model.boxes_per_image > 1):
            example = next(filter(None, wanted), "NAME.bb beside a file NAME.jpg")
            raise Error(f"the model takes boxes, and no image has any, such as {example}; give --boxes their folder")
        return found

    def predict(self, images: Sequence[Path | AnyArray], box_files: Sequence[Path | None]) -> Iterator[Prediction]:
        """Runs the net on batches. The next one is decoded meanwhile."""
        with ThreadPoolExecutor() as pool:
            upcoming = pool.map(self._preprocess, images[:_BATCH])
            for start in range(0, len(images), _BATCH):
                batch, upcoming = upcoming, pool.map(self._preprocess, images[start + _BATCH : start + 2 * _BATCH])
                items = zip(batch, box_files[start : start + _BATCH], strict=True)
                for _, alike in itertools.groupby(items, key=lambda item: item[0].values.shape):
                    yield from self._run(list(alike))

    def best_of(self, prediction: Prediction, top: int) -> list[Situation]:
        situations = []
        for verb in rank_verbs(prediction.scores)[:top]:
            frame, score = self.vocabulary.frame(prediction.frames[verb]), float(prediction.scores[verb])
            index = None if prediction.best_boxes is None else int(prediction.best_boxes[verb])
            situations.append(
                Situation(
                    frame.verb,
                    frame.nouns,
                    math.exp(score) if self.model.scores_are_logarithms else score,
                    self.vocabulary.sentence(frame),
                    index,
                    None if index is None else tuple(prediction.boxes[index].tolist()),
                )
            )
        return situations

    def _make_preprocessor(self, mean: float | Sequence[float] | None, scale: float | None) -> Preprocessor:
        source, transform = self.model.source, caffe_pb2.TransformationParameter()
        if source.type == "Input":
            shapes = source.input_param.shape
            position = min(list(source.top).index(self.model.images), len(shapes) - 1)
            channels, *size = shapes[position].dim[1:] if shapes and len(shapes[position].dim) == 4 else (0,)
            if channels not in (1, 3):
                raise Error(f'{self.model.file}: its input "{self.model.images}" has to be images of 1 or 3 channels')
            self._net, recorded = self.model.build((channels, *size), self._precision)
            if recorded is None and mean is None:
                raise Error(
                    f"neither {self.model.file} nor its weights say how to prepare an image; give the net that was "
                    "trained, or the mean of each channel, as with --mean 104,117,123"
                )
            transform.ParseFromString(recorded or b"")
            for field in ("crop_size", "crop_h", "crop_w", "noise_param"):
                transform.ClearField(field)
            colour = channels == 3
        else:
            fields = source.multilabel_image_data_param
            transform.CopyFrom(source.transform_param)
            colour, size = fields.is_color, [fields.new_height, fields.new_width]
        if mean is not None:
            transform.ClearField("mean_file")
            transform.mean_value[:] = np.ravel(mean).tolist()
        if scale is not None:
            transform.scale = scale
        return Preprocessor(transform, self.model.file, colour=colour, size=size)

    def _boxes_in(self, image: PreparedImage, file: Path | None) -> tuple[Array, Array]:
        """Returns the boxes as the net takes them, by their first and last pixels, and their edges in the image."""
        count, (height, width) = self.model.boxes_per_image, image.values.shape[1:]
        zoom, corner, to_edges = np.tile(image.zoom, 2), np.tile(image.corner, 2), np.array([0, 0, 1, 1])
        found = np.reshape(_native.read_boxes(file, count) if file else [], (-1, 4))
        if self.model.source.type == "Input" or self.model.source.multilabel_image_data_param.boxes_follow_image:
            found = (found + to_edges) * zoom - corner - to_edges
        if len(found) < count and count > 1:
            warnings.warn("an image has too few boxes; the whole image stands in for each missing one", stacklevel=1)
        boxes = np.concatenate([found, np.tile([0, 0, width - 1, height - 1], (count - len(found), 1))])
        return boxes.astype(np.float32), ((boxes + to_edges + corner) / zoom).astype(np.float32)

    def _run(self, items: Sequence[tuple[PreparedImage, Path | None]]) -> list[Prediction]:
        model, count = self.model, len(items)
        for_net, in_image = zip(*(self._boxes_in(*item) for item in items), strict=True)
        inputs = {model.images: np.stack([image.values for image, _ in items])}
        if model.boxes is not None:
            inputs[model.boxes] = np.concatenate([np.insert(boxes, 0, i, axis=1) for i, boxes in enumerate(for_net)])
        with self._lock:
            net = self._net_for(items[0][0].values.shape)
            for name, values in inputs.items():
                net.blobs[name].reshape(*values.shape)
            outputs = {name: values.copy() for name, values in net.forward(None, None, None, **inputs).items()}
        scores = outputs[model.scores].reshape(count, -1)
        if np.isnan(scores).any():
            raise Error(f"{model.weights}: a frame's score is NaN; check the weights, the mean and the scale")
        frames = outputs[model.frames].reshape(*scores.shape, -1)
        best_boxes: Iterable[Any] = [None] * count
        if model.scores_by_box is not None:
            best_boxes = outputs[model.scores_by_box].reshape(count, model.boxes_per_image, -1).argmax(axis=1)
        return [Prediction(*parts) for parts in zip(frames, scores, in_image, best_boxes, strict=True)]

    def _net_for(self, image_shape: Shape) -> Net:
        if self._net is None:
            self._net, _ = self.model.build(image_shape, self._precision)
        return self._net


def situate(
    model: FilePath,
    images: ImageSource | Iterable[ImageSource],
    *,
    top: int = 3,
    boxes: FilePath | None = None,
    weights: FilePath | None = None,
    mean: float | Sequence[float] | None = None,
    scale: float | None = None,
    precision: str = "fp32",
) -> list[list[Situation]]:
    """Returns the `top` best frames of each image, as `caffe situate` does. The other options are Recognizer's."""
    return Recognizer(model, weights, mean=mean, scale=scale, precision=precision).situate(images, top, boxes)
