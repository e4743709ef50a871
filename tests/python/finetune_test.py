"""`caffe finetune`, and what takes the model's folder that it writes."""

import csv
import http.client
import http.server
import io
import json
import shutil
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from export_support import Runtime
from pycaffe_support import BUILD, ROOT, assert_near, code_blocks, load, run, tool, write

pytestmark = pytest.mark.usefixtures("scratch")

COLOURS = {"=red": (200, 40, 40), "blue sky": (40, 40, 200), "grün": (40, 200, 40)}
BASE = """
layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 3, 16, 16] } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 16 kernel_size: 3 weight_filler { type: "msra" } } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "pool" type: "Pooling" bottom: "conv" top: "pool" pooling_param { pool: AVE global_pooling: true } }
layer { name: "fc" type: "InnerProduct" bottom: "pool" top: "fc" inner_product_param { num_output: 10 } }
layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }
"""
FROM_PROTOTXT = "--from net.prototxt --weights net.caffemodel --mean 10,20,30 --std 60,70,80 --rgb"


def draw_classes(folder, count=10):
    random = np.random.default_rng(1)
    for name, colour in COLOURS.items():
        (Path(folder) / name).mkdir(parents=True)
        for index in range(count):
            pixels = (colour + random.integers(-30, 30, (20 + index, 24, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(Path(folder, name, f"a {index}.{['png', 'JPG', 'webp', 'gif'][index % 4]}"))


def save_base():
    caffe.set_random_seed(1)
    load(BASE).save("net.caffemodel")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Returns the folder of one run, and what it printed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("finetune"))
        draw_classes("images")
        write("images/grün/broken.jpg", "This is no image.")
        save_base()
        return Path.cwd(), tool(f"finetune images {FROM_PROTOTXT} --cpu --epochs 6 --batch_size 8 --lr 0.005")


@pytest.fixture
def tuned(finished, scratch):
    for name in ("tuned", "images"):
        shutil.copytree(finished[0] / name, name)
    Path("images/grün/broken.jpg").unlink()
    return sorted(Path("images").rglob("*.*"))


def test_it_learns_and_reports(finished):
    folder, result = finished
    assert "3 classes, with 24 images to train on and 6 to validate" in result.stdout
    assert result.stdout.endswith("accuracy = 1.0000\n")
    assert "broken.jpg" in result.stderr
    assert (folder / "tuned/labels.txt").read_text().splitlines() == list(COLOURS)
    assert all(Image.open(folder / "tuned" / name).width > 100 for name in ("curves.png", "confusion.png"))


def test_caffe_train_runs_its_solver(tuned):
    assert "accuracy = 1" in tool("train --cpu --solver tuned/solver.prototxt").stderr


def test_classify_prints_json_lines_or_csv(tuned):
    lines = [json.loads(line) for line in tool("classify --model tuned --top 1 images").stdout.splitlines()]
    assert [(line["file"], line["class"]) for line in lines] == [(str(file), file.parent.name) for file in tuned]
    rows = list(
        csv.DictReader(io.StringIO(run(BUILD / "tools/caffe", "classify", "--model=tuned", "--csv=-", tuned[0]).stdout))
    )
    assert rows[0]["class"] == "'=red"
    assert_near(float(rows[0]["score"]), lines[0]["score"])
    assert_near(sum(float(row["score"]) for row in rows), 1)


def test_predict_takes_any_image_from_any_thread(tuned, device):
    model = caffe.load("tuned")
    alone = [model.predict(file) for file in tuned]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(model.predict, tuned * 3)) == alone * 3
    image = Image.open(tuned[0])
    assert model.predict(image) == model.predict(np.asarray(image)) == alone[0]
    assert_near([found[0].score for found in model.predict(tuned)], [found[0].score for found in alone])


def test_the_manuals_web_service(tuned):
    service = {"__name__": "service"}
    exec(code_blocks((ROOT / "docs/classify.md").read_text(), "python")[0], service)
    with http.server.HTTPServer(("127.0.0.1", 0), service["Handler"]) as server, ThreadPoolExecutor(1) as pool:
        for body, status, first in ((tuned[0].read_bytes(), 200, "=red"), (b"text", 400, "error")):
            pool.submit(server.handle_request)
            connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
            connection.request("POST", "/", body)
            response = connection.getresponse()
            assert (response.status, next(iter(json.load(response)))) == (status, first)


def test_an_export_can_include_the_preprocessing(tuned):
    tool("export --model tuned --output m.onnx --preprocess")
    scores = Runtime("m.onnx")(data=np.broadcast_to(np.reshape([150, 90, 60], (1, 3, 1, 1)), (1, 3, 16, 16)))["prob"]
    found = caffe.load("tuned").predict(Image.new("RGB", (30, 30), (150, 90, 60)))
    assert_near(scores[0], [each.score for each in sorted(found)])


def test_an_onnx_base_with_train_and_validation_folders(device):
    draw_classes("images/train")
    draw_classes("images/val", 3)
    save_base()
    caffe.export("net.prototxt", "net.caffemodel", "base.onnx")
    flag = {"cpu": "--cpu", "gpu": "--gpu 0"}[device]
    printed = tool(f"finetune images --from base.onnx --output out {flag} --epochs 6 --batch_size 8 --lr 0.005").stdout
    assert "30 images to train on and 9 to validate" in printed
    assert printed.endswith("accuracy = 1.0000\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"images {FROM_PROTOTXT}", "tuned is not empty"),
        (f"images {FROM_PROTOTXT} --output images/out", "among the images"),
        (f"images/grün {FROM_PROTOTXT} --output out", "one for each class"),
        ("images --from net.prototxt --weights net.caffemodel --output out", "give --mean"),
        (f"images {FROM_PROTOTXT} --output out --epochs 0", "--epochs"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(tuned, arguments, message):
    save_base()
    before = Path("tuned/weights.caffemodel").read_bytes()
    assert message in tool(f"finetune {arguments}", status=1).stderr
    assert Path("tuned/weights.caffemodel").read_bytes() == before
    assert not Path("out").exists()


def test_a_folder_with_faulty_parts_is_refused(tuned):
    write("tuned/preprocessing.prototxt", "mirror: true")
    with pytest.raises(caffe.Error, match=r"preprocessing.prototxt:1.*mirror"):
        caffe.load("tuned")
    write("tuned/labels.txt", "one\ntwo\n")
    with pytest.raises(caffe.Error, match="names 2 classes, but the net has 3"):
        caffe.load("tuned")


def test_the_latest_snapshot_of_a_folder_counts(tuned):
    expected = caffe.load("tuned").predict(tuned[0])
    Path("tuned/weights.caffemodel").rename("tuned/run_iter_100.caffemodel")
    with pytest.raises(caffe.Error, match="several runs"):
        caffe.load("tuned")
    Path("tuned/base.caffemodel").rename("tuned/run_iter_20.caffemodel")
    assert caffe.load("tuned").predict(tuned[0]) == expected


def test_a_resnet_of_timm_is_built_from_its_weights(monkeypatch):
    safetensors = pytest.importorskip("safetensors.numpy")
    from caffe._finetune.timm import load_timm

    weights = {"fc.weight": np.ones((2, 1)), "fc.bias": np.array([0, 1])}
    modules = {"conv1": "bn1", "layer1.0.conv1": "layer1.0.bn1", "layer1.0.conv2": "layer1.0.bn2"}
    for convolution, norm in modules.items():  # Each pair takes the sum s of the channels to 3 (s - 1) / 2 + 5.
        weights[f"{convolution}.weight"] = np.ones((1, 3 if convolution == "conv1" else 1, 1, 1))
        values = {"running_mean": 1, "running_var": 4, "weight": 3, "bias": 5}
        weights |= {f"{norm}.{role}": np.array([value]) for role, value in values.items()}
    safetensors.save_file({key: array.astype(np.float32) for key, array in weights.items()}, "model.safetensors")
    settings = {"input_size": [3, 19, 19], "crop_pct": 0.95, "mean": [0.2, 0.4, 0.6], "std": [1, 1, 1]}
    write("config.json", json.dumps({"architecture": "resnet10", "pretrained_cfg": settings}))
    monkeypatch.setitem(sys.modules, "huggingface_hub", types.SimpleNamespace(hf_hub_download=lambda _, file: file))

    builder, transform = load_timm("timm/small")
    assert_near(builder.build().forward(data=np.ones((1, 3, 19, 19)))["fc"], [[34.75, 35.75]])
    assert (transform.resize_param.height, transform.crop_size, transform.rgb) == (20, 19, True)
    assert_near(transform.mean_value, [51, 102, 153])
    write("config.json", json.dumps({"architecture": "vit_base"}))
    with pytest.raises(caffe.Error, match="not a plain ResNet"):
        load_timm("timm/small")
