"""Prints the versions of the benchmark's Python peers, without importing them."""

import platform
from importlib import metadata

WANTED = {"tensorflow", "tensorflow_cpu", "keras", "fastapi", "uvicorn"}

found = {d.name.replace("-", "_"): d.version for d in metadata.distributions()}
print(", ".join([f"Python {platform.python_version()}"] + [f"{n} {found[n]}" for n in sorted(WANTED & set(found))]))
