import os

import numpy as np
from PIL import Image


def write_twins(folder):
    """Writes the same pictures as PNG and as lossless WebP: one opaque, one translucent and one animated."""
    pixels = np.random.default_rng(0).integers(1, 255, (2, 5, 6, 4), "uint8")
    opaque, second = (Image.fromarray(frame[..., :3]) for frame in pixels)
    for kind in ("png", "webp"):
        os.mkdir(f"{folder}/{kind}")
        opaque.save(f"{folder}/{kind}/opaque.{kind}", lossless=True)
        Image.fromarray(pixels[0]).save(f"{folder}/{kind}/translucent.{kind}", lossless=True)
        opaque.save(f"{folder}/{kind}/animated.{kind}", lossless=True, save_all=kind == "webp", append_images=[second] * (kind == "webp"))


def write_opaque_animation(path):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    first.save(path, save_all=True, append_images=[second], lossless=True)
