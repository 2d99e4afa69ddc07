# SPDX-License-Identifier: MIT
import gc
import json
import multiprocessing
import os
import re

import networks as nets
import pytest
from graph import Options, ints
from runtime import run
from writer import write_model

MODEL = write_model([nets.whole()])
INPUT = nets.floats(1, 8, 8, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": 2}, "option 'thread': there is no such option; there are backend,"),
        ({"backends": "CpuAcc"}, "option 'backends': libnpu calls it 'backend'"),
        ({"backend": "CpuAcc"}, "unknown back end 'CpuAcc'; there are"),
        ({"report": True}, "option 'report': it takes a file's name, not 'True'"),
        ({"profile": None}, "option 'profile': it takes a file's name, not 'None'"),
        ({"tune": 2}, "option 'tune': it takes true or false"),
        ({"threads": 0}, "option 'threads': it takes a number from 1 to 256, not '0'"),
        ({"threads": "2x"}, "option 'threads': .* not '2x'"),
        ({"threads": 1 << 40}, "option 'threads'"),
        ({"strict": "perhaps"}, "option 'strict': it takes true or false, not 'perhaps'"),
        ({"max_memory": "8X"}, "option 'max_memory': .* not '8X'"),
        ({"max_memory": "99999999999T"}, "option 'max_memory'"),
        ({"max_iterations": -1}, "option 'max_iterations': it takes a number above 0"),
        ({"fp16": ""}, "option 'fp16'"),
        ({"priority": "top"}, "option 'priority': .* not 'top'"),
        ({"backend": ""}, "option 'backend': it is empty"),
        ({"backend": "tpu"}, "unknown back end 'tpu'"),
        ({"isa": "mmx"}, "instruction set .mmx"),
        ({"scheduler": "fair"}, "unknown scheduler 'fair'"),
        ({"backend": "npu", "device": "missing/accel0", "strict": 1}, "missing/accel0"),
        ({"report": "missing/report"}, "option 'report': cannot create missing/report"),
        ({"profile": "missing/profile"}, "option 'profile': cannot create missing/profile"),
        ({"\x1b[2J": 1}, r"option '\\x1b\[2J'"),
    ],
)
def test_a_bad_option_is_named(runtime, options, message):
    with pytest.raises(ValueError, match=message):
        runtime.delegate(**options)


def test_backend_and_isa_decide_the_kernels(runtime):
    def first_workload(**options):
        runtime.load(MODEL, runtime.delegate(**options))
        return runtime.report()[0]

    assert first_workload(backend="ref")["backend"] == "ref"
    assert first_workload(backend="ref, cpu")["backend"] == "ref"
    assert first_workload(fp16=True, tune=1, priority="low", strict=False)["backend"] == "cpu"
    assert "portable" in first_workload(isa="portable")["kernel"]


@pytest.mark.parametrize(
    ("options", "threads", "added"),
    [({}, 1, 0), ({}, 3, 2), ({"threads": 4}, 3, 3), ({"scheduler": "single"}, 3, 0)],
)
def test_threads_are_the_interpreters_unless_given(runtime, options, threads, added):
    """However many partitions there are."""
    resolver = runtime.module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    gc.collect()
    before = set(os.listdir("/proc/self/task"))
    interpreter = runtime.load(
        write_model([nets.split()]),
        runtime.delegate(**options),
        num_threads=threads,
        experimental_op_resolver_type=resolver,
    )
    run(interpreter, nets.floats(8, 128, 128, 4))
    assert len(set(os.listdir("/proc/self/task")) - before) == added


def test_a_fallback_is_noted_once(runtime, capfd):
    delegate = runtime.delegate(backend="npu,cpu", device=runtime.folder / "accel0")
    run(runtime.load(MODEL, delegate), nets.floats(2, 8, 8, 4))
    assert capfd.readouterr().err.count("libnpu delegate: operators fell back to cpu (npu: ") == 1
    assert all("accel0" in row["reason"] for row in runtime.report())


def notes_of(capfd):
    return [line for line in capfd.readouterr().err.splitlines() if "libnpu" in line]


