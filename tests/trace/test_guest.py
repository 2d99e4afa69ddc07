# SPDX-License-Identifier: MIT
"""npu trace, bpftrace and perf in one boot of the guest. in-guest runs them."""

import json
import re
from collections import Counter, defaultdict

import pytest
from trace_format import Trace
from trace_processor import check_import

GUID = "0x[0-9a-f]{16}"


@pytest.fixture(scope="module")
def layers(plan):
    return [layer for workload in plan for layer in workload["layers"]]


def check_path(trace, inference, layers):
    """One GUID leads from the library through the kernel to the device, and names each layer."""
    library, kernel, device = trace[inference.guid]
    assert library is inference
    assert (kernel.category, device.category) == ("kernel", "device")
    assert list(kernel.args)[:5] == ["guid", "pid", "client", "engine", "fence"]
    (workload,) = library.children
    assert device.args == {
        "guid": library.guid,
        "pid": library.track[0],
        "workload": workload.args["workload"],
        "engine_ns": device.args["engine_ns"],
    }
    assert 0 < device.args["engine_ns"] <= device.end - device.start
    assert workload.holds(kernel) and kernel.holds(device)
    phases = {item.name: item for item in kernel.children}
    assert list(phases) == ["in scheduler", "in ring", "on device", "completing"]
    assert (phases["on device"].start, phases["on device"].end) == (device.start, device.end)
    named = [name for span in device.children for name in span.args["layers"]]
    assert named == workload.args["layers"] == [layer["name"] for layer in layers]
    # Spans on the wrong clock would be pressed against an end of the job.
    assert device.start < device.children[0].start < device.children[-1].end < device.end


def paths(trace):
    return {arrow[0].guid: arrow for arrow in trace.arrows}


def test_a_thousand_inferences_from_layer_to_interrupt(results, text, layers):
    trace = Trace(results / "one.json")
    by_guid = paths(trace)
    assert trace.lost == 0
    assert len({item.guid for item in trace.inferences()}) == len(trace.inferences()) == 1000
    for inference in trace.inferences():
        check_path(by_guid, inference, layers)
    interrupts = Counter(item.guid for item in trace.instants if item.name == "interrupt")
    assert all(interrupts[item.guid] == 1 for item in trace.inferences())
    assert text("one.txt").startswith("Inferences: 1000, jobs: 1000, lost events: 0\n")
    assert json.loads(text("one.out"))["iterations"] == 1000


def test_processes_share_no_guid(results, layers):
    """Four benchmarks, one run of another model, and ten that a pipeline has in flight."""
    trace = Trace(results / "four.json")
    by_guid, by_process = paths(trace), defaultdict(list)
    for inference in trace.inferences():
        by_process[inference.track[0]].append(inference)
    assert sorted(map(len, by_process.values())) == [1, 10, 100, 100, 100, 100]
    assert len({item.guid for item in trace.inferences()}) == 411 and trace.lost == 0
    for inferences in by_process.values():
        for inference in inferences if len(inferences) > 1 else []:
            check_path(by_guid, inference, layers)


@pytest.mark.parametrize("name", ["one.json", "four.json"])
def test_perfetto_loads(results, name):
    check_import(results / name)


def test_another_process_shows_only_as_jobs(results, text):
    trace, other = Trace(results / "four.json"), int(text("endless.pid"))
    assert other not in trace.process_names
    assert any(job.args["pid"] == other for job in trace.named("kernel", "job"))


def test_the_status_is_the_commands(text):
    assert text("four.txt").endswith("status 7\n")


def test_names_stay_text(results, text, odd_model):
    trace = Trace(results / "four.json")
    found = {item.category for item in trace.slices if item.args.get("layers") == [odd_model[1]]}
    assert found == {"libnpu", "device"}
    assert re.search(
        r'a "b" \\ %s\\x0a\\x1b\[2J \\xff\\xc3 \.\.\..{20,40}Käfer\n', text("four.txt")
    )


def test_attaching_late_gives_names(results, text, layers):
    trace = Trace(results / "late.json")
    by_guid = paths(trace)
    whole = [item for item in trace.inferences() if "unfinished" not in item.args]
    assert whole and {item.track[0] for item in whole} == {int(text("endless.pid"))}
    for inference in whole:
        check_path(by_guid, inference, layers)
    name = layers[0]["name"]
    assert f" {name[:20]}...{name[-40:]}\n" in text("late.txt")


def test_a_move_to_the_cpu_shows_with_its_reason(results, text):
    (reason,) = re.findall("moved to the CPU: (.+)", text("fallbacks.bt.txt"))
    whole = [i for i in Trace(results / "moved.json").inferences() if "unfinished" not in i.args]
    assert whole and all(item.args["fallback"].startswith(reason) for item in whole)
    assert re.search("jobs: 0,.* moved to the CPU: [1-9]", text("moved.txt"))


