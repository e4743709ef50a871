"""The functions with which the SSD fork's scripts write their nets. They add layers to a NetSpec, under the names that
the published weights have. Those scripts also take this module's imports, and Python 2's xrange."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import caffe  # noqa: F401

from .net_spec import NetSpec, Top
from .net_spec import layers as L
from .net_spec import params as P
from .proto import caffe_pb2

xrange = range
Pair = int | list[int]

_ZERO = {"type": "constant", "value": 0}
_FROZEN = {"lr_mult": 0, "decay_mult": 0}


def check_if_exist(path: str | os.PathLike[str]) -> bool:
    return Path(path).exists()


def make_if_not_exist(path: str | os.PathLike[str]) -> None:
    Path(path).mkdir(parents=True, exist_ok=True)


def UnpackVariable(var: Any, num: int) -> list[Any]:
    """Returns `num` values, given that many or one for all."""
    values = var if isinstance(var, list) else [var]
    if len(values) not in (1, num):
        raise ValueError(f"{var} has {len(values)} values; give 1 or {num}")
    return values * (num // len(values))


def _with_bias(lr_mult: float = 1) -> dict[str, Any]:
    rates = [{"lr_mult": lr_mult, "decay_mult": 1}, {"lr_mult": 2 * lr_mult, "decay_mult": 0}]
    return {"param": rates, "weight_filler": {"type": "xavier"}, "bias_filler": _ZERO}


def _last(net: NetSpec) -> Top:
    top: Top = net.vals()[-1]
    return top


def ConvBNLayer(
    net: NetSpec, from_layer: str, out_layer: str, use_bn: bool, use_relu: bool, num_output: int, kernel_size: Pair,
    pad: Pair, stride: Pair, dilation: int = 1, use_scale: bool = True, lr_mult: float = 1, conv_prefix: str = "",
    conv_postfix: str = "", bn_prefix: str = "", bn_postfix: str = "_bn", scale_prefix: str = "",
    scale_postfix: str = "_scale", bias_prefix: str = "", bias_postfix: str = "_bias", **bn_params: Any,
) -> None:  # fmt: skip
    """Adds a convolution, and in place after it a BatchNorm with its Scale or Bias, and a ReLU.

    `bn_params` may have eps, moving_average_fraction and use_global_stats.
    """
    kernel, pads, strides = (UnpackVariable(sizes, 2) for sizes in (kernel_size, pad, stride))
    window = {"kernel_size": kernel[0], "pad": pads[0], "stride": strides[0]}
    if len({*kernel}) + len({*pads}) + len({*strides}) > 3:
        pairs = {"kernel": kernel, "pad": pads, "stride": strides}
        window = {f"{field}_{side}": sizes[i] for field, sizes in pairs.items() for i, side in enumerate("hw")}
    window |= {"dilation": dilation} if dilation > 1 else {}
    weights = _with_bias(lr_mult)
    if use_bn:
        weights = {
            "param": weights["param"][:1],
            "weight_filler": {"type": "gaussian", "std": 0.01},
            "bias_term": False,
        }
    name = conv_prefix + out_layer + conv_postfix
    net[name] = L.Convolution(net[from_layer], num_output=num_output, **window, **weights)

    if use_bn:
        is_frozen = bn_params.get("use_global_stats", False)
        averaging = {"moving_average_fraction": bn_params.get("moving_average_fraction", 0.999)}
        fields = {"eps": bn_params.get("eps", 0.001), **({"use_global_stats": True} if is_frozen else averaging)}
        normalized = net[bn_prefix + out_layer + bn_postfix] = L.BatchNorm(
            net[name], in_place=True, param=[_FROZEN] * 3, **fields
        )
        rate = _FROZEN if is_frozen else {"lr_mult": lr_mult, "decay_mult": 0}
        if use_scale:
            fields = {"bias_term": True, "filler": {"type": "constant", "value": 1}, "bias_filler": _ZERO}
            net[scale_prefix + out_layer + scale_postfix] = L.Scale(
                normalized, in_place=True, param=[rate] * 2, **fields
            )
        else:
            net[bias_prefix + out_layer + bias_postfix] = L.Bias(normalized, in_place=True, param=[rate], filler=_ZERO)
    if use_relu:
        net[f"{name}_relu"] = L.ReLU(net[name], in_place=True)


def CreateAnnotatedDataLayer(
    source: str, batch_size: int = 32, backend: int = P.Data.LMDB, output_label: bool = True, train: bool = True,
    label_map_file: str = "", anno_type: int | None = None, transform_param: Mapping[str, Any] | None = None,
    batch_sampler: Sequence[Mapping[str, Any]] = ({},),
) -> Any:  # fmt: skip
    """Returns the images' top, or with `output_label` that and the boxes'."""
    fields = {"label_map_file": label_map_file, "batch_sampler": batch_sampler}
    return L.AnnotatedData(
        name="data",
        ntop=2 if output_label else 1,
        include={"phase": caffe_pb2.TRAIN if train else caffe_pb2.TEST},
        transform_param=transform_param or {},
        data_param={"source": source, "batch_size": batch_size, "backend": backend},
        annotated_data_param=fields | ({} if anno_type is None else {"anno_type": anno_type}),
    )


def _rectified(net: NetSpec, index: object, bottom: Top, outputs: int, kernel: int, **window: int) -> None:
    net[f"conv{index}"] = L.Convolution(bottom, num_output=outputs, kernel_size=kernel, **window, **_with_bias())
    net[f"relu{index}"] = L.ReLU(_last(net), in_place=True)


def _max_pool(net: NetSpec, name: str, kernel: int, stride: int, **pad: int) -> None:
    net[name] = L.Pooling(_last(net), pool=P.Pooling.MAX, kernel_size=kernel, stride=stride, **pad)


def _fully_connected(net: NetSpec, window: Mapping[str, int] | None, outputs: int, dropout: bool) -> None:
    """Adds fc6 and fc7: as convolutions if fc6 is given a window, and otherwise as inner products."""
    for index, own in ((6, window), (7, {"kernel_size": 1})):
        if window is None or own is None:
            net[f"fc{index}"] = L.InnerProduct(_last(net), num_output=4096)
        else:
            net[f"fc{index}"] = L.Convolution(_last(net), num_output=outputs, **own, **_with_bias())
        net[f"relu{index}"] = L.ReLU(_last(net), in_place=True)
        if dropout:
            net[f"drop{index}"] = L.Dropout(_last(net), dropout_ratio=0.5, in_place=True)


def _freeze(net: NetSpec, names: Sequence[str]) -> NetSpec:
    for name in filter(net.__contains__, names):
        net.update(name, {"param": [_FROZEN] * 2})
    return net


def ZFNetBody(
    net: NetSpec, from_layer: str, need_fc: bool = True, fully_conv: bool = False, reduced: bool = False,
    dilated: bool = False, dropout: bool = True, need_fc8: bool = False, freeze_layers: Sequence[str] = (),
) -> NetSpec:  # fmt: skip
    """Adds Zeiler and Fergus's net."""
    for index, outputs, kernel in ((1, 96, 7), (2, 256, 5)):
        _rectified(
            net, index, net[from_layer] if index == 1 else _last(net), outputs, kernel, pad=kernel // 2, stride=2
        )
        fields = {
            "local_size": 3,
            "alpha": 5e-5,
            "beta": 0.75,
            "norm_region": P.LRN.WITHIN_CHANNEL,
            "engine": P.LRN.CAFFE,
        }
        net[f"norm{index}"] = L.LRN(_last(net), **fields)
        _max_pool(net, f"pool{index}", 3, 2, pad=1)
    for index, outputs in ((3, 384), (4, 384), (5, 256)):
        _rectified(net, index, _last(net), outputs, 3, pad=1)
    if need_fc:
        _max_pool(net, "pool5", 3, 1 if dilated else 2, pad=1)
        dilation = (5 if dilated else 2) if reduced else (2 if dilated else 1)
        window = {"kernel_size": 3 if reduced else 6, "pad": 5 if dilated else 2} | (
            {"dilation": dilation} if dilation > 1 else {}
        )
        _fully_connected(net, window if fully_conv else None, 1024 if reduced else 4096, dropout)
    if need_fc8:
        fields = {"kernel_size": 1, **_with_bias()} if fully_conv else {}
        net.fc8 = (L.Convolution if fully_conv else L.InnerProduct)(_last(net), num_output=1000, **fields)
        net.prob = L.Softmax(net.fc8)
    return _freeze(net, freeze_layers)


