"""The situation benchmark's nets and inputs, at the size of the published model."""

import json
from itertools import accumulate
from pathlib import Path

import numpy as np

VERBS, ROLES, VALUES = 504, 1788, 121_381
REFERENCES, SLOTS = 3, 7
SIDE, HIDDEN = 224, 1024
VGG16 = [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]  # Each stage's channels and convolutions.

Sizes = list[list[int]]  # For each verb, the number of values of each of its roles.


def read_sizes(structure: Path) -> Sizes:
    return [[int(size) for size in line.split()[5::3]] for line in structure.read_text().splitlines() if line.strip()]


def invent_sizes() -> Sizes:
    """Invents as many verbs, roles and values as imSitu has. As in imSitu, a few roles are far larger than the rest."""
    random = np.random.default_rng(1)
    shares = np.minimum(random.lognormal(0, 0.7, ROLES), 6.5)
    sizes = 7 + random.multinomial(VALUES - 7 * ROLES, shares / shares.sum())
    return [part.tolist() for part in np.array_split(sizes, VERBS)]


def layer(kind: str, name: str, bottoms: list[str], tops: list[str], fields: str = "") -> str:
    blobs = [f'bottom: "{bottom}"' for bottom in bottoms] + [f'top: "{top}"' for top in tops]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(blobs)} {fields} }}\n'


def inputs(shapes: dict[str, list[int]]) -> str:
    fields = " ".join(f"shape {{ dim: {shape} }}" for shape in shapes.values())
    return layer("Input", "input", [], list(shapes), f"input_param {{ {fields} }}")


def head(sizes: Sizes) -> str:
    """Returns the layers that read `roles`, `verbs` and `label`. As in the published net, each role gets a blob."""
    ends = list(accumulate(size for verb in sizes for size in verb))
    roles = [f"role{index}" for index in range(len(ends))]
    slicer = layer("Slice", "slice", ["roles"], roles, f"slice_param {{ slice_point: {ends[:-1]} }}")
    fields = 'frame_loss_param { structure: "structure.tab" mode: 1 }'
    return slicer + layer("MILFrameLoss", "loss", [*roles, "verbs", "label"], ["loss", "frames", "scores"], fields)


def trunk(sizes: Sizes) -> str:
    """Returns VGG-16's convolutions, ROI pooling and two hidden layers, which read the blobs `data` and `rois`."""
    xavier = 'weight_filler { type: "xavier" }'
    text, last = "", "data"
    for stage, (channels, convolutions) in enumerate(VGG16):
        for name in (f"conv{stage}_{index}" for index in range(convolutions)):
            fields = f"convolution_param {{ num_output: {channels} kernel_size: 3 pad: 1 {xavier} }}"
            text += layer("Convolution", name, [last], [name], fields) + layer("ReLU", f"relu_{name}", [name], [name])
            last = name
        pool = f"pool{stage}"
        if stage + 1 < len(VGG16):
            text += layer("Pooling", pool, [last], [pool], "pooling_param { kernel_size: 2 stride: 2 }")
        else:
            fields = "roi_pooling_param { pooled_h: 7 pooled_w: 7 spatial_scale: 0.0625 }"
            text += layer("ROIPooling", pool, [last, "rois"], [pool], fields)
        last = pool
    for name in ("fc6", "fc7"):
        text += layer("InnerProduct", name, [last], [name], f"inner_product_param {{ num_output: {HIDDEN} {xavier} }}")
        text += layer("ReLU", f"relu_{name}", [name], [name]) + layer("Dropout", f"drop_{name}", [name], [name])
        last = name
    for name, outputs in (("roles", sum(map(sum, sizes))), ("verbs", len(sizes))):
        text += layer("InnerProduct", name, [last], [name], f"inner_product_param {{ num_output: {outputs} }}")
    return text


def write_problem(folder: Path, sizes: Sizes, batch: int, precision: str) -> None:
    """Writes the solvers head.prototxt and net.prototxt, the structure, sizes.json, and NAME.f32 for each input."""
    lines = [
        " ".join([f"verb{verb} {verb} {len(roles)}", *(f"role {slot} {size}" for slot, size in enumerate(roles))])
        for verb, roles in enumerate(sizes)
    ]
    (folder / "structure.tab").write_text("\n".join(lines))
    (folder / "sizes.json").write_text(json.dumps(sizes))

    random = np.random.default_rng(1)
    labels = np.full((batch, REFERENCES, SLOTS), -1)
    for frames, verb in zip(labels, random.integers(len(sizes), size=batch), strict=True):
        frames[:, 0] = verb
        frames[:, 1 : 1 + len(sizes[verb])] = random.integers(sizes[verb], size=(REFERENCES, len(sizes[verb])))
    arrays = {
        "label": labels,
        "roles": random.standard_normal((batch, sum(map(sum, sizes)))),
        "verbs": random.standard_normal((batch, len(sizes))),
        "data": random.standard_normal((batch, 3, SIDE, SIDE)),
        "rois": np.array([[image, 0, 0, SIDE - 1, SIDE - 1] for image in range(batch)]),
    }
    for name, array in arrays.items():
        array.astype(np.float32).tofile(folder / f"{name}.f32")

    def given(*names: str) -> str:
        return inputs({name: list(arrays[name].shape) for name in names})

    nets = {
        "head": "force_backward: true\n" + given("roles", "verbs", "label") + head(sizes),
        "net": given("data", "rois", "label") + trunk(sizes) + head(sizes),
    }
    for name, net in nets.items():
        settings = f'base_lr: 1e-6 lr_policy: "fixed" momentum: 0.9 random_seed: 1 precision: {precision.upper()}'
        (folder / f"{name}.prototxt").write_text(f"{settings}\nnet_param {{\n{net}}}\n")
