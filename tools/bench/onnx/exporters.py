# SPDX-License-Identifier: MIT
"""PyTorch's two exporters, which write different graphs for the same model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from folders import save_inputs


class Call(torch.nn.Module):  # type: ignore[misc]
    """A model behind a function of plain tensors."""

    def __init__(self, model: Any, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def export(
    folder: Path, model: Any, inputs: dict[str, Any], outputs: list[str], **options: Any
) -> None:
    with torch.no_grad():
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            str(folder / "model.onnx"),
            input_names=list(inputs),
            output_names=outputs,
            **options,
        )
    save_inputs(folder, inputs.values())