def VGGNetBody(
    net: NetSpec, from_layer: str, need_fc: bool = True, fully_conv: bool = False, reduced: bool = False,
    dilated: bool = False, nopool: bool = False, dropout: bool = True, freeze_layers: Sequence[str] = (),
    dilate_pool4: bool = False,
) -> NetSpec:  # fmt: skip
    """Adds VGG-16. With `nopool`, a strided convolution takes the place of each pooling."""
    dilation = 2 if dilate_pool4 and not nopool else 1
    for stage, (depth, outputs) in enumerate([(2, 64), (2, 128), (3, 256), (3, 512), (3, 512)], 1):
        window = {"pad": dilation, "dilation": dilation} if stage == 5 else {"pad": 1}
        for index in range(1, depth + 1):
            _rectified(
                net, f"{stage}_{index}", net[from_layer] if stage == index == 1 else _last(net), outputs, 3, **window
            )
        if stage == 5 and not need_fc:
            return _freeze(net, freeze_layers)
        keeps_size = (stage == 4 and dilation > 1) or (stage == 5 and dilated)
        if nopool:
            fields = {"kernel_size": 3, "pad": 1, "stride": 1 if keeps_size else 2, **_with_bias()}
            net[f"conv{stage}_{depth + 1}"] = L.Convolution(_last(net), num_output=outputs, **fields)
        elif keeps_size:
            _max_pool(net, f"pool{stage}", 3, 1, pad=1)
        else:
            _max_pool(net, f"pool{stage}", 2, 2)
    kernel, dilation = 3 if reduced else 7, dilation * (3 if reduced else 1) * (2 if dilated else 1)
    window = {"kernel_size": kernel, "pad": kernel // 2 * dilation, "dilation": dilation}
    _fully_connected(net, window if fully_conv else None, 1024 if reduced else 4096, dropout)
    return _freeze(net, freeze_layers)


def ResBody(
    net: NetSpec, from_layer: str, block_name: str, out2a: int, out2b: int, out2c: int, stride: int, use_branch1: bool,
    dilation: int = 1, **bn_param: Any,
) -> None:  # fmt: skip
    """Adds a bottleneck block, whose result is "res" + `block_name`."""
    names: dict[str, Any] = {"conv_prefix": f"res{block_name}_", "bn_prefix": f"bn{block_name}_", "bn_postfix": ""}
    names |= {"scale_prefix": f"scale{block_name}_", "scale_postfix": ""}

    def branch(bottom: str, name: str, relu: bool, outputs: int, kernel: int, step: int) -> str:
        gap = dilation if kernel > 1 else 1
        ConvBNLayer(net, bottom, name, True, relu, outputs, kernel, kernel // 2 * gap, step, gap, **names | bn_param)
        return f"res{block_name}_{name}"

    shortcut = branch(from_layer, "branch1", False, out2c, 1, stride) if use_branch1 else from_layer
    narrow = branch(branch(from_layer, "branch2a", True, out2a, 1, stride), "branch2b", True, out2b, 3, 1)
    net[f"res{block_name}"] = L.Eltwise(net[shortcut], net[branch(narrow, "branch2c", False, out2c, 1, 1)])
    net[f"res{block_name}_relu"] = L.ReLU(_last(net), in_place=True)


def _resnet(
    net: NetSpec, from_layer: str, depths: tuple[int, int], pools: bool, dilates: bool, bn_param: dict[str, Any]
) -> NetSpec:
    names: dict[str, Any] = {"bn_prefix": "bn_", "bn_postfix": "", "scale_prefix": "scale_", "scale_postfix": ""}
    ConvBNLayer(net, from_layer, "conv1", True, True, 64, 7, 3, 2, **names | bn_param)
    net.pool1 = L.Pooling(net.conv1, pool=P.Pooling.MAX, kernel_size=3, stride=2)
    numbered = (["a", *(f"b{index}" for index in range(1, depth))] for depth in depths)
    bottom = "pool1"
    for stage, blocks in enumerate([["a", "b", "c"], *numbered, ["a", "b", "c"]], 2):
        width, dilation = 16 << stage, 2 if dilates and stage == 5 else 1
        for block in blocks:
            stride = 2 if block == "a" and stage > 2 and dilation == 1 else 1
            ResBody(net, bottom, f"{stage}{block}", width, width, 4 * width, stride, block == "a", dilation, **bn_param)
            bottom = f"res{stage}{block}"
    if pools:
        net.pool5 = L.Pooling(net[bottom], pool=P.Pooling.AVE, global_pooling=True)
    return net


def ResNet101Body(
    net: NetSpec, from_layer: str, use_pool5: bool = True, use_dilation_conv5: bool = False, **bn_param: Any
) -> NetSpec:
    return _resnet(net, from_layer, (4, 23), use_pool5, use_dilation_conv5, bn_param)


def ResNet152Body(
    net: NetSpec, from_layer: str, use_pool5: bool = True, use_dilation_conv5: bool = False, **bn_param: Any
) -> NetSpec:
    return _resnet(net, from_layer, (8, 36), use_pool5, use_dilation_conv5, bn_param)


def _listed(values: Sequence[Any], index: int) -> list[Any]:
    value = values[index] if values else []
    return list(value) if isinstance(value, list | tuple) else [value]


def CreateMultiBoxHead(
    net: NetSpec, data_layer: str = "data", num_classes: int = 0, from_layers: Sequence[str] = (),
    use_objectness: bool = False, normalizations: Sequence[float] = (), use_batchnorm: bool = True, lr_mult: float = 1,
    use_scale: bool = True, min_sizes: Sequence[Any] = (), max_sizes: Sequence[Any] = (),
    prior_variance: Sequence[float] = (0.1,), aspect_ratios: Sequence[Any] = (), steps: Sequence[float] = (),
    img_height: int = 0, img_width: int = 0, share_location: bool = True, flip: bool = True, clip: bool = True,
    offset: float = 0.5, inter_layer_depth: Sequence[int] = (), kernel_size: Pair = 1, pad: Pair = 0,
    conf_postfix: str = "", loc_postfix: str = "", **bn_param: Any,
) -> list[Top]:  # fmt: skip
    """Adds SSD's heads to the maps `from_layers`. Returns mbox_loc, mbox_conf, mbox_priorbox and any objectness.

    Each list has an entry for each map, or is empty. As in the fork, the heads' BatchNorms always get a Scale.
    """
    if num_classes < 1:
        raise ValueError(f"num_classes is {num_classes}; give the number of classes, with the background")
    lists = {"normalizations": normalizations, "max_sizes": max_sizes, "aspect_ratios": aspect_ratios, "steps": steps}
    for name, values in (lists | {"min_sizes": min_sizes, "inter_layer_depth": inter_layer_depth}).items():
        if len(values) != len(from_layers) and (values or name == "min_sizes"):
            raise ValueError(f"{name} has {len(values)} entries, but from_layers has {len(from_layers)}")
    shared: dict[str, Any] = {"offset": offset, "clip": clip, "variance": prior_variance}
    if img_height and img_width:
        shared |= {"img_size": img_height} if img_height == img_width else {"img_h": img_height, "img_w": img_width}
    parts: dict[str, list[Top]] = {kind: [] for kind in ["loc", "conf", "priorbox"] + ["objectness"] * use_objectness}

    def predict(features: str, kind: str, outputs: int, postfix: str = "") -> None:
        name = f"{features}_mbox_{kind}{postfix}"
        ConvBNLayer(
            net, features, name, use_batchnorm, False, outputs, kernel_size, pad, 1, lr_mult=lr_mult, **bn_param
        )
        net[f"{name}_perm"] = L.Permute(net[name], order=[0, 2, 3, 1])
        net[f"{name}_flat"] = L.Flatten(_last(net), axis=1)
        parts[kind].append(_last(net))

    for index, features in enumerate(from_layers):
        if normalizations and normalizations[index] != -1:
            filler = {"type": "constant", "value": normalizations[index]}
            net[f"{features}_norm"] = L.Normalize(
                net[features], scale_filler=filler, across_spatial=False, channel_shared=False
            )
            features += "_norm"
        if inter_layer_depth and inter_layer_depth[index] > 0:
            ConvBNLayer(
                net,
                features,
                f"{features}_inter",
                use_batchnorm,
                True,
                inter_layer_depth[index],
                3,
                1,
                1,
                lr_mult=lr_mult,
                **bn_param,
            )
            features += "_inter"
        smallest, largest, ratios = (_listed(values, index) for values in (min_sizes, max_sizes, aspect_ratios))
        priors = len(smallest) * (1 + len(ratios) * (2 if flip else 1)) + len(largest)
        predict(features, "loc", priors * 4 * (1 if share_location else num_classes), loc_postfix)
        predict(features, "conf", priors * num_classes, conf_postfix)
        fields = {"min_size": smallest, "max_size": largest, "aspect_ratio": ratios, **shared}
        fields |= ({"flip": flip} if ratios else {}) | ({"step": steps[index]} if steps and steps[index] else {})
        net[f"{features}_mbox_priorbox"] = L.PriorBox(net[features], net[data_layer], **fields)
        parts["priorbox"].append(_last(net))
        if use_objectness:
            predict(features, "objectness", priors * 2)
    for kind, tops in parts.items():
        net[f"mbox_{kind}"] = L.Concat(*tops, axis=2 if kind == "priorbox" else 1)
    return [net[f"mbox_{kind}"] for kind in parts]
