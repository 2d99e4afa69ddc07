# SPDX-License-Identifier: MIT
"""Compares libnpu with TFLite's reference kernels on seeded random models."""

import argparse
import itertools
import mmap
import os
import sys
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from case import FLOAT_TOLERANCE, Case, Generator, load_generators
from compare import mismatch
from library import Library, NpuError, StrayWriteError
from oracle import Answer, LiveOracle, Recording
from tally import OperatorTable, Tally
from writer import write_model

RECORDED_ROUNDS = 2
EXIT_UNFINISHED = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/differential/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME[:TYPE[:SEED]]", help="generators or cases; * matches")
    add("--family", action="append", help="only the generators of generators/FAMILY.py")
    add("--rounds", default=f"0:{RECORDED_ROUNDS}", metavar="[FIRST:]END", help="range of seeds")
    add("--cases", type=int, help="go on from the first round until this many have run")
    add("--seconds", type=float, help=f"stop after this long, with status {EXIT_UNFINISHED}")
    add("--resume", type=Path, metavar="FILE", help="keep progress there, and go on from it")
    add("--coverage", action="store_true", help="print it; fail if the table is not covered")
    add("--backend", action="append", metavar="NAME[/ISA]", help="default: ref, cpu at each ISA")
    add("--build", type=Path, default=Path("build"), help="the build folder to test")
    add("--oracle", metavar="PYTHON", help="an interpreter that has TensorFlow")
    add("--litert", metavar="PYTHON", help="an interpreter that has the newest LiteRT")
    add("--recorded", action="store_true", help="compare with the recorded outputs")
    add("--record", action="store_true", help="record the reference's outputs; no test")
    add("--dump-cases", type=Path, metavar="DIR", help="write models, inputs and outputs; no test")
    add("--dump-models", type=Path, metavar="DIR", help="write only the models; no test")
    add("--verbose", "-v", action="store_true", help="say why the reference gave no answer")
    args = parser.parse_args()
    if args.record and (args.names or args.recorded or args.cases or args.seconds):
        parser.error("--record takes whole families")
    if args.recorded and args.dump_cases:
        parser.error("--dump-cases needs the reference itself")
    if not (args.oracle or args.recorded or args.dump_models):
        parser.error("this host has no TensorFlow: only --recorded and --dump-models work")
    return args


def selected(args: argparse.Namespace) -> Iterator[tuple[Generator, int]]:
    """Round by round, so that a run that stops early has still seen every generator."""
    generators = [g for g in load_generators() if g.family in (args.family or [g.family])]
    drawn: list[Generator] = []
    for name in args.names or ["*"]:
        pattern, dtype, seed = [*name.split(":"), "", ""][:3]
        found = [g for g in generators if fnmatchcase(g.name, pattern) and dtype in ("", g.dtype)]
        if not found:
            raise SystemExit(f"no generator matches {name}")
        if seed:
            yield from ((g, int(seed)) for g in found)
        else:
            drawn += found
    first, _, end = args.rounds.rpartition(":")
    for number in range(int(first or 0), sys.maxsize if args.cases and drawn else int(end)):
        for g in drawn:
            yield from ((g, number * g.weight + extra) for extra in range(g.weight))


def expectation(case: Case, answer: Answer) -> tuple[str, list[Any] | None]:
    if case.refusal:
        return "refusal", None
    if not isinstance(answer, str) and not case.reference_is_wrong:
        return "reference", answer
    modelled = [tensor.value for tensor in case.outputs]
    if all(value is not None for value in modelled):
        return "numpy", modelled * case.runs
    return "unanswered", None


def dump_case(folder: Path, case: Case, model: bytes, expected: list[Any]) -> None:
    """In the layout of the model corpus, where a folder's suffix gives its tolerance."""
    suffix = "_dynq" if case.tolerance > FLOAT_TOLERANCE else ""
    folder /= case.name.replace(":", "-") + suffix
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(model)
    for index, tensor in enumerate(case.inputs):
        np.save(folder / f"input_{index}.npy", tensor.value)
    for index in range(len(case.outputs)):
        np.save(folder / f"output_{index}.npy", expected[index])


