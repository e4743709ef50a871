#!/usr/bin/env python3
"""Converts imSitu's JSON annotations into a folder that `caffe train`, `caffe test` and `caffe situate` take.

The first file is the training set: a role's values are the nouns that fill it there. The nets are tested on the second.
Writes structure.tab, values.tab, nouns.tab and a list NAME.tab for each NAME.json. --space adds words.tab and
sentences.tab. --backbone adds train_test.prototxt, deploy.prototxt and solver.prototxt.

imSitu is by Mark Yatskar, Luke Zettlemoyer and Ali Farhadi (Situation Recognition, CVPR 2016):
https://github.com/my89/imSitu
"""

import argparse
import json
import math
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from data_files import ROOT, DataError
from frame_files import UNSEEN_VALUE, Row, Structure, as_text, write_text

RESERVED_NAMES = {"structure", "values", "nouns", "words", "sentences"}
NET_DEFAULTS = {"batch_size": 64, "epochs": 20, "learning_rate": 1e-4}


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


def read_space(path: Path) -> dict[str, list[Row]]:
    """Returns the first gloss of each noun, and the sentence of each verb."""
    space = read_json(path)
    try:
        tables = {
            "words.tab": {noun: entry["gloss"][0] for noun, entry in space["nouns"].items()},
            "sentences.tab": {verb: entry.get("abstract", "") for verb, entry in space.get("verbs", {}).items()},
        }
        return {
            name: [(key, " ".join(text.split())) for key, text in table.items() if text.strip()]
            for name, table in tables.items()
        }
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
        roles = {role for frame in annotation.frames for role in frame}
        if strange := sorted(roles - structure.values[annotation.verb].keys()):
            raise DataError(
                f"{path}, image {annotation.image!r}: no training image of its verb has the role {strange[0]!r}"
            )
        frames = list(islice(cycle(annotation.frames), references))
        rows.append([annotation.image, *structure.labels(annotation.verb, frames)])
    return rows


def make_nets(
    args: argparse.Namespace, structure: Structure, references: int, lists: dict[str, list[Row]]
) -> tuple[dict[str, str], str]:
    """Returns the text of the nets and the solver, and a sentence about them."""
    sys.path.append(str(ROOT / "build/python"))
    from caffe import Error
    from situation_nets import DataSet, Recipe, SituationNets

    for name, rows in list(lists.items())[:2]:
        if missing := [row[0] for row in rows if not (args.images / str(row[0])).is_file()]:
            raise DataError(f"{args.images} lacks {len(missing)} of the images of {name}, such as {missing[0]!r}")
    if args.backbone.suffix == ".cfg":
        raise DataError(f"{args.backbone} is Darknet's; make a prototxt and weights of it with `caffe convert`")
    data = DataSet(
        args.output.absolute(),
        structure,
        references,
        {name: len(rows) for name, rows in lists.items()},
        args.images.absolute(),
        args.boxes and args.boxes.resolve(strict=True),
        args.boxes_per_image or 1,
    )
    settings: dict[str, Any] = {name: getattr(args, name) or default for name, default in NET_DEFAULTS.items()}
    weights = args.weights and args.weights.resolve(strict=True)
    try:
        nets = SituationNets(
            data, Recipe(args.backbone, args.features, weights, args.size, args.mean, args.scale, **settings)
        )
    except Error as error:
        raise DataError(error) from error
    return nets.files(), nets.describe()


