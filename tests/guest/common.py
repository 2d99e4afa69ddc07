# SPDX-License-Identifier: MIT
import contextlib
import os
import signal
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
MIB = 1 << 20
TRANSPORTS = ("ivshmem", "vfio-user")

# For what has a session of its own, and so would outlive a test run that is killed.
ENDS_WITH_US = ("setpriv", "--pdeathsig", "TERM")

# Only a test that fails waits this long.
PATIENCE = 180


def wait_until(condition, what, interval=0.05):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(interval)
    return result


def signal_group(leader, number):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, number)


@contextlib.contextmanager
def frozen(*groups):
    """Stops the process groups of a daemon or a guest."""
    for group in groups:
        signal_group(group.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for group in groups:
            signal_group(group.pid, signal.SIGCONT)
