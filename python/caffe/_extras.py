"""Checks for the optional packages that only some tools need."""

import importlib
import sys


def require(module: str, extra: str, job: str) -> None:
    """If the module is missing, raises an ImportError that says what to install. `extra` is from pyproject.toml."""
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{job} needs the package {module} ({error}); "
            f"run `{sys.executable} -m pip install {module}`, or install demitasse with its extra [{extra}]",
            name=module,
        ) from None
