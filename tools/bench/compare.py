# SPDX-License-Identifier: MIT
"""Times libnpu and its peers in turns. Documentation/benchmarks.md describes the method."""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import report
from results import OURS, TITLES, Case, Results, threads_title

ROOT = Path(__file__).resolve().parents[2]
NPU = ROOT / "build/bin/npu"
HELPERS = ROOT / "build/bench"
PEER_PACKAGES = {"litert": "ai-edge-litert", "openvino": "openvino", "onnxruntime": "onnxruntime"}
TFLITE_PEERS = ["litert", "openvino"]
LIMITABLE_ISAS = ("avx2", "avxvnni")
MIN_RUNS = 3
MAX_RUNS = 20000


class RunError(Exception):
    pass


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="parts of the names of the models to time (all)")
    add(
        "--corpus",
        type=Path,
        default=ROOT.parent / "shared/models",
        help="a folder of NAME/model.tflite and NAME/input_K.npy (../shared/models)",
    )
    add(
        "--threads",
        type=lambda text: [int(n) for n in text.split(",")],
        default=[1, 2],
        metavar="LIST",
        help="thread counts (1,2)",
    )
    add(
        "--peers",
        type=lambda text: [] if text == "none" else text.split(","),
        default=TFLITE_PEERS,
        metavar="LIST",
        help="litert, openvino or none (both)",
    )
    add("--isa", help="libnpu's highest instruction set; avx2 and avxvnni hold the peers too")
    add("--free-peers", action="store_true", help="with --isa, let the peers use any")
    add("--rounds", type=int, help="turns that each runtime gets (5)")
    add("--seconds", type=float, help="timed seconds in a turn (0.3)")
    add("--short", action="store_true", help="3 rounds of 0.05 seconds")
    add("--output", type=Path, default=HELPERS, help="where the results go (build/bench)")
    args = parser.parse_args()

    args.rounds = args.rounds or (3 if args.short else 5)
    args.seconds = args.seconds or (0.05 if args.short else 0.3)
    args.cpus = sorted(os.sched_getaffinity(0))
    args.hold_peers = args.isa in LIMITABLE_ISAS and not args.free_peers
    names = sorted(path.parent.name for path in args.corpus.glob("*/model.tflite"))
    if not names:
        parser.error(f"no models in {args.corpus}; --corpus names another folder")
    for part in args.models:
        if not any(part in name for name in names):
            parser.error(f"no model's name has '{part}'")
    args.models = [name for name in names if any(part in name for part in args.models or [""])]
    if not set(args.peers) <= set(TFLITE_PEERS):
        parser.error("--peers takes litert, openvino or none")
    if not all(1 <= threads <= len(args.cpus) for threads in args.threads):
        parser.error(f"--threads must be from 1 to {len(args.cpus)} here")
    return args


def output_of(*command: object) -> str:
    # NumPy would otherwise start spinning threads of its own in a peer's process.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        env=environment,
        check=False,
    )
    if process.returncode:
        lines = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
        raise RunError(lines[-1].strip()[:160])
    return process.stdout


def input_files(folder: Path) -> list[str]:
    count = len(list(folder.glob("input_*.npy")))
    return [str(folder / f"input_{index}.npy") for index in range(count)]


def input_options(files: list[str]) -> list[str]:
    return [word for file in files for word in ("--input", file)]


