"""Computes each expression of expressions.py, and writes it as a model in every way that Keras has."""

import ast
import base64
import importlib
import inspect
import json
import logging
import marshal
import math
import re
import warnings

import expressions
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from google.protobuf import json_format

warnings.simplefilter("ignore")
logging.getLogger("tensorflow").setLevel(logging.ERROR)
MODULES = {"tf": tf, "K": tf_keras.backend, "keras": tf_keras, "ops": keras.ops, "np": np, "math": math}


def make_inputs():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 2, 3, 4)).astype("float32")
    gaps = x.copy()
    gaps[0, 1], gaps[1, 0, 2] = np.nan, np.nan
    return {
        "x": x,
        "y": y,
        "gaps": gaps,
        "p": rng.uniform(0.1, 0.9, (2, 3, 4)).astype("float32"),
        "v": rng.normal(size=(2, 4)).astype("float32"),
        "seq": rng.normal(size=(2, 16)).astype("float32"),
        "free": rng.normal(size=(2, 5, 4)).astype("float32"),  # whose middle axis is not known
        "m": (x @ x.transpose(0, 2, 1) + np.eye(3)).astype("float32"),
        "img": rng.uniform(size=(2, 6, 4, 3)).astype("float32"),
        "i": rng.integers(0, 4, (2, 3)).astype("int32"),
        "j": rng.integers(1, 30, (2, 3)).astype("int32"),
        "s": np.array([[b" 1.5", b"2"], [b"3E1", b"-4 "]], object),
    }


INPUTS = make_inputs()
DISAGREEMENTS: list[str] = []


def shape_of(name):
    return (None, None, 4) if name == "free" else (None, *INPUTS[name].shape[1:])


def dtype_of(name):
    return "string" if name == "s" else INPUTS[name].dtype.name


def arrays(result):
    return [np.asarray(y) for y in tf.nest.flatten(result)]


def functional(names, layers, outputs):
    """Returns a config of Keras 2, as text."""
    settings = [{"name": name, "batch_input_shape": shape_of(name), "dtype": dtype_of(name)} for name in names]
    inputs = [{"class_name": "InputLayer", "name": each["name"], "config": each, "inbound_nodes": []} for each in settings]
    config = {"name": "model", "layers": inputs + layers, "input_layers": [[name, 0, 0] for name in names], "output_layers": outputs}
    return json.dumps({"class_name": "Functional", "config": config, "keras_version": "2.15.0"})


def as_lambda(text, names, outputs):
    scope: dict = {}
    exec(f"def f(inputs):\n {', '.join(names)} = inputs\n return {text}", scope)
    code = base64.encodebytes(marshal.dumps(scope["f"].__code__)).decode()
    if "ops." in text:
        settings = {"function": {"class_name": "__lambda__", "config": {"code": code, "defaults": None, "closure": None}}}
    else:
        settings = {"function": [code, None, None], "function_type": "lambda"}
    layer = {"class_name": "Lambda", "name": "f", "config": settings | {"name": "f"}, "inbound_nodes": [[[name, 0, 0, {}] for name in names]]}
    return functional(names, [layer], [["f", 0, k] for k in range(outputs)])


def compare(model, names, want):
    inputs = [tf.constant(INPUTS[name]) for name in names]
    for got, wanted in zip(arrays(model(inputs if len(inputs) > 1 else inputs[0])), want, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), f"got {got.dtype} {got.shape}"
        assert (got == wanted).all() or np.allclose(got, wanted, 1e-4, 1e-4, equal_nan=True), "other numbers"


def between_layers(k, function, names, want):
    """Returns None where Keras itself cannot record the call, or load it again."""
    try:
        inputs = [k.Input(shape_of(name)[1:], dtype=dtype_of(name), name=name) for name in names]
        model = k.Model(inputs, tf.nest.flatten(function(*inputs)))
        text = model.to_json()
    except Exception:
        return None
    if k is keras:  # some of its classes do not compute what their functions do
        try:
            compare(model, names, want)
        except Exception as error:
            DISAGREEMENTS.append(f"{[type(operation).__name__ for operation in model.operations]}: {error}"[:500])
    return None if re.search(r'"function": "(einsum|__operators__.eq|__operators__.ne)"', text) else text  # Keras 2 loses their operands


