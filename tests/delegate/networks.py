# SPDX-License-Identifier: MIT
"""Small float models, with every shape stated as a converter states it."""

import numpy as np
from graph import Graph, Options, Tensor, constant

SAME, VALID = 0, 1
CHANNELS = 4


def floats(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype("float32")


def like(x):
    return Tensor(x.dtype, x.quant, x.shape)


def start(*shape):
    graph = Graph()
    return graph, graph.input(floats(*shape))


def conv(graph, x, weights=None, padding=SAME):
    weights = weights or constant(floats(CHANNELS, 3, 3, CHANNELS))
    options = Options("Conv2D", padding=padding, stride_w=1, stride_h=1)
    return graph.op("CONV_2D", [x, weights, constant(floats(CHANNELS))], like(x), options)


def lacking(graph, x):
    """An operator that libnpu does not have. It gives x, whose first dimension must stay."""
    keys = constant(np.arange(x.shape[0], dtype="int32"))
    results = [like(x), Tensor("uint8", shape=keys.shape)]
    return graph.op("HASHTABLE_LOOKUP", [keys, keys, x], results)[0]


def past_limits(graph, x):
    """One that gives x in any shape, and whose empty list of axes has too high a rank."""
    axes = constant(np.zeros((1,) * 8 + (0,), "int32"))
    return graph.op("SUM", [x, axes], like(x), Options("Reducer"))


def add(graph, x, y):
    return graph.op("ADD", [x, y], like(x), Options("Add"))


def whole():
    graph, x = start(1, 8, 8, CHANNELS)
    add(graph, conv(graph, x), x)
    return graph


def split(middle=past_limits):
    """A residual connection leads around the operator in the middle."""
    graph, x = start(1, 8, 8, CHANNELS)
    y = conv(graph, x)
    add(graph, conv(graph, middle(graph, y)), y)
    return graph
