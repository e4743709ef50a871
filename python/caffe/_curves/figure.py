"""Draws curves as an image, with one panel each for the losses, the other outputs and the learning rate."""

import io
import math
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._output import printable
from ..error import Error
from .log import LEARNING_RATE, LOSS, SECONDS, Quantity, Run

_MAX_CURVES = 10  # More curves in a panel would need colours that are hard to tell apart.
_MAX_POINTS = 200  # A longer curve is drawn faintly, under its running mean.


class _Curve(NamedTuple):
    label: str
    values: dict[int, float]
    is_test: bool


def as_label(text: str) -> str:
    """Shortens a label, and escapes the dollar signs that Matplotlib would take for a formula."""
    text = printable(text)
    return (text if len(text) <= 60 else f"{text[:28]}...{text[-29:]}").replace("$", r"\$")


def _panel_of(quantity: Quantity, run: Run) -> str | None:
    if quantity == LEARNING_RATE:
        return "learning rate"
    if quantity not in run.losses:
        return None if quantity == SECONDS else "accuracy and other outputs"
    training = [loss for loss in run.losses if loss.net == "train"]
    # If the training net has only one loss, its curve would repeat the solver's total loss.
    return None if training == [quantity] and LOSS in run.curves else "loss"


def _draw(axes: Axes, title: str, curves: list[_Curve]) -> None:
    for curve in curves[:_MAX_CURVES]:
        x, y = np.array(sorted(curve.values.items())).T
        y[~np.isfinite(y)] = math.nan
        marker = "o" if len(x) == 1 or (curve.is_test and len(x) <= 50) else ""
        (line,) = axes.plot(x, y, marker=marker, markersize=4, linewidth=1.5, label=as_label(curve.label))
        if len(x) > _MAX_POINTS and title != "learning rate":
            axes.plot(x, y, color=line.get_color(), alpha=0.2, linewidth=0.6, zorder=1)
            window = np.ones(len(x) // 100 | 1)
            line.set_ydata(np.convolve(y, window, "same") / np.convolve(np.ones(len(y)), window, "same"))
        if np.isnan(y).any():
            line.set_label(f"{line.get_label()}, not finite at {int(x[np.isnan(y)][0]):,}")

    values = [value for curve in curves[:_MAX_CURVES] for value in curve.values.values() if math.isfinite(value)]
    if values and min(values) > 0 and max(values) > 20 * float(np.median(values)):
        axes.set_yscale("log")
    axes.set_ylabel("accuracy" if all("accuracy" in curve.label.lower() for curve in curves) else title)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    if title != "learning rate" or len(curves) > 1:
        rest = f"the first {_MAX_CURVES} of {len(curves):,}" if len(curves) > _MAX_CURVES else None
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, title=rest)


def render(runs: Mapping[str, Run], image_format: str) -> bytes:
    panels: dict[str, list[_Curve]] = {"loss": [], "accuracy and other outputs": [], "learning rate": []}
    for log, run in runs.items():
        # An output of many values comes last, so that it cannot crowd out the others.
        for quantity in sorted(run.curves, key=lambda quantity: quantity.element):
            if (panel := _panel_of(quantity, run)) and run.curves[quantity]:
                label = ("train loss" if quantity == LOSS else str(quantity)) + (f", {log}" if len(runs) > 1 else "")
                panels[panel].append(_Curve(label, run.curves[quantity], quantity.net.startswith("test")))
    panels = {title: curves for title, curves in panels.items() if curves}

    heights = [1.4 if title == "learning rate" else 2.7 for title in panels]
    figure = Figure(figsize=(8, sum(heights) + 0.6), dpi=120)
    if image_format not in (formats := figure.canvas.get_supported_filetypes()):
        raise Error(f'curves cannot be drawn as "{image_format}"; use one of {", ".join(formats)}')
    column = figure.subplots(len(panels), sharex=True, squeeze=False, gridspec_kw={"height_ratios": heights})[:, 0]
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for axes, (title, curves) in zip(column, panels.items(), strict=True):
            _draw(axes, title, curves)
        column[0].set_title(as_label(next(iter(runs))) if len(runs) == 1 else "")
        column[-1].set_xlabel("iteration")
        column[-1].xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))
        column[-1].xaxis.set_major_formatter(FuncFormatter(lambda iteration, _: f"{iteration:,.0f}"))
        figure.align_ylabels()
        figure.savefig(image, format=image_format, bbox_inches="tight")
    return image.getvalue()
