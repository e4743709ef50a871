"""The command `caffe situate`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from .. import _native
from .._flags import choose_device, parse_number, split_list
from .._output import printable, refuse_overwriting
from ..error import Error
from .recognizer import Prediction, Recognizer, Situation
from .vocabulary import Vocabulary, rank_verbs


def _find_images(operands: Sequence[str], subset: str | None) -> tuple[list[Path], list[Path]]:
    """Returns the files, and the names that annotations and boxes know them by."""
    if subset is None:
        images = _native.find_images(operands)
        return images, [Path(image.name) for image in images]
    if len(operands) != 1 or not Path(operands[0]).is_dir():
        raise Error("with --subset, give the one folder that holds its images")
    try:
        annotations = json.loads(Path(subset).read_bytes())
    except (ValueError, RecursionError) as error:
        raise Error(f"{subset} is not JSON: {error}") from None
    if not isinstance(annotations, dict) or not annotations:
        raise Error(f"{subset} has to hold an object whose keys are the images' names, as imSitu's dev.json does")
    names = [Path(name) for name in annotations]
    return [operands[0] / name for name in names], names


def _with_progress(predictions: Iterable[Prediction], total: int) -> Iterator[Prediction]:
    progress = _native.ProgressBar("Situating", total)
    for done, prediction in enumerate(predictions, start=1):
        yield prediction
        progress.update(done)


def _as_text(image: Path, situations: Sequence[Situation]) -> str:
    lines = [f"{image}: {situations[0].sentence}" if situations[0].sentence else f"{image}:"]
    for each in situations:
        box = f"  in box {each.box_index}, {[round(edge) for edge in each.box]}" if each.box else ""
        lines.append(f"  {each.score:<9.3g}{each}{box}")
    return "\n".join(map(printable, lines))


def _as_json(image: Path, situations: Sequence[Situation]) -> str:
    frames = [{key: value for key, value in asdict(each).items() if value is not None} for each in situations]
    return json.dumps({"file": str(image), "frames": frames})


class _ImsituFile:
    """The input of imSitu's eval.py: for each image a line for every verb, the best first, with nouns as synsets."""

    def __init__(self, file: str, recognizer: Recognizer, names: Sequence[Path]) -> None:
        if len(set(names)) < len(names) or any(not str(name).isprintable() for name in names):
            raise Error("--imsitu needs every image to have a name of its own, without tabs or line breaks")
        model = recognizer.model
        vocabulary = Vocabulary(model.structure, model.values, model.nouns)
        spell = str.lower if model.is_published else str  # SituationCrf capitalises imSitu's roles.
        self._verbs = vocabulary.verbs
        self._pairs = [
            [[f"\t{spell(role)}\t{noun or 'null'}" for noun in nouns] for role, nouns in vocabulary.roles(verb)]
            for verb in range(len(self._verbs))
        ]
        self._file = _native.AtomicFile(file)

    def add(self, name: Path, prediction: Prediction) -> None:
        values, lines = prediction.frames[:, 1:].astype(int).tolist(), []
        for verb in rank_verbs(prediction.scores).tolist():
            pairs = "".join(map(list.__getitem__, self._pairs[verb], values[verb]))
            lines.append(f"{name}\t{self._verbs[verb]}{pairs}\n")
        self._file.write("".join(lines).encode())

    def commit(self) -> None:
        self._file.commit()


def run(flags: dict[str, str], operands: list[str]) -> None:
    top = int(flags.get("top", 3))
    if top < 1:
        raise Error(f"--top is {top}; use 1 or more")
    if "imsitu" in flags and flags.keys() & {"json", "top"}:
        raise Error("--imsitu writes every frame and prints none; leave out --json and --top")
    images, names = _find_images(operands, flags.get("subset"))
    for image in images:
        image.stat()
    choose_device(flags)
    recognizer = Recognizer(
        flags["model"],
        flags.get("weights"),
        mean=[parse_number("mean", value) for value in split_list(flags.get("mean", ""))] or None,
        scale=parse_number("scale", flags["scale"]) if "scale" in flags else None,
        precision=flags.get("precision", "fp32"),
    )
    box_files = recognizer.box_files(images, names, flags.get("boxes"))
    drawings = _native.prepare_drawings(images, flags["draw"]) if "draw" in flags else []
    imsitu = None
    if "imsitu" in flags:
        subset = [flags["subset"]] if "subset" in flags else []
        refuse_overwriting(flags["imsitu"], recognizer.model.file, recognizer.model.weights, *subset, *images)
        imsitu = _ImsituFile(flags["imsitu"], recognizer, names)

    describe = _as_json if flags.get("json") == "true" else _as_text
    for index, prediction in enumerate(_with_progress(recognizer.predict(images, box_files), len(images))):
        situations = recognizer.best_of(prediction, top)
        if imsitu:
            imsitu.add(names[index], prediction)
        else:
            _native.clear_status_line()
            print(describe(images[index], situations), flush=True)
        if drawings:
            recognizer.draw(images[index], situations[0], drawings[index])
    if imsitu:
        imsitu.commit()
        print(f"Wrote {flags['imsitu']}")