def refuse_losses(folder: Path, files: dict[str, str]) -> None:
    """A net may have been edited, and weights mean nothing without the numbering that they were trained with."""
    has_weights = any(folder.glob("*.caffemodel*"))
    for name, text in files.items():
        is_precious = name.endswith(".prototxt") or (
            has_weights and name in ("structure.tab", "values.tab", "nouns.tab")
        )
        if is_precious and (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise DataError(f"{folder / name} would change; choose another --output, or add --overwrite")


def prepare(args: argparse.Namespace) -> None:
    names = [file.stem for file in args.annotations]
    for name in names:
        if name in RESERVED_NAMES or names.count(name) > 1:
            raise DataError(f"two files would be written to {args.output / name}.tab; rename {name}.json")
    splits = {file: read_annotations(file) for file in args.annotations}
    structure = build_structure(splits[args.annotations[0]])
    references = max(len(annotation.frames) for split in splits.values() for annotation in split)
    lists = {f"{file.stem}.tab": list_rows(file, split, structure, references) for file, split in splits.items()}
    tables = structure.tables() | lists | (read_space(args.space) if args.space else {})
    nets, description = make_nets(args, structure, references, lists) if args.backbone else ({}, "")
    files = {name: as_text(rows) for name, rows in tables.items()} | nets
    if not args.overwrite:
        refuse_losses(args.output, files)

    args.output.mkdir(parents=True, exist_ok=True)  # Only now: a bad file changes nothing.
    for name, text in files.items():
        write_text(args.output / name, text)
    for name, rows in lists.items():
        unseen = sum(row.count(UNSEEN_VALUE) for row in rows)
        print(f"Wrote {len(rows)} images to {args.output / name}, with {unseen} nouns that are new to their roles")
    if nets:
        print(f"{description}. To train: caffe train --solver {args.output / 'solver.prototxt'}")
    else:
        print(
            f"The net needs {len(structure.verbs)} verb scores and {structure.count_values()} role scores, "
            f"references: {references} and maxlabels: {structure.max_labels}. Add --backbone to have it written"
        )


def count(text: str) -> int:
    if not 0 < (value := int(text)) < 1 << 16:
        raise ValueError
    return value


def number(text: str) -> float:
    """Parses a number, or a quotient of two such as 1/255."""
    dividend, _, divisor = text.partition("/")
    if float(divisor or 1) == 0 or not math.isfinite(value := float(dividend) / float(divisor or 1)):
        raise ValueError
    return value


def positive_number(text: str) -> float:
    if (value := number(text)) <= 0:
        raise ValueError
    return value


def numbers(text: str) -> list[float]:
    return [number(item) for item in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annotations", nargs="+", type=Path, help="train.json, then such files as dev.json")
    parser.add_argument("--space", type=Path, help="imsitu_space.json, for the nouns' words and the verbs' sentences")
    parser.add_argument("--output", type=Path, default=ROOT / "data/imsitu", help="where to write (%(default)s)")
    parser.add_argument("--overwrite", action="store_true", help="replace nets that differ, or a trained numbering")
    group = parser.add_argument_group("nets")
    group.add_argument("--backbone", type=Path, help="the prototxt of an image classifier, to build the nets on")
    options = [
        group.add_argument("--images", type=Path, help="the folder of the images"),
        group.add_argument("--weights", type=Path, help="the backbone's weights, to start from"),
        group.add_argument("--features", help="the blob to build on (the last feature map before the classifier)"),
        group.add_argument("--boxes", type=Path, help="a folder with NAME.bb for each image, in the image's pixels"),
        group.add_argument("--boxes_per_image", type=count, help="how many of those boxes to use"),
        group.add_argument("--size", type=count, help="the height and width to stretch images to (the backbone's)"),
        group.add_argument("--mean", type=numbers, help="by channel, blue first (the backbone's, or 104,117,123)"),
        group.add_argument("--scale", type=positive_number, help="multiplies pixel - mean (the backbone's, or 1)"),
        *(
            group.add_argument(
                f"--{name}", type=count if isinstance(value, int) else positive_number, help=f"({value})"
            )
            for name, value in NET_DEFAULTS.items()
        ),
    ]
    args = parser.parse_args()
    given = [option.dest for option in options if getattr(args, option.dest) is not None]
    if given and not args.backbone:
        sys.exit(f"error: --{given[0]} is for the nets, which need a --backbone")
    if args.backbone and not args.images:
        sys.exit("error: the nets need --images, the folder of the images")
    if (args.boxes is None) != (args.boxes_per_image is None):
        sys.exit("error: give both --boxes and --boxes_per_image, or neither")
    return args


def main() -> None:
    try:
        prepare(parse_arguments())
    except ImportError as error:
        sys.exit(f"error: writing the nets needs the module caffe, from `make` or pip: {error}")
    except (DataError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
