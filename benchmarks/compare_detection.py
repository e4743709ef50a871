#!/usr/bin/env python3
"""Times SSD300's DetectionOutput beside the same steps around torchvision's batched NMS, and prints a table.

Both start from offsets and probabilities on the device, and end with the detections on the host.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import torch
from torch import Tensor
from torchvision.ops import batched_nms

CLASSES, THRESHOLD, OVERLAP, TOP_K, KEEP_TOP_K = 21, 0.01, 0.45, 400, 200
VARIANCES = (0.1, 0.1, 0.2, 0.2)
# Each feature map has its cells along a side, its stride in pixels, its min_size and max_size, and its aspect ratios.
MAPS = (
    (38, 8, 30, 60, (2,)),
    (19, 16, 60, 111, (2, 3)),
    (10, 32, 111, 162, (2, 3)),
    (5, 64, 162, 213, (2, 3)),
    (3, 100, 213, 264, (2,)),
    (1, 300, 264, 315, (2,)),
)
# These are added to the background's logit. The first imitates a trained net, and the second an untrained one.
BACKGROUND_BIASES = (7.0, 0.0)


def make_priors() -> Tensor:
    """Returns the corners of SSD300's 8,732 priors."""
    boxes = []
    for cells, step, min_size, max_size, ratios in MAPS:
        sizes = [(min_size, min_size), (math.sqrt(min_size * max_size),) * 2]
        sizes += [(min_size * math.sqrt(a), min_size / math.sqrt(a)) for ratio in ratios for a in (ratio, 1 / ratio)]
        centres = [(cell + 0.5) * step for cell in range(cells)]
        boxes += [(x - w / 2, y - h / 2, x + w / 2, y + h / 2) for y in centres for x in centres for w, h in sizes]
    return torch.tensor(boxes) / 300


def time_ours(inputs: dict[str, Tensor], options: argparse.Namespace) -> dict[str, float]:
    shapes = " ".join(f"shape {{ dim: {list(array.shape)} }}" for array in inputs.values())
    with tempfile.TemporaryDirectory() as folder:
        model, file = Path(folder, "net.prototxt"), Path(folder, "inputs.h5")
        model.write_text(f"""
            layer {{ type: "Input" top: {list(inputs)} input_param {{ {shapes} }} }}
            layer {{ type: "DetectionOutput" bottom: {list(inputs)} top: "detections" detection_output_param {{
              num_classes: {CLASSES} code_type: CENTER_SIZE confidence_threshold: {THRESHOLD} keep_top_k: {KEEP_TOP_K}
              nms_param {{ nms_threshold: {OVERLAP} top_k: {TOP_K} }} }} }}""")
        with h5py.File(file, "w") as datasets:
            for name, array in inputs.items():
                datasets[name] = array.numpy()
        flags = [f"--model={model}", f"--inputs={file}", f"--steps={options.steps}", f"--cpu={options.cpu}"]
        output = subprocess.check_output([options.build / "benchmarks/detection_step", *flags])
    result: dict[str, float] = json.loads(output)
    return result


def find_candidates(offsets: Tensor, scores: Tensor, priors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the boxes, scores and classes that go into one image's NMS."""
    (corners, variances), best = priors[0].view(2, -1, 4), scores[:, 1:].T.topk(TOP_K)
    sizes, deltas = corners[:, 2:] - corners[:, :2], offsets * variances
    centres, halves = corners[:, :2] + sizes * (0.5 + deltas[:, :2]), sizes * deltas[:, 2:].exp() / 2
    labels, ranks = (best.values > THRESHOLD).nonzero(as_tuple=True)
    boxes = torch.cat([centres - halves, centres + halves], dim=1)
    return boxes[best.indices[labels, ranks]], best.values[labels, ranks], labels


def detect(offsets: Tensor, scores: Tensor, priors: Tensor) -> Tensor:
    rows = []
    for image in zip(offsets, scores, strict=True):
        boxes, values, labels = find_candidates(*image, priors)
        kept = batched_nms(boxes, values, labels, OVERLAP)[:KEEP_TOP_K]
        rows.append(torch.cat([labels[kept, None], values[kept, None], boxes[kept]], dim=1))
    return torch.cat(rows).cpu()


def median_ms(work: Callable[[], object], steps: int) -> float:
    """Returns the median time of `work`, after a warm-up. `work` has to wait for the device before it returns."""
    times = []
    for _ in range(2 * steps):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[steps:])


def compare(batch: int, bias: float, options: argparse.Namespace) -> str:
    corners = make_priors()
    logits = torch.randn(batch, len(corners), CLASSES)
    logits[..., 0] += bias
    inputs = {
        "offsets": torch.randn(batch, len(corners), 4),
        "scores": logits.softmax(dim=2),
        "priors": torch.stack([corners, torch.tensor(VARIANCES).expand_as(corners)]).view(1, 2, -1),
    }
    ours = time_ours(inputs, options)

    offsets, scores, priors = (array.to("cpu" if options.cpu else "cuda") for array in inputs.values())
    rows = detect(offsets, scores, priors)
    if len(rows) != ours["detections"] or not math.isclose(rows[:, 1].sum(), ours["scores"], rel_tol=1e-3):
        raise SystemExit(f"the two disagree: {ours}, against {len(rows)} detections scoring {rows[:, 1].sum()}")
    steps = max(options.steps // (4 * batch), 2)
    theirs = median_ms(lambda: detect(offsets, scores, priors), steps)
    candidates = [find_candidates(*image, priors) for image in zip(offsets, scores, strict=True)]
    nms_alone = median_ms(lambda: [batched_nms(*found, OVERLAP).cpu() for found in candidates], steps)
    passing = int((scores[..., 1:] > THRESHOLD).sum()) // batch
    return f"| {batch} | {passing:,} | {ours['ms'] / batch:.3f} | {theirs / batch:.3f} | {nms_alone / batch:.3f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(0)
    print(f"Milliseconds an image on {'the CPU' if options.cpu else torch.cuda.get_device_name()}\n")
    print("| batch | scores above the threshold | DetectionOutput | PyTorch | of that, `batched_nms` |")
    print("| --- | --- | --- | --- | --- |")
    for batch in options.batches:
        for bias in BACKGROUND_BIASES:
            print(compare(batch, bias, options), flush=True)


if __name__ == "__main__":
    main()
