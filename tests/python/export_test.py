"""caffe.export and its command."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest

import caffe
from caffe._onnx.layers import CONVERTERS
from export_support import Runtime, assert_agree, onnx
from pycaffe_support import BUILD, CONVOLUTIONAL, noise, run, run_script, write

pytestmark = pytest.mark.usefixtures("scratch")


def inputs(**shapes):
    return "".join(layer("Input", "", name, f"input_param {{ shape {{ dim: {[*shapes[name]]} }} }}") for name in shapes)


def layer(kind, bottoms="x", tops="y", fields=""):
    blobs = [f'bottom: "{name}"' for name in bottoms.split()] + [f'top: "{name}"' for name in tops.split()]
    return f'layer {{ name: "{tops or kind}" type: "{kind}" {" ".join(blobs)} {fields} }}\n'


def prepare(text):
    net = caffe.Net(write("net.prototxt", text), caffe.TEST)
    for blob in itertools.chain.from_iterable(net.params.values()):
        blob.data[...] = 0.1 + np.abs(noise(1, blob.count)).reshape(blob.shape) / 4
    net.save("net.caffemodel")
    return net


def export(text=None, **options):
    if text:
        prepare(text)
    return caffe.export("net.prototxt", "net.caffemodel", "net.onnx", **options)


def test_blobs_keep_their_names_and_the_batch_may_vary():
    net = prepare(CONVOLUTIONAL.replace("batch_norm_param { use_global_stats: false }", ""))
    exported = export(blobs=["conv", "fc"])
    assert exported.inputs == {"data": ("batch", 8, 6, 6)}
    assert exported.outputs == {"conv": ("batch", 8, 4, 4), "fc": ("batch", 3)}
    data = noise(7, 8, 6, 6)
    outputs = Runtime()(data=data)
    for name, expected in net.forward(["conv"], data=data).items():
        assert_agree(outputs[name], expected)


def test_writes_in_place_are_named_after_their_layers():
    text = (
        inputs(x=(1, 3))
        + 'layer { name: "squash" type: "TanH" bottom: "x" top: "x" }'
        + layer("Sigmoid", "x", "y")
        + 'layer { name: "skipped" type: "Exp" bottom: "y" top: "y" include { stage: "extra" } }'
        + 'layer { name: "last" type: "TanH" bottom: "y" top: "y" }'
    )
    x = noise(1, 3)
    squashed = np.tanh(x)
    sigmoid = 1 / (1 + np.exp(-squashed))
    export(text, blobs=["x/squash", "y/y", "y"])
    for actual, expected in zip(Runtime()(x=x).values(), [squashed, sigmoid, np.tanh(sigmoid)], strict=True):
        assert_agree(actual, expected)
    export(stages="extra")
    assert_agree(Runtime()(x=x)["y"], np.tanh(np.exp(sigmoid)))


def test_a_blob_with_two_producers_is_refused():
    prepare(inputs(x=(1, 3)))
    write("net.prototxt", inputs(x=(1, 3)) + layer("TanH") + layer("Sigmoid"))
    with pytest.raises(caffe.Error, match=r'net.prototxt:3: .*the top "y" is already produced'):
        export()


def test_every_pooling_geometry():
    text, shapes = inputs(x=(1, 2, 6, 7)), itertools.product(["MAX", "AVE"], [1, 2, 3, 4], [1, 2, 3, 5], range(3))
    for i, ((pool, kernel, stride, pad), mode) in enumerate(itertools.product(shapes, ["CEIL", "FLOOR"])):
        fields = (
            f"pool: {pool} kernel_size: {kernel} stride: {stride} pad_h: {pad} pad_w: {pad // 2} round_mode: {mode}"
        )
        tops = f"y{i} mask{i}" if pool == "MAX" else f"y{i}"
        text += layer("Pooling", "x", tops, f"pooling_param {{ {fields} }}") if pad < kernel else ""
    assert export(text, check={"x": noise(1, 2, 6, 7) - 1}).difference < 1e-6
    assert all(field.name != "ceil_mode" for node in onnx.load("net.onnx").graph.node for field in node.attribute)


# These are the settings that no conformance case covers.
@pytest.mark.parametrize(
    "layers",
    [
        layer("Power", "x", "p", "power_param { scale: 20 shift: -9 }")
        + layer("ReLU6", "p")
        + layer("ReLU6", "p", "z", "relu6_param { negative_slope: 0.1 }"),
        layer("Pooling", fields="pooling_param { pool: STOCHASTIC kernel_size: 3 stride: 2 }"),
        layer("Pooling", fields="pooling_param { pool: AVE kernel_size: 4 stride: 2 total_pad: 3 }"),
        layer("Pooling", tops="p mask", fields="pooling_param { kernel_size: 2 stride: 2 }")
        + layer("Upsample", "p mask"),
        layer("Upsample", fields="upsample_param { scale_h: 3 scale_w: 7 pad_out_w: true }"),
        layer("Upsample", fields="upsample_param { upsample_h: 13 upsample_w: 5 }"),
        layer("Interp", fields="interp_param { zoom_factor: 3 pad_beg: -1 pad_end: -2 }"),
        layer("Interp", fields="interp_param { height: 1 width: 11 }"),
        layer("ShuffleChannel", fields="shuffle_channel_param { group: 2 }"),
        layer("DepthPooling", fields="depth_pooling_param { num_output: 4 }"),
        layer("ConvolutionDepthwise", fields="convolution_param { num_output: 12 kernel_size: 3 }"),
        layer("Pooling", tops="a", fields="pooling_param { global_pooling: true }") + layer("Axpy", "a x x"),
        layer("LRN", fields="lrn_param { local_size: 3 beta: -0.5 k: 2 }"),
        layer("ArgMax", fields="argmax_param { axis: 0 }"),
        layer("BN", fields="bn_param { spread: INVERSE_DEVIATION }"),
        layer("MaskResize", fields="mask_resize_param { output_height: 4 output_width: 11 }"),
        layer("Scale", fields="scale_param { min_value: 0.2 max_value: 0.3 }"),
        layer("DummyData", "", "c", "dummy_data_param { shape { dim: 6 } data_filler { value: 2 } }")
        + layer("Scale", "x c"),
        layer("ConvLSTM", fields="conv_lstm_param { num_output: 4 group: 2 peephole: true test_time_steps: 2 }"),
    ],
)
def test_a_layer(layers):
    exported = export(inputs(x=(2, 6, 6, 8)) + layers)
    assert exported.difference < 1e-5
    assert Runtime().inputs == ["x"]


def test_every_layer_type_is_exported_or_known_not_to_be():
    types = run_script("import caffe; print(*caffe.layer_type_list())").stdout.split()  # This process may have plugins.
    for_training = {name for name in types if "Loss" in name or "Accuracy" in name or "Data" in name}
    for_training |= {
        "AnchorTarget",
        "BoxAnnotatorOHEM",
        "BoxLabels",
        "DetectionEvaluate",
        "DetectionRows",
        "DropBlock",
        "LabelSpecificAdd",
        "LargeMarginInnerProduct",
        "MarginInnerProduct",
        "MultiBoxTarget",
        "ProposalTarget",
        "SituationEvaluate",
    }
    others = {"HDF5Output", "ImageCounter", "Input", "Python", "Silence", "Untrainable"}
    others |= {"Correlation", "CTCGreedyDecoder", "Downsample", "FlowWarp", "Resample", "ROIWarping", "Unpooling"}
    others |= {"Yolov2DetectionOutput", "Yolov3DetectionOutput"}
    assert set(types) - for_training - CONVERTERS.keys() == others


def test_a_layer_that_needs_one_batch_size_fixes_it():
    exported = export(inputs(x=(2, 6)) + layer("Reshape", fields="reshape_param { shape { dim: [3, 4] } }"))
    assert exported.inputs == {"x": (2, 6)}
    assert "fixed" in exported.notes[0]


def test_a_sequence_may_have_any_length_and_be_fed_in_parts():
    net = prepare(
        inputs(x=(2, 2, 3), cont=(2, 2)) + layer("LSTM", "x cont", fields="recurrent_param { num_output: 4 }")
    )
    assert export().inputs == {
        "x": ("steps", "batch", 3),
        "cont": ("steps", "batch"),
        "y/h": (1, None, 4),
        "y/c": (1, None, 4),
    }
    x, cont, runtime = noise(5, 3, 3), np.ones((5, 3)), Runtime()
    cont[3, 1] = 0
    net.blobs["x"].reshape(x.shape)
    net.blobs["cont"].reshape(cont.shape)
    parts = [runtime(x=x[part], cont=cont[part])["y"] for part in (slice(2), slice(2, 5))]
    assert_agree(np.concatenate(parts), net.forward(x=x, cont=cont)["y"])


def test_faster_rcnn_has_as_many_rows_as_it_finds_regions():
    proposal = """python_param { module: "rpn.proposal_layer" layer: "ProposalLayer"
                                 param_str: "'feat_stride': 8 \\n'scales': !!python/tuple [2]" }"""
    net = prepare(
        inputs(scores=(1, 6, 5, 7), offsets=(1, 12, 5, 7), info=(1, 3))
        + layer("Python", "scores offsets info", "rois", proposal)
        + layer(
            "ROIPooling", "offsets rois", "pool", "roi_pooling_param { pooled_h: 2 pooled_w: 2 spatial_scale: 0.125 }"
        )
        + layer("Reshape", "pool", fields="reshape_param { shape { dim: [-1, 48] } }")
    )
    assert export().outputs == {"y": (None, 48)}
    arrays = {"scores": noise(1, 6, 5, 7), "offsets": noise(1, 12, 5, 7) / 4, "info": [[40, 56, 1]]}
    assert_agree(Runtime()(**arrays)["y"], net.forward(**arrays)["y"])


TRAINING = (
    layer("Data", "", "data label", 'data_param { source: "missing_lmdb" batch_size: 64 }')
    + layer("InnerProduct", "data", "fc", "inner_product_param { num_output: 3 }")
    + layer("Accuracy", "fc label", "accuracy")
    + layer("SoftmaxWithLoss", "fc label", "loss")
)


def test_a_training_net_loses_its_data_layer_and_its_losses():
    prepare(inputs(data=(1, 5)) + TRAINING.splitlines()[1])
    write("net.prototxt", TRAINING)
    with pytest.raises(caffe.Error, match=r"missing_lmdb.*--shape data="):
        export()
    exported = export(shapes={"data": (1, 5)})
    assert (exported.inputs, exported.outputs) == ({"data": ("batch", 5)}, {"fc": ("batch", 3)})
    assert '"accuracy", "loss"' in exported.notes[0]


def test_a_layer_that_cannot_be_exported_is_named_and_can_be_cut_off():
    prepare(inputs(x=(1, 3)))
    python = 'python_param { module: "absent" layer: "Mine" }'
    write("net.prototxt", inputs(x=(1, 3)) + layer("TanH") + layer("Python", "y", "mine", python))
    with pytest.raises(caffe.Error, match=r'net.prototxt:3: layer "mine" \(Python\).*--blobs with "y"') as raised:
        export()
    assert (raised.value.line, raised.value.layer, Path("net.onnx").exists()) == (3, "mine", False)
    assert export(blobs="y").outputs == {"y": ("batch", 3)}


def test_a_wrong_export_is_not_written(monkeypatch):
    monkeypatch.setitem(CONVERTERS, "TanH", lambda tanh: tanh.x.op("Sigmoid"))
    Path("net.onnx").write_text("earlier")
    with pytest.raises(caffe.Error, match=r'layer "y" .* differs in ONNX Runtime'):
        export(inputs(x=(1, 3)) + layer("TanH"))
    assert Path("net.onnx").read_text() == "earlier"
    assert export(check=False).difference is None


def test_mistakes():
    net = prepare(CONVOLUTIONAL)
    for options, message in [
        ({"blobs": "cnv"}, 'did you mean "conv"'),
        ({"shapes": {"dat": (1,)}}, 'did you mean "data"'),
        ({"shapes": {"data": (1, 8, 2, 2)}}, r'net.prototxt:\d+: layer "conv"'),
    ]:
        with pytest.raises(caffe.Error, match=message):
            export(**options)
    with pytest.raises(caffe.Error, match="no weights are given"):
        caffe.export("net.prototxt", None, "net.onnx")
    with pytest.raises(caffe.Error, match="would replace the input"):
        caffe.export("net.prototxt", "net.caffemodel", "./net.caffemodel")
    net.params["fc"][1].data[0] = np.nan
    net.save("net.caffemodel")
    with pytest.raises(caffe.Error, match=r'layer "fc" .* not all finite'):
        export()


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r"pip install onnxruntime"):
        export(CONVOLUTIONAL)
    assert export(check=False).outputs == {"fc": ("batch", 3)}


@pytest.mark.parametrize("program", [[BUILD / "tools/caffe"], [sys.executable, "-m", "caffe"]], ids=["built", "pip"])
def test_the_command(program):
    prepare(CONVOLUTIONAL)
    write("onnx.py", "raise SystemExit('the working directory is on the path')")
    flags = ["export", "-model", "net.prototxt", "--weights=net.caffemodel", "--output", "new folder/a=b.onnx"]
    printed = run(*program, *flags, "--shape", "data=5x8x6x6").stdout
    assert "input  data: batch x 8 x 6 x 6" in printed
    assert "The largest difference from ONNX Runtime is" in printed
    assert Runtime("new folder/a=b.onnx").outputs == ["fc"]
    assert run(*program, *flags, "--shape", "data", status=1).stderr.startswith('Error: --shape has "data"')
