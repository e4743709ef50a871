"""Writes the nets and the solver that fit a converted situation data set, on a backbone of the user's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from caffe._backbone import Backbone
from caffe.proto import caffe_pb2
from frame_files import Structure

Layer = Any  # A LayerParameter.

HIDDEN = 1024
IMAGENET_MEAN = (104, 117, 123)
LARGEST_TEST_BATCH = 50
PREFIX = "situation/"  # No backbone's weights have layers of these names.


@dataclass(frozen=True)
class DataSet:
    folder: Path  # Where the tables and lists are.
    structure: Structure
    references: int
    lists: dict[str, int]  # Each list's number of images, by its file's name. The first is for training.
    images: Path
    boxes: Path | None
    boxes_per_image: int


@dataclass(frozen=True)
class Recipe:
    backbone: Path
    features: str | None
    weights: Path | None
    size: int | None
    mean: Sequence[float] | None
    scale: float | None
    batch_size: int
    epochs: int
    learning_rate: float


def layer(name: str, kind: str, bottoms: Iterable[str], tops: Iterable[str] = (), **fields: object) -> Layer:
    return caffe_pb2.LayerParameter(
        name=PREFIX + name, type=kind, bottom=bottoms, top=tops or [PREFIX + name], **fields
    )


def only_in(phase: str) -> list[dict[str, str]]:
    return [{"phase": phase}]


class SituationNets:
    """The head is the paper's: two hidden layers of 1024 units, and a score for every verb and every role's value."""

    def __init__(self, data: DataSet, recipe: Recipe) -> None:
        self.data, self.recipe = data, recipe
        self.backbone = Backbone(recipe.backbone, recipe.size)
        top = self.backbone.find(recipe.features)
        self.flattens = self.backbone.is_flattened(top)
        self.features = self.backbone.cut_at(top)
        self.region_size = self.features.shape[1:]
        if data.boxes and recipe.features is None and top.layer.param.type == "Pooling":
            finer = self.backbone.source_of(top.layer)  # Pooling the boxes takes the place of this layer.
            self.features = self.backbone.cut_at(finer or top)
        self.transform = self.choose_transform()
        self.training_list, self.test_list = next(iter(data.lists)), [*data.lists][:2][-1]
        tested = data.lists[self.test_list]
        self.test_batch = max(size for size in range(1, LARGEST_TEST_BATCH + 1) if tested % size == 0)

    def choose_transform(self) -> dict[str, Any]:
        """The user's word comes first, then the backbone's data layer, and then the custom of Caffe's ImageNet nets."""
        own, recipe = self.backbone.transform, self.recipe
        usual = IMAGENET_MEAN if self.backbone.input_shape[0] == len(IMAGENET_MEAN) else IMAGENET_MEAN[1:2]
        mean = recipe.mean or (list(own.mean_value) if own and not own.mean_file else usual)
        return {"mean_value": mean, "scale": recipe.scale or (own.scale if own else 1)}

    def describe(self) -> str:
        sizes = [" x ".join(map(str, shape)) for shape in (self.backbone.input_shape, self.features.shape)]
        mean = ",".join(f"{value:g}" for value in self.transform["mean_value"]) or "0"
        return (
            f"The nets take images of {sizes[0]} with the mean {mean} and the scale {self.transform['scale']:g}, "
            f'and build on the backbone\'s "{self.features.name}", of {sizes[1]}'
        )

    def files(self) -> dict[str, str]:
        messages = {
            "train_test.prototxt": self.training_net(),
            "deploy.prototxt": self.deploy_net(),
            "solver.prototxt": self.solver(),
        }
        return {
            name: text_format.MessageToString(message, as_utf8=True, use_short_repeated_primitives=True)
            for name, message in messages.items()
        }

    def training_net(self) -> Any:  # noqa: ANN401
        data, scores = self.data, [PREFIX + "roles", PREFIX + "verbs"]
        loss = layer(
            "loss",
            "MILFrameLoss",
            [*scores, "label"],
            ["loss", "frames", "scores"],
            frame_loss_param=self.decoding(str(data.folder / "structure.tab")),
            loss_param={"normalization": "BATCH_SIZE"},
        )
        evaluation = layer(
            "evaluation",
            "SituationEvaluate",
            ["label", "frames", "scores"],
            ["outcomes"],
            include=only_in("TEST"),
            situation_evaluate_param={"training_list": str(data.folder / self.training_list)},
        )
        silence = layer("silence", "Silence", ["frames", "scores"], include=only_in("TRAIN"))
        del silence.top[:]
        layers = [self.source("TRAIN"), self.source("TEST"), *self.features.layers, *self.head(), loss]
        return caffe_pb2.NetParameter(name="Situations", layer=[*layers, *self.penalty(scores), silence, evaluation])

    def deploy_net(self) -> Any:  # noqa: ANN401
        shapes = {self.backbone.input: [1, *self.backbone.input_shape]}
        shapes |= {"boxes": [self.data.boxes_per_image, 5]} if self.data.boxes else {}
        inputs = layer("input", "Input", [], shapes, input_param={"shape": [{"dim": dim} for dim in shapes.values()]})
        decoder = layer(
            "decoder",
            "MILFrameLoss",
            [PREFIX + "roles", PREFIX + "verbs"],
            ["frames", "scores"],
            frame_loss_param=self.decoding("structure.tab") | {"predict_only": True},
        )
        return caffe_pb2.NetParameter(
            name="Situations", layer=[inputs, *self.features.test_layers, *self.head(), decoder]
        )

    def solver(self) -> Any:  # noqa: ANN401
        data, recipe = self.data, self.recipe
        epoch = math.ceil(data.lists[self.training_list] / recipe.batch_size)
        return caffe_pb2.SolverParameter(
            net=str(data.folder / "train_test.prototxt"),
            weights=[str(recipe.weights)] if recipe.weights else [],
            type="Adam",
            base_lr=recipe.learning_rate,
            lr_policy="poly",
            power=1,
            weight_decay=0.0005,
            max_iter=recipe.epochs * epoch,
            display=min(epoch, 100),
            average_loss=min(epoch, 100),
            test_interval=epoch,
            test_iter=[data.lists[self.test_list] // self.test_batch],
            test_initialization=False,
            snapshot=math.ceil(recipe.epochs / 4) * epoch,
            snapshot_prefix=str(data.folder / "situations"),
        )

    def decoding(self, structure: str) -> dict[str, object]:
        sizes = {"references": self.data.references, "maxlabels": self.data.structure.max_labels}
        return {"structure": structure, **sizes, "bounding_boxes": self.data.boxes_per_image, "mode": 1}

    def source(self, phase: str) -> Layer:
        data, trains = self.data, phase == "TRAIN"
        channels, height, width = self.backbone.input_shape
        fields = {
            "source": str(data.folder / (self.training_list if trains else self.test_list)),
            "root_folder": f"{data.images}/",
            "batch_size": self.recipe.batch_size if trains else self.test_batch,
            "shuffle": trains,
            "is_color": channels == 3,
            "new_height": height,
            "new_width": width,
            "references": data.references,
            "max_labels": data.structure.max_labels,
            "n_bounding_boxes": data.boxes_per_image if data.boxes else 0,
        }
        fields |= {"bounding_box_folder": f"{data.boxes}/", "boxes_follow_image": True} if data.boxes else {}
        return layer(
            "data",
            "MultiLabelImageData",
            [],
            [self.backbone.input, "label", *(["boxes"] if data.boxes else [])],
            include=only_in(phase),
            transform_param=self.transform | {"mirror": trains},
            multilabel_image_data_param=fields,
        )

    def head(self) -> list[Layer]:
        layers: list[Layer] = []

        def last() -> str:
            return str(layers[-1].top[0]) if layers else self.features.name

        if self.data.boxes:
            fields = {"pooled_h": self.region_size[0], "pooled_w": self.region_size[1]}
            scale = {"spatial_scale": self.features.shape[1] / self.backbone.input_shape[1]}
            layers.append(layer("regions", "ROIPooling", [last(), "boxes"], roi_pooling_param=fields | scale))
        if not self.flattens:
            layers.append(layer("pool", "Pooling", [last()], pooling_param={"pool": "AVE", "global_pooling": True}))
        for name in ("hidden1", "hidden2"):
            hidden = {"num_output": HIDDEN, "weight_filler": {"type": "xavier"}}
            layers.append(layer(name, "InnerProduct", [last()], inner_product_param=hidden))
            layers.append(layer(f"{name}_relu", "ReLU", [last()], [last()]))
            layers.append(layer(f"{name}_dropout", "Dropout", [last()], [last()]))
        outputs = {"roles": self.data.structure.count_values(), "verbs": len(self.data.structure.verbs)}
        return layers + [
            layer(name, "InnerProduct", [last()], inner_product_param={"num_output": count})
            for name, count in outputs.items()
        ]

    def penalty(self, scores: Sequence[str]) -> list[Layer]:
        """The loss ignores a bold guess in a wrong box, but decoding would pick it. This penalises large scores."""
        data = self.data
        if data.boxes_per_image == 1:
            return []
        count = (
            self.recipe.batch_size * data.boxes_per_image * (data.structure.count_values() + len(data.structure.verbs))
        )
        fields = {"operation": "SUMSQ", "coeff": 1 / count}
        return [
            layer("all_scores", "Concat", scores, include=only_in("TRAIN")),
            layer(
                "mean_square",
                "Reduction",
                [PREFIX + "all_scores"],
                include=only_in("TRAIN"),
                loss_weight=[0.1],
                reduction_param=fields,
            ),
        ]
