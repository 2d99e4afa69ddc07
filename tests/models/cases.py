# SPDX-License-Identifier: MIT
"""What to run. A case's arguments() are for `npu run`, and may put files in the folder."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared/models"
CASES = ROOT.parent / "shared/cases"
TRANSFORMERS = ROOT.parent / "shared/transformers"
CONVERTED = ROOT / "build/keras"
DEMO = ROOT / "tools/demo"


@dataclass
class Recorded:
    """A model in the corpus's layout, with the reference's outputs."""

    name: str
    home: Path

    @property
    def is_dynamic_range(self):
        return self.name.endswith("_dynq")

    def files(self, kind):
        count = len(list((self.home / self.name).glob(f"{kind}_*.npy")))
        return [self.home / self.name / f"{kind}_{index}.npy" for index in range(count)]

    def arguments(self, folder):
        inputs = [f"--input={path}" for path in self.files("input")]
        return [self.home / self.name / "model.tflite", *inputs]


@dataclass
class Photo:
    """A row of the corpus's table of photos."""

    row: dict

    @property
    def name(self):
        return f"{self.row['model']}-{self.row['image']}"

    def arguments(self, folder):
        return [
            CORPUS / self.row["model"] / "model.tflite",
            *["-i", CORPUS / "images" / self.row["image"]],
            *["--labels", CORPUS / "labels" / self.row["labels"]],
        ]


class Batch(Recorded):
    """The recorded input as the first and last of three, with its mirror image between them."""

    def arguments(self, folder):
        row = np.load(self.files("input")[0])
        np.save(folder / "batch.npy", np.concatenate([row, np.flip(row), row]))
        return [self.home / self.name / "model.tflite", "-i", folder / "batch.npy"]


class HeldOutDigits:
    """The digits that the demo's model was not trained on, as one batch."""

    name = "held-out"
    data = np.load(DEMO / "held_out.npz")

    def arguments(self, folder):
        batch = (self.data["pixels"][..., np.newaxis].astype(int) - 128).astype(np.int8)
        np.save(folder / "batch.npy", batch)
        return [DEMO / "digits.tflite", "-i", folder / "batch.npy"]


def recorded_models(home=CORPUS):
    return [Recorded(path.parent.name, home) for path in sorted(home.glob("*/model.tflite"))]


def operator_cases(shapes_follow_data):
    named = ("where_dynamic_f32", "while_growing_f32")
    return [case for case in recorded_models(CASES) if (case.name in named) == shapes_follow_data]


def weight_cases():
    """Single layers, with sub-byte weights or a table of embeddings."""
    marks = ("_int4_", "_int2_", "embedding_lookup_")
    return [case for case in recorded_models(CASES) if any(mark in case.name for mark in marks)]


def encoders():
    return [case for case in recorded_models(TRANSFORMERS) if case.files("input")]


def photos():
    if not CORPUS.exists():
        return []
    with open(CORPUS / "images/EXPECTED.tsv") as table:
        return [Photo(row) for row in csv.DictReader(table, delimiter="\t")]


def for_each(cases, home=CORPUS):
    if not cases and home != CONVERTED and os.environ.get("CI") == "true":
        pytest.fail(f"CI=true, and there are no models in {home}", pytrace=False)
    missing = pytest.param(None, id="missing", marks=pytest.mark.skip(reason=f"{home} is missing"))
    params = [pytest.param(case, id=case.name) for case in cases]
    return pytest.mark.parametrize("case", params or [missing])
