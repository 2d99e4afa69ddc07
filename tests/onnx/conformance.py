# SPDX-License-Identifier: MIT
"""Each of ONNX's node tests must pass, or be refused by name and listed in refusals.txt."""

import argparse
import functools
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import peer
from node_tests import DATA, NodeTest, difference

HERE = Path(__file__).resolve().parent
REFUSALS = HERE / "refusals.txt"
HEADING = "# The node tests that are refused, and why. `tests/onnx/run --record` writes this.\n"
LEAST_SHARE = 0.85


@dataclass
class Outcome:
    refusal: str | None = None
    failure: str | None = None
    peer_passes: bool = False


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/onnx/run", description=__doc__)
    add = parser.add_argument
    add("tests", nargs="*", help="parts of the names of the tests to run (all)")
    add("--npu", type=Path, default=HERE.parents[1] / "build/bin/npu", help="(build/bin/npu)")
    add("--backends", default="cpu,ref", metavar="LIST", help="(%(default)s)")
    add("--record", action="store_true", help="write these tests' refusals to the list")
    add("--keep", type=Path, metavar="FOLDER", help="leave each test's files here")
    add("-v", "--verbose", action="store_true", help="show each refusal too")
    args = parser.parse_args()

    if not args.npu.is_file():
        parser.error(f"there is no {args.npu}; tools/setup/build release npu_cli makes it")
    names = sorted(path.name for path in DATA.iterdir())
    for part in args.tests:
        if not any(part in name for name in names):
            parser.error(f"no test's name has '{part}'")
    args.names = [name for name in names if any(part in name for part in args.tests or [""])]
    return args


def stored_type(dtype: Any) -> Any:
    """A .npy file has only the width of a type that NumPy lacks."""
    return np.dtype(f"V{dtype.itemsize}") if dtype.type.__module__ == "ml_dtypes" else dtype


def load_output(path: Path, expected: Any) -> Any:
    array = np.load(path)
    return array.view(expected.dtype) if array.dtype == stored_type(expected.dtype) else array


def judge_error(test: NodeTest, process: subprocess.CompletedProcess[str]) -> Outcome:
    message = " ".join(process.stderr.split()).removeprefix("npu: ").removeprefix("model.onnx: ")
    if process.returncode != 1 or "Sanitizer" in message:
        return Outcome(failure=f"exit status {process.returncode}: {message}")
    if "not supported" not in message or not test.vocabulary() & set(re.findall(r"\w+", message)):
        return Outcome(failure=f"not a refusal by name: {message}")
    return Outcome(refusal=message.removeprefix("the model uses what is not supported: "))


def run_on(npu: Path, backend: str, test: NodeTest, folder: Path) -> Outcome:
    command = [npu.resolve(), "run" if test.is_numeric else "plan", "model.onnx"]
    command += ["--backend", backend]
    if test.is_numeric:
        command += [f"--input=input_{index}.npy" for index in range(len(test.inputs))]
        command += ["-o", backend]
    process = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )
    if process.returncode:
        return judge_error(test, process)
    if not test.is_numeric:
        return Outcome(failure="its strings, sequences or optionals were not refused")
    count = len(list((folder / backend).glob("output_*.npy")))
    if count != len(test.outputs):
        return Outcome(failure=f"{count} outputs, not {len(test.outputs)}")
    outputs = [
        load_output(folder / backend / f"output_{index}.npy", expected)
        for index, expected in enumerate(test.outputs)
    ]
    if test.is_random():
        return Outcome(
            failure=difference([*map(np.zeros_like, outputs)], [*map(np.zeros_like, test.outputs)])
        )
    return Outcome(failure=difference(outputs, test.outputs, test.absolute_tolerance()))


def run_everywhere(npu: Path, backends: list[str], test: NodeTest, folder: Path) -> Outcome:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(test.model.read_bytes())
    for index, array in enumerate(test.inputs if test.is_numeric else []):
        np.save(folder / f"input_{index}.npy", array.view(stored_type(array.dtype)))
    outcomes = {backend: run_on(npu, backend, test, folder) for backend in backends}
    for backend, outcome in outcomes.items():
        if outcome.failure:
            return Outcome(failure=f"on {backend}: {outcome.failure}")
    refusing = [backend for backend in backends if outcomes[backend].refusal]
    if refusing and refusing != backends:
        return Outcome(failure=f"refused only on {refusing[0]}: {outcomes[refusing[0]].refusal}")
    return outcomes[backends[0]]


def run_test(npu: Path, backends: list[str], scratch: Path, name: str) -> Outcome:
    test = NodeTest(name)
    outcome = run_everywhere(npu, backends, test, scratch / name)
    outcome.peer_passes = peer.passes(test)
    return outcome


def read_refusals() -> dict[str, str]:
    lines = REFUSALS.read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if not line.startswith("#"))


def record(outcomes: dict[str, Outcome]) -> None:
    refusals = {name: reason for name, reason in read_refusals().items() if name not in outcomes}
    refusals |= {name: outcome.refusal for name, outcome in outcomes.items() if outcome.refusal}
    REFUSALS.write_text(HEADING + "".join(f"{n}: {refusals[n]}\n" for n in sorted(refusals)))


def complaint(outcome: Outcome, is_listed: bool) -> str | None:
    if outcome.failure:
        return outcome.failure
    if outcome.refusal and not is_listed:
        return f"refused, and not in the list: {outcome.refusal}"
    if is_listed and not outcome.refusal:
        return "it passes now; --record takes it off the list"
    return None


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        folder = args.keep or Path(scratch)
        run = functools.partial(run_test, args.npu, args.backends.split(","), folder)
        outcomes = dict(zip(args.names, pool.map(run, args.names, chunksize=8), strict=True))
    if args.record:
        record(outcomes)

    listed, failed = read_refusals(), 0
    for name, outcome in outcomes.items():
        note = "" if outcome.peer_passes else " (ONNX Runtime does not pass it)"
        if text := complaint(outcome, name in listed):
            print(f"FAILED {name}: {text}{note}")
            failed += 1
        elif outcome.refusal and args.verbose:
            print(f"refused {name}: {outcome.refusal}{note}")

    passed = {name for name, each in outcomes.items() if not each.refusal and not each.failure}
    theirs = {name for name, each in outcomes.items() if each.peer_passes}
    refused = sum(bool(each.refusal) for each in outcomes.values())
    share = len(passed & theirs) / max(len(theirs), 1)
    print(f"{len(outcomes)} tests: {len(passed)} pass, {refused} are refused; {failed} failures")
    print(f"{len(passed & theirs)} of the {len(theirs)} that ONNX Runtime passes: {share:.1%}")
    if not args.tests and share < LEAST_SHARE:
        sys.exit(f"that is under {LEAST_SHARE:.0%}")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
