"""Recurrent layers. ONNX's LSTM cannot start a new sequence in mid-run, as `cont` does, so these use a Scan."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from ..._types import Message
from ..graph import FLOAT, Tensor
from .activation import mish, relu, swish
from .converter import CaffeLayer, UnexportableError, converts
from .normalization import normalize_batch, uses_stored_statistics


def _lstm_cell(c: Tensor, sums: Tensor, cont: Tensor) -> list[Tensor]:
    """Computes one step of an LSTM from its gates' pre-activations. Returns the new h and c."""
    *gates, candidate = sums.split(4, axis=2)
    input_gate, forget_gate, output_gate = (gate.op("Sigmoid") for gate in gates)
    c = cont * forget_gate * c + input_gate * candidate.op("Tanh")
    return [output_gate * c.op("Tanh"), c]


@converts("LSTMUnit")
def _lstm_unit(layer: CaffeLayer) -> list[Tensor]:
    c, sums, cont = layer.bottoms
    return _lstm_cell(c, sums, cont.reshape(1, -1, 1))[::-1]


@converts("LSTM", "RNN")
def _recurrent(layer: CaffeLayer) -> list[Tensor]:
    """Converts an LSTM or an RNN. Every state has the shape 1 x streams x units."""
    graph, fields, is_lstm = layer.graph, layer.param.recurrent_param, layer.param.type == "LSTM"
    (x, cont, *others), weights = layer.bottoms, iter(layer.weights)
    roles = ["h", "c"] if is_lstm else ["h"]

    def project(values: Tensor, role: str) -> Tensor:
        return values.op("MatMul", layer.constant(role, next(weights).T))

    sums = project(x.reshape(0, 0, -1), "input_weights") + layer.constant("bias", next(weights))
    if len(others) > (len(roles) if fields.expose_hidden else 0):
        sums += project(others.pop(0).op("Flatten"), "static_weights")
    carried = [] if others else [layer.state(role, [1, x.size(1), fields.num_output], batch_axis=1) for role in roles]
    starts = others or [start for start, _ in carried]

    with graph.body(*[FLOAT] * (len(roles) + 2)) as body:
        h, *c, step_sums, step_cont = body.inputs
        total = project(h * step_cont, "hidden_weights") + step_sums
        states = _lstm_cell(c[0], total, step_cont) if is_lstm else [total.op("Tanh")]
        body.outputs = dict.fromkeys([*states, states[0].op("Squeeze", [0])], FLOAT)
    flags = cont.reshape(*x.sizes(0, 2), 1)
    *ends, y = graph.multi_output_op(len(roles) + 1, "Scan", *starts, sums, flags, body=body, num_scan_inputs=2)

    if not is_lstm:
        y = (project(y, "output_weights") + layer.constant("output_bias", next(weights))).op("Tanh")
    for (_, carry), end in zip(carried, ends, strict=False):
        carry(end)
    return [y, *ends] if fields.expose_hidden else [y]


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "LINEAR": lambda x: x,
    "LEAKY": lambda x: relu(x, 0.1),
    "RELU": lambda x: x.op("Relu"),
    "LOGISTIC": lambda x: x.op("Sigmoid"),
    "TANH": lambda x: x.op("Tanh"),
    "SWISH": swish,
    "MISH": mish,
}


def _bank(layer: CaffeLayer, fields: Message, index: int) -> Callable[[Tensor], Tensor]:
    """Returns a function that applies one of a layer's convolutions, with its normalization and activation."""
    blobs_each = 5 if fields.batch_normalize else 2
    arrays = layer.weights[index * blobs_each : (index + 1) * blobs_each]
    kernels, bias, *normalization = arrays
    operands = [layer.constant("weights", kernels), *([] if normalization else [layer.constant("bias", bias)])]
    pads = [fields.kernel_size // 2 * fields.dilation] * 4

    def apply(x: Tensor) -> Tensor:
        y = x.op("Conv", *operands, group=fields.group, pads=pads, dilations=[fields.dilation] * 2)
        if normalization:
            scale, mean, variance = normalization
            y = normalize_batch(layer, y, 4, [scale, bias, mean, variance], 1e-5, uses_stored_statistics(layer, fields))
        return _ACTIVATIONS[fields.DESCRIPTOR.fields_by_name["activation"].enum_type.values[fields.activation].name](y)

    return apply


def _gate_convolutions(layer: CaffeLayer, index: int, gates: int) -> Callable[[Tensor], list[Tensor]]:
    """Returns a function that applies those convolutions of a ConvLSTM that read one blob, giving a term per gate."""
    fields = layer.param.conv_lstm_param
    bank = _bank(layer, fields, index)
    # The channels are ordered by group and then by gate, but have to be split by gate.
    order = np.arange(gates * fields.num_output).reshape(fields.group, gates, -1).swapaxes(0, 1).ravel()
    return lambda x: (bank(x).op("Gather", order, axis=1) if fields.group > 1 else bank(x)).split(gates, axis=1)


@converts("CRNN")
def _crnn(layer: CaffeLayer) -> Tensor:
    if layer.is_training:
        raise UnexportableError("it forgets its state after each pass; remove its `phase: TRAIN`")
    x, fields = layer.x, layer.param.crnn_param
    from_input, from_hidden, to_output = (_bank(layer, fields, index) for index in range(3))
    old, carry = layer.state("h", [x.size(0), fields.num_hidden, x.static_size(2), x.static_size(3)], batch_axis=0)
    h = from_input(x) + from_hidden(old)
    h = h + old if fields.shortcut else h
    carry(h)
    return to_output(h)


@converts("ConvLSTM")
def _conv_lstm(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.conv_lstm_param
    steps = fields.time_steps if layer.is_training else fields.test_time_steps
    limit = float(fields.state_constrain if fields.HasField("state_constrain") else 32 * steps)
    gates_of_banks = [4, 4, 2, 1] if fields.peephole else [4, 4]
    from_input, from_hidden, *peepholes = (_gate_convolutions(layer, *bank) for bank in enumerate(gates_of_banks))
    sizes = [x.size(0) // steps, fields.num_output, x.static_size(2), x.static_size(3)]
    (h, carry_h), (c, carry_c) = (layer.state(role, sizes, batch_axis=0) for role in "hc")

    def gate(*terms: Tensor) -> Tensor:
        return functools.reduce(operator.add, terms).op("Sigmoid")

    frames = []
    for frame in x.split(steps, axis=0):
        forget_gate, input_gate, candidate, output_gate = map(operator.add, from_input(frame), from_hidden(h))
        from_cell = peepholes[0](c) if peepholes else []
        c = gate(forget_gate, *from_cell[:1]) * c + gate(input_gate, *from_cell[1:]) * candidate.op("Tanh")
        h = gate(output_gate, *(peepholes[1](c) if peepholes else [])) * c.op("Tanh")
        c = c.op("Clip", -limit, limit) if limit else c
        frames.append(h)
    carry_h(h)
    carry_c(c)
    return layer.graph.op("Concat", *frames, axis=0) if steps > 1 else h
