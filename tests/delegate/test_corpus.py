# SPDX-License-Identifier: MIT
import json
import os
import subprocess

import numpy as np
import pytest
from accuracy import check_dynamic_range
from cases import (
    CASES,
    CONVERTED,
    CORPUS,
    ROOT,
    TRANSFORMERS,
    encoders,
    for_each,
    operator_cases,
    recorded_models,
)
from runtime import check, run


def check_recorded(case, interpreter):
    """Twice, so that state is seen to be reset."""
    inputs, expected = ([np.load(path) for path in case.files(k)] for k in ("input", "output"))
    for _ in range(2):
        if case.is_dynamic_range:
            check_dynamic_range(case.home / case.name, run(interpreter, *inputs))
        else:
            check(run(interpreter, *inputs), expected)
        interpreter.reset_all_variables()


def test_ci_has_the_corpus():
    if os.environ.get("CI") != "true":
        pytest.skip("only CI must have it")
    assert recorded_models(), f"{CORPUS} is missing"


@for_each(recorded_models())
@pytest.mark.parametrize("threads", [1, 2])
def test_a_corpus_model_is_delegated_whole(runtime, case, threads, capfd):
    model = case.home / case.name / "model.tflite"
    interpreter = runtime.load(model, runtime.delegate(strict=True), num_threads=threads)
    check_recorded(case, interpreter)
    assert not runtime.left() and len(runtime.plans()) == 1
    assert "libnpu" not in capfd.readouterr().err

    # The same kernels as for the file, and the copies of state.
    command = [ROOT / "build/bin/npu", "plan", model, "--backend=cpu", f"--threads={threads}"]
    direct = json.loads(subprocess.check_output([*command, "--json"]))["workloads"]
    delegated = [row for row in runtime.report() if not row["operators"][0].endswith("_VARIABLE")]
    for field in ("backend", "kernel", "operators", "multiply_adds"):
        assert [row[field] for row in delegated] == [row[field] for row in direct]
    assert set(delegated[0]) - set(direct[0]) == {"plan"}
    assert set(delegated[0]["layers"][0]) <= set(direct[0]["layers"][0])

    # The runtime's own view: one node makes every output.
    (node,) = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    assert {detail["index"] for detail in interpreter.get_output_details()} == set(node["outputs"])


def check_in_one_partition(runtime, case):
    if runtime.name != "litert":
        pytest.skip("TensorFlow's schema is older")
    model = case.home / case.name / "model.tflite"
    check_recorded(case, runtime.load(model, runtime.delegate(strict=True)))
    assert not runtime.left() and len(runtime.plans()) == 1


@for_each(operator_cases(shapes_follow_data=False), CASES)
def test_an_operator_case(runtime, case):
    check_in_one_partition(runtime, case)


@for_each(encoders(), TRANSFORMERS)
def test_an_encoder(runtime, case):
    check_in_one_partition(runtime, case)


@for_each(recorded_models(CONVERTED), CONVERTED)
def test_a_model_from_keras(runtime, case):
    """Those that tests/keras/convert makes. LiteRT keeps their loops."""
    check_recorded(case, runtime.load(case.home / case.name / "model.tflite"))
    assert any("FULLY_CONNECTED" in plan for plan in runtime.plans())
