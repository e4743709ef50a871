"""Curves as CSV: a row for each iteration that was logged, and a column for each quantity."""

import csv
import io
from collections.abc import Mapping

from .._output import printable
from .log import LOSS, RATE, SECONDS, Run


def _as_text(name: str) -> str:
    """A spreadsheet would take some starts for a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_csv(runs: Mapping[str, Run]) -> bytes:
    """With several runs, the first column names each row's log."""
    logged = dict.fromkeys(quantity for run in runs.values() for quantity in run.curves)
    quantities = [own for own in (SECONDS, RATE, LOSS) if own in logged] + [each for each in logged if each.net]
    skipped = 1 if len(runs) == 1 else 0
    text = io.StringIO()
    # A name follows "train" or "test", so it cannot start a cell. The quotes keep it in one, whatever the separator.
    header = ["log", "iteration", *(printable(str(quantity)) for quantity in quantities)]
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(header[skipped:])
    rows = csv.writer(text, lineterminator="\n")
    for log, run in runs.items():
        curves = [run.curves.get(quantity, {}) for quantity in quantities]
        for iteration in sorted({at for curve in curves for at in curve}):
            rows.writerow([_as_text(log), iteration, *(curve.get(iteration, "") for curve in curves)][skipped:])
    return text.getvalue().encode()
