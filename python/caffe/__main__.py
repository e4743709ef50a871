"""The `caffe` command that pip installs, also reached as `python -m caffe`."""

import os
import signal
import sys
from pathlib import Path

from . import _tools


def main() -> int:
    # Python installs handlers of its own for these signals, but the native commands expect the default ones.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _tools.main([os.fsencode(argument) for argument in sys.argv], sys.executable, Path(__file__).parents[1])


def darknet() -> int:
    """The `darknet` command, which is `caffe darknet`."""
    sys.argv.insert(1, "darknet")
    return main()


if __name__ == "__main__":
    sys.exit(main())
