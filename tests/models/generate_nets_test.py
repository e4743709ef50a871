import pytest

from generate_nets import FOLDER, NETS


@pytest.mark.parametrize("path", NETS)
def test_the_committed_net_is_current(path):
    assert (FOLDER / path).read_text() == NETS[path](), "run models/generate_nets.py"
