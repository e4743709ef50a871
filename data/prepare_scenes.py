#!/usr/bin/env python3
"""Makes the scenes that models/situation learns from, out of Fashion-MNIST's images.

A scene has four candidate boxes. One holds some garments: their arrangement is the verb, and each role says which
garment is where. The others hold shreds of garments. Nothing that the net is given says which box is the right one.
Test scenes are made of Fashion-MNIST's test images alone.

Fashion-MNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf (arXiv:1708.07747), (c) 2017 Zalando SE, under the MIT
licence: https://github.com/zalandoresearch/fashion-mnist
"""

import argparse
import struct
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_files import ROOT, DataError
from frame_files import Row, Structure, as_text, write_text
from prepare_fashion_mnist import DEBIAN_FOLDER, SPLITS, read_split

Pixels = NDArray[np.uint8]

GARMENTS = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"]
# Each role's top left corner in the box, as (row, column).
ARRANGEMENTS = {
    "alone": {"middle": (9, 9)},
    "beside": {"left": (9, 1), "right": (9, 17)},
    "above": {"upper": (1, 9), "lower": (17, 9)},
    "rising": {"left": (17, 1), "right": (1, 17)},
    "falling": {"left": (1, 1), "right": (17, 17)},
    "stacked": {"top": (1, 9), "left": (17, 1), "right": (17, 17)},
}
STRUCTURE = Structure({verb: dict.fromkeys(roles, GARMENTS) for verb, roles in ARRANGEMENTS.items()})

# In pixels. A box lies anywhere in its quarter of the scene.
GARMENT, SHRED, BOX, QUARTER = 14, 5, 32, 36
SHREDS = 12


@dataclass
class Scene:
    pixels: Pixels
    boxes: list[tuple[int, int, int, int]]  # x1, y1, x2, y2, all inside the box.
    right_box: int
    verb: str
    garments: dict[str, str]


class SceneMaker:
    def __init__(self, images: Pixels, labels: Pixels, seed: int) -> None:
        if images.shape[1:] != (2 * GARMENT, 2 * GARMENT) or labels.max() >= len(GARMENTS):
            raise DataError(f"the images have to be Fashion-MNIST's: 28 x 28 pixels, in {len(GARMENTS)} classes")
        halved = images.reshape(-1, GARMENT, 2, GARMENT, 2).sum(axis=(2, 4), dtype=np.uint16) // 4
        self.images, self.labels = halved.astype(np.uint8), labels
        self.random = np.random.default_rng(seed)

    def make(self) -> Scene:
        verb = list(ARRANGEMENTS)[self.random.integers(len(ARRANGEMENTS))]
        scene = Scene(np.zeros((2 * QUARTER, 2 * QUARTER), np.uint8), [], int(self.random.integers(4)), verb, {})
        for index, corner in enumerate([(0, 0), (0, QUARTER), (QUARTER, 0), (QUARTER, QUARTER)]):
            top, left = (corner + self.random.integers(QUARTER - BOX + 1, size=2)).tolist()
            scene.boxes.append((left, top, left + BOX - 1, top + BOX - 1))
            box = scene.pixels[top : top + BOX, left : left + BOX]
            if index == scene.right_box:
                scene.garments = self.arrange(box, verb)
            else:
                self.scatter(box)
        return scene

    def arrange(self, box: Pixels, verb: str) -> dict[str, str]:
        garments = {}
        for role, (row, column) in ARRANGEMENTS[verb].items():
            chosen = self.random.integers(len(self.images))
            box[row : row + GARMENT, column : column + GARMENT] = self.images[chosen]
            garments[role] = GARMENTS[self.labels[chosen]]
        return garments

    def scatter(self, box: Pixels) -> None:
        limits = [len(self.images), *[GARMENT - SHRED + 1] * 2, *[BOX - SHRED + 1] * 2]
        for chosen, y, x, row, column in self.random.integers(limits, size=(SHREDS, len(limits))).tolist():
            box[row : row + SHRED, column : column + SHRED] = self.images[chosen, y : y + SHRED, x : x + SHRED]


def encode_png(grey: Pixels) -> bytes:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = struct.pack(">2I5B", grey.shape[1], grey.shape[0], 8, 0, 0, 0, 0)
    rows = np.insert(grey, 0, 0, axis=1)  # Each starts with the number of its filter: none.
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"])
    )


def write_split(maker: SceneMaker, count: int, name: str, output: Path) -> None:
    (output / name).mkdir(parents=True, exist_ok=True)
    listing = output / f"{name}.tab"
    listing.unlink(missing_ok=True)  # An interrupted run must not leave old labels for new images.
    rows: list[Row] = []
    for index in range(count):
        scene, image = maker.make(), f"{name}/{index:05}.png"
        (output / image).write_bytes(encode_png(scene.pixels))
        # The layer ignores the last column. It is there to check which box a trained net has chosen.
        lines = [f"{image},{','.join(map(str, box))},{i == scene.right_box:d}\n" for i, box in enumerate(scene.boxes)]
        (output / image).with_suffix(".bb").write_text("".join(["name,x1,y1,x2,y2,is_right\n", *lines]))
        rows.append([image, *STRUCTURE.labels(scene.verb, [scene.garments])])
    write_text(listing, as_text(rows))
    print(f"Wrote {count} scenes to {listing}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", nargs="?", type=Path, default=DEBIAN_FOLDER, help="the IDX files (%(default)s)")
    parser.add_argument("--output", type=Path, default=ROOT / "data/scenes", help="where to write (%(default)s)")
    parser.add_argument("--train", type=int, default=20000, help="scenes to train on (%(default)s)")
    parser.add_argument("--test", type=int, default=2000, help="scenes to test on (%(default)s)")
    args = parser.parse_args()
    if min(args.train, args.test) < 1:
        parser.error("--train and --test each take 1 or more")
    try:
        makers = {
            name: SceneMaker(*read_split(args.source, prefix), seed)
            for seed, (name, prefix) in enumerate(SPLITS.items())
        }
        for name, maker in makers.items():
            write_split(maker, getattr(args, name), name, args.output)
        for name, rows in STRUCTURE.tables().items():
            write_text(args.output / name, as_text(rows))
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