def as_nodes(function, names):
    """Does what TensorFlow 2.0 to 2.3 did: it makes a layer of each op. Returns None if one depends on no input."""
    with tf.Graph().as_default():
        inputs = [tf.compat.v1.placeholder(dtype_of(name), shape_of(name), name) for name in names]
        outputs = tf.nest.flatten(function(*inputs))
    layers, done = [], set(names)

    def refer(tensor):
        op = tensor.op
        if op.name not in done:
            done.add(op.name)
            constants = {k: tf.get_static_value(x) for k, x in enumerate(op.inputs) if x.op.type == "Const"}
            constants = {k: value.decode() if isinstance(value, bytes) else np.asarray(value).tolist() for k, value in constants.items()}
            fed = [refer(x) + [{}] for k, x in enumerate(op.inputs) if k not in constants]
            if not fed or op.op_def.is_stateful or "If" in op.type or "Ragged" in op.type:
                raise LookupError
            settings = {"name": op.name, "node_def": json_format.MessageToDict(op.node_def), "constants": constants}
            layers.append({"class_name": "TensorFlowOpLayer", "name": op.name, "config": settings, "inbound_nodes": [fed]})
        return [op.name, 0, tensor.value_index]

    try:
        return functional(names, layers, [refer(y) for y in outputs])
    except (LookupError, AttributeError, TypeError):
        return None


def record(full):
    calls = []
    for number, line in enumerate(expressions.ALL):
        text, _, remark = line.partition("  # ")
        names = sorted({node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)} & set(INPUTS))
        function = eval(f"lambda {', '.join(names)}: ({text})", dict(MODULES))
        try:
            want = arrays(function(*[tf.constant(INPUTS[name]) for name in names]))
        except Exception as error:
            DISAGREEMENTS.append(f"{line}: {error}"[:500])
            continue
        models = {"Lambda": as_lambda(text, names, len(want))}
        if "Lambda" in remark or not full and number % 3:
            pass
        elif "ops." in text:
            models["keras.ops"] = between_layers(keras, function, names, want)
        else:
            models["TFOpLambda"] = between_layers(tf_keras, function, names, want)
            models["TensorFlowOpLayer"] = as_nodes(function, names)
        functions = [re.sub(r"^K\.", "keras.backend.", re.sub(r"^ops\.", "keras.ops.", name)) for name in re.findall(r"([\w.]+)\(", text)]
        functions += [f"tf.RaggedTensor.{name}" for name in re.findall(r"\)\.(\w+)", text)]
        models = {form: model for form, model in models.items() if model}
        calls.append({"Text": text, "Functions": functions, "Unsaved": "unsaved" in remark, "Inputs": names, "Want": want, "Models": models})
    return {"Inputs": INPUTS, "Calls": calls, "Disagreements": DISAGREEMENTS}


def reopen(calls):
    """Returns what is wrong with the models that Go has saved."""
    failures = []
    for call in calls:
        try:
            model = keras.saving.deserialize_keras_object(json.loads(call["Models"]["saved"]))
            compare(model, call["Inputs"], call["Want"])
        except Exception as error:
            failures.append(call["Text"] + ": " + " ".join(str(error).split())[-300:])
    return failures


def find(key):
    """Returns the function that Go knows by a key, in the newest module that has it."""
    if key.startswith("keras.ops."):
        module = keras.ops.image if ".image." in key else keras.ops
        wanted = key.rpartition(".")[2]
        return next((getattr(module, name) for name in dir(module) if name.replace("_", "") == wanted), None)
    first, *parts = key.split(".")
    for module in (tf, tf.math, tf.compat.v1) if first == "tf" else (keras,) if parts[0] == "random" else (keras if parts[0] == "activations" else tf_keras,):
        for part in parts:
            module = getattr(module, part, None)
        if module:
            return module
    raise LookupError(key)


def compare_signatures(signatures):
    """Our parameters must begin as Python's do. Those at the end that only one has are names, or come from other versions."""
    differences = []
    for key, ours in signatures.items():
        function = find(key)
        theirs = inspect.signature(function).parameters.values() if inspect.isfunction(function) else []  # a key may be the name of a class alone
        for our, their in zip(ours, theirs, strict=False):
            default = their.default
            default = default.name if isinstance(default, tf.DType) else default.__name__ if callable(default) and default is not their.empty else default
            default = list(default) if isinstance(default, tuple) else default
            if their.name == "name" != our["Name"] and our["Optional"] or (key, their.name) in KNOWN_DIFFERENCES:
                break
            if their.kind is their.VAR_KEYWORD:
                break
            if our["Name"].lstrip("*") != their.name or default is not their.empty and (not our["Optional"] or our["Default"] != default):
                differences.append(f"{key}: we have {our}, and Python has {their}")
    return differences


# A default that the notation has no words for, and the parameters after which only keywords are usual.
KNOWN_DIFFERENCES = {("keras.backend.spatial_2d_padding", "padding")}


def classes():
    modules = [importlib.import_module(f"keras.src.ops.{name}") for name in "core einops image linalg math nn numpy".split()]
    found = {name: value for module in modules for name, value in vars(module).items() if inspect.isclass(value) and value.__module__ == module.__name__}
    bases = ("ElementwiseUnaryOperation", "ElementwiseBinaryOperation", "SegmentReduction")
    return sorted(name for name, value in found.items() if issubclass(value, keras.Operation) and name not in bases)
