# SPDX-License-Identifier: MIT
"""The tests of a transport share one npud and one guest, for as long as both are well."""

import platform
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("common", "daemon", "guest")

from common import TRANSPORTS  # noqa: E402
from daemon import Daemon  # noqa: E402
from guest import Guest  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="default timeouts, and real sizes")
    parser.addoption("--transport", choices=TRANSPORTS, action="append", help="default: both")
    parser.addoption("--vm-option", action="append", default=[], help="a word for tools/vm/run")


def pytest_configure(config):
    config.addinivalue_line("markers", "transport(name): it applies to this transport only")


def pytest_collection_modifyitems(items):
    def applies(item):
        only = item.get_closest_marker("transport")
        return not only or item.callspec.params["transport"] in only.args

    items[:] = filter(applies, items)


def pytest_generate_tests(metafunc):
    transports = metafunc.config.getoption("transport") or TRANSPORTS
    metafunc.parametrize("transport", transports, scope="session")


class Machines:
    def __init__(self, transport, config):
        self.transport = transport
        self.options = ["--memory", "2048" if config.getoption("full") else "512"]
        if platform.machine() == "x86_64":
            # Emulating vector code and five levels of page tables would only slow the guest.
            self.options += ["--cpu", "qemu64"]
        self.options += config.getoption("vm_option")
        self.folder = self.daemon = self.guest = None

    def start(self):
        # pytest's own folders have paths that are too long for a socket.
        self.folder = tempfile.TemporaryDirectory(prefix="npu-guest.")
        folder = Path(self.folder.name)
        self.daemon = Daemon(folder, "--memory=1024")
        self.guest = Guest(folder, self.daemon, self.transport, *self.options)
        self.guest.set_up()

    def logs(self):
        files = sorted(Path(self.folder.name).glob("**/*.log"))
        files += Path(self.folder.name).glob("*/console")
        return [(file.name, file.read_text(errors="replace")[-4000:]) for file in files]

    def close(self):
        if self.guest:
            self.guest.close()
        if self.daemon:
            self.daemon.kill_for_good()
        if self.folder:
            self.folder.cleanup()
        self.folder = self.daemon = self.guest = None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    machines = item.funcargs.get("machines")
    if report.failed and machines and machines.folder:
        report.sections += machines.logs()
        machines.close()
    return report


@pytest.fixture(scope="session")
def machines(transport, pytestconfig):
    machines = Machines(transport, pytestconfig)
    yield machines
    machines.close()


@pytest.fixture
def guest(machines):
    if machines.daemon and not machines.daemon.pid:
        machines.close()
    if not machines.guest:
        machines.start()
    return machines.guest


@pytest.fixture
def npud(machines, guest):
    return machines.daemon


@pytest.fixture(scope="session")
def full(pytestconfig):
    return pytestconfig.getoption("full")


@pytest.fixture
def load_module(guest, full):
    """Takes the parameters that shorten a test. With --full, the defaults hold."""
    return lambda **parameters: guest.load_module(**{} if full else parameters)
