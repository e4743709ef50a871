"""Caffe's Python interface, on Demitasse."""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

if not importlib.util.find_spec(f"{__name__}._native"):
    # Caffe's notebooks put the checkout's python/ on the path. The compiled modules are in the build's copy of that.
    __path__.append(os.path.join(__path__[0], "..", "..", "build", "python", "caffe"))  # noqa: PTH118
    if not importlib.util.find_spec(f"{__name__}._native"):
        raise ImportError("this is the source of caffe; run `make`, and put build/python on PYTHONPATH")

from . import io, proto
from ._export import export
from ._native import version as __version__
from .blob import Blob
from .box_detector import BoxDetector, Detection
from .classifier import Classifier
from .detector import Detector
from .error import Error
from .layer import TEST, TRAIN, Layer, layer_type_list
from .net import Net
from .net_spec import NetSpec, layers, params, to_proto
from .ranks import (
    NCCL,
    has_nccl,
    init_mpi,
    set_multiprocess,
    set_solver_count,
    set_solver_rank,
    solver_count,
    solver_rank,
)
from .settings import (
    init_log,
    load_plugin,
    log,
    set_device,
    set_gpu_options,
    set_log_level,
    set_mode_cpu,
    set_mode_gpu,
    set_random_seed,
    set_threads,
)
from .solver import (
    AdaDeltaSolver,
    AdaGradSolver,
    AdamSolver,
    AdamWSolver,
    NesterovSolver,
    RMSPropSolver,
    SGDSolver,
    Solver,
    get_solver,
)
from .timer import Timer

# These are imported at their first use, because protobuf, which they need, takes longer to import than all the rest.
_DEFERRED = {
    "ImageClassifier": "image_classifier",
    "Prediction": "image_classifier",
    "import_onnx": "_import",
    "load": "_load",
}
if TYPE_CHECKING:
    from ._import import import_onnx
    from ._load import load
    from .image_classifier import ImageClassifier, Prediction

__all__ = [
    "NCCL",
    "TEST",
    "TRAIN",
    "AdaDeltaSolver",
    "AdaGradSolver",
    "AdamSolver",
    "AdamWSolver",
    "Blob",
    "BoxDetector",
    "Classifier",
    "Detection",
    "Detector",
    "Error",
    "ImageClassifier",
    "Layer",
    "NesterovSolver",
    "Net",
    "NetSpec",
    "Prediction",
    "RMSPropSolver",
    "SGDSolver",
    "Solver",
    "Timer",
    "__version__",
    "export",
    "get_solver",
    "has_nccl",
    "import_onnx",
    "init_log",
    "init_mpi",
    "io",
    "layer_type_list",
    "layers",
    "load",
    "load_plugin",
    "log",
    "params",
    "proto",
    "set_device",
    "set_gpu_options",
    "set_log_level",
    "set_mode_cpu",
    "set_mode_gpu",
    "set_multiprocess",
    "set_random_seed",
    "set_solver_count",
    "set_solver_rank",
    "set_threads",
    "solver_count",
    "solver_rank",
    "to_proto",
]


def __getattr__(name: str) -> object:
    """Imports a submodule, such as `caffe.coord_map`, or a deferred name at its first use."""
    if name in _DEFERRED:
        return getattr(importlib.import_module(f"{__name__}.{_DEFERRED[name]}"), name)
    if name.isidentifier() and not name.startswith("__") and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
