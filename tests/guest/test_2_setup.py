# SPDX-License-Identifier: MIT
"""What npu doctor says of an installation, and the gpu engine's sandbox."""

import contextlib
import os
import re
import struct
from pathlib import Path

import pytest
from guest import Guest

MAGIC = b"NPU_DEV\0"


def findings_of(guest, status=0):
    findings = guest.npu("doctor", user="root", status=status)["findings"]
    return [finding for finding in findings if finding["status"] == ("broken" if status else "ok")]


def test_the_transport_is_named(guest, load_module):
    load_module()
    assert guest.device()["transport"] == guest.transport
    found = {finding["subject"]: finding["found"] for finding in findings_of(guest)}
    assert guest.transport in found["device"] and guest.transport in found["memory"]


def test_a_protocol_mismatch_names_both_versions(guest):
    guest.unload_module()
    bars = [file.open("r+b", buffering=0) for file in guest.qemu.memory_files()]
    (bar,) = (file for file in bars if file.read(len(MAGIC)) == MAGIC)
    version = bar.read(4)
    os.pwrite(bar.fileno(), struct.pack("<I", 77), len(MAGIC))
    guest.run("insmod /npu.ko")
    os.pwrite(bar.fileno(), version, len(MAGIC))
    (broken,) = findings_of(guest, status=1)
    assert {"77", str(*struct.unpack("<I", version))} <= set(re.findall(r"\w+", broken["found"]))
    assert "Upgrade" in broken["advice"]


@pytest.mark.transport("vfio-user")
@pytest.mark.skipif(
    "not config.getoption('full')", reason="it boots a guest of its own; use --full"
)
def test_unshared_ram_is_named(guest, npud):
    options = ["--memory", "256"]
    for word in (
        "-object",
        "memory-backend-ram,id=own,size=256M",
        "-machine",
        "memory-backend=own",
    ):
        options += ["--qemu-option", word]
    with contextlib.closing(Guest(guest.folder, npud, guest.transport, *options)) as unshared:
        unshared.set_up().run("insmod /npu.ko")
        (broken,) = findings_of(unshared, status=1)
    assert "share=on" in broken["advice"]


def test_the_gpu_engine_is_in_the_sandbox(guest, npud):
    guest.unload_module()
    npud.restart_by_store("--engines=npu,gpu")
    # PoCL compiles on the host's CPU.
    guest.load_module(load_timeout_ms=600_000, job_timeout_ms=600_000, reset_timeout_ms=600_000)
    assert any("npu:gpu runs a model" in finding["found"] for finding in findings_of(guest))
    (worker,) = npud.workers()
    assert "libOpenCL" in (worker / "maps").read_text()
    own = read_status(Path("/proc/self"))
    for thread in (worker / "task").iterdir():
        status = read_status(thread)
        assert int(status["Seccomp_filters"]) > int(own["Seccomp_filters"])
        assert int(status["NoNewPrivs"]) == 1 and int(status["CapEff"], 16) == 0
    guest.unload_module()
    npud.restart_by_store()


def read_status(folder):
    return dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
