# SPDX-License-Identifier: MIT
"""The generator and `npu generate`, on small decoders, against NumPy."""

import errno
import json
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import Programs
from decoder import EXPORTERS, FORMS, Decoder
from graph import Array, File, Graph
from reference import exact_logits

SMALL = Decoder(
    form="float32",
    layers=2,
    width=64,
    hidden=96,
    heads=4,
    kv_heads=2,
    head_size=16,
    vocabulary=203,
    cache=45,
    prefills=(8, 32),
)
VARIANTS = {
    "example": SMALL,
    "export_hf": replace(SMALL, exporter="export_hf"),
    "bool_mask": replace(SMALL, exporter="export_hf", mask_type="bool"),
    "half_mask": replace(SMALL, exporter="export_hf", mask_type="float16"),
    "embedder": replace(SMALL, exporter="export_hf", takes_embeddings=True),
    "recurrent": replace(SMALL, is_recurrent=True),
    "no_prefill": replace(SMALL, prefills=()),
}
IDS = np.random.default_rng(1).integers(1, SMALL.vocabulary, SMALL.cache).tolist()
# Rounding each layer's activations to 8 bits costs about 1% of the logits' length.
TOLERANCES = {"float32": 1e-4, "int8": 0.05, "int4": 0.05}
SMOLLM2 = Path("../shared/transformers/smollm2_135m_int4_dynq")


def append(ids: list[int]) -> str:
    return " ".join(["append", *map(str, ids)])


def check_logits(model: Decoder, logits: Array, exact: Array) -> None:
    assert logits.shape == exact.shape
    errors = np.linalg.norm(logits - exact, axis=1) / np.linalg.norm(exact, axis=1)
    assert errors.max() < TOLERANCES[model.form]


def check_greedy(model: Decoder, prompt: list[int], tokens: list[int]) -> None:
    exact = exact_logits(model, prompt + tokens[:-1])[len(prompt) - 1 :]
    shortfalls = exact.max(1) - exact[range(len(tokens)), tokens]
    assert shortfalls.max() <= 4 * TOLERANCES[model.form] * exact.std()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_logits_at_every_step(programs: Programs, exporter: str, form: str) -> None:
    model = replace(SMALL, exporter=exporter, form=form)
    calls = [append(IDS[:30]), "logits"]
    for token in IDS[30:]:
        calls += [append([token]), "logits"]
    _, logits = programs.converse(model, calls)
    check_logits(model, logits, exact_logits(model, IDS)[29:])
    assert np.array_equal(programs.converse(model, calls, threads=3)[1], logits)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_greedy_tokens(programs: Programs, exporter: str, form: str) -> None:
    model = replace(SMALL, exporter=exporter, form=form)
    report = programs.report(model, IDS[:14], "--tokens", 12, "--strict")
    assert len(report["tokens"]) == 12
    assert len(set(report["tokens"])) > 1
    check_greedy(model, IDS[:14], report["tokens"])
    assert (report["prompt_tokens"], report["stop_reason"]) == (14, "tokens")
    for field in ("prefill_tokens_per_s", "decode_tokens_per_s", "peak_memory_kib", "load_ms"):
        assert report[field] > 0


@pytest.mark.parametrize("variant", VARIANTS)
def test_prompts_of_every_length(programs: Programs, variant: str) -> None:
    model, calls = VARIANTS[variant], []
    for length in range(1, model.cache + 1):
        calls += ["reset", append(IDS[:length]), "logits"]
    check_logits(model, programs.converse(model, calls)[1], exact_logits(model, IDS))


@pytest.mark.parametrize("variant", VARIANTS)
def test_turns_that_end_at_the_end_of_the_cache(programs: Programs, variant: str) -> None:
    model, calls, rows = VARIANTS[variant], [], []
    for cut in range(1, model.cache, 3):
        calls += ["reset", append(IDS[:cut]), "logits", append(IDS[cut:]), "logits"]
        rows += [cut - 1, model.cache - 1]
    check_logits(model, programs.converse(model, calls)[1], exact_logits(model, IDS)[rows])


def test_generated_tokens_join_the_conversation(programs: Programs) -> None:
    calls = [append(IDS[:5]), "next", "next", "next", append(IDS[5:20]), "logits"]
    answers, logits = programs.converse(SMALL, calls)
    ids = IDS[:5] + [answer.token for answer in answers[1:4]] + IDS[5:20]
    check_logits(SMALL, logits, exact_logits(SMALL, ids)[-1:])


