# SPDX-License-Identifier: MIT
"""What a run has found so far, and how much of the library's operator table it has covered."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from case import INTEGERS, Case

# No TFLite file has these. tests/onnx compares them.
ONLY_FROM_ONNX = {
    "BATCH_MATMUL uint8",
    "DEQUANTIZE uint4",
    "DEQUANTIZE uint2",
    "EMBEDDING_LOOKUP uint4",
    "EMBEDDING_LOOKUP uint2",
}
VERDICTS = {
    "reference": "compared with the reference",
    "numpy": "compared with NumPy",
    "refusal": "refused as they should be",
    "unanswered": "with no expected outputs",
}


class OperatorTable:
    """The rows that operator_table prints for the manual."""

    def __init__(self, program: Path) -> None:
        text = subprocess.run([program], check=True, capture_output=True, text=True).stdout
        text = re.sub(r".*Not in TFLite.*", "", text)
        text = text.replace("integers |", ", ".join(INTEGERS) + " |")
        rows = re.findall(r"^\| `(\w+)` \|[^|]*\|[^|]*\| (?:input (\d+): )?([^|]*)\|", text, re.M)
        self.typed_input = {name: int(typed or 0) for name, typed, _ in rows}
        self.types = {name: re.findall(r"\w+", types) or ["any"] for name, _, types in rows}

    def covered_by(self, case: Case) -> set[str]:
        keys = set()
        for op in (op for graph in case.subgraphs for op in graph.operators):
            if self.types.get(op.name, ["any"]) == ["any"]:
                keys.add(f"{op.name} any")
            elif tensor := op.inputs[self.typed_input[op.name]]:
                keys.add(f"{op.name} {tensor.dtype}")
        return keys


class Tally:
    """With a path, it is kept there between chunks of one run."""

    def __init__(self, path: Path | None, selection: str) -> None:
        saved = json.loads(path.read_text()) if path and path.exists() else {}
        if saved.get("selection", selection) != selection:
            raise SystemExit(f"{path} belongs to a run of other cases")
        self.path = path
        self.selection = selection
        self.counts: Counter[str] = Counter(saved.get("counts"))
        self.failures: list[str] = saved.get("failures", [])

    def save(self) -> None:
        if self.path:
            state = {"selection": self.selection, "counts": self.counts, "failures": self.failures}
            self.path.write_text(json.dumps(state))

    def print_coverage(self, table: OperatorTable) -> list[str]:
        """Returns the operators and types that no case has compared."""
        missing = []
        print(
            "Cases compared with the reference (+ with NumPy, where the reference has no answer):"
        )
        for name, types in table.types.items():
            cells = []
            for dtype in types:
                real, modelled = (
                    self.counts[f"{by} {name} {dtype}"] for by in ("reference", "numpy")
                )
                cells.append(f"{dtype} {real}" + (f"+{modelled}" if modelled else ""))
                if not real + modelled and f"{name} {dtype}" not in ONLY_FROM_ONNX:
                    missing.append(f"{name} {dtype}")
            print(f"  {name:30}{', '.join(cells)}")
        return missing

    def summary(self) -> str:
        parts = ", ".join(f"{self.counts[key]} {text}" for key, text in VERDICTS.items())
        return (
            f"{self.counts['cases']} cases: {parts}; "
            f"the reference refused {self.counts['refused']} "
            f"and crashed on {self.counts['crashed']}; {len(self.failures)} failed"
        )
