"""Differentiates small programs of raw ops, for the tests of the gradient rules."""

import inspect

import tensorflow as tf
from tensorflow.python.framework import op_def_registry, ops


def evaluate(node, leaves):
    """Returns the outputs of a program, as a flat list."""
    if "leaf" in node:
        return [leaves[node["leaf"]]]
    if "list" in node:
        return [evaluate(item, leaves)[0] for item in node["list"]]
    definition = op_def_registry.get(node["op"])
    arguments = dict(node["attrs"] or {})
    for attr in definition.attr:
        if attr.name in arguments and attr.type in ("type", "list(type)"):
            arguments[attr.name] = tf.nest.map_structure(tf.as_dtype, arguments[attr.name])
    wrapper = getattr(tf.raw_ops, node["op"])
    names = inspect.signature(wrapper).parameters  # Python renames some inputs.
    for name, arg, operand in zip(names, definition.input_arg, node["operands"], strict=False):
        values = evaluate(operand, leaves)
        arguments[name] = values if arg.number_attr or arg.type_list_attr else values[0]
    outputs = tf.nest.flatten(wrapper(**arguments))
    return [outputs[i] for i in node["outputs"]] if node["outputs"] else outputs


def inner(x, weight):
    return tf.reduce_sum(tf.cast(tf.math.real(x * weight), tf.float64))


def gradients(objective, leaves, sources):
    with tf.GradientTape() as tape:
        tape.watch([leaves[i] for i in sources])
        target = objective()
    found = tape.gradient(target, [leaves[i] for i in sources])
    return [None if g is None else tf.convert_to_tensor(g) for g in found]


def differentiate(program, leaves, sources, weights, directions, second):
    """Returns the gradients of the two objectives that harness_test.go describes."""
    leaves = [tf.constant(leaf) for leaf in leaves]

    def loss(curved):
        outputs = [y for y in evaluate(program, leaves) if y.dtype.is_floating or y.dtype.is_complex]
        return sum(inner(y + y * y if curved else y, w) for y, w in zip(outputs, weights, strict=True))

    def slope():
        found = gradients(lambda: loss(True), leaves, active)
        return sum(inner(g, directions[i]) for g, i in zip(found, active, strict=True))

    first = gradients(lambda: loss(False), leaves, sources)
    active = [i for i, g in zip(sources, first, strict=True) if g is not None]
    result = {"first": first}
    if second:
        try:
            result["second"] = gradients(slope, leaves, active)
        except (LookupError, NotImplementedError):
            pass
    return result


def registry():
    """Returns the ops for which Python has a rule, and those it marks as having no gradient."""
    table = ops._gradient_registry
    names = sorted(name for name in table.list() if hasattr(tf.raw_ops, name))
    return {
        "rules": [name for name in names if table.lookup(name) is not None],
        "none": [name for name in names if table.lookup(name) is None],
    }
