# SPDX-License-Identifier: MIT
"""Classifiers and detectors."""

import shutil
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from exporters import Call, export
from onnxruntime import quantization
from PIL import Image
from torchvision import transforms
from ultralytics.nn.modules import C2f
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import ASSETS

PHOTOS = sorted(ASSETS.glob("*.jpg"))
normalize = transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)


def crops(count: int, height: int, width: int) -> Any:
    """Seeded parts of photographs, from 0 to 1."""
    torch.manual_seed(0)
    crop = transforms.RandomResizedCrop((height, width), scale=(0.3, 1))
    images = [crop(Image.open(PHOTOS[index % len(PHOTOS)])) for index in range(count)]
    return torch.stack([transforms.functional.to_tensor(image) for image in images])


def resnet50_f32(folder: Path) -> None:
    model = timm.create_model("resnet50.a1_in1k", pretrained=True)
    inputs = {"image": normalize(crops(1, 224, 224))}
    axes = {"image": {0: "batch_size"}, "logits": {0: "batch_size"}}
    export(folder, model, inputs, ["logits"], dynamo=False, opset_version=13, dynamic_axes=axes)


class Calibration:
    def __init__(self) -> None:
        self.images = iter(normalize(crops(16, 224, 224)).split(1))

    def get_next(self) -> dict[str, Any] | None:
        return next(({"image": image.numpy()} for image in self.images), None)


def resnet50_qdq_i8(folder: Path, source: Path) -> None:
    shutil.copytree(source, folder, dirs_exist_ok=True)
    model = folder / "model.onnx"
    quantization.quant_pre_process(source / "model.onnx", model)
    quantization.quantize_static(model, model, Calibration(), per_channel=True)


def yolo11n_f32(folder: Path) -> None:
    """The weights are seeded. Batch norms that have seen images keep every layer in range."""
    images = crops(4, 640, 640)
    model = DetectionModel("yolo11n.yaml", verbose=False)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        model.train()(images)
    model.eval().fuse(verbose=False)
    head = model.model[-1]
    head.export, head.format = True, "onnx"
    for module in model.modules():
        if isinstance(module, C2f):
            module.forward = module.forward_split
    model(images[:1])
    export(folder, model, {"images": images[:1]}, ["output0"], dynamo=False, opset_version=17)


def detr_f32(folder: Path) -> None:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    inputs = {"pixel_values": normalize(crops(1, 480, 640))}
    call = Call(model, lambda pixels: model(pixels).to_tuple()[:2])
    export(folder, call, inputs, ["logits", "pred_boxes"], dynamo=True)
