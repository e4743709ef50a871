import json
import subprocess
import sys

import pytest

import prepare_imsitu as script

HORSE, FENCE, MAN = "n02374451", "n03327234", "n10287213"
TRAIN = {
    "jumping_1.jpg": {
        "verb": "jumping",
        "frames": [{"obstacle": FENCE, "agent": MAN}, {"obstacle": "", "agent": HORSE}],
    },
    "jumping 2.jpg": {"verb": "jumping", "frames": [{"obstacle": FENCE, "agent": HORSE}]},
    "dozing_1.jpg": {"verb": "dozing", "frames": [{"agent": MAN}, {"agent": MAN}]},
}
DEV = {
    "dozing_2.jpg": {"verb": "dozing", "frames": [{"agent": HORSE}, {}]},
    "dozing_3.jpg": {"verb": "dozing", "frames": [{}]},
}


def run(folder, dev=DEV, *arguments, encoding="utf-8"):
    (folder / "train.json").write_text(json.dumps(TRAIN), encoding)
    (folder / "dev.json").write_text(dev if isinstance(dev, str) else json.dumps(dev), encoding)
    command = [sys.executable, script.__file__, "train.json", "dev.json", *arguments, "--output", "out"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def table(path):
    return path.read_text().replace("\t", "|").splitlines()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_numbers_the_training_nouns_and_marks_others_unseen(tmp_path, encoding):
    (tmp_path / "space.json").write_text(json.dumps({"nouns": {HORSE: {"gloss": ["a\thorse", "Equus"]}}}))

    result = run(tmp_path, DEV, "--space", "space.json", encoding=encoding)

    assert "2 verb scores and 5 role scores, references: 2 and maxlabels: 3" in result.stdout
    out = tmp_path / "out"
    assert table(out / "structure.tab") == ["dozing|0|1|agent|0|1", "jumping|1|2|agent|0|2|obstacle|1|2"]
    assert table(out / "nouns.tab") == [f"0|{HORSE}", f"1|{FENCE}", f"2|{MAN}"]
    assert table(out / "values.tab") == ["0|0|1|2|0", "1|0|2|0|0|2|1", "1|1|2|1|0|-1|1"]
    assert table(out / "words.tab") == [f"{HORSE}|a horse"]
    assert table(out / "train.tab") == [
        "dozing_1.jpg|0|0|-1|0|0|-1",
        "jumping_1.jpg|1|1|0|1|0|1",
        "jumping 2.jpg|1|0|0|1|0|0",
    ]
    assert table(out / "dev.tab") == ["dozing_2.jpg|0|-3|-1|0|-3|-1", "dozing_3.jpg|0|-2|-1|0|-2|-1"]


@pytest.mark.parametrize(
    ("dev", "arguments", "message"),
    [
        ("<html>", [], "dev.json is not JSON"),
        ([], [], "dev.json has to hold an object"),
        ({"a.jpg": {"verb": "dozing"}}, [], 'image \'a.jpg\': expected a "verb", and "frames"'),
        ({"a.jpg": {"verb": "flying", "frames": [{}]}}, [], "no training image is of 'flying'"),
        ({"a.jpg": {"verb": "dozing off", "frames": [{}]}}, [], "'dozing off' cannot be a verb"),
        ({"a.jpg": {"verb": "dozing", "frames": [{"agent": 3}]}}, [], "3 cannot be a name or a noun"),
        ({"a.jpg\t0\nb.jpg": {"verb": "dozing", "frames": [{}]}}, [], "use plain text on one line"),
        (DEV, ["--space", "dev.json"], 'dev.json lacks "nouns"'),
        ({"a.jpg": {"verb": "dozing", "frames": [{"tool": MAN}]}}, [], "has the role 'tool'"),
        (DEV, ["--size", "64"], "need a --backbone"),
        (DEV, ["--backbone", "net.prototxt"], "need --images"),
        (DEV, ["--backbone", "net.prototxt", "--images", "."], "lacks 3 of the images of train.tab"),
        (DEV, ["absent.json"], "absent.json"),
        (DEV, ["other/dev.json"], "two files would be written"),
    ],
)
def test_a_bad_file_is_explained_and_nothing_is_written(tmp_path, dev, arguments, message):
    result = run(tmp_path, dev, *arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "out").exists()
