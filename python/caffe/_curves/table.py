"""Writes curves as CSV, with a row for each iteration that was logged, and a column for each quantity."""

import csv
import io
from collections.abc import Mapping

from .._output import as_cell, printable
from .log import LEARNING_RATE, LOSS, SECONDS, Run


def to_csv(runs: Mapping[str, Run]) -> bytes:
    """Returns the table. With several runs, the first column names each row's log."""
    logged = dict.fromkeys(quantity for run in runs.values() for quantity in run.curves)
    quantities = [own for own in (SECONDS, LEARNING_RATE, LOSS) if own in logged] + [
        each for each in logged if each.net
    ]
    skipped = 1 if len(runs) == 1 else 0
    text = io.StringIO()
    # An output's name follows "train" or "test", so it cannot start a formula. Quotes keep it within one cell, whatever
    # separator a spreadsheet assumes.
    header = ["log", "iteration", *(printable(str(quantity)) for quantity in quantities)]
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(header[skipped:])
    rows = csv.writer(text, lineterminator="\n")
    for log, run in runs.items():
        curves = [run.curves.get(quantity, {}) for quantity in quantities]
        for iteration in sorted({at for curve in curves for at in curve}):
            rows.writerow([as_cell(log), iteration, *(curve.get(iteration, "") for curve in curves)][skipped:])
    return text.getvalue().encode()
