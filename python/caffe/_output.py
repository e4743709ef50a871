"""Helpers for the tools that write images and models."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ._types import FilePath, as_path
from .error import Error


def refuse_overwriting(output: FilePath, *sources: FilePath) -> None:
    target = Path(as_path(output))
    for source in map(as_path, sources):
        if target.exists() and Path(source).exists() and target.samefile(source):
            raise Error(f'the output "{target}" would replace the input "{source}"; choose another name')


@contextlib.contextmanager
def filling_placeholder(output: FilePath) -> Iterator[None]:
    """An atomic write replaces a file. If that was empty, as tempfile's are, this fills it too for its holder."""
    path = Path(as_path(output))
    if not (path.is_file() and path.stat().st_size == 0 and os.access(path, os.W_OK)):
        yield
        return
    with path.open("r+b") as placeholder:
        yield
        with path.open("rb") as written:
            shutil.copyfileobj(written, placeholder)


def format_of(output: FilePath) -> str:
    """Returns the file's extension, in lower case and without its dot."""
    path = Path(as_path(output))
    if not path.suffix:
        raise Error(f'the output "{path}" names no format; end it in .png, .svg or .pdf')
    return path.suffix[1:].lower()


def printable(text: str) -> str:
    """Escapes the characters that an image cannot show or XML cannot hold."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def as_cell(name: str) -> str:
    """Escapes a name that a spreadsheet would take for a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
