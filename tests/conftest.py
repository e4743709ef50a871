"""Finds the module in the build folder, unless it is on the path already, and gives GPU tests their GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ.setdefault("DEMITASSE_BUILD_DIR", str(Path(__file__).parent.parent / "build")))
sys.path.append(str(BUILD / "python"))


def _fail_unless_expected(report):
    """Where DEMITASSE_EXPECTED_SKIPS is set, a skip whose reason does not match that pattern is a failure."""
    expected = os.environ.get("DEMITASSE_EXPECTED_SKIPS")
    if expected is not None and report.skipped and not re.search(expected, reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"This skip was not expected. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _fail_unless_expected((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _fail_unless_expected((yield).get_result())


@pytest.fixture(autouse=True)
def _device(request):
    if request.node.get_closest_marker("gpu") is None:
        yield
        return
    import caffe

    try:
        caffe.set_mode_gpu()
    except caffe.Error as error:
        if os.environ.get("DEMITASSE_REQUIRE_GPU") == "1":
            raise
        pytest.skip(f"no usable GPU: {error}")
    yield
    caffe.set_mode_cpu()


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test on each device."""
    return request.param


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Runs a test in an empty working directory, and restores Python's path afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Installs the build."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, stdout=subprocess.DEVNULL)
    return folder
