"""Rewrites the cases in this folder, with the values of torchvision's roi_align in float64."""

from pathlib import Path

import h5py
import numpy as np
import torch
import torchvision

HERE = Path(__file__).parent
INSIDE = [[0, 1.3, 0.7, 30.1, 22.9], [1, 8.2, 5.5, 19.6, 25.3], [0, 3.1, 9.4, 38.8, 12.2], [1, 0, 0, 40, 28]]
OUTSIDE = [[1, -13.3, -9.1, 12.2, 10.4], [0, 25.7, 15.2, 61.9, 47.3], [0, 70, 60, 90, 80], [1, -301, -207, 411, 353]]
DEGENERATE = [
    [0, 10.5, 10.5, 10.5, 10.5],
    [1, 9.1, 7.3, 10.2, 8.1],
    [0, 30.3, 21.1, 5.7, 6.4],
    [1, 5.3, 20.2, 31.4, 21],
]


def step(group, random, boxes, options):
    features = random.standard_normal((2, 3, 7, 10), dtype=np.float32)
    rois = np.array(boxes, np.float32)
    x = torch.tensor(features, dtype=torch.float64, requires_grad=True)
    y = torchvision.ops.roi_align(x, torch.tensor(rois, dtype=torch.float64), (3, 4), 0.25, **options)
    gradient = random.standard_normal(y.shape, dtype=np.float32)
    y.backward(torch.tensor(gradient, dtype=torch.float64))
    group["inputs/features"], group["inputs/rois"] = features, rois
    group["outputs/pooled"], group["output_diffs/pooled"] = y.detach().float().numpy(), gradient
    group["input_diffs/features"] = x.grad.float().numpy()


def write_case(name, sampling_ratio, aligned):
    (HERE / f"{name}.prototxt").write_text(f"""\
force_backward: true
layer {{
  name: "input" type: "Input" top: "features" top: "rois"
  input_param {{ shape {{ dim: [2, 3, 7, 10] }} shape {{ dim: [4, 5] }} }}
}}
layer {{
  name: "pooled" type: "ROIAlign" bottom: "features" bottom: "rois" top: "pooled"
  roi_align_param {{
    pooled_h: 3 pooled_w: 4 spatial_scale: 0.25 sampling_ratio: {sampling_ratio} aligned: {str(aligned).lower()}
  }}
}}
""")
    random = np.random.default_rng(1)
    with h5py.File(HERE / f"{name}.case.h5", "w") as file:
        file.attrs["model"] = f"{name}.prototxt"
        file.attrs["source"] = f"torchvision {torchvision.__version__}, roi_align in float64"
        options = {"sampling_ratio": sampling_ratio, "aligned": aligned}
        step(file, random, INSIDE, options)
        step(file.create_group("next"), random, OUTSIDE + DEGENERATE, options)


if __name__ == "__main__":
    write_case("roi_align_adaptive", 0, False)
    write_case("roi_align_adaptive_aligned", 0, True)
    write_case("roi_align_two_samples", 2, False)
    write_case("roi_align_two_samples_aligned", 2, True)
