# SPDX-License-Identifier: MIT
"""Writes graphs as a .tflite file."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
import tflite
from flatbuffers import flexbuffers
from graph import SUB_BYTE_BITS, Graph, Operator, Options, Quant, Sparsity, Tensor, constant

SCHEMA_VERSION = 3
BUFFER_ALIGNMENT = 16
# What is newer than the tflite package's schema.
INT2 = 19
BLOCKWISE_QUANTIZATION = 2
STABLEHLO_CASE, STABLEHLO_CASE_OPTIONS = 209, 23
OPERATOR_CODES = {**vars(tflite.BuiltinOperator), "STABLEHLO_CASE": STABLEHLO_CASE}


def stored_values(tensor: Tensor) -> Any:
    if tensor.sparsity:
        return tensor.sparsity.values
    if not (bits := SUB_BYTE_BITS.get(tensor.dtype)):
        return tensor.value
    fields = np.unpackbits(tensor.value.view("u1").reshape(-1, 1), 1, bits, "little")
    return np.packbits(fields, bitorder="little")


class Writer:
    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(4096)
        self.buffers = [self.table("Buffer")]
        self.codes: dict[tuple[str, int], int] = {}

    def table(self, kind: str, /, **fields: Any) -> int:
        getattr(tflite, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            if value is not None:
                getattr(tflite, f"{kind}Add{name.title().replace('_', '')}")(self.builder, value)
        return int(self.builder.EndObject())

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def vector(self, values: Any, dtype: str = "int32") -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, dtype).ravel()))

    def buffer(self, value: Any) -> int:
        self.builder.Prep(BUFFER_ALIGNMENT, value.nbytes)
        data = self.builder.CreateByteVector(value.tobytes())
        self.buffers.append(self.table("Buffer", data=data))
        return len(self.buffers) - 1

    def blocks(self, length: int, scales: int) -> int:
        fields = (scales, -1, length)  # with no tensor of zero points
        self.builder.StartObject(len(fields))
        for slot, value in enumerate(fields):
            self.builder.PrependInt32Slot(slot, value, 0)
        details = self.builder.EndObject()
        return self.table(
            "QuantizationParameters", details_type=BLOCKWISE_QUANTIZATION, details=details
        )

    def quant(self, quant: Quant, tensors: list[Tensor]) -> int:
        if quant.block_length:
            tensors.append(constant(quant.scale))
            return self.blocks(quant.block_length, len(tensors) - 1)
        return self.table(
            "QuantizationParameters",
            scale=self.vector(quant.scale, "float32"),
            zero_point=self.vector(np.broadcast_to(quant.zero, np.shape(quant.scale)), "int64"),
            quantized_dimension=quant.axis,
        )

    def level(self, level: Any) -> int:
        if isinstance(level, int):
            return self.table("DimensionMetadata", dense_size=level)
        fields = {"format": tflite.DimensionType.SPARSE_CSR}
        for name, numbers in zip(("array_segments", "array_indices"), level, strict=True):
            kind = f"{numbers.dtype.name.title()}Vector"
            fields[f"{name}_type"] = getattr(tflite.SparseIndexVector, kind)
            fields[name] = self.table(kind, values=self.vector(numbers, numbers.dtype.name))
        return self.table("DimensionMetadata", **fields)

    def sparsity(self, sparsity: Sparsity) -> int:
        return self.table(
            "SparsityParameters",
            traversal_order=self.vector(sparsity.order),
            block_map=self.vector(sparsity.block_map) if sparsity.block_map else None,
            dim_metadata=self.tables([self.level(level) for level in sparsity.levels]),
        )

    def tensors(self, tensors: list[Tensor]) -> int:
        """The list grows by the tensors of block scales."""
        return self.tables([self.tensor(tensors, index) for index, _ in enumerate(tensors)])

    def tensor(self, tensors: list[Tensor], index: int) -> int:
        tensor = tensors[index]
        return self.table(
            "Tensor",
            name=self.builder.CreateString(f"t{index}"),
            type=INT2
            if tensor.dtype == "int2"
            else getattr(tflite.TensorType, tensor.dtype.upper()),
            shape=None if tensor.shape is None else self.vector(tensor.shape),
            buffer=self.buffer(stored_values(tensor)) if tensor.is_constant else 0,
            quantization=self.quant(tensor.quant, tensors) if tensor.quant else None,
            is_variable=tensor.is_variable,
            sparsity=self.sparsity(tensor.sparsity) if tensor.sparsity else None,
        )

    def option(self, value: Any) -> Any:
        if isinstance(value, bytes):
            return self.builder.CreateByteVector(value)
        if isinstance(value, np.ndarray):
            return self.vector(value, value.dtype.name)
        if isinstance(value, str):
            return self.builder.CreateString(value)
        return self.vector(value) if isinstance(value, list | tuple) else value

    def options(self, options: Options | dict[str, Any] | bytes | None) -> dict[str, int]:
        if isinstance(options, dict):
            options = bytes(flexbuffers.Dumps(options))
        if isinstance(options, bytes):
            return {"custom_options": self.builder.CreateByteVector(options)}
        if options is None:
            return {}
        fields = {name: self.option(value) for name, value in options.fields.items()}
        if options.table == "StablehloCaseOptions":
            self.builder.StartObject(1)
            self.builder.PrependUOffsetTRelativeSlot(0, fields["branch_subgraph_indices"], 0)
            table = self.builder.EndObject()
            return {"builtin_options2_type": STABLEHLO_CASE_OPTIONS, "builtin_options2": table}
        suffix = "" if hasattr(tflite.BuiltinOptions, options.table) else "2"
        union = getattr(tflite, f"BuiltinOptions{suffix}")
        return {
            f"builtin_options{suffix}_type": getattr(union, options.table),
            f"builtin_options{suffix}": self.table(options.table, **fields),
        }

    def code(self, name: str, version: int) -> int:
        is_custom = name not in OPERATOR_CODES
        code = OPERATOR_CODES["CUSTOM" if is_custom else name]
        return self.table(
            "OperatorCode",
            builtin_code=code,
            deprecated_builtin_code=min(code, 127),
            custom_code=self.builder.CreateString(name) if is_custom else None,
            version=version,
        )

    def graph(self, graph: Graph) -> int:
        numbers: dict[Tensor, int] = {}

        def numbered(tensors: Sequence[Tensor | None]) -> int:
            return self.vector([numbers.setdefault(t, len(numbers)) if t else -1 for t in tensors])

        def operator(op: Operator) -> int:
            return self.table(
                "Operator",
                opcode_index=self.codes.setdefault((op.name, op.version), len(self.codes)),
                inputs=numbered(op.inputs),
                outputs=numbered(op.outputs),
                intermediates=numbered(op.intermediates) if op.intermediates else None,
                **self.options(op.options),
            )

        return self.table(
            "SubGraph",
            inputs=numbered(graph.inputs),
            operators=self.tables([operator(op) for op in graph.operators]),
            outputs=numbered(graph.outputs),
            tensors=self.tensors(list(numbers)),
        )


def write_model(graphs: Sequence[Graph]) -> bytes:
    writer = Writer()
    model = writer.table(
        "Model",
        version=SCHEMA_VERSION,
        subgraphs=writer.tables([writer.graph(graph) for graph in graphs]),
        operator_codes=writer.tables([writer.code(*key) for key in writer.codes]),
        buffers=writer.tables(writer.buffers),
    )
    writer.builder.Finish(model, b"TFL3")
    return bytes(writer.builder.Output())
