"""Helpers for the names of blobs, layers and tensors."""

from collections.abc import Iterable


def quoted(names: Iterable[str], limit: int = 6) -> str:
    """Lists names for a message. Names beyond the limit are only counted."""
    names = [f'"{name}"' for name in names]
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def unique(name: str, taken: set[str]) -> str:
    """Returns `name`, with a number appended if it is taken, and adds the result to `taken`."""
    candidate, number = name, 1
    while not candidate or candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate
