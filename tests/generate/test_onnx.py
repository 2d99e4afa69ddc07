# SPDX-License-Identifier: MIT
"""The generator on ONNX exports with past keys and values, against ONNX Runtime."""

import errno
import json
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import pytest
from conftest import Programs
from export import PASTS, Export
from onnx import TensorProto
from test_generate import append

GROUPED = Export("GroupQueryAttention")
EXPORTS = {
    "optimum": Export(),
    "window": Export(window=9),
    "float16": Export(cache_type=TensorProto.FLOAT16),
    "merged": Export(has_branch=True),
    "no_positions": Export(has_positions=False),
    "merged_no_positions": Export(has_branch=True, has_positions=False),
    "shared_past": Export(shares_past=True),
    "attention": Export("Attention"),
    "genai": GROUPED,
    "genai_window": replace(GROUPED, window=9),
    "genai_float16": replace(GROUPED, cache_type=TensorProto.FLOAT16),
}
IDS = np.random.default_rng(1).integers(1, GROUPED.vocabulary, GROUPED.positions).tolist()


def check_turns(programs: Programs, model: Export, *conversations: list[int]) -> None:
    """Each has the lengths at which its logits are asked for."""
    calls = []
    for ends in conversations:
        for first, end in zip([0, *ends], ends, strict=False):
            calls += [append(IDS[first:end]), "logits"]
        calls.append("reset")
    answers, logits = programs.converse(model, calls)
    assert [answer.error for answer in answers if answer.result] == []
    ends = sum(conversations, [])
    exact = model.logits(IDS[: max(ends)])[np.array(ends) - 1]
    tolerance = 1e-4 if model.cache_type == TensorProto.FLOAT else 1e-2
    np.testing.assert_allclose(logits, exact, 0, tolerance * np.abs(exact).max())


@pytest.mark.parametrize("name", EXPORTS)
def test_logits_as_the_cache_grows(programs: Programs, name: str) -> None:
    check_turns(programs, EXPORTS[name], [120, 121, 124, 127, 128, 129, 140], [1, 2, 30], [128])


@pytest.mark.parametrize("name", ["optimum", "genai"])
def test_long_prompts_are_cut_into_equal_runs(programs: Programs, name: str) -> None:
    check_turns(programs, EXPORTS[name], [514, 515])
    report = programs.report(EXPORTS[name], IDS[:514], "--tokens", 3)
    assert [(use["tokens"], use["runs"]) for use in report["signatures"]] == [(1, 3), (257, 2)]


@pytest.mark.parametrize("name", ["optimum", "merged", "genai"])
def test_tokens_are_those_of_onnx_runtime(programs: Programs, name: str) -> None:
    tokens = programs.report(EXPORTS[name], IDS[:110], "--tokens", 30)["tokens"]
    assert EXPORTS[name].logits(IDS[:110] + tokens[:-1])[109:].argmax(1).tolist() == tokens


@pytest.mark.parametrize("name", ["optimum", "float16", "merged", "shared_past", "genai"])
def test_only_a_new_capacity_is_planned(programs: Programs, name: str) -> None:
    answers, _ = programs.converse(EXPORTS[name], [append(IDS[:120]), *["next"] * 20])
    assert [120 + i for i, answer in enumerate(answers[1:]) if answer.allocations] == [129]


@pytest.mark.parametrize("name", ["optimum", "merged", "attention", "float16"])
def test_no_token_copies_the_past(programs: Programs, name: str) -> None:
    path = programs.folder / "profile.json"
    programs.generate(EXPORTS[name], IDS[:126], "--tokens", 6, "--profile", path)
    events = json.loads(path.read_text())["traceEvents"]
    kernels = [event["args"]["kernel"] for event in events if "workload" in event["args"]]
    copies = [kernel for kernel in kernels if kernel.startswith("copy")]
    assert len(copies) >= 6 * len(PASTS) and set(copies) == {"copy_runs"}


def test_the_rotary_tables_limit_the_cache(programs: Programs) -> None:
    model = replace(GROUPED, positions=150)
    check_turns(programs, model, [149, 150])
    answers, _ = programs.converse(model, [append(IDS[:151])])
    assert answers[0].result == -errno.ENOSPC
    report = programs.report(model, IDS[:140])
    assert (report["stop_reason"], len(report["tokens"])) == ("cache_full", 11)


def rename_logits(graph: Any) -> None:
    graph.output[0].name = next(node for node in graph.node if "logits" in node.output).input[0]


def swap_outputs(graph: Any) -> None:
    first, second = (node for node in graph.node if {"logits", "present.0.key"} & {*node.output})
    first.input[0], second.input[0] = second.input[0], first.input[0]


FLAWS = {
    "its input 'images'": lambda graph: graph.input.append(
        onnx.helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3])
    ),
    "no output 'present.1.value'": lambda graph: graph.output.pop(),
    "no output 'logits'": rename_logits,
    "'present.0.key' does not have the shape": swap_outputs,
}


@pytest.mark.parametrize("cause", FLAWS)
def test_other_models_are_refused(programs: Programs, cause: str) -> None:
    model = onnx.load_from_string(Export().content())
    FLAWS[cause](model.graph)
    path = programs.save(model.SerializeToString())
    assert cause in programs.generate(path, IDS[:3], status=1)[1]
