"""Checks for the packages that only some tools need. pip installs most of them, and `make` does not."""

import importlib
import sys


def require(module: str, job: str) -> None:
    """If the module is missing, raises an ImportError that says what to install."""
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{job} needs the package {module} ({error}); run `{sys.executable} -m pip install {module}`", name=module
        ) from None
