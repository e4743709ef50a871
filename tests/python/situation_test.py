import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import caffe
import prepare_scenes
from caffe.situation import Frame, Vocabulary
from pycaffe_support import ROOT, run

FILES = {
    "structure": "raining 0 0\njumping\t1\t2\tAgent\t0\t2\tObstacle\t1\t2\n",
    "values": "1 0 2 7 1 8 0\n1 1 2 -1 0 9 1\n",
    "nouns": "7 n07\n8 n08\n9 picket fence\n",
    "words": "n07\twild horse\n",
}


def vocabulary(folder, encoding="utf-8", newline="\n", **changed):
    for name, text in (FILES | changed).items():
        (folder / name).write_text(text, encoding, newline=newline)
    return Vocabulary(*(folder / name for name in FILES))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_names_a_frame(tmp_path, encoding, newline):
    names = vocabulary(tmp_path, encoding, newline)
    assert names.verbs == ["raining", "jumping"]
    assert names.frame([1, 1, 1]) == Frame("jumping", {"Agent": "wild horse", "Obstacle": "picket fence"})
    assert names.frame([1, -2, 0]).nouns == {"Agent": None, "Obstacle": ""}
    assert str(names.frame([1, 0, 0])) == "jumping(Agent=n08, Obstacle=-)"


def test_ranks_the_frames_of_each_image(tmp_path):
    frames = np.tile(np.float32([0, -1, -1, 1, 1, 0]), (2, 1, 1, 1))
    scores = np.float32([[-1, -2], [0.5, 0.5]]).reshape(2, 1, 1, 2)
    decoded = vocabulary(tmp_path).decode(frames, scores, top=5)
    assert [[(frame.verb, frame.score) for frame in image] for image in decoded] == [
        [("raining", -1), ("jumping", -2)],
        [("jumping", 0.5), ("raining", 0.5)],
    ]
    with pytest.raises(ValueError, match="do not suit 2 verbs"):
        vocabulary(tmp_path).decode(scores, frames)


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ([2], r"the verb is 2, outside 0\.\.1"),
        ([np.nan], "the verb is nan"),
        ([1, -1, 0], '"Agent" of "jumping" is -1'),
        ([1, 0], "has 2 roles"),
    ],
)
def test_names_a_bad_number(tmp_path, numbers, message):
    with pytest.raises(ValueError, match=message):
        vocabulary(tmp_path).frame(numbers)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"structure": ""}, "lists no verb"),
        ({"structure": "a 0 0\n\nb 1 1"}, "structure:3: expected verb 1"),
        ({"values": "1 0 2 7 1 8 0"}, 'no line for the role "Obstacle"'),
        ({"values": "1 0 2 7 1 8 1"}, "values:1: .* needs a noun for each of its 2 values"),
        ({"values": "1 0"}, "values:1: "),
        ({"nouns": "7 n07"}, "values:1: noun 8 is not in the list"),
        ({"words": "n07"}, "words:1: "),
    ],
)
def test_names_the_fault_in_a_file(tmp_path, changed, message):
    with pytest.raises(ValueError, match=message):
        vocabulary(tmp_path, **changed)


@pytest.mark.skipif(not os.environ.get("DEMITASSE_ZOO"), reason="DEMITASSE_ZOO is not set")
def test_reads_the_published_vocabulary():
    folder = Path(os.environ["DEMITASSE_ZOO"], "situation/of500")
    files = ["of500_structure.tab", "object/object_value.tabs", "of500_object_id_syn.tab", "words_short.txt"]
    names = Vocabulary(*(folder / file for file in files))
    assert len(names.verbs) == 504
    nouns = names.frame([217, 22, 2, 35, 0, 5, -1]).nouns  # The first reference of the first example.
    assert list(nouns.values()) == ["body of water", "cliff", "hillside", "outdoors", "people"]


@pytest.mark.skipif(not prepare_scenes.DEBIAN_FOLDER.is_dir(), reason="Fashion-MNIST is not installed")
@pytest.mark.usefixtures("scratch")
def test_the_small_model_learns_a_few_scenes_and_the_manual_names_them(device, capsys):
    run(sys.executable, prepare_scenes.__file__, "--output", "data/scenes", "--train", "8", "--test", "8")
    shutil.copy("data/scenes/train.tab", "data/scenes/test.tab")
    shutil.copytree(ROOT / "models/situation", "models/situation", ignore=shutil.ignore_patterns("scenes_*"))
    model = Path("models/situation/train_test.prototxt")
    model.write_text(re.sub(r"batch_size: \d+", "batch_size: 8", model.read_text()))
    solver = caffe.get_solver("models/situation/solver.prototxt")
    solver.step(60)
    solver.net.save(f"models/situation/scenes_iter_{solver.param.max_iter}.caffemodel")

    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/situation.md").read_text(), re.DOTALL)
    exec(example, {})

    predicted, true = capsys.readouterr().out.splitlines()
    assert predicted == true
