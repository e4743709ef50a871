"""Turns the frames that MILFrameLoss decodes into verbs, roles and nouns."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .._types import AnyArray

_File = str | os.PathLike[str]
_NO_NOUN = -1
_WITHOUT_NAME = (-2, -3)  # A value that is unknown, and a noun that is not among the role's values.


@dataclass(frozen=True)
class Frame:
    """A verb, and a noun for each of its roles: "" where nothing fills the role, and None where that is unknown."""

    verb: str
    nouns: dict[str, str | None]
    score: float | None = None

    def __str__(self) -> str:
        roles = (f"{role}={'?' if noun is None else noun or '-'}" for role, noun in self.nouns.items())
        return f"{self.verb}({', '.join(roles)})"


@dataclass
class _Role:
    name: str
    size: int
    nouns: list[str]


class Vocabulary:
    """The names behind a model's numbers, from text files whose fields are separated by tabs or spaces.

    Args:
        structure: the loss layer's structure file.
        values: for each role, its verb's index, its own and its number of values, then pairs of a noun's number (-1
            for none) and that noun's value.
        nouns: lines of a noun's number and its name.
        words: optional lines of such a name, usually a WordNet synset, and the words to show in its place.
        sentences: optional lines of a verb and a sentence that has its roles in capitals.
    """

    def __init__(
        self, structure: _File, values: _File, nouns: _File, words: _File | None = None, sentences: _File | None = None
    ) -> None:
        self._sentences = _read_pairs(sentences) if sentences is not None else {}
        self._verbs = _read_structure(structure)
        shown = _read_pairs(words) if words is not None else {}
        names = {number: shown.get(name, name) for number, name in _read_pairs(nouns).items()} | {str(_NO_NOUN): ""}
        for place, line in _lines(values):
            with _errors_at(place):
                self._add_values([int(field) for field in line.split()], names)
        for verb, roles in self._verbs:
            for role in roles:
                if not role.nouns:
                    raise ValueError(f'{os.fspath(values)} has no line for the role "{role.name}" of "{verb}"')

    @property
    def verbs(self) -> list[str]:
        return [verb for verb, _ in self._verbs]

    def roles(self, verb: int) -> list[tuple[str, list[str]]]:
        """Returns the name of each of a verb's roles, with the noun of each value."""
        return [(role.name, role.nouns) for role in self._verbs[verb][1]]

    def sentence(self, frame: Frame) -> str | None:
        """Puts a frame's nouns into its verb's sentence, if it has one. An unfilled role stays, in brackets."""
        if frame.verb not in self._sentences:
            return None
        nouns = {role.upper(): noun or f"[{role}]" for role, noun in frame.nouns.items()}

        def fill(match: re.Match[str]) -> str:
            article, noun = match[1], nouns.get(match[2])
            if noun is None:
                return match[0]
            return f"{article}{'n' if noun.lstrip('[')[0] in 'aeiouAEIOU' else ''} {noun}" if article else noun

        return re.sub(r"\b(?:([Aa])n? )?([A-Z][A-Z0-9_]+)\b", fill, self._sentences[frame.verb])

    def frame(self, numbers: ArrayLike, score: float | None = None) -> Frame:
        """Names one frame, decoded or from the labels: a verb, a value for each of its roles, and any padding."""
        first, *values = np.ravel(numbers).tolist()
        verb, roles = self._verbs[_index(first, len(self._verbs), "the verb")]
        if len(values) < len(roles):
            raise ValueError(f'"{verb}" has {len(roles)} roles, but the frame has {len(values)} values')
        nouns: dict[str, str | None] = {}
        for role, value in zip(roles, values, strict=False):
            what = f'the value of the role "{role.name}" of "{verb}"'
            nouns[role.name] = None if value in _WITHOUT_NAME else role.nouns[_index(value, role.size, what)]
        return Frame(verb, nouns, score)

    def decode(self, frames: ArrayLike, scores: ArrayLike, top: int = 1) -> list[list[Frame]]:
        """Returns the `top` best frames of each image, given the loss layer's last two tops.

        If two verbs have equal scores, the later one comes first, as in StructureFrameAccuracy.
        """
        if top < 1:
            raise ValueError(f"top is {top}; use 1 or more")
        numbers, ranked, verbs = np.asarray(frames), np.asarray(scores), len(self._verbs)
        if ranked.shape[-1:] != (verbs,) or numbers.size % max(ranked.size, 1) != 0:
            raise ValueError(
                f"frames of shape {numbers.shape} and scores of shape {ranked.shape} do not suit {verbs} verbs; "
                "give the loss layer's last two tops, in that order"
            )
        ranked = ranked.reshape(-1, verbs)
        numbers = numbers.reshape(*ranked.shape, numbers.size // max(ranked.size, 1))
        best = rank_verbs(ranked)[:, :top]
        return [[self.frame(numbers[i, k], float(ranked[i, k])) for k in row] for i, row in enumerate(best)]

    def _add_values(self, numbers: list[int], names: dict[str, str]) -> None:
        verb_index, role_index, size, *pairs = numbers
        verb, roles = self._verbs[_index(verb_index, len(self._verbs), "the verb")]
        role = roles[_index(role_index, len(roles), f'the role of "{verb}"')]
        by_value = sorted(zip(pairs[1::2], pairs[::2], strict=False))
        if size != role.size or len(pairs) != 2 * size or [value for value, _ in by_value] != list(range(size)):
            raise ValueError(f'the role "{role.name}" of "{verb}" needs a noun for each of its {role.size} values')
        if unlisted := [noun for _, noun in by_value if str(noun) not in names]:
            raise ValueError(f"noun {unlisted[0]} is not in the list of nouns")
        role.nouns = [names[str(noun)] for _, noun in by_value]


def rank_verbs(scores: AnyArray) -> AnyArray:
    """Returns the verbs along the last axis, from the best down. Of two with equal scores, the later comes first."""
    return np.argsort(scores, axis=-1, kind="stable")[..., ::-1]


def _index(number: float, size: int, what: str) -> int:
    if not 0 <= number < size:
        raise ValueError(f"{what} is {number:.9g}, outside 0..{size - 1}")
    return int(number)


def _lines(file: _File) -> Iterator[tuple[str, str]]:
    """Yields each line that is not blank, as a pair of its FILE:LINE and its text."""
    content = Path(file).read_bytes()
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    for number, line in enumerate(content.decode(encoding, errors="replace").splitlines(), start=1):
        if line.strip():
            yield f"{os.fspath(file)}:{number}", line.strip()


@contextmanager
def _errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _read_pairs(file: _File) -> dict[str, str]:
    pairs = {}
    for place, line in _lines(file):
        key, *rest = line.split(maxsplit=1)
        if not rest:
            raise ValueError(f'{place}: "{key}" has no name after it')
        pairs[key] = rest[0]
    return pairs


def _read_structure(file: _File) -> list[tuple[str, list[_Role]]]:
    verbs: list[tuple[str, list[_Role]]] = []
    for place, line in _lines(file):
        fields = line.split()
        with _errors_at(place):
            if len(fields) < 3 or int(fields[1]) != len(verbs) or len(fields) != 3 + 3 * int(fields[2]):
                raise ValueError(f"expected verb {len(verbs)}, its index, its number of roles, and 3 fields for each")
            roles = [_Role(name, int(size), []) for name, size in zip(fields[3::3], fields[5::3], strict=True)]
        verbs.append((fields[0], roles))
    if not verbs:
        raise ValueError(f"{os.fspath(file)} lists no verb")
    return verbs
