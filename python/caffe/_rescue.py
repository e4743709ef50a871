"""Takes a snapshot of each solver that has trained, when a signal or an uncaught exception ends the script."""

import atexit
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable
from typing import NoReturn

_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_savers: set[weakref.WeakMethod[Callable[[], None]]] = set()


def protect(save: Callable[[], None]) -> None:
    """Has the method `save` called before such an end, for as long as its object lives.

    The signals raise SystemExit from now on, unless the script handles or ignores them.
    """
    _savers.add(weakref.WeakMethod(save, _savers.discard))
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _exit_on_signal)


def _save_all() -> None:
    for saver in list(_savers):
        if save := saver():
            save()


def _exit_on_signal(number: int, _: object) -> NoReturn:
    _save_all()  # The exception may destroy a solver on its way up.
    raise SystemExit(128 + number)


@atexit.register
def _save_after_exception() -> None:
    # Test runners and shells also record exceptions here, but only an uncaught one has reached the outermost frame.
    traceback = getattr(sys, "last_traceback", None)
    if traceback is not None and traceback.tb_frame.f_back is None and not hasattr(sys, "ps1"):
        _save_all()


def _forget_in_child() -> None:
    _savers.clear()
    for number in _SIGNALS:
        if signal.getsignal(number) is _exit_on_signal:
            signal.signal(number, signal.SIG_DFL)


os.register_at_fork(after_in_child=_forget_in_child)
