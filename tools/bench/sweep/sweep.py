# SPDX-License-Identifier: MIT
"""Times random layers and chains against LiteRT. Documentation/benchmarks.md has the method."""

import argparse
import dataclasses
import json
import multiprocessing
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import kinds
import numpy as np
from compare import HELPERS, LIMITABLE_ISAS, ROOT, instruction_sets, measure_peak
from contest import Contest, Outcome, least_ns
from network import TYPES
from peer import limit_isa
from report import table

FLOAT_TYPES = ("float32", "float16")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench/sweep/run", description=__doc__, epilog=f"Kinds: {' '.join(kinds.KINDS)}"
    )
    add, isas = parser.add_argument, instruction_sets()
    add("only", nargs="*", help="kinds, types, or cases by their names (all)")
    add("--cases", type=int, default=2000, help="how many to draw (2000)")
    add("--seed", type=int, default=1)
    add("--isa", choices=isas[1:], default=isas[-1], help="the highest, for both runtimes")
    add("--jobs", type=int, default=1, help="processes, each of which needs a core (1)")
    add("--worst", type=int, default=25, help="how many cases to list (25)")
    add("--json", type=Path, metavar="FILE", help="write every case there")
    add("--save", type=Path, metavar="FOLDER", help="keep the models, as a corpus")
    args = parser.parse_args()

    if args.cases < 1 or args.jobs < 1:
        parser.error("--cases and --jobs must be at least 1")
    for word in args.only:
        name, _, rest = word.partition(":")
        dtype, _, number = rest.partition(":")
        is_case = name in kinds.KINDS and dtype in kinds.KINDS[name].types and number
        if word not in (*kinds.KINDS, *TYPES) and (not is_case or ":" in number):
            parser.error(f"'{word}' is no kind, type or case; --help lists the kinds")
    args.names = [word for word in args.only if ":" in word] or kinds.case_names(
        args.seed,
        args.cases,
        [name for name in kinds.KINDS if name in args.only] or list(kinds.KINDS),
        [dtype for dtype in TYPES if dtype in args.only] or list(TYPES),
    )
    if not args.names:
        parser.error("those kinds do not come in those types")
    args.holds_peer = args.isa != isas[-1] and args.isa in LIMITABLE_ISAS
    return args


@cache
def contest_of(isa: str, holds_peer: bool, folder: Path | None) -> Contest:
    """libnpu is loaded after the limit, which it therefore shares."""
    if holds_peer:
        limit_isa(str(HELPERS / "liblimit_isa.so"), isa)
    return Contest(ROOT / "build/lib/libnpu.so", isa, folder)


def run_case(isa: str, holds_peer: bool, folder: Path | None, case: str) -> Outcome:
    return contest_of(isa, holds_peer, folder).run(case)


@cache
def bytes_per_ns(size_bits: int) -> float:
    """Read and written by a copy that touches about that much memory."""
    source = np.ones(1 << max(size_bits - 1, 14), np.uint8)
    copy = partial(np.copyto, np.empty_like(source), source)
    return float(2 * source.size / least_ns(copy, 2, 20))


def share_of_limit(outcome: Outcome, peak: dict[str, float]) -> float:
    """The time that arithmetic or memory demands, whichever is longer, over libnpu's."""
    rate = peak["fp32" if outcome.case.split(":")[1] in FLOAT_TYPES else "int8"]
    moving = outcome.bytes / bytes_per_ns(outcome.bytes.bit_length() - 1)
    return float(max(outcome.multiply_adds / rate, moving) / outcome.ours_ns)


def group_table(
    title: str, field: int, outcomes: list[Outcome], share: Callable[[Outcome], float]
) -> list[str]:
    """The outcomes are in order, worst first."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.case.split(":")[field]].append(outcome)
    rows = [[title, "cases", "slower", "lowest", "median", "mean", "median of limit"]]
    for name, group in [*groups.items(), ("all", outcomes)]:
        ratios = [outcome.ratio for outcome in group]
        figures = (ratios[0], statistics.median(ratios), statistics.geometric_mean(ratios))
        rows.append([name, str(len(group)), str(sum(ratio < 1 for ratio in ratios))])
        rows[-1] += [f"{figure:.2f}" for figure in figures]
        rows[-1] += [f"{statistics.median(map(share, group)):.0%}"]
    return list(table(rows))


def show(args: argparse.Namespace, timed: list[Outcome]) -> None:
    share = partial(share_of_limit, peak=measure_peak(args.isa))
    timed = sorted(timed, key=lambda outcome: outcome.ratio)
    print(f"{'ratio':>5} {'libnpu us':>9} {'of limit':>8}  case")
    for outcome in timed[: args.worst]:
        print(f"{outcome.ratio:5.2f} {outcome.ours_ns / 1e3:9.2f} {share(outcome):8.0%}", end="  ")
        print(f"{outcome.case}  {outcome.layers}  [{outcome.kernels}]")
    tables = group_table("kind", 0, timed, share) + group_table("type", 1, timed, share)
    print("", *tables, sep="\n")
    as_fast = sum(outcome.ratio >= 1 for outcome in timed) / len(timed)
    print(f"With {args.isa}, {as_fast:.1%} of {len(timed)} cases are at least as fast as LiteRT.")


def main() -> None:
    args = parse_arguments()
    run = partial(run_case, args.isa, args.holds_peer, args.save)
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("fork")) as pool:
        outcomes = list(pool.map(run, args.names, chunksize=4))
    if args.json:
        args.json.write_text(json.dumps([*map(dataclasses.asdict, outcomes)], indent=1))
    if timed := [outcome for outcome in outcomes if outcome.ours_ns]:
        show(args, timed)
    for outcome in outcomes:
        if outcome.refusal:
            print(f"LiteRT does not run {outcome.case} ({outcome.layers}): {outcome.refusal}")
        if outcome.fault:
            print(f"libnpu fails on {outcome.case} ({outcome.layers}): {outcome.fault}")
    sys.exit(any(outcome.fault for outcome in outcomes))


if __name__ == "__main__":
    main()
