# SPDX-License-Identifier: MIT
"""The LSTMs with each of their optional parts, the RNNs and SVDF."""

import math
from functools import partial

import numpy as np
from case import generator
from graph import Options, Quant, Tensor, constant

TANH = 4


class Parts:
    """Makes the operator's constants and states in the types of one of its three forms."""

    def __init__(self, case, form):
        self.case = case
        self.form = form

    def weights(self, shape, span, integer_type="int8", in_dynamic="int8"):
        dtype = {"float32": "float32", "dynamic": in_dynamic, "int8": integer_type}[self.form]
        if dtype == "float32":
            return constant(self.case.values(dtype, shape, -span, span))
        most = np.iinfo(dtype).max
        quant = Quant(span * self.case.scale(0.7, 1.4) / most)
        return constant(self.case.values(dtype, shape, -most, most), quant)

    def matrix(self, rows, columns):
        return self.weights((rows, columns), 1.5 / math.sqrt(columns))

    def bias(self, count):
        if self.form == "int8":
            return constant(self.case.values("int32", [count], -8000, 8000), Quant(1e-4))
        return constant(self.case.values("float32", [count], -1, 1))

    def state(self, shape, integer_type, quant):
        if self.form == "int8":
            return Tensor(integer_type, quant, shape, is_variable=True)
        return Tensor("float32", None, shape, is_variable=True)


def scales_of_intermediates(case, hidden):
    gates = [Tensor("int16", Quant(case.scale(1e-4, 1e-3)), (0,)) for _ in range(4)]
    return [*gates, Tensor("int8", hidden, (0,))]


FORMS = ("float32", "dynamic", "int8")


@generator("UNIDIRECTIONAL_SEQUENCE_LSTM", FORMS, 4)
def lstm(case, form, is_step=False):
    parts = Parts(case, form)
    has_input_gate, peeps, projects, norms = (case.chance(p) for p in (0.7, 0.3, 0.3, 0.3))
    batches, steps = case.pick(1, 1, 2, 3), case.length(8)
    inputs, cells = case.length(40), case.length(40) + 3 * norms
    # The reference's integer peepholes take the number of outputs for that of cells.
    outputs = case.length(30) if projects and not (peeps and form == "int8") else cells
    outputs = min(outputs, 3 * cells) if is_step else outputs  # or the reference crashes
    is_diagonal = form == "float32" and not projects and not is_step and case.chance(0.1)
    time_major = case.chance()

    def gates(make, wanted=True, count=4):
        return [make() if wanted and (i or has_input_gate) else None for i in range(count)]

    def recurrent():
        return parts.weights([cells], 1) if is_diagonal else parts.matrix(cells, outputs)

    dtype = "int8" if form == "int8" else "float32"
    shape = (steps, batches, inputs) if time_major else (batches, steps, inputs)
    shape = (batches, inputs) if is_step else shape
    state = Quant(case.scale(0.5, 2) / 128, case.between(-20, 20))
    hidden = Quant(case.scale(0.5, 2) / 128, case.between(-20, 20)) if projects else state
    operands = [
        case.input(case.values(dtype, shape), case.quant(dtype, 2)),
        *gates(lambda: parts.matrix(cells, inputs)),
        *gates(recurrent),
        *gates(lambda: parts.weights([cells], 0.5, "int16"), peeps, 3),
        *gates(lambda: parts.bias(cells)),
        parts.matrix(outputs, cells) if projects else None,
        parts.bias(outputs) if projects and case.chance() else None,
        parts.state((batches, outputs), "int8", state),
        parts.state((batches, cells), "int16", Quant(2.0 ** case.between(-15, -9))),
        *gates(lambda: parts.weights([cells], 1, "int16", "float32"), norms),
    ]
    # With no activation, the reference's output comes from stale scratch memory.
    activation = case.pick(TANH, case.between(1, TANH)) if form == "float32" else TANH
    options = Options(
        "LSTM" if is_step else "UnidirectionalSequenceLSTM",
        fused_activation_function=activation,
        cell_clip=case.pick(0, 10, case.scale(0.5, 2)),
        proj_clip=case.pick(0, case.scale(0.2, 1)),
        asymmetric_quantize_inputs=case.chance(),
        **(
            {} if is_step else {"time_major": time_major, "diagonal_recurrent_tensors": is_diagonal}
        ),
    )
    case.runs = 2
    case.op(
        "LSTM" if is_step else "UNIDIRECTIONAL_SEQUENCE_LSTM",
        operands if norms or form == "int8" or case.chance() else operands[:20],
        Tensor(dtype, state if form == "int8" else None),
        options,
        intermediates=scales_of_intermediates(case, hidden) if form == "int8" else (),
    )


