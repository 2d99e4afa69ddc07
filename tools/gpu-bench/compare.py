# SPDX-License-Identifier: MIT
"""Times the gpu back end and compiled PyTorch in turn on an NVIDIA card, and prints tables.

Each case has a process. They all compile at once, and then take turns on the card.
"""

import argparse
import importlib
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import peers
from llama import Llama, write_llama
from peers import Step, torch

np: Any = importlib.import_module("numpy")

ROUNDS = 3
TRANSPOSE_SIDE = 16384
PROMPT_TOKENS, NEW_TOKENS, CAPACITY = 150, 100, 256
SMOLLM2 = Llama(layers=30, width=576, inner=1536, heads=9, key_heads=3, vocabulary=49152)
LLAMA_1B = Llama(layers=16, width=2048, inner=8192, heads=32, key_heads=8, vocabulary=128256)
COLUMNS = {
    "networks": "model | batch | peer's type | peer | ours | speed-up | with transfers | launches"
    " | launching | planning",
    "errors": "model | batch | ours | ours with `--fp16` | the peer's float16",
    "decoding": "model | peer | ours | speed-up | GB/s | prefill, tokens/s",
    "transposing": "what | GB/s",
}

Rows = list[tuple[str, str]]  # each with its table
Measure = Callable[[], Rows]


@dataclass(frozen=True)
class Setting:
    programs: Path
    shared: Path
    folder: Path

    def run(self, program: str, *words: object) -> bytes:
        command = [str(self.programs / program), *map(str, words)]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def median_ms(step: Step) -> float:
    """Each run is waited for, as in gpu_time."""
    times = []
    for _ in range(221):
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[20:])


def take_turns(ours: Callable[[], bytes], peer: Step) -> dict[str, float]:
    rounds = [{**json.loads(ours()), "peer_ms": median_ms(peer)} for _ in range(ROUNDS)]
    numbers = [key for key, value in rounds[0].items() if isinstance(value, int | float)]
    return {key: statistics.median(entry[key] for entry in rounds) for key in numbers}


def against(setting: Setting, files: dict[str, Path], batch: int, kind: str, peer: Step) -> Measure:
    """A name's later words are options."""
    timers = {
        name: partial(setting.run, "gpu_time", path, batch, *name.split()[1:])
        for name, path in files.items()
    }
    for timer in timers.values():
        timer()  # fills the cache

    def row(name: str) -> str:
        ms = take_turns(timers[name], peer)
        return (
            f"`{name}` | {batch} | {kind} | {ms['peer_ms']:.3f} | {ms['resident_ms']:.3f}"
            f" | {ms['peer_ms'] / ms['resident_ms']:.2f} | {ms['with_transfers_ms']:.3f}"
            f" | {ms['launches']} | {ms['launching_ms']:.3f} | {ms['plan_ms']:.0f}"
        )

    return lambda: [("networks", row(name)) for name in files]


def convolutional(
    architecture: str, kind: str, names: list[str], batch: int, setting: Setting
) -> Measure:
    files = {name: setting.shared / "models" / name.split()[0] / "model.tflite" for name in names}
    return against(setting, files, batch, kind, peers.convolutional(architecture, kind, batch))


def error_of(setting: Setting, model: Path, inputs: Any, exact: Any, *options: str) -> float:
    """The Euclidean distance from the exact result, over its length."""
    files = [setting.folder / f"input{i}.npy" for i in range(len(inputs))]
    for file, tensor in zip(files, inputs, strict=True):
        np.save(file, tensor.numpy())
    out = setting.folder / "out"
    given = [f"--input={file}" for file in files]
    setting.run("npu", "run", model, *given, "-o", out, "--backend", "gpu", "--strict", *options)
    return float(np.linalg.norm(np.load(next(out.glob("*.npy"))) - exact) / np.linalg.norm(exact))


def quantised(model: Path) -> Path:
    """With int8 weights for each column, and rows that are rounded as the model runs."""
    onnx: Any = importlib.import_module("onnx")
    quantization: Any = importlib.import_module("onnxruntime.quantization")
    loaded, path = onnx.load(model), model.with_stem("int8")
    del loaded.graph.value_info[:]  # the quantiser's inference disagrees with the exporter's
    quantization.quantize_dynamic(loaded, path, per_channel=True, op_types_to_quantize=["MatMul"])
    return path


def encoder(architecture: str, converted: list[str], batch: int, setting: Setting) -> Measure:
    model, inputs = peers.encoder(architecture, batch)
    path = setting.folder / "model.onnx"
    torch.onnx.export(model, inputs, path, external_data=False, verbose=False)
    with torch.no_grad():
        exact = model(*inputs).numpy()
    peer = peers.in_half_precision(model, inputs)
    errors = [error_of(setting, path, inputs, exact, *options) for options in ([], ["--fp16"])]
    errors.append(np.linalg.norm(peer().float().cpu().numpy() - exact) / np.linalg.norm(exact))
    files = {architecture: path, f"{architecture} --fp16": path}
    if batch > 1:  # the converted files have a batch of 1
        files |= dict.fromkeys(
            [f"{architecture}_int8", f"{architecture}_int8 --fp16"], quantised(path)
        )
    for name in converted:
        files[name] = setting.shared / "transformers" / name.split()[0] / "model.tflite"
    measure = against(setting, files, batch, "float16", peer)
    row = f"`{architecture}` | {batch} | " + " | ".join(f"{error:.1e}" for error in errors)
    return lambda: [*measure(), ("errors", row)]


