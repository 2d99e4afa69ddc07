# SPDX-License-Identifier: MIT
"""Makes a folder for each model, with model.onnx and input_K.npy.

A subfolder holds other inputs. Those named check_* are not timed.
"""

import argparse
import importlib
import shutil
from pathlib import Path

# Each is made by a function of its name, in this module. A quantised one follows its float form.
MODULES = {
    "minilm_f32": "published",
    "minilm_int8_dynq": "published",
    "piper_f32": "published",
    "resnet50_f32": "vision",
    "resnet50_qdq_i8": "vision",
    "yolo11n_f32": "vision",
    "detr_f32": "vision",
    "whisper_tiny_encoder_f32": "speech",
    "whisper_tiny_decoder_f32": "speech",
    "smollm2_135m_f32": "language",
    "smollm2_135m_int4_dynq": "language",
    "smollm2_135m_genai_int4_dynq": "language",
}
SOURCES = {"resnet50_qdq_i8": "resnet50_f32", "smollm2_135m_int4_dynq": "smollm2_135m_f32"}


def make(corpus: Path, name: str) -> Path:
    folder, partial = corpus / name, corpus / ".partial" / name
    if not folder.exists():
        sources = [make(corpus, SOURCES[name])] if name in SOURCES else []
        print(f"Making {folder}", flush=True)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        getattr(importlib.import_module(MODULES[name]), name)(partial, *sources)
        partial.rename(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/onnx/export", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("models", nargs="*", help="parts of the names of the models to make (all)")
    args = parser.parse_args()
    for part in args.models:
        if not any(part in name for name in MODULES):
            parser.error(f"no model's name has '{part}'; there are {', '.join(MODULES)}")
    for name in MODULES:
        if any(part in name for part in args.models or [""]):
            make(args.corpus, name)


if __name__ == "__main__":
    main()
