# SPDX-License-Identifier: MIT
"""Checks and times ONNX models against ONNX Runtime. Documentation/benchmarks.md has the method."""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import compare
import report
from agreement import Checker
from results import OURS, Case, Results

PEER = "onnxruntime"


def exported_corpus(parts: list[str]) -> Path:
    command = [str(Path(__file__).with_name("export")), *(part.split("/")[0] for part in parts)]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode:
        sys.exit(process.returncode)
    return Path(process.stdout.strip())


def find_samples(corpus: Path) -> dict[str, tuple[Path, list[str]]]:
    """The model and the input files of each NAME and NAME/SUBFOLDER."""
    return {
        str(first.parent.relative_to(corpus)): (model, compare.input_files(first.parent))
        for model in sorted(corpus.glob("*/model.onnx"))
        for first in [model.with_name("input_0.npy"), *sorted(model.parent.glob("*/input_0.npy"))]
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/onnx/run", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="parts of the names of the models (all)")
    add("--corpus", type=Path, help="a folder of NAME/model.onnx and NAME/input_K.npy (exported)")
    add("--only", choices=("accuracy", "speed"))
    add("--backend", default="cpu", help="whose results are checked; cpu is timed (cpu)")
    add("--threads", default="1,2", metavar="LIST", help="thread counts (1,2)")
    add("--isa", help="libnpu's highest instruction set; ONNX Runtime uses any")
    add("--rounds", type=int, default=3, help="turns that each runtime gets (3)")
    add("--seconds", type=float, default=0.5, help="timed seconds in a turn (0.5)")
    add("--output", type=Path, default=compare.HELPERS, help="where the results go (build/bench)")
    parser.set_defaults(peers=[PEER], hold_peers=False, cpus=sorted(os.sched_getaffinity(0)))
    args = parser.parse_args()

    if not set(args.threads.split(",")) <= {str(n + 1) for n in range(len(args.cpus))}:
        parser.error(f"--threads must be from 1 to {len(args.cpus)} here")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    corpus = args.corpus or exported_corpus(args.models)
    samples = find_samples(corpus)
    if not samples:
        parser.error(f"{corpus} has no NAME/model.onnx")
    for part in args.models:
        if not any(part in name for name in samples):
            parser.error(f"no model's name has '{part}'")
    args.samples = {n: s for n, s in samples.items() if any(p in n for p in args.models or [""])}
    for name, (_, files) in args.samples.items():
        if not files:
            parser.error(f"{corpus / name} has no input_0.npy")
    return args


def check_accuracy(args: argparse.Namespace) -> tuple[list[str], bool]:
    options = ["--backend", args.backend, *(["--isa", args.isa] if args.isa else [])]
    rows, checker = [["model", "rule", "error", "limit", "right"]], None
    for name, (model, files) in args.samples.items():
        if not checker or checker.model != model:
            checker = Checker(model)
        verdict = checker.check(files, options)
        figures = f"{verdict.error:.3g}", f"{verdict.limit:.3g}"
        rows.append([name, verdict.rule, *figures, "yes" if verdict.is_right else "NO"])
        print(*rows[-1], file=sys.stderr)
    lines = [f"## Accuracy on {args.backend}", "", *report.table(rows)]
    return lines, all(row[-1] == "yes" for row in rows[1:])


def time_models(args: argparse.Namespace) -> tuple[list[str], bool]:
    cases = [
        Case(name, int(threads), str(model), files)
        for threads in args.threads.split(",")
        for name, (model, files) in args.samples.items()
        if "/check_" not in name
    ]
    if not cases:
        return [], True
    peak = compare.measure_peak(args.isa)
    results = Results(compare.describe_setup(args, peak), args.peers, peak, cases)
    for number, case in enumerate(cases, 1):
        compare.measure(args, case)
        once = ["bench", "--backend", "cpu", "--layers", "--warmup", 0, "--iterations", 1]
        compare.count_multiply_adds(case, *once, *compare.input_options(case.inputs))
        compare.show_progress(number, len(cases), case, args.peers)
    (args.output / "onnx.json").write_text(json.dumps(dataclasses.asdict(results), indent=1))
    return [report.markdown(results)], not any(OURS in case.errors for case in cases)


def main() -> None:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    parts = {"accuracy": check_accuracy, "speed": time_models}
    reports = [parts[name](args) for name in ([args.only] if args.only else parts)]
    text = "\n".join(line for lines, _ in reversed(reports) for line in lines)
    print("\n" + text)
    (args.output / "onnx.md").write_text(text)
    if not all(is_right for _, is_right in reports):
        sys.exit("libnpu did not run every model, or not with the right result")


if __name__ == "__main__":
    main()
