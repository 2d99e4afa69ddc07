# SPDX-License-Identifier: MIT
"""Whisper's two halves."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from exporters import Call, export
from folders import prose_ids, save_inputs

WHISPER = "openai/whisper-tiny"
SAMPLE_RATE = 16000


def load_whisper() -> tuple[Any, Any]:
    """The model, and the features of a chirp in some noise."""
    seconds = np.arange(30 * SAMPLE_RATE) / SAMPLE_RATE
    sound = 0.3 * np.sin(2 * np.pi * (100 + 60 * seconds) * seconds)
    sound += np.random.default_rng(0).normal(0, 0.02, len(sound))
    extract = transformers.WhisperFeatureExtractor.from_pretrained(WHISPER)
    features = extract(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
    return transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER), features


def whisper_tiny_encoder_f32(folder: Path) -> None:
    model, features = load_whisper()
    encoder = model.model.encoder
    call = Call(encoder, lambda features: encoder(features).last_hidden_state)
    export(folder, call, {"input_features": features}, ["last_hidden_state"], dynamo=True)


def whisper_tiny_decoder_f32(folder: Path) -> None:
    model, features = load_whisper()
    with torch.no_grad():
        states = model.model.encoder(features).last_hidden_state
    ids = torch.tensor([[model.config.decoder_start_token_id, *prose_ids(WHISPER, 31)]])

    def decode(ids: Any, states: Any) -> Any:
        return model(decoder_input_ids=ids, encoder_outputs=(states,), use_cache=False).logits

    inputs = {"input_ids": ids, "encoder_hidden_states": states}
    shapes = [({1: "decoder_sequence_length"}, None)]
    export(folder, Call(model, decode), inputs, ["logits"], dynamo=True, dynamic_shapes=shapes)
    save_inputs(folder / "check_short", [ids[:, :4], states])
