# SPDX-License-Identifier: MIT
"""The differential test's random models give what they give when libnpu reads the file itself."""

import pytest
from case import Case, load_generators
from cases import ROOT
from graph import Options, Quant, Tensor, constant
from library import Library, NpuError
from runtime import check, run
from writer import write_model

LIBRARY = Library(ROOT / "build/lib/libnpu.so")
GENERATORS = load_generators()
INT32 = 2  # in the schema
CONTROL = {"WHILE", "IF", "STABLEHLO_CASE", "CALL_ONCE"}
CONTROL |= {"VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}
# The names of the cases that libnpu refuses. Any other refusal means that an operator was lost.
EXPECTED_REFUSALS: set[str] = set()


def compare(runtime, case):
    if runtime.name != "litert" and case.needs_litert():
        return
    model, inputs = write_model(case.subgraphs), [tensor.value for tensor in case.inputs]
    has_control = any(op.name in CONTROL for op in case.operators)
    expected = LIBRARY.run(model, inputs, case.runs, "cpu", 1)
    # LiteRT keeps loops and shapes from the data, and gets these wrong.
    is_kept = has_control or any(op.name in ("UNIQUE", "WHERE") for op in case.operators)
    if is_kept and case.reference_is_wrong:
        return
    interpreter = runtime.load(model)
    outputs = [output for _ in range(case.runs) for output in run(interpreter, *inputs)]
    check(outputs, expected, case.tolerance if has_control else 0)
    left = {name for name, reason in runtime.left().items() if "depends on the data" not in reason}
    assert left <= CONTROL


@pytest.mark.parametrize("name", dict.fromkeys(generator.name for generator in GENERATORS))
def test_generator(runtime, request, name):
    rounds = 40 if request.config.getoption("all") else 4
    for generator in (generator for generator in GENERATORS if generator.name == name):
        for case in map(generator.case, range(rounds * generator.weight)):
            try:
                compare(runtime, case)
            except Exception as error:
                if isinstance(error, NpuError) and case.name in EXPECTED_REFUSALS:
                    continue
                error.add_note(f"in the case {case.name}")
                raise
            assert case.name not in EXPECTED_REFUSALS


@pytest.mark.parametrize(
    ("name", "table", "fields"),
    [
        ("ADD", "Add", {"pot_scale_int16": False}),
        ("SUB", "Sub", {"pot_scale_int16": False}),
        ("CONV_2D", "Conv2D", {"stride_w": 1, "stride_h": 1, "quantized_bias_type": INT32}),
        ("FULLY_CONNECTED", "FullyConnected", {"quantized_bias_type": INT32}),
    ],
)
def test_an_option_that_only_changes_int16_rounding(runtime, name, table, fields):
    """Random models seldom show these."""
    case = Case(name)
    x = case.data("int16", (1, 20, 20, 8), Quant(2**-12))
    if "pot_scale_int16" in fields:
        y, result = case.data("int16", x.shape, Quant(2**-11)), Quant(2**-11)
    else:
        shape = (8, 1, 1, 8) if name == "CONV_2D" else (8, 8)
        y, result = constant(case.values("int8", shape), Quant(0.01)), Quant(0.0013)
    case.op(name, [x, y], Tensor("int16", result), Options(table, **fields))
    compare(runtime, case)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("CONCATENATION", 2, Options("Concatenation", fused_activation_function=1)),
        ("L2_NORMALIZATION", 1, Options("L2Norm", fused_activation_function=1)),
        ("FULLY_CONNECTED", 2, Options("FullyConnected", weights_format=1)),
    ],
)
def test_an_option_that_libnpu_refuses_is_not_dropped(runtime, name, inputs, options):
    case = Case(name)
    case.op(name, inputs * [case.data("float32", (4, 4))], Tensor("float32"), options)
    with pytest.raises((RuntimeError, ValueError), match="left to LiteRT.*(activation|weights)"):
        runtime.load(write_model([case]), runtime.delegate(strict=True))