generator("LSTM", FORMS, 2)(partial(lstm, is_step=True))


@generator("BASIC_LSTM", ("float32", "uint8"), 2)
def basic_lstm(case, dtype):
    batches, inputs, cells = case.length(4), case.length(30), case.length(30)
    is_real, keeps_state = dtype == "float32", case.chance()
    wide = dtype if is_real else "int16"
    unit, cell_quant = (None, None) if is_real else (Quant(2.0**-7, 128), Quant(2.0**-11))

    def last(dtype, quant):
        if keeps_state and is_real:
            return Tensor(dtype, quant, (batches, cells), is_variable=True)
        return case.data(dtype, (batches, cells), quant)

    shape, span = (4 * cells, inputs + cells), 3 / math.sqrt(inputs + cells)
    if is_real:
        weights = constant(case.values(dtype, shape, -span, span))
        bias = constant(case.values(dtype, shape[:1]))
    else:
        # The reference borrows an optimised product, which rounds alike only at such scales.
        quant = Quant(np.float32(case.scale(1 / 63, 1 / 33)), 120)
        weights = constant(case.values(dtype, shape, 100, 140), quant)
        bias = constant(case.values("int32", shape[:1], -9999, 9999), Quant(quant.scale / 128))
    x = case.data(dtype, (batches, inputs), unit)
    outputs = [Tensor(dtype, unit), Tensor(wide, cell_quant), Tensor(dtype, unit), Tensor(wide)]
    options = Options("LSTM", fused_activation_function=TANH, kernel_type=1)
    case.runs = 3
    case.op(
        "LSTM", [x, last(dtype, unit), weights, bias, last(wide, cell_quant)], outputs, options, 2
    )


class Sequences:
    """The inputs of a bidirectional layer. The auxiliary one may have weights, or go backwards."""

    def __init__(self, case, is_lstm):
        """It keeps to the forms in which the reference stays within its tensors."""
        self.batches, steps = case.pick(1, 1, 2, 3), case.length(8)
        self.width = case.length(30)
        time_major, merges = case.chance(), case.chance()
        self.options = {"time_major": time_major, "merge_outputs": merges}
        if is_lstm and merges and not time_major:
            self.batches = 1
        outer = (steps, self.batches) if time_major else (self.batches, steps)
        is_plain_loop = not is_lstm and not time_major
        use = case.pick(None, "weighted", "weighted" if is_plain_loop else "backwards")
        self.has_aux_weights = use == "weighted"
        self.aux_width = case.length(30) if use and is_plain_loop else self.width
        self.input = case.data("float32", (*outer, self.width))
        self.aux = case.data("float32", (*outer, self.aux_width)) if use else None
        self.outputs = [Tensor("float32") for _ in range(2 - merges)]
        case.runs = 2


