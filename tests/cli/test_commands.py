# SPDX-License-Identifier: MIT
"""Usage, exit status, and what each command prints."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import tflite
from conftest import NPU

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "tools/demo/digits.tflite"
NO_DEVICE = ["--device", "no-such-node"]
AWKWARD = b'"a\\b"\n\x1b[2J\xff\xed\xa0\x80\xc3\xa9&'


def test_version(npu):
    assert re.fullmatch(r"npu \d+\.\d+\.\d+\n", npu("--version").stdout)


def test_the_man_page_has_every_command_and_option(npu):
    page = (ROOT / "Documentation/man/npu.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+) ", npu("--help").stdout, re.MULTILINE)
    assert {"run", "bench", "plan", "verify", "devices"} <= set(commands)
    for command in commands:
        assert f".SS {command}" in page
        options = re.findall(
            r"^ +(?:-., )?(--[a-z0-9-]+)", npu(command, "--help").stdout, re.MULTILINE
        )
        assert [option for option in options if option not in page] == []


@pytest.mark.parametrize(
    "line, message",
    [
        ("", "Usage"),
        ("walk", "unknown command 'walk'"),
        ("run", "name a model"),
        ("bench a b", "'b' is an argument too many"),
        ("run a --nothing", "--nothing"),
        ("run a -i", "requires an argument"),
        ("run a --threads 0", "--threads takes a whole number from 1"),
        ("run a --threads 2x", "not '2x'"),
        ("run a --scheduler fifo", "single, pool, openmp"),
        ("run a --resize big", "stretch, crop, pad, none"),
        ("run a --mean 1,2", "one number or three"),
        ("run a --mean nan", "takes numbers"),
        ("run a --std 0", "above zero"),
        ("run a --shape 1x2", "--shape takes"),
        ("run a --shape 0=1x-2", "--shape takes"),
        ("run a --shape 0=1x1x1x1x1x1x1x1x1", "up to 8"),
        ("run a --max-memory 0", "--max-memory takes a whole number above 0"),
        ("plan a --max-memory 1.5G", "not '1.5G'"),
        ("plan a --max-memory 99999999T", "not '99999999T'"),
        ("run a --max-iterations -1", "--max-iterations takes"),
        ("bench a --iterations 0", "--iterations"),
        ("bench a --warmup -1", "--warmup"),
        ("plan a --json --dot", "choose one"),
        ("devices a", "Too many arguments"),
    ],
)
def test_wrong_usage(npu, line, message):
    result = npu(*line.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("command", ["run", "bench", "plan", "verify"])
def test_bad_models(npu, command):
    assert "No such file" in npu(command, "model.tflite", status=1).stderr
    unknown = tflite.model(
        tflite.CUSTOM, [tflite.Tensor("in", (1,))], tflite.Tensor("out", (1,)), "Rare\x1b"
    )
    for content, message in [
        (b"some text that is no model", "(?i)not a t"),
        (DIGITS.read_bytes()[:5000], "truncated"),
        (unknown, r"Rare(?!\x1b)"),
    ]:
        npu.load(content)
        assert re.search(message, npu(command, "model.tflite", status=1).stderr)


@pytest.mark.parametrize("option", ["--backend", "--isa"])
def test_unknown_names(npu, option):
    assert "abacus" in npu("run", DIGITS, option, "abacus", status=1).stderr


@pytest.mark.parametrize("line", [["--help"], ["run", "--help"], ["plan", DIGITS], ["run", DIGITS]])
def test_full_disk(npu, line):
    with open("/dev/full", "w") as full:
        assert "cannot write to standard output" in npu(*line, status=1, stdout=full).stderr


@pytest.mark.parametrize("command", [["run"], ["bench", "-n1"], ["verify"]])
def test_a_fallback_is_announced_or_refused(npu, command):
    assert re.search("fell back to cpu.*no-such-node", npu(*command, DIGITS, *NO_DEVICE).stderr)
    assert "no-such-node" in npu(*command, DIGITS, *NO_DEVICE, "--strict", status=1).stderr
    assert "fell back" not in npu(*command, DIGITS, "--backend", "cpu").stderr


@pytest.mark.parametrize("command", [["run"], ["bench", "-n1"], ["plan"], ["verify"]])
def test_the_memory_limit(npu, command):
    npu.load(tflite.difference((1024,)))
    assert "limit is 2048" in npu(*command, "model.tflite", "--max-memory=2K", status=1).stderr
    for size in ["1M", "1g", "1000000", "none"]:
        npu(*command, "model.tflite", "--max-memory", size)


@pytest.mark.parametrize("command", ["run", "bench"])
def test_the_iteration_limit(npu, command):
    npu.load(tflite.endless_loop())
    result = npu(command, "model.tflite", "-i-", "--max-iterations=70", stdin=b"\1", status=1)
    assert "limit of 70 iterations" in result.stderr


@pytest.mark.parametrize("command", ["run", "bench", "plan", "verify"])
def test_completion_offers_the_limits(command):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=2; _npu_complete "$1" "$3"'
    words = [ROOT / "packaging/completion.bash", NPU, command, "--max"]
    offered = subprocess.check_output(["bash", "-c", script + '; echo "${COMPREPLY[@]}"', *words])
    assert sorted(offered.split()) == [b"--max-iterations", b"--max-memory"]


def test_long_names_are_short_in_tables_and_whole_in_json(npu):
    name = "Net/" + "ä" * 150 + "/Conv2d_17"
    npu.load(tflite.endless_loop(name))
    plan = json.loads(npu("plan", "model.tflite", "--json").stdout)
    assert plan["inputs"][0]["name"] == name
    assert re.search(r"input 0: Net/ä{8}\.\.\.ä{15}/Conv2d_17 ", npu("plan", "model.tflite").stdout)


def test_plan(npu):
    plan = json.loads(npu("plan", DIGITS, *NO_DEVICE, "--json").stdout)
    workloads = plan["workloads"]
    assert plan["inputs"][0]["shape"] == [1, 8, 8, 1]
    assert workloads[0]["operators"][0] == "CONV_2D"
    assert len({int(workload["guid"], 16) for workload in workloads}) == len(workloads)
    table = npu("plan", DIGITS, *NO_DEVICE).stdout
    for workload in workloads:
        assert workload["backend"] == "cpu"
        assert "no-such-node" in workload["reason"]
        assert workload["kernel"] in table and workload["reason"] in table


def test_names_stay_text(npu):
    npu.load(tflite.difference((1,), [AWKWARD] * 3))
    plan = json.loads(npu("plan", "model.tflite", "--json").stdout)
    assert plan["workloads"][0]["layers"][0]["name"] == '"a\\b"\n\x1b[2J' + "\ufffd" * 4 + "é&"

    npu.load(tflite.difference((1,)).replace(b"x0\0", b'"\x1b\0').replace(b"x1\0", b"\\\xff\0"))
    table = npu("plan", "model.tflite").stdout
    assert r'input 0: "\x1b float32[1]' in table and r"input 1: \\xff float32[1]" in table
    graph = npu("plan", "model.tflite", "--dot").stdout
    assert r'label="\"\\x1b"]' in graph and r'label="\\\\xff"]' in graph
    assert re.findall(r"\w+ -> \w+", graph) == ["i0 -> w0", "i1 -> w0", "w0 -> o0"]


@pytest.mark.parametrize("scheduler", ["single", "pool", "openmp"])
def test_bench(npu, scheduler):
    options = ["--backend=cpu", "--iterations=7", "--warmup=0", "--reset", "--layers"]
    result = json.loads(npu("bench", DIGITS, *options, "--json", "--scheduler", scheduler).stdout)
    assert result["iterations"] == 7
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p99_ms"]
    assert result["load_ms"] > 0 and result["peak_memory_kib"] > 0
    assert 0 < sum(workload["mean_ms"] for workload in result["workloads"]) <= result["mean_ms"]
    assert result["workloads"][0]["gmac_per_s"] > 0
    assert "GMAC/s" in npu("bench", DIGITS, *options).stdout


def test_verify(npu):
    assert re.fullmatch(r"[1-9]\d* layers agree .*\n", npu("verify", DIGITS, "-b", "cpu").stdout)


def test_devices(npu):
    result = npu("devices", *NO_DEVICE, "--json", status=1)
    assert "no-such-node" in result.stderr
    listing = json.loads(result.stdout)
    assert listing["devices"] == []
    for isa in listing["instruction_sets"]:
        answer = npu("run", DIGITS, "-i", DIGITS.with_name("seven.png"), "--top=1", "--isa", isa)
        assert answer.stdout.split()[1] == "7"


def test_doctor_advises_on_what_is_missing(npu, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nonexistent")
    findings = json.loads(npu("doctor", "--json").stdout)["findings"]
    by_subject = {finding["subject"]: finding for finding in findings}
    assert {"library", "cpu", "opencl", "device"} <= set(by_subject)
    assert by_subject["opencl"]["status"] == "missing"
    text = npu("doctor").stdout
    for finding in findings:
        assert ("advice" in finding) == (finding["status"] != "ok")
        assert finding["found"] in text and finding.get("advice", "") in text
