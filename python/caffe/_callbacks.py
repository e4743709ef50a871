"""The callbacks that nets and solvers accept."""

import enum
from collections.abc import Callable
from typing import TypeAlias

LayerCallback: TypeAlias = Callable[[int], object]  # The argument is the layer's index.


class Moment(enum.IntEnum):
    """When a layer callback runs. The numbers are those of the library's `Moment`."""

    BEFORE_FORWARD = 0
    AFTER_FORWARD = 1
    BEFORE_BACKWARD = 2
    AFTER_BACKWARD = 3


class LayerObserver:
    """Holds a net's layer callbacks. The library calls it before and after each layer's forward and backward pass."""

    def __init__(self) -> None:
        self.callbacks: dict[int, list[LayerCallback]] = {moment: [] for moment in Moment}

    def __call__(self, moment: int, layer: int) -> None:
        for callback in self.callbacks[moment]:
            callback(layer)


class AllReduceCallback:
    """The base of `caffe.NCCL`, which scripts for Caffe register with their solver and its net.

    A solver all-reduces its gradients by itself, so registering such an object has no further effect.
    """
