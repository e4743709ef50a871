import gzip
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import prepare_fashion_mnist as script

IMAGES = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 2, 3)
LABELS = np.array([9, 0, 3, 3], dtype=np.uint8)


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def run(source, output):
    return subprocess.run([sys.executable, script.__file__, source, "--output", output], capture_output=True, text=True)


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "my idx files"
    folder.mkdir()
    for prefix, count in (("train", 4), ("t10k", 2)):
        (folder / f"{prefix}-images-idx3-ubyte").write_bytes(idx(IMAGES[:count]))
        (folder / f"{prefix}-labels-idx1-ubyte").write_bytes(idx(LABELS[:count]))
    return folder


@pytest.mark.parametrize(
    ("joint", "ending", "encode"),
    [("-", "", bytes), ("-", ".gz", gzip.compress), ("-", ".gz", bytes), (".", "", bytes)],
    ids=["plain", "gzipped", "unpacked by a browser", "unpacked by an archiver"],
)
def test_converts_the_files_however_they_were_saved(source, tmp_path, joint, ending, encode):
    for file in list(source.iterdir()):
        renamed = file.rename(source / (file.name.replace("-idx", f"{joint}idx") + ending))
        renamed.write_bytes(encode(renamed.read_bytes()))
    output = tmp_path / "new" / "folder"

    assert run(source, output).returncode == 0

    assert sorted(file.name for file in output.iterdir()) == ["test.h5", "test.txt", "train.h5", "train.txt"]
    for name, count in (("train", 4), ("test", 2)):
        with h5py.File((output / f"{name}.txt").read_text().strip()) as file:
            assert file["data"].shape == (count, 1, 2, 3)
            assert file["data"].dtype == np.float32
            np.testing.assert_allclose(file["data"][:, 0] * 255, IMAGES[:count], rtol=1e-6)
            np.testing.assert_array_equal(file["label"], LABELS[:count])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has neither t10k-images-idx3-ubyte nor"),
        (b"", "not an IDX file"),
        (b"<html>404 Not Found</html>", "starts with 0x3c68746d"),
        (idx(IMAGES[:2])[:-1], "declares the shape (2, 2, 3), but holds 11 values"),
        (gzip.compress(idx(IMAGES[:2]))[:-9], "damaged gzip file"),
        (idx(IMAGES[:0]), "is empty"),
        (idx(IMAGES[:3]), "has 3 images"),
        (idx(IMAGES[:2, :1]), "the test images (1, 3)"),
    ],
    ids=["missing", "no bytes", "web page", "cut short", "cut gzip", "no images", "extra image", "other size"],
)
def test_a_bad_file_is_explained_and_nothing_is_written(source, tmp_path, content, message):
    file = source / "t10k-images-idx3-ubyte"
    file.unlink()
    if content is not None:
        file.write_bytes(content)

    result = run(source, tmp_path / "output")

    assert result.returncode == 1
    assert message in result.stderr
    assert str(source) in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "output").exists()


def test_a_missing_folder_is_named(tmp_path):
    result = run(tmp_path / "absent", tmp_path / "output")
    assert result.returncode == 1
    assert f"there is no folder {tmp_path / 'absent'}" in result.stderr


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def write_half(path):
        with script.replacing(path) as partial:
            partial.write_text("ne")
            raise KeyboardInterrupt

    path = tmp_path / "train.h5"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_lists_inside_the_repository_survive_moving_it():
    assert script.listed_path(script.ROOT / "data/fashion_mnist/test.h5") == Path("data/fashion_mnist/test.h5")
