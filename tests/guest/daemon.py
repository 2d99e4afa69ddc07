# SPDX-License-Identifier: MIT
"""npud as a service, under a stand-in for systemd's descriptor store."""

import contextlib
import fcntl
import os
import select
import signal
import socket
import stat
import threading
from pathlib import Path

from common import BUILD, ENDS_WITH_US, PATIENCE, signal_group, wait_until

FIRST_LISTEN_FD = 3
MAX_FDS = 253


def hang_up_parcel(holder):
    """A doorbell that is still unread when its connection is closed would make QEMU abort."""
    with socket.socket(fileno=os.dup(holder)) as parcel:
        if parcel.type != socket.SOCK_SEQPACKET:
            return
        parcel.setblocking(False)
        fds = []
        with contextlib.suppress(BlockingIOError):
            while (message := socket.recv_fds(parcel, 4096, MAX_FDS))[0]:
                fds += message[1]
    for fd in fds:
        if not stat.S_ISSOCK(os.fstat(fd).st_mode):
            os.close(fd)
            continue
        with contextlib.suppress(ConnectionError), socket.socket(fileno=fd) as connection:
            connection.shutdown(socket.SHUT_RDWR)
            while connection.recv(4096):
                pass


class Store:
    """Takes the messages of sd_notify(3)."""

    def __init__(self, path):
        self.path = path
        self.entries = []
        self.ready = threading.Semaphore(0)
        self.drained = threading.Semaphore(0)
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            message, fds, _, _ = socket.recv_fds(self.socket, 4096, MAX_FDS)
            fields = dict(line.split("=", 1) for line in message.decode().splitlines())
            name = fields.get("FDNAME", "stored")
            if "FDSTOREREMOVE" in fields:
                self.remove(lambda entry, name=name: entry[0] == name)
            for fd in fds:
                if "FDSTORE" in fields:
                    # Above the numbers at which the service gets them back.
                    kept = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, FIRST_LISTEN_FD + MAX_FDS)
                    self.entries.append((name, kept, fields.get("FDPOLL") != "0"))
                os.close(fd)
            if "READY" in fields:
                self.ready.release()
            if "X_DRAIN" in fields:
                self.drained.release()

    def remove(self, unwanted):
        for entry in list(filter(unwanted, self.entries)):
            self.entries.remove(entry)
            os.close(entry[1])

    def descriptors(self):
        """The names and descriptors, once all that was sent so far has been taken."""

        def hung_up(entry):
            poll = select.poll()
            poll.register(entry[1], 0)
            return entry[2] and poll.poll(0)

        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"X_DRAIN=1", str(self.path))
        assert self.drained.acquire(timeout=PATIENCE)
        self.remove(hung_up)
        return [(name, fd) for name, fd, _ in self.entries]

    def clear(self):
        for _, fd in self.descriptors():
            hang_up_parcel(fd)
        self.remove(lambda entry: True)


class Daemon:
    def __init__(self, folder, *options):
        self.sockets = {"ivshmem": folder / "ivshmem", "vfio-user": folder / "vfio-user"}
        self.options = options
        self.log = folder / "npud.log"
        self.store = Store(folder / "notify")
        self.pid = None
        self.start()

    def start(self, *more_options):
        stored = self.store.descriptors()
        cache = BUILD / "gpu-cache"
        environment = os.environ | {
            "NOTIFY_SOCKET": str(self.store.path),
            "NPU_CACHE_DIR": str(cache),
            "POCL_CACHE_DIR": str(cache / "pocl"),
            "POCL_WORK_GROUP_SPECIALIZATION": "0",
        }
        if stored:
            environment["LISTEN_FDS"] = str(len(stored))
            environment["LISTEN_FDNAMES"] = ":".join(name for name, _ in stored)
        command = [*ENDS_WITH_US, "sh", "-c", 'LISTEN_PID=$$ exec "$@"', "sh", BUILD / "bin/npud"]
        command += ["--socket", self.sockets["ivshmem"], "--vfio-user", self.sockets["vfio-user"]]
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        actions = [(os.POSIX_SPAWN_OPEN, 2, self.log, flags, 0o600)]
        for number, (_, fd) in enumerate(stored, FIRST_LISTEN_FD):
            actions.append((os.POSIX_SPAWN_DUP2, fd, number))
        command += [*self.options, *more_options]
        self.pid = os.posix_spawnp(
            command[0], command, environment, file_actions=actions, setsid=True
        )
        self.wait_until_ready()

    def wait_until_ready(self):
        def is_ready():
            ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)
            assert not ended, self.log.read_text()
            return self.store.ready.acquire(blocking=False)

        wait_until(is_ready, "npud is ready")

    def stop(self):
        """As systemd does for a restart: the unit's signal, then SIGKILL for what is left."""
        os.kill(self.pid, signal.SIGUSR1)
        os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        self.reap()

    def reap(self):
        signal_group(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.pid = None

    def restart_by_store(self, *more_options):
        self.stop()
        self.start(*more_options)

    def restart_by_exec(self):
        os.kill(self.pid, signal.SIGUSR2)
        self.wait_until_ready()

    def kill_for_good(self):
        if self.pid:
            self.reap()
        self.store.clear()

    def workers(self):
        """The folders in /proc of its children's children."""

        def children(pid):
            with contextlib.suppress(FileNotFoundError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    yield from (task / "children").read_text().split()

        return [Path("/proc", pid) for parent in children(self.pid) for pid in children(parent)]