def decoder(name: str, llama: Llama, setting: Setting) -> Measure:
    model, prompt = setting.folder / "model.onnx", setting.folder / "prompt.npy"
    write_llama(llama, model)
    np.save(prompt, np.arange(PROMPT_TOKENS))
    words = ["generate", model, "--prompt", prompt, "--tokens", NEW_TOKENS, "--json", "--strict"]
    ours = partial(setting.run, "npu", *words, "--backend", "gpu")
    ours()  # fills the cache
    peer = peers.decoder(llama, CAPACITY)

    def measure() -> Rows:
        report = take_turns(ours, peer)
        ms = 1e3 / report["decode_tokens_per_s"]
        row = (
            f"{name} | {report['peer_ms']:.3f} | {ms:.3f} | {report['peer_ms'] / ms:.2f}"
            f" | {llama.weight_bytes() / ms / 1e6:.0f} | {report['prefill_tokens_per_s']:.0f}"
        )
        return [("decoding", row)]

    return measure


def transpose(setting: Setting) -> Measure:
    source = torch.rand(TRANSPOSE_SIDE, TRANSPOSE_SIDE, device="cuda")
    target = torch.empty_like(source)

    def measure() -> Rows:
        ours = json.loads(setting.run("gpu_time", "--transpose", TRANSPOSE_SIDE))
        times = {
            "a copy": median_ms(lambda: target.copy_(source)),
            "PyTorch's transpose": median_ms(lambda: target.copy_(source.t())),
            "ours": ours["resident_ms"],
        }
        speeds = {name: 2 * source.nbytes / ms / 1e6 for name, ms in times.items()}
        return [("transposing", f"{name} | {speed:.0f}") for name, speed in speeds.items()]

    return measure


def all_cases() -> dict[str, Callable[[Setting], Measure]]:
    cases: dict[str, Callable[[Setting], Measure]] = {}
    for architecture, kind, names in [
        ("mobilenet_v2", "float16", ["mobilenet_v2_224_i8", "mobilenet_v2_224_rand_f32 --fp16"]),
        ("mobilenet_v2", "float32", ["mobilenet_v2_224_rand_f32"]),
        ("resnet50", "float16", ["resnet50_224_rand_i8"]),
    ]:
        for batch in (1, 64):
            case = partial(convolutional, architecture, kind, names, batch)
            cases[f"{architecture}-{kind}-{batch}"] = case
    return cases | {
        "minilm-1": partial(encoder, "minilm", ["minilm_128_int8_dynq", "minilm_128_int4_dynq"], 1),
        "minilm-64": partial(encoder, "minilm", [], 64),
        "vit-1": partial(encoder, "vit", [], 1),
        "whisper-1": partial(encoder, "whisper", ["whisper_tiny_encoder_int8_dynq"], 1),
        "smollm2": partial(decoder, "SmolLM2-135M", SMOLLM2),
        "llama-1b": partial(decoder, "Llama 3.2 1B", LLAMA_1B),
        "transpose": transpose,
    }


def serve(name: str, args: argparse.Namespace, pipe: Any) -> None:
    """Says when it is ready, and measures when it is told to. A failure closes the pipe."""
    with tempfile.TemporaryDirectory() as folder, pipe:
        measure = all_cases()[name](Setting(args.programs, args.shared, Path(folder)))
        pipe.send([])
        pipe.recv()
        pipe.send(measure())


def answer_of(pipe: Any) -> Rows | None:
    try:
        rows: Rows = pipe.recv()
    except EOFError:
        return None
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(all_cases())}")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    args = parser.parse_args()
    if unknown := set(args.cases) - set(all_cases()):
        parser.error(f"there is no case {unknown.pop()}")
    context, pipes = multiprocessing.get_context("spawn"), []
    for name in args.cases or all_cases():
        own, other = context.Pipe()
        context.Process(target=serve, name=name, args=(name, args, other)).start()
        other.close()
        pipes.append(own)
    answers = []
    for pipe in [pipe for pipe in pipes if answer_of(pipe) is not None]:
        pipe.send(None)
        answers.append(answer_of(pipe))
        print(*(row for _, row in answers[-1] or []), sep="\n", file=sys.stderr)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; times in ms")
    for table, columns in COLUMNS.items():
        rows = [row for answer in answers for kind, row in answer or [] if kind == table]
        if rows:
            lines = [columns, " | ".join("---" for _ in columns.split("|")), *rows]
            print("", *(f"| {line} |" for line in lines), sep="\n")
    sys.exit(sum(map(bool, answers)) != len(pipes))


if __name__ == "__main__":
    main()
