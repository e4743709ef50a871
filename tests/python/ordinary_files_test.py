"""Ordinary files are read, masks stay with their images, and nothing is accepted and then ignored."""

import io
import json
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import caffe
from pycaffe_support import LINEAR, load, tool, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
CLASSES = np.random.default_rng(1).integers(0, 2, (6, 8), np.uint8) * 4
CFG = """
[net]
width=32
height=32
channels=3
max_batches=2
[convolutional]
filters=7
size=1
activation=linear
[yolo]
anchors=8,8
classes=2
"""


def image_layer(tops, source, fields="", transform=""):
    return f"""layer {{ name: "{source}" type: "ImageData" top: {json.dumps(tops)} transform_param {{ {transform} }}
                        image_data_param {{ source: "{source}" {fields} }} }}"""


def read_image(name):
    write("list.txt", f'"{name}"')
    return load(image_layer(["data"], "list.txt")).forward()["data"][0, ::-1].transpose(1, 2, 0)


def segmentation(images="", masks="", fields=""):
    scoring = """
        layer { name: "scores" type: "Convolution" bottom: "data" top: "scores"
                convolution_param { num_output: 5 kernel_size: 1 } }
        layer { type: "SoftmaxWithLoss" bottom: ["scores", "mask"] top: "loss" }"""
    sources = image_layer(["data"], "images.txt", fields, images) + image_layer(["mask"], "masks.txt", fields, masks)
    return load(sources + scoring, caffe.TRAIN)


def rotated_by_exif():
    exif = Image.Exif()
    exif[0x112] = 6
    return exif


@pytest.mark.parametrize(
    ("name", "options"), [("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"}), ("a.webp", {"lossless": True})]
)
def test_tiff_and_webp_are_read_and_a_cut_file_is_an_error(name, options):
    Image.fromarray(PIXELS).save(name, **options)
    assert np.array_equal(read_image(name), PIXELS)
    Path(name).write_bytes(Path(name).read_bytes()[:-100])
    with pytest.raises(caffe.Error, match=f"{name}: is a damaged"):
        read_image(name)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.png", {"exif": rotated_by_exif()}), ("a.webp", {"exif": rotated_by_exif(), "lossless": True}), ("a.tif", {})],
)
def test_every_path_turns_a_photograph_upright(name, options):
    Image.fromarray(PIXELS).save(name, **options or {"tiffinfo": {0x112: 6}})
    upright = np.rot90(PIXELS, -1)
    assert np.array_equal(read_image(name), upright)
    tool("convert_imageset --encoded ./ list.txt db")
    stored = load('layer { type: "Data" top: "data" data_param { source: "db" batch_size: 1 } }').forward()["data"]
    assert np.array_equal(stored[0, ::-1].transpose(1, 2, 0), upright)
    if options:
        assert np.array_equal(np.rint(255 * caffe.io.load_image(name)), upright)


def test_a_progressive_jpeg_needs_all_its_scans_but_not_its_last_marker():
    Image.fromarray(PIXELS).save(whole := io.BytesIO(), "JPEG", progressive=True)
    Path("a.jpg").write_bytes(whole.getvalue()[:-2])
    assert read_image("a.jpg").shape == PIXELS.shape
    Path("a.jpg").write_bytes(b"\xff\xda".join(whole.getvalue().split(b"\xff\xda")[:3]))
    with pytest.raises(caffe.Error, match="ends before its last scan"):
        read_image("a.jpg")


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (struct.pack("<Q", 2) + b'{"a":{}}', "a safetensors file"),
        (b"\x08\x08\x12\x07pytorch\x1a\x032.1\x3a\x00", "an ONNX model"),
        (b"\x93NUMPY\x01\x00", "a NumPy array"),
        (b"PK\x03\x04\x00\x00archive/data.pkl", "a PyTorch checkpoint"),
        (b"\x00\x00\x00\x18ftypisom", "an MP4 or QuickTime video"),
    ],
)
def test_another_programs_file_is_called_what_it_is(head, name):
    Path("file").write_bytes(head)
    with pytest.raises(caffe.Error, match=f"file: is {name}, not a weights file"):
        load(LINEAR).copy_from("file")
    with pytest.raises(caffe.Error, match=f"file: is {name}, not an image"):
        read_image("file")