@pytest.mark.parametrize(
    ("length", "runs"),
    [
        (1, {"decode": 1}),
        (3, {"decode": 3}),
        (7, {"decode": 1, "prefill_8": 1}),
        (10, {"decode": 2, "prefill_8": 1}),
        (17, {"decode": 1, "prefill_8": 2}),
        (30, {"decode": 1, "prefill_32": 1}),
        (41, {"decode": 1, "prefill_8": 1, "prefill_32": 1}),
    ],
)
def test_only_the_cheapest_runs_are_planned(
    programs: Programs, length: int, runs: dict[str, int]
) -> None:
    report = programs.report(SMALL, IDS[:length], "--tokens", 1)
    assert {signature["name"]: signature["runs"] for signature in report["signatures"]} == runs


def test_names_do_not_matter(programs: Programs) -> None:
    content = VARIANTS["export_hf"].content()
    for name in (b"prefill", b"decode", b"tokens", b"input_pos", b"mask", b"kv_cache", b"logits"):
        content = content.replace(name, name[::-1])
    report = programs.report(programs.save(content), IDS[:9], "--tokens", 4)
    check_greedy(SMALL, IDS[:9], report["tokens"])
    assert [signature["name"] for signature in report["signatures"]] == ["edoced", "lliferp_8"]


def test_tokens_allocate_nothing(programs: Programs) -> None:
    calls = [append(IDS[:20]), "next", "next", "sample 1 0", "next", "next"]
    answers, _ = programs.converse(replace(SMALL, form="int4"), calls)
    assert answers[0].allocations > 0
    assert [answers[k].allocations for k in (1, 2, 4, 5)] == [0, 0, 0, 0]


def test_errors_leave_the_conversation_as_it_was(programs: Programs) -> None:
    refused = ["next", append(IDS + [1]), append([1, 203]), append([-1]), "sample -1 0"]
    calls = [*refused, append(IDS[:40]), append(IDS[:6]), append(IDS[40:]), "logits"]
    answers, logits = programs.converse(SMALL, [*calls, "next", "next", append([1])])
    invalid, full = -errno.EINVAL, -errno.ENOSPC
    results = [invalid, full, invalid, invalid, invalid, 0, full, 0, 0, 0, full, full]
    assert [answer.result for answer in answers] == results
    check_logits(SMALL, logits, exact_logits(SMALL, IDS)[-1:])


def test_a_reset_rewinds_the_seed(programs: Programs) -> None:
    turn = [append(IDS[:4]), *["next"] * 10]
    answers, _ = programs.converse(SMALL, ["sample 2 7", *turn, "reset", *turn])
    tokens = [answer.token for answer in answers]
    assert tokens[2:12] == tokens[14:]


def test_sampling_options(programs: Programs) -> None:
    def tokens(*options: object) -> Any:
        return programs.report(SMALL, IDS[:4], "--tokens", 20, *options)["tokens"]

    greedy, sampled = tokens(), tokens("--temperature", 2, "--seed", 1)
    assert sampled == tokens("--temperature", 2, "--seed", 1, "--threads", 3)
    assert sampled not in (greedy, tokens("--temperature", 2, "--seed", 2))
    assert greedy == tokens("--top-p", 0.001) == tokens("--temperature", 0, "--top-k", 9)
    among_three = tokens("--top-k", 3)
    exact = exact_logits(SMALL, IDS[:4] + among_three)[3:-1]
    assert set((exact > exact[range(20), among_three][:, None]).sum(1)) == {0, 1, 2}
    stopped = programs.report(SMALL, IDS[:4], "--stop", f"{greedy[9]},{greedy[5]}")
    assert stopped["tokens"] == greedy[: min(map(greedy.index, (greedy[9], greedy[5]))) + 1]
    assert stopped["stop_reason"] == "stop_token"


def test_a_full_cache_loses_no_token(programs: Programs) -> None:
    text, message = programs.generate(SMALL, IDS[:40], "--tokens", 7, status=1)
    assert "the model's cache is full: it holds 45 tokens" in message
    report = programs.report(SMALL, IDS[:40])
    assert report["stop_reason"] == "cache_full"
    assert report["tokens"] == [int(line) for line in text.splitlines()]
    assert len(report["tokens"]) == 6
    check_greedy(SMALL, IDS[:40], report["tokens"])


