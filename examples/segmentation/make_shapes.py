#!/usr/bin/env python3
"""Draws noisy images of discs and squares, with a mask for each, and lists them for DenseImageData."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 32
COLOURS = np.array([[90, 90, 90], [170, 110, 80], [80, 120, 170]])  # The background, discs and squares.


def draw_mask(random: np.random.Generator) -> np.ndarray:
    rows, columns = np.mgrid[:SIDE, :SIDE]
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for label in random.integers(1, 3, 2):
        down, across = rows - random.integers(SIDE), columns - random.integers(SIDE)
        distance = np.hypot(down, across) if label == 1 else np.maximum(abs(down), abs(across))
        mask[distance < random.integers(5, 10)] = label
    return mask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for part, count in ("train", 128), ("test", 32):
        names = [(f"{part}{index}.png", f"{part}{index}_mask.png") for index in range(count)]
        for image_name, mask_name in names:
            mask = draw_mask(random)
            pixels = COLOURS[mask] + random.normal(0, 40, (SIDE, SIDE, 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / image_name)
            Image.fromarray(mask).save(folder / mask_name)
        (folder / f"{part}.txt").write_text("".join(f"{image} {mask}\n" for image, mask in names))


if __name__ == "__main__":
    main()
