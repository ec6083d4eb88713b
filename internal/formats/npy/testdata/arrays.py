"""NumPy's side of the tests: `make DIR` writes files, `check DIR` reads Go's."""

import json
import sys

import numpy as np

CODES = [
    "?",
    "i1",
    "i2",
    "i4",
    "i8",
    "u1",
    "u2",
    "u4",
    "u8",
    "f2",
    "f4",
    "f8",
    "c8",
    "c16",
    "S",
    "U",
]


def arrays():
    numbers = np.arange(-12, 12).reshape(4, 2, 3)
    for code in CODES:
        value = numbers.astype(code)
        if code == "U":
            value[0, 0] = ["é😀", "", "a\0b"]
        if code.startswith("c"):
            value *= 1 + 2j
        yield f"{value.dtype.name}-plain", value
        yield f"{value.dtype.name}-big", value.astype(value.dtype.newbyteorder(">"))
        yield f"{value.dtype.name}-fortran", np.asfortranarray(value)
        yield f"{value.dtype.name}-scalar", np.array(value[1, 1, 1])
        yield f"{value.dtype.name}-vector", value[:, 0, 0]
        yield f"{value.dtype.name}-empty", value[:, :0]


def describe(a):
    if a.dtype.kind in "SU":
        name = "bytes" if a.dtype.kind == "S" else "str"
        items = [s if name == "bytes" else s.encode() for s in a.ravel().tolist()]
        data = ",".join(s.hex() for s in items)
    else:
        name, data = a.dtype.name, a.astype(a.dtype.newbyteorder("<")).tobytes().hex()
    return f"{name} {list(a.shape)} {data}".replace(", ", " ")


command, folder = sys.argv[1:]
if command == "make":
    made = dict(arrays())
    for i, (name, value) in enumerate(made.items()):
        with open(f"{folder}/{name}.npy", "wb") as file:
            np.lib.format.write_array(file, value, (i % 3 + 1, 0))
    np.savez(f"{folder}/stored.npz", **made)
    np.savez_compressed(f"{folder}/deflated.npz", zeros=np.zeros(1 << 20), **made)
    np.save(f"{folder}/pickled.npy", np.array([{}, None]))
    np.save(f"{folder}/structured.npy", np.zeros(2, [("shape", "f4"), ("b", "i1")]))
    np.save(f"{folder}/dates.npy", np.array(["2020-01-01"], "M8[D]"))
else:
    made = np.load(f"{folder}/go.npz")
json.dump({name: describe(value) for name, value in made.items()}, sys.stdout)
