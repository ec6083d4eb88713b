"""Runs functions for Go tests: one JSON request and one JSON answer per line."""

import base64
import json
import math
import os
import queue
import sys
import threading
import traceback
import types
from collections.abc import Mapping
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401 (teaches NumPy the name bfloat16)
import numpy as np

scripts: dict[str, types.ModuleType] = {}


def load(path: str) -> types.ModuleType:
    if path not in scripts:
        module = types.ModuleType(os.path.basename(path).removesuffix(".py") + f"_{len(scripts)}")
        module.__file__ = path
        sys.modules[module.__name__] = module
        sys.path.append(os.path.dirname(path))
        with open(path, encoding="utf-8") as file:
            exec(compile(file.read(), path, "exec"), module.__dict__)
        scripts[path] = module
    return scripts[path]


def from_wire(value: dict[str, Any]) -> Any:
    if "$float" in value:
        return float(value["$float"])
    if "$dtype" not in value:
        return value
    if value["$dtype"] == "string":
        return np.array([base64.b64decode(s) for s in value.get("strings", [])], object).reshape(value["shape"])
    return np.frombuffer(base64.b64decode(value.get("data", "")), value["$dtype"]).reshape(value["shape"]).copy()


def array_to_wire(array: Any) -> dict[str, Any]:
    if array.dtype.kind in "OSU":
        raw = [s.encode() if isinstance(s, str) else s for s in array.ravel().tolist()]
        return {"$dtype": "string", "shape": array.shape, "strings": [base64.b64encode(s).decode() for s in raw]}
    wire = {"$dtype": array.dtype.name, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}
    if array.ndim == 0 and array.dtype.kind != "c":
        wire["scalar"] = to_wire(array.item())
    return wire


def to_wire(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.number, np.bool_, ml_dtypes.bfloat16)):
        return array_to_wire(np.asarray(value))
    if isinstance(value, bytes):
        return array_to_wire(np.array(value, object))
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if hasattr(value, "numpy"):
        return to_wire(value.numpy())
    if isinstance(value, Mapping):
        return {key: to_wire(item) for key, item in value.items()}
    return [to_wire(item) for item in value]


def answer(line: bytes) -> str:
    try:
        request = json.loads(line, object_hook=from_wire)
        os.chdir(request["dir"])
        function = getattr(load(request["script"]), request["function"])
        return json.dumps({"result": to_wire(function(**(request["args"] or {})))})
    except (Exception, SystemExit):
        return json.dumps({"traceback": traceback.format_exc()})


def read_until_parent_ends(source: BinaryIO, lines: queue.Queue[bytes]) -> None:
    for line in source:
        lines.put(line)
    os._exit(0)


def main() -> None:
    # The protocol moves to private descriptors, out of reach of print and of C++.
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lines: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=read_until_parent_ends, args=(requests, lines), daemon=True).start()
    while True:
        text = answer(lines.get())
        sys.stdout.flush()
        print(text, file=answers, flush=True)


if __name__ == "__main__":
    main()
