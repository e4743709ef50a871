"""The manual's flow from imSitu's files to sentences, on synthetic scenes."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from caffe.situation import Recognizer, situate
from pycaffe_support import ROOT, run, tool, write

COLOURS = {"n01": ("apple", (255, 30, 30)), "n02": ("leaf", (30, 255, 30)), "n03": ("ocean", (30, 30, 255))}
# The rows that each role's noun covers. Mirroring changes nothing.
VERBS = {
    "floating": {"agent": (0, 5)},
    "sinking": {"agent": (11, 16)},
    "covering": {"agent": (0, 5), "item": (11, 16)},
}
SPACE = {
    "nouns": {synset: {"gloss": [word]} for synset, (word, _) in COLOURS.items()},
    "verbs": {"covering": {"abstract": "an AGENT covers a ITEM"}, "floating": {"abstract": "The AGENT floats"}},
}
BACKBONE = """
layer { name: "in" type: "Input" top: "image" input_param { shape { dim: [1, 3, 16, 16] } } }
layer { name: "conv" type: "Convolution" bottom: "image" top: "conv"
        convolution_param { num_output: 6 kernel_size: 3 pad: 1 weight_filler { type: "gaussian" std: 0.003 } } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "pool" type: "Pooling" bottom: "conv" top: "pool" pooling_param { kernel_size: 4 stride: 4 } }
