# SPDX-License-Identifier: MIT
"""Times transformers in libnpu and its peers. Documentation/benchmarks.md describes the method."""

import argparse
import dataclasses
import json
import math
import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import peer_files
from compare import (
    HELPERS,
    NPU,
    ROOT,
    RunError,
    input_files,
    input_options,
    instruction_sets,
    output_of,
)
from results import OURS, threads_title
from summary import Timings, markdown

HERE = Path(__file__).resolve().parent
PEERS = ("litert", "onnxruntime", "llama.cpp")
PROMPT_TOKENS, GENERATED_TOKENS = 128, 64
ENCODER_SECONDS, MIN_RUNS = 0.5, 3
# By a word of the model's name. Int4 has a half-precision scale for each block of 32.
WEIGHT_BITS = {"int4": 4.5, "int8": 8}

Command = list[object]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/transformers/run", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="parts of the names of the models to time (all)")
    add(
        "--corpus",
        type=Path,
        action="append",
        help="a folder of NAME/model.tflite, with input_K.npy or prompt.npy; may be repeated "
        "(../shared/transformers)",
    )
    add("--threads", default="1,2", metavar="LIST", help="thread counts (1,2)")
    add("--peers", default=",".join(PEERS), metavar="LIST", help="%(default)s, or none")
    add("--isa", help="libnpu's highest instruction set; the peers use any")
    add("--rounds", type=int, default=3, help="turns that each runtime gets (3)")
    add("--output", type=Path, default=HELPERS, help="where the results go (build/bench)")
    args = parser.parse_args()

    args.cpus = sorted(os.sched_getaffinity(0))
    args.peers = [peer for peer in args.peers.split(",") if peer != "none"]
    corpora = args.corpus or [ROOT.parent / "shared/transformers"]
    folders = [path.parent for corpus in corpora for path in sorted(corpus.glob("*/model.tflite"))]
    if not folders:
        parser.error(f"no models in {corpora[0]}; --corpus names another folder")
    for part in args.models:
        if not any(part in folder.name for folder in folders):
            parser.error(f"no model's name has '{part}'")
    args.folders = [f for f in folders if any(part in f.name for part in args.models or [""])]
    if not set(args.peers) <= set(PEERS):
        parser.error(f"--peers takes {', '.join(PEERS)} or none")
    if not set(args.threads.split(",")) <= {str(n + 1) for n in range(len(args.cpus))}:
        parser.error(f"--threads must be from 1 to {len(args.cpus)} here")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def npu_command(args: argparse.Namespace, verb: str, folder: Path) -> Command:
    isa = ["--isa", args.isa] if args.isa else []
    return [NPU, verb, folder / "model.tflite", "--backend", "cpu", "--json", *isa]


def encoder_commands(
    args: argparse.Namespace, folder: Path, timings: Timings
) -> dict[str, list[Command]]:
    options: Command = ["--threads", timings.threads, "--warmup", 2]
    options += input_options(input_files(folder))
    ours = npu_command(args, "bench", folder)
    trial = json.loads(output_of(*ours, *options, "--iterations", 1))
    options += ["--iterations", max(MIN_RUNS, int(ENCODER_SECONDS * 1e3 / trial["median_ms"]))]
    peer = [sys.executable, HERE.parent / "peer.py"]
    commands = {OURS: [[*ours, *options]]}
    if "litert" in args.peers:
        commands["litert"] = [[*peer, "litert", folder / "model.tflite", *options]]
    if "onnxruntime" in args.peers and (path := peer_files.find(folder, "onnxruntime")):
        commands["onnxruntime"] = [[*peer, "onnxruntime", path, *options]]
    return commands


def count_decode_bytes(args: argparse.Namespace, folder: Path, cache_length: int) -> float:
    """What the mean step must read: the dense layers' weights, and the cache so far."""
    command = [*npu_command(args, "plan", folder), "--signature", "decode", "--backend", "ref"]
    plan = json.loads(output_of(*command))
    dense = [step for step in plan["workloads"] if "FULLY_CONNECTED" in step["operators"]]
    bits = next((bits for word, bits in WEIGHT_BITS.items() if word in folder.name), 32)
    outputs = {tensor["signature_name"] for tensor in plan["outputs"]}
    cache = sum(
        math.prod(tensor["shape"]) * np.dtype(tensor["type"]).itemsize
        for tensor in plan["inputs"]
        if tensor["signature_name"] in outputs
    )
    share = (PROMPT_TOKENS + GENERATED_TOKENS / 2) / cache_length
    return float(sum(step["multiply_adds"] for step in dense) * bits / 8 + cache * share)


