"""A timer that includes the work queued on the GPU."""

import time

from . import _native


def _now() -> float:
    _native.synchronize()
    return time.perf_counter()


class Timer:
    """Measures from `start` to `stop`. Both methods wait for the work that is queued on the GPU."""

    def __init__(self) -> None:
        self._started: float | None = None
        self._seconds = 0.0

    def start(self) -> None:
        if self._started is None:
            self._started = _now()

    def stop(self) -> None:
        if self._started is not None:
            self._seconds = _now() - self._started
            self._started = None

    @property
    def ms(self) -> float:
        """The last interval, in milliseconds. Reading it stops the timer."""
        self.stop()
        return self._seconds * 1000