@pytest.mark.parametrize("dtype", ["<i4", ">i8"])
def test_a_batch_of_one_prompt(programs: Programs, dtype: str) -> None:
    report = programs.report(SMALL, np.array([IDS[:6]], dtype), "--tokens", 3)
    check_greedy(SMALL, IDS[:6], report["tokens"])


@pytest.mark.parametrize(
    ("prompt", "options", "status", "cause"),
    [
        ([1] * 46, [], 1, "the prompt has 46 tokens, and the model's cache holds 45"),
        ([1, 203], [], 1, "token id 203, at index 1, is outside the vocabulary, 0 to 202"),
        ([-1], [], 1, "token id -1, at index 0, is outside the vocabulary"),
        ([1 << 32], [], 1, "the int64 value 4294967296 at [0] does not fit"),
        (np.zeros(0, np.int32), [], 1, "the prompt is empty"),
        ([1.0], [], 1, "holds float64[1], and token ids are one row of int32 or int64"),
        ([[1, 2], [3, 4]], [], 1, "holds int64[2,2]"),
        ([1], ["--stop", "203"], 1, "stop token 203"),
        ([1], ["--shape", "0=1x2"], 1, "cannot be given new shapes"),
        ([1], ["--stop", "1,"], 2, "--stop takes"),
        ([1], ["--temperature", "nan"], 2, "--temperature takes"),
        ([1], ["--top-p", "0"], 2, "--top-p takes"),
        ([1], ["--seed", "-1"], 2, "--seed takes"),
    ],
)
def test_refusals(
    programs: Programs, prompt: Any, options: list[str], status: int, cause: str
) -> None:
    text, message = programs.generate(SMALL, prompt, *options, status=status)
    assert not text
    assert cause in message


def test_other_kinds_of_model(programs: Programs) -> None:
    _, message = programs.generate(Path("tools/demo/digits.tflite"), [1], status=1)
    assert "not a language model" in message

    graph = Graph(File())
    graph.outputs["state"] = graph.map("ADD", graph.input("state", (2,)), graph.input("step", (2,)))
    graph.sign("advance")
    _, message = programs.generate(programs.save(graph.file.content()), [1], status=1)
    assert "signature 'advance': its input 'step', float32[2], is none of" in message


def test_embedder(programs: Programs) -> None:
    model = VARIANTS["embedder"]
    assert "needs an embedder" in programs.generate(model, [1], status=1)[1]
    embedder = programs.save(model.embedder_content(), "embedder.tflite")
    report = programs.report(model, IDS[:9], "--tokens", 4, "--embedder", embedder)
    check_greedy(model, IDS[:9], report["tokens"])


def test_a_fallback_is_reported_for_each_signature(programs: Programs) -> None:
    absent = ["--backend", "npu,cpu", "--device", programs.folder / "none", "--tokens", 1]
    _, message = programs.generate(SMALL, IDS[:9], *absent)
    assert message.count("fell back to cpu") == 2
    programs.generate(SMALL, IDS[:9], *absent, "--strict", status=1)


def test_each_run_is_in_the_profile(programs: Programs) -> None:
    path = programs.folder / "profile.json"
    programs.generate(SMALL, IDS[:9], "--tokens", 4, "--profile", path)
    events = json.loads(path.read_text())["traceEvents"]
    assert sum(event["name"] == "inference" for event in events) == 5
    prompt = programs.folder / "prompt.npy"
    assert "would destroy" in programs.generate(SMALL, [1], "--profile", prompt, status=1)[1]


def test_an_unused_cache_takes_no_memory(programs: Programs) -> None:
    def peak_kib(cache: int) -> int:
        model = replace(SMALL, exporter="export_hf", layers=16, head_size=64, prefills=())
        return int(programs.report(replace(model, cache=cache), [1], "-n", 2)["peak_memory_kib"])

    # The longer one has 256 MiB.
    assert peak_kib(16384) - peak_kib(64) < 96 << 10


def test_smollm2_counts_on(programs: Programs) -> None:
    if not SMOLLM2.is_dir():
        subprocess.run(["tests/models/missing", SMOLLM2, "it is not run"], check=True)
        pytest.skip(f"there is no {SMOLLM2}")
    tokens = np.load(SMOLLM2 / "tokens.npy").tolist()
    prompt = np.load(SMOLLM2 / "prompt.npy")
    assert programs.report(SMOLLM2 / "model.tflite", prompt, "-n", len(tokens))["tokens"] == tokens
