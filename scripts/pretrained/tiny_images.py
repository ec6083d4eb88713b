"""Makes a tiny model of each image family, with random weights and the settings that real ones vary in."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import plain_torchvision  # noqa: F401
import timm
import torch
import transformers
from answers import randomize
from safetensors.torch import save_file

LABELS = ["cat", "dog", "fish"]
NAMED = {"id2label": dict(enumerate(LABELS)), "label2id": {name: i for i, name in enumerate(LABELS)}}


def enliven(model: torch.nn.Module) -> None:
    """Draw the weights and the statistics so that the signal neither dies nor grows."""
    randomize(model)
    generator = torch.Generator().manual_seed(1)
    with torch.no_grad():
        for module in model.modules():
            if isinstance(module, torch.nn.Conv2d):
                module.weight.mul_(3 / module.weight[0].numel() ** 0.5)
        for name, statistic in model.named_buffers():
            if "running" in name:
                statistic.copy_(torch.rand(statistic.shape, generator=generator) * 0.6 + (0.7 if "var" in name else -0.3))


def save(folder: Path, family: str, head: str, processor: dict[str, Any], dtype: Any = torch.float16, **settings: Any) -> None:
    model = getattr(transformers, family + head)(getattr(transformers, family + "Config")(**settings))
    enliven(model)
    shutil.rmtree(folder, ignore_errors=True)
    model.to(dtype).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(processor) + "\n")


def save_timm(folder: Path, name: str, preprocessing: dict[str, Any], classes: int = 3, **arguments: Any) -> None:
    model = timm.create_model(name, num_classes=classes, **arguments)
    enliven(model)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    save_file(model.half().state_dict(), folder / "model.safetensors")
    config = {"architecture": name, "num_classes": classes, "model_args": arguments, "pretrained_cfg": preprocessing}
    (folder / "config.json").write_text(json.dumps(config | ({"label_names": LABELS} if classes else {})) + "\n")


def timm_in_transformers(folder: Path) -> None:
    preprocessing = {"input_size": [3, 33, 33], "crop_mode": "border", "crop_pct": 1.0, "interpolation": "bilinear"}
    save_timm(folder, "ecaresnet26t", preprocessing, layers=[1, 1, 1, 1], channels=[2, 2, 4, 32], base_width=32, stem_width=4)
    model = transformers.AutoModelForImageClassification.from_pretrained(folder, dtype=torch.float16)
    model.save_pretrained(folder.with_name("saved"))
    shutil.rmtree(folder)
    folder.with_name("saved").rename(folder)


TRANSFORMER = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3}
NARROW: dict[str, Any] = {"layers": [1, 2, 1, 1], "channels": [4, 4, 8, 8]}

TINY: dict[str, Callable[[Path], None]] = {
    "resnet-classifier": lambda f: save(
        f, "ResNet", "ForImageClassification",
        {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 35, "crop_pct": 0.875, "image_mean": [0.5, 0.4, 0.3]},
        embedding_size=4, hidden_sizes=[8, 16], depths=[1, 2], downsample_in_bottleneck=True, **NAMED,
    ),
    "resnet-grey": lambda f: save(
        f, "ResNet", "Model",
        {"image_processor_type": "ViTImageProcessor", "size": {"height": 20, "width": 27}, "image_mean": 0.4, "image_std": [0.3]},
        num_channels=1, embedding_size=4, hidden_sizes=[4, 6], depths=[1, 1], layer_type="basic", hidden_act="silu",
        downsample_in_first_stage=True,
    ),
    "timm-resnet": lambda f: save_timm(f, "resnet18", {"input_size": [3, 40, 40], "crop_pct": 0.95}, **NARROW),
    "timm-seresnext": lambda f: save_timm(
        f, "seresnext26d_32x4d", {"input_size": [3, 37, 45]}, 0, **NARROW, cardinality=2, base_width=32, stem_width=4, global_pool="max"
    ),
    "timm-resnetrs": lambda f: save_timm(
        f, "resnetrs50", {"input_size": [3, 32, 32], "crop_mode": "squash"}, **NARROW, stem_width=4, drop_path_rate=0.1
    ),
    "timm-in-transformers": timm_in_transformers,
    "vit-classifier": lambda f: save(
        f, "ViT", "ForImageClassification", {"size": 24}, torch.float32,
        **TRANSFORMER, intermediate_size=20, image_size=24, patch_size=8, **NAMED,
    ),
    "vit-features": lambda f: save(
        f, "ViT", "Model",
        {"image_processor_type": "DeiTImageProcessor", "size": [15, 30], "crop_size": {"height": 18, "width": 25}, "resample": 1},
        torch.bfloat16, **TRANSFORMER, intermediate_size=20, image_size=[18, 25], patch_size=6, qkv_bias=False,
    ),
    "dinov2-features": lambda f: save(
        f, "Dinov2", "Model", {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 24}, "crop_size": 21},
        **TRANSFORMER, mlp_ratio=2, image_size=49, patch_size=7,
    ),
    "dinov2-registers": lambda f: save(
        f, "Dinov2WithRegisters", "ForImageClassification",
        {"image_processor_type": "BitImageProcessor", "size": 30, "crop_size": {"height": 14, "width": 28}, "do_normalize": False},
        **TRANSFORMER, use_swiglu_ffn=True, num_register_tokens=2, image_size=21, patch_size=7, drop_path_rate=0.1, **NAMED,
    ),
}  # fmt: skip
