# SPDX-License-Identifier: MIT
"""Writes small node tests, one for each form of an operator, as seeds for fuzz_onnx."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from node_tests import DATA, NodeTest, nodes_of
from onnx import helper, load

MOST_BYTES, MOST_CONSTANT_ELEMENTS = 6000, 16
VARINT, LENGTH_DELIMITED = 0, 2


def varint(value: int, is_long: bool = False) -> bytes:
    value %= 1 << 64
    count = 10 if is_long else max(-(-value.bit_length() // 7), 1)
    return bytes(value >> 7 * i & 0x7F | (0x80 if i + 1 < count else 0) for i in range(count))


def encode(message: Any) -> bytes:
    """As SerializeToString(), but with room for any value in each int64."""
    parts = []
    for field, value in message.ListFields():
        values = list(value) if field.is_repeated else [value]
        if field.type == FieldDescriptor.TYPE_INT64:
            parts += [varint(field.number << 3 | VARINT) + varint(v, True) for v in values]
        elif field.type == FieldDescriptor.TYPE_MESSAGE:
            key = varint(field.number << 3 | LENGTH_DELIMITED)
            parts += [key + varint(len(body)) + body for body in map(encode, values)]
        else:
            parts.append(type(message)(**{field.name: value}).SerializeToString())
    return b"".join(parts)


def with_constants(test: NodeTest) -> Any:
    """Its short lists of sizes and indices become initialisers."""
    model = load(test.model)
    for port, array in list(zip(model.graph.input, test.inputs, strict=True))[1:]:
        if array.dtype == np.int64 and array.size <= MOST_CONSTANT_ELEMENTS:
            kind = port.type.tensor_type.elem_type
            model.graph.initializer.append(helper.make_tensor(port.name, kind, array.shape, array))
    return model


def form_of(test: NodeTest) -> Any:
    return frozenset(
        (node.op_type, len(node.input), len(node.output), *(a.name for a in node.attribute))
        for node in nodes_of(test.graph)
    )


def main() -> None:
    refused = Path(__file__).with_name("refusals.txt").read_text()
    forms = set()
    for name in sorted(path.name for path in DATA.iterdir()):
        if f"{name}: " in refused or "_expanded" in name:
            continue
        test = NodeTest(name)
        data = encode(with_constants(test))
        if len(data) <= MOST_BYTES and form_of(test) not in forms:
            forms.add(form_of(test))
            (Path(sys.argv[1]) / f"{name}.onnx").write_bytes(data)


if __name__ == "__main__":
    main()
