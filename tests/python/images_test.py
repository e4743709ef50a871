"""caffe.io, Classifier and Detector."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from pycaffe_support import assert_near, noise, write

pytestmark = pytest.mark.usefixtures("scratch")

# This net outputs the mean of each channel.
MEANS = """
layer { name: "in" type: "Input" top: "data" input_param { shape { dim: [4, 3, 8, 8] } } }
layer { name: "mean" type: "Pooling" bottom: "data" top: "mean" pooling_param { pool: AVE global_pooling: true } }
"""


@pytest.mark.parametrize(("mode", "suffix"), [("P", "png"), ("RGBA", "png"), ("CMYK", "tiff"), ("RGB", "bmp")])
def test_colour_images_of_any_kind(mode, suffix):
    file = Path(f"é a.{suffix}")
    Image.new("RGB", (3, 2), (255, 51, 0)).convert(mode).save(file)
    assert_near(caffe.io.load_image(file), np.tile([1, 0.2, 0], (2, 3, 1)))
    assert_near(caffe.io.load_image(file, color=False), np.full((2, 3, 1), 0.2125 + 0.2 * 0.7154))


def test_grey_images_of_any_depth():
    for pixels in (np.array([[0, 65535]], np.uint16), np.array([[False, True]])):
        Image.fromarray(pixels).save("grey.png")
        assert_near(caffe.io.load_image("grey.png"), [[[0, 0, 0], [1, 1, 1]]])


def test_alpha_is_dropped_and_an_open_file_will_do():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    Image.fromarray(pixels).save("rgba.png")
    Image.fromarray(pixels[:, :, :2]).save("grey_and_alpha.png")
    assert_near(caffe.io.load_image("rgba.png"), pixels[:, :, :3] / 255)
    with Path("grey_and_alpha.png").open("rb") as file:
        assert_near(caffe.io.load_image(file, color=False), pixels[:, :, :1] / 255)


def test_an_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # The orientation tag asks for a quarter turn.
    Image.new("RGB", (3, 2)).save("turned.jpg", exif=exif)
    assert caffe.io.load_image("turned.jpg").shape == (3, 2, 3)


def test_a_file_that_cannot_be_loaded_is_named():
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        caffe.io.load_image("absent.png")
    with pytest.raises(OSError, match=r"page\.png"):
        caffe.io.load_image(write("page.png", "<html>"))
    for file in map(Path, ["cut.png", "cut.jpg", "cut.bmp", "cut.pgm"]):
        Image.fromarray((40 * noise(64, 64)).clip(0, 255).astype(np.uint8)).save(file)
        file.write_bytes(file.read_bytes()[:-500])
        with pytest.raises(OSError, match=f"{file}: the image cannot be decoded"):
            caffe.io.load_image(file)


@pytest.mark.parametrize(
    ("order", "channels", "expected"),
    [
        (0, 3, [0, 0, 12, 12]),
        (1, 3, [0, 3, 9, 12]),
        (1, 2, [0, 4, 8, 12]),
        (3, 1, [0, 2.4375, 9.5625, 12]),
    ],
)
def test_resizing_two_pixels_to_four(order, channels, expected):
    row = np.array([0, 12]).reshape(1, 2, 1).repeat(channels, axis=2)
    assert_near(caffe.io.resize_image(row, (1, 4), order)[0, :, -1], expected)


def test_the_transformer_leaves_its_arguments_alone_and_fits_the_mean():
    transformer = caffe.io.Transformer({"data": [1, 3, 4, 4]})
    transformer.set_transpose("data", (2, 0, 1))
    transformer.set_raw_scale("data", np.float64(2))
    transformer.set_mean("data", np.ones((1, 3, 9, 9)))
    image = noise(4, 4, 3)
    ready = transformer.preprocess("data", image)
    assert_near(transformer.deprocess("data", ready), noise(4, 4, 3))
    assert_near(image, noise(4, 4, 3))
    assert_near(ready, 2 * image.transpose(2, 0, 1) - 1)


def test_lists_of_arrays_round_trip():
    arrays = [noise(2, 3), noise(4), np.float32(7)]
    serialized = caffe.io.arraylist_to_blobprotovector_str(arrays)
    for copy, array in zip(caffe.io.blobprotovector_str_to_arraylist(serialized), arrays, strict=True):
        assert_near(copy, array)


def test_predict_with_its_defaults_and_with_ten_crops():
    model, images = write("net.prototxt", MEANS), noise(3, 10, 10, 3)
    inner = images[:, :8, :8]
    assert_near(caffe.Classifier(model, None).predict(inner), inner.mean(axis=(1, 2)))
    crops = [images[:, y : y + 8, x : x + 8] for y, x in [(0, 0), (0, 2), (2, 0), (2, 2), (1, 1)]]
    assert_near(caffe.Classifier(model, None, (10, 10)).predict(images), np.mean(crops, axis=(0, 2, 3)))


def test_the_detector_scores_each_window():
    pixels = np.zeros((20, 30, 3), np.uint8)
    pixels[:10, :, 0] = pixels[10:, :, 2] = 200
    Image.fromarray(pixels).save("halves.png")
    detector = caffe.Detector(write("net.prototxt", MEANS), None, raw_scale=255, channel_swap=(2, 1, 0))
    found = detector.detect_windows([("halves.png", np.array([[0, 0, 10, 30], [12, 5, 20, 9]])), ("unread.png", [])])
    assert [(item["filename"], item["window"][0]) for item in found] == [("halves.png", 0), ("halves.png", 12)]
    assert_near([item["prediction"].ravel() for item in found], [[0, 0, 200], [200, 0, 0]])
    with pytest.raises(ValueError, match="has no pixel"):
        detector.detect_windows([("halves.png", [(25, 0, 30, 5)])])


def test_context_beyond_the_image_is_the_mean():
    detector = caffe.Detector(write("net.prototxt", MEANS), None, mean=np.full(3, 50), raw_scale=100, context_pad=2)
    image = np.ones((100, 100, 3), np.float32)
    expected = np.full((8, 8, 3), 0.5)
    expected[2:, 2:] = 1
    assert_near(detector.crop(image, (0, 0, 39, 39)), expected)
    assert_near(detector.crop(image, (40, 40, 59, 59)), np.ones((8, 8, 3)))
