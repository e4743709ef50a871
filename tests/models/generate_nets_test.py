import pytest

import generate_symbol
from generate_nets import FOLDER, NETS


@pytest.mark.parametrize("path", NETS)
def test_the_committed_net_is_current(path):
    assert (FOLDER / path).read_text() == NETS[path](), "run models/generate_nets.py"


def test_the_committed_symbol_is_current():
    assert generate_symbol.FILE.read_text() == generate_symbol.small_ssd(), "run models/generate_symbol.py"
