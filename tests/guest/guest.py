# SPDX-License-Identifier: MIT
"""A guest that runs from RAM, with a shell on its second serial port, and QEMU's monitor."""

import contextlib
import itertools
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from common import BUILD, ENDS_WITH_US, PATIENCE, ROOT, signal_group, wait_until

NPU = BUILD / "bin/npu"
CLIENT = BUILD / "tests/guest/client"
HOARD = BUILD / "tests/guest/hoard"
USERS = {"alice": 1001, "bob": 1002}
DEVICE = "/sys/bus/pci/drivers/npu/0000:*"
# The last job's fence may outlive its process for a moment.
UNLOAD = "while [ -e /sys/module/npu ] && ! rmmod npu 2>/dev/null; do usleep 50000; done"

# A UART outlives a suspend, and a virtio port does not. Each line of output has a command's number.
SHELL = """
export port=/dev/ttyS1
[ ! -e /dev/ttyAMA1 ] || port=/dev/ttyAMA1
exec <$port >$port
stty raw -echo
echo 0 exit 0
exec sh $port
"""
LAUNCHER = r"""
launch() {
    { sh -c 'echo $$; exec "$@"' sh su "$2" -c "$3" 2>&1; echo "exit $?"; } </dev/null |
        while IFS= read -r line; do printf '%s %s\n' "$1" "$line"; done &
}
"""


def with_libraries(*programs):
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    return {*map(str, programs), *re.findall(r"(/.*) \(0x", listing)}


class Process:
    """A command in the guest. Its first line is its process id."""

    def __init__(self, guest):
        self.guest = guest
        self.lines = []
        self.status = None

    def take(self, line):
        if ending := re.fullmatch(r"exit (\d+)", line):
            self.status = int(ending[1])
        else:
            self.lines.append(line)

    @property
    def output(self):
        return "\n".join(self.lines[1:])

    def report(self):
        """The newest JSON line."""
        return next((json.loads(line) for line in self.lines[::-1] if line.startswith("{")), {})

    def wait_for(self, condition):
        with self.guest.changed:
            self.guest.changed.wait_for(
                lambda: condition() or self.status is not None or self.guest.gone, PATIENCE
            )
            assert condition(), f"status {self.status}, after:\n{self.output[-2000:]}"

    def wait_for_key(self, key):
        self.wait_for(lambda: key in self.report())
        return self.report()[key]

    def wait_for_runs(self, count=1):
        """Waits until a client has finished that many more."""
        goal = self.wait_for_key("runs") + count
        self.wait_for(lambda: self.report()["runs"] >= goal)

    def signal(self, name):
        self.wait_for(lambda: self.lines)
        self.guest.send(f"kill -{name} {self.lines[0]}")

    def wait(self, status=0):
        self.wait_for(lambda: self.status == status)
        return self

    def stop(self):
        self.signal("TERM")
        return self.wait().report()