layer { name: "fc" type: "InnerProduct" bottom: "pool" top: "fc" inner_product_param { num_output: 10 } }
layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }
"""
QUICKLY = ["--batch_size=16", "--epochs=20", "--learning_rate=0.001"]


def write_scenes(boxes):
    """With boxes, a scene fills one half of a wide image, and the other half is noise."""
    random = np.random.default_rng(0)
    Path("resized_256").mkdir()
    for split, count in (("train", 96), ("dev", 13), ("test", 2)):
        annotations = {}
        for index in range(count):
            verb, name = list(VERBS)[index % 3], f"{split} {index}.png"
            frame = {role: str(random.choice(list(COLOURS))) for role in VERBS[verb]}
            pixels = np.zeros((16, 16, 3), np.uint8)
            for role, (first, end) in VERBS[verb].items():
                pixels[first:end] = COLOURS[frame[role]][1]
            if boxes:
                halves = [pixels, random.integers(100, 140, pixels.shape, np.uint8)]
                pixels = np.hstack(halves[::-1] if index % 2 else halves)
                write(f"resized_256/{split} {index}.bb", "name,x1,y1,x2,y2\na,0,0,31,31\nb,32,0,63,31\n")
            Image.fromarray(pixels.repeat(2, axis=0).repeat(2, axis=1)).save(f"resized_256/{name}")
            annotations[name] = {"verb": verb, "frames": [frame] * 3}
        write(f"{split}.json", json.dumps(annotations))
    write("imsitu_space.json", json.dumps(SPACE))
    write("vgg16.prototxt", BACKBONE)
    caffe.set_random_seed(1)
    caffe.Net("vgg16.prototxt", caffe.TEST).save("vgg16.caffemodel")
    Path("photos").mkdir()
    for file in Path("resized_256").glob("dev [0-2].*"):
        shutil.copy(file, "photos")


def follow_the_manual(*more):
    """Runs the four commands that the manual opens with, and returns what each printed."""
    manual = (ROOT / "docs/situation.md").read_text().replace("\\\n", "")
    prepare, *commands = [shlex.split(line) for line in re.findall(r"^    (\S.*)", manual, re.MULTILINE)[:4]]
    printed = [run(sys.executable, ROOT / prepare[1], *prepare[2:], *QUICKLY, *more).stdout]
    with Path("imsitu/solver.prototxt").open("a") as solver:
        solver.write("random_seed: 1\n")
    for _, *words in commands:
        words = [re.sub(r"_iter_\d+", "_iter_120", word) for word in words]
        printed.append(run(sys.executable, "-m", "caffe", *words).stdout)
    return printed


def trained(tmp_path_factory, *more):
    folder = tmp_path_factory.mktemp("scenes")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_scenes(boxes=bool(more))
        return folder, follow_the_manual(*more)


@pytest.fixture(scope="module")
def trained_plain(tmp_path_factory):
    return trained(tmp_path_factory)


@pytest.fixture(scope="module")
def trained_with_boxes(tmp_path_factory):
    return trained(tmp_path_factory, "--boxes=resized_256", "--boxes_per_image=2")


@pytest.fixture
def plain(trained_plain, monkeypatch):
    monkeypatch.chdir(trained_plain[0])
    return trained_plain[1]


@pytest.fixture
def with_boxes(trained_with_boxes, monkeypatch):
    monkeypatch.chdir(trained_with_boxes[0])
    return trained_with_boxes[1]


def truth(index):
    entry = json.loads(Path("dev.json").read_text())[f"dev {index}.png"]
    return entry["verb"], {role: COLOURS[synset][0] for role, synset in entry["frames"][0].items()}


def test_the_manuals_four_commands_end_in_sentences(plain):
    assert 'build on the backbone\'s "pool", of 6 x 4 x 4' in plain[0]
    assert "top1-value-all = 1\n" in plain[2]
    assert "\nmean = 1\n" in plain[2]
    agent, item = truth(2)[1].values()
    article = {"apple": "an", "leaf": "a", "ocean": "an"}
    lines = plain[3].splitlines()
    assert lines[0] == f"photos/dev 0.png: The {truth(0)[1]['agent']} floats"
    assert lines[4] == "photos/dev 1.png:"
    assert lines[8] == f"photos/dev 2.png: {article[agent]} {agent} covers {article[item]} {item}"
    assert lines[9].endswith(f" covering(agent={agent}, item={item})")


@pytest.mark.parametrize("model", ["plain", "with_boxes"])
def test_images_get_what_the_test_net_gives_them(request, model, device):
    request.getfixturevalue(model)
    net = caffe.Net("imsitu/train_test.prototxt", "imsitu/situations_iter_120.caffemodel", caffe.TEST)
    expected = np.exp(net.forward(blobs=["scores"])["scores"].reshape(13, 3))
    names = [f"resized_256/{line.split(chr(9))[0]}" for line in Path("imsitu/dev.tab").read_text().splitlines()]
    for files in (["imsitu"], ["imsitu/deploy.prototxt", "imsitu/situations_iter_120.caffemodel"]):
        scores = [[each.score for each in found] for found in Recognizer(*files).situate(names)]
        np.testing.assert_allclose(scores, -np.sort(-expected), rtol=1e-3, atol=1e-7)


def test_python_takes_files_folders_and_arrays(plain):
    found = situate("imsitu", "photos", top=1)
    assert [(best.verb, best.nouns) for (best,) in found] == [truth(index) for index in range(3)]
    pixels = np.asarray(Image.open("photos/dev 1.png"))
    assert situate("imsitu", pixels, top=1)[0][0].score == pytest.approx(found[1][0].score, rel=1e-4)
    assert len(situate("imsitu", ["resized_256", pixels])) == 96 + 13 + 2 + 1
    assert situate("imsitu", []) == []


def test_a_folder_can_be_moved(plain, tmp_path):
    shutil.copytree("imsitu", tmp_path / "moved")
    write(tmp_path / "moved/words.tab", "".join(f"{synset} thing\n" for synset in COLOURS))
    assert situate(tmp_path / "moved", "photos")[0][0].nouns == {"agent": "thing"}


def test_says_which_box_gave_the_frame_and_draws_it(with_boxes, tmp_path):
    assert 'build on the backbone\'s "conv", of 6 x 16 x 16' in with_boxes[0]
    assert "in box 1, [32, 0, 64, 32]" in with_boxes[3].splitlines()[5]
    printed = tool(f"situate --model imsitu --json --top 1 --draw {tmp_path} photos").stdout
    for index, line in enumerate(map(json.loads, printed.splitlines())):
        (frame,) = line["frames"]
        assert line["file"] == f"photos/dev {index}.png"
        assert (frame["verb"], frame["nouns"], frame["box_index"]) == (*truth(index), index % 2)
    before, after = (np.asarray(Image.open(Path(folder) / "dev 1.png")) for folder in ("photos", tmp_path))
    assert (before != after)[-1, 32:].any(axis=1).all()
    assert (before == after)[-1, :28].all()


def test_writes_every_verb_for_imsitus_evaluator(plain, tmp_path):
    tool(f"situate --model imsitu --subset dev.json --imsitu {tmp_path}/dev.output resized_256")
    lines = [line.split("\t") for line in (tmp_path / "dev.output").read_text().splitlines()]
    annotations = json.loads(Path("dev.json").read_text())
    assert [line[0] for line in lines] == [name for name in annotations for _ in VERBS]
    for name, verb, *pairs in lines[::3]:
        assert {"verb": verb, "frames": [dict(zip(pairs[::2], pairs[1::2], strict=True))] * 3} == annotations[name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model photos photos", "photos has no train_test.prototxt"),
        ("--model absent photos", "absent: No such file"),
        ("--model imsitu/deploy.prototxt photos", "give them with --weights"),
        ("--model imsitu --weights vgg16.caffemodel photos", "there are no weights for it"),
        ("--model vgg16.prototxt --weights vgg16.caffemodel photos", "has 0 MILFrameLoss layers"),
        ("--model imsitu photos absent.jpg", "absent.jpg: No such file"),
        ("--model imsitu dev.json", "dev.json"),
        ("--model imsitu --top 0 photos", "--top is 0"),
        ("--model imsitu --boxes photos photos", "takes no boxes"),
        ("--model imsitu --mean 1,2 photos", "mean_value"),
        ("--model imsitu --scale 1/0 photos", '--scale has "1/0"'),
        ("--model imsitu --subset imsitu/dev.tab photos", "is not JSON"),
        ("--model imsitu --subset dev.json --imsitu dev.json resized_256", "would replace the input"),
        ("--model imsitu --imsitu out --json photos", "leave out --json"),
        ("--model imsitu --imsitu out photos photos", "a name of its own"),
        ("--model imsitu --draw photos photos", "--draw would overwrite"),
    ],
)
def test_explains_a_mistake(plain, arguments, message):
    result = tool(f"situate {arguments}", status=1)
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""


def test_a_model_of_several_boxes_needs_some(with_boxes):
    with pytest.raises(caffe.Error, match="no image has any"):
        situate("imsitu", "photos", boxes="imsitu")


@pytest.mark.parametrize(
    ("backbone", "boxes", "expected"),
    [
        ("vgg16", [], "of 512 x 7 x 7"),
        ("vgg16", ["--boxes=photos", "--boxes_per_image=3"], "of 512 x 14 x 14"),
        ("resnet50", ["--boxes=photos", "--boxes_per_image=3"], "of 2048 x 7 x 7"),
        ("googlenet", ["--size=256"], "of 1024 x 8 x 8"),
    ],
)
def test_builds_on_a_real_backbone(with_boxes, tmp_path, backbone, boxes, expected):
    flags = [f"--backbone={ROOT}/models/{backbone}/train.prototxt", "--images=resized_256", f"--output={tmp_path}"]
    assert expected in run(sys.executable, ROOT / "data/prepare_imsitu.py", "dev.json", *flags, *boxes).stdout
    for net in ("train_test", "deploy"):
        tool(f"check --model {tmp_path}/{net}.prototxt")


def test_converting_again_loses_nothing(plain, tmp_path):
    shutil.copytree("imsitu", tmp_path, dirs_exist_ok=True)
    script = [sys.executable, ROOT / "data/prepare_imsitu.py", f"--output={tmp_path}"]
    run(*script, "train.json")
    assert "would change" in run(*script, "test.json", status=1).stderr
    nets = ["train.json", "--images=resized_256", "--backbone=vgg16.prototxt"]
    assert "train_test.prototxt would change" in run(*script, *nets, status=1).stderr
    run(*script, *nets, "--overwrite")


@pytest.mark.skipif(not os.environ.get("DEMITASSE_ZOO"), reason="DEMITASSE_ZOO is not set")
def test_runs_the_published_net_with_its_own_vocabulary(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(os.environ["DEMITASSE_ZOO"]) / "situation")
    net, weights = caffe.Net("of500_crf_1024/deploy.prototxt", caffe.TEST), tmp_path / "jumping.caffemodel"
    net.params["value-frame"][1].data[217] = 100
    net.save(weights)
    image = "of500/resized_256/jumping_10.jpg"
    deploy = f"situate --model of500_crf_1024/deploy.prototxt --weights {weights} {image}"
    assert "--mean 104,117,123" in tool(deploy, status=1).stderr
    tool(f"situate --model of500_crf_1024/network.prototxt --weights {weights} --imsitu {tmp_path}/out {image}")
    lines = (tmp_path / "out").read_text().splitlines()
    assert len(lines) == 504
    assert lines[0].split("\t")[:2] == ["jumping_10.jpg", "jumping"]
    assert sorted(lines[0].split("\t")[2::2]) == ["agent", "destination", "obstacle", "place", "source"]
