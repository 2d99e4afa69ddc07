# SPDX-License-Identifier: MIT
"""What a comparison has measured."""

import statistics
from dataclasses import dataclass, field

OURS = "libnpu"
FASTEST = "fastest"  # of the peers that run a case
TITLES = {
    OURS: "libnpu",
    FASTEST: "The fastest peer",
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
        if runtime == FASTEST:
            figures = (self.figure(peer, name) for peer in self.rounds if peer != OURS)
            return min(filter(None, figures), default=None)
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

    @property
    def rivals(self) -> list[str]:
        return [*self.peers, FASTEST] if len(self.peers) > 1 else self.peers

    def rate(self, case: Case) -> float | None:
        """libnpu's, in GMAC/s."""
        ours = case.figure(OURS, "median_ms")
        return case.multiply_adds / ours / 1e6 if ours else None

    def share_of_peak(self, case: Case) -> float | None:
        rate, peak = self.rate(case), self.peak_gmacs.get(case.arithmetic)
        return rate / (peak * case.threads) if rate and peak else None

    def by_threads(self) -> dict[int, list[Case]]:
        counts = sorted({case.threads for case in self.cases})
        return {count: [case for case in self.cases if case.threads == count] for count in counts}


def threads_title(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"