@generator("BIDIRECTIONAL_SEQUENCE_LSTM", FORMS[:2], 4)
def bidirectional_lstm(case, form):
    parts, sequences = Parts(case, form), Sequences(case, is_lstm=True)
    has_input_gate, peeps, projects = (case.chance(p) for p in (0.7, 0.3, 0.3))
    cells = case.length(20)
    outputs = case.length(min(20, 3 * cells)) if projects else cells  # or the reference crashes

    def gates(make, wanted=True, count=4):
        return [make() if wanted and (i or has_input_gate) else None for i in range(count)]

    weights, states, aux_weights = [], [], []
    for _ in range(2):
        weights += [
            *gates(lambda: parts.matrix(cells, sequences.width)),
            *gates(lambda: parts.matrix(cells, outputs)),
            *gates(lambda: parts.weights([cells], 0.5), peeps, 3),
            *gates(lambda: parts.bias(cells)),
            parts.matrix(outputs, cells) if projects else None,
            parts.bias(outputs) if projects else None,
        ]
        states += [parts.state((sequences.batches, n), None, None) for n in (outputs, cells)]
        aux_weights += gates(
            lambda: parts.matrix(cells, sequences.aux_width), sequences.has_aux_weights
        )
    options = Options(
        "BidirectionalSequenceLSTM",
        fused_activation_function=TANH,
        cell_clip=case.pick(0, case.scale(0.5, 2)),
        proj_clip=case.pick(0, case.scale(0.2, 1)),
        **sequences.options,
    )
    operands = [sequences.input, *weights, *states, sequences.aux, *aux_weights]
    case.op("BIDIRECTIONAL_SEQUENCE_LSTM", operands, sequences.outputs, options)


def rnn_operands(parts, batches, inputs, units):
    state = parts.state((batches, units), None, None)
    return [parts.matrix(units, inputs), parts.matrix(units, units), parts.bias(units), state]


@generator("RNN", FORMS[:2], 2)
def rnn(case, form):
    x = case.data("float32", (case.length(4), case.length()))
    options = Options("RNN", fused_activation_function=case.between(0, TANH))
    case.runs = 3
    operands = rnn_operands(Parts(case, form), *x.shape, case.length())
    case.op("RNN", [x, *operands], Tensor("float32"), options)


@generator("UNIDIRECTIONAL_SEQUENCE_RNN", FORMS[:2], 2)
def sequence_rnn(case, form):
    x, time_major = (
        case.data("float32", (case.length(6), case.length(6), case.length())),
        case.chance(),
    )
    activation = case.between(0, TANH)
    options = Options("SequenceRNN", time_major=time_major, fused_activation_function=activation)
    case.runs = 2
    operands = rnn_operands(Parts(case, form), x.shape[time_major], x.shape[2], case.length())
    case.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *operands], Tensor("float32"), options)


@generator("BIDIRECTIONAL_SEQUENCE_RNN", FORMS[:2], 4)
def bidirectional_rnn(case, form):
    parts, sequences = Parts(case, form), Sequences(case, is_lstm=False)
    operands, aux_weights = [sequences.input], []
    for units in (case.length(30), case.length(30)):
        operands += rnn_operands(parts, sequences.batches, sequences.width, units)
        aux_weights.append(
            parts.matrix(units, sequences.aux_width) if sequences.has_aux_weights else None
        )
    activation = case.between(0, TANH)
    options = Options(
        "BidirectionalSequenceRNN", fused_activation_function=activation, **sequences.options
    )
    case.op(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        [*operands, sequences.aux, *aux_weights],
        sequences.outputs,
        options,
    )


@generator("SVDF", FORMS, 3)
def svdf(case, form):
    parts, dtype = Parts(case, form), "int8" if form == "int8" else "float32"
    batches, inputs, units = case.length(4), case.length(), case.length(20)
    rank, memory = case.between(1, 3), case.length(20)
    operands = [
        case.input(case.values(dtype, (batches, inputs)), case.quant(dtype, 2)),
        parts.matrix(units * rank, inputs),
        parts.weights((units * rank, memory), 0.05, "int16"),
        parts.bias(units) if case.chance(0.8) else None,
        parts.state((batches, units * rank * memory), "int16", Quant(case.scale(1e-4, 1e-3))),
    ]
    activation = 1 if form == "int8" else case.between(0, TANH)
    options = Options("SVDF", rank=rank, fused_activation_function=activation)
    case.runs = 4
    case.op("SVDF", operands, Tensor(dtype, case.quant(dtype, 0.3)), options)
