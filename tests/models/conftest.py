# SPDX-License-Identifier: MIT
"""Runs `npu` for every selected test ahead of the checks, so that a guest boots only once."""

import json
import os
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from cases import ROOT


def pytest_addoption(parser):
    parser.addoption("--npu", default="build/bin/npu", help="the command, with any emulator")
    parser.addoption("--within", default="", help="a command that runs the whole batch")
    parser.addoption("--backends", default="ref cpu", help="back ends, with spaces between")
    parser.addoption("--isas", default="all", help="instruction sets for cpu: all, best or names")
    parser.addoption("--threads", default="1 2", help="thread counts for cpu")


def instruction_sets(config):
    chosen = config.getoption("isas")
    if chosen not in ("all", "best"):
        return chosen.split()
    command = [*shlex.split(config.getoption("npu")), "devices", "--json"]
    listing = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    names = json.loads(listing)["instruction_sets"]
    return names if chosen == "all" else names[-1:]


def targets(config):
    """Each way to run a model, by name. The last is the fastest."""
    result = {}
    for backend in config.getoption("backends").split():
        options = ["--backend", backend, "--strict"]
        if backend != "cpu":
            result[backend] = options
            continue
        for isa in instruction_sets(config):
            for threads in config.getoption("threads").split():
                result[f"cpu-{isa}-{threads}"] = [*options, "--isa", isa, "--threads", threads]
    return result


def without_strict(options):
    return [option for option in options if option != "--strict"]


def pytest_generate_tests(metafunc):
    chosen = list(targets(metafunc.config).items())
    if metafunc.definition.get_closest_marker("one_target"):
        chosen = chosen[-1:]
    if metafunc.definition.get_closest_marker("may_fall_back"):
        chosen = [(name, without_strict(options)) for name, options in chosen]
    metafunc.parametrize("target", [pytest.param(options, id=name) for name, options in chosen])


def pytest_configure(config):
    config.addinivalue_line("markers", "one_target: run on the fastest target only")
    config.addinivalue_line("markers", "may_fall_back: the target need only come first")


def script_line(item, folder):
    params = item.callspec.params
    folder.mkdir()
    words = ["run", *params["case"].arguments(folder), "-o", folder, *params["target"]]
    at = shlex.quote(str(folder))
    command = f"{item.config.getoption('npu')} {shlex.join(map(str, words))}"
    return f"{command} >{at}/stdout 2>{at}/stderr; echo $? >{at}/status\n"


@pytest.fixture(scope="session")
def folders(request):
    within = shlex.split(request.config.getoption("within"))
    items = [item for item in request.session.items if not item.get_closest_marker("skip")]
    # A guest can write only under build/.
    with tempfile.TemporaryDirectory(prefix="models.", dir=ROOT / "build") as name:
        work = Path(name)
        result = {item.nodeid: work / str(number) for number, item in enumerate(items)}
        lines = [script_line(item, result[item.nodeid]) for item in items]
        if within:
            (work / "batch").write_text("".join(lines))
            subprocess.run([*within, "sh", work / "batch"], cwd=ROOT, check=True)
        else:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                list(pool.map(lambda line: subprocess.run(line, shell=True, cwd=ROOT), lines))
        yield result


@pytest.fixture
def result(request, folders, target):
    """What the test's `npu run` left behind, once it is known to have succeeded."""
    folder = folders[request.node.nodeid]
    assert (folder / "status").read_text() == "0\n", (folder / "stderr").read_text()
    assert "moved to the CPU" not in (folder / "stderr").read_text()
    return SimpleNamespace(folder=folder, stdout=(folder / "stdout").read_text())
