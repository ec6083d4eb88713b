"""Reads and writes files with Python's safetensors."""

import json
import os
from typing import Any

import ml_dtypes  # noqa: F401  (It gives NumPy the type bfloat16.)
from safetensors import safe_open
from safetensors.numpy import save_file


def rewrite(folder: str) -> dict[str, Any]:
    """Reads the shards that Go wrote, and writes their tensors as one file."""
    with open(os.path.join(folder, "go.safetensors.index.json")) as file:
        index = json.load(file)
    tensors = {}
    for name, shard in index["weight_map"].items():
        with safe_open(os.path.join(folder, shard), "np") as opened:
            tensors[name] = opened.get_tensor(name)
            metadata = opened.metadata()
    assert index["metadata"]["total_size"] == sum(t.nbytes for t in tensors.values())
    save_file(tensors, os.path.join(folder, "python.safetensors"), metadata)
    return tensors
