# SPDX-License-Identifier: MIT
"""A dynamically quantised model's exact form: the same weights, and no rounding of activations."""

from pathlib import Path
from typing import Any

import onnx
from onnx.helper import make_node

FLOAT_FORMS = {"MatMulInteger": "MatMul", "ConvInteger": "Conv"}


def rounds_activations(node: Any) -> bool:
    return node.op_type == "DynamicQuantizeLinear" or any(
        attribute.name == "accuracy_level" and attribute.i > 1 for attribute in node.attribute
    )


def float_product(node: Any) -> list[Any]:
    """Each operand less its zero point, and then the same operator on floats."""
    nodes, operands = [], []
    for index in (0, 1):
        name = f"{node.output[0]}/operand{index}"
        nodes.append(make_node("Cast", [node.input[index]], [name], to=onnx.TensorProto.FLOAT))
        if len(node.input) > index + 2 and node.input[index + 2]:
            zero = f"{name}/zero"
            nodes.append(
                make_node("Cast", [node.input[index + 2]], [zero], to=onnx.TensorProto.FLOAT)
            )
            nodes.append(make_node("Sub", [name, zero], [f"{name}/centred"]))
        operands.append(nodes[-1].output[0])
    nodes.append(make_node(FLOAT_FORMS[node.op_type], operands, node.output))
    nodes[-1].attribute.extend(node.attribute)
    return nodes


def unrounded_nodes(node: Any) -> list[Any]:
    if node.op_type in FLOAT_FORMS:
        return float_product(node)
    if node.op_type == "DynamicQuantizeLinear":
        values, scale, zero_point = node.output
        one, zero = (onnx.helper.make_tensor("", onnx.TensorProto.FLOAT, [], [x]) for x in (1, 0))
        return [
            make_node("Identity", node.input, [values]),
            make_node("Constant", [], [scale], value=one),
            make_node("Constant", [], [zero_point], value=zero),
        ]
    for attribute in node.attribute:
        if attribute.name == "accuracy_level":
            attribute.i = 1
    return [node]


def write_unrounded(source: Path, target: Path) -> None:
    model = onnx.load(source)
    nodes = [new for node in model.graph.node for new in unrounded_nodes(node)]
    del model.graph.node[:], model.graph.value_info[:]
    model.graph.node.extend(nodes)
    onnx.save(model, target, save_as_external_data=True)
