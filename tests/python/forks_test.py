"""Whole nets of Caffe's forks: their weights files, their data layers, and what is inferred from their text."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from caffe.proto import caffe_pb2
from pycaffe_support import BUILD, ROOT, assert_near, load, noise, run, write

pytestmark = pytest.mark.usefixtures("scratch")
CAFFE = BUILD / "tools/caffe"


def layer(kind, bottoms, tops, fields="", name=None):
    wires = [f'bottom: "{blob}"' for blob in bottoms.split()] + [f'top: "{blob}"' for blob in tops.split()]
    return f'layer {{ name: "{name or tops.split()[0]}" type: "{kind}" {" ".join(wires)} {fields} }}\n'


def source(*shape):
    return layer("Input", "", "x", f"input_param {{ shape {{ dim: {list(shape)} }} }}")


def convolution(bottom, top, outputs, fields="kernel_size: 3 pad: 1"):
    filler = 'weight_filler { type: "xavier" }'
    return layer("Convolution", bottom, top, f"convolution_param {{ num_output: {outputs} {fields} {filler} }}")


def write_weights(*arrays, settings=b""):
    """Writes a layer "y". `settings` is a fork's own field, as bytes."""
    stored = caffe_pb2.LayerParameter(name="y", blobs=[caffe.io.array_to_blobproto(np.array(a)) for a in arrays])
    stored.MergeFromString(settings)
    Path("net.caffemodel").write_bytes(caffe_pb2.NetParameter(layer=[stored]).SerializeToString())
    return "net.caffemodel"


