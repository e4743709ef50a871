"""Darknet's command lines, and the output and files that its users' scripts read."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from darknet_support import BOX, darknet, write_data_set, write_detector, write_image
from pycaffe_support import BUILD, ROOT, environment, run, tool, write

FILES = "obj.data net.cfg net.weights"
needs_ffmpeg = pytest.mark.skipif(shutil.which("ffmpeg") is None, reason="FFmpeg is not installed")


@pytest.fixture(autouse=True)
def _files(scratch):
    write_data_set()
    write_detector()


def test_test_answers_each_line_before_the_next_and_keeps_its_json_valid():
    command = [BUILD / "tools/darknet", *f"detector test {FILES} -ext_output -out r.json -nogpu".split()]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=environment(), **pipes) as process:
        process.stdin.write("\ufeff7.png\r\n")
        process.stdin.flush()
        lines = [process.stdout.readline() for _ in range(4)]
        assert process.stdout.read(18) == "Enter Image Path: "
        assert [frame["filename"] for frame in json.loads(Path("r.json").read_text())] == ["7.png"]
        assert Path("predictions.jpg").exists()
        error = process.communicate("gone.png\n42.png\n")[1]
    assert lines[0] == "Enter Image Path:  Detection layer: 2 - type = 28 \n"
    assert re.fullmatch(r"7.png: Predicted in [\d.]+ milli-seconds.\n", lines[1])
    box = "\t(left_x:   10   top_y:   10   width:   12   height:   12)\n"
    assert lines[2:] == ["bird: 100%" + box, "dog: 62%" + box]
    assert process.returncode == 1
    assert "Error: gone.png" in error
    assert len(json.loads(Path("r.json").read_text())) == 2


def test_test_hides_and_skips_classes_and_saves_labels():
    Path("7.txt").unlink()
    darknet(f"detector test {FILES} 7.png -save_labels")
    assert Path("7.txt").read_text() == "2 0.5000 0.5000 0.3750 0.3750\n"
    assert "dog" not in darknet(f"detector test {FILES} 7.png -skipclasses 0-1").stdout
    assert "use numbers from 0 to 2" in darknet(f"detector test {FILES} 7.png -skipclasses 3", status=1).stderr
    write("obj.names", "cat\ndog\ndont_show bird\n")
    write("cfg/coco.data", "classes=80\nnames=obj.names")
    assert darknet("detect net.cfg net.weights 7.png").stdout.endswith("seconds.\ndog: 62%\n")


def test_flags_take_every_spelling_and_none_opens_a_window_or_a_port():
    assert "left_x" in darknet(f"-dontshow detector --Ext-Output test {FILES} -trace -hier .5 7.png\r").stdout
    assert "a window" in darknet("detector calc_anchors obj.data -show", status=1).stderr
    for flag in ("json_port", "mjpeg_port"):
        assert "a network port" in darknet(f"detector demo {FILES} in.mp4 -{flag} 8070", status=1).stderr


@pytest.mark.parametrize(
    ("scorer", "file", "line"),
    [
        ("voc", "comp4_det_test_bird.txt", "42 0.999753 11.000000 11.000000 23.000000 23.000000"),
        ("imagenet", "imagenet-detection.txt", "2 3 0.999753 10.000000 10.000000 22.000000 22.000000"),
        ("kitti", "kitti_results/data/7.txt", "cyclist -1 -1 -10 10.000000 10.000000 22.000000 22.000000 -1"),
        ("coco", "coco_results.json", '{"image_id": 42, "category_id": 3, "bbox": [10.0, 10.0, 12.0, 12.0]'),
        ("bdd", "bdd_results.json", '{"name": "7", "category": "bird", "bbox": [10.0, 10.0, 22.0, 22.0]'),
    ],
)
def test_valid_writes_each_scorers_format(scorer, file, line):
    write_data_set(f"eval={scorer}")
    darknet(f"detector valid {FILES}")
    assert line in Path("results", file).read_text()


def test_map_and_recall_print_darknets_figures():
    write("42.txt", "2 0.5 0.5 0.5 0.375\n0 0.1 0.1 0.1 0.1")
    printed = darknet(f"detector map {FILES}").stdout
    assert " detections_count = 4, unique_truth_count = 3  \n" in printed
    assert "TP = 2, FP = 2, FN = 1, average IoU = 43.75 % \n" in printed
    assert darknet(f"detector recall {FILES}").stderr.endswith(
        "    1     2     3\tRPs/Img: 1.00\tIOU: 58.33%\tRecall:66.67%\n"
    )


def test_calc_anchors_needs_no_image():
    write("7.txt", "0 .5 .5 .1 .2\n0 .5 .5 .6 .5\n1 .5 .5 .12 .2")
    write("42.txt", "0 .5 .5 .62 .5")
    Path("7.png").unlink()
    printed = darknet("detector calc_anchors obj.data -num_of_clusters 2 -width 100 -height 200").stdout
    assert "counters_per_class = 3, 1, 0\n" in printed
    assert Path("anchors.txt").read_text() == " 11, 40,  61,100"


def test_training_writes_its_chart_its_average_and_a_log_that_plots():
    write_data_set("saveweights=3")
    write_detector("max_batches=4\nema_alpha=.5\nmixup=1\nblur=5\ngaussian_noise=9")
    Path("net.cfg").rename("net.v2.cfg")
    write("train.log", darknet("detector train obj.data net.v2.cfg net.weights -map -show_imgs").stdout)
    assert {file.stem for file in Path("backup").iterdir()} == {
        f"net_{tag}" for tag in (3, "best", "ema", "final", "last")
    }
    assert Path("backup/net_ema.weights").read_bytes() != Path("backup/net_last.weights").read_bytes()
    assert Image.open("chart_net.png").size == Image.open("chart.png").size == (1000, 1000)
    assert Image.open("aug_7.jpg").size == (32, 32)
    tool("plot train.log --csv table.csv")
    assert "test mAP@0.50" in Path("table.csv").read_text()


def test_partial_takes_the_start_of_any_file():
    write("short.cfg", Path("net.cfg").read_text().replace("[yolo]", "[conv]\n[conv]\nfilters=8\n[yolo]"))
    darknet("partial short.cfg net.weights start.weights 2")
    darknet("partial net.cfg net.weights whole.weights 99")
    assert Path("start.weights").read_bytes() == Path("whole.weights").read_bytes() == Path("net.weights").read_bytes()


def write_yolo_folder():
    for split, label in (("train", BOX), ("more", BOX), ("valid", "2 .3125 .3125 .6875 .3125 .5 .6875")):
        write_image(f"set/{split}/images/a.png")
        write(f"set/{split}/labels/a.txt", label)
    write(
        "set/data.yaml", "train: [../train/images, more/images]\nval: ../valid/images\nnames: {0: cat, 1: dog, 2: bird}"
    )
    return "set"


def write_coco_files(folder="set/{}", file="set/{}/_annotations.coco.json", splits=("train", "valid"), extra=("all",)):
    for split in splits:
        write_image(f"{folder.format(split)}/a.png")
        boxes = [{"image_id": 5, "category_id": 9, "bbox": [10, 10, 12, 12], "segmentation": [[1]]}]
        boxes.append({"image_id": 5, "category_id": 9, "bbox": [0, 0, 5, 5], "iscrowd": 1})
        names = [*extra, "cat", "dog", "bird"][::-1]
        dataset = {
            "annotations": boxes,
            "images": [{"id": 5, "file_name": "a.png", "width": 32, "height": 32}],
            "categories": [{"id": 9 - 2 * i, "name": name} for i, name in enumerate(names)],
        }
        write(file.format(split), json.dumps(dataset))
    return file.format(splits[0])


@pytest.mark.parametrize(
    "export",
    [
        write_yolo_folder,
        write_coco_files,
        lambda: write_coco_files("{}", "annotations/instances_{}.json", ("train2017", "val2017"), ()),
    ],
)
def test_a_labelling_tools_export_trains_directly(export):
    printed = darknet(f"detector train {export()} net.cfg net.weights -map -iou_thresh .9").stdout
    assert "unique_truth_count = 1 " in printed
    assert "name = bird, ap = 100.00%" in printed


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("d.yaml", "train: a\nnames: [a, b\n", "d.yaml:3: this is not the YAML"),
        ("d.yaml", "train: a\nnc: 2\nnames: [a, b, c]", "d.yaml:2: nc is 2, but there are 3 names"),
        ("d.yaml", "train: a\nnames: [a, b, c]", "train names a, which does not exist"),
        ("d.yaml", "train: train.txt\nnames: [a, b]", "has 2 names, but the net has 3 classes"),
        ("d.yaml", "kpt_shape: [17, 3]\nnames: [a]", "poses"),
        ("d.json", '{"images": [{"id": 1}]}', 'item 0 of "images"'),
        ("d.json", "[]", 'lacks the list "images"'),
    ],
)
def test_a_faulty_export_is_explained(file, text, complaint):
    assert complaint in darknet(f"detector train {write(file, text)} net.cfg", status=1).stderr


def test_a_classifier_trains_scores_and_predicts():
    for name, colour in (("cat", (250, 0, 0)), ("bobcat", (0, 250, 0)), ("dog", (0, 0, 250))):
        write_image(f"cats_and_dogs/{name}.png", colour)
    write("train.txt", "\n".join(map(str, Path("cats_and_dogs").iterdir())))
    write("labels.txt", "cat\nbobcat\ndog\n")
    write("obj.data", "classes=3\ntrain=train.txt\nlabels=labels.txt\ntop=2")
    write(
        "net.cfg",
        "[net]\nbatch=8\nwidth=8\nheight=8\nchannels=3\nlearning_rate=.1\nmax_batches=40\ncutmix=1\n"
        "[conv]\nfilters=3\nactivation=linear\n[avgpool]\n[softmax]\n[cost]\n",
    )
    printed = darknet("classifier train obj.data net.cfg -topk -random_seed 1").stdout
    assert re.search(r"^40, 106.667: [\d.]+, [\d.]+ avg, 0.100000 rate, [\d.]+ seconds, 320 images", printed, re.M)
    files = "obj.data net.cfg backup/net_final.weights"
    assert darknet(f"classifier valid {files}").stdout.endswith("2: top 1: 1.000000, top 2: 1.000000\n")
    lines = darknet(f"classifier predict {files} cats_and_dogs/bobcat.png").stdout.splitlines()
    assert len(lines) == 3
    assert lines[1].startswith("bobcat: 0.9")
    write("train.txt", "7.png")
    assert "train.txt:1: 7.png has none of the lines" in darknet(f"classifier valid {files}", status=1).stderr


def write_video(name):
    write_image("frame.png")
    run(*f"ffmpeg -v error -loop 1 -framerate 5 -i frame.png -frames:v 3 -c:v mjpeg file:{name}".split())


@needs_ffmpeg
def test_demo_writes_every_frame():
    write_video("in:put.avi")
    printed = darknet(
        f"detector demo {FILES} in:put.avi -out_filename out.mp4 -prefix f -json_file_output r.json"
    ).stdout
    assert printed.count("Objects:\n\nbird: 100% , dog: 62% \n\nFPS:") == 3
    assert [frame["frame_id"] for frame in json.loads(Path("r.json").read_text())] == [1, 2, 3]
    assert np.ptp(Image.open("f_00000003.jpg")) > 100
    probe = "-v error -count_frames -show_entries stream=width,r_frame_rate,nb_read_frames -of csv=p=0 out.mp4"
    assert run("ffprobe", *probe.split()).stdout == "32,5/1,3\n"


@needs_ffmpeg
def test_demo_explains_what_it_cannot_read_or_write():
    write_video("in.avi")
    assert "would overwrite" in darknet(f"detector demo {FILES} in.avi -out_filename ./in.avi", status=1).stderr
    assert (
        "out.xyz: FFmpeg cannot write"
        in darknet(f"detector demo {FILES} in.avi -out_filename out.xyz", status=1).stderr
    )
    assert "finds no frame" in darknet(f"detector demo {FILES} obj.names", status=1).stderr
    assert "install the package ffmpeg" in darknet(f"detector demo {FILES} in.avi", status=1, PATH="/nowhere").stderr
    assert not list(Path().glob("*out*")) + list(Path().glob(".*"))


@needs_ffmpeg
def test_detect_carries_state_through_each_video():
    write_video("a.avi")
    stem = ROOT / "tests/conformance/darknet/lstm/mini_pan_lstm_inference"
    printed = tool(
        f"detect --cpu --model {stem}.cfg --weights {stem}.weights --threshold .1 --draw out a.avi a.avi"
    ).stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    scores = [[row["score"] for row in rows if row["frame"] == frame] for frame in (1, 2)]
    assert scores[0] != scores[1]
    assert rows[: len(rows) // 2] == rows[len(rows) // 2 :]
    assert Path("out/a.avi").exists()
