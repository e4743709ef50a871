#!/usr/bin/env python3
"""Writes the cases of this folder: small pictures in many encodings, and what OpenCV makes of them.

Needs NumPy, h5py, Pillow and OpenCV.
"""

import os
import struct
from pathlib import Path

import cv2
import h5py
import numpy as np
from PIL import ExifTags, Image

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def bitmap(bits, compression, height, extra, pixels, header=40):
    """A BMP that is five pixels wide, of a kind that Pillow does not write."""
    if header == 12:
        info = struct.pack("<IHHHH", 12, 5, height, 1, bits)
    else:
        info = struct.pack("<IiiHHIIiiII", 40, 5, height, 1, bits, compression, len(pixels), 0, 0, 0, 0)
    start = 14 + len(info) + len(extra)
    return b"BM" + struct.pack("<III", start + len(pixels), 0, start) + info + extra + pixels


def write_pictures():
    rgb = Image.fromarray(noise(6, 11, 3))
    rgba = Image.fromarray(noise(6, 11, 4))
    pictures = {
        "plain.jpg": (rgb, {}),
        "full_chroma.jpg": (rgb, {"subsampling": 0}),
        "progressive.jpg": (rgb, {"progressive": True}),
        "grey.jpg": (rgb.convert("L"), {}),
        "cmyk.jpg": (Image.frombytes("CMYK", rgba.size, rgba.tobytes()), {}),
        "plain.png": (rgb, {}),
        "alpha.png": (rgba, {}),
        "grey_alpha.png": (rgba.convert("LA"), {}),
        "palette.png": (rgb.quantize(16), {"transparency": 3}),
        "one_bit.png": (rgb.convert("1"), {}),
        "plain.bmp": (rgb, {}),
        "alpha.bmp": (rgba, {}),
        "grey.bmp": (rgb.convert("L"), {}),
        "palette.bmp": (rgb.quantize(40), {}),
        "one_bit.bmp": (rgb.convert("1"), {}),
        "plain.ppm": (rgb, {}),
        "grey.pgm": (rgb.convert("L"), {}),
        "one_bit.pbm": (rgb.convert("1"), {}),
    }
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        exif.endian = "<>"[orientation % 2]
        pictures[f"turned_{orientation}.jpg"] = (rgb, {"exif": exif})
    pictures["turned.png"] = (rgb, {"exif": exif})
    for name, (picture, options) in pictures.items():
        picture.save(name, **options)

    deep = RANDOM.integers(0, 65536, (6, 11, 3), np.uint16)
    text = [cv2.IMWRITE_PXM_BINARY, 0]
    by_opencv = {"deep.png": (deep, []), "deep.ppm": (deep, []), "text.ppm": (noise(3, 4, 3), text)}
    for name, (values, options) in by_opencv.items():
        cv2.imwrite(name, values, options)

    masks = struct.pack("<III", 0xF800, 0x07E0, 0x001F)
    by_bytes = {
        "runs_8.bmp": bitmap(8, 1, 2, noise(1024).tobytes(), bytes([2, 9, 0, 3, 1, 2, 3, 0, 0, 0, 5, 7, 0, 0, 0, 1])),
        "runs_4.bmp": bitmap(4, 2, 2, noise(64).tobytes(), bytes([5, 18, 0, 0, 0, 5, 52, 86, 112, 0, 0, 0, 0, 1])),
        "four_bits.bmp": bitmap(4, 0, 2, noise(64).tobytes(), noise(8).tobytes()),
        "555.bmp": bitmap(16, 0, 2, b"", noise(24).tobytes()),
        "565.bmp": bitmap(16, 3, 2, masks, noise(24).tobytes()),
        "top_down.bmp": bitmap(24, 0, -2, b"", noise(32).tobytes()),
        "os2.bmp": bitmap(8, 0, 2, noise(768).tobytes(), noise(16).tobytes(), header=12),
        "comment.pbm": b"P1\n# A comment.\n3 2\n010\n1 1 0\n",
    }
    for name, content in by_bytes.items():
        Path(name).write_bytes(content)
    return [*pictures, *by_opencv, *by_bytes]


