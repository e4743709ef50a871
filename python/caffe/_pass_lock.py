"""The lock that keeps the passes of several threads from interleaving."""

import os
import threading
import weakref

from .error import Error


class PassLock:
    """A reentrant lock. In a forked child, one that another thread was holding raises an error instead of hanging."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_lost = False
        _locks.add(self)

    def __enter__(self) -> None:
        if self._is_lost:
            raise Error("this process was forked while another thread was using the net; build a new net here")
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def note_fork(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._is_lost = True


_locks: weakref.WeakSet[PassLock] = weakref.WeakSet()


def _after_fork() -> None:
    for lock in _locks:
        lock.note_fork()


os.register_at_fork(after_in_child=_after_fork)
