# SPDX-License-Identifier: MIT
"""Generators of products, reductions, norms, recurrent layers and transforms."""

import math
from typing import Any

import numpy as np
from random_graph import Graph, generator


@generator
def matmul(g: Graph) -> None:
    batch, depth = g.shape(0, 3, 3), g.integer(1, 40)
    left, right = ([g.pick(1, size) for size in batch[g.integer(0, 2) :]] for _ in range(2))
    left = g.pick([depth], *[[*left, g.integer(1, 5), depth]] * 3)
    right = g.pick([depth], *[[*right, depth, g.integer(1, 40)]] * 3)
    g.op("MatMul", g.data(left), g.weights(*right) if g.flag() else g.data(right))


@generator
def gemm(g: Graph) -> None:
    (rows, depth, columns), turns_a, turns_b = g.shape(3, 3, 40), g.flag(), g.flag()
    a, b = g.data([rows, depth][:: 1 - 2 * turns_a]), [depth, columns][:: 1 - 2 * turns_b]
    c = g.maybe(g.weights(*g.pick([], [columns], [rows, 1], [rows, columns])))
    factors = {"alpha": g.pick(1.0, 0.5), "beta": g.pick(1.0, 0.0, 2.0)}
    g.op("Gemm", a, g.weights(*b), c, transA=turns_a, transB=turns_b, **factors)


@generator
def einsum(g: Graph) -> None:
    sizes = dict(zip("abcAB", g.integers(5, 1, 4), strict=True))
    batch, dtype = g.shape(0, 2, 3), g.pick(np.float32, np.float32, np.float64, np.int64)
    terms, arrays = [], []
    for _ in range(g.integer(1, 3)):
        labels = [g.pick(*sizes) for _ in range(g.integer(0, 3))]
        at, dims = g.integer(0, len(labels)), [sizes[label] for label in labels]
        if batch and g.flag():
            labels.insert(at, "...")
            dims[at:at] = [g.pick(1, size) for size in batch[g.flag() :]]
        terms.append("".join(labels))
        arrays.append(g.array(dims, dtype))
    equation = ", ".join(terms)
    if g.flag():
        kept = [label for label in sizes if label in equation and g.flag()] + ["..."]
        equation += " -> " + "".join(kept[index] for index in g.order(len(kept)))
    g.op("Einsum", *map(g.feed, arrays), equation=equation)
    g.expected = [np.asarray(np.einsum(equation, *arrays))]


@generator
def determinant(g: Graph) -> None:
    g.op("Det", g.data(g.shape(0, 2) + [g.integer(1, 6)] * 2))


@generator
def reduction(g: Graph) -> None:
    g.opset, shape = g.pick(11, 18), g.shape()
    kind = "Reduce" + g.pick(
        *["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare"]
    )
    axes, attributes = g.maybe(g.axes(len(shape))), {"keepdims": g.flag()}
    if g.opset < 18:
        g.op(kind, g.data(shape), axes=axes, **attributes)
    else:
        g.op(kind, g.data(shape), g.operand(axes) if axes else None, **attributes)


@generator
def arg_extreme(g: Graph) -> None:
    shape = g.shape()
    attributes = {"axis": g.axis(len(shape)), "keepdims": g.flag(), "select_last_index": g.flag()}
    g.op(g.pick("ArgMax", "ArgMin"), g.feed(g.array(shape).round()), **attributes)


@generator
def running(g: Graph) -> None:
    g.opset, shape = 26, g.shape()
    values, axis = g.data(shape, g.pick(np.float32, np.int64)), g.operand(g.axis(len(shape)))
    g.op(g.pick("CumSum", "CumProd"), values, axis, exclusive=g.flag(), reverse=g.flag())


@generator
def right_shift(g: Graph) -> None:
    g.opset, dtype = 28, g.pick(np.uint8, np.int8, np.int32, np.uint64)
    values = g.random.integers(-128, 128, 9).astype(dtype)
    counts = g.random.integers(-2, 8 * values.itemsize + 3, 9).astype(dtype)
    g.op("BitShift", g.input(values), g.input(counts), direction="RIGHT")
    g.expected = [values >> counts]


@generator
def softmax(g: Graph) -> None:
    g.opset, shape = g.pick(11, 13), g.shape(2)
    g.op(
        g.pick("Softmax", "LogSoftmax", "Hardmax"), g.data(shape), axis=g.maybe(g.axis(len(shape)))
    )


@generator
def norm(g: Graph) -> None:
    shape = [g.integer(1, 2), 2 * g.integer(1, 3), *(size + 2 for size in g.shape(1, 3))]
    image, channels, axis = g.data(shape), shape[1], g.axis(len(shape))
    scale, bias = g.weights(channels), g.weights(channels)
    variance = g.operand(np.abs(g.array([channels])) + 0.1, np.float32)
    g.pick(
        lambda: g.op("BatchNormalization", image, scale, bias, g.weights(channels), variance),
        lambda: g.op("InstanceNormalization", image, scale, bias, epsilon=0.01),
        lambda: g.op("GroupNormalization", image, scale, bias, num_groups=2),
        lambda: g.op("LayerNormalization", image, g.weights(*shape[axis:]), axis=axis),
        lambda: g.op("LpNormalization", image, axis=axis, p=g.integer(1, 2)),
        lambda: g.op("MeanVarianceNormalization", image, axes=[0, 2]),
    )()


