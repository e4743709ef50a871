"""The meaning of the flags that several commands share."""

import contextlib
import math
from typing import Any

from .error import Error
from .settings import set_device, set_mode_gpu, set_threads


def split_list(text: str) -> list[str]:
    return [item for item in text.split(",") if item]


def parse_number(flag: str, text: str) -> float:
    """Parses a number, or a quotient of two such as 1/255."""
    dividend, slash, divisor = text.partition("/")
    with contextlib.suppress(ValueError, ZeroDivisionError):
        if math.isfinite(value := float(dividend) / (float(divisor) if slash else 1)):
            return value
    raise Error(f'--{flag} has "{text}"; use a number, such as 127.5 or 1/255')


def choose_device(flags: dict[str, str]) -> None:
    """Follows --gpu, --cpu and --threads. With neither of the first two, it takes GPU 0 if that is usable."""
    set_threads(int(flags.get("threads", 0)))
    gpu, wants_cpu = flags.get("gpu"), flags.get("cpu") == "true"
    if gpu and wants_cpu:
        raise Error("--cpu and --gpu contradict each other; give one of them")
    if gpu:
        if not gpu.isdecimal() or len(gpu) > 9:
            raise Error(f'--gpu is "{gpu}"; use one GPU\'s number, from 0, or --cpu for the CPU')
        set_device(int(gpu))
        set_mode_gpu()
    elif not wants_cpu:
        with contextlib.suppress(Error):
            set_mode_gpu()


def positive_integer(flags: dict[str, str], name: str, default: int) -> int:
    if (value := int(flags.get(name, default))) < 1:
        raise Error(f"--{name} is {value}; use 1 or more")
    return value


def colour_options(flags: dict[str, str]) -> dict[str, Any]:
    """Returns the values of --mean, --std, --scale and --rgb, by those names."""
    lists = {
        name: [parse_number(name, item) for item in flags[name].split(",")] for name in ("mean", "std") if name in flags
    }
    scale = parse_number("scale", flags["scale"]) if "scale" in flags else None
    return {"mean": None, "std": None, **lists, "scale": scale, "rgb": flags.get("rgb") == "true"}
