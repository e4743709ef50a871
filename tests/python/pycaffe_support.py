"""Small nets, and helpers that run programs, for the tests of the module."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import caffe

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["DEMITASSE_BUILD_DIR"])

CONVOLUTIONAL = """
force_backward: true
layer { name: "in" type: "Input" top: "data" input_param { shape { dim: [2, 8, 6, 6] } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 8 kernel_size: 3 weight_filler { type: "msra" } } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" batch_norm_param { use_global_stats: false } }
layer { name: "scale" type: "Scale" bottom: "conv" top: "conv" scale_param { bias_term: true } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "fc" type: "InnerProduct" bottom: "conv" top: "fc"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
"""

# fit = 2 (x0 + x1), and the loss is the sum of fit.
LINEAR = """
force_backward: true
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: [2, 2] } } }
layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fit" loss_weight: 1
        inner_product_param { num_output: 1 bias_term: false weight_filler { value: 2 } } }
"""


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def load(text, phase=caffe.TEST, **options):
    return caffe.Net(write("net.prototxt", text), phase, **options)


def write_solver(net=LINEAR, fields="max_iter: 4"):
    write("net.prototxt", net)
    return write("solver.prototxt", f'net: "net.prototxt" base_lr: 0.25 lr_policy: "fixed" {fields}')


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def assert_near(actual, expected, tolerance=1e-5):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def environment(**extra):
    """Returns the environment for a program that imports the module under test, with the default log settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GLOG_")}
    path = [str(Path(caffe.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return inherited | {"PYTHONPATH": os.pathsep.join(path)} | extra


def run(*command, status=0, timeout=300, **extra):
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=environment(**extra))
    assert result.returncode == status, result.stdout + result.stderr
    return result


def run_script(text, **options):
    return run(sys.executable, "-c", textwrap.dedent(text), **options)


def tool(arguments, **options):
    return run(BUILD / "tools/caffe", *arguments.split(), **options)


def build(project, prefix):
    """Builds a CMake project against an installation, in the folder `built`."""
    run("cmake", "-S", project, "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "built", "--parallel", "2")


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
