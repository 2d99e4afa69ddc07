# SPDX-License-Identifier: MIT
"""The operators of transformers, in small seeded models, against ONNX Runtime or NumPy."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from texts import npu

MICROSOFT = "com.microsoft"
RANDOM = np.random.default_rng(0)
BATCH, TOKENS, HEADS, GROUPS, DEPTH = 2, 5, 4, 2, 16
WIDTH = HEADS * DEPTH


@dataclass
class Constant:
    array: Any


def floats(*shape: int) -> Any:
    return RANDOM.standard_normal(shape, np.float32)


def ints(*values: int) -> Any:
    return np.array(values, np.int32)


class Node:
    """A model of one node. An input is an array, a Constant or None."""

    def __init__(self, name: str, inputs: list[Any], outputs: str = "y", **attributes: Any) -> None:
        self.name = name.removeprefix("ai.onnx.")
        self.domain = MICROSOFT if self.name == name else ""
        self.inputs, self.attributes = inputs, attributes
        self.outputs = [word.strip("-") for word in outputs.split()]

    def feeds(self) -> dict[str, Any]:
        return {f"x{i}": x for i, x in enumerate(self.inputs) if isinstance(x, np.ndarray)}

    def save(self, folder: Path) -> list[str]:
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        graph = helper.make_graph(
            [
                helper.make_node(
                    self.name, names, self.outputs, domain=self.domain, **self.attributes
                )
            ],
            "node",
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in self.feeds().items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in self.outputs if name],
            [
                numpy_helper.from_array(x.array, name)
                for name, x in zip(names, self.inputs, strict=True)
                if isinstance(x, Constant)
            ],
        )
        opsets = [helper.make_opsetid("", 24), helper.make_opsetid(MICROSOFT, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "m.onnx")
        for name, array in self.feeds().items():
            np.save(folder / name, array)
        return [str(folder / "m.onnx"), *(f"--input={folder / name}.npy" for name in self.feeds())]


def check(node: Node, folder: Path, kernels: str, expected: list[Any] | None = None) -> None:
    words = node.save(folder)
    expected = expected or onnxruntime.InferenceSession(words[0]).run(None, node.feeds())
    for backend in ("cpu", "ref"):
        npu("run", *words, "--backend", backend, "-o", folder / backend)
        for index, wanted in enumerate(expected):
            actual = np.load(folder / backend / f"output_{index}.npy")
            tolerance = 4e-3 if wanted.dtype == np.float16 else 1e-4
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(actual, wanted, 0, tolerance * np.abs(wanted).max())
    plan = json.loads(npu("plan", words[0], "--backend", "cpu", "--json"))
    planned = " ".join(workload["kernel"] for workload in plan["workloads"])
    assert "deferred" not in planned
    for kernel in kernels.split():
        assert kernel in planned


def rotary_tables(pairs: int = DEPTH // 2, dtype: Any = np.float32) -> list[Constant]:
    angles = np.outer(np.arange(40), 0.7 ** np.arange(pairs))
    return [Constant(function(angles).astype(dtype)) for function in (np.cos, np.sin)]


def group_query(
    filled: tuple[int, ...] = (7,),
    tokens: int = TOKENS,
    room: int = 0,
    is_packed: bool = False,
    dtype: Any = np.float32,
    more: tuple[Any, ...] = (),
    pairs: int = DEPTH // 2,
    **attributes: Any,
) -> Node:
    """Each of the batch has so many tokens in its past, whose length is room if that is given."""
    batch, total = len(filled), max(filled) + tokens
    parts = [
        floats(batch, tokens, heads * DEPTH).astype(dtype) for heads in (HEADS, GROUPS, GROUPS)
    ]
    pasts = floats(2, batch, GROUPS, room or max(filled), DEPTH).astype(dtype)
    for index, count in enumerate(filled):
        pasts[:, index, :, count:] = 0
    inputs = [
        *([np.concatenate(parts, 2), None, None] if is_packed else parts),
        *pasts,
        ints(*filled) + tokens - 1,
        Constant(np.array(total, np.int32)),
        *(rotary_tables(pairs, dtype) if attributes.get("do_rotary") else [None, None]),
        *more,
    ]
    heads = {"num_heads": HEADS, "kv_num_heads": GROUPS}
    return Node("GroupQueryAttention", inputs, "y keys values", **heads | attributes)


GROUP_QUERIES = {
    "first_prompt": group_query((0, 0), do_rotary=1),
    "prompt_into_room": group_query((0,), room=20, do_rotary=1),
    "growing": group_query(scale=0.4),
    "shared": group_query(room=30, do_rotary=1, is_packed=True),
    "ragged_decode": group_query((3, 9, 0), 1, do_rotary=1, rotary_interleaved=1),
    "ragged_shared": group_query((3, 9), 1, room=12, is_packed=True),
    "window": group_query(local_window_size=3),
    "window_decode": group_query((9, 2), 1, room=16, local_window_size=4),
    "softcap": group_query(softcap=1.5),
    "bidirectional": group_query(room=20, causal=0),
    "float16": group_query(room=20, dtype=np.float16, do_rotary=1),
    "positions": group_query(more=(np.array([[3, 1, 4, 1, 5]]),), do_rotary=1),
    "first_positions": group_query((0,), more=(np.array([[3, 1, 4, 1, 5]]),), do_rotary=1),
    "bias": group_query(room=20, more=(None, floats(1, HEADS, TOKENS, 12))),
}


@pytest.mark.parametrize("name", GROUP_QUERIES)
def test_group_query(tmp_path: Path, name: str) -> None:
    node = GROUP_QUERIES[name]
    check(node, tmp_path, "attention rope" if "do_rotary" in node.attributes else "attention")


def test_group_query_with_sinks(tmp_path: Path) -> None:
    check(group_query(smooth_softmax=1), tmp_path, "")
    check(group_query(more=(None, None, floats(HEADS))), tmp_path, "")


def test_group_query_with_norms(tmp_path: Path) -> None:
    scales = floats(2, DEPTH)
    node = group_query(more=(*[None] * 5, *map(Constant, scales)), do_rotary=1)
    plain = group_query(do_rotary=1)
    plain.inputs[2:5] = node.inputs[2:5]
    for index, scale in enumerate(scales):
        x = node.inputs[index].reshape(1, TOKENS, -1, DEPTH)
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * scale
        plain.inputs[index] = x.reshape(1, TOKENS, -1)
    expected = onnxruntime.InferenceSession(plain.save(tmp_path)[0]).run(None, plain.feeds())
    check(node, tmp_path, "attention norm", expected)


def rows(tokens: int = TOKENS, width: int = WIDTH) -> Any:
    return floats(BATCH, tokens, width)


def heads(tokens: int, count: int = HEADS) -> Any:
    return floats(BATCH, count, tokens, DEPTH)


def truths(*shape: int) -> Any:
    mask = RANDOM.integers(0, 2, shape, np.int32)
    mask[..., 0] = 1
    return mask


def multi_head(*inputs: Any, outputs: str = "y", **attributes: Any) -> Node:
    return Node("MultiHeadAttention", list(inputs), outputs, num_heads=HEADS, **attributes)


def projected(*inputs: Any, outputs: str = "y", width: int = 3 * WIDTH, **attributes: Any) -> Node:
    operands = [rows(width=24), Constant(floats(24, width) / 5), Constant(floats(width)), *inputs]
    return Node("Attention", operands, outputs, num_heads=HEADS, **attributes)


def quantized(dtype: Any, scales: int, zero: int) -> Node:
    """The input has 7 bits, so that no kernel of ONNX Runtime saturates."""
    limits = np.iinfo(dtype)
    inputs = [
        RANDOM.integers(0, 128, (BATCH, TOKENS, 24), np.uint8),
        Constant(RANDOM.integers(limits.min, limits.max, (24, 3 * WIDTH), dtype)),
        Constant(floats(3 * WIDTH)),
        np.array(0.02, np.float32),
        Constant(RANDOM.uniform(0.002, 0.004, scales).astype(np.float32)),
        truths(BATCH, TOKENS),
        np.array(60, np.uint8),
        Constant(np.full(scales, zero, dtype)),
    ]
    return Node("QAttention", inputs, num_heads=HEADS)


ATTENTIONS = {
    "quantized": quantized(np.uint8, 1, 120),
    "quantized_by_column": quantized(np.int8, 3 * WIDTH, 0),
    "cross": multi_head(rows(), rows(9), rows(9, 32), Constant(floats(2 * WIDTH + 32))),
    "keys_as_heads": multi_head(rows(), heads(9), heads(9), scale=0.1),
    "lengths": multi_head(rows(), rows(9), rows(9), None, ints(4, 9)),
    "padding": multi_head(rows(), rows(9), rows(9), None, truths(BATCH, 9), mask_filter_value=-2.0),
    "two_masks": multi_head(
        rows(), rows(9), rows(9), None, truths(BATCH, TOKENS, 9), floats(1, HEADS, TOKENS, 9)
    ),
    "past": multi_head(
        *(rows(), rows(), rows(), None, None, None, heads(3), heads(3)),
        outputs="y keys values",
        unidirectional=1,
    ),
    "projected": projected(),
    "projected_ends": projected(ints(2, 5)),
    "projected_ends_and_starts": projected(ints(4, 5, 1, 2)),
    "projected_padding": projected(truths(BATCH, TOKENS), None, floats(BATCH, 1, TOKENS, TOKENS)),
    "projected_sizes": projected(width=2 * WIDTH + 32, qkv_hidden_sizes=[WIDTH, WIDTH, 32]),
    "projected_past": projected(
        truths(BATCH, 8), floats(2, BATCH, HEADS, 3, DEPTH), outputs="y present", unidirectional=1
    ),
    "own_grouped": Node(
        "ai.onnx.Attention",
        [heads(TOKENS), *(heads(n, GROUPS) for n in (TOKENS, TOKENS)), None]
        + [heads(3, GROUPS), heads(3, GROUPS)],
        "y keys values",
        is_causal=1,
    ),
    "own_cap_then_mask": Node(
        "ai.onnx.Attention", [heads(TOKENS), heads(9), heads(9), floats(TOKENS, 9)], softcap=2.0
    ),
    "own_empty_rows": Node(
        "ai.onnx.Attention", [heads(TOKENS), heads(9), heads(9), np.tri(TOKENS, 9, -2, bool)]
    ),
    "own_outer_cache": Node(
        "ai.onnx.Attention",
        [heads(TOKENS), heads(9), heads(9), None, None, None, np.array([3, 8])],
        is_causal=1,
    ),
}


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention(tmp_path: Path, name: str) -> None:
    check(ATTENTIONS[name], tmp_path, "attention")


def test_packed_heads(tmp_path: Path) -> None:
    parts, bias = [rows(), rows(), rows()], Constant(floats(3 * WIDTH))
    plain = multi_head(*parts, bias)
    expected = onnxruntime.InferenceSession(plain.save(tmp_path)[0]).run(None, plain.feeds())
    packed = np.stack([part.reshape(BATCH, TOKENS, HEADS, DEPTH) for part in parts], 3)
    check(multi_head(packed, None, None, bias), tmp_path, "attention", expected)
    check(multi_head(parts[0], packed[:, :, :, 1:], None, bias), tmp_path, "attention", expected)


POSITIONS = RANDOM.integers(0, 40, (BATCH, TOKENS))
ROTATIONS = {
    "rows": Node("RotaryEmbedding", [rows(), POSITIONS, *rotary_tables()]),
    "offset": Node("RotaryEmbedding", [heads(TOKENS), np.array([7]), *rotary_tables()]),
    "interleaved": Node("RotaryEmbedding", [rows(), POSITIONS, *rotary_tables()], interleaved=1),
    "partial": Node(
        "RotaryEmbedding",
        [rows(), POSITIONS, *rotary_tables(4)],
        num_heads=HEADS,
        rotary_embedding_dim=8,
    ),
    "own": Node("ai.onnx.RotaryEmbedding", [heads(TOKENS), *rotary_tables(), POSITIONS]),
}


@pytest.mark.parametrize("name", ROTATIONS)
def test_rotation(tmp_path: Path, name: str) -> None:
    check(ROTATIONS[name], tmp_path, "rope")


def vectors(count: int, width: int = WIDTH) -> list[Constant]:
    return [Constant(floats(width)) for _ in range(count)]


def embedding(segments: Any, *inputs: Any, outputs: str) -> Node:
    words, positions, kinds = (Constant(floats(count, WIDTH)) for count in (40, 40, 2))
    tables = [words, positions, None if segments is None else kinds]
    operands = [POSITIONS.astype(np.int32), segments, *tables, *vectors(2), *inputs]
    return Node("EmbedLayerNormalization", operands, outputs, epsilon=1e-5)


NORMS = {
    "skip": Node("SkipLayerNormalization", [rows(), rows(), *vectors(3)], "y - - sum"),
    "shared_skip": Node("SkipLayerNormalization", [rows(), floats(TOKENS, WIDTH), *vectors(1)]),
    "simplified": Node(
        "SkipSimplifiedLayerNormalization", [rows(), rows(), *vectors(2)], "y - - sum", epsilon=0.1
    ),
    "words": embedding(None, outputs="y counts"),
    "segments": embedding(
        truths(BATCH, TOKENS),
        np.tri(BATCH, TOKENS, 2, np.int32),
        ints(4, 2, 0, 9, 1)[None],
        outputs="y counts sum",
    ),
}


@pytest.mark.parametrize("name", NORMS)
def test_norm(tmp_path: Path, name: str) -> None:
    check(NORMS[name], tmp_path, "norm")


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("has_skip", [False, True])
def test_group_norm(tmp_path: Path, has_skip: bool, channels_last: int) -> None:
    """ONNX Runtime has these for GPUs alone."""
    image, skip, (scales, offsets, bias) = floats(2, 3, 5, 12), floats(2, 12), vectors(3, 12)
    total = image + skip[:, None, None] + bias.array if has_skip else image
    groups = total.reshape(2, 15, 4, 3)
    y = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(
        groups.var((1, 3), keepdims=True) + 1e-5
    )
    y = y.reshape(image.shape) * scales.array + offsets.array
    y = y / (1 + np.exp(-y)) if has_skip else y
    image, y, total = (
        x if channels_last else np.moveaxis(x, 3, 1).copy() for x in (image, y, total)
    )
    attributes = {"groups": 4, "activation": int(has_skip), "channels_last": channels_last}
    if has_skip:
        node = Node("SkipGroupNorm", [image, scales, offsets, skip, bias], "y sum", **attributes)
    else:
        node = Node("GroupNorm", [image, scales, offsets], "y", **attributes)
    check(node, tmp_path, "norm", [y, total][: len(node.outputs)])


def test_bias_operators(tmp_path: Path) -> None:
    x, skip, (bias,) = rows(), rows(), vectors(1)
    check(Node("BiasAdd", [x, bias, skip]), tmp_path, "", [x + bias.array + skip])
    left, right = np.split(x + bias.array, 2, 2)
    gelu = Node("Gelu", [right.copy()])
    (gated,) = onnxruntime.InferenceSession(gelu.save(tmp_path)[0]).run(None, gelu.feeds())
    check(Node("BiasSplitGelu", [x, bias]), tmp_path, "gate", [left * gated])


def changed(node: Node, index: int, value: Any) -> Node:
    node.inputs[index] = value
    return node


FLAWS = {
    "num_heads": group_query(num_heads=0),
    "kv_num_heads": group_query(kv_num_heads=2**62, is_packed=True),
    "not made of 3 heads": group_query(num_heads=3),
    "total_sequence_length": changed(group_query(), 6, Constant(np.array(2, np.int32))),
    "cannot take": changed(group_query(), 3, floats(1, 3, 7, DEPTH)),
    "only one of past_key": changed(group_query(), 4, None),
    "index": changed(group_query(), 5, ints(2**31 - 1)),
    "do not fit the heads": group_query(do_rotary=1, pairs=DEPTH),
    "do_rotary needs": changed(group_query(do_rotary=1), 7, None),
    "sliding_window_cache is not supported": group_query(sliding_window_cache=1),
    "do not go together": multi_head(rows(), rows(9), rows(8)),
    "key_padding_mask of shape": multi_head(rows(), rows(), rows(), None, ints(1, 2, 3)),
    "mask does not fit": multi_head(rows(), rows(), rows(), None, None, floats(3, 1, 1, 1, 1)),
    "qkv_hidden_sizes": projected(qkv_hidden_sizes=[1]),
    "has no elements": projected(qkv_hidden_sizes=[WIDTH, 2**63 - 1, -(2**63)]),
    "not half as wide": Node(
        "RotaryEmbedding", [rows(), POSITIONS, *rotary_tables()], rotary_embedding_dim=-2
    ),
    "groups": Node("GroupNorm", [floats(1, 2, 2, 6), *vectors(2, 6)], groups=0, activation=0),
    "the axis is that of the batch": Node("ai.onnx.TensorScatter", [heads(9), heads(2)], axis=0),
}


@pytest.mark.parametrize("cause", FLAWS)
def test_flaws_are_named(tmp_path: Path, cause: str) -> None:
    assert cause in npu("run", *FLAWS[cause].save(tmp_path), "--backend", "cpu", status=1)


@pytest.mark.parametrize("tokens", [1, TOKENS])
def test_positions_and_masks_are_worked_out_once(tmp_path: Path, tokens: int) -> None:
    def count_workloads(layers: int) -> int:
        model = onnx.load(group_query(tokens=tokens, room=30, do_rotary=1).save(tmp_path)[0])
        del model.graph.output[:]
        for layer in range(1, layers):
            node = model.graph.node.add()
            node.CopyFrom(model.graph.node[layer - 1])
            node.input[0], node.input[3], node.input[4] = node.output
            node.output[:] = [f"{name}+" for name in node.output]
        model.graph.output.add().name = model.graph.node[-1].output[0]
        onnx.save(model, tmp_path / "m.onnx")
        plan = json.loads(npu("plan", tmp_path / "m.onnx", "--backend", "cpu", "--json"))
        return sum(workload["kernel"] != "view" for workload in plan["workloads"])

    # Two rotations, two writes to the cache, and the attention.
    assert count_workloads(3) - count_workloads(2) == 5
