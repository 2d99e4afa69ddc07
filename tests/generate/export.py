# SPDX-License-Identifier: MIT
"""A small seeded decoder as an ONNX file with past keys and values, in the exporters' styles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

LAYERS, HEADS, GROUPS, DEPTH = 2, 4, 2, 16
WIDTH = HEADS * DEPTH
MICROSOFT = "com.microsoft"
PASTS = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]


@dataclass(frozen=True)
class Export:
    attention: str = "MatMul"  # or the name of an operator that does it all
    has_positions: bool = True
    has_branch: bool = False
    shares_past: bool = False  # something but the Concat reads it
    window: int = 0
    cache_type: int = TensorProto.FLOAT
    positions: int = 700
    vocabulary: int = 203

    def content(self) -> bytes:
        return bytes(Writer(self).model().SerializeToString())

    def logits(self, ids: list[int]) -> Any:
        """ONNX Runtime's at each position, from one run with no past."""
        session = onnxruntime.InferenceSession(self.content())
        empty = np.zeros((1, GROUPS, 0, DEPTH), helper.tensor_dtype_to_np_dtype(self.cache_type))
        feeds = {
            "input_ids": np.array([ids]),
            "attention_mask": np.ones((1, len(ids)), np.int64),
            "position_ids": np.arange(len(ids))[None],
            "use_cache_branch": np.array([False]),
        }
        inputs = {port.name: feeds.get(port.name, empty) for port in session.get_inputs()}
        return session.run(["logits"], inputs)[0][0].astype(np.float32)


