"""caffe plot."""

import csv
import gzip
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from caffe._commands import _plot
from caffe.error import Error
from pycaffe_support import BUILD, run, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")

# This log has lines in the formats of Caffe 1.0 and of earlier releases, and runs across a new year.
CAFFE = """\
I1231 23:59:50.000000 21134 solver.cpp:272] Solving LeNet
I1231 23:59:50.500000 21134 solver.cpp:330] Iteration 0, Testing net (#0)
I1231 23:59:51.000000 21134 solver.cpp:397]     Test net output #0: accuracy = 0.1
I1231 23:59:51.000000 21134 solver.cpp:397]     Test net output #1: loss = 2.4 (* 1 = 2.4 loss)
I1231 23:59:52.000000 21134 solver.cpp:218] Iteration 0 (-nan iter/s, 0.007s/20 iters), loss = 2.3
I1231 23:59:52.000000 21134 solver.cpp:237]     Train net output #0: loss = 2.3 (* 1 = 2.3 loss)
I1231 23:59:52.000000 21134 sgd_solver.cpp:105] Iteration 0, lr = 0.01
I0101 00:00:10.000000 21134 solver.cpp:189] Iteration 20, loss = -nan
I0101 00:00:10.000000 21134 solver.cpp:464] Iteration 20, lr = 1e-05
I0101 00:00:10.000000 21134 solver.cpp:266] Iteration 20, Testing net (#1)
I0101 00:00:11.000000 21134 solver.cpp:315]     Test net output #0: by class = 0.5
I0101 00:00:11.000000 21134 solver.cpp:315]     Test net output #1: by class = 0.75
"""


def table(*logs):
    _plot({"csv": "out.csv"}, list(logs))
    return list(csv.reader(Path("out.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    "content",
    [CAFFE.encode(), CAFFE.replace("\n", "\r\n").encode("utf-16"), gzip.compress(b"\xff\0\n" + CAFFE.encode())],
    ids=["plain", "powershell", "gzip"],
)
def test_caffes_log(content):
    Path("log").write_bytes(content)
    outputs = ["test accuracy", "test loss", "train loss", "test 1 by class", "test 1 by class [1]"]
    assert table("log") == [
        ["iteration", "seconds", "rate", "loss", *outputs],
        ["0", "2.0", "0.01", "2.3", "0.1", "2.4", "2.3", "", ""],
        ["20", "20.0", "1e-05", "nan", "", "", "", "0.5", "0.75"],
    ]


def test_darknets_log():
    write("log", " 1: 9.5, 9.5 avg loss, 0.001000 rate, 1.5 seconds, 64 images\n2: 8, 9.35 avg, 0.002 rate, 1 seconds,")
    assert table("log")[1:] == [["1", "1.5", "0.001", "9.5"], ["2", "2.5", "0.002", "8.0"]]


def test_a_resumed_run_replaces_what_was_undone():
    write(
        "log", "".join(f"Iteration {at}, loss = {loss}\n" for at, loss in [(0, 9), (10, 8), (20, 7), (10, 6), (15, 5)])
    )
    assert table("log")[1:] == [["0", "9.0"], ["10", "6.0"], ["15", "5.0"]]


def test_names_stay_text():
    names = ["=1+1", "+a", "-a", "@a", 'a,"b";=c', r"$\frac$ <b>&", "a = b"]
    lines = "".join(f"Test net output #0: {name} = 1\n" for name in names)
    logs = [str(write(name, f"Iteration 0, Testing net (#0)\n{lines}")) for name in ("=a.log", "$b$.log")]
    header, first, second = table(*logs)
    assert (header[2:], first[0], second[0]) == ([f"test {name}" for name in names], "'=a.log", "$b$.log")
    pytest.importorskip("matplotlib")
    _plot({"output": "out.svg"}, logs[1:])
    shown = {text.text for text in ElementTree.parse("out.svg").iterfind(".//{*}text")}
    assert shown >= {"$b$.log", *header[2:]}


def test_mistakes(monkeypatch):
    write("log", CAFFE)
    with pytest.raises(Error, match=r"2> train\.log"):
        table(str(write("empty.log", "")))
    with pytest.raises(Error, match="would replace the input"):
        _plot({"csv": "log"}, ["log"])
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        _plot({}, ["log"])


def test_the_command_reads_our_own_log():
    pytest.importorskip("matplotlib")
    caffe = BUILD / "tools/caffe"
    write("train.log", run(caffe, "train", "--cpu", "--solver", write_solver(fields="max_iter: 4 display: 2")).stderr)
    run(caffe, "plot", "train.log")
    rows = list(csv.DictReader(Path("train.log.csv").read_text().splitlines()))
    assert [(row["iteration"], row["rate"]) for row in rows] == [("0", "0.25"), ("2", "0.25"), ("4", "")]
    assert Path("train.log.png").read_bytes().startswith(b"\x89PNG")
    assert run(caffe, "plot", "absent.log", status=1).stderr == "Error: absent.log: No such file or directory\n"
