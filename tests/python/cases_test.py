"""Conformance cases, through the module."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pycaffe_support import ROOT, run

CASES = ROOT / "tests/conformance"


def check(folders, device):
    """A process for each folder, since most of a case's time goes into starting up."""

    def check_one(folder):
        run(sys.executable, CASES / "check.py", *(["--gpu"] if device == "gpu" else []), folder, OMP_NUM_THREADS="1")

    assert folders
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check_one, folders))


def folders_under(root):
    return sorted({case.parent for case in root.rglob("*.case.h5")})


def test_the_core_cases_and_python_layers(device):
    check(folders_under(CASES / "caffe/core") + folders_under(CASES / "caffe/layers/python"), device)


@pytest.mark.skipif(not os.environ.get("DEMITASSE_ZOO"), reason="DEMITASSE_ZOO is not set")
def test_the_zoos_pretrained_nets(device):
    check(folders_under(Path(os.environ["DEMITASSE_ZOO"]) / "caffe"), device)
