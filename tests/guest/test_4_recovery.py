# SPDX-License-Identifier: MIT
"""Each event meets a client that always has a job on the device, and checks every result."""

import contextlib
import time

import pytest
from common import frozen, wait_until

STEPS = 200


@contextlib.contextmanager
def busy_client(guest, steps=STEPS, strict=True):
    """A strict one fails where another would go on on the CPU."""
    client = guest.client(steps, depth=2, strict=strict)
    client.wait_for_runs()
    yield
    client.wait_for_runs(4)
    client.stop()


def test_qemu_and_npud_frozen_together(guest, npud, load_module, full):
    load_module(job_timeout_ms=1000, stall_timeout_ms=2500)
    with busy_client(guest), frozen(guest, npud):
        time.sleep(15 if full else 3)
    assert guest.device()["reset_count"] == 0


def test_npud_stalled_for_longer_than_a_jobs_budget(guest, npud, load_module, full):
    load_module(job_timeout_ms=1000)
    with busy_client(guest), frozen(npud):
        time.sleep(17 if full else 1.7)
    assert guest.device()["reset_count"] == 0


def lenient_client(guest):
    """Its runs are short enough for an emulated CPU to take over."""
    client = guest.client(3, depth=2, rows=4, width=64, strict=False)
    client.wait_for_runs()
    return client


def test_npud_stalled_until_the_device_is_wedged(guest, npud, load_module):
    load_module(stall_timeout_ms=1000, reset_timeout_ms=2000)
    client = lenient_client(guest)
    with frozen(npud):
        guest.wait_for_state("wedged")
        client.wait_for_runs(4)
        assert client.stop()["fallbacks"] == 2
        findings = guest.npu("doctor", status=1)["findings"]
    (broken,) = (finding for finding in findings if finding["status"] == "broken")
    assert "wedged" in broken["found"] and "retries" in broken["advice"]
    guest.wait_for_state("running")
    guest.client(STEPS, runs=2).wait()


@pytest.mark.parametrize("restart", ["restart_by_exec", "restart_by_store"])
def test_npud_restarts(guest, npud, load_module, restart):
    load_module()
    workers = npud.workers()
    with busy_client(guest):
        getattr(npud, restart)()
    assert workers and not set(workers) & set(npud.workers())
    guest.client(STEPS, runs=2).wait()


def test_suspend_devices(guest, load_module):
    load_module()
    guest.run("echo 0 >/sys/module/suspend/parameters/pm_test_delay")
    with busy_client(guest):
        guest.run(
            "cd /sys/power && echo devices >pm_test && echo freeze >state && echo none >pm_test"
        )


def test_suspend_to_idle(guest, load_module):
    def is_woken():
        guest.send("")
        return sleeper.status is not None

    load_module()
    guest.run("echo enabled >/sys/class/tty/${port##*/}/power/wakeup")
    with busy_client(guest):
        # A key that comes as it falls asleep calls the suspend off.
        sleeper = guest.start("echo freeze >/sys/power/state || echo freeze >/sys/power/state")
        wait_until(is_woken, "a key wakes the guest", 1)
        sleeper.wait()


def test_suspend_to_ram(guest, load_module):
    if "deep" not in guest.run("cat /sys/power/mem_sleep"):
        pytest.skip("this machine has no S3")
    load_module()
    with busy_client(guest):
        sleeper = guest.start("cd /sys/power && echo deep >mem_sleep && echo mem >state")
        wait_until(
            lambda: sleeper.status is not None
            or guest.qemu.monitor("query-status")["status"] == "suspended",
            "the guest sleeps",
        )
        assert sleeper.status is None, sleeper.output
        guest.qemu.monitor("system_wakeup")
        sleeper.wait()


@pytest.mark.transport("ivshmem")
def test_migration_is_refused(guest):
    with pytest.raises(AssertionError, match="[Mm]igration is disabled"):
        guest.qemu.monitor("migrate", uri=f"unix:{guest.folder}/nowhere")


@pytest.mark.transport("vfio-user")
def test_live_migration(guest, load_module):
    load_module()
    # A job that ends at the very moment of the move fails, and the CPU takes over.
    with busy_client(guest, STEPS // 4, strict=False):
        guest.migrate()
    guest.client(STEPS, runs=2).wait()
    assert guest.device()["reset_count"] == 1


def test_npud_killed_for_good(guest, npud):
    """Last, since the guest has no device afterwards."""
    # No timeout can be what tells the guest.
    guest.load_module(stall_timeout_ms=600_000, job_timeout_ms=600_000, reset_timeout_ms=600_000)
    lenient = lenient_client(guest)
    strict = guest.client(STEPS, depth=2)
    strict.wait_for_runs()
    npud.kill_for_good()
    assert "device" in strict.wait(status=1).lines[-1]
    lenient.wait_for_runs(4)
    assert lenient.stop()["fallbacks"] == 2
    guest.client(3, runs=1, rows=4, width=64, strict=False).wait()
