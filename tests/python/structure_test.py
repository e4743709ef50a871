"""Checks that scripts/check_structure.py finds each kind of fault."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "scripts/check_structure.py"
TREE = {
    "proto/caffe.proto": "message LayerParameter {\n  optional ReLUParameter relu_param = 1;\n}\n",
    "src/framework/layers/relu.cpp": 'REGISTER_LAYER("ReLU", ReLULayer);',
    "src/framework/core/buffer.hpp": "",
    "src/framework/net/run/executor.hpp": '#include "framework/core/buffer.hpp"',
    "src/framework/families/darknet/cfg.hpp": '#include "framework/net/run/executor.hpp"',
    "python/caffe/__init__.py": "from . import io\nfrom .solver import Solver",
    "python/caffe/_native.pyi": "",
    "python/caffe/io/__init__.py": "from .images import load_image",
    "python/caffe/io/images.py": "import numpy\nfrom .. import _native",
    "python/caffe/net.py": "from . import _native\nfrom .io.images import load_image",
    "python/caffe/solver.py": "from .net import Net",
}


def check(root, files):
    for name, text in {**TREE, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, {}).returncode == 0


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("src/framework/net/plan/a.cpp", 'if (layer.type() == "ReLU")', "names the layer type"),
        ("src/framework/solvers/a.cpp", "param.relu_param().negative_slope();", "reads relu_param"),
        ("src/framework/compute/a.cpp", "darknet::Run();", "names a model family"),
        ("src/framework/io/a.cpp", '#include "framework/families/darknet/cfg.hpp"', "not on a lower level"),
        ("src/framework/net/plan/a.cpp", '#include "framework/net/run/executor.hpp"', "not on a lower level"),
        ("include/framework/kit/a.hpp", '#include "framework/core/buffer.hpp"', "is public"),
        ("src/framework/gpu/a.cpp", '#include "caffe.pb.h"', "includes the schema"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, file, text, complaint):
    result = check(tmp_path, {file: "\n" + text})
    assert result.returncode == 1
    assert f"{file}:2: " in result.stderr
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("file", "text", "imports"),
    [
        ("net.py", "from .solver import Solver", "caffe.net -> caffe.solver"),
        ("net.py", "def late():\n    import caffe.solver", "caffe.net -> caffe.solver"),
        ("net.py", "if TYPE_CHECKING:\n    from . import solver", "caffe.net -> caffe.solver"),
        ("net.py", "from . import Solver", "caffe.net -> caffe -> caffe.solver"),
        ("_native.pyi", "from .io import images", "caffe._native -> caffe.io"),
        ("io/__init__.py", "from ..net import Net", "caffe.io -> caffe.net"),
    ],
)
def test_an_import_cycle_is_named(tmp_path, file, text, imports):
    result = check(tmp_path, {f"python/caffe/{file}": text})
    assert result.returncode == 1
    place, cycle = result.stderr.strip().split(": starts an import cycle: ")
    assert re.fullmatch(r"python/caffe/[\w/]+\.pyi?:[12]", place)
    assert imports in cycle + cycle[cycle.index(" -> ") :]  # The cycle may start at any of its modules.


@pytest.mark.parametrize(
    ("name", "text", "is_sound"),
    [
        ("roi_pooling.cpp", 'REGISTER_LAYER("ROIPooling", ROIPoolingLayer);', True),
        ("crop.cpp", 'REGISTER_LAYER("Crop", Crop);\nusing Cut = Crop;\nREGISTER_LAYER("Cut", Cut);', True),
        ("reshape.cpp", '// REGISTER_LAYER("Flatten", FlattenLayer);', True),
        ("reshape.cpp", 'REGISTER_LAYER("Flatten", FlattenLayer);', False),
        ("reshape.cpp", 'RegisterLayer("Flatten", MakeFlatten);', False),
    ],
)
def test_a_layer_is_in_a_file_named_after_it(tmp_path, name, text, is_sound):
    result = check(tmp_path, {f"src/framework/layers/{name}": text})
    assert result.returncode == (0 if is_sound else 1)
    assert is_sound or f'{name}:1: registers the layer type "Flatten"' in result.stderr
