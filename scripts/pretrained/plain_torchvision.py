"""Import this before timm or transformers. It lets the wheel of torchvision, which is built for CUDA, load beside a PyTorch for CPUs.

Its compiled ops are then missing, and it only needs the names of two. The image transforms are plain Python.
"""

import torch

try:
    import torchvision  # noqa: F401
except RuntimeError:
    for name in "nms", "qnms":
        torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
