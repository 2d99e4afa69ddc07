# SPDX-License-Identifier: MIT
"""A Llama with random 4-bit weights, as the ONNX file that onnxruntime-genai's builder makes."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

np: Any = importlib.import_module("numpy")
onnx: Any = importlib.import_module("onnx")

BLOCK = 32
POSITIONS = 2048
MICROSOFT = "com.microsoft"


@dataclass(frozen=True)
class Llama:
    layers: int
    width: int
    inner: int
    heads: int
    key_heads: int
    vocabulary: int

    @property
    def depth(self) -> int:
        return self.width // self.heads

    def weight_bytes(self) -> int:
        """What a step reads: half a byte for each weight, and a float for each block."""
        attention = 2 * (self.heads + self.key_heads) * self.depth
        count = self.width * (self.layers * (attention + 3 * self.inner) + self.vocabulary)
        return count // 2 + count // BLOCK * 4


class Writer:
    def __init__(self, llama: Llama) -> None:
        self.llama = llama
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.random = np.random.default_rng(0)

    def constant(self, value: Any, dtype: str = "float32") -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def op(self, op: str, *inputs: str, more: tuple[str, ...] = (), **attributes: Any) -> str:
        name = f"tensor{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(op, inputs, [name, *more], **attributes))
        return name

    def project(self, x: str, depth: int, columns: int) -> str:
        shape = (columns, depth // BLOCK)
        codes = self.random.integers(0, 256, (*shape, BLOCK // 2), np.uint8)
        scales = self.random.uniform(-0.3, 0.3, shape) / depth**0.5
        return self.op(
            "MatMulNBits",
            *(x, self.constant(codes, "uint8"), self.constant(scales.ravel())),
            **{"K": depth, "N": columns, "bits": 4, "block_size": BLOCK, "accuracy_level": 4},
            more=(),
            domain=MICROSOFT,
        )

    def norm(self, x: str) -> str:
        scales = self.constant(self.random.uniform(0.5, 1.5, self.llama.width))
        return self.op("SimplifiedLayerNormalization", x, scales, epsilon=1e-5)

    def layer(self, x: str, number: int, shared: list[str]) -> str:
        llama, width = self.llama, self.llama.width
        caches = [f"{number}.key", f"{number}.value"]
        y = self.op(
            "GroupQueryAttention",
            self.project(self.norm(x), width, width + 2 * llama.key_heads * llama.depth),
            *("", "", *(f"past_key_values.{name}" for name in caches), *shared),
            more=tuple(f"present.{name}" for name in caches),
            domain=MICROSOFT,
            num_heads=llama.heads,
            kv_num_heads=llama.key_heads,
            do_rotary=1,
        )
        x = self.op("Add", x, self.project(y, width, width))
        y = self.norm(x)
        gate = self.project(y, width, llama.inner)
        gate = self.op("Mul", gate, self.op("Sigmoid", gate))
        y = self.op("Mul", gate, self.project(y, width, llama.inner))
        return self.op("Add", x, self.project(y, llama.inner, width))

    def shared_operands(self) -> list[str]:
        one, int32 = self.constant(1, "int64"), onnx.TensorProto.INT32
        count = self.op("ReduceSum", "attention_mask", self.constant([1], "int64"), keepdims=0)
        total = self.op("Gather", self.op("Shape", "attention_mask"), one)
        pairs = self.llama.depth // 2
        angles = np.outer(np.arange(POSITIONS), 1e4 ** (-np.arange(pairs) / pairs))
        return [
            self.op("Cast", self.op("Sub", count, one), to=int32),
            self.op("Cast", total, to=int32),
            *(self.constant(function(angles)) for function in (np.cos, np.sin)),
        ]

    def model(self) -> Any:
        llama, helper, types = self.llama, onnx.helper, onnx.TensorProto
        words = self.random.standard_normal((llama.vocabulary, llama.width), np.float32)
        x = self.op("Gather", self.constant(words, "float16"), "input_ids")
        x, shared = self.op("Cast", x, to=types.FLOAT), self.shared_operands()
        for number in range(llama.layers):
            x = self.layer(x, number, shared)
        self.project(self.norm(x), llama.width, llama.vocabulary)
        self.nodes[-1].output[0] = "logits"
        port = helper.make_tensor_value_info
        caches = [f"{n}.{kind}" for n in range(llama.layers) for kind in ("key", "value")]
        past = ["batch", llama.key_heads, "past", llama.depth]
        inputs = [
            port("input_ids", types.INT64, ["batch", "tokens"]),
            port("attention_mask", types.INT64, ["batch", "total"]),
            *(port(f"past_key_values.{name}", types.FLOAT, past) for name in caches),
        ]
        names = ["logits", *(f"present.{name}" for name in caches)]
        outputs = [port(name, types.FLOAT, None) for name in names]
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def write_llama(llama: Llama, path: Path) -> None:
    path.write_bytes(Writer(llama).model().SerializeToString())
