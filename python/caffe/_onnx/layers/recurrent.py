"""Layers with a state. ONNX's own LSTM cannot start a new sequence in mid-run, as `cont` does, so these use a Scan."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from ..._types import Array
from ..graph import FLOAT, Tensor
from .activation import mish, rectify, swish
from .normalization import normalize_batch, uses_stored_statistics
from .site import Site, converts


def _lstm_cell(c: Tensor, sums: Tensor, cont: Tensor) -> list[Tensor]:
    """Returns h and c."""
    *gates, candidate = sums.split(4, axis=2)
    admit, keep, emit = (gate.op("Sigmoid") for gate in gates)
    c = cont * keep * c + admit * candidate.op("Tanh")
    return [emit * c.op("Tanh"), c]


@converts("LSTMUnit")
def _lstm_unit(site: Site) -> list[Tensor]:
    c, sums, cont = site.bottoms
    return _lstm_cell(c, sums, cont.reshape(1, -1, 1))[::-1]


@converts("LSTM", "RNN")
def _recurrent(site: Site) -> list[Tensor]:
    """States are 1 x streams x units throughout."""
    graph, fields, is_lstm = site.graph, site.param.recurrent_param, site.param.type == "LSTM"
    (x, cont, *others), weights = site.bottoms, iter(site.weights)
    roles = ["h", "c"] if is_lstm else ["h"]

    def project(values: Tensor, role: str) -> Tensor:
        return values.op("MatMul", site.constant(role, next(weights).T))

    sums = project(x.reshape(0, 0, -1), "input_weights") + site.constant("bias", next(weights))
    if len(others) > (len(roles) if fields.expose_hidden else 0):
        sums += project(others.pop(0).op("Flatten"), "static_weights")
    carried = [] if others else [site.state(role, [1, x.size(1), fields.num_output], batch_axis=1) for role in roles]
    starts = others or [start for start, _ in carried]

    with graph.body(*[FLOAT] * (len(roles) + 2)) as body:
        h, *c, step_sums, step_cont = body.inputs
        total = project(h * step_cont, "hidden_weights") + step_sums
        states = _lstm_cell(c[0], total, step_cont) if is_lstm else [total.op("Tanh")]
        body.outputs = dict.fromkeys([*states, states[0].op("Squeeze", [0])], FLOAT)
    flags = cont.reshape(*x.sizes(0, 2), 1)
    *ends, y = graph.many(len(roles) + 1, "Scan", *starts, sums, flags, body=body, num_scan_inputs=2)

    if not is_lstm:
        y = (project(y, "output_weights") + site.constant("output_bias", next(weights))).op("Tanh")
    for (_, carry), end in zip(carried, ends, strict=False):
        carry(end)
    return [y, *ends] if fields.expose_hidden else [y]


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "LINEAR": lambda x: x,
    "LEAKY": lambda x: rectify(x, 0.1),
    "RELU": lambda x: x.op("Relu"),
    "LOGISTIC": lambda x: x.op("Sigmoid"),
    "TANH": lambda x: x.op("Tanh"),
    "SWISH": swish,
    "MISH": mish,
}


def _bank(site: Site, arrays: list[Array]) -> Callable[[Tensor], list[Tensor]]:
    """The convolutions of a ConvLSTM that read one blob. They give a term for each of their gates."""
    fields = site.param.conv_lstm_param
    kernels, bias, *normalization = arrays
    operands = [site.constant("weights", kernels), *([] if normalization else [site.constant("bias", bias)])]
    gates = len(kernels) // fields.num_output
    pads = [fields.kernel_size // 2 * fields.dilation] * 4

    def terms(x: Tensor) -> list[Tensor]:
        y = x.op("Conv", *operands, group=fields.group, pads=pads, dilations=[fields.dilation] * 2)
        if normalization:
            scale, mean, variance = normalization
            y = normalize_batch(site, y, 4, [scale, bias, mean, variance], 1e-5, uses_stored_statistics(site, fields))
        if fields.group > 1:  # The channels run through the groups first, and then the gates.
            y = y.op("Gather", np.arange(len(kernels)).reshape(fields.group, gates, -1).swapaxes(0, 1).ravel(), axis=1)
        return _ACTIVATIONS[fields.Activation.Name(fields.activation)](y).split(gates, axis=1)

    return terms


@converts("ConvLSTM")
def _conv_lstm(site: Site) -> Tensor:
    x, fields = site.x, site.param.conv_lstm_param
    steps = fields.time_steps if site.trains else fields.test_time_steps
    limit = float(fields.state_constrain if fields.HasField("state_constrain") else 32 * steps)
    each = 5 if fields.batch_normalize else 2
    banks = [_bank(site, site.weights[first : first + each]) for first in range(0, len(site.weights), each)]
    from_input, from_hidden, *peepholes = banks
    sizes = [x.size(0) // steps, fields.num_output, x.fixed(2), x.fixed(3)]
    (h, carry_h), (c, carry_c) = (site.state(role, sizes, batch_axis=0) for role in "hc")

    def gate(*terms: Tensor) -> Tensor:
        return functools.reduce(operator.add, terms).op("Sigmoid")

    frames = []
    for frame in x.split(steps, axis=0):
        keep, admit, candidate, emit = map(operator.add, from_input(frame), from_hidden(h))
        seen = peepholes[0](c) if peepholes else []
        c = gate(keep, *seen[:1]) * c + gate(admit, *seen[1:]) * candidate.op("Tanh")
        h = gate(emit, *(peepholes[1](c) if peepholes else [])) * c.op("Tanh")
        c = c.op("Clip", -limit, limit) if limit else c
        frames.append(h)
    carry_h(h)
    carry_c(c)
    return site.graph.op("Concat", *frames, axis=0) if steps > 1 else h
