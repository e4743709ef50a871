"""The command `caffe classify`."""

import csv
import io
import json
import os
import sys
from pathlib import Path

from . import _native
from ._flags import choose_device, colour_options, positive_integer
from ._images import images_below
from ._model import Model
from ._output import as_cell, refuse_overwriting
from .error import Error
from .image_classifier import ImageClassifier


def _find(operands: list[str]) -> list[Path]:
    files = []
    for path in map(Path, operands):
        path.stat()
        if not (found := images_below(path) if path.is_dir() else [path]):
            raise Error(f"{path}: this folder has no image")
        files += found
    return files


def run(flags: dict[str, str], operands: list[str]) -> None:
    files, top, table = _find(operands), positive_integer(flags, "top", 5), flags.get("csv")
    if table and table != "-":
        own = vars(Model.find(flags["model"], flags.get("weights"))).values()
        refuse_overwriting(table, *filter(None, [*own, flags.get("labels")]), *files)
        if Path(table).suffix.lower() not in (".csv", ".txt", ""):
            raise Error(f'--csv is "{table}"; name a .csv file to write, or - for the standard output')
    choose_device(flags)
    classifier = ImageClassifier(
        flags["model"],
        flags.get("weights"),
        labels=flags.get("labels"),
        batch_size=positive_integer(flags, "batch_size", 32),
        precision=flags.get("precision", "fp32").lower(),
        **colour_options(flags),
    )
    text = io.StringIO()
    rows = csv.writer(sys.stdout if table == "-" else text, lineterminator="\n")
    if table:
        rows.writerow(["file", "class", "score"])
    bar = _native.ProgressBar("Classifying", len(files))
    for done, (file, predictions) in enumerate(zip(files, classifier.predict_each(files, top), strict=True), 1):
        name = os.fsencode(file).decode(errors="replace")
        _native.clear_status_line()
        for found in predictions:
            if table:
                rows.writerow([as_cell(name), as_cell(found.name), f"{found.score:.6g}"])
            else:
                print(json.dumps({"file": name, "class": found.name, "score": float(f"{found.score:.6g}")}))
        bar.update(done)
    if table and table != "-":
        _native.write_file(table, text.getvalue().encode())
