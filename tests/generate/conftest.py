# SPDX-License-Identifier: MIT
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from decoder import Decoder
from export import Export
from graph import Array

# Not 1, which would pass for a refusal.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--build", default="build", help="the folder with bin/npu and tests/converse")
    parser.addoption("--within", default="", help="a command that runs them, such as an emulator")
    parser.addoption("--backend", default="cpu")


@dataclass
class Answer:
    result: int
    allocations: int
    token: int
    error: str


def read_answers(text: str) -> list[Answer]:
    fields = [line.split(" ", 3) for line in text.splitlines()]
    return [Answer(int(a), int(b), int(c), error) for a, b, c, error in fields]


class Programs:
    def __init__(self, config: pytest.Config, folder: Path) -> None:
        self.build = Path(config.getoption("build"))
        self.within = shlex.split(config.getoption("within"))
        self.backend: str = config.getoption("backend")
        self.folder = folder

    def run(
        self, program: str, *words: object, status: int = 0, stdin: str = ""
    ) -> tuple[str, str]:
        command = [*self.within, str(self.build / program), *map(str, words)]
        result = subprocess.run(
            command, input=stdin, capture_output=True, text=True, env=ENVIRONMENT, check=False
        )
        assert result.returncode == status, result.stderr
        return result.stdout, result.stderr

    def save(self, content: bytes, name: str = "model.tflite") -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def generate(
        self, model: Decoder | Export | Path, prompt: Any, *options: object, status: int = 0
    ) -> tuple[str, str]:
        path = model if isinstance(model, Path) else self.save(model.content())
        np.save(self.folder / "prompt.npy", prompt)
        words = ["--prompt", self.folder / "prompt.npy", "--backend", self.backend, *options]
        return self.run("bin/npu", "generate", path, *words, status=status)

    def report(
        self, model: Decoder | Export | Path, prompt: Any, *options: object, status: int = 0
    ) -> Any:
        return json.loads(self.generate(model, prompt, "--json", *options, status=status)[0])

    def converse(
        self, model: Decoder | Export, calls: list[str], threads: int = 1
    ) -> tuple[list[Answer], Array]:
        words = [self.save(model.content()), self.folder / "logits", self.backend, threads]
        if isinstance(model, Decoder) and model.takes_embeddings:
            words.append(self.save(model.embedder_content(), "embedder.tflite"))
        text, _ = self.run("tests/converse", *words, stdin="".join(f"{call}\n" for call in calls))
        answers = read_answers(text)
        assert len(answers) == len(calls)
        logits = np.fromfile(self.folder / "logits", np.float32)
        return answers, logits.reshape(-1, model.vocabulary)


@pytest.fixture
def programs(pytestconfig: pytest.Config, tmp_path: Path) -> Programs:
    return Programs(pytestconfig, tmp_path)