def test_many_reasons_are_cut_short_on_the_terminal_only(runtime, capfd):
    graph, x = nets.start(2)
    wide = graph.op("CAST", [x], nets.Tensor("complex128"))
    for name in [
        "ABS",
        "CEIL",
        "COS",
        "EXP",
        "FLOOR",
        "LOG",
        "NEG",
        "RELU",
        "ROUND",
        "SIN",
        "TANH",
    ]:
        graph.op(name, [wide], nets.like(wide))
    runtime.module.Interpreter(
        model_content=write_model([graph]), experimental_delegates=[runtime.delegate()]
    )
    notes = notes_of(capfd)
    assert len(notes) == 9 and "option 'report'" in notes[-1]
    assert len(runtime.report()) == 12


def test_a_reason_is_noted_once_with_a_short_name(runtime, capfd):
    graph, x = nets.start(2)
    for _ in range(12):
        graph.op("CAST", [x], nets.Tensor("complex128"))
    nets.lacking(graph, graph.input(nets.floats(2, 2)))
    long_name = "it's/" + 100 * "層"

    def rename(schema, model):
        for number, tensor in enumerate(model.subgraphs[0].tensors):
            tensor.name = f"{long_name}:{number:03}"

    runtime.load(runtime.edited(write_model([graph]), rename))
    cast, other = notes_of(capfd)
    assert re.search(r"\('it's/層{9}\.\.\.層{9}:\d{3}' is a complex128 tensor\)$", cast)
    assert "HASHTABLE_LOOKUP" in other
    assert sum(long_name in row["reason"] for row in runtime.report()) == 12


def test_memory_is_limited_unless_the_limit_is_lifted(runtime):
    """The 12 GB lie between operators, and are never touched."""
    graph, x = nets.start(1)
    wide = [graph.op("TILE", [x, ints([500_000_000])], nets.Tensor("float32")) for _ in range(6)]
    for each in wide:
        graph.op("SUM", [each, ints([0])], nets.Tensor("float32"), Options("Reducer"))
    with pytest.raises(RuntimeError, match="the limit is 42949.*max_memory"):
        runtime.load(write_model([graph]))
    with pytest.raises(RuntimeError, match="the limit is 1024;"):
        runtime.load(MODEL, runtime.delegate(max_memory="1K"))
    for limit in ("1M", None):
        run(runtime.load(MODEL, runtime.delegate(max_memory=limit, max_iterations=limit)), INPUT)


def test_names_stay_text(runtime, capfd):
    graph = nets.whole()
    graph.op("CAST", [graph.outputs[0]], nets.Tensor("complex128"))

    def rename(schema, model):
        for tensor in model.subgraphs[0].tensors:
            tensor.name = 'é"\\\n\x1b%s'.encode() + b"\xff"

    runtime.load(runtime.edited(write_model([graph]), rename))
    names = {layer["name"] for row in runtime.report() for layer in row["layers"]}
    assert names == {'é"\\\n\x1b%s\ufffd'}
    assert "'é\"\\\\x0a\\x1b%s\\xff' is a complex128 tensor" in capfd.readouterr().err


def test_a_report_that_cannot_be_written_is_noted(runtime, capfd):
    runtime.load(MODEL, runtime.delegate(report="/dev/full"))
    assert "the report could not be written" in capfd.readouterr().err


def test_the_profile_has_each_workload_within_its_inference(runtime):
    interpreter = runtime.load(MODEL, runtime.delegate(profile=runtime.folder / "profile"))
    for _ in range(3):
        run(interpreter, INPUT)
    del interpreter
    slices = [e for e in json.loads((runtime.folder / "profile").read_text()) if e["ph"] == "X"]
    inferences = {e["args"]["guid"]: e for e in slices if e["name"] == "inference"}
    workloads = [e for e in slices if e["name"] != "inference"]
    assert len(inferences) == 3
    assert [e["args"]["workload"] for e in workloads] == 3 * [r["guid"] for r in runtime.report()]
    for inner in workloads:
        outer = inferences[inner["args"]["guid"]]
        assert outer["ts"] <= inner["ts"] < inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


def test_a_forked_child_adds_to_the_profile(runtime):
    interpreters = [runtime.load(MODEL, runtime.delegate(profile=runtime.folder / "profile"))]
    run(interpreters[0], INPUT)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: run(interpreters.pop(), INPUT), daemon=True
    )
    child.start()
    child.join(60)
    run(interpreters.pop(), INPUT)
    events = json.loads((runtime.folder / "profile").read_text())
    runs = [event["pid"] for event in events if event["name"] == "inference"]
    assert runs == [os.getpid(), child.pid, os.getpid()]
