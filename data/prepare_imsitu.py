#!/usr/bin/env python3
"""Converts imSitu's JSON annotations into the files of MILFrameLoss, MultiLabelImageData and caffe.situation.

The first file is the training set: a role's values are the nouns that fill it there. In any file, another noun becomes
"unknown". Writes structure.tab, values.tab, nouns.tab, a list NAME.tab for each NAME.json, and with --space, words.tab.

imSitu is by Mark Yatskar, Luke Zettlemoyer and Ali Farhadi (Situation Recognition, CVPR 2016):
https://github.com/my89/imSitu
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from data_files import ROOT, DataError
from frame_files import UNKNOWN_VALUE, Row, Structure, write_table

RESERVED_NAMES = {"structure", "values", "nouns", "words"}


@dataclass
class Annotation:
    image: str
    verb: str
    frames: list[dict[str, str]]


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())  # Which finds the encoding by itself.
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not JSON: {error}") from error
    if not isinstance(content, dict) or not content:
        raise DataError(f"{path} has to hold an object with at least one entry")
    return content


def is_field(text: object, *, spaces: bool) -> bool:
    """Whether a line of tab-separated fields can carry it."""
    return isinstance(text, str) and text.isprintable() and text == text.strip() and (spaces or len(text.split()) == 1)


def read_annotations(path: Path) -> list[Annotation]:
    annotations = []
    for image, entry in read_json(path).items():
        place = f"{path}, image {image!r}"
        frames = entry.get("frames") if isinstance(entry, dict) else None
        if not isinstance(frames, list) or not frames or not all(isinstance(frame, dict) for frame in frames):
            raise DataError(f'{place}: expected a "verb", and "frames" that map its roles to nouns')
        for name in [entry.get("verb"), *(role for frame in frames for role in frame)]:
            if not is_field(name, spaces=False):
                raise DataError(f"{place}: {name!r} cannot be a verb or a role; use one word")
        for name in [image or None, *(noun for frame in frames for noun in frame.values())]:
            if not is_field(name, spaces=True):
                raise DataError(f"{place}: {name!r} cannot be a name or a noun; use plain text on one line")
        annotations.append(Annotation(image, entry["verb"], frames))
    return annotations


def read_words(path: Path) -> list[Row]:
    """The first gloss of each noun."""
    try:
        glosses = {noun: entry["gloss"][0] for noun, entry in read_json(path)["nouns"].items()}
        return [(noun, " ".join(gloss.split())) for noun, gloss in glosses.items() if gloss.strip()]
    except (AttributeError, LookupError, TypeError) as error:
        raise DataError(f'{path} lacks "nouns" that each have a "gloss"; give imsitu_space.json') from error


def build_structure(training: list[Annotation]) -> Structure:
    """Verbs and roles are in alphabetical order, and each role's nouns run from the commonest down."""
    counts: dict[str, dict[str, Counter[str]]] = {}
    for annotation in training:
        roles = counts.setdefault(annotation.verb, defaultdict(Counter))
        for frame in annotation.frames:
            for role, noun in frame.items():
                roles[role][noun] += 1
    return Structure(
        {
            verb: {role: [noun for noun, _ in nouns.most_common()] for role, nouns in sorted(roles.items())}
            for verb, roles in sorted(counts.items())
        }
    )


def list_rows(path: Path, annotations: list[Annotation], structure: Structure, references: int) -> list[Row]:
    """An image with too few frames repeats them."""
    rows: list[Row] = []
    for annotation in sorted(annotations, key=lambda annotation: annotation.verb):
        if annotation.verb not in structure.verbs:
            raise DataError(f"{path}, image {annotation.image!r}: no training image is of {annotation.verb!r}")
        frames = islice(cycle(annotation.frames), references)
        labels = [label for frame in frames for label in structure.labels(annotation.verb, frame)]
        rows.append([annotation.image, *labels])
    return rows


def prepare(files: list[Path], space: Path | None, output: Path) -> None:
    names = [file.stem for file in files]
    for name in names:
        if name in RESERVED_NAMES or names.count(name) > 1:
            raise DataError(f"two files would be written to {output / name}.tab; rename {name}.json")
    splits = {file: read_annotations(file) for file in files}
    structure = build_structure(splits[files[0]])
    references = max(len(annotation.frames) for split in splits.values() for annotation in split)
    lists = {file.stem: list_rows(file, split, structure, references) for file, split in splits.items()}
    words = read_words(space) if space else None

    output.mkdir(parents=True, exist_ok=True)  # Only now: a bad file changes nothing.
    structure.write(output)
    if words is not None:
        write_table(output / "words.tab", words)
    for name, rows in lists.items():
        write_table(output / f"{name}.tab", rows)
        unknown = sum(row.count(UNKNOWN_VALUE) for row in rows)
        print(f"Wrote {len(rows)} images to {output / name}.tab, with {unknown} unknown values")
    print(
        f"The net needs {len(structure.verbs)} verb scores and {structure.count_values()} role scores, "
        f"references: {references} and maxlabels: {structure.max_labels}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annotations", nargs="+", type=Path, help="train.json, then such files as dev.json")
    parser.add_argument("--space", type=Path, help="imsitu_space.json, for the nouns' words")
    parser.add_argument("--output", type=Path, default=ROOT / "data/imsitu", help="where to write (%(default)s)")
    args = parser.parse_args()
    try:
        prepare(args.annotations, args.space, args.output)
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
