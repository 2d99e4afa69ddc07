# SPDX-License-Identifier: MIT
"""What a comparison has measured."""

import statistics
from dataclasses import dataclass, field

OURS = "libnpu"
TITLES = {
    OURS: "libnpu",
    "litert": "LiteRT",
    "openvino": "OpenVINO",
    "onnxruntime": "ONNX Runtime",
    "llama.cpp": "llama.cpp",
}


@dataclass
class Case:
    """One model at one thread count."""

    model: str
    threads: int
    file: str
    inputs: list[str]
    multiply_adds: int = 0
    rounds: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def trained(self) -> bool:
        return "_rand_" not in self.model

    @property
    def arithmetic(self) -> str:
        folder = self.model.partition("/")[0]
        return "fp32" if folder.endswith(("_f32", "_f16", "_dynq")) else "int8"

    def figure(self, runtime: str, name: str) -> float | None:
        """The median over the rounds."""
        if runtime in self.errors:
            return None
        return statistics.median(result[name] for result in self.rounds[runtime])

    def ratio(self, peer: str, name: str = "median_ms") -> float | None:
        """The peer's time over ours."""
        theirs, ours = self.figure(peer, name), self.figure(OURS, name)
        return theirs / ours if theirs and ours else None


@dataclass
class Results:
    setup: list[str]
    peers: list[str]
    peak_gmacs: dict[str, float]
    cases: list[Case]

    def by_threads(self) -> dict[int, list[Case]]:
        counts = sorted({case.threads for case in self.cases})
        return {count: [case for case in self.cases if case.threads == count] for count in counts}


def threads_title(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"
