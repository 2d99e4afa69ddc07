# SPDX-License-Identifier: MIT
"""What users' tools rely on. These tables may grow, and nothing in them may change."""

import re
import subprocess

import pytest
from trace_format import Trace
from xxhash import xxh64_intdigest

# The size of each argument, negative if it is signed.
PROBES = {
    "inference_start": "8 8",
    "inference_end": "8 8 -4",
    "workload_start": "8 8",
    "workload_end": "8 8 -4",
    "workload": "8 8 8 8 8 4",
    "layer": "8 8 8 8 4 4",
    "fallback": "8 8",
}

JOB = "u64 guid, u64 client, u64 fence_context, u64 fence_seqno, u32 context, u32 engine"
STEP = f"{JOB}, u64 program, u64 program_guid, u32 kind, u32 minor"
BUFFER = "u64 client, u64 offset, u64 size, u32 foreign"
CONTEXT = "u64 client, u64 fence_context, u32 context, u32 engine, u32 priority"
PROGRAM = "u64 guid, u64 client, u64 program, u64 size, u32 engine"
TRACEPOINTS = {
    "npu_job_submit": STEP,
    "npu_job_dependency": f"{JOB}, u64 wait_fence_context, u64 wait_fence_seqno",
    "npu_job_run": STEP,
    "npu_job_irq": STEP,
    "npu_job_span": f"{JOB}, u64 start_ns, u64 end_ns, u64 layer_guid",
    "npu_job_timeout": STEP,
    "npu_job_done": f"{JOB}, u64 start_ns, u64 end_ns, s32 status, u64 engine_ns",
    "npu_reset": "u32 count, u32 crashed, s32 status, u32 minor",
    "npu_bo_create": BUFFER,
    "npu_bo_destroy": BUFFER,
    "npu_context_create": CONTEXT,
    "npu_context_destroy": CONTEXT,
    "npu_program_load": PROGRAM,
    "npu_program_unload": PROGRAM,
}


@pytest.fixture(scope="module")
def manual(root):
    return (root / "Documentation/tracing.md").read_text()


def test_probes(root, manual):
    notes = subprocess.check_output(["readelf", "-n", root / "build/lib/libnpu.so"], text=True)
    found = re.findall(r"Provider: libnpu\s+Name: (\w+)\s.*\s+Arguments: (.*)", notes)
    # Tracers differ in which ways of addressing memory they can read, so only registers will do.
    assert {(name, re.sub(r"@%?\w+", "", sizes)) for name, sizes in found} == set(PROBES.items())
    assert all(f"| `{name}` |" in manual for name in PROBES)


def test_tracepoints(text, manual):
    found = {}
    for name, body in re.findall(r"^name: (\w+)$(.*?)^print fmt", text("formats.txt"), re.M | re.S):
        fields = re.findall("field:(.*?);", body)
        found[name] = ", ".join(field for field in fields if " common_" not in field)
        assert all(f"`{word}`" in manual for word in [name, *re.findall(r"\d (\w+)", found[name])])
    assert found == TRACEPOINTS


def test_static_guids_are_as_the_manual_says(npu, digits, tmp_path):
    def within(seed, name):
        return xxh64_intdigest(name, seed) | 1 << 63

    npu("run", digits, "--backend", "ref", "--profile", tmp_path / "trace.json")
    trace = Trace(tmp_path / "trace.json")
    described = {workload["guid"]: workload for workload in trace.workloads}
    workloads = [described[item.args["workload"]] for item in trace.roots[0].children]
    layers = [layer for workload in workloads for layer in workload["layers"]]
    guid = 0
    # The layers after these work out a shape, and are gone from the plan.
    for layer in layers[:4]:
        guid = within(within(guid, layer["operator"]), layer["name"])
        assert layer["guid"] == hex(guid) and list(layer) == ["guid", "name", "operator"]
    network = within(int(layers[-1]["guid"], 16), "model")
    for number, workload in enumerate(workloads):
        assert list(workload) == ["pid", "guid", "network", "backend", "kernel", "reason", "layers"]
        assert workload["network"] == hex(network)
        assert workload["guid"] == hex(within(network, f"ref/{number}/{len(workload['layers'])}"))
