# SPDX-License-Identifier: MIT
"""SmolLM2 with past keys and values: a prefill, and in decode/ the step after it."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from exporters import Call, export
from folders import Array, prose_ids, save_inputs
from huggingface_hub import snapshot_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT_TOKENS = 128


def token_inputs(first: int, count: int) -> dict[str, Array]:
    return {
        "input_ids": prose_ids(SMOLLM2, first + count)[None, first:],
        "attention_mask": np.ones((1, first + count), np.int64),
        "position_ids": np.arange(first, first + count)[None],
    }


def empty_past(length: int) -> dict[str, Array]:
    config = transformers.AutoConfig.from_pretrained(SMOLLM2)
    shape = (1, config.num_key_value_heads, length, config.head_dim)
    return {
        f"past_key_values.{layer}.{kind}": np.zeros(shape, np.float32)
        for layer in range(config.num_hidden_layers)
        for kind in ("key", "value")
    }


def present_name(past_name: str) -> str:
    return past_name.replace("past_key_values", "present")


def save_steps(folder: Path) -> None:
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    names = [port.name for port in session.get_inputs()]
    past = empty_past(0)
    prefill = {
        name: value for name, value in token_inputs(0, PROMPT_TOKENS).items() if name in names
    }
    prefill |= past
    save_inputs(folder, [prefill[name] for name in names])
    past = dict(zip(past, session.run(list(map(present_name, past)), prefill), strict=True))
    for name, count in (("decode", 1), ("check_continuation", 5)):
        step = token_inputs(PROMPT_TOKENS, count) | past
        save_inputs(folder / name, [step[name] for name in names])


def smollm2_135m_f32(folder: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)

    def step(ids: Any, mask: Any, positions: Any, *past: Any) -> list[Any]:
        cache = transformers.DynamicCache()
        for layer, (key, value) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(key, value, layer)
        logits = model(ids, mask, positions, cache).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]

    past = empty_past(3)
    axes = {
        **{
            name: {0: "batch_size", 1: "sequence_length"}
            for name in ("input_ids", "position_ids", "logits")
        },
        "attention_mask": {0: "batch_size", 1: "past_sequence_length + sequence_length"},
    }
    for name in past:
        axes[name] = {0: "batch_size", 2: "past_sequence_length"}
        axes[present_name(name)] = {0: "batch_size", 2: "past_sequence_length + sequence_length"}
    inputs = {name: torch.tensor(value) for name, value in (token_inputs(3, 4) | past).items()}
    outputs = ["logits", *map(present_name, past)]
    options = {"dynamo": False, "opset_version": 14, "dynamic_axes": axes}
    export(folder, Call(model, step), inputs, outputs, **options)
    save_steps(folder)


def smollm2_135m_int4_dynq(folder: Path, source: Path) -> None:
    # Level 4 lets a runtime multiply in int8.
    job = MatMulNBitsQuantizer(
        str(source / "model.onnx"), block_size=32, is_symmetric=True, accuracy_level=4
    )
    job.process()
    job.model.save_model_to_file(str(folder / "model.onnx"))
    save_steps(folder)


def smollm2_135m_genai_int4_dynq(folder: Path) -> None:
    """From ONNX Runtime's model builder, which writes its contrib operators."""
    source = snapshot_download(SMOLLM2, allow_patterns=["*.json", "model.safetensors"])
    with tempfile.TemporaryDirectory() as scratch:
        options = ["-i", source, "-o", str(folder), "-p", "int4", "-e", "cpu", "-c", scratch]
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        subprocess.run([*builder, *options, "--extra_options", "hf_token=false"], check=True)
    save_steps(folder)
