"""Writes the text files of a situation data set. docs/situation.md describes them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from data_files import replacing

NO_NOUN = ""
PADDING = -1
UNKNOWN_VALUE = -2
UNSEEN_VALUE = -3

Row = Sequence[str | int]


class Structure:
    """Numbers verbs, their roles, and each role's nouns, in the order given."""

    def __init__(self, verbs: Mapping[str, Mapping[str, Iterable[str]]]) -> None:
        self.verbs = {verb: index for index, verb in enumerate(verbs)}
        self.values = {
            verb: {role: {noun: value for value, noun in enumerate(nouns)} for role, nouns in roles.items()}
            for verb, roles in verbs.items()
        }
        self.max_labels = 1 + max(len(roles) for roles in verbs.values())

    def labels(self, verb: str, frames: Sequence[Mapping[str, str]]) -> list[int]:
        """Numbers an image's frames. No prediction can match a noun that is not among its role's values, nor a role
        that the frame leaves out. A role that every frame leaves out is unknown, and is not scored.
        """
        roles, labels = self.values[verb], []
        absent = {role: UNSEEN_VALUE if any(role in frame for frame in frames) else UNKNOWN_VALUE for role in roles}
        for frame in frames:
            values = [
                nouns.get(frame[role], UNSEEN_VALUE) if role in frame else absent[role] for role, nouns in roles.items()
            ]
            labels += [self.verbs[verb], *values, *[PADDING] * (self.max_labels - 1 - len(values))]
        return labels

    def count_values(self) -> int:
        return sum(len(values) for roles in self.values.values() for values in roles.values())

    def tables(self) -> dict[str, list[Row]]:
        """Returns structure.tab for the loss layer, and values.tab and nouns.tab for caffe.situation."""
        nouns = sorted({noun for roles in self.values.values() for values in roles.values() for noun in values})
        numbers = {noun: number for number, noun in enumerate(noun for noun in nouns if noun != NO_NOUN)}
        structure_rows: list[Row] = []
        value_rows: list[Row] = []
        for verb, index in self.verbs.items():
            row: list[str | int] = [verb, index, len(self.values[verb])]
            for slot, (role, values) in enumerate(self.values[verb].items()):
                row += [role, slot, len(values)]
                pairs = [number for noun, value in values.items() for number in (numbers.get(noun, -1), value)]
                value_rows.append([index, slot, len(values), *pairs])
            structure_rows.append(row)
        noun_rows: list[Row] = [(number, noun) for noun, number in numbers.items()]
        return {"structure.tab": structure_rows, "values.tab": value_rows, "nouns.tab": noun_rows}


def as_text(rows: Iterable[Row]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())
