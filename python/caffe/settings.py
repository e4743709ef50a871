"""The settings that apply to every thread of the process: the device, the plugins, the seed and the log."""

import operator
from typing import SupportsIndex

from . import _native
from ._types import FilePath, as_integer, as_path

_LOG_LEVELS = ("info", "warning", "error", "fatal")


def set_mode_cpu() -> None:
    """Runs every later pass, of any net, on the CPU. This is the default."""
    _native.set_mode_cpu()


def set_mode_gpu() -> None:
    """Runs every later pass, of any net, on the GPU. If no GPU is usable, raises an Error that says why."""
    _native.set_mode_gpu()


def set_device(device_id: SupportsIndex) -> None:
    """Chooses the GPU that `set_mode_gpu` uses. Call it before a net first runs."""
    _native.set_device(as_integer("the device", device_id, bits=32))


def load_plugin(file: FilePath) -> None:
    """Adds the layer types of a shared library that was built against this version, as `--plugin` does."""
    _native.load_plugin(as_path(file))


def set_threads(threads: SupportsIndex) -> None:
    """Sets how many threads compute on the CPU. 0 restores the default, which is one for each usable core."""
    _native.set_threads(as_integer("the number of threads", threads, bits=32))


def set_gpu_options(
    *,
    memory_limit: SupportsIndex | str | None = None,
    workspace_limit: SupportsIndex | str | None = None,
    deterministic: bool = False,
    synchronize: bool = False,
) -> None:
    """Does what the tools' flags of the same names do, for the nets that have not run yet.

    A limit is a number of bytes, or a string such as "4GB".
    """
    limits = _as_bytes("memory_limit", memory_limit), _as_bytes("workspace_limit", workspace_limit)
    _native.set_gpu_options(*limits, bool(deterministic), bool(synchronize))


def _as_bytes(name: str, amount: SupportsIndex | str | None) -> int | None:
    if amount is None:
        return None
    count = _native.parse_byte_size(amount) if isinstance(amount, str) else as_integer(name, amount)
    if count < 0:
        raise ValueError(f"{name} is {count}; use 0 or more")
    return count


def set_random_seed(seed: SupportsIndex) -> None:
    """Makes the nets built from now on repeatable: their initial weights, dropout and order of data."""
    _native.set_random_seed(operator.index(seed) % 2**64)


def set_log_level(level: SupportsIndex | str) -> None:
    """Sets the lowest severity that is logged: "info" (0), "warning" (1), "error" (2) or "fatal" (3).

    Loading a net is quiet by default. Setting the level to "info" logs that too.
    """
    if isinstance(level, str):
        number = _LOG_LEVELS.index(level.lower()) if level.lower() in _LOG_LEVELS else -1
    else:
        number = as_integer("the log level", level)
    if not 0 <= number < len(_LOG_LEVELS):
        raise ValueError(f"the log level is {level!r}; use 0 to 3, or one of {', '.join(_LOG_LEVELS)}")
    _native.set_log_level(number)


def init_log(level: SupportsIndex = 0, stderr: bool = True) -> None:
    """Does `set_log_level` under Caffe's name for it. If `stderr` is false, only errors are logged."""
    set_log_level(level if stderr else max(operator.index(level), _LOG_LEVELS.index("error")))


def log(message: object) -> None:
    """Adds a line to the log, at the level "info"."""
    _native.log(str(message))
