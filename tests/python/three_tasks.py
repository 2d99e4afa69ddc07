# SPDX-License-Identifier: MIT
"""Classifies a photo, embeds sentences and generates text: three_tasks.py MODELS [BACKEND]

With a back end, all of the work must stay on it.
"""

import sys
from pathlib import Path

import npu
import numpy as np
from PIL import Image

models = Path(sys.argv[1])
options = {"backends": sys.argv[2], "strict": True} if sys.argv[2:] else {}


def report(result, steps):
    print(result, "on", *{step.backend for step in steps}, flush=True)


model = npu.load(models / "mobilenet.tflite", **options)
scores = model([np.asarray(Image.open(models / "parrot.ppm"))])
label = (models / "labels.txt").read_text().splitlines()[scores.argmax()]
report(label, model.placement())
assert "macaw" in label

model, tokenizer = (
    npu.load(models / "minilm.onnx", **options),
    npu.Tokenizer(models / "minilm.json"),
)
vectors = []
for sentence in (
    "A cat sleeps.",
    "The kitten is having a nap on the sofa.",
    "Taxes rose again today",
):
    ids = np.array([tokenizer.encode(sentence)])
    states = model(input_ids=ids, attention_mask=ids > -1, token_type_ids=0 * ids)
    assert states.shape == (*ids.shape, 384)
    vectors.append(states[0].mean(0) / np.linalg.norm(states[0].mean(0)))
near, far = vectors[0] @ vectors[1], vectors[0] @ vectors[2]
report(f"similarities {near:.3f} and {far:.3f}", model.placement())
assert near > 0.5 > 0.2 > far

model = npu.load(models / "smollm2/model.tflite", **options)
text = "".join(model.generate("One, two, three, four,", max_tokens=4))
report(repr(text), model.conversation().placement()["decode"])
assert text == " five, six,"
