"""Finds or downloads Fashion-MNIST.

It is by Han Xiao, Kashif Rasul and Roland Vollgraf (arXiv:1708.07747), (c) 2017 Zalando SE, under the MIT licence.
"""

import gzip
import hashlib
import http.client
import io
import os
import urllib.request
import zlib
from pathlib import Path

from .. import _native
from ..error import Error

URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"
DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
# The SHA-256 of each file's unpacked content, since distributors compress it differently.
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1-ubyte.gz": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-images-idx3-ubyte.gz": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1-ubyte.gz": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}
_LARGEST = 64 << 20  # The largest file unpacks to 45 MiB.


def _is_intact(name: str, packed: bytes) -> bool:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(_LARGEST)
    except (EOFError, OSError, zlib.error):
        return False
    return hashlib.sha256(content).hexdigest() == CHECKSUMS[name]


def _download(url: str, name: str) -> bytes:
    address = f"{url.rstrip('/')}/{name}"
    print(f"Downloading {address}", flush=True)
    remedy = "try again, give a mirror with --url, or give --data a folder that has the four files"
    content = bytearray()
    try:
        with urllib.request.urlopen(address, timeout=30) as response:
            bar = _native.ProgressBar(f"{name}, in KiB", int(response.headers.get("Content-Length", 0)) >> 10)
            while len(content) < _LARGEST and (chunk := response.read(1 << 16)):
                content += chunk
                bar.update(len(content) >> 10)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Error(f"cannot download {address} ({error}); {remedy}") from None
    if not _is_intact(name, bytes(content)):
        raise Error(f"the {len(content)} bytes from {address} have the wrong checksum; {remedy}")
    return bytes(content)


def default_folder() -> Path:
    if all((DEBIAN_FOLDER / name).is_file() for name in CHECKSUMS):
        return DEBIAN_FOLDER
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "demitasse/fashion-mnist"


def provide(folder: Path, url: str) -> None:
    """Checks the files that the folder has, and downloads the others."""
    for name in CHECKSUMS:
        file = folder / name
        if not file.exists():
            folder.mkdir(parents=True, exist_ok=True)
            _native.write_file(file, _download(url, name))
        elif not _is_intact(name, file.read_bytes()):
            raise Error(f"{file} does not have the checksum of Fashion-MNIST's file; remove it, or give another --data")
