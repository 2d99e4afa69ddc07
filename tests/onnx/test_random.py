# SPDX-License-Identifier: MIT
"""Seeded random graphs against ONNX Runtime. Each comes from a function in random_*.py."""

import importlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from library import Library, NpuError
from node_tests import difference
from peer import REFUSALS
from random_graph import GENERATORS, Graph

for path in sorted(Path(__file__).parent.glob("random_*.py")):
    importlib.import_module(path.stem)

TOLERANCE = 1e-4
EXTREME_INTEGERS = (0, -1, 9, 2**31, -(2**31) - 1, 2**32 + 1, 2**63 - 1, -(2**63))
EXTREME_FLOATS = (0, -1, 1e-40, 1e30, -1e30, np.inf, np.nan)


@pytest.fixture(scope="module")
def library(request: pytest.FixtureRequest) -> Any:
    return Library(Path(request.config.getoption("library")).resolve())


@pytest.fixture
def rounds(request: pytest.FixtureRequest) -> int:
    return int(request.config.getoption("rounds"))


def complaint(library: Any, graph: Graph, expected: list[Any]) -> str | None:
    model, inputs = graph.model().SerializeToString(), list(graph.inputs.values())
    for backend in ("cpu", "ref"):
        try:
            outputs = library.run(model, inputs, 2, backend, 2)
        except NpuError as error:
            return f"on {backend}: {error}"
        if text := difference(outputs, expected * 2, TOLERANCE):
            return f"on {backend}: {text}"
    return None


@pytest.mark.parametrize("name", GENERATORS)
def test_results_agree(library: Any, rounds: int, name: str) -> None:
    failures, compared = [], 0
    for index in range(rounds):
        graph = Graph(f"{name} {index}")
        try:
            GENERATORS[name](graph)
            expected = graph.expected or graph.evaluate()
        except REFUSALS:
            continue
        compared += 1
        if text := complaint(library, graph, expected):
            failures.append(f"round {index} {text}\n{onnx.printer.to_text(graph.model())}")
    if failures:
        pytest.fail(f"{len(failures)} of {compared}; {min(failures, key=len)}", pytrace=False)
    assert compared >= rounds / 2, "ONNX Runtime refuses too many"


def spoil_array(graph: Graph, array: Any) -> Any:
    if not array.size or graph.flag():
        return graph.array([size - 1 for size in graph.shape(0, 4)], array.dtype)
    extreme = graph.pick(*(EXTREME_FLOATS if array.dtype.kind == "f" else EXTREME_INTEGERS))
    with np.errstate(all="ignore"):
        array.flat[graph.integer(0, array.size - 1)] = np.array(extreme).astype(array.dtype)
    return array


def spoil(graph: Graph) -> None:
    """Gives an attribute or an element an extreme value, or an operand another shape."""
    attributes = [attribute for node in graph.nodes for attribute in node.attribute]
    if attributes and graph.flag():
        attribute = graph.pick(*attributes)
        attribute.i, attribute.f = graph.pick(*EXTREME_INTEGERS), graph.pick(*EXTREME_FLOATS)
        if attribute.ints:
            attribute.ints[graph.integer(0, len(attribute.ints) - 1)] = attribute.i
        return
    table = graph.pick(*filter(None, (graph.inputs, graph.constants)))
    name = graph.pick(*table)
    table[name] = spoil_array(graph, table[name])


@pytest.mark.parametrize("name", sorted(set(GENERATORS) - {"loop"}))
def test_spoiled_graphs_write_nowhere_else(library: Any, rounds: int, name: str) -> None:
    """Library.run() checks the margins of outputs, and that inputs stay as they are."""
    for index in range(rounds):
        graph = Graph(f"{name} {index}")
        with suppress(NpuError, *REFUSALS):
            GENERATORS[name](graph)
            for _ in range(graph.integer(1, 2)):
                spoil(graph)
            model = graph.model().SerializeToString()
            library.run(model, list(graph.inputs.values()), 1, graph.pick("cpu", "ref"), 1)