@generator
def local_response_norm(g: Graph) -> None:
    """ONNX Runtime takes only odd sizes, and rank 4."""
    array, size = g.array(g.shape(3, 5, 7)), g.integer(1, 6)
    g.op("LRN", g.feed(array), size=size, alpha=0.5)
    distances = np.arange(array.shape[1]) - np.arange(array.shape[1])[:, None]
    is_near = (distances >= -((size - 1) // 2)) & (distances <= size // 2)
    g.expected = [
        array / (1 + 0.5 / size * np.einsum("ck,nk...->nc...", is_near, array**2)) ** 0.75
    ]


@generator
def loss(g: Graph) -> None:
    shape = g.shape(2, 4)
    shape[1] += 1
    targets = g.random.integers(0, shape[1], shape[:1] + shape[2:])
    targets.flat[0] = 0
    g.op(
        g.pick("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"),
        g.data(shape),
        g.operand(targets),
        g.maybe(g.operand(np.abs(g.array([shape[1]])) + 0.1, np.float32)),
        ignore_index=g.maybe(1),
        reduction=g.pick("none", "sum", "mean"),
    )


@generator
def recurrent(g: Graph) -> None:
    kind, gates, functions = g.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = g.pick("forward", "reverse", "bidirectional")
    steps, batch, depth, units = g.integer(1, 5), g.integer(1, 3), *g.shape(2, 2, 20)
    ways, is_batch_first = 1 + (direction == "bidirectional"), g.flag()
    attributes: dict[str, Any] = {"direction": direction, "hidden_size": units}
    attributes["clip"] = g.maybe(0.8)
    if g.flag():
        names = [g.pick("Sigmoid", "Tanh", "Softsign") for _ in range(ways * functions)]
        if kind != "RNN":
            names[-1] = g.pick("HardSigmoid", "ScaledTanh", "Affine", "LeakyRelu", "Elu")
            attributes |= {"activation_alpha": [0.3], "activation_beta": [0.6]}
        attributes["activations"] = names
    if kind != "RNN":
        attributes["input_forget" if kind == "LSTM" else "linear_before_reset"] = g.flag()
    inputs = [
        g.data([steps, batch, depth]),
        g.weights(ways, gates * units, depth),
        g.weights(ways, gates * units, units),
        g.maybe(g.weights(ways, 2 * gates * units)),
        g.maybe(g.operand(g.integers(batch, 1, steps), np.int32)),
        g.maybe(g.weights(ways, batch, units)),
    ]
    if kind == "LSTM":
        inputs += [g.maybe(g.weights(ways, batch, units)), g.maybe(g.weights(ways, 3 * units))]
    count = g.integer(1, 2 + (kind == "LSTM"))
    outputs = g.ops(kind, count, *inputs, **attributes)
    if not is_batch_first:
        return
    # ONNX Runtime has only the other layout.
    y, *states = g.evaluate(outputs)
    g.expected = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    g.nodes.pop()
    g.unread = []
    for index in (0, 5, 6)[: 2 + (kind == "LSTM")]:
        inputs[index] = inputs[index] and g.op("Transpose", inputs[index], perm=[1, 0, 2])
    g.ops(kind, count, *inputs, layout=1, **attributes)


def parts(values: Any) -> Any:
    return np.stack([values.real, values.imag], -1).astype(np.float32)


@generator
def dft(g: Graph) -> None:
    shape = g.shape(2, 3, 18)
    axis, length = g.integer(0, len(shape) - 1), g.integer(1, 40)
    is_inverse, is_onesided = g.flag(), g.flag()
    is_real = not is_inverse and (is_onesided or g.flag())
    array = g.array([*shape, 1 if is_real else 2])
    values = array[..., 0] if is_real else array[..., 0] + 1j * array[..., 1]
    operands = g.feed(array), g.operand(length), g.operand(axis)
    g.op("DFT", *operands, inverse=is_inverse, onesided=is_onesided)
    transforms: Any = (np.fft.fft, np.fft.rfft), (np.fft.ifft, np.fft.irfft)
    expected = parts(transforms[is_inverse][is_onesided](values, length, axis))
    g.expected = [expected[..., :1] if is_inverse and is_onesided else expected]


@generator
def stft(g: Graph) -> None:
    g.opset, length = 17, g.integer(2, 20)
    kind = g.pick("HannWindow", "HammingWindow", "BlackmanWindow")
    window = g.op(kind, g.operand(length), periodic=g.flag()) if g.flag() else None
    signal, step = g.data([g.integer(1, 2), g.integer(20, 50), 1]), g.operand(g.integer(1, 9))
    g.op("STFT", signal, step, window, g.operand(length), onesided=g.flag())


@generator
def mel_weights(g: Graph) -> None:
    sizes = g.integer(1, 20), g.integer(16, 200), 16000
    edges = g.operand(g.integer(1, 300), np.float32), g.operand(g.integer(3000, 7000), np.float32)
    g.op("MelWeightMatrix", *map(g.operand, sizes), *edges)


@generator
def draws(g: Graph) -> None:
    """Only certain outcomes can be compared."""
    rows, classes, samples = g.shape(3, 3)
    chosen = np.array(g.integers(rows, 0, classes - 1), np.int32)
    chances = np.eye(classes, dtype=np.float32)[chosen]
    g.op("Bernoulli", g.input(chances))
    g.op("Multinomial", g.input(chances * 200), sample_size=samples)
    g.expected = [chances, np.repeat(chosen[:, None], samples, 1)]


def swish(values: Any, alpha: float = 1) -> Any:
    return values / (1 + np.exp(-alpha * values))


@generator
def newest_elementwise(g: Graph) -> None:
    g.opset, shape = 29, g.shape()
    a, b, axis = g.array(shape), g.array(shape), g.axis(len(shape))
    g.op("Expm1", g.feed(a))
    g.op("Log1p", g.feed(np.abs(a)))
    g.op("LogCumSumExp", g.feed(a * 100), axis=axis)
    g.op("SwiGLU", g.feed(a), g.feed(b), alpha=0.5)
    g.op("GeGLU", g.feed(a), g.feed(b))
    gelu = a / 2 * (1 + np.vectorize(math.erf, [np.float32])(a / 2**0.5))
    g.expected = [np.expm1(a), np.log1p(np.abs(a)), np.logaddexp.accumulate(a * 100, axis)]
    g.expected += [swish(a, 0.5) * b, gelu * b]


@generator
def grouped_matmul(g: Graph) -> None:
    g.opset, is_turned = 29, g.flag()
    rows, groups, depth, columns = g.shape(4, 4, 7)
    tokens, weights = g.array([rows, depth]), g.array([groups, depth, columns])
    choices, bias = (
        g.random.integers(0, groups, (rows, g.integer(1, 2))),
        g.array([groups, columns]),
    )
    stored = g.operand(weights.swapaxes(1, 2) if is_turned else weights, np.float32)
    operands = g.feed(tokens), stored, g.operand(choices), g.constant(bias)
    g.op("GroupedMatMul", *operands, transB=is_turned)
    g.expected = [np.einsum("mk,mskn->msn", tokens, weights[choices]) + bias[choices]]


@generator
def causal_conv(g: Graph) -> None:
    g.opset, dilation, has_past, is_activated = 29, g.integer(1, 2), g.flag(), g.flag()
    batch, channels, size, length = *g.shape(3, 3, 4), g.integer(0, 6)
    signal, weights = g.array([batch, channels, length]), g.array([channels, 1, size])
    past = g.array([batch, channels, (size - 1) * dilation]) * has_past
    operands = g.feed(signal), g.constant(weights), None, g.feed(past) if has_past else None
    activation = "silu" if is_activated else "none"
    g.ops("CausalConvWithState", 2, *operands, dilation=dilation, activation=activation)
    whole = np.concatenate([past, signal], 2)
    sums = sum(whole[..., i * dilation :][..., :length] * weights[..., i] for i in range(size))
    g.expected = [swish(sums) if is_activated else sums, whole[..., length:]]


@generator
def linear_attention(g: Graph) -> None:
    g.opset, rule = 29, g.pick("linear", "gated", "delta", "gated_delta")
    batch, tokens, keys, depth, width = g.shape(5, 5, 4)
    queries, values = g.pick((keys * g.integer(1, 2), keys), (keys, 2 * keys))
    heads = max(queries, values)
    q, k = (g.array([batch, tokens, count, depth]) / 2 for count in (queries, keys))
    v, state = g.array([batch, tokens, values, width]), g.array([batch, values, depth, width])
    decay = -np.abs(g.array([batch, tokens, values, g.pick(1, depth)])) * ("gated" in rule)
    rate = g.array([batch, tokens, g.pick(1, values), 1])
    flat = [g.feed(array.reshape(batch, tokens, -1)) for array in (q, k, v, decay, rate)]
    given = flat[3] if "gated" in rule else None, flat[4] if "delta" in rule else None
    counts = {"q_num_heads": queries, "kv_num_heads": keys, "v_num_heads": values * (values > keys)}
    past = g.feed(state)
    g.unread = []
    g.ops("LinearAttention", 3, *flat[:3], past, *given, update_rule=rule, **counts)
    states, k = [], k.repeat(values // keys, 2)
    for t in range(tokens):
        state, update = state * np.exp(decay[:, t, :, :, None]), v[:, t]
        if "delta" in rule:
            update = rate[:, t] * (update - np.einsum("bhkv,bhk->bhv", state, k[:, t]))
        states.append(state := state + k[:, t, :, :, None] * update[:, :, None])
    history = np.stack(states, 1)
    shared = history.repeat(heads // values, 2), q.repeat(heads // queries, 2) / depth**0.5
    g.expected = [np.einsum("bthkv,bthk->bthv", *shared).reshape(batch, tokens, -1), state, history]