def decoder_commands(
    args: argparse.Namespace, folder: Path, timings: Timings
) -> dict[str, list[Command]]:
    ids = np.resize(np.load(folder / "prompt.npy"), PROMPT_TOKENS)
    np.save(args.prompt, ids)
    options = ["--prompt", args.prompt, "--threads", timings.threads, "--tokens", GENERATED_TOKENS]
    ours = [*npu_command(args, "generate", folder), *options]
    cache_length = json.loads(output_of(*ours, "--tokens", 1))["cache_length"]
    timings.decode_bytes = count_decode_bytes(args, folder, cache_length)
    commands = {OURS: [ours]}
    if "litert" in args.peers:
        peer = [sys.executable, HERE / "litert_decoder.py"]
        commands["litert"] = [[*peer, folder / "model.tflite", *options]]
    if "llama.cpp" in args.peers and (path := peer_files.find(folder, "llama.cpp")):
        start = [peer_files.llama_peer(), "generate", path, timings.threads]
        commands["llama.cpp"] = [
            [*start, attention, cache_length, GENERATED_TOKENS, *ids]
            for attention in ("flash", "plain")
        ]
    return commands


def take_turn(settings: list[Command]) -> dict[str, Any]:
    """A peer with several settings gets the best of them, for each figure."""
    results = [json.loads(output_of(*command)) for command in settings]
    return {
        name: (max if name.endswith("_per_s") else min)(result[name] for result in results)
        for name in results[0]
    }


def measure(args: argparse.Namespace, folder: Path, threads: int) -> Timings:
    timings = Timings(folder.name, threads, is_decoder=(folder / "prompt.npy").exists())
    os.sched_setaffinity(0, args.cpus)
    try:
        commands = (decoder_commands if timings.is_decoder else encoder_commands)(
            args, folder, timings
        )
    except RunError as error:
        timings.errors[OURS] = str(error)
        return timings
    os.sched_setaffinity(0, args.cpus[:threads])
    if timings.is_decoder:
        timings.bandwidth_gb_per_s = float(output_of(HELPERS / "bandwidth", threads))
    runtimes = list(commands)
    for number in range(args.rounds):
        first = number % len(runtimes)
        for runtime in runtimes[first:] + runtimes[:first]:
            try:
                timings.rounds.setdefault(runtime, []).append(take_turn(commands[runtime]))
            except RunError as error:
                timings.errors[runtime] = str(error)
    return timings


def describe_setup(args: argparse.Namespace, cases: list[Timings]) -> list[str]:
    facts = dict(line.partition(":")[::2] for line in output_of("lscpu").splitlines())
    used = {runtime for case in cases for runtime in case.rounds}
    packages = {"litert": "ai-edge-litert", "onnxruntime": "onnxruntime"}
    lines = [
        facts.get("Model name", "unknown CPU").strip(),
        f"lib{output_of(NPU, '--version').strip()} with {args.isa or instruction_sets()[-1]}",
        *(f"{package} {version(package)}" for peer, package in packages.items() if peer in used),
    ]
    if "llama.cpp" in used:
        release = peer_files.llama_peer().parent.name.partition("-")[0]
        lines.append(f"llama.cpp of llama-cpp-python {release}, built for this CPU")
    return [*lines, f"medians of {args.rounds} interleaved rounds"]


def main() -> None:
    args = parse_arguments()
    cases = []
    with tempfile.TemporaryDirectory() as scratch:
        args.prompt = Path(scratch) / "prompt.npy"
        for threads in map(int, args.threads.split(",")):
            for folder in args.folders:
                print(f"{folder.name}, {threads_title(threads)}", file=sys.stderr)
                cases.append(measure(args, folder, threads))

    text = markdown(describe_setup(args, cases), cases)
    print("\n" + text)
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "transformers.md").write_text(text)
    records = [dataclasses.asdict(case) for case in cases]
    (args.output / "transformers.json").write_text(json.dumps(records, indent=1))
    if any(case.errors for case in cases):
        sys.exit("not everything ran")


if __name__ == "__main__":
    main()
