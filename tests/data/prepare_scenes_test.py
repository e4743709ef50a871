import struct
import subprocess
import sys
import zlib

import numpy as np

import prepare_scenes as script
from data_files import ROOT


def run(folder, side=28):
    """Runs the script on fake garments. Each class is a square of one shade, a little lighter in the test images."""
    labels = np.arange(10, dtype=np.uint8)
    for prefix, lighter in (("train", 0), ("t10k", 5)):
        images = np.broadcast_to(20 * labels[:, None, None] + 20 + lighter, (10, side, side))
        for name, array in ((f"{prefix}-images-idx3-ubyte", images), (f"{prefix}-labels-idx1-ubyte", labels)):
            header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
            (folder / name).write_bytes(header + array.tobytes())
    command = [sys.executable, script.__file__, folder, "--output", folder / "out", "--train=40", "--test=5"]
    return subprocess.run(command, capture_output=True, text=True)


def read_png(path):
    rows = zlib.decompressobj().decompress(path.read_bytes().split(b"IDAT", 1)[1])
    return np.frombuffer(rows, np.uint8).reshape(72, 73)[:, 1:]


def test_labels_describe_the_right_box(tmp_path):
    assert run(tmp_path).returncode == 0

    right_boxes = set()
    for name, count, lighter in (("train", 40, 0), ("test", 5, 5)):
        lines = (tmp_path / "out" / f"{name}.tab").read_text().splitlines()
        assert len(lines) == count
        for image, verb, *values in map(str.split, lines):
            path = tmp_path / "out" / image
            boxes = np.loadtxt(path.with_suffix(".bb"), int, delimiter=",", skiprows=1, usecols=range(1, 6))
            (right,) = np.flatnonzero(boxes[:, 4])
            right_boxes.add(right)
            x1, y1, x2, y2, _ = boxes[right]
            expected = np.zeros((32, 32))
            corners = list(script.ARRANGEMENTS.values())[int(verb)].values()
            for (row, column), value in zip(corners, values, strict=False):
                expected[row : row + 14, column : column + 14] = 20 * int(value) + 20 + lighter
            np.testing.assert_array_equal(read_png(path)[y1 : y2 + 1, x1 : x2 + 1], expected)
            assert values[len(corners) :] == ["-1"] * (3 - len(corners))
    assert right_boxes == {0, 1, 2, 3}


def test_the_model_has_a_score_for_each_value_and_verb():
    model = (ROOT / "models/situation/train_test.prototxt").read_text()
    assert f'top: "roles" inner_product_param {{ num_output: {script.STRUCTURE.count_values()} }}' in model
    assert f'top: "verbs" inner_product_param {{ num_output: {len(script.STRUCTURE.verbs)} }}' in model


def test_other_images_are_refused(tmp_path):
    result = run(tmp_path, side=32)
    assert result.returncode == 1
    assert "28 x 28 pixels" in result.stderr
    assert not (tmp_path / "out").exists()
