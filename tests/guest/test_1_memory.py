# SPDX-License-Identifier: MIT
"""First, while the guest has touched little of its RAM."""

import re

import pytest
from common import MIB, wait_until
from guest import USERS


def on_the_host(guest):
    return sum(file.stat().st_blocks * 512 for file in guest.qemu.memory_files())


def in_the_guest(guest):
    return int(re.search(r"\d+", guest.run("grep Shmem: /proc/meminfo"))[0]) * 1024


@pytest.mark.transport("ivshmem")
def test_untouched_buffers_cost_the_host_nothing(guest, load_module, full):
    size = (384 if full else 64) * MIB
    load_module()
    hoard = guest.hoard(1, size // MIB)
    assert hoard.wait_for_key("held") == size
    guest.client(1, runs=1).wait()
    assert on_the_host(guest) < size / 16
    hoard.signal("USR1")
    hoard.wait_for_key("touched")
    assert on_the_host(guest) >= size
    hoard.stop()
    wait_until(lambda: on_the_host(guest) < size / 16, "the host has the memory back")


@pytest.mark.transport("vfio-user")
def test_buffers_are_the_guests_ram_only_while_they_live(guest, load_module, full):
    size = (384 if full else 64) * MIB
    load_module()
    guest.client(1, runs=1).wait()
    # Neither npud nor the driver has touched RAM in advance.
    assert on_the_host(guest) < 256 * MIB
    before = in_the_guest(guest)
    hoard = guest.hoard(1, size // MIB)
    assert hoard.wait_for_key("held") == size
    # The first client's buffers may still have been on their way out.
    assert size * 0.9 < in_the_guest(guest) - before < size * 1.1
    hoard.stop()
    wait_until(lambda: in_the_guest(guest) - before < size / 16, "the guest has it back", 0.2)


def test_a_users_plans_share_one_quota(guest, load_module):
    load_module(quota_percent=5)
    quota = guest.device()["memory_quota"]
    hoard = guest.hoard(4, 4096, user="alice")
    assert quota - MIB < hoard.wait_for_key("held") <= quota

    clients = guest.npu("top", "--iterations=1", "--interval=1", user="root")["clients"]
    assert [client["uid"] for client in clients] == [USERS["alice"]] * 4
    assert "quota" in guest.client(1, runs=1, user="alice").wait(status=1).output
    findings = guest.npu("doctor", user="alice", status=1)["findings"]
    (broken,) = (finding for finding in findings if finding["status"] == "broken")
    assert f"the quota of user {USERS['alice']} is used up" in broken["found"]
    assert "npud" not in broken["advice"]

    guest.client(1, runs=1, user="bob").wait()
    hoard.stop()
    guest.client(1, runs=1, user="alice").wait()


def test_weights_of_more_than_half_the_quota_fit(guest, load_module, full):
    """With --full, 268 MB in 512 MiB."""
    load_module(quota_percent=3 if guest.transport == "ivshmem" else 6)
    width = 8192 if full else 2048
    weights = width * width * 4
    assert weights < guest.device()["memory_quota"] <= 2 * weights
    report = guest.client(2, runs=2, depth=2, rows=1, width=width).wait().report()
    assert weights < report["heap_kib"] * 1024 < weights * 1.1
    assert report["program_kib"] * 1024 < weights * 1.5