class Qemu:
    """One tools/vm/run. The constructor returns once QEMU has connected its serial port."""

    def __init__(self, folder, options):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.log = self.folder / "run.log"
        command = [*ENDS_WITH_US, ROOT / "tools/vm/run", "--no-module"]
        command += [
            "--monitor",
            self.folder / "monitor",
            "--log",
            self.folder / "console",
            *options,
        ]
        for word in ("-serial", f"unix:{self.folder}/shell", "-pidfile", self.folder / "pid"):
            command += ["--qemu-option", word]
        for file in sorted(with_libraries(NPU, CLIENT, HOARD)):
            command += ["--copy", file]
        with socket.socket(socket.AF_UNIX) as listener, self.log.open("w") as log:
            listener.bind(str(self.folder / "shell"))
            listener.listen()
            listener.settimeout(1)
            self.process = subprocess.Popen(
                [*command, "--", "sh", "-c", SHELL], stdout=log, stderr=log, start_new_session=True
            )
            self.shell = self.accept(listener)

    def accept(self, listener):
        while self.process.poll() is None:
            with contextlib.suppress(TimeoutError):
                return listener.accept()[0]
        raise AssertionError(self.log.read_text())

    def monitor(self, command, **arguments):
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as stream:
            connection.settimeout(PATIENCE)
            connection.connect(str(self.folder / "monitor"))
            for name, values in (("qmp_capabilities", {}), (command, arguments)):
                print(json.dumps({"execute": name, "arguments": values}), file=stream, flush=True)
                replies = map(json.loads, stream)
                reply = next(reply for reply in replies if {"return", "error"} & set(reply))
                assert "error" not in reply, reply
        return reply["return"]

    def memory_files(self):
        """Its memfds: the device's BAR and, with vfio-user, the guest's RAM."""
        files = {}
        for link in Path("/proc", (self.folder / "pid").read_text().strip(), "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(link).startswith("/memfd:"):
                    files[link.stat().st_ino] = link
        return list(files.values())

    def close(self):
        if self.process.poll() is None:
            self.process.terminate()
            signal_group(self.process.pid, signal.SIGCONT)
            self.process.wait()


class Guest:
    def __init__(self, folder, daemon, transport, *options):
        self.folder = folder
        self.transport = transport
        self.options = ["--transport", transport, "--socket", daemon.sockets[transport], *options]
        self.changed = threading.Condition()
        self.processes = {0: Process(self)}
        self.numbers = itertools.count(1)
        self.unfinished_line = b""
        self.qemu = Qemu(folder, self.options)
        self.listen()

    @property
    def pid(self):
        return self.qemu.process.pid

    def set_up(self):
        self.processes[0].wait()
        self.send("mkdir -p /etc" + LAUNCHER)
        for name, uid in {"root": 0, **USERS}.items():
            self.send(f"echo {name}:x:{uid}:{uid}::/:/busybox/sh >>/etc/passwd")
        return self

    def listen(self):
        def read():
            with contextlib.suppress(ConnectionError):
                while data := self.qemu.shell.recv(4096):
                    *lines, self.unfinished_line = (self.unfinished_line + data).split(b"\n")
                    with self.changed:
                        for line in lines:
                            number, _, text = line.decode(errors="replace").partition(" ")
                            self.processes[int(number)].take(text)
                        self.changed.notify_all()
            with self.changed:
                self.gone = True
                self.changed.notify_all()

        self.gone = False
        self.reader = threading.Thread(target=read, daemon=True)
        self.reader.start()

    def send(self, line):
        self.qemu.shell.sendall(f"{line}\n".encode())

    def start(self, script, user="root"):
        number = next(self.numbers)
        self.processes[number] = Process(self)
        self.send(f"launch {number} {user} {shlex.quote(script)}")
        return self.processes[number]

    def run(self, script, user="root", status=0):
        return self.start(script, user).wait(status).output

    def start_program(self, *words, user):
        return self.start("exec " + shlex.join(map(str, words)), user)

    def client(self, steps, *, runs=0, depth=1, rows=32, width=256, strict=True, user="alice"):
        mode = "strict" if strict else "lenient"
        return self.start_program(CLIENT, mode, rows, width, steps, depth, runs, user=user)

    def hoard(self, plans, mebibytes, user="alice"):
        return self.start_program(HOARD, plans, mebibytes, user=user)

    def npu(self, *words, user="alice", status=0):
        process = self.start_program(NPU, *words, "--json", user=user)
        return json.loads(process.wait(status).output)

    def device(self, user="alice"):
        return self.npu("devices", user=user)["devices"][0]

    def unload_module(self):
        self.run(UNLOAD)

    def load_module(self, **parameters):
        words = " ".join(f"{name}={value}" for name, value in parameters.items())
        self.run(f"{UNLOAD}; insmod /npu.ko {words} && chmod 666 /dev/accel/*")

    def wait_for_state(self, state):
        self.run(
            f'until read -r now <"$(echo {DEVICE})/state" && [ $now = {state} ]; do '
            "usleep 200000; done"
        )

    def migrate(self):
        """Moves it, live, to a new QEMU that connects to the same npud."""
        incoming = ["--qemu-option", "-incoming", "--qemu-option", "defer"]
        destination = Qemu(self.folder, [*self.options, *incoming])
        uri = f"unix:{destination.folder}/migration"

        def has_ended():
            progress = self.qemu.monitor("query-migrate")
            assert progress["status"] != "failed", progress
            return progress["status"] == "completed"

        try:
            wait_until((destination.folder / "monitor").exists, "the monitor listens")
            destination.monitor("migrate-incoming", uri=uri)
            self.qemu.monitor("migrate-set-parameters", **{"max-bandwidth": 1 << 34})
            self.qemu.monitor("migrate", uri=uri)
            wait_until(has_ended, "the migration ends", 0.2)
        finally:
            self.qemu.close()
            self.reader.join()
            self.qemu = destination
        self.listen()

    def close(self):
        self.qemu.close()
