"""Finds the files of a situation model, and turns its net into one that only predicts."""

from pathlib import Path

from .. import _model, _native
from .._definition import DeclaredLayer, Definition
from .._names import unique
from .._pass_lock import PassLock
from .._rewriting import needed_for, predict_only, with_unique_tops
from .._types import FilePath, Shape, as_path
from ..error import Error
from ..layer import TEST
from ..net import Net

# The values, the nouns and their words lie beside the structure file: under our names, or under SituationCrf's.
_OUR_TABLES = ("values.tab", "nouns.tab", "words.tab")
_PUBLISHED_TABLES = ("object/object_value.tabs", "of500_object_id_syn.tab", "words_short.txt")


def _net_in(folder: Path) -> Path:
    """The training net comes first, because it states the preprocessing in full."""
    for name in ("train_test.prototxt", "deploy.prototxt"):
        if (folder / name).is_file():
            return folder / name
    raise Error(f"{folder} has no train_test.prototxt or deploy.prototxt; give data/prepare_imsitu.py a --backbone")


class Model:
    """A folder or a prototxt, and its weights."""

    def __init__(self, model: FilePath, weights: FilePath | None) -> None:
        path = Path(as_path(model))
        self.file = _net_in(path) if path.is_dir() else path
        self.weights = _model.Model.find(path, weights).require_weights()
        self._definition = Definition(self.file)
        layers = with_unique_tops(self._definition.resolve(TEST))
        self._decoder = self._find_decoder(layers)
        self.frames, self.scores = self._decoder.param.top
        fields = self._decoder.param.frame_loss_param
        self.boxes_per_image: int = fields.bounding_boxes
        self.scores_are_logarithms: bool = fields.mode == 1

        moved = path / Path(fields.structure).name  # A folder can be moved, or copied to another machine.
        self.structure = moved if moved.is_file() else _native.resolve_path(fields.structure, self.file)
        fields.structure = str(self.structure)
        folder = self.structure.parent
        self.is_published = not (folder / _OUR_TABLES[0]).exists() and (folder / _PUBLISHED_TABLES[0]).exists()
        self.values, self.nouns, self.words = (
            folder / name for name in (_PUBLISHED_TABLES if self.is_published else _OUR_TABLES)
        )

        self._layers = needed_for([self.frames, self.scores], layers)
        self._inputs = self._find_inputs()
        self.images = next(iter(self._inputs))
        self.boxes = next((name for name in self._inputs if name != self.images), None)
        self.source = self._inputs[self.images].param
        self.scores_by_box = self._add_box_decoder() if self.boxes_per_image > 1 else None

    def build(self, image_shape: Shape, precision: str) -> tuple[Net, bytes | None]:
        """Returns the net with its weights, and the transform_param that those record."""
        shapes = {self.images: (1, *image_shape), self.boxes: (self.boxes_per_image, 5)}
        layers = [source.as_input(name, shapes[name]) for name, source in self._inputs.items()]
        layers += [layer for layer in self._layers if not layer.is_source]
        native = self._definition.build(layers, TEST, precision, keep=[])
        native.load(self.weights)
        net = Net._of_native(native, PassLock())
        net._require_weights()
        return net, native.recorded_transform()

    def _find_decoder(self, layers: list[DeclaredLayer]) -> DeclaredLayer:
        found = [layer for layer in layers if layer.param.type == "MILFrameLoss"]
        if len(found) != 1:
            raise self._definition.error(None, f"its TEST net has {len(found)} MILFrameLoss layers, and needs one")
        predict_only(found[0])
        found[0].param.ClearField("loss_weight")
        if len(found[0].param.top) != 2:
            raise self._definition.error(found[0], "it has to give the frames and their scores")
        return found[0]

    def _find_inputs(self) -> dict[str, DeclaredLayer]:
        """Returns the layer that supplies each input: the images, and then the boxes if the net takes any."""
        read = {bottom for layer in self._layers for bottom in layer.param.bottom}
        inputs = {top: layer for layer in self._layers if layer.is_source for top in layer.param.top if top in read}
        regions = (layer.param for layer in self._layers if layer.param.type in ("ROIPooling", "ROIAlign"))
        boxes = {name for param in regions for name in param.bottom[1:]} & set(inputs)
        if len(inputs) != len(boxes) + 1 or len(boxes) > 1:
            raise self._definition.error(None, f"it reads {', '.join(inputs)}, and can be given only images and boxes")
        inputs = dict(sorted(inputs.items(), key=lambda item: item[0] in boxes))
        source = next(iter(inputs.values()))
        if source.param.type not in ("Input", "MultiLabelImageData"):
            raise self._definition.error(source, "images have to come from an Input or a MultiLabelImageData layer")
        return inputs

    def _add_box_decoder(self) -> str:
        """Adds a decoder that takes each box for an image, and returns the name of its scores."""
        decoder = self._decoder.copy()
        taken = {name for layer in self._layers for name in (layer.param.name, *layer.param.top)}
        decoder.param.name = unique("each_box", taken)
        decoder.param.top[:] = [unique(f"{top}_of_each_box", taken) for top in decoder.param.top]
        decoder.param.frame_loss_param.bounding_boxes = 1
        self._layers.append(decoder)
        return str(decoder.param.top[1])
