"""Reads the log of a training run by Demitasse, by Caffe or one of its forks, or by Darknet."""

import codecs
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ..error import Error

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)"
_PREFIX = re.compile(r"[IWEF](?:\d{4})?(\d\d)(\d\d) (\d\d):(\d\d):(\d\d(?:\.\d+)?) +\w+ [^ \]]+\] ")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ITERATION = re.compile(r"Iteration (\d+)(?: \(.*?\))?, (.*)")
_SETTING = re.compile(rf"(loss|lr) = ({_NUMBER})", re.IGNORECASE)
_TESTING = re.compile(r"Testing net(?: \(#(\d+)\))?")
_OUTPUT = re.compile(rf"(Train|Test) net output #\d+: (.*) = ({_NUMBER})( \(\* .* loss\))?$", re.IGNORECASE)
_DARKNET = re.compile(
    rf"(\d+)(?:, [\d.]+)?: ({_NUMBER}), ({_NUMBER}) avg(?: loss)?, ({_NUMBER}) rate, ({_NUMBER}) seconds"
)
_DARKNET_SCORE = re.compile(rf"(?:mean average precision \((mAP@[\d.]+)\)|accuracy (top\d+)) = ({_NUMBER})")


class Quantity(NamedTuple):
    """Something that a log reports as training goes on.

    The solver's own quantities are "seconds", "rate" and "loss", and their `net` is empty. For a net's output, `net`
    is "train", "test", "test 1" and so on.
    """

    net: str
    name: str
    element: int = 0  # An output that has several values is logged once for each.

    def __str__(self) -> str:
        return " ".join(filter(None, [self.net, self.name])) + (f" [{self.element}]" if self.element else "")


SECONDS, LEARNING_RATE, LOSS = (Quantity("", name) for name in ("seconds", "rate", "loss"))


@dataclass
class Run:
    curves: dict[Quantity, dict[int, float]] = field(default_factory=dict)  # Each curve maps iterations to values.
    losses: set[Quantity] = field(default_factory=lambda: {LOSS})  # These quantities have a loss weight.


class _Reader:
    def __init__(self) -> None:
        self.run = Run()
        self.iteration: int | None = None
        self.test_net = "test"
        self.elements: Counter[tuple[str, str]] = Counter()
        self.time: datetime | None = None
        self.seconds: float | None = None

    def read(self, line: str) -> None:
        if prefix := _PREFIX.search(line):
            line = line[prefix.end() :]
        line = line.strip()
        if line.startswith("Solving") and prefix:
            self.time = None  # The time between two runs in one log does not count.
            self.advance_clock(prefix)
        elif match := _OUTPUT.search(line):
            self.add_output(match[1].lower(), match[2], float(match[3]), is_loss=bool(match[4]))
        elif match := _ITERATION.search(line):
            self.advance_clock(prefix)
            self.start_iteration(int(match[1]))
            if setting := _SETTING.match(match[2]):
                self.add(LEARNING_RATE if setting[1] == "lr" else LOSS, float(setting[2]))
            elif testing := _TESTING.match(match[2]):
                self.test_net = f"test {testing[1]}" if int(testing[1] or 0) else "test"
        elif match := _DARKNET.match(line):
            self.seconds = (self.seconds or 0) + float(match[5])
            self.start_iteration(int(match[1]))
            self.add(LOSS, float(match[2]))
            self.add(LEARNING_RATE, float(match[4]))
        elif match := _DARKNET_SCORE.match(line):
            self.add(Quantity("test", match[1] or match[2]), float(match[3]))

    def advance_clock(self, prefix: re.Match[str] | None) -> None:
        """Adds the time since the previous line.

        Caffe's timestamps have no year. They are read as dates of a leap year, so that all are valid, but 29 February
        counts only if a line has that date.
        """
        if not prefix:
            return
        month, day, hour, minute = map(int, prefix.groups()[:4])
        try:
            now = datetime(2000, month, day, hour, minute) + timedelta(seconds=float(prefix[5]))
        except ValueError:
            return
        before, self.time = self.time or now, now
        passed = now - before + timedelta(days=366 if (before.month, now.month) == (12, 1) else 0)
        if before < datetime(2000, 2, 29) and now >= datetime(2000, 3, 1):
            passed -= timedelta(days=1)
        self.seconds = round((self.seconds or 0) + max(passed.total_seconds(), 0), 6)

    def start_iteration(self, iteration: int) -> None:
        # If training has resumed from an earlier snapshot, the values after that snapshot no longer apply.
        if self.iteration is not None and iteration < self.iteration:
            for quantity, values in self.run.curves.items():
                self.run.curves[quantity] = {at: value for at, value in values.items() if at <= iteration}
        self.iteration = iteration
        self.elements.clear()
        if self.seconds is not None:
            self.add(SECONDS, self.seconds)

    def add_output(self, phase: str, name: str, value: float, is_loss: bool) -> None:
        net = self.test_net if phase == "test" else phase
        quantity = Quantity(net, name, self.elements[net, name])
        self.elements[net, name] += 1
        self.add(quantity, value)
        if is_loss:
            self.run.losses.add(quantity)

    def add(self, quantity: Quantity, value: float) -> None:
        if self.iteration is not None:
            self.run.curves.setdefault(quantity, {})[self.iteration] = value


def _lines(file: str) -> Iterator[str]:
    """Yields the lines without colour codes. The file may be gzipped, or in UTF-16 as PowerShell saves it."""
    with Path(file).open("rb") as stored:
        raw = gzip.GzipFile(fileobj=stored) if stored.peek(2).startswith(b"\x1f\x8b") else stored
        is_utf16 = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(raw, "utf-16" if is_utf16 else "utf-8-sig", "replace") as text:
            for line in text:
                yield _COLOUR.sub("", line)


def read_log(file: str) -> Run:
    reader = _Reader()
    try:
        for line in _lines(file):
            reader.read(line)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Error(f"{file}: it cannot be unpacked: {error}", file) from None
    if not reader.run.curves.keys() - {SECONDS}:
        raise Error(
            f'{file}: it has no line like "Iteration 100, loss = 0.7"; see that the solver has `display`, and that the '
            "file holds standard error, as in `caffe train ... 2> train.log`",
            file,
        )
    return reader.run
