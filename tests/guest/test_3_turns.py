# SPDX-License-Identifier: MIT
from timing import steps_for

ATTEMPTS = 4


def test_a_long_job_runs_to_its_end(guest, load_module, full):
    load_module(job_timeout_ms=1000)
    seconds = 16 if full else 1.6
    steps = steps_for(guest, seconds * 1.1)
    for _ in range(ATTEMPTS):
        report = guest.client(steps, runs=1).wait().report()
        if report["engine_seconds"] >= seconds:
            break
        steps = int(steps * 1.2 * seconds / report["engine_seconds"])
    assert report["engine_seconds"] >= seconds
    assert report["jobs"] > 1
    assert guest.device()["reset_count"] == 0


def test_a_short_model_overtakes_a_long_job(guest, full):
    # With this budget the long job never pauses, so only preemption lets another in.
    guest.load_module(job_timeout_ms=600_000)
    steps = steps_for(guest, 7 if full else 1)
    short = guest.client(1, rows=1, user="bob")
    short.wait_for_runs()
    for _ in range(ATTEMPTS):
        long = guest.client(steps, runs=1, user="alice")
        long.wait_for_key("runs")
        # The first report may still count runs from before the long job.
        short.wait_for_runs()
        short.wait_for_runs(10)
        overtaken = "jobs" not in long.report()
        long.wait()
        if overtaken:
            break
        steps *= 2
    short.stop()
    assert overtaken
