# SPDX-License-Identifier: MIT
"""Measures a short model's latency beside long jobs, and the shares of two greedy clients."""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from common import TRANSPORTS
from daemon import Daemon
from guest import Guest
from timing import steps_for

SHORT_SECONDS = 0.0015
LONG_SECONDS = 7
SHORT_SHAPE = {"rows": 4, "width": 256}
LONG_SHAPE = {"rows": 128, "width": 1024}
# Shares by the job, not by time, would be far apart.
GREEDY_SECONDS = (0.02, 0.2)


def print_latency(title, guest, steps, seconds):
    client = guest.client(steps, user="bob", **SHORT_SHAPE)
    client.wait_for_runs()
    time.sleep(seconds)
    report = client.stop()
    times = "".join(f"{report[key] * 1000:9.1f}" for key in ("p50", "p99", "worst"))
    engine = report["engine_seconds"] / report["runs"] * 1000
    print(f"  {title:42}{times}{engine:9.2f}{report['runs']:8}")


def measure_latency(guest, other, seconds):
    short_steps = steps_for(guest, SHORT_SECONDS, **SHORT_SHAPE)
    long_steps = steps_for(guest, LONG_SECONDS, **LONG_SHAPE)
    print(
        f"  {'the short model, in ms':42}{'p50':>9}{'p99':>9}{'worst':>9}{'engine':>9}{'runs':>8}"
    )
    print_latency("alone", guest, short_steps, seconds)
    for place, home in (("its guest", guest), ("another guest", other)):
        long = home.client(long_steps, depth=2, **LONG_SHAPE)
        long.wait_for_key("runs")
        print_latency(f"beside long jobs in {place}", guest, short_steps, seconds)
        long.stop()
    print(
        f"  A long job is {LONG_SECONDS} s, in layers of {LONG_SECONDS / long_steps * 1000:.1f} ms."
    )


def print_shares(title, places, steps, seconds):
    """Counts the work that each gets done, and so does not rely on the device's own clock."""
    clients = [
        guest.client(count, depth=4, user=user)
        for (guest, user), count in zip(places, steps, strict=True)
    ]

    def work_done():
        return [each.report()["runs"] * count for each, count in zip(clients, steps, strict=True)]

    for client in clients:
        client.wait_for_runs()
    before = work_done()
    time.sleep(seconds)
    work = [now - then for now, then in zip(work_done(), before, strict=True)]
    for client in clients:
        client.stop()
    print(f"  {title:42}" + "".join(f"{100 * part / sum(work):8.1f}%" for part in work))


def measure_shares(guest, other, seconds):
    longest = steps_for(guest, GREEDY_SECONDS[-1])
    steps = [round(longest * length / GREEDY_SECONDS[-1]) for length in GREEDY_SECONDS]
    lengths = "".join(f"{length * 1000:6.0f} ms" for length in GREEDY_SECONDS)
    print(f"  {'shares of greedy clients, with jobs of':42}{lengths}")
    print_shares("of one user", [(guest, "alice"), (guest, "alice")], steps, seconds)
    print_shares("of two users", [(guest, "alice"), (guest, "bob")], steps, seconds)
    print_shares("in two guests", [(guest, "alice"), (other, "alice")], steps, seconds)


def measure(transport, arguments):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="npu-guest.")))
        daemon = Daemon(folder, *arguments.npud_option)
        stack.callback(daemon.kill_for_good)
        guests = []
        for _ in range(2):
            options = ["--backports-qemu", "--cpus", "1", "--memory", "512", *arguments.vm_option]
            guests.append(Guest(folder, daemon, transport, *options))
            stack.callback(guests[-1].close)
            guests[-1].set_up().load_module()
        print(f"{transport}: {guests[0].device()['engines'][0]['description']}")
        measure_latency(*guests, arguments.seconds)
        measure_shares(*guests, arguments.seconds)


def main():
    parser = argparse.ArgumentParser(prog="tests/guest/bench", description=__doc__)
    parser.add_argument("--transport", choices=TRANSPORTS, action="append", help="default: both")
    parser.add_argument("--seconds", type=float, default=15, help="for each line (15)")
    parser.add_argument("--npud-option", action="append", default=[], help="a word for npud")
    parser.add_argument("--vm-option", action="append", default=[], help="one for tools/vm/run")
    arguments = parser.parse_args()
    for transport in arguments.transport or TRANSPORTS:
        measure(transport, arguments)


if __name__ == "__main__":
    main()
