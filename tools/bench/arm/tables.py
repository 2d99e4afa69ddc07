# SPDX-License-Identifier: MIT
"""Compares the AArch64 build with its peers without Arm hardware, and prints Markdown tables."""

import argparse
import functools
import sys
from pathlib import Path

import loops
from counts import BUILD, CORES, count_libnpu, count_peer

V1, V2 = "mobilenet_v1_224_u8", "mobilenet_v2_224_u8"
TRANSFORMERS = (
    "minilm_128_int8_dynq",
    "minilm_128_int4_dynq",
    "whisper_tiny_encoder_int8_dynq",
    "smollm2_135m_int4_dynq",
)

# The most that libnpu may need, as a share of the peer's instructions.
TARGETS: dict[str, list[tuple[str, str, float]]] = {
    "armnn": [
        (V1, "cortex-a76", 0.5),
        (V2, "cortex-a76", 0.5),
        ("resnet8_f32", "cortex-a76", 1),
        (V1, "cortex-a53", 0.75),
        (V2, "cortex-a53", 0.75),
        ("resnet8_f32", "cortex-a53", 1),
    ],
    "litert": [
        (model, core, 1)
        for core in ("cortex-a76", "max-sve128")
        for model in (V1, V2, "mobilenet_v2_224_i8", "mobilenet_v2_224_rand_f32")
    ],
    "transformers": [
        (model, core, 1) for core in ("cortex-a76", "max-sve128") for model in TRANSFORMERS
    ],
    "sme": [
        (model, f"max-sme{bits}", 1)
        for model, lengths in (
            ("mobilenet_v2_224_i8", (512, 256, 128)),
            ("mobilenet_v2_224_rand_f32", (512, 256, 128)),
            ("minilm_128_int8_dynq", (512, 256, 128)),
            ("minilm_128_int4_dynq", (512,)),
        )
        for bits in lengths
    ],
}
PEER_NAMES = {"armnn": "Arm NN", "litert": "LiteRT"}
TABLES = [*TARGETS, "loops"]

count_once = functools.cache(lambda core, folder: count_libnpu(core, folder, []))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def millions(count: int) -> str:
    return f"{count / 1e6:.2f} M"


def find_model(args: argparse.Namespace, model: str) -> Path:
    for corpus in args.corpus:
        if (corpus / model).is_dir():
            return Path(corpus / model)
    sys.exit(f"no {model} in {' or '.join(map(str, args.corpus))}; name its folder with --corpus")


def compare(args: argparse.Namespace, table: str) -> None:
    peer = "armnn" if table == "armnn" else "litert"
    heading("model", "core", "libnpu", PEER_NAMES[peer], "ratio", "target", "dot products in each")
    for model, core, target in TARGETS[table]:
        if not any(part in model for part in args.models or [""]):
            continue
        ours = count_once(core, find_model(args, model))
        theirs = count_peer(core, find_model(args, model), peer, args.packages)
        ratio = ours.instructions / theirs.instructions
        counts = millions(ours.instructions), millions(theirs.instructions)
        dots = f"{millions(ours.dots)}, {millions(theirs.dots)}"
        verdict = f"{target:.2f}, {'met' if ratio <= target else 'missed'}"
        row(model, core, *counts, f"{ratio:.2f}", verdict, dots)


def estimate_loops() -> None:
    heading("kernel", "instructions", "multiplies", "stack accesses", *loops.MODELS)
    for kernel, (*_, models) in loops.GEMMS.items():
        loop = loops.main_loop(kernel)
        shares = [f"{loop.share_of_peak(m):.0%}" if m in models else "" for m in loops.MODELS]
        row(kernel, len(loop.body), len(loop.multiplies), loop.stack_accesses, *shares)


def profile(core: str, folder: Path, options: list[str]) -> None:
    count = count_libnpu(core, folder, options)
    heading(f"{folder.name} on {core}", "instructions")
    row("all", millions(count.instructions))
    for symbol, instructions in count.by_function().most_common():
        if instructions >= count.instructions / 200:
            row(symbol, millions(instructions))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/arm/run", description=__doc__)
    parser.add_argument("--packages", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("models", nargs="*", help="parts of the names of the models to count (all)")
    parser.add_argument("--corpus", type=Path, action="append", help="default: those in ../shared")
    parser.add_argument("--table", choices=TABLES, action="append", help="default: all")
    parser.add_argument("--profile", metavar="MODEL", help="count libnpu alone, by function")
    parser.add_argument("--core", choices=CORES, default="cortex-a76", help="for --profile")
    parser.add_argument("--fp16", action="store_true", help="for --profile")
    args = parser.parse_args()
    tables = args.table or TABLES
    shared = BUILD.parents[1] / "shared"
    args.corpus = args.corpus or [shared / "models", shared / "transformers"]
    if args.profile:
        profile(args.core, find_model(args, args.profile), ["--fp16"] if args.fp16 else [])
        return
    for table in TARGETS:
        if table in tables:
            compare(args, table)
    if "loops" in tables:
        estimate_loops()


if __name__ == "__main__":
    main()
