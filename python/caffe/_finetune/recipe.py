"""Chooses how to train, and writes that down as ordinary nets and a solver."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

from .. import _native
from .._model import LABELS, NET, PREPROCESSING, colours_of
from .._names import unique
from .._net_builder import to_prototxt
from .._types import Message, Shape
from ..error import Error
from ..proto import caffe_pb2
from .base import Base
from .dataset import Dataset, write_list

TRAINING_NET, SOLVER, BASE_WEIGHTS = "finetune.prototxt", "solver.prototxt", "base.caffemodel"
_LISTS = {"TRAIN": "training_images.txt", "TEST": "validation_images.txt"}
_SMALLEST_SIDE = 96  # Below this, too little is left of the last feature maps.
_HEAD_LR_MULT = 10


@dataclass(frozen=True)
class Choices:
    """What the user may state. None leaves a choice to the recipe."""

    epochs: int
    batch_size: int
    image_size: int | None
    learning_rate: float | None
    flips: bool


class Recipe:
    def __init__(self, base: Base, dataset: Dataset, choices: Choices) -> None:
        self.base, self.dataset, self.choices = base, dataset, choices
        self.size = self._choose_size()
        self.batch_size = min(choices.batch_size, len(dataset.training))
        self.epoch = math.ceil(len(dataset.training) / self.batch_size)  # In iterations.
        # The validation batches are as even as they can be, so that few images are seen twice.
        self.test_iter = math.ceil(len(dataset.validation) / choices.batch_size)
        # Without batch normalisation, which an ONNX export folds away, a net bears only smaller steps.
        normalizes = any("BatchNorm" in layer.type or layer.type == "BN" for layer in base.features.layers)
        self.learning_rate = choices.learning_rate or (1e-3 if normalizes else 1e-4)
        taken = {base.input, *(name for layer in base.features.layers for name in (layer.name, *layer.top))}
        self.label, self.scores, self.loss, self.accuracy, self._pool, self._prob = (
            unique(name, taken) for name in ("label", "class_scores", "loss", "accuracy", "class_pool", "prob")
        )

    def write(self, folder: Path, precision: str) -> None:
        write_list(self.dataset.training, folder / _LISTS["TRAIN"])
        write_list(self.dataset.validation, folder / _LISTS["TEST"])
        solver = self.solver()
        if precision != "fp32":
            solver.precision = precision.upper()
        texts = {
            LABELS: "".join(f"{name}\n" for name in self.dataset.names).encode(),
            PREPROCESSING: str(self._preprocessing()).encode(),
            NET: to_prototxt(
                self._deploy_net(), f"{LABELS} names its classes, and {PREPROCESSING} prepares its images."
            ),
            TRAINING_NET: to_prototxt(self._training_net(), f"{SOLVER} trains this net."),
            SOLVER: str(solver).encode(),
        }
        for name, text in texts.items():
            _native.write_file(folder / name, text)
        for name, layer in self.base.net.layer_dict.items():
            if layer.type == "BatchNorm" and (count := float(self.base.net.params[name][2].data[0])):
                for blob in layer.blobs:  # Sums over many batches would outweigh those of the new images.
                    blob.data[...] /= count
        self.base.net.save(folder / BASE_WEIGHTS)

    def solver(self) -> Message:
        iterations = self.epoch * self.choices.epochs
        return caffe_pb2.SolverParameter(
            net=TRAINING_NET,
            weights=[BASE_WEIGHTS],
            type="AdamW",
            momentum=0.9,
            weight_decay=0.05,
            base_lr=self.learning_rate,
            lr_policy="cosine",
            warmup_iter=iterations // 10,
            max_iter=iterations,
            test_iter=[self.test_iter],
            test_interval=self.epoch,
            test_initialization=False,
            display=self.epoch,
            average_loss=self.epoch,
            random_seed=1,
        )

    def _choose_size(self) -> Shape:
        """Tiny images gain little from the base's full size, which takes several times as long."""
        own, stated = self.base.shape[1:], self.choices.image_size
        if stated is not None:
            if not self.base.takes(stated, stated):
                raise Error(
                    f"the base does not take images of {stated} pixels; leave --image_size out to use its {own[0]}"
                )
            return (stated, stated)
        side = max(_SMALLEST_SIDE, 32 * math.ceil(self.dataset.usual_side / 16))
        return (side, side) if side < min(own) and self.base.takes(side, side) else own

    def _cropping(self) -> dict[str, int]:
        height, width = self.size
        return {"crop_size": height} if height == width else {"crop_h": height, "crop_w": width}

    def _preprocessing(self) -> Message:
        """Returns the base's own, scaled to the size. A base that states none fills the input with the image."""
        own = self.base.transform
        transform = colours_of(own)
        transform.MergeFrom(caffe_pb2.TransformationParameter(**self._cropping()))
        resize = transform.resize_param
        if own.HasField("resize_param"):
            resize.CopyFrom(own.resize_param)
        else:
            resize.resize_mode, resize.antialias = resize.FIT_SMALL_SIZE, True
            resize.height, resize.width = self.base.shape[1:]
        # The pixel to spare makes up for rounding down.
        spare = int(resize.resize_mode == resize.FIT_SMALL_SIZE and resize.height == self.base.shape[1])
        resize.height = max(resize.height * self.size[0] // self.base.shape[1], self.size[0]) + spare
        resize.width = max(resize.width * self.size[1] // self.base.shape[2], self.size[1]) + spare
        return transform

    def _augmentation(self) -> Message:
        transform = colours_of(self.base.transform)
        jitter = {"brightness": 0.2, "contrast": 0.2, "saturation": 0.2}
        random = {"mirror": self.choices.flips, "random_resized_crop": {"min_area": 0.6}, "color_jitter": jitter}
        transform.MergeFrom(caffe_pb2.TransformationParameter(**self._cropping(), **random))
        return transform

    def _data_layer(self, phase: str) -> Message:
        is_training = phase == "TRAIN"
        batch_size = self.batch_size if is_training else math.ceil(len(self.dataset.validation) / self.test_iter)
        fields = {"source": _LISTS[phase], "batch_size": batch_size, "shuffle": is_training or None}
        return caffe_pb2.LayerParameter(
            name=self.base.input,
            type="ImageData",
            top=[self.base.input, self.label],
            include=[{"phase": phase}],
            transform_param=self._augmentation() if is_training else self._preprocessing(),
            image_data_param=fields | {"is_color": None if self.base.shape[0] == 3 else False},
        )

    def _trainable(self, original: Message) -> Message:
        """Only matrices and filters decay, and BatchNorm follows the new images."""
        layer = copy.deepcopy(original)
        if layer.type == "BatchNorm":
            layer.batch_norm_param.ClearField("use_global_stats")
            layer.batch_norm_param.moving_average_fraction = 0.9
        elif not layer.param:
            decays = [len(blob.shape) > 1 for blob in self.base.net.params.get(layer.name, [])]
            if not all(decays):
                layer.param.extend(caffe_pb2.ParamSpec(decay_mult=decay) for decay in decays)
        return layer

    def _head(self) -> list[Message]:
        layer, features, head = caffe_pb2.LayerParameter, self.base.features.name, []
        if self.base.needs_pooling:
            fields = {"pool": "AVE", "global_pooling": True}
            head.append(
                layer(name=self._pool, type="Pooling", bottom=[features], top=[self._pool], pooling_param=fields)
            )
        classifier = layer(
            name=self.scores,
            type="InnerProduct",
            bottom=[self._pool if head else features],
            top=[self.scores],
            param=[{"lr_mult": _HEAD_LR_MULT}, {"lr_mult": _HEAD_LR_MULT, "decay_mult": 0}],
            inner_product_param={
                "num_output": len(self.dataset.names),
                "weight_filler": {"type": "gaussian", "std": 0.001},
            },
        )
        return [*head, classifier]

    def _training_net(self) -> Message:
        scored = {"bottom": [self.scores, self.label]}
        layers = [*map(self._data_layer, _LISTS), *map(self._trainable, self.base.features.layers), *self._head()]
        layers.append({"name": self.loss, "type": "SoftmaxWithLoss", "top": [self.loss], **scored})
        layers.append(
            {
                "name": self.accuracy,
                "type": "Accuracy",
                "top": [self.accuracy],
                "include": [{"phase": "TEST"}],
                **scored,
            }
        )
        return caffe_pb2.NetParameter(name=self.base.net.name, layer=layers)

    def _deploy_net(self) -> Message:
        shape = {"shape": [{"dim": [1, self.base.shape[0], *self.size]}]}
        layers = [{"name": self.base.input, "type": "Input", "top": [self.base.input], "input_param": shape}]
        layers += [*self.base.features.test_layers, *self._head()]
        layers.append({"name": self._prob, "type": "Softmax", "bottom": [self.scores], "top": [self._prob]})
        return caffe_pb2.NetParameter(name=self.base.net.name, layer=layers)
