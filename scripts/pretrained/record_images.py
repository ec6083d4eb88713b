"""Records what transformers and timm answer for some images."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import answers
import numpy as np
import plain_torchvision  # noqa: F401
import timm
import torch
import transformers
from answers import Answers, gradients, numbers
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from tiny_images import TINY
from transformers.core_model_loading import revert_weight_conversion

PUBLISHED = [
    "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k",
    "microsoft/resnet-50",
    "google/vit-base-patch16-224",
    "facebook/dinov2-small",
]
IMAGES = answers.ROOT / "keras/pretrained/testdata/images"
LABELS = answers.ROOT / "keras/pretrained/imagenet_labels.txt"


def draw(height: int, width: int, mode: str) -> Image.Image:
    """Return waves with some noise on them."""
    random = np.random.default_rng(height)
    places = np.moveaxis(np.mgrid[:height, :width], 0, -1)
    waves = np.sin(places @ random.normal(0, 0.2, (2, 4))) * 100 + random.uniform(100, 155, (height, width, 4))
    return Image.fromarray(waves.astype("uint8")).convert(mode)


def make_images() -> None:
    IMAGES.mkdir(parents=True, exist_ok=True)
    on_its_side = Image.Exif()
    on_its_side[0x0112] = 6
    draw(61, 83, "RGB").save(IMAGES / "wide.jpg")
    draw(50, 101, "RGB").save(IMAGES / "turned.jpg", exif=on_its_side)
    draw(47, 31, "L").save(IMAGES / "grey.png")
    draw(9, 14, "RGBA").save(IMAGES / "small.png")


def from_timm(source: str) -> tuple[Any, Callable[[Any], Any], Callable[[Any], Any], list[str]]:
    model = timm.create_model(("local-dir:" if os.path.isdir(source) else "hf-hub:") + source, pretrained=True)
    labels = list(transformers.AutoConfig.from_pretrained(source).id2label.values()) if model.num_classes else []
    return model, timm.data.create_transform(**timm.data.resolve_model_data_config(model)), model, labels


def from_transformers(source: str, classifies: bool) -> tuple[Any, Callable[[Any], Any], Callable[[Any], Any], list[str]]:
    kind = transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    model, report = kind.from_pretrained(source, dtype=torch.float32, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    processor = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")
    mode = "L" if getattr(model.config, "num_channels", 3) == 1 else "RGB"

    def run(pixels: Any) -> Any:
        outputs = model(pixels)
        if classifies:
            return outputs.logits
        return outputs.pooler_output.flatten(1) if model.config.model_type == "resnet" else outputs.last_hidden_state[:, 0]

    def preprocess(image: Any) -> Any:
        return processor(image.convert(mode), return_tensors="pt").pixel_values[0]

    return model, preprocess, run, list(model.config.id2label.values()) if classifies else []


def as_stored(model: Any) -> Iterator[tuple[str, Any]]:
    """Once there are gradients, yield them under the names that files have, which are not those of the modules."""
    found = {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}
    if isinstance(model, transformers.PreTrainedModel):
        found = revert_weight_conversion(model, found)
    for name, gradient in found.items():
        yield name.removeprefix("timm_model."), SimpleNamespace(grad=gradient)


def record(source: str) -> Answers:
    with open(f"{source}/config.json" if os.path.isdir(source) else hf_hub_download(source, "config.json")) as file:
        config = json.load(file)
    if "model_type" in config:
        classifies = "Classification" in config.get("architectures", ["Classification"])[0]
        model, preprocess, run, labels = from_transformers(source, classifies)
    else:
        model, preprocess, run, labels = from_timm(source)
    files = sorted(IMAGES.iterdir())
    images = [ImageOps.exif_transpose(Image.open(file)).convert("RGB") for file in files]
    pixels = torch.stack([preprocess(image) for image in images])
    model.eval()
    with torch.no_grad():
        outputs = run(pixels)
    # Of a real ResNet's millions of ReLUs, rounding opens a few and closes others, so that in float32
    # PyTorch's gradients are 1e-3 from its own in float64. In float64 there is one answer.
    float64 = not os.path.isdir(source) and "resnet" in source
    dtype = torch.float64 if float64 else torch.float32
    model.to(dtype)
    return {
        "images": [file.name for file in files],
        "labels": labels,
        "pixels": numbers(pixels.permute(0, 2, 3, 1).flatten()[:: pixels.numel() // 200 | 1]),
        "outputs": numbers(outputs),
        "float64": float64,
        "gradients": gradients(as_stored(model), run(pixels[-2:].to(dtype))),
    }


if __name__ == "__main__":
    if len(sys.argv) == 1:
        make_images()
        imagenet = timm.data.ImageNetInfo()
        LABELS.write_text("".join(imagenet.index_to_description(i) + "\n" for i in range(imagenet.num_classes())))
    answers.main("images", TINY, PUBLISHED, record)