class Writer:
    def __init__(self, export: Export) -> None:
        self.export = export
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.count = 0
        self.random = np.random.default_rng(0)

    def name(self, value: Any = None) -> str:
        if isinstance(value, str):
            return value
        self.count += 1
        if value is not None:
            array = np.asarray(value)
            array = array.astype(np.float32) if array.dtype == np.float64 else array
            self.constants.append(numpy_helper.from_array(array, f"t{self.count}"))
        return f"t{self.count}"

    def many(self, count: int, op: str, *inputs: Any, **attributes: Any) -> list[str]:
        outputs = [self.name() for _ in range(count)]
        self.nodes.append(helper.make_node(op, list(map(self.name, inputs)), outputs, **attributes))
        return outputs

    def op(self, op: str, *inputs: Any, **attributes: Any) -> str:
        return self.many(1, op, *inputs, **attributes)[0]

    def project(self, x: str, width: int) -> str:
        return self.op("MatMul", x, self.random.standard_normal((WIDTH, width)) / WIDTH**0.5)

    def norm(self, x: str) -> str:
        return self.op("RMSNormalization", x, np.ones(WIDTH))

    def cast(self, x: str, to: int = TensorProto.FLOAT) -> str:
        return x if self.export.cache_type == TensorProto.FLOAT else self.op("Cast", x, to=to)

    def length(self, x: str, axis: int) -> str:
        return self.op("Gather", self.op("Shape", x), axis)

    def tables(self) -> list[Any]:
        angles = np.outer(np.arange(self.export.positions), 0.5 ** np.arange(DEPTH // 2))
        return [np.cos(angles), np.sin(angles)]

    def heads(self, x: str) -> str:
        return self.op("Transpose", self.op("Reshape", x, [0, 0, -1, DEPTH]), perm=[0, 2, 1, 3])

    def repeat(self, x: str) -> str:
        x = self.op(
            "Expand", self.op("Unsqueeze", self.cast(x), [2]), [1, 1, HEADS // GROUPS, 1, 1]
        )
        return self.op("Reshape", x, [0, HEADS, -1, DEPTH])

    def visible(self, places: str, is_causal: bool) -> str:
        """As in Transformers, by places in the present, and not by positions."""
        keys = self.op("Range", 0, self.length("attention_mask", 1), 1)
        distances = self.op("Sub", self.op("Unsqueeze", places, [1]), keys)
        visible = self.op("Cast", "attention_mask", to=TensorProto.BOOL)
        if self.export.window:
            visible = self.op("And", visible, self.op("Less", distances, self.export.window))
        if is_causal:
            visible = self.op("And", visible, self.op("GreaterOrEqual", distances, 0))
        return visible

    def attend(self, parts: list[str], pasts: list[str], uses_past: bool) -> list[str]:
        first = self.length(pasts[0], 2) if uses_past else self.name(0)
        places = self.op("Range", first, self.op("Add", first, self.length("input_ids", 1)), 1)
        positions = (
            "position_ids" if self.export.has_positions else self.op("Unsqueeze", places, [0])
        )
        query, key, value = map(self.heads, parts)
        query, key = (
            self.op("RotaryEmbedding", x, *self.tables(), positions) for x in (query, key)
        )
        visible = self.visible(places, not (self.export.has_branch and uses_past))
        if self.export.attention == "Attention":
            y, *presents = self.many(3, "Attention", query, key, value, visible, *pasts)
        else:
            presents = [self.cast(x, self.export.cache_type) for x in (key, value)]
            for index, past in enumerate(pasts if uses_past else []):
                past = self.op("Add", past, 0.0) if self.export.shares_past else past
                presents[index] = self.op("Concat", past, presents[index], axis=2)
            key = self.op("Transpose", self.repeat(presents[0]), perm=[0, 1, 3, 2])
            scores = self.op("Mul", self.op("MatMul", query, key), DEPTH**-0.5)
            scores = self.op("Add", scores, self.op("Where", visible, 0.0, -np.inf))
            y = self.op("MatMul", self.op("Softmax", scores), self.repeat(presents[1]))
        y = self.op("Reshape", self.op("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
        return [y, *presents]

    def attend_by_groups(self, parts: list[str], pasts: list[str]) -> list[str]:
        last = self.op("Sub", self.op("ReduceSum", "attention_mask", [1], keepdims=0), 1)
        counts = (last, self.length("attention_mask", 1))
        narrow = helper.tensor_dtype_to_np_dtype(self.export.cache_type)
        y, *presents = self.many(
            3,
            "GroupQueryAttention",
            self.cast(self.op("Concat", *parts, axis=2), self.export.cache_type),
            *("", "", *pasts),
            *(self.op("Cast", count, to=TensorProto.INT32) for count in counts),
            *(table.astype(narrow) for table in self.tables()),
            domain=MICROSOFT,
            num_heads=HEADS,
            kv_num_heads=GROUPS,
            do_rotary=1,
            local_window_size=self.export.window or -1,
        )
        return [self.cast(y), *presents]

    def decode(self, uses_past: bool) -> list[str]:
        self.random = np.random.default_rng(0)
        words = self.random.standard_normal((self.export.vocabulary, WIDTH))
        x, presents = self.op("Gather", words, "input_ids"), []
        for layer in range(LAYERS):
            normed = self.norm(x)
            parts = [self.project(normed, count * DEPTH) for count in (HEADS, GROUPS, GROUPS)]
            pasts = [f"past_key_values.{layer}.{kind}" for kind in ("key", "value")]
            if self.export.attention == "GroupQueryAttention":
                y, *own = self.attend_by_groups(parts, pasts)
            else:
                y, *own = self.attend(parts, pasts, uses_past)
            x = self.op("Add", x, self.op("Mul", self.project(y, WIDTH), 3.0))
            presents += own
        logits = self.project(self.norm(x), self.export.vocabulary)
        return [self.cast(logits, self.export.cache_type), *presents]

    def branch(self, uses_past: bool) -> Any:
        outputs = map(helper.make_empty_tensor_value_info, self.decode(uses_past))
        nodes, self.nodes = self.nodes, []
        return helper.make_graph(nodes, "branch", [], list(outputs))

    def model(self) -> Any:
        export, port = self.export, helper.make_tensor_value_info
        is_grouped = export.attention == "GroupQueryAttention"
        shape = ["batch", GROUPS, "past", "depth" if is_grouped else DEPTH]
        inputs = [
            port("input_ids", TensorProto.INT64, ["batch", "tokens"]),
            port("attention_mask", TensorProto.INT64, ["batch", "total"]),
            *(port(f"past_key_values.{name}", export.cache_type, shape) for name in PASTS),
        ]
        if export.has_positions and not is_grouped:
            inputs.append(port("position_ids", TensorProto.INT64, ["batch", "tokens"]))
        if export.has_branch:
            inputs.insert(1, port("use_cache_branch", TensorProto.BOOL, [1]))
            branches = {"then_branch": self.branch(True), "else_branch": self.branch(False)}
            results = self.many(1 + len(PASTS), "If", "use_cache_branch", **branches)
        else:
            results = self.decode(True)
        names = ["logits", *(f"present.{name}" for name in PASTS)]
        for result, name in zip(results, names, strict=True):
            self.nodes.append(helper.make_node("Identity", [result], [name]))
        outputs = [port(name, export.cache_type, None) for name in names]
        graph = helper.make_graph(self.nodes, "decoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)
