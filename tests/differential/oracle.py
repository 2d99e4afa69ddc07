# SPDX-License-Identifier: MIT
"""Where expected outputs come from: the reference kernels, or a recording of their answers."""

import hashlib
import os
import pickle
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from case import Case
from compare import Sketch
from writer import write_model

HERE = Path(__file__).parent

# The outputs of each run in turn, or why there are none: "refused: ..." or "crashed: ...".
Answer = list[Any] | str


@cache
def server(python: str, module: str) -> subprocess.Popen[bytes]:
    environment = {**os.environ, "LD_PRELOAD": "", "TF_CPP_MIN_LOG_LEVEL": "3"}
    return subprocess.Popen(
        [python, HERE / "oracle_server.py", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**environment, "TF_ENABLE_ONEDNN_OPTS": "0", "OPENBLAS_NUM_THREADS": "1"},
    )


class LiveOracle:
    """TensorFlow answers, or the newest LiteRT for a case that asks for it."""

    def __init__(self, tensorflow_python: str, litert_python: str) -> None:
        self.tensorflow = (tensorflow_python, "tensorflow.lite.python.interpreter")
        self.litert = (litert_python, "ai_edge_litert.interpreter")

    def answer(self, case: Case, model: bytes, family: str) -> Answer:
        process = server(*(self.litert if case.asks_litert else self.tensorflow))
        assert process.stdin and process.stdout
        if case.stand_in:
            model = write_model(case.stand_in.subgraphs)
        inputs = [tensor.value for tensor in (case.stand_in or case).inputs]
        pickle.dump((model, inputs, case.runs), process.stdin)
        process.stdin.flush()
        answer = pickle.load(process.stdout)
        if isinstance(answer, str):
            return answer
        outputs = [np.array(output) for output in answer]
        if case.settle:
            case.settle(outputs)
        return outputs


def fingerprint(case: Case, model: bytes) -> str:
    content = b"".join([model, *(tensor.value.tobytes() for tensor in case.inputs)])
    return hashlib.blake2s(content, digest_size=3).hexdigest()


class Recording:
    """A file for each family, with a line for each case: name, fingerprint, outputs' sketches."""

    def __init__(self) -> None:
        self.families: dict[str, dict[str, list[str]]] = {}

    @staticmethod
    def path(family: str) -> Path:
        return HERE / "recorded" / f"{family}.txt"

    def lines(self, family: str) -> dict[str, list[str]]:
        if family not in self.families:
            text = self.path(family).read_text() if self.path(family).exists() else ""
            rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
            self.families[family] = {row[0]: row[1:] for row in rows}
        return self.families[family]

    def answer(self, case: Case, model: bytes, family: str) -> Answer:
        fields = self.lines(family).get(case.name)
        if not fields or fields[0] != fingerprint(case, model):
            raise SystemExit(
                f"{case.name} is not in {self.path(family)} as it is generated now: "
                f"run tests/differential/run --record --family {family}"
            )
        if fields[1] in ("refused", "crashed"):
            return f"{fields[1]}: as recorded"
        return [Sketch(text) for text in fields[1:]]

    def add(self, case: Case, model: bytes, family: str, answer: Answer) -> None:
        if isinstance(answer, str):
            fields = [answer.partition(":")[0]]
        else:
            fields = [Sketch.of(output).text for output in answer]
        self.families.setdefault(family, {})[case.name] = [fingerprint(case, model), *fields]

    def save(self) -> None:
        for family, lines in self.families.items():
            rows = [" ".join([name, *fields]) for name, fields in lines.items()]
            self.path(family).write_text("\n".join(["# SPDX-License-Identifier: MIT", *rows, ""]))
