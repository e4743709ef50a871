"""The function `caffe.load`."""

from typing import Any

from ._definition import Definition
from ._model import Model
from ._types import FilePath
from .box_detector import BoxDetector
from .image_classifier import ImageClassifier

_DETECTING = {"DetectionOutput", "MultiBoxDetection", "MultiBoxTarget", "Region", "Yolo", "YoloV1"}


def load(model: FilePath, weights: FilePath | None = None, **options: Any) -> Any:  # noqa: ANN401
    """Opens a model's folder as an ImageClassifier, a BoxDetector or a situation.Recognizer, whichever its net is.

    The options are those of that class.
    """
    types = {layer.param.type for layer in Definition(Model.find(model, weights).net).layers}
    if "MILFrameLoss" in types:
        from .situation import Recognizer

        return Recognizer(model, weights, **options)
    is_detector = any(kind in _DETECTING or kind.endswith("DetectionOutput") for kind in types)
    return (BoxDetector if is_detector else ImageClassifier)(model, weights, **options)
