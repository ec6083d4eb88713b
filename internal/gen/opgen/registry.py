"""Prints the names in tf.raw_ops on one line, then the library's serialized OpList.

It calls the C library directly, which is much quicker than importing TensorFlow.
"""

import ctypes
import re
import sys
import sysconfig
from pathlib import Path

PACKAGE = Path(sysconfig.get_path("purelib")) / "tensorflow"


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


def main() -> None:
    names = re.findall(r"import (\w+) #", (PACKAGE / "_api/v2/raw_ops/__init__.py").read_text())
    library = ctypes.CDLL(str(min(PACKAGE.glob("libtensorflow_cc.*"))))
    library.TF_GetAllOpList.restype = ctypes.POINTER(Buffer)
    ops = library.TF_GetAllOpList().contents
    sys.stdout.buffer.write(" ".join(names).encode() + b"\n" + ctypes.string_at(ops.data, ops.length))


if __name__ == "__main__":
    main()
