"""`caffe demo`. Its downloads come from a server that the test starts."""

import functools
import gzip
import hashlib
import http.server
import threading
from pathlib import Path

import pytest

import caffe
from caffe._demo import fashion_mnist
from pycaffe_support import tool

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture
def url(scratch, monkeypatch):
    """Serves two small files in place of the data set's."""
    Path("served").mkdir()
    for name in ("first.gz", "second.gz"):
        Path("served", name).write_bytes(gzip.compress(name.encode()))
    checksums = {file.name: hashlib.sha256(file.name.encode()).hexdigest() for file in sorted(Path("served").iterdir())}
    monkeypatch.setattr(fashion_mnist, "CHECKSUMS", checksums)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path("served").absolute())
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_only_missing_files_are_downloaded(url, capsys):
    fashion_mnist.provide(Path("data"), url)
    Path("data/second.gz").unlink()
    fashion_mnist.provide(Path("data"), url)
    assert [line.rpartition("/")[2] for line in capsys.readouterr().out.split("\n")[:-1]] == [
        "first.gz",
        "second.gz",
        "second.gz",
    ]
    assert gzip.decompress(Path("data/second.gz").read_bytes()) == b"second.gz"


@pytest.mark.parametrize("content", [b"<html>", gzip.compress(b"other"), gzip.compress(b"second.gz")[:-9], None])
def test_a_bad_download_is_not_kept(url, content):
    served = Path("served/second.gz")
    served.write_bytes(content) if content else served.unlink()
    with pytest.raises(caffe.Error, match=r"second.gz have the wrong checksum" if content else r"second.gz.*404"):
        fashion_mnist.provide(Path("data"), url)
    assert [file.name for file in Path("data").iterdir()] == ["first.gz"]


def test_a_damaged_copy_is_named_and_left(url):
    Path("served/first.gz").write_bytes(b"mine")
    with pytest.raises(caffe.Error, match=r"served/first.gz does not have the checksum"):
        fashion_mnist.provide(Path("served"), url)
    assert Path("served/first.gz").read_bytes() == b"mine"


@pytest.mark.skipif(not fashion_mnist.DEBIAN_FOLDER.is_dir(), reason="dataset-fashion-mnist is not installed")
def test_it_trains_and_scores_on_a_copy_that_is_there():
    printed = tool(f"demo --cpu --iterations 60 --data {fashion_mnist.DEBIAN_FOLDER}").stdout
    assert float(printed.rpartition("accuracy = ")[2].split()[0]) > 0.55