def planes(picture):
    return np.atleast_3d(picture).transpose(2, 0, 1).astype(np.float32)


def write_case(name, layer, batches, source=f"OpenCV {cv2.__version__}"):
    Path(f"{name}.prototxt").write_text(f'layer {{ name: "data" top: "x" top: "label" {layer} }}\n')
    with h5py.File(f"{name}.case.h5", "w") as step:
        step.attrs.update(model=np.bytes_(f"{name}.prototxt"), tolerance=1e-6, source=np.bytes_(source))
        group = step
        for index, batch in enumerate(batches):
            group = group.create_group("next") if index else group
            group["outputs/x"] = np.array(batch)


def write_list_case(name, settings, names, pictures):
    Path(f"{name}.txt").write_text("".join(f"{name} 0\n" for name in names))
    layer = f'type: "ImageData" image_data_param {{ source: "{name}.txt" {settings} }}'
    write_case(name, layer, [[planes(picture)] for picture in pictures])


def warp(picture, window, size, pad, square):
    """R-CNN's crop: the window and its context, stretched to a square, with zeros beyond the picture."""
    low, high = np.array(window[:2]), np.array(window[2:])
    half = (high - low + 1) / 2
    reach = (half.max() if square else half) * size / (size - 2 * pad)
    if pad or square:
        low, high = (np.trunc(x + np.copysign(0.5, x)).astype(int) for x in (low + half - reach, low + half + reach))
    first, last = np.maximum(low, 0), np.minimum(high, np.array(picture.shape[1::-1]) - 1)
    left, top = start = np.floor((first - low) * size / (high - low + 1) + 0.5).astype(int)
    width, height = np.minimum(np.floor((last - first + 1) * size / (high - low + 1) + 0.5).astype(int), size - start)
    part = cv2.resize(picture[first[1] : last[1] + 1, first[0] : last[0] + 1], (int(width), int(height)))
    out = np.zeros((3, size, size), np.float32)
    out[:, top : top + height, left : left + width] = (planes(part) - 100) * 0.5
    return out


def main():
    os.chdir(Path(__file__).parent)
    names = write_pictures()
    write_list_case("colour", "", names, [cv2.imread(name) for name in names])
    write_list_case("grey", "is_color: false", names, [cv2.imread(name, cv2.IMREAD_GRAYSCALE) for name in names])

    sizes = [(1, 1), (2, 30), (7, 9), (26, 34), (13, 17), (41, 5), (50, 61)]
    names = [f"size_{height}x{width}.png" for height, width in sizes]
    for name, size in zip(names, sizes, strict=True):
        cv2.imwrite(name, noise(*size, 3))
    for case, flag in (("resize", cv2.IMREAD_COLOR), ("resize_grey", cv2.IMREAD_GRAYSCALE)):
        pictures = [cv2.resize(cv2.imread(name, flag), (17, 13)) for name in names]
        write_list_case(case, f"is_color: {str(bool(flag)).lower()} new_height: 13 new_width: 17", names, pictures)

    # With one window in each pool, the draws leave nothing to chance.
    windows = [(40, 30, 60, 49), (1, 3, 11, 32)]
    lines = ["# 0", names[-1], "3", "50", "61", "2", "4 0.1 40 30 60 49", "4 0.9 1 3 11 32"]
    Path("windows.txt").write_text("\n".join(lines) + "\n")
    for case, pad, mode in (("window", 0, "warp"), ("window_context", 2, "warp"), ("window_square", 1, "square")):
        layer = (
            'type: "WindowData" transform_param { crop_size: 15 mean_value: 100 scale: 0.5 } window_data_param { '
            f'source: "windows.txt" batch_size: 2 fg_fraction: 0.5 context_pad: {pad} crop_mode: "{mode}" }}'
        )
        batch = [warp(cv2.imread(names[-1]), window, 15, pad, mode == "square") for window in windows]
        write_case(case, layer, [batch], f"R-CNN's formulas in NumPy, resized by OpenCV {cv2.__version__}")


if __name__ == "__main__":
    main()