def test_hdf5_filters_combine_and_a_virtual_dataset_needs_its_source():
    values = np.arange(4096, dtype=np.float32).reshape(4, -1) // 100
    with h5py.File("part.h5", "w") as file:
        file.create_dataset("data", data=values, compression="lzf", scaleoffset=2)
    layout = h5py.VirtualLayout(values.shape, "f4")
    layout[:] = h5py.VirtualSource("part.h5", "data", values.shape)
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    write("list.txt", "all.h5")
    net = 'layer { type: "HDF5Data" top: "data" hdf5_data_param { source: "list.txt" batch_size: 4 } }'
    assert np.allclose(load(net).forward()["data"], values)
    Path("part.h5").unlink()
    with pytest.raises(caffe.Error, match=r'source "/?data" in part\.h5 is missing'):
        load(net)


def test_a_large_compressed_file_shuffles_as_a_plain_one_does():
    rows = np.broadcast_to(np.arange(13_000, dtype=np.float32)[:, None], (13_000, 4096))
    batches = []
    for options in ({}, {"compression": "lzf", "chunks": (1000, 256)}):
        with h5py.File("rows.h5", "w") as file:
            file.create_dataset("data", data=rows, **options)
        write("list.txt", "rows.h5")
        caffe.set_random_seed(1)
        net = (
            'layer { type: "HDF5Data" top: "data" hdf5_data_param { source: "list.txt" batch_size: 99 shuffle: true } }'
        )
        batches.append(load(net).forward()["data"].copy())
    Path("rows.h5").unlink()
    assert np.array_equal(*batches)
    assert len(np.unique(batches[1][:, 0] // 1000)) > 10


def save_mask(name):
    if name.startswith("palette"):
        mask = Image.frombytes("P", CLASSES.shape[::-1], CLASSES.tobytes())
        mask.putpalette([0, 0, 0] * 4 + [0, 0, 128])
        mask.save(name)
    elif name.endswith(".pgm"):
        Path(name).write_bytes(b"P5 8 6 4\n" + CLASSES.tobytes())
    else:
        Image.fromarray(CLASSES.astype(np.int32 if name == "int32.tif" else np.uint16)).save(name)
    write("masks.txt", name)
    Image.fromarray(CLASSES).save("image.png")
    write("images.txt", "image.png")


@pytest.mark.parametrize("name", ["palette.png", "wide.png", "palette.tif", "wide.tif", "int32.tif", "five_levels.pgm"])
def test_a_mask_is_read_as_its_classes(name):
    save_mask(name)
    assert np.array_equal(segmentation().forward(["mask"])["mask"][0, 0], CLASSES)
    resized = segmentation(fields="new_height: 11 new_width: 13").forward(["mask"])["mask"]
    assert np.unique(resized).tolist() == [0, 4]


@pytest.mark.parametrize("masks", ["mirror: true crop_size: 4", ""])
def test_a_mask_is_shuffled_cropped_and_mirrored_with_its_image(masks):
    for i in range(5):
        for kind in ("image", "mask"):
            Image.fromarray(np.roll(CLASSES, i)).save(f"{kind}{i}.png")
            write(f"{kind}s.txt", "\n".join(f"{kind}{j}.png" for j in range(5)))
    net = segmentation("mirror: true crop_size: 4", masks, "shuffle: true rand_skip: 5 batch_size: 32")
    tops = net.forward(["data", "mask"])
    assert np.array_equal(tops["data"][:, :1], tops["mask"])
    assert len(np.unique(tops["mask"], axis=0)) > 16


def test_a_mask_that_cannot_follow_its_image_or_has_colours_is_refused():
    save_mask("wide.png")
    with pytest.raises(caffe.Error, match="only the targets have mirror"):
        segmentation(masks="mirror: true")
    with pytest.raises(caffe.Error, match="another crop_size"):
        segmentation("crop_size: 4", "crop_size: 2")
    Image.fromarray(PIXELS).save("wide.png")
    with pytest.raises(caffe.Error, match="has colours, but is read as a mask"):
        segmentation()


def write_pairs():
    for i in range(5):
        Image.fromarray(np.roll(CLASSES, i)).save(f"{i}.png")
    for name, count in [("images", 5), ("masks", 5), ("others", 3)]:
        write(f"{name}.txt", "\n".join(f"{i}.png" for i in range(count)))


def convolution(bottom, top):
    return f"""layer {{ name: "{top}" type: "Convolution" bottom: "{bottom}" top: "{top}"
                        convolution_param {{ num_output: 1 kernel_size: 1 }} }}"""


GREY = "is_color: false batch_size: 16 shuffle: true"
SQUARED_ERROR = 'layer { type: "EuclideanLoss" bottom: ["guess", "mask"] top: "loss" }'


@pytest.mark.parametrize(
    "loss",
    [
        SQUARED_ERROR,
        'layer { type: "EuclideanLoss" bottom: ["mask", "guess"] top: "loss" }',
        """layer { type: "Eltwise" bottom: ["guess", "mask"] top: "error" eltwise_param { coeff: [1, -1] } }
           layer { type: "Reduction" bottom: "error" top: "loss" loss_weight: 1 }""",
    ],
)
def test_a_target_follows_the_input_whose_prediction_it_meets(loss):
    write_pairs()
    sources = image_layer(["data"], "images.txt", GREY, "mirror: true") + image_layer(["other"], "others.txt")
    sources += image_layer(["mask"], "masks.txt", GREY)
    net = load(sources + convolution("data", "guess") + convolution("other", "unused") + loss, caffe.TRAIN)
    tops = net.forward(["data", "mask"])
    assert np.array_equal(tops["data"], tops["mask"])


def test_an_autoencoder_may_read_one_list_twice():
    write_pairs()
    sources = "".join(image_layer([top], "images.txt", GREY) for top in ("data", "mask"))
    tops = load(sources + convolution("data", "guess") + SQUARED_ERROR, caffe.TRAIN).forward(["data", "mask"])
    assert np.array_equal(tops["data"], tops["mask"])


def test_targets_of_another_count_or_size_or_in_hdf5_are_not_paired():
    write_pairs()
    images = image_layer(["data"], "images.txt", "is_color: false", "crop_size: 4")
    scoring = convolution("data", "guess") + SQUARED_ERROR
    with pytest.raises(caffe.Error, match="it has 3 items and that layer has 5"):
        load(images + image_layer(["mask"], "others.txt") + scoring, caffe.TRAIN)
    with pytest.raises(caffe.Error, match="their crops would not match"):
        load(images + image_layer(["mask"], "masks.txt", "new_height: 9 new_width: 9") + scoring, caffe.TRAIN)
    with h5py.File("masks.h5", "w") as file:
        file["mask"] = np.zeros((5, 1, 4, 4), np.float32)
    write("files.txt", "masks.h5")
    masks = 'layer { type: "HDF5Data" top: "mask" hdf5_data_param { source: "files.txt" batch_size: 1 } }'
    with pytest.raises(caffe.Error, match="cannot crop or mirror them"):
        load(images + masks + scoring, caffe.TRAIN)


def test_a_mean_shifts_a_masks_classes_and_a_sigmoid_loss_takes_masks():
    save_mask("palette.png")
    sources = image_layer(["data"], "images.txt") + image_layer(["mask"], "masks.txt", transform="mean_value: 1")
    loss = SQUARED_ERROR.replace("Euclidean", "SigmoidCrossEntropy")
    mask = load(sources + convolution("data", "guess") + loss).forward(["mask"])["mask"]
    assert np.array_equal(mask[0, 0], CLASSES - 1.0)


def test_a_tiffs_alpha_is_dropped():
    Image.fromarray(np.dstack([PIXELS, CLASSES * 20])).save("a.tif")
    assert np.array_equal(read_image("a.tif"), PIXELS)


@pytest.mark.parametrize(
    ("fields", "transform", "complaint"),
    [
        ("", "distort_param { brightness_prob: 1 }", "distort_param is not applied"),
        ("mirror: true", "", "mirror outside transform_param"),
        ("", "force_gray: true", "is_color decides"),
    ],
)
def test_a_field_that_would_have_no_effect_is_refused(fields, transform, complaint):
    save_mask("wide.png")
    with pytest.raises(caffe.Error, match=complaint):
        load(image_layer(["data"], "images.txt", fields, transform))


def test_labels_that_were_never_given_are_not_scored():
    save_mask("wide.png")
    tool("convert_imageset ./ images.txt db")
    database = 'layer { type: "Data" top: ["data", "label"] data_param { source: "db" batch_size: 1 } }'
    for source in (image_layer(["data", "label"], "images.txt"), database):
        assert load(source).forward()["label"] == 0
        with pytest.raises(caffe.Error, match="has no labels"):
            load(source + 'layer { type: "HingeLoss" bottom: ["data", "label"] top: "loss" }')


def test_min_lr_is_a_floor_under_any_policy():
    solver = write_solver(LINEAR, "max_iter: 4 gamma: 0.5 min_lr: 0.1 display: 1")
    solver.write_text(solver.read_text().replace("fixed", "exp"))
    log = tool("train --solver solver.prototxt").stderr
    assert [float(line.split()[-1]) for line in log.splitlines() if "lr = " in line] == [0.25, 0.125, 0.1, 0.1]


def test_a_large_output_takes_one_line_of_the_log():
    write_solver(LINEAR.replace("[2, 2]", "[5000, 2]"), "max_iter: 1 display: 1")
    log = tool("train --solver solver.prototxt").stderr
    assert [line.split(": ")[-1] for line in log.splitlines() if "net output" in line] == ["fit_mean_of_5000 = 0"]


def write_darknet_files(cfg=CFG, labels="1 0.5 0.5 0.2 0.2", data=""):
    Image.fromarray(PIXELS).save("a.png")
    write("a.txt", labels)
    write("train.txt", '"a.png"')
    write("obj.data", f"train=train.txt\n{data}")
    write("net.cfg", cfg)


def test_darknets_training_lists_all_the_lines_that_it_would_not_honour():
    write_darknet_files(CFG.replace("[net]", "[net]\nlearning_rate=0,01\nmomentun=0.5\nattention=1\nflip=0\nflip=1"))
    error = tool("darknet detector train obj.data net.cfg", status=1).stderr.split("Error: ")[1]
    assert error.startswith("there are 4 problems")
    assert all(key in error for key in ("learning_rate=0,01", "momentun", "attention", "flip"))
    assert caffe.Net("net.cfg", caffe.TEST).forward()


def test_darknets_labels_and_data_keys_are_checked_before_training():
    write_darknet_files(labels="2 0.5 0.5 0.2 0.2\n0 1.5 0.5 0.2 0.2\n0 0.95 0.5 0.2 0.2")
    error = tool("darknet detector train obj.data net.cfg", status=1).stderr
    assert "a.txt:1: the class is 2" in error
    assert "a.txt:2: this box lies outside" in error
    assert "a.txt:3" not in error
    write_darknet_files(data="val=train.txt")
    assert 'did you mean "valid"' in tool("darknet detector train obj.data net.cfg", status=1).stderr


def test_darknets_backups_survive_a_second_run_and_larger_heads_only_start_one():
    write_darknet_files(CFG.replace("filters=7", "filters=9").replace("classes=2", "classes=4"))
    tool("darknet detector train obj.data net.cfg")
    larger = Path("backup/net_final.weights").read_bytes()
    write_darknet_files()
    error = tool("darknet detector test obj.data net.cfg backup/net_final.weights a.png", status=1).stderr
    assert "Error: backup/net_final.weights: has 8 values more than the net takes" in error
    assert "larger heads" in tool("darknet detector train obj.data net.cfg backup/net_final.weights -clear").stderr
    assert [file.read_bytes() for file in Path("backup").glob("net_earlier_*/net_final.weights")] == [larger]


def convert_annotation(objects, size=(8, 6), status=0):
    def box(corners):
        sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
        return f"<bndbox>{''.join(f'<{side}>{value}</{side}>' for side, value in sides)}</bndbox>"

    Image.fromarray(PIXELS).save("a b.png")
    elements = "".join(f"<object><name>cat</name>{''.join(map(box, boxes))}</object>" for boxes in objects)
    dimensions = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    write("a.xml", f"<annotation>{dimensions}<object/>{elements}</annotation>")
    write("list.txt", '"a b.png" "a.xml"')
    write("names.txt", "background\ncat")
    return tool("convert_annoset --anno_type detection --label_map_file names.txt ./ list.txt db", status=status)


def test_every_box_of_an_annotation_is_stored():
    convert_annotation([[(4, 0, 2, 3), (0, 3, 8, 6)]])
    net = load('layer { type: "AnnotatedData" top: ["data", "boxes"] data_param { source: "db" batch_size: 1 } }')
    assert net.forward()["boxes"][0, 0, :, 3:7].tolist() == [[0.25, 0, 0.5, 0.5], [0, 0.5, 1, 1]]


@pytest.mark.parametrize(
    ("box", "size", "complaint"),
    [((0.1, 0.1, 0.5, 0.5), (8, 6), "fractions"), ((9, 1, 12, 3), (8, 6), "outside"), ((1, 1, 3, 3), (6, 8), "Exif")],
)
def test_a_box_that_cannot_be_meant_is_refused(box, size, complaint):
    assert complaint in convert_annotation([[box]], size, status=1).stderr
    assert not Path("db").exists()
