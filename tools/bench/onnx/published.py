# SPDX-License-Identifier: MIT
"""The models that others have exported."""

import json
import shutil
from pathlib import Path

import numpy as np
from folders import prose_ids, save_inputs
from huggingface_hub import hf_hub_download

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_FIRST_ID, MINILM_LAST_ID = 101, 102
# The length of each sentence of a batch.
MINILM_BATCHES = {
    ".": [128],
    "check_1x3": [3],
    "check_1x17": [17],
    "check_3x45": [45, 9, 30],
    "check_8x16": [16, 5, 12, 16, 7, 9, 14, 3],
    "check_1x512": [512],
}
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PIPER_PHONEMES = {".": "ðə fˈɛɹi hæd bˌɪn ɹˈʌn baɪ ðə sˈeɪm fˈæmɪli.", "check_short": "həlˈoʊ."}


def minilm(folder: Path, file: str) -> None:
    shutil.copyfile(hf_hub_download(MINILM, file), folder / "model.onnx")
    for name, lengths in MINILM_BATCHES.items():
        ids = prose_ids(MINILM, len(lengths) * max(lengths)).reshape(len(lengths), -1)
        mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
        for row, length in zip(ids, lengths, strict=True):
            row[[0, length - 1]] = MINILM_FIRST_ID, MINILM_LAST_ID
        save_inputs(folder / name, [ids * mask, mask, np.zeros_like(ids)])


def minilm_f32(folder: Path) -> None:
    minilm(folder, "onnx/model.onnx")


def minilm_int8_dynq(folder: Path) -> None:
    minilm(folder, "onnx/model_quantized.onnx")


def piper_f32(folder: Path) -> None:
    repository, file = PIPER
    shutil.copyfile(hf_hub_download(repository, file), folder / "model.onnx")
    config = json.loads(Path(hf_hub_download(repository, f"{file}.json")).read_text())
    # The noise of the voice, the pace, and the noise of the durations.
    scales = np.array([0, 1, 0], np.float32)
    for name, phonemes in PIPER_PHONEMES.items():
        ids = [config["phoneme_id_map"][symbol][0] for symbol in "_".join(f"^{phonemes}$")]
        save_inputs(folder / name, [np.array([ids]), np.array([len(ids)]), scales])
