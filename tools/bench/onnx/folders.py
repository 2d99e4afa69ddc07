# SPDX-License-Identifier: MIT
"""The inputs in a model's folder, and the text that they are made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]

PROSE = Path(__file__).resolve().parents[1] / "transformers/prose.txt"


def save_inputs(folder: Path, inputs: Iterable[Any]) -> None:
    folder.mkdir(exist_ok=True)
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", np.ascontiguousarray(value))


def prose_ids(repository: str, count: int) -> Array:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.no_truncation()
    ids = tokenizer.encode(PROSE.read_text(), add_special_tokens=False).ids
    return np.resize(np.array(ids, np.int64), count)
