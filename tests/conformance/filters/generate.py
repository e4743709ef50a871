#!/usr/bin/env python3
"""Writes the cases of this folder: what OpenCV makes of one picture under each resize_param and noise_param.

Needs NumPy, h5py and OpenCV.
"""

import os
from pathlib import Path

import cv2
import h5py
import numpy as np


def on_brightness(picture, change):
    converted = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
    converted[..., 0] = change(converted[..., 0].copy())
    return cv2.cvtColor(converted, cv2.COLOR_YCrCb2BGR)


def resized(picture):
    for method in ("AREA", "NEAREST", "CUBIC", "LANCZOS4"):
        for height, width in ((7, 11), (23, 29), (9, 31)):
            result = cv2.resize(picture, (width, height), interpolation=getattr(cv2, f"INTER_{method}"))
            yield f"resize_param {{ height: {height} width: {width} interp_mode: {method} }}", result
    for mode, border in (("MIRRORED", cv2.BORDER_REFLECT_101), ("REPEAT_NEAREST", cv2.BORDER_REPLICATE)):
        fields = f"height: 8 width: 41 resize_mode: FIT_LARGE_SIZE_AND_PAD pad_mode: {mode}"
        yield f"resize_param {{ {fields} }}", cv2.copyMakeBorder(cv2.resize(picture, (10, 8)), 0, 0, 15, 16, border)


def filtered(picture):
    results = {
        "decolorize: true": cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
        "gauss_blur: true": cv2.GaussianBlur(picture, (7, 7), 1.5),
        "hist_eq: true": on_brightness(picture, cv2.equalizeHist),
        "clahe: true": on_brightness(picture, cv2.createCLAHE(4, (8, 8)).apply),
        "jpeg: 30": cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_COLOR),
        "erode: true": cv2.erode(picture, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))),
        "posterize: true inverse: true": 255 - (picture // 64 * 64 + 32),
        "convert_to_hsv: true": cv2.cvtColor(picture, cv2.COLOR_BGR2HSV),
        "convert_to_lab: true": cv2.cvtColor(picture, cv2.COLOR_BGR2Lab),
    }
    return [(f"noise_param {{ {fields} }}", result) for fields, result in results.items()]


def write_case(name, results):
    layers = []
    with h5py.File(f"{name}.case.h5", "w") as case:
        case.attrs.update(model=f"{name}.prototxt", source=f"OpenCV {cv2.__version__}", tolerance=0.007)  # One level.
        for i, (fields, result) in enumerate(results):
            layers.append(
                f'layer {{ type: "ImageData" top: "x{i}" top: "label{i}" image_data_param {{ source: "list.txt" }}\n'
                f"        transform_param {{ {fields} }} }}\n"
            )
            case.create_dataset(f"outputs/x{i}", data=result.transpose(2, 0, 1)[None], dtype="f4", compression=9)
    Path(f"{name}.prototxt").write_text("".join(layers))


def main():
    os.chdir(Path(__file__).parent)
    picture = np.random.default_rng(0).integers(0, 256, (17, 22, 3), np.uint8)
    cv2.imwrite("picture.png", picture)
    Path("list.txt").write_text("picture.png 0\n")
    write_case("resize", resized(picture))
    write_case("noise", filtered(picture))


if __name__ == "__main__":
    main()
