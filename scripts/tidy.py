#!/usr/bin/env python3
"""Runs clang-tidy over C++ and CUDA files on all cores, and prints each finding once. scripts/lint calls this.

The build's own commands cannot be used: they are for GCC and nvcc, and leave out headers and the files of other
configurations. So every file gets the same command, with all the include paths and definitions that the build uses.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = (".hpp", ".cuh")
CUDA = (".cu", ".cuh")
WARNINGS = ["-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Wno-pragma-once-outside-header", "-Wno-psabi"]
# The build already reports deprecations. Clang would also report one inside stable_sort of libstdc++ 12.
WARNINGS += ["-Wno-deprecated-declarations"]
# Parsing these headers would take most of the time for each file.
PRECOMPILED = [
    *("algorithm", "array", "chrono", "cmath", "cstdint", "filesystem", "functional", "map", "memory", "optional"),
    *("ranges", "span", "sstream", "string", "string_view", "vector", "glog/logging.h", "caffe.pb.h"),
]
PRECOMPILED_FOR_TESTS = ["gtest/gtest.h", "gmock/gmock.h"]
IN_TREE = "-DFRAMEWORK_IN_TREE"
CAFFE_LAYER = "-DCAFFE_LAYER_PLUGIN"  # Such a plugin has a schema of its own.
FINDING = re.compile(r"^(?=(?:\S+:\d+:\d+: )?(?:error|warning): )", re.MULTILINE)


def common_flags(build: Path) -> list[str]:
    flags: dict[str, str] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if entry["file"].endswith(".cu") or "/nanobind/src/" in entry["file"] or CAFFE_LAYER in entry["command"]:
            continue
        words = iter(shlex.split(entry["command"]))
        for word in words:
            flag = word + next(words) if word == "-isystem" else word
            if flag.startswith(("-D", "-I", "-isystem")) and flag not in ("-DNDEBUG", IN_TREE):
                flags.setdefault(flag.partition("=")[0], flag)
    return ["-std=c++20", *WARNINGS, *flags.values()]


def cuda_flags(build: Path) -> list[str] | None:
    """Returns Clang's flags for the build's CUDA toolkit, or None without one. The host pass parses the kernels too."""
    nvcc = re.search(r"^DEMITASSE_WORKING_NVCC:\w+=(.+)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    if nvcc is None:
        return None
    toolkit = Path(nvcc[1]).resolve().parent.parent
    return [
        *("-xcuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"),
        *(f"--cuda-path={toolkit}", f"-isystem{toolkit}/include/cccl"),
    ]


def translation_units(files: list[Path]) -> list[Path]:
    """Returns the sources, and the headers that nothing includes. Other headers are checked through a source."""
    sources = [file for file in files if file.suffix not in HEADERS]
    included = {name for file in files for name in re.findall(r'#include "(.+)"', file.read_text())}
    headers = [file for file in files if file.suffix in HEADERS]
    return sources + [file for file in headers if not any(str(file).endswith("/" + name) for name in included)]


def precompile(output: Path, headers: list[str], flags: list[str]) -> list[str]:
    """Precompiles the headers, and returns the flags that make Clang use the result."""
    source = output.with_suffix(".hpp")
    source.write_text("".join(f"#include <{header}>\n" for header in headers))
    subprocess.run(
        ["clang-22", "-xc++-header", *flags, "-fpch-instantiate-templates", source, "-o", output], check=True
    )
    return ["-include-pch", str(output)]


def is_users_code(unit: Path) -> bool:
    """Tells whether a file stands for a user's code, which sees the public headers as they are once installed."""
    is_plugin = unit.parent == ROOT / "tests/plugins" and not unit.stem.endswith("_test")
    return is_plugin or unit.parent == ROOT / "tests/caffe" or unit.is_relative_to(ROOT / "examples")


def tidy(unit: Path, options: list[str], flags: list[str]) -> list[str]:
    """Returns the findings in one translation unit."""
    if not is_users_code(unit):
        flags = [*flags, IN_TREE]
    if unit.suffix in HEADERS:
        flags = [*flags, "-Wno-unused-function", "-Wno-unused-const-variable"]
    command = ["clang-tidy", "--quiet", *options, str(unit), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    findings = [finding for finding in FINDING.split(result.stdout) if finding.strip()]
    return findings or ([f"{unit}: {result.stderr}"] if result.returncode != 0 else [])


def check(files: list[Path], build: Path, fixes: Path | None = None) -> list[str]:
    """Returns the findings in these files. Suggested fixes are exported to the folder `fixes`, if one is given."""
    common, cuda = common_flags(build), cuda_flags(build)
    units = translation_units(files)
    if cuda is None or "-DFRAMEWORK_WITH_CUDA=0" in common:
        print("This build has no CUDA, so the files that need it are not checked.")
        units = [unit for unit in units if unit.suffix not in CUDA and unit.parent.name != "gpu"]
    if not any("/nanobind/" in flag for flag in common):
        print("This build has no Python module, so its bindings are not checked.")
        units = [unit for unit in units if not unit.is_relative_to(ROOT / "python")]
    headers = "|".join(re.escape(str(file)) for file in files if file.suffix in HEADERS)

    def kind(unit: Path) -> str:
        if unit.is_relative_to(ROOT / "examples/caffe_layer"):
            return "caffe layer"
        return "cuda" if unit.suffix in CUDA else "test" if unit.is_relative_to(ROOT / "tests") else "library"

    def flags_for(kind: str, scratch: Path) -> list[str]:
        if kind == "caffe layer":
            return [*(cuda or ["-DCPU_ONLY"]), CAFFE_LAYER, f"-I{build}/tests/plugins/gain_schema", *common]
        if cuda and kind == "cuda":
            return [*cuda, *common]
        flags = ["-fopenmp", *common]
        shared = PRECOMPILED + (PRECOMPILED_FOR_TESTS if kind == "test" else [])
        return ["-xc++", *flags, *precompile(scratch / f"{kind}.pch", shared, flags)]

    def run(index: int, unit: Path) -> list[str]:
        options = [f"--header-filter=^({headers})$"]
        if fixes:
            options.append(f"--export-fixes={fixes}/{index}.yaml")
        return tidy(unit, options, flags[kind(unit)].result())

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        flags = {name: pool.submit(flags_for, name, Path(scratch)) for name in set(map(kind, units))}
        results = pool.map(run, range(len(units)), units)
        return list({finding.partition("\n")[0]: finding for result in results for finding in result}.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--fix", action="store_true", help="apply the repairs on offer, then check again")
    args = parser.parse_args()
    if not (args.build / "compile_commands.json").exists():
        sys.exit(f"{args.build} is not configured; run `make configure` first")
    subprocess.run(
        ["cmake", "--build", args.build, "--target", "generated_headers"], check=True, stdout=subprocess.DEVNULL
    )

    files = [file.resolve() for file in args.files]
    with tempfile.TemporaryDirectory() as fixes:
        findings = check(files, args.build, Path(fixes) if args.fix else None)
        if findings and args.fix:
            subprocess.run(["clang-apply-replacements", fixes], check=False)
            findings = check(files, args.build)
    print("".join(findings).replace(f"{ROOT}/", ""), end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
