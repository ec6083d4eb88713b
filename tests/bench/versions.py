"""Prints the versions of the benchmark's Python peers, without importing them."""

import platform
import sys
from importlib import metadata

PEERS = {"tensorflow", "tensorflow_cpu", "keras", "fastapi", "uvicorn"}
PEERS |= {"onnxruntime", "tf2onnx", "ai_edge_litert", "openvino", "tokenizers"}
WANTED = set(sys.argv[1:]) or PEERS

found = {d.name.replace("-", "_"): d.version for d in metadata.distributions()}
print(", ".join([f"Python {platform.python_version()}"] + [f"{n} {found[n]}" for n in sorted(WANTED & set(found))]))
