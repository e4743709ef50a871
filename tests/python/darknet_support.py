"""A detector that always finds one box, and a data set for it."""

import numpy as np
from PIL import Image

import caffe
from pycaffe_support import BUILD, run, write

BOX = "2 0.5 0.5 0.375 0.375"


def write_detector(keys="max_batches=2", head="yolo", entries=(0, 0, 0, 0, 9, -9, 0.5, 9)):
    """Writes net.cfg and net.weights. By default the net takes the middle 12 x 12 pixels for a dog and for a bird."""
    write(
        "net.cfg",
        f"[net]\nbatch=2\nwidth=32\nheight=32\nchannels=3\n{keys}\n[avgpool]\n"
        f"[conv]\nfilters={len(entries)}\nactivation=linear\n[{head}]\nclasses=3\nanchors=12,12\n",
    )
    net = caffe.Net("net.cfg", caffe.TEST)
    net.params["layer_1"][0].data[...] = 0
    net.params["layer_1"][1].data[...] = entries
    net.save("net.weights")


def write_image(name, colour=(90, 90, 90)):
    Image.fromarray(np.full((32, 32, 3), colour, np.uint8)).save(write(name, ""))


def write_data_set(keys=""):
    for name in ("7", "42"):
        write_image(f"{name}.png")
        write(f"{name}.txt", BOX)
    write("train.txt", "7.png\n42.png\n")
    write("obj.names", "cat\ndog\nbird\n")
    write("obj.data", f"classes=3\ntrain=train.txt\nnames=obj.names\n{keys}")


def darknet(line, **options):
    return run(BUILD / "tools/darknet", *line.split(" "), "-nogpu", **options)
