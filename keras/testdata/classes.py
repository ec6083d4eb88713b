"""Lists Keras's public classes from its source, which spares importing TensorFlow."""

import ast
import importlib.util
import pathlib


def public_classes(module):
    root = pathlib.Path(importlib.util.find_spec("keras").origin).parent
    tree = ast.parse((root / module / "__init__.py").read_text())
    names = {alias.name for node in tree.body if isinstance(node, ast.ImportFrom) for alias in node.names}
    return sorted(name for name in names if name[0].isupper())
