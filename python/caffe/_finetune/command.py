"""Reads the flags of `caffe finetune`, and takes its steps in order."""

import math
import shlex
from pathlib import Path

from .. import _native
from .._extras import require
from .._flags import choose_device, colour_options, positive_integer
from .._model import WEIGHTS, stated_colours
from .._output import printable
from ..error import Error
from ..settings import set_log_level
from .base import DEFAULT, open_base
from .dataset import find_dataset
from .recipe import SOLVER, Choices, Recipe
from .training import train


def _choices(flags: dict[str, str]) -> Choices:
    rate = float(flags["lr"]) if "lr" in flags else None
    if rate is not None and not 0 < rate < math.inf:
        raise Error(f"--lr is {rate:g}; use a number above 0, such as 0.001")
    size = positive_integer(flags, "image_size", 0) if "image_size" in flags else None
    epochs, batch_size = positive_integer(flags, "epochs", 10), positive_integer(flags, "batch_size", 32)
    return Choices(epochs, batch_size, size, rate, flips=flags.get("flip") != "false")


def _check_output(folder: Path, images: Path, overwrite: bool) -> None:
    if images.resolve() in (folder.resolve(), *folder.resolve().parents):
        raise Error(f"{folder} is among the images, where it would pass for a class; choose another --output")
    if folder.exists() and any(folder.iterdir()) and not overwrite:
        raise Error(f"{folder} is not empty; choose another --output, or replace its model with --overwrite")


def run(flags: dict[str, str], operands: list[str]) -> None:
    require("matplotlib", "drawing the curves")
    choices, images, folder = _choices(flags), Path(operands[0]), Path(flags.get("output") or "tuned")
    _check_output(folder, images, flags.get("overwrite") == "true")
    set_log_level(max(int(flags.get("minloglevel", 0)), 1))
    choose_device(flags)
    gpu = _native.current_gpu()
    precision = flags.get("precision", "").lower() or _native.fastest_precision()

    dataset = find_dataset(images)
    print(
        f"Found {len(dataset.names)} classes, with {len(dataset.training)} images to train on and "
        f"{len(dataset.validation)} to validate with, {dataset.validation_origin}.",
        flush=True,
    )
    name = flags.get("from") or DEFAULT
    recipe = Recipe(open_base(name, flags.get("weights"), stated_colours(**colour_options(flags))), dataset, choices)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).unlink(missing_ok=True)  # An earlier run's must not be taken for those of the new classes.
    recipe.write(folder, precision)
    device = "the CPU" if gpu is None else f"GPU {gpu} in {precision}"
    print(
        f"Training {printable(name)} at {recipe.size[0]} x {recipe.size[1]} on {device}, as {folder / SOLVER} says.",
        flush=True,
    )
    best, curves = train(recipe, folder, precision)

    from .._curves.figure import render
    from .report import render_confusion

    _native.write_file(folder / "curves.png", render({name: curves}, "png"))
    _native.write_file(folder / "confusion.png", render_confusion(best.confusion, dataset.names))
    print(f"Kept epoch {best.epoch} in {folder}, with curves.png and confusion.png.")
    print(f"To use it: caffe classify --model {shlex.quote(str(folder))} IMAGES")
    print(f"accuracy = {best.accuracy:.4f}")