def test_lost_events_are_counted(results, text):
    trace = Trace(results / "lost.json")
    # A hundred runs have a start and an end each, and the ring holds under forty events.
    assert trace.lost > 160 and len(trace.inferences()) < 40
    assert f"warning: {trace.lost} events were lost" in text("lost.txt")
    assert "only the library is traced" in text("lost.txt")


def test_refusals_say_what_is_missing(text):
    assert re.search("CAP_SYS_ADMIN.*--profile.*\nstatus 1\n", text("unprivileged.txt"))
    assert re.search("has not loaded libnpu.*\nstatus 1\n", text("no-library.txt"))


@pytest.fixture(scope="module")
def on_device(results):
    return Trace(results / "on-device.json")


@pytest.fixture(scope="module")
def on_cpu(results):
    return Trace(results / "on-cpu.json")


def test_perf_sees_each_guid_in_the_library_and_the_kernel(text, on_device):
    guids = [item.guid for item in on_device.inferences()]
    assert len(guids) == 20
    for event in ("submit", "run", "irq", "done"):
        seen = re.findall(f"npu:npu_job_{event}: +guid=({GUID})", text("perf.txt"))
        # The first job loads the program.
        assert seen == [on_device.workloads[0]["guid"], *guids]
    probed = re.findall(r"sdt_libnpu:inference_start: .*arg1=(\d+)", text("perf.txt"))
    assert [int(guid) for guid in probed] == [int(guid, 16) for guid in guids]


def test_perf_has_the_clock_of_the_devices_times(text):
    runs = re.findall(r"(\d+)\.(\d{9}): +npu:npu_job_run:", text("perf.txt"))
    ends = re.findall(
        r"(\d+)\.(\d{9}): +npu:npu_job_done:.* start_ns=(\d+) end_ns=(\d+)", text("perf.txt")
    )
    assert len(runs) == 21
    for run, (*done, start, end) in zip(runs, ends, strict=True):
        assert int("".join(run)) < int(start) < int(end) < int("".join(done))


def test_perf_sees_things_come_and_go(text, on_device):
    def seen(event):
        return re.findall(f"npu:npu_{event}: +(.*)", text("perf.txt"))

    (context,), (program,) = seen("context_create"), seen("program_load")
    assert seen("context_destroy") == [context] and seen("program_unload") == [program]
    assert seen("bo_create") and sorted(seen("bo_create")) == sorted(seen("bo_destroy"))
    queue, fences = re.match(r"(client=.* engine=0) fence_context=(\d+)", context).groups()
    guid, number = re.match(rf"guid=({GUID}) .* program=(\d+)", program).groups()
    assert guid == on_device.workloads[0]["guid"]
    for seqno, job in enumerate(seen("job_submit"), 1):
        assert job.endswith(
            f" {queue} fence={fences}:{seqno} program={number} program_guid={guid}"
            f" kind={min(seqno, 2)} minor=0"
        )


def test_every_script_has_a_test(root):
    for script in (root / "tools/bpftrace").glob("*.bt"):
        assert f"test_{script.stem.replace('-', '_')}_script" in globals()


def test_latency_script(text, on_device):
    first = on_device.inferences()[0]
    assert f"network {first.args['network']} inference {first.guid}" in text("latency.bt.txt")
    assert "@us_by_network[" in text("latency.bt.txt")


def test_queue_wait_script(text, on_device):
    output = text("queue-wait.bt.txt")
    client = re.search(rf"client (\d+) job {on_device.inferences()[0].guid}", output)[1]
    histogram = re.search(rf"@wait_us_by_client\[{client}, npu\]: *\n(.*?)\n\n", output, re.S)[1]
    assert sum(map(int, re.findall(r"(\d+) \|", histogram))) == 20


def test_slowest_layers_script(text, layers):
    names = {int(layer["guid"], 16): layer["name"] for layer in layers}
    for place in ("library", "device"):
        output = text("slowest-layers.bt.txt")
        rows = re.findall(rf"^@{place}_ns\[(-?\d+), \w+, (.*)\]: [1-9]", output, re.M)
        assert len(rows) > 2
        assert all(name and names[int(guid) % 2**64].startswith(name) for guid, name in rows)


def test_fallbacks_script(text, on_cpu):
    output = text("fallbacks.bt.txt")
    reported = re.findall(f"workload ({GUID}) runs on cpu: npu: .*/dev/null", output)
    assert sorted(reported) == sorted(workload["guid"] for workload in on_cpu.workloads)
    assert re.search(f"inference {GUID} moved to the CPU: .+", output)
