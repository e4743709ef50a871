"""Draws a confusion matrix."""

import io
import warnings

import numpy as np
from matplotlib.figure import Figure

from .._curves.figure import as_label
from .._types import AnyArray

_MOST_NAMED, _MOST_COUNTED = 60, 25  # With more classes, their names or the counts would not be legible.


def render_confusion(confusion: AnyArray, names: list[str]) -> bytes:
    """A cell's shade is its share of its row."""
    side = min(3.5 + 0.35 * len(names), 16)
    figure = Figure(figsize=(side, side), dpi=110)
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    axes.set(xlabel="predicted class", ylabel="true class", title=f"{confusion.trace()} of {confusion.sum()} are right")
    if len(names) <= _MOST_NAMED:
        labels = [as_label(name) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), labels)
    for row, column in np.argwhere(confusion) if len(names) <= _MOST_COUNTED else []:
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, confusion[row, column], ha="center", va="center", color=colour, fontsize=8)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png", bbox_inches="tight")
    return image.getvalue()
