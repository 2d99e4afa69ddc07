# SPDX-License-Identifier: MIT
"""Generation on the device gives the host's tokens, whatever happens to it. One guest runs all."""

import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from conftest import Answer, Programs, read_answers
from decoder import Decoder
from export import Export
from test_generate import IDS, SMALL, VARIANTS, append
from test_onnx import EXPORTS

CRASH, KILL_DEVICE, RESTART = "fault 3", "fault 6", "fault 13"
EVENTS = (CRASH, KILL_DEVICE, RESTART, "fork", "fallback")
INT4 = replace(SMALL, form="int4")


@dataclass
class Case:
    model: Decoder | Export
    event: str
    backends: str = "npu!"

    def calls(self) -> list[str]:
        """An ONNX model's cache grows after the first event, in a turn that finds it lost."""
        prompt = IDS[:11] if isinstance(self.model, Decoder) else (IDS * 3)[:118]
        second = [] if self.event == KILL_DEVICE else [self.event]
        return [
            *[append(prompt), "next", "next", "sample 1.5 3", "next", "logits", "next"],
            *[self.event, append(IDS[20:29]), "next", "logits", "next", *second, "next", "next"],
            *["reset", append(prompt), *["next"] * 14, "logits", "fallback"],
        ]


CASES = {
    "int4": Case(INT4, CRASH),
    "restart": Case(VARIANTS["half_mask"], RESTART, "npu"),
    "recurrent": Case(VARIANTS["recurrent"], CRASH),
    "embedder": Case(VARIANTS["embedder"], CRASH),
    "fork": Case(INT4, "fork"),
    "optimum": Case(EXPORTS["optimum"], CRASH),
    "genai": Case(EXPORTS["genai_float16"], CRASH),
    "merged": Case(EXPORTS["merged_no_positions"], CRASH),
    "optimum_fork": Case(EXPORTS["optimum"], "fork"),
    "gone": Case(INT4, KILL_DEVICE, "npu"),  # for good, so last
}


def command_for(name: str, case: Case, folder: Path) -> str:
    (folder / name).write_bytes(case.model.content())
    (folder / f"{name}.calls").write_text("".join(f"{call}\n" for call in case.calls()))
    embedder = ""
    if isinstance(case.model, Decoder) and case.model.takes_embeddings:
        embedder = f"{folder}/{name}.embedder"
        Path(embedder).write_bytes(case.model.embedder_content())
    path = folder / name
    words = f"{path} {path}.logits {case.backends} 1 {embedder}"
    return f"build/tests/converse {words} <{path}.calls >{path}.answers"


@pytest.fixture(scope="module")
def results(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("guest")
    np.save(folder / "prompt.npy", IDS[:14])
    options = f"--prompt {folder}/prompt.npy --tokens 12 --strict --json"
    commands = [f"build/bin/npu generate {folder}/int4 {options} >{folder}/report"]
    commands += [command_for(name, case, folder) for name, case in CASES.items()]
    (folder / "script").write_text("\n".join(commands))
    guest = ["tools/vm/run", "--timeout", "600", "--npud-option", "--fault-injection", "--"]
    subprocess.run([*guest, "sh", "-e", folder / "script"], check=True)
    return folder


def outcome(answer: Answer) -> tuple[int, int, str]:
    return answer.result, answer.token, answer.error


@pytest.mark.parametrize("name", CASES)
def test_tokens_are_the_hosts(programs: Programs, results: Path, name: str) -> None:
    case = CASES[name]
    answers = read_answers((results / f"{name}.answers").read_text())
    pairs = list(zip(case.calls(), answers, strict=True))
    expected, logits = programs.converse(case.model, [c for c, _ in pairs if c not in EVENTS])
    assert [outcome(a) for c, a in pairs if c not in EVENTS] == list(map(outcome, expected))
    assert not any(answer.result for answer in expected + [a for c, a in pairs if c == case.event])
    assert bool(answers[-1].error) == (case.event == KILL_DEVICE)
    given = np.fromfile(results / f"{name}.logits", np.float32).reshape(logits.shape)
    # The guest's own CPU may have other instructions.
    tolerance = 1e-2 * np.abs(logits).max() if answers[-1].error else 0
    np.testing.assert_allclose(given, logits, 0, tolerance)


def test_the_command_reports_engine_time(programs: Programs, results: Path) -> None:
    report = json.loads((results / "report").read_text())
    assert report["tokens"] == programs.report(INT4, IDS[:14], "--tokens", 12)["tokens"]
    assert report["decode_engine_ms_per_token"] > 0