def take_turn(args: argparse.Namespace, case: Case, runtime: str, runs: int) -> dict[str, float]:
    """Each turn is a process of its own, so no thread pool outlives its turn."""
    options: list[object] = [case.file, "--threads", case.threads, *input_options(case.inputs)]
    options += ["--iterations", runs, "--warmup", max(2, runs // 4)]
    if runtime == OURS:
        options += ["--isa", args.isa] if args.isa else []
        text = output_of(NPU, "bench", "--backend", "cpu", "--reset", "--json", *options)
    else:
        options += ["--limit-isa", HELPERS / "liblimit_isa.so", args.isa] if args.hold_peers else []
        text = output_of(sys.executable, Path(__file__).with_name("peer.py"), runtime, *options)
    result: dict[str, float] = json.loads(text)
    result["first_result_ms"] = result["load_ms"] + result["first_run_ms"]
    result["peak_mib"] = result["peak_memory_kib"] / 1024
    return result


def measure(args: argparse.Namespace, case: Case) -> None:
    """Round 0 warms the page cache and finds how many runs fill a turn. It is not counted."""
    os.sched_setaffinity(0, args.cpus[: case.threads])
    runtimes = [OURS, *args.peers]
    runs = dict.fromkeys(runtimes, MIN_RUNS)
    for number in range(args.rounds + 1):
        first = number % len(runtimes)
        for runtime in runtimes[first:] + runtimes[:first]:
            if runtime in case.errors:
                continue
            try:
                result = take_turn(args, case, runtime, runs[runtime])
            except RunError as error:
                case.errors[runtime] = str(error)
                continue
            run_seconds = (result["median_ms"] + result.get("empty_call_ms", 0)) / 1e3
            runs[runtime] = min(max(int(args.seconds / run_seconds), MIN_RUNS), MAX_RUNS)
            if number:
                case.rounds.setdefault(runtime, []).append(result)


def count_multiply_adds(case: Case, *command: object) -> None:
    """From the workloads that this command of npu lists."""
    if OURS not in case.errors:
        plan = json.loads(output_of(NPU, *command, case.file, "--json"))
        case.multiply_adds = sum(workload["multiply_adds"] for workload in plan["workloads"])


def instruction_sets() -> list[str]:
    isas: list[str] = json.loads(output_of(NPU, "devices", "--json"))["instruction_sets"]
    return isas


def measure_peak(isa: str | None) -> dict[str, float]:
    """One core's best rate for each type, with the instruction sets up to isa."""
    loops = [line.split() for line in output_of(HELPERS / "peak").splitlines()]
    isas = instruction_sets()
    allowed = isas[: isas.index(isa) + 1] if isa in isas else isas
    peak: dict[str, float] = {}
    for name, kind, rate in loops:
        if name in allowed:
            peak[kind] = max(peak.get(kind, 0), float(rate))
    return peak


def describe_setup(args: argparse.Namespace, peak: dict[str, float]) -> list[str]:
    facts = dict(line.partition(":")[::2] for line in output_of("lscpu").splitlines())
    rates = ", ".join(f"{rate:.0f} {kind}" for kind, rate in peak.items())
    isas = instruction_sets()
    peer_isa = f"held to {args.isa}" if args.hold_peers else "with every instruction set of the CPU"
    return [
        f"{facts.get('Model name', 'unknown CPU').strip()}; one core's peak in GMAC/s: {rates}",
        f"lib{output_of(NPU, '--version').strip()} with {args.isa or isas[-1]}",
        *(f"{TITLES[peer]} {version(PEER_PACKAGES[peer])}, {peer_isa}" for peer in args.peers),
        f"medians of {args.rounds} interleaved rounds of {args.seconds} s",
    ]


def show_progress(number: int, count: int, case: Case, peers: list[str]) -> None:
    ours = report.milliseconds(case.figure(OURS, "median_ms"))
    ratios = "".join(f"  {TITLES[peer]} x{report.cell(case.ratio(peer), '.2f')}" for peer in peers)
    where = f"[{number:2}/{count}] {case.model:28} {threads_title(case.threads):9}"
    print(f"{where} {ours:>8} ms{ratios}", file=sys.stderr)


def main() -> None:
    args = parse_arguments()
    peak = measure_peak(args.isa)
    folders = [args.corpus / model for model in args.models]
    cases = [
        Case(folder.name, threads, str(folder / "model.tflite"), input_files(folder))
        for threads in args.threads
        for folder in folders
    ]
    results = Results(describe_setup(args, peak), args.peers, peak, cases)
    for number, case in enumerate(cases, 1):
        measure(args, case)
        count_multiply_adds(case, "plan", "--backend", "ref")
        show_progress(number, len(cases), case, args.peers)

    text = report.markdown(results)
    print("\n" + text)
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "results.md").write_text(text)
    (args.output / "results.json").write_text(json.dumps(dataclasses.asdict(results), indent=1))
    if args.peers:
        report.write_chart(results, args.output / "chart.svg")
    print(f"The results are in {args.output}.", file=sys.stderr)
    if any(OURS in case.errors for case in cases):
        sys.exit("libnpu did not run every model")


if __name__ == "__main__":
    main()