class Checker:
    def __init__(self, args: argparse.Namespace) -> None:
        self.library = Library(args.build / "lib/libnpu.so")
        self.targets = args.backend or ["ref", *(f"cpu/{isa}" for isa in self.library.isas())]

    def faults(self, case: Case, model: bytes, expected: list[Any] | None) -> Iterator[str]:
        """With nothing expected libnpu may refuse, but its back ends must agree."""
        inputs = [tensor.value for tensor in case.inputs]
        threads, resizes = case.pick(1, 1, 1, 3), case.chance(0.25)
        for target in self.targets:
            try:
                outputs = self.library.run(model, inputs, case.runs, target, threads, resizes)
            except NpuError as error:
                if expected is not None or (case.refusal or "") not in str(error):
                    yield f"{target} failed: {error}"
                continue
            except StrayWriteError as error:
                yield f"{target} {error}"
                continue
            if case.refusal:
                yield f"{target} did not refuse it"
            expected = outputs if expected is None else expected
            tolerance = FLOAT_TOLERANCE if target == "ref" else case.tolerance
            for index, pair in enumerate(zip(outputs, expected, strict=True)):
                if problem := mismatch(*pair, tolerance):
                    yield f"{target} output {index} {problem}"


def export(args: argparse.Namespace) -> int:
    oracle = None if args.dump_models else LiveOracle(args.oracle, args.litert)
    recording = Recording()
    for generator, seed in itertools.islice(selected(args), args.cases):
        case = generator.case(seed)
        model = write_model(case.subgraphs)
        if not oracle:
            args.dump_models.mkdir(parents=True, exist_ok=True)
            (args.dump_models / f"{case.name.replace(':', '-')}.tflite").write_bytes(model)
            continue
        answer = oracle.answer(case, model, generator.family)
        if args.record:
            recording.add(case, model, generator.family, answer)
        elif expected := expectation(case, answer)[1]:
            dump_case(args.dump_cases, case, model, expected)
    recording.save()
    return 0


def report(args: argparse.Namespace, tally: Tally, table: OperatorTable) -> int:
    missing = tally.print_coverage(table) if args.coverage else []
    if missing:
        print("No case was compared for:", ", ".join(missing))
    if tally.failures:
        print("Failed:", *tally.failures[:40], *(["..."] if tally.failures[40:] else []))
    print(tally.summary())
    return int(bool(missing or tally.failures))


def test(args: argparse.Namespace, current: mmap.mmap) -> int:
    deadline = time.monotonic() + (args.seconds or float("inf"))
    oracle = Recording() if args.recorded else LiveOracle(args.oracle, args.litert)
    checker, table = Checker(args), OperatorTable(args.build / "tests/operator_table")
    tally = Tally(args.resume, repr((args.names, args.family, args.rounds, args.backend)))
    for generator, seed in itertools.islice(selected(args), tally.counts["cases"], args.cases):
        if time.monotonic() > deadline:
            tally.save()
            print("Not finished.", tally.summary())
            return EXIT_UNFINISHED
        current[:] = f"{generator.name}:{generator.dtype}:{seed}".encode().ljust(len(current))
        case = generator.case(seed)
        model = write_model(case.subgraphs)
        answer = oracle.answer(case, model, generator.family)
        verdict, expected = expectation(case, answer)
        tally.counts.update(["cases", verdict, *(f"{verdict} {k}" for k in table.covered_by(case))])
        if isinstance(answer, str):
            tally.counts[answer.partition(":")[0]] += 1
            if args.verbose:
                print(f"{case.name} ({verdict}): the reference {answer}")
        if faults := list(checker.faults(case, model, expected)):
            tally.failures.append(case.name)
            targets = " ".join(dict.fromkeys(fault.split()[0] for fault in faults))
            print(f"FAIL {case.name} on {targets}: {faults[0].partition(' ')[2]}", flush=True)
    current[:] = b"exit".ljust(len(current))
    tally.save()
    return report(args, tally, table)


def main() -> int:
    args = parse_arguments()
    if args.record or args.dump_cases or args.dump_models:
        return export(args)
    # The test runs in a child, so that someone is left to name the case on which libnpu crashed.
    current = mmap.mmap(-1, 128)
    child = os.fork()
    if not child:
        return test(args, current)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    name = current[:].strip(b" \0").decode()
    if status not in (0, EXIT_UNFINISHED) and name not in ("", "exit"):
        print(f"The run ended at {name}, with status {status}")
    return status if status >= 0 else 1


if __name__ == "__main__":
    sys.exit(main())
