#!/usr/bin/env python3
"""Converts Fashion-MNIST, or any data set in MNIST's four IDX files, to HDF5 for the HDF5Data layer.

Writes train.h5 and test.h5, each with `data` (N, 1, height, width), scaled to 0..1, and `label` (N); and the lists
train.txt and test.txt that a net names as its `source`.

Fashion-MNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf (arXiv:1708.07747), (c) 2017 Zalando SE, under the MIT
licence: https://github.com/zalandoresearch/fashion-mnist
"""

import argparse
import gzip
import math
import os
import struct
import sys
import zlib
from pathlib import Path

from data_files import ROOT, DataError, replacing

try:
    import h5py
    import numpy as np
    from numpy.typing import NDArray
except ImportError as missing:
    sys.exit(f"error: {missing}; run `pip install h5py`, or `make data`, which installs it")

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
SPLITS = {"train": "train", "test": "t10k"}  # Our name for each, and the prefix of its files.
GZIP_MAGIC = b"\x1f\x8b"
UNSIGNED_BYTE = 0x08


def find_idx(folder: Path, stem: str, axes: int) -> Path:
    # Some archivers turn "images-idx3-ubyte.gz" into "images.idx3-ubyte".
    names = [f"{stem}{joint}idx{axes}-ubyte{ending}" for joint in "-." for ending in ("", ".gz")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise DataError(f"{folder} has neither {names[0]} nor {names[1]}; give the folder that holds the four IDX files")


def read_idx(path: Path, axes: int) -> NDArray[np.uint8]:
    content = path.read_bytes()
    if content.startswith(GZIP_MAGIC):  # Not by name: browsers unpack downloads and leave the ending.
        try:
            content = gzip.decompress(content)
        except (EOFError, OSError, zlib.error) as error:
            raise DataError(f"{path} is a damaged gzip file ({error}); download it again") from error

    header = struct.Struct(f">4s{axes}I")
    magic = bytes([0, 0, UNSIGNED_BYTE, axes])
    if len(content) < header.size or not content.startswith(magic):
        raise DataError(
            f"{path} is not an IDX file of bytes with {axes} axes: it has {len(content)} bytes and starts with "
            f"0x{content[:4].hex()}, where 0x{magic.hex()} and the sizes are expected; download it again"
        )
    shape = header.unpack_from(content)[1:]
    size = len(content) - header.size
    if size != math.prod(shape):
        raise DataError(f"{path} declares the shape {shape}, but holds {size} values; download it again")
    if size == 0:
        raise DataError(f"{path} is empty: its shape is {shape}")
    return np.frombuffer(content, np.uint8, offset=header.size).reshape(shape)


def read_split(folder: Path, prefix: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    image_file, label_file = find_idx(folder, f"{prefix}-images", 3), find_idx(folder, f"{prefix}-labels", 1)
    images, labels = read_idx(image_file, 3), read_idx(label_file, 1)
    if len(images) != len(labels):
        raise DataError(f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels")
    return images, labels


def listed_path(path: Path) -> Path:
    """Nets open files relative to the working directory, which for our models is the repository's root."""
    path = path.absolute()
    return path.relative_to(ROOT) if path.is_relative_to(ROOT) else path


def prepare(source: Path, output: Path) -> None:
    if not source.is_dir():
        remedy = "install the package dataset-fashion-mnist, or " if source == DEBIAN_FOLDER else ""
        raise DataError(f"there is no folder {source}; {remedy}give the folder that holds the four IDX files")
    splits = {name: read_split(source, prefix) for name, prefix in SPLITS.items()}  # A bad file changes nothing.
    train_size, test_size = (images.shape[1:] for images, _ in splits.values())
    if train_size != test_size:
        raise DataError(f"in {source}, the training images are {train_size} pixels but the test images {test_size}")

    output.mkdir(parents=True, exist_ok=True)
    for name, (images, labels) in splits.items():
        path = output / f"{name}.h5"
        with replacing(path) as partial, h5py.File(partial, "w") as file:
            file["data"] = images[:, np.newaxis] / np.float32(255)
            file["label"] = labels.astype(np.float32)
        with replacing(output / f"{name}.txt") as partial:
            partial.write_bytes(os.fsencode(listed_path(path)) + b"\n")
        print(f"Wrote {len(images)} images to {listed_path(path)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "source", nargs="?", type=Path, default=DEBIAN_FOLDER, help="the IDX files, gzipped or not (%(default)s)"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "data/fashion_mnist", help="where to write (%(default)s)")
    args = parser.parse_args()
    try:
        prepare(args.source, args.output)
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
