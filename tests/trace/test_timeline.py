# SPDX-License-Identifier: MIT
"""Made-up events, for what a real run cannot be made to do at will, and for exact sums."""

import errno
import random
import re
import subprocess

import pytest
from trace_format import Trace
from trace_processor import check_import

START, END, ENTER, LEAVE, SUBMIT, DEPENDENCY, RUN, IRQ, SPAN, TIMEOUT, DONE, RESET = range(1, 13)
WORKLOAD = 50
# A, B and C, then a branch with T and E in its two subgraphs, then Z.
LAYERS = [("A", 0), ("B", 0), ("C", 0), ("IF", 0), ("T", 1), ("E", 2), ("Z", 0)]
NAMES = [f"w {WORKLOAD}"] + [
    f"l {i + 1} {WORKLOAD} {i} {subgraph} {name}" for i, (name, subgraph) in enumerate(LAYERS)
]


def event(kind, us, guid, subject=WORKLOAD, device=(0, 0), status=0):
    start, end = (time * 1000 for time in device)
    return us, f"e {kind} {us * 1000} {guid} {subject} {guid} {start} {end} {status}"


def job_events(guid, seqno, submit, device, engine, status=0):
    """It is handed over 1 after its submit, and done 1 after its end."""
    start, end = device
    rest = f"{guid} {engine * 1000} {seqno} {start * 1000} {end * 1000} {status}"
    times = {SUBMIT: submit, RUN: submit + 1, DONE: end + 1}
    return [(us, f"e {kind} {us * 1000} {rest}") for kind, us in times.items()]


def inference(guid, at, wait=10):
    """It takes 7 in the library, its wait in the queue, 40 on the device and 3 to complete."""
    on = at + 2 + wait
    spans = [(1, 0, 20), (3, 20, 25), (5, 27, 30), (4, 26, 31), (7, 32, 39)]
    return [
        event(START, at, guid),
        event(ENTER, at + 1, guid),
        event(SUBMIT, at + 2, guid),
        event(RUN, at + 4, guid),
        event(IRQ, on + 41, guid),
        *(event(SPAN, on + 42, guid, layer, (on + a, on + b)) for layer, a, b in spans),
        event(DONE, on + 43, guid, 40000, device=(on, on + 40)),
        event(LEAVE, on + 46, guid),
        event(END, on + 48, guid),
    ]


@pytest.fixture
def simulate(root, tmp_path):
    def run(events, names=NAMES, lost=0):
        lines = [line for _, line in sorted(events, key=lambda event: event[0])]
        summary = subprocess.run(
            [root / "build/tests/trace_simulator", tmp_path / "trace.json", str(lost)],
            input="\n".join(lines + names).encode(),
            stdout=subprocess.PIPE,
            check=True,
        ).stdout.decode()
        return Trace(tmp_path / "trace.json"), re.sub(" +", " ", summary)

    return run


def test_the_summary_adds_up(simulate):
    _, summary = simulate(inference(1, 100) + inference(2, 200, wait=90))
    for line in [
        "Inferences: 2, jobs: 2, lost events: 0",
        "library 7.0% 7.0 7.0",
        "queue 50.0% 50.0 90.0",
        "device 40.0% 40.0 40.0",
        "completion 3.0% 3.0 3.0",
        "total 100.0% 100.0 140.0",
        "The slowest inference is 0x0000000000000002, of process 100.",
        "first layer\n 20.0% 20.0 20.0 100 device A+B A\n 7.0% 7.0 7.0 100 device Z Z",
        ' 100 2 50.0 90.0 40.0 npu a"\\x0a\\xff',
    ]:
        assert line + "\n" in summary


def test_a_span_names_what_was_fused_but_not_the_branch_not_taken(simulate):
    trace, _ = simulate(inference(1, 100))
    (job,) = trace.named("device", "job")
    assert [item.name for item in job.children] == ["A+B", "C", "IF", "Z"]
    assert [item.name for item in job.children[2].children] == ["T"]


