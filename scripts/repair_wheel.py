#!/usr/bin/env python3
"""Turns a wheel that was built with conda-forge's libraries into a manylinux wheel. scripts/build-wheel calls this.

auditwheel bundles libraries under private file names, but leaves their symbols public. PyTorch and others load their
own libstdc++, protobuf and OpenMP globally, and those would then replace a part of ours. So every bundled symbol first
gets a prefix. That also makes it safe to bundle a libstdc++ that is newer than the system's.
"""

import argparse
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

PLATFORM = "manylinux_2_28_x86_64"
LARGEST_WHEEL = 100_000_000  # This is PyPI's limit.
# glibc opens the system's libgcc_s to end a thread, and a process cannot have two unwinders.
FROM_THE_SYSTEM = re.compile(r"(ld-linux-x86-64|lib(c|dl|gcc_s|m|mvec|pthread|resolv|rt|util))\.so")
PREFIX = "demitasse_"
# Names of symbol versions that belong to bundled libraries. auditwheel would look for them on the system.
PRIVATE_VERSIONS = {b"\0GLIBCXX_": b"\0OWNCXXL_", b"\0CXXABI_": b"\0OWNABI_", b"\0ZLIB_": b"\0OWNZ_"}
COMPILED_IN = ["nlohmann_json", "cuda-cudart-static_linux-64", "cuda-cccl_linux-64"]
CUDA_12_PACKAGES = {
    "nvidia-cublas~=13.0": "nvidia-cublas-cu12~=12.6",
    "nvidia-cuda-nvrtc~=13.0": "nvidia-cuda-nvrtc-cu12~=12.6",
    "nvidia-cudnn-cu13~=9.12": "nvidia-cudnn-cu12>=9.5,<9.11",  # Later ones lack Pascal and Volta.
    "nvidia-nccl-cu13~=2.27": "nvidia-nccl-cu12~=2.21",
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(library: Path) -> list[str]:
    return output_of("patchelf", "--print-needed", library).split()


def dependencies(own: list[Path], toolchain: Path) -> dict[str, Path]:
    """Maps each name that our libraries need from the toolchain, directly or not, to its file."""
    found: dict[str, Path] = {}
    waiting = list(own)
    while waiting:
        for name in needed_by(waiting.pop()):
            if name not in found and not FROM_THE_SYSTEM.match(name) and all(name != file.name for file in own):
                found[name] = (toolchain / "lib" / name).resolve(strict=True)
                waiting.append(found[name])
    return found


def symbols_of(library: Path, *options: str) -> set[str]:
    lines = output_of("x86_64-conda-linux-gnu-nm", "--dynamic", "--portability", *options, library).splitlines()
    return {name.partition("@")[0] for name, kind, *_ in map(str.split, lines) if kind != "A"}


def rename_versions(library: Path) -> None:
    """The new names are as long as the old. The loader only compares their hashes with each other, so those stay."""
    with library.open("r+b") as file:
        section = ELFFile(file).get_section_by_name(".dynstr")
        strings = section.data()
        for old, new in PRIVATE_VERSIONS.items():
            strings = strings.replace(old, new)
        file.seek(section["sh_offset"])
        file.write(strings)


def make_private(own: list[Path], needed: dict[str, Path], folder: Path) -> None:
    """Copies the needed libraries into a folder, and gives them and their symbols private names, there and in `own`."""
    folder.mkdir()
    copies = {file: Path(shutil.copy(file, folder / (PREFIX + file.name))) for file in set(needed.values())}
    libraries = [*own, *copies.values()]
    private = set[str]().union(*(symbols_of(library, "--defined-only") for library in libraries))
    private = {name for name in private if not name.startswith("PyInit_")}
    renames = folder / "renames.txt"
    for library in libraries:
        library.chmod(0o755)
        output_of("x86_64-conda-linux-gnu-strip", "--strip-unneeded", library)
        rename_versions(library)
        renames.write_text("".join(f"{name} {PREFIX}{name}\n" for name in sorted(symbols_of(library) & private)))
        output_of("patchelf", "--rename-dynamic-symbols", renames, library)
        edits = ["--set-rpath", "$ORIGIN"] + ([] if library in own else ["--set-soname", library.name])
        for name in needed.keys() & set(needed_by(library)):
            edits += ["--replace-needed", name, copies[needed[name]].name]
        output_of("patchelf", *edits, library)


def add_licences(bundled: set[Path], toolchain: Path, folder: Path) -> None:
    """Copies the licences of the packages that we bundle or compile in, and lists where their sources are."""
    lines = ["This wheel holds code of these packages. The folder of each has its licence.", ""]
    for record in sorted((toolchain / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        owned = bundled & {toolchain / file for file in package["files"]}
        if not owned and package["name"] not in COMPILED_IN:
            continue
        bundled = bundled - owned
        texts = Path(package["extracted_package_dir"]) / "info/licenses"
        in_prefix = [toolchain / file for file in package["files"] if file.startswith("share/licenses/")]
        (folder / package["name"]).mkdir(parents=True)
        for text in [*in_prefix, *filter(Path.is_file, texts.rglob("*"))]:
            shutil.copy(text, folder / package["name"] / "-".join(text.parts[-2:]).removeprefix("licenses-"))
        if not any((folder / package["name"]).iterdir()):
            sys.exit(f"repair_wheel: the package {package['name']} has no licence file")
        lines.append(
            f"{package['name']} {package['version']} ({package['license']}), "
            f"recipe and source: https://anaconda.org/conda-forge/{package['name']}"
        )
    if bundled:
        sys.exit(f"repair_wheel: no package of the toolchain owns {sorted(map(str, bundled))}")
    nanobind = importlib.metadata.distribution("nanobind")
    for file in nanobind.files or []:
        if file.name.startswith("LICENSE"):
            (folder / "nanobind").mkdir(exist_ok=True)
            shutil.copy(file.locate(), folder / "nanobind" / f"{file.parent.name}-{file.name}")
    lines.append(f"nanobind {nanobind.version} (BSD-3-Clause), source: https://github.com/wjakob/nanobind")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def match_requirements(metadata: Path, cuda: str) -> None:
    """Makes the extra `gpu` bring the libraries for the CUDA that the wheel was built with."""
    text = metadata.read_text()
    if cuda == "none":
        text = re.sub(r"(?m)^(Provides-Extra: gpu|Requires-Dist: nvidia-.*)\n", "", text)
    elif cuda == "12":
        for old, new in CUDA_12_PACKAGES.items():
            if old not in text:
                sys.exit(f"repair_wheel: pyproject.toml no longer asks for {old}; update CUDA_12_PACKAGES")
            text = text.replace(f"Requires-Dist: {old}", f"Requires-Dist: {new}")
    metadata.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--toolchain", type=Path, required=True)
    parser.add_argument("--cuda", choices=["13", "12", "none"], required=True)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    toolchain = args.toolchain.resolve()

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        output_of("wheel", "unpack", "--dest", scratch, args.wheel)
        (tree,) = scratch.iterdir()
        (info,) = tree.glob("*.dist-info")
        own = sorted(tree.glob("caffe/*.so*"))
        needed = dependencies(own, toolchain)
        make_private(own, needed, scratch / "private")
        add_licences(set(needed.values()), toolchain, info / "licenses/bundled")
        match_requirements(info / "METADATA", args.cuda)
        output_of("wheel", "pack", "--dest-dir", scratch, tree)
        subprocess.run(
            ["auditwheel", "repair", "--plat", PLATFORM, "--only-plat", "-w", scratch / "done", *scratch.glob("*.whl")],
            env=os.environ | {"LD_LIBRARY_PATH": str(scratch / "private")},
            check=True,
        )
        (wheel,) = (scratch / "done").iterdir()
        if (size := wheel.stat().st_size) > LARGEST_WHEEL:
            sys.exit(f"repair_wheel: {wheel.name} has {size} bytes, which is more than PyPI takes")
        args.output.mkdir(parents=True, exist_ok=True)
        print(f"Wrote {shutil.move(wheel, args.output / wheel.name)}, of {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
