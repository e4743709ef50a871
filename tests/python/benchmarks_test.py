"""Checks that the benchmarks' scripts can read the output of the program that they run. No timing is checked."""

import re
import sys

import pytest

from pycaffe_support import BUILD, ROOT, run

pytestmark = pytest.mark.usefixtures("scratch")


def test_the_gpu_comparison_reads_what_time_step_prints(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from compare_pytorch import Workload, compare

    flags = "--cpu --precision=fp32 --batch=2 --channels=1 --side=28 --classes=10 --warm_up=1 --steps=1"
    assert compare([Workload("tiny", "lenet", flags)], BUILD, with_peers=False, scratch=".")
    assert "| tiny | Demitasse | " in capsys.readouterr().out


def test_the_cpu_comparison_times_both_interfaces():
    flags = ("--only", "lenet", "--alone", "--rounds=1", "--threads=1", f"--build={BUILD}")
    table = run(sys.executable, ROOT / "benchmarks/compare_cpu.py", *flags).stdout
    assert "| LeNet training, batch 64 | Demitasse, C++ | " in table
    assert "| Demitasse, Python | " in table


def test_the_sweep_gives_a_layers_share_of_the_peak():
    table = run(BUILD / "benchmarks/sweep_layers", "--cpu", "--only=ReLU", "--batch=1", "--iterations=1").stdout
    assert table.startswith("Percent of ")
    assert re.search(r"^\| ReLU( \| \d+ / \d+){3} \|$", table, re.MULTILINE)
