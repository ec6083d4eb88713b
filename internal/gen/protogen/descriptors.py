"""Prints a FileDescriptorSet of the named .proto files and all that they import.

The wheels ship no .proto files, but each _pb2.py holds its descriptor as one
bytes literal. Reading that literal avoids importing TensorFlow.

Paths and packages get a prefix. Without it, a program that also links another
copy of these messages would panic at start-up. The bytes on the wire are the same.
"""

import ast
import sys
import sysconfig
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2

PREFIX = "tfgopher"
SITE = Path(sysconfig.get_path("purelib"))


def is_well_known(path: str) -> bool:
    return path.startswith("google/protobuf/")


def read_descriptor(path: str) -> Any:
    module = path.removesuffix(".proto") + "_pb2.py"
    if path.startswith("xla/"):
        module = "tensorflow/compiler/" + module
    elif path.startswith("tsl/"):
        module = "tensorflow/" + module
    for node in ast.walk(ast.parse((SITE / module).read_text())):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("AddSerializedFile"):
            return descriptor_pb2.FileDescriptorProto.FromString(ast.literal_eval(node.args[0]))
    raise SystemExit(f"{module} holds no descriptor")


def rename_types(message: Any) -> None:
    for field in message.field:
        if field.type_name and not field.type_name.startswith(".google.protobuf."):
            field.type_name = f".{PREFIX}{field.type_name}"
    for nested in message.nested_type:
        rename_types(nested)


def rename(file: Any) -> None:
    file.name = f"{PREFIX}/{file.name}"
    file.package = f"{PREFIX}.{file.package}"
    file.dependency[:] = [path if is_well_known(path) else f"{PREFIX}/{path}" for path in file.dependency]
    file.ClearField("options")
    file.ClearField("service")
    for message in file.message_type:
        rename_types(message)


def collect(path: str, files: dict[str, Any]) -> None:
    """Adds a file after its imports."""
    if path in files:
        return
    file = read_descriptor(path)
    for dependency in file.dependency:
        collect(dependency, files)
    if not is_well_known(path):
        rename(file)
    files[path] = file


def main() -> None:
    files: dict[str, Any] = {}
    for path in sys.argv[1:]:
        collect(path, files)
    sys.stdout.buffer.write(descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString())


if __name__ == "__main__":
    main()
