"""h5py's side of the tests: `make DIR`, `dump FILE...` and `seed FILE`."""

import json
import sys

import h5py
import ml_dtypes
import numpy as np

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?"]


def fill_small(f):
    f.attrs["text"] = "héllo"
    f.attrs["fixed"] = np.array([b"ab", b"", b"a\0c"])
    f.attrs["list"] = ["a", "", "bcd"]
    f["layers/dense/vars/0"] = np.arange(6, dtype="f4").reshape(2, 3)
    f["layers/é"] = [True, False]
    f["words"] = ["x", "yz"]
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    f.create_dataset("compact", data=np.arange(4, dtype="i2"), dcpl=compact)


def make(folder):
    with h5py.File(f"{folder}/good.h5", "w") as f:
        fill_small(f)
        for code in NUMBERS:
            value = np.arange(-12, 12).reshape(2, 3, 4).astype(code)
            for name, v in {"nd": value, "0d": value[0, 0, 0], "no": value[:0]}.items():
                f[f"{code}/{name}"] = v
                f[code].attrs[name] = v
        f["bfloat16"] = np.array([1.5, -2], ml_dtypes.bfloat16)
        f["bfloat16"].attrs["dtype"] = "bfloat16"
        f["fixed"] = np.array([[b"a", b"bcd"], [b"", b"e "]])
        f["text"] = "one"
        f["many_words"] = [f"word {i}" for i in range(3000)]
        f["again"] = f["words"]
        f.attrs["config"] = "x" * 200_000
        f.attrs["nothing"] = []
        f.attrs["clé"] = b"bytes"
        f.create_group("empty")
        big = f.create_group("big")
        for i in range(2000):
            big[str(i)] = np.int16(i)

    for name, options in {
        "latest": {"libver": "latest"},
        "ordered": {"track_order": True},
    }.items():
        h5py.File(f"{folder}/{name}.h5", "w", **options).close()

    with h5py.File(f"{folder}/refused.h5", "w") as f:
        x = np.arange(4.0)
        f["fine"] = x
        f["fine"].attrs["complex"] = 1j
        f.create_dataset("chunked", data=x, chunks=(2,))
        f.create_dataset("gzip", data=x, compression="gzip")
        f.create_dataset("unwritten", (1 << 40,), "f4")
        f.create_dataset("outside", (4,), "f8", external=[("other.bin", 0, 32)])
        f["soft"] = h5py.SoftLink("/fine")
        f["links/external"] = h5py.ExternalLink("other.h5", "/")
        f["links/soft"] = h5py.SoftLink("/fine")
        f["big_endian"] = x.astype(">f4")
        f["complex"] = x * 1j
        f["type"] = np.dtype("f4")
        f.create_dataset("typed", data=x, dtype=f["type"])
        virtual = h5py.VirtualLayout((4,), "f8")
        virtual[:] = h5py.VirtualSource(f["fine"])
        f.create_virtual_dataset("virtual", virtual)
        for i in range(20):
            f[f"dense/é{i}"] = i
        loop = f.create_group("loop")
        loop["back"] = loop
        f.create_group("deep" + "/d" * 70)
        group = f.create_group("diamonds")
        for _ in range(40):
            group["b"] = group.create_group("a")
            group = group["a"]


def describe(value, dtype):
    value = np.asarray(value)
    text = h5py.check_string_dtype(dtype)
    if text is None:
        name, data = dtype.name, value.tobytes().hex()
    else:
        name = "bytes" if text.length else "string"
        items = value.ravel().tolist()
        data = ",".join((s.encode() if isinstance(s, str) else s).hex() for s in items)
    return f"{name} {list(value.shape)} {data}".replace(", ", " ")


def dump(node, out):
    is_group = isinstance(node, h5py.Group)
    out[node.name] = "group" if is_group else describe(node[()], node.dtype)
    for name, value in node.attrs.items():
        out[f"{node.name}@{name}"] = describe(value, node.attrs.get_id(name).dtype)
    for child in node.values() if is_group else ():
        dump(child, out)
    return out


if __name__ == "__main__":
    command, *paths = sys.argv[1:]
    if command == "make":
        make(paths[0])
    elif command == "seed":
        with h5py.File(paths[0], "w") as file:
            fill_small(file)
    else:
        json.dump([dump(h5py.File(path), {}) for path in paths], sys.stdout)
