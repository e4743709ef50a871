#!/usr/bin/env python3
"""Makes the videos that models/conv_lstm learns from: a disc and a square that drift about, and keep vanishing.

A shape that has vanished keeps its label, so only a detector that remembers the frame before can find it.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_files import ROOT, replacing

CLASSES = ["disc", "square"]
SIDE = 64  # Of a frame, in pixels.
SCENE_FRAMES = 50  # After so many, new shapes take the place of the old.
VANISHING = 0.5  # The chance that a shape which was shown is missing from the next frame: a third of all frames.

Pixels = NDArray[np.uint8]


@dataclass
class Shape:
    label: int
    radius: float
    colour: NDArray[np.int64]
    centre: NDArray[np.float64]  # x and y.
    velocity: NDArray[np.float64]
    shown: bool = True

    @classmethod
    def draw(cls, label: int, random: np.random.Generator) -> "Shape":
        radius = random.uniform(6, 10)
        centre = random.uniform(radius, SIDE - radius, 2)
        return cls(label, radius, random.integers(120, 256, 3), centre, random.uniform(-1.5, 1.5, 2))

    def advance(self, random: np.random.Generator) -> None:
        leaves = np.abs(self.centre + self.velocity - SIDE / 2) > SIDE / 2 - self.radius
        self.velocity[leaves] *= -1
        self.centre += self.velocity
        self.shown = not self.shown or random.random() >= VANISHING

    def paint(self, pixels: Pixels) -> None:
        dx, dy = np.meshgrid(*(np.abs(np.arange(SIDE) + 0.5 - place) for place in self.centre))
        distance = np.hypot(dx, dy) if CLASSES[self.label] == "disc" else np.maximum(dx, dy)
        pixels[distance <= self.radius] = self.colour

    def label_line(self) -> str:
        x, y = self.centre / SIDE
        size = 2 * self.radius / SIDE
        return f"{self.label} {x:.4f} {y:.4f} {size:.4f} {size:.4f}\n"


def video(frames: int, random: np.random.Generator) -> Iterator[tuple[Pixels, str]]:
    """Each frame, and the text of its label file."""
    shapes: list[Shape] = []
    for frame in range(frames):
        if frame % SCENE_FRAMES == 0:
            shapes = [Shape.draw(label, random) for label in range(len(CLASSES))]
        pixels = random.integers(0, 60, (SIDE, SIDE, 3), np.uint8)
        for shape in shapes:
            if shape.shown:
                shape.paint(pixels)
        yield pixels, "".join(shape.label_line() for shape in shapes)
        for shape in shapes:
            shape.advance(random)


def write_split(folder: Path, split: str, frames: int, seed: int) -> None:
    (folder / split).mkdir(parents=True, exist_ok=True)
    for frame, (pixels, labels) in enumerate(video(frames, np.random.default_rng(seed))):
        (folder / split / f"{frame:05}.ppm").write_bytes(f"P6 {SIDE} {SIDE} 255\n".encode() + pixels.tobytes())
        (folder / split / f"{frame:05}.txt").write_text(labels)
    with replacing(folder / f"{split}.txt") as listing:
        listing.write_text("".join(f"{split}/{frame:05}.ppm\n" for frame in range(frames)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", type=Path, default=ROOT / "data/clips", help="the folder to write (data/clips)")
    folder = parser.parse_args().output
    try:
        write_split(folder, "train", 4000, seed=1)
        write_split(folder, "test", 1000, seed=2)
        (folder / "clips.names").write_text("\n".join(CLASSES) + "\n")
        (folder / "clips.data").write_text(
            f"classes={len(CLASSES)}\ntrain=train.txt\nvalid=test.txt\nnames=clips.names\nbackup={folder.resolve()}\n"
        )
    except OSError as error:
        sys.exit(f"Error: {error}")
    print(f"Wrote {folder / 'clips.data'}")


if __name__ == "__main__":
    main()