def test_a_job_is_cut_into_phases(simulate):
    (job,) = simulate(inference(1, 100))[0].named("kernel", "job")
    assert [(item.name, item.end // 1000) for item in job.children] == [
        ("in scheduler", 104),
        ("in ring", 112),
        ("on device", 152),
        ("completing", 155),
    ]


def test_runs_that_overlap_on_a_thread_get_lanes(simulate):
    trace, _ = simulate(inference(1, 100) + inference(2, 110, wait=45) + inference(3, 300))
    first, second, third = trace.inferences()
    assert first.track == third.track != second.track
    assert len(trace.arrows) == 3


def test_a_hang_shows_its_wait_its_timeout_and_the_reset(simulate):
    trace, summary = simulate(
        [
            event(SUBMIT, 10, 1),
            (11, f"e {DEPENDENCY} 11000 1 0 1 8 9 0"),
            event(RUN, 20, 1),
            event(START, 30, 2),
            event(TIMEOUT, 500, 1),
            event(DONE, 600, 1, 470000, device=(25, 590), status=-110),
            event(RESET, 700, 0),
        ]
    )
    job, on_device, unfinished = trace.roots
    assert (on_device.start, on_device.end) == (25000, 500000)
    assert " 100 1 20.0 20.0 470.0 npu " in summary
    assert (job.args["waits_for"], job.args["status"]) == ("8:9", -110)
    assert unfinished.args["unfinished"] and unfinished.end == 700000
    assert [item.name for item in trace.instants] == ["timeout", "reset"]
    assert "failed: 1, unfinished: 1, device resets: 1" in summary


def test_the_turns_of_others_are_queueing_and_get_lanes(simulate, tmp_path):
    """Two short jobs preempt a long one, and the second outlasts it."""
    trace, summary = simulate(
        [event(START, 5, 1), event(END, 115, 1)]
        + job_events(1, 1, 10, (12, 112), engine=70)
        + job_events(2, 2, 20, (22, 42), engine=20)
        + job_events(3, 3, 80, (82, 130), engine=28)
    )
    check_import(tmp_path / "trace.json")
    long, inner, crossing = trace.named("device", "job")
    assert long.track not in (inner.track, crossing.track)
    assert [item.args["engine_ns"] for item in (long, inner, crossing)] == [70000, 20000, 28000]
    assert "queue 29.1% 32.0 32.0\ndevice 63.6% 70.0 70.0\n" in summary


@pytest.mark.parametrize("has_inference", [False, True])
def test_a_pause_is_no_failure_and_its_parts_add_up(simulate, tmp_path, has_inference):
    trace, summary = simulate(
        [event(START, 5, 1), event(END, 105, 1)] * has_inference
        + job_events(1, 1, 10, (12, 52), engine=40, status=-errno.EINPROGRESS)
        + job_events(1, 2, 60, (62, 92), engine=30)
    )
    check_import(tmp_path / "trace.json")
    first, second = trace.named("kernel", "job")
    assert first.args["paused"] and "status" not in first.args and "paused" not in second.args
    assert [arrow[-1].start for arrow in trace.arrows] == [12000, 62000]
    assert "jobs: 2, paused: 1, lost events" in summary
    assert ("device 70.0% 70.0 70.0" in summary) == has_inference


def test_perfetto_loads_a_trace_with_gaps_after_a_long_uptime(simulate, tmp_path):
    rng = random.Random(2)
    events = [event(RESET, 1, 0), event(SUBMIT, 2, 999), event(TIMEOUT, 3, 999)]
    events += [e for guid in range(1, 200) for e in inference(guid, 45 * guid, rng.randint(3, 60))]

    def move(line):
        """Three years on, and to times that are no whole microseconds."""
        words = line.split()
        for i in (2, 6, 7):
            words[i] = str(int(words[i]) and int(words[i]) // 1000 * 1001 + 10**17)
        return " ".join(words)

    trace, _ = simulate([(us, move(line)) for us, line in events if rng.random() > 0.05], lost=1)
    assert trace.origin_s == 10**8
    check_import(tmp_path / "trace.json")


def test_a_job_that_seems_to_start_before_its_doorbell_keeps_its_lengths(simulate, tmp_path):
    trace, _ = simulate(inference(1, 100, wait=1))
    check_import(tmp_path / "trace.json")
    (job,) = trace.named("kernel", "job")
    assert [(item.name, item.start, item.end) for item in job.children] == [
        ("in scheduler", 102000, 104000),
        ("in ring", 104000, 104001),
        ("on device", 104001, 144001),
        ("completing", 144001, 146000),
    ]
    first = trace.named("device", "job")[0].children[0]
    assert (first.start, first.end) == (104001, 124001)


@pytest.mark.parametrize("tick", [2, 7, 50, 10**6])
def test_no_slice_is_empty_on_a_coarse_clock(simulate, tmp_path, tick):
    rng = random.Random(tick)
    events = [e for guid in range(1, 100) for e in inference(guid, 45 * guid, rng.randint(-5, 9))]

    def round_up(line):
        words = line.split()
        for i in (2, 6, 7):
            words[i] = str(-(-int(words[i]) // (tick * 1000)) * tick * 1000)
        return " ".join(words)

    trace, _ = simulate([(us, round_up(line)) for us, line in events if rng.random() > 0.1], lost=1)
    assert all(item.start < item.end for item in trace.slices)
    check_import(tmp_path / "trace.json")


@pytest.mark.parametrize("offset", range(3))
def test_a_long_name_is_short_in_the_summary_and_whole_in_the_file(simulate, offset):
    name = "Net" + "x" * offset + "畳" * 100 + "/Conv2d_17" + "y" * offset
    trace, summary = simulate(inference(1, 100), [NAMES[0], f"l 1 {WORKLOAD} 0 0 {name}"])
    assert trace.workloads[0]["layers"][0]["name"] == name
    (shown,) = re.findall(r" (Netx*畳+\.\.\.畳+/Conv2d_17y*)\n", summary)
    assert len(shown.encode()) < 64


def test_nothing_is_a_valid_trace(simulate):
    assert simulate([], names=[])[0].slices == []


@pytest.mark.parametrize("share", [0.02, 0.2, 0.6])
def test_any_events_may_be_lost(simulate, share):
    rng = random.Random(1)
    events = [e for guid in range(1, 400) for e in inference(guid, 45 * guid, rng.randint(3, 60))]
    kept = [e for e in events if rng.random() > share]
    names = [line for line in NAMES * 2 if rng.random() > share]
    trace, _ = simulate(kept, names, lost=len(events) - len(kept))
    assert trace.lost == len(events) - len(kept)
    assert len(trace.inferences()) == sum(line.startswith(f"e {START} ") for _, line in kept)
