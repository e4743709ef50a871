"""Runs the conformance cases through the Python module."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pycaffe_support import ROOT, run

CASES = ROOT / "tests/conformance"


def check(device, *folders):
    """Runs the cases on all cores, because most of a case's time goes into starting a process."""
    cases = sorted(case for folder in folders for case in folder.rglob("*.case.h5"))
    workers = min(len(os.sched_getaffinity(0)), len(cases), 16)
    command = [sys.executable, CASES / "check.py", *(["--gpu"] if device == "gpu" else [])]
    with ThreadPoolExecutor(workers) as pool:
        results = pool.map(lambda first: run(*command, *cases[first::workers], OMP_NUM_THREADS="1"), range(workers))
    assert sum(int(result.stdout.split()[-4]) for result in results) == len(cases)


def test_the_core_cases_and_python_layers(device):
    check(device, CASES / "caffe/core", ROOT / "tests/python/cases")


@pytest.mark.skipif(not os.environ.get("DEMITASSE_ZOO"), reason="DEMITASSE_ZOO is not set")
def test_the_zoos_pretrained_nets(device):
    check(device, Path(os.environ["DEMITASSE_ZOO"]) / "caffe")
