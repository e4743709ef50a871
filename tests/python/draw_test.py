"""caffe.draw and its command."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from google.protobuf import text_format

import caffe
import caffe.draw
from caffe.proto import caffe_pb2
from pycaffe_support import BUILD, CONVOLUTIONAL, ROOT, run, write

pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.skipif(not shutil.which("dot"), reason="no Graphviz")]
X = "\N{MULTIPLICATION SIGN}"


def parse(text):
    return text_format.Parse(text, caffe_pb2.NetParameter())


def shown(svg, kind="node"):
    """Returns the lines of text of each node, or of each edge."""
    groups = ElementTree.fromstring(svg).iterfind(f".//{{*}}g[@class='{kind}']")
    return [[line.text.strip() for line in group.iterfind(".//{*}text")] for group in groups]


def draw(net, **options):
    return caffe.draw.draw_net(net, "TB", "svg", **options)


def test_boxes_have_shapes_and_hold_the_layers_in_place():
    in_place = ["+ norm (BatchNorm)", "+ scale (Scale)", "+ relu (ReLU)"]
    assert shown(draw(parse(CONVOLUTIONAL))) == [
        ["in", "Input", f"data: 2{X}8{X}6{X}6"],
        ["conv", "Convolution", "kernel 3", *in_place, f"2{X}8{X}4{X}4"],
        ["fc", "InnerProduct", f"2{X}3"],
    ]


@pytest.mark.parametrize(
    "name", ['a "b" c', r"\N \G \l \\ end\\"[:-1], "<b>&amp;</b>", "$x$ {a|b} ]; -> :p", "=1+1 猫"]
)
def test_names_stay_text(name):
    net = caffe_pb2.NetParameter(name=name)
    net.layer.add(name=name, type="Input", top=[name, "other"], input_param={"shape": [{"dim": [1]}]})
    net.layer.add(name="line\nbreak\1", type="TanH", bottom=[name], top=["y"])
    svg = draw(net)
    assert shown(svg) == [[name, "Input", f"{name}: 1", "other: 1"], [r"line\nbreak\x01", "TanH", "y: 1"]]
    assert shown(svg, "edge") == [[name]]


def test_thousands_of_tops_and_of_layers_side_by_side_take_a_few_boxes():
    net, tops = parse('input: "x" input_shape { dim: [1, 1788] }'), [f"role{i}" for i in range(1788)]
    net.layer.add(name="cut", type="Slice", bottom=["x"], top=tops)
    for top in tops:
        net.layer.add(name=f"{top}/prob", type="Softmax", bottom=[top], top=[f"{top}/prob"])
    net.layer.add(name="join", type="Concat", bottom=[f"{top}/prob" for top in tops], top=["join"])
    svg = draw(net)
    _, cut, crowd, join = shown(svg)
    assert (cut[-1], crowd[1], join[-1]) == ("and 1,784 more tops", "and 1,787 more side by side", f"1{X}1788")
    assert shown(svg, "edge") == [[], ["1,788 blobs"], ["1,788 blobs"]]


def test_a_far_loss_names_its_labels():
    net = parse('layer { name: "in" type: "Input" top: "x0" top: "label" input_param { shape { dim: 2 } } }')
    for i in range(5):
        net.layer.add(name=f"x{i + 1}", type="TanH", bottom=[f"x{i}"], top=[f"x{i + 1}"])
    net.layer.add(name="loss", type="EuclideanLoss", bottom=["x5", "label"], top=["loss"])
    svg = draw(net)
    assert (shown(svg)[-1], len(shown(svg, "edge"))) == (["loss", "EuclideanLoss", "also reads label", "scalar"], 6)


def test_phases_and_a_net_whose_data_is_missing():
    net = parse("""
        layers { name: "train" type: DATA top: "x" data_param { source: "a" batch_size: 8 } include { phase: TRAIN } }
        layers { name: "test" type: DATA top: "x" data_param { source: "b" batch_size: 4 } include { phase: TEST } }
        layers { name: "fc" type: INNER_PRODUCT bottom: "x" top: "fc" blobs_lr: 1 blobs_lr: 2
                 inner_product_param { num_output: 10 } }""")
    with pytest.warns(UserWarning, match="some shapes are not shown"):
        both, one = draw(net, display_lrm=True), draw(net, phase=caffe.TRAIN)
    assert sorted(shown(both)) == [
        ["fc", "InnerProduct", "lr_mult 1, 2", "10 outputs"],
        ["test", "Data, in TEST only", "x"],
        ["train", "Data, in TRAIN only", "x"],
    ]
    assert (len(shown(both, "edge")), [lines[0] for lines in shown(one)]) == (2, ["train", "fc"])


def test_shapes_go_as_far_as_they_can_and_no_python_runs():
    write("mine.py", "open('ran', 'w')")
    net = parse(CONVOLUTIONAL)
    net.layer.add(name="mine", type="Python", bottom=["fc"], top=["mine"], python_param={"module": "mine"})
    net.layer.add(name="odd", type="FromAFork", bottom=["fc"], top=["odd"])
    with pytest.warns(UserWarning, match="FromAFork"):
        boxes = shown(draw(net))
    assert (boxes[2][-1], boxes[4], Path("ran").exists()) == (f"2{X}3", ["odd", "FromAFork"], False)


def test_a_net_with_wiring_mistakes_is_drawn_all_the_same():
    net = parse("""
        layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 2 } } }
        layer { name: "first" type: "TanH" bottom: "x" top: "y" }
        layer { name: "orphan" type: "TanH" bottom: "absent" top: "z" }
        layer { name: "second" type: "TanH" bottom: "x" top: "y" }
        layer { name: "reader" type: "TanH" bottom: "y" top: "out" }""")
    with pytest.warns(UserWarning, match='no earlier layer produces the bottom "absent"'):
        source = caffe.draw.draw_net(net, "TB", "dot").decode()
    assert re.findall(r"layer(\d) -> layer(\d)", source) == [("0", "1"), ("0", "3"), ("3", "4")]


def test_levels_and_stages_choose_the_layers_as_in_a_net():
    text = """
        state { level: 1 stage: "a" }
        layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 2 } } }
        layer { name: "low" type: "TanH" bottom: "x" top: "low" include { max_level: 1 } }
        layer { name: "both" type: "TanH" bottom: "x" top: "both" include { stage: ["a", "b"] } }
        layer { name: "not_b" type: "TanH" bottom: "x" top: "not_b" exclude { stage: "b" } }"""
    command = [BUILD / "tools/caffe", "draw", write("net.prototxt", text), "net.svg"]
    for flags, expected in [([], {"in", "low", "not_b"}), (["--level=2", "--stage=b"], {"in", "both"})]:
        assert not run(*command, *flags).stderr
        assert {lines[0] for lines in shown(Path("net.svg").read_bytes())} == expected
    write("net.prototxt", text.replace("exclude {", "include { phase: TEST } exclude {"))
    assert 'net.prototxt:6: layer "not_b" (TanH): it has both include and exclude' in run(*command, status=1).stderr


def test_pycaffes_functions():
    net = parse(CONVOLUTIONAL)
    caffe.draw.draw_net_to_file(net, "net.PNG", "LR", caffe.TEST)
    assert Path("net.PNG").read_bytes().startswith(b"\x89PNG")
    assert caffe.draw.get_layer_label(net.layer[1], "LR") == r'"conv\n(Convolution)\nkernel 3"'
    assert [caffe.draw.get_edge_label(layer) for layer in net.layer[1:3]] == ["8", '""']
    assert caffe.draw.get_layer_lr_mult(caffe_pb2.LayerParameter(param=[{"lr_mult": 2}])) == (2, "")
    assert caffe.draw.get_pooling_types_dict() == {0: "MAX", 1: "AVE", 2: "STOCHASTIC"}
    assert caffe.draw.choose_color_by_layertype("Convolution") != caffe.draw.choose_color_by_layertype("Pooling")
    pytest.importorskip("pydot")
    assert shown(caffe.draw.get_pydot_graph(net, "TB").create(format="svg")) == shown(draw(net))


def test_missing_graphviz_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(caffe.Error, match="install the package graphviz"):
        draw(parse(CONVOLUTIONAL))
    assert caffe.draw.draw_net(parse(CONVOLUTIONAL), "LR", "dot").startswith(b"digraph")


def test_the_command():
    command, cfg = [BUILD / "tools/caffe", "draw"], ROOT / "models/conv_lstm/with_memory.cfg"
    assert not run(*command, cfg, "net.svg", "--shape", "data=7x3x64x64").stderr
    assert f"7{X}3{X}64{X}64" in shown(Path("net.svg").read_bytes())[0]
    assert '"jpeg2"' in run(*command, "--model", cfg, "--output", "net.jpeg2", status=1).stderr
    assert not Path("net.jpeg2").exists()