def save_image(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(name)


@pytest.mark.parametrize("fields", ["", "spread: INVERSE_DEVIATION"])
@pytest.mark.parametrize(("settings", "factor"), [(b"\xca\x08\x00", 0.5), (b"\xca\x0c\x00", 4)], ids=["137", "201"])
def test_the_number_of_bn_param_shows_what_the_fourth_blob_holds(fields, settings, factor):
    weights = write_weights([1], [0], [0], [4], settings=settings)
    net = load(source(1, 1) + layer("BN", "x", "y", f"bn_param {{ {fields} }}"), weights=weights)
    assert_near(net.forward(x=np.ones((1, 1)))["y"], [[factor]])
    net.save("again.caffemodel")
    net = load(source(1, 1) + layer("BN", "x", "y"), weights="again.caffemodel")
    assert_near(net.forward(x=np.ones((1, 1)))["y"], [[factor]])


def test_batch_norm_weights_cross_between_caffe_and_nvcaffe():
    scaled = source(1, 2) + layer("BatchNorm", "x", "y", "batch_norm_param { scale_bias: true }")
    net = load(scaled, weights=write_weights([2, 4], [8, 8], [2]))
    assert_near(net.forward(x=np.full((1, 2), 5))["y"], [[2, 1.5]])
    net.save("five.caffemodel")
    with pytest.raises(caffe.Error, match=r"NVCaffe.*scale_bias"):
        load(source(1, 2) + layer("BatchNorm", "x", "y"), weights="five.caffemodel")


def test_a_normalize_without_a_scale_in_its_weights():
    net = load(source(1, 2) + layer("Normalize", "x", "y"), weights=write_weights())
    assert_near(net.forward(x=np.array([[3, 4]]))["y"], [[0.6, 0.8]])
    with pytest.raises(caffe.Error, match="normalize_param"):
        load(source(1, 2, 2, 2) + layer("Normalize", "x", "y"), weights=write_weights())


@pytest.mark.parametrize("phase", [caffe.TRAIN, caffe.TEST])
@pytest.mark.parametrize("spread", ["VARIANCE", "INVERSE_DEVIATION"])
def test_bn_between_a_convolution_and_a_relu(phase, spread):
    bn = layer("BN", "c", "c", f"bn_param {{ spread: {spread} eps: 0 }}", name="bn")
    net = load(source(2, 8, 4, 4) + convolution("x", "c", 8, "kernel_size: 1") + bn + layer("ReLU", "c", "y"), phase)
    for index, blob in enumerate(net.params["bn"]):
        blob.data[...] = index + 1
    c = np.einsum("oi,nihw->nohw", net.params["c"][0].data[..., 0, 0], x := 4 * noise(2, 8, 4, 4))
    if phase == caffe.TRAIN:
        normalized = (c - c.mean((0, 2, 3), keepdims=True)) / c.std((0, 2, 3), keepdims=True)
    else:
        normalized = (c - 3) * (0.5 if spread == "VARIANCE" else 4)
    assert_near(net.forward(x=x)["y"], np.maximum(normalized + 2, 0), 1e-4)


@pytest.mark.parametrize(("sizes", "offsets", "priors"), [("30", 8, 2), ("[32, 64, 128]", 84, 21), ("30", 4, 1)])
def test_the_location_head_shows_whose_priors_a_detector_has(sizes, offsets, priors):
    net = load(
        source(1, 3, 1, 1)
        + convolution("x", "loc", offsets)
        + convolution("x", "conf", 2 * priors)
        + layer("PriorBox", "x x", "priors", f"prior_box_param {{ min_size: {sizes} }}")
        + layer("DetectionOutput", "loc conf priors", "y", "detection_output_param { num_classes: 2 }")
    )
    corners = net.forward(["priors"])["priors"][0, 0].reshape(-1, 4)
    assert len(corners) == priors
    assert_near(corners[0], [-31, -31, 0, 0] if priors == 21 else [-14.5, -14.5, 15.5, 15.5])


def test_image_seg_data_pads_with_the_mean_and_mirrors_the_mask_too():
    save_image("an image.png", [[10, 20, 30]])
    save_image("a mask.png", [[1, 2, 3]])
    write("list.txt", "an image.png a mask.png")
    fields = """image_data_param { source: "list.txt" batch_size: 16 is_color: false label_type: PIXEL }
                transform_param { crop_height: 1 crop_width: 4 mirror: true mean_value: 0.5 }"""
    tops = load(layer("ImageSegData", "", "data label size", fields), caffe.TRAIN).forward()
    assert {tuple(row.ravel()) for row in tops["label"]} == {(1, 2, 3, 255), (255, 3, 2, 1)}
    assert_near(tops["data"], np.where(tops["label"] == 255, 0, 10 * tops["label"] - 0.5))
    assert_near(tops["size"][0], [[[1, 3]]])


@pytest.mark.parametrize(("fields", "labels", "crop"), [("", [0, 1], 1), ("normalize: false", [100, 200], 0)])
def test_hed_and_dss_read_the_same_layers_differently(fields, labels, crop):
    save_image("a.png", [[100, 200]])
    write("list.txt", "a.png a.png")
    data = f'image_data_param {{ source: "list.txt" is_color: false {fields} }}'
    net = load(
        layer("ImageLabelmapData", "", "data label", data)
        + convolution("data", "wide", 1, "kernel_size: 1 pad: 1")
        + layer("Crop", "wide data", "y")
    )
    tops = net.forward(["wide"])
    assert_near(tops["label"].ravel(), labels)
    assert_near(tops["y"], tops["wide"][..., crop : crop + 1, crop : crop + 2])


def test_video_data_stacks_the_middle_of_each_segment():
    for frame in range(1, 7):
        for shift, direction in enumerate("xy"):
            save_image(f"my clip/flow_{direction}_{frame:03d}.png", np.full((8, 10), 10 * frame + shift))
    write("list.txt", "my clip 6 4")
    fields = """video_data_param { source: "list.txt" batch_size: 16 num_segments: 2 name_pattern: "flow_%c_%03d.png" }
                transform_param { crop_size: 4 mirror: true is_flow: true multi_scale: true fix_crop: true }"""
    tops = load(layer("VideoData", "", "data label", fields)).forward()
    assert {tuple(item) for item in tops["data"][..., 0, 0]} == {(20, 21, 50, 51), (235, 21, 205, 51)}
    assert_near(tops["label"], np.full((16, 1, 1, 1), 4))
    data = load(layer("VideoData", "", "data label", fields), caffe.TRAIN).forward()["data"]
    assert data.shape == (16, 4, 4, 4)
    assert set(data[:, 3].ravel()) == {41, 51, 61}


def test_a_shuffled_database_serves_each_record_once_an_epoch():
    save_image("a.png", [[0]])
    write("list.txt", "".join(f"a.png {label}\n" for label in range(12)))
    run(CAFFE, "convert_imageset", "./", "list.txt", "records")
    net = load(layer("Data", "", "data label", 'data_param { source: "records" batch_size: 12 shuffle: true }'))
    first, second = (list(net.forward()["label"]) for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(12))
    assert first != second


def test_segnet_learns_shapes_and_is_scored_over_the_whole_set():
    example = ROOT / "examples/segmentation"
    run(sys.executable, example / "make_shapes.py", "shapes")
    run(CAFFE, "train", "--cpu", "--solver", example / "solver.prototxt")
    model, weights = example / "net.prototxt", "segnet_iter_300.caffemodel"
    lines = run(CAFFE, "test", "--cpu", "--model", model, "--weights", weights).stdout.splitlines()
    reported = next(float(line.split()[2]) for line in lines if line.startswith("mean_iou = "))

    net = caffe.Net(model, caffe.TEST, weights=weights)
    passes = [{name: top.copy() for name, top in net.forward(["score", "label"]).items()} for _ in range(4)]
    predicted = np.concatenate([tops["score"].argmax(1) for tops in passes])
    labels = np.concatenate([tops["label"][:, 0] for tops in passes])
    ious = [((predicted == c) & (labels == c)).sum() / ((predicted == c) | (labels == c)).sum() for c in range(3)]
    assert reported == pytest.approx(np.mean(ious), abs=1e-4)
    assert reported > 0.8


def python_layer(module, name, bottoms, tops, settings):
    fields = f'python_param {{ module: "{module}" layer: "{name}" param_str: "{{{settings}}}" }}'
    return layer("Python", bottoms, tops, fields)


def faster_rcnn():
    anchors = "'feat_stride': 8, 'scales': [1], 'ratios': [1]"
    data = "'num_classes': 21, 'source': 'voc/ImageSets/Main/train.txt', 'scales': [48], 'max_size': 64"
    return (
        python_layer("roi_data_layer.layer", "RoIDataLayer", "", "data info boxes", data)
        + layer("Power", "data", "scaled", "power_param { scale: 0.01 }")
        + convolution("scaled", "maps", 8, "kernel_size: 24 stride: 8 pad: 8")
        + convolution("maps", "scores", 2, "kernel_size: 1")
        + convolution("maps", "offsets", 4, "kernel_size: 1")
        + python_layer("rpn.anchor_target_layer", "AnchorTargetLayer", "scores boxes info data", "l t i o", anchors)
        + layer("SoftmaxWithLoss", "scores l", "rpn_loss", "loss_param { ignore_label: -1 }")
        + layer("SmoothL1Loss", "offsets t i o", "rpn_box_loss")
        + layer("Softmax", "scores", "odds")
        + python_layer(
            "rpn.proposal_layer", "ProposalLayer", "odds offsets info", "proposals", anchors + ", min_size: 1"
        )
        + python_layer(
            "rpn.proposal_target_layer", "ProposalTargetLayer", "proposals boxes", "rois L T I O", "'num_classes': 21"
        )
        + layer(
            "ROIPooling", "maps rois", "pooled", "roi_pooling_param { pooled_h: 2 pooled_w: 2 spatial_scale: 0.125 }"
        )
        + layer("InnerProduct", "pooled", "classes", "inner_product_param { num_output: 21 }")
        + layer("InnerProduct", "pooled", "bbox_pred", "inner_product_param { num_output: 84 }")
        + layer("SoftmaxWithLoss", "classes L", "loss")
        + layer("SmoothL1Loss", "bbox_pred T I O", "box_loss")
    )


def test_faster_rcnn_trains_without_its_modules_and_saves_plain_offsets():
    pixels = np.zeros((24, 32, 3))
    pixels[4:13, 5:14] = 255
    save_image("voc/JPEGImages/a.jpg", pixels)
    corners = "<xmin>6</xmin><ymin>5</ymin><xmax>14</xmax><ymax>13</ymax>"
    write(
        "voc/Annotations/a.xml", f"<annotation><object><name>cat</name><bndbox>{corners}</bndbox></object></annotation>"
    )
    write("voc/ImageSets/Main/train.txt", "a")
    write("net.prototxt", faster_rcnn())
    solver = caffe.get_solver(
        write("solver.prototxt", 'net: "net.prototxt" base_lr: 0.002 lr_policy: "fixed" random_seed: 1')
    )
    net, seen, losses = solver.net, set(), []
    for _ in range(100):
        solver.step(1)
        seen.add(tuple(net.blobs["boxes"].data.ravel()))
        losses.append([float(net.blobs[name].data) for name in ("rpn_loss", "loss")])
    assert seen == {(10, 8, 26, 24, 8), (36, 8, 52, 24, 8)}
    assert_near(net.blobs["info"].data, [[48, 64, 2]])
    assert (np.mean(losses[-10:], 0) < np.mean(losses[:3], 0) / 2).all()

    net.save("net.caffemodel")
    learned = net.params["bbox_pred"][0].data.copy()
    assert learned.any()
    head = source(1, 32) + layer("InnerProduct", "x", "bbox_pred", "inner_product_param { num_output: 84 }")
    units = np.tile([0.1, 0.1, 0.2, 0.2], 21)[:, None]
    assert_near(load(head, weights="net.caffemodel").params["bbox_pred"][0].data, learned * units, 1e-7)
    net.copy_from("net.caffemodel")
    assert_near(net.params["bbox_pred"][0].data, learned, 1e-7)


def test_a_stand_in_refuses_a_key_that_it_does_not_know():
    with pytest.raises(caffe.Error, match=r'param_str has "num_attr_classes"'):
        load(python_layer("roi_data_layer.layer", "RoIDataLayer", "", "a b c", "'num_attr_classes': 4"))
