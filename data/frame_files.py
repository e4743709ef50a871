"""Writes the text files of a situation data set. docs/situation.md describes them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from data_files import replacing

NO_NOUN = ""
PADDING = -1
UNKNOWN_VALUE = -2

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

    def labels(self, verb: str, frame: Mapping[str, str]) -> list[int]:
        """A role that the frame leaves out, or fills with a noun that is not among its values, is unknown."""
        roles = self.values[verb].items()
        labels = [values.get(frame[role], UNKNOWN_VALUE) if role in frame else UNKNOWN_VALUE for role, values in roles]
        return [self.verbs[verb], *labels, *[PADDING] * (self.max_labels - 1 - len(labels))]

    def count_values(self) -> int:
        return sum(len(values) for roles in self.values.values() for values in roles.values())

    def write(self, folder: Path) -> None:
        """Writes structure.tab for the loss layer, and values.tab and nouns.tab for caffe.situation."""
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
        write_table(folder / "structure.tab", structure_rows)
        write_table(folder / "values.tab", value_rows)
        write_table(folder / "nouns.tab", [(number, noun) for noun, number in numbers.items()])


def write_table(path: Path, rows: Iterable[Row]) -> None:
    with replacing(path) as partial:
        partial.write_bytes("".join("\t".join(map(str, row)) + "\n" for row in rows).encode())
