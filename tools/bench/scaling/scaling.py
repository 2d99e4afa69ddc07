# SPDX-License-Identifier: MIT
"""Times models on one core and on many, in turns. Documentation/threads.md has the method."""

import argparse
import contextlib
import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from compare import NPU, ROOT, RunError, input_files, input_options, instruction_sets, output_of
from report import milliseconds, table

MODELS = ROOT.parent / "shared/models"
PEER = Path(__file__).resolve().parents[1] / "peer.py"
MIN_RUNS = 4


@dataclass
class Contender:
    """A command that takes the options of `npu bench`, and how many copies run side by side."""

    command: list[object]
    threads: int
    processes: int = 1
    runs: int = MIN_RUNS
    times: list[float] = field(default_factory=list)

    def take_turn(self, seconds: float) -> None:
        """Notes the time for one run: of several processes, that at their joint rate."""
        command = [*self.command, "--threads", self.threads]
        command += ["--iterations", self.runs, "--warmup", max(2, self.runs // 4)]
        with ThreadPoolExecutor(self.processes) as pool:
            outputs = list(pool.map(lambda _: output_of(*command), range(self.processes)))
        self.times.append(1 / sum(1 / json.loads(text)["median_ms"] for text in outputs))
        self.runs = max(int(seconds * 1e3 / (self.times[-1] * self.processes)), MIN_RUNS)


@dataclass
class Figure:
    """How many times faster one contender does its batch than another does as many runs."""

    title: str
    ours: Contender
    other: Contender
    batch: int = 1

    def row(self, rounds: int) -> list[str]:
        ours = [time / self.batch for time in self.ours.times[1 : rounds + 1]]
        other = self.other.times[1 : rounds + 1]
        ratios = [theirs / time for time, theirs in zip(ours, other, strict=True)]
        return [
            self.title,
            milliseconds(statistics.median(ours)),
            milliseconds(statistics.median(other)),
            f"{statistics.median(ratios):.2f}",
            f"{min(ratios):.2f} to {max(ratios):.2f}",
        ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/scaling/run", description=__doc__)
    add = parser.add_argument
    cpus = len(os.sched_getaffinity(0))
    add(
        "--model",
        type=Path,
        default=MODELS / "resnet50_224_rand_i8",
        metavar="FOLDER",
        help="with the model.tflite to scale, whose first dimension is its batch (ResNet-50)",
    )
    add(
        "--versus",
        type=Path,
        default=MODELS / "mobilenet_v2_224_i8",
        metavar="FOLDER",
        help="with the model.tflite and input_K.npy to time against LiteRT (MobileNetV2)",
    )
    add("--threads", type=int, default=cpus, help=f"the most threads ({cpus})")
    add("--isa", help="libnpu's highest instruction set")
    add("--rounds", type=int, default=9, help="turns that each contender gets (9)")
    add("--seconds", type=float, default=0.3, help="timed seconds in a turn (0.3)")
    args = parser.parse_args()
    for folder in (args.model, args.versus):
        if not (folder / "model.tflite").is_file():
            parser.error(f"{folder} has no model.tflite")
    if not 1 <= args.threads <= cpus:
        parser.error(f"--threads must be from 1 to {cpus} here")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def list_figures(args: argparse.Namespace) -> list[Figure]:
    most = args.threads
    bench: list[object] = [NPU, "bench", "--backend", "cpu", "--json"]
    bench += ["--isa", args.isa] if args.isa else []
    model = args.model / "model.tflite"
    plan = json.loads(output_of(NPU, "plan", "--backend", "ref", "--json", model))
    images, *rest = plan["inputs"][0]["shape"]
    shape = "0=" + "x".join(str(size) for size in [images * most, *rest])
    figures = [
        Figure(
            f"{args.model.name}: {most} threads against 1",
            Contender([*bench, model], most),
            Contender([*bench, model], 1),
        ),
        Figure(
            f"{args.model.name}: batch {most} against {most} processes",
            Contender([*bench, model, "--shape", shape], most),
            Contender([*bench, model], 1, processes=most),
            batch=most,
        ),
    ]
    versus = [args.versus / "model.tflite", *input_options(input_files(args.versus))]
    for threads in sorted({1, min(4, most), most}):
        figures.append(
            Figure(
                f"{args.versus.name}: against LiteRT, both on {threads}",
                Contender([*bench, *versus], threads),
                Contender([sys.executable, PEER, "litert", *versus], threads),
            )
        )
    return figures


def run_round(figures: list[Figure], cpus: list[int], seconds: float, is_reversed: bool) -> None:
    for figure in figures:
        for contender in [figure.ours, figure.other][:: -1 if is_reversed else 1]:
            os.sched_setaffinity(0, cpus[: contender.threads * contender.processes])
            contender.take_turn(seconds)


def measure(args: argparse.Namespace, figures: list[Figure]) -> int:
    """How many rounds follow round 0, which finds how many runs fill a turn. Ctrl-C ends them."""
    cpus = sorted(os.sched_getaffinity(0))
    rounds = 0
    with contextlib.suppress(KeyboardInterrupt):
        for number in range(args.rounds + 1):
            print(f"round {number} of {args.rounds}", file=sys.stderr)
            run_round(figures, cpus, args.seconds, bool(number % 2))
            rounds = number
    return rounds


def main() -> None:
    args = parse_arguments()
    try:
        figures = list_figures(args)
        rounds = measure(args, figures)
    except RunError as error:
        sys.exit(str(error))
    if not rounds:
        sys.exit("no round was finished")
    isa = args.isa or instruction_sets()[-1]
    print(f"libnpu with {isa}; medians of {rounds} interleaved rounds of {args.seconds} s\n")
    heading = ["figure", "ms a run", "the other's", "ratio", "in single rounds"]
    print("\n".join(table([heading, *(figure.row(rounds) for figure in figures)])), end="")


if __name__ == "__main__":
    main()
