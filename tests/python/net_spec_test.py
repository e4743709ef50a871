from pathlib import Path

import numpy as np
import pytest

import caffe
from caffe import coord_map
from caffe import layers as L  # noqa: N812
from caffe import params as P  # noqa: N812


def test_numpy_values_tuples_paths_and_enum_names():
    data = L.HDF5Data(source=Path("a.txt"), batch_size=np.int64(4), include={"phase": "TEST"})
    top = L.Deconvolution(data, kernel_size=np.array([3, 5]), stride=(1, 2), loss_weight=np.float32(0.5), name="up")
    first, second = top.to_proto().layer
    assert (first.hdf5_data_param.source, first.hdf5_data_param.batch_size, first.include[0].phase) == ("a.txt", 4, 1)
    assert (second.name, second.top, second.loss_weight) == ("up", ["Deconvolution1"], [0.5])
    assert (second.convolution_param.kernel_size, second.convolution_param.stride) == ([3, 5], [1, 2])


def test_layers_without_tops_updates_and_deletions():
    n = caffe.NetSpec()
    n.a, n.b = L.Input(ntop=2)
    n.pool = L.Pooling(n.a)
    n.unused = L.ReLU(n.a)
    n.quiet = L.Silence(n.b, ntop=0)
    n.update("pool", {"pool": P.Pooling.AVE})
    del n["unused"]
    layers = n.to_proto().layer
    assert [(layer.name, layer.top) for layer in layers] == [("a", ["a", "b"]), ("pool", ["pool"]), ("quiet", [])]
    assert layers[1].pooling_param.pool == 1
    assert not hasattr(n, "unused")


def test_a_deep_chain_of_unnamed_layers():
    top = L.Input()
    for _ in range(3000):
        top = L.ReLU(top, in_place=True)
    last = caffe.to_proto(top).layer[-1]
    assert (last.name, last.bottom, last.top) == ("ReLU3000", ["Input1"], ["Input1"])


def test_mistakes_are_named():
    with pytest.raises(AttributeError, match='ConvolutionParameter has no field "num_outputs"; did you mean'):
        L.Convolution(L.Input(), num_outputs=1).to_proto()
    with pytest.raises(TypeError, match="ReLU input 0 is not a Top"):
        L.ReLU("data")
    n = caffe.NetSpec()
    n.both = L.Input(ntop=2)
    with pytest.raises(TypeError, match="each under a name of its own"):
        n.to_proto()


def fcn(pad, **up):
    """Builds FCN-32s, whose published net crops at 19 with a pad of 100."""
    top = data = L.Input()
    top = L.ReLU(L.Convolution(top, kernel_size=3, pad=pad), in_place=True)
    for _ in range(5):
        top = L.Pooling(top, kernel_size=2, stride=2)
    top = L.Convolution(top, kernel_size=7)
    return L.Deconvolution(top, convolution_param={"kernel_size": 64, "stride": 32} | up), data


def test_crop_finds_the_published_offset():
    up, data = fcn(100)
    cropped = coord_map.crop(up, data)
    settings = cropped.to_proto().layer[-1].crop_param
    assert (settings.axis, settings.offset) == (2, [19])
    assert coord_map.coord_map_from_to(cropped, data) == (1, 1, 0)
    assert coord_map.coord_map_from_to(data, up) == (1, 1, 19)


def test_maps_of_rectangular_and_dilated_kernels():
    data = L.Input()
    axis, a, b = coord_map.coord_map_from_to(L.Convolution(data, kernel_h=3, kernel_w=5, dilation=2, stride=2), data)
    assert (axis, a.tolist(), b.tolist()) == (1, [2], [2, 4])


def test_crops_that_cannot_be_made():
    for tops, message in [(fcn(1), "pad the first"), (fcn(100, stride=16), "differ in scale")]:
        with pytest.raises(ValueError, match=message):
            coord_map.crop(*tops)
    data = L.Input()
    with pytest.raises(RuntimeError, match="no common ancestor"):
        coord_map.crop(L.InnerProduct(data), data)
    with pytest.raises(coord_map.AxisMismatchException):
        coord_map.crop(L.Convolution(L.Convolution(data, kernel_size=1, axis=2), kernel_size=1), data)


def test_model_libs_writes_ssd300_with_its_8732_boxes(tmp_path):
    from caffe import model_libs

    n = caffe.NetSpec()
    n.data = L.Input(shape={"dim": [1, 3, 300, 300]})
    model_libs.VGGNetBody(n, "data", fully_conv=True, reduced=True, dilated=True, dropout=False)
    maps = ["conv4_3", "fc7"]
    for index, (pad, stride) in enumerate([(1, 2), (1, 2), (0, 1), (0, 1)]):
        model_libs.ConvBNLayer(n, maps[-1], f"extra{index}", False, True, 8, 3, pad, stride)
        maps.append(f"extra{index}")
    ratios = [[2], [2, 3], [2, 3], [2, 3], [2], [2]]
    model_libs.CreateMultiBoxHead(
        n, from_layers=maps, num_classes=21, min_sizes=[30] * 6, max_sizes=[60] * 6, aspect_ratios=ratios,
        use_batchnorm=False, normalizations=[20] + [-1] * 5, kernel_size=3, pad=1,
    )  # fmt: skip
    (tmp_path / "net.prototxt").write_text(str(n.to_proto()))
    blobs = caffe.Net(tmp_path / "net.prototxt", caffe.TEST).blobs
    assert blobs["conv4_3_norm_mbox_loc"].shape == (1, 16, 38, 38)
    assert blobs["mbox_conf"].shape == (1, 21 * 8732)
    assert blobs["mbox_priorbox"].shape == (1, 2, 4 * 8732)
