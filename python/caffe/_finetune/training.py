"""Runs a recipe an epoch at a time, and keeps the weights that validate best."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import _native
from .._curves.log import LOSS, Quantity, Run
from .._model import WEIGHTS
from .._types import AnyArray
from ..error import Error
from ..layer import TEST
from ..net import Net
from ..solver import Solver
from .recipe import TRAINING_NET, Recipe

_VALIDATION_LOSS, _ACCURACY = Quantity("test", "loss"), Quantity("test", "accuracy")


@dataclass(frozen=True)
class Validation:
    epoch: int
    loss: float
    confusion: AnyArray  # It has a row for each true class, and a column for each predicted one.

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


def _validate(recipe: Recipe, net: Net, epoch: int) -> Validation:
    """The data goes round, so the first so many images are all of them, wherever the last validation ended."""
    scores, labels = [], []
    for _ in range(recipe.test_iter):
        blobs = net.forward([recipe.scores, recipe.label])
        scores.append(blobs[recipe.scores].astype(np.float64))
        labels.append(blobs[recipe.label].astype(int))
    count, classes = len(recipe.dataset.validation), len(recipe.dataset.names)
    rows, truths = np.concatenate(scores)[:count], np.concatenate(labels)[:count]
    confusion = np.zeros((classes, classes), np.int32)
    np.add.at(confusion, (truths, rows.argmax(axis=1)), 1)
    return Validation(
        epoch, float(np.mean(np.logaddexp.reduce(rows, axis=1) - rows[np.arange(count), truths])), confusion
    )


def _open_solver(recipe: Recipe, folder: Path, precision: str, scratch: Path) -> Solver:
    """Returns the recipe's solver without its tests, log and snapshots, which `train` replaces with its own."""
    fields = recipe.solver()
    for name in ("test_iter", "test_interval", "display", "weights"):
        fields.ClearField(name)
    fields.snapshot_after_train = False
    (scratch / "model").symlink_to(folder.absolute())  # The folder's own name need not be text.
    fields.net = str(scratch / "model" / TRAINING_NET)
    (scratch / "solver.prototxt").write_text(str(fields))
    solver = Solver(scratch / "solver.prototxt", precision=precision)
    for name, blobs in recipe.base.net.params.items():  # Loading their file would warn that it lacks the new head.
        for own, pretrained in zip(solver.net.params.get(name, []), blobs, strict=False):
            own.data[...] = pretrained.data
    return solver


def train(recipe: Recipe, folder: Path, precision: str) -> tuple[Validation, Run]:
    """Returns the best validation, whose weights are then in the folder, and the curves."""
    with tempfile.TemporaryDirectory() as scratch:
        solver = _open_solver(recipe, folder, precision, Path(scratch))
        net = Net(
            folder / TRAINING_NET, TEST, precision=precision, keep=[recipe.scores, recipe.label], forward_only=True
        )
        net.share_with(solver.net)
        run = Run({LOSS: {}, _VALIDATION_LOSS: {}, _ACCURACY: {}}, {LOSS, _VALIDATION_LOSS})
        epochs, start = recipe.choices.epochs, time.monotonic()
        best = Validation(0, np.inf, np.array([[0, 1], [1, 0]], np.int32))  # Any real one is better.
        bar = _native.ProgressBar("Training", epochs * recipe.epoch)
        for epoch in range(1, epochs + 1):
            losses = []
            for _ in range(recipe.epoch):
                solver.step(1)
                losses.append(float(solver.net.blobs[recipe.loss].data))
                bar.update(solver.iter)
            latest = _validate(recipe, net, epoch)
            if is_best := (latest.accuracy, -latest.loss) > (best.accuracy, -best.loss):
                net.save(folder / WEIGHTS)
                best = latest
            for quantity, value in (
                (LOSS, np.mean(losses)),
                (_VALIDATION_LOSS, latest.loss),
                (_ACCURACY, latest.accuracy),
            ):
                run.curves[quantity][solver.iter] = float(value)
            _native.clear_status_line()
            print(
                f"Epoch {epoch}/{epochs}, {time.monotonic() - start:.0f} s: training loss {np.mean(losses):.3f}, "
                f"validation loss {latest.loss:.3f}, accuracy {latest.accuracy:.4f}"
                f"{', the best so far' if is_best else ''}",
                flush=True,
            )
    if best.epoch == 0:
        raise Error("no validation has given a finite loss; use a smaller --lr")
    return best, run
