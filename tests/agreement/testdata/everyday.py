"""Evaluates the Python side of the tables of everyday functions."""

import keras
import numpy as np
import tensorflow as tf


def grouped(x, kernel, groups, **options):
    """A grouped convolution that the CPU can differentiate."""
    pairs = zip(tf.split(x, groups, -1), tf.split(kernel, groups, -1), strict=True)
    return tf.concat([tf.nn.convolution(part, k, **options) for part, k in pairs], -1)


def spread(kernel, *dilations):
    """The kernel with zeros between its elements."""
    for axis, step in enumerate(dilations):
        size = kernel.shape[axis]
        places = tf.one_hot(tf.range(size) * step, (size - 1) * step + 1)
        kernel = tf.experimental.numpy.moveaxis(tf.tensordot(kernel, places, [[axis], [0]]), -1, axis)
    return kernel


def weighted_sum(outputs):
    floats = [y for y in outputs if y.dtype.is_floating]
    return sum(tf.reduce_sum(tf.cast(tf.reshape(y, [-1]), tf.float64) * np.cos(np.arange(y.shape.num_elements()))) for y in floats)


def evaluate(expression, inputs, gradient):
    inputs = [tf.constant(x) for x in inputs or []]
    sources = [x for x in inputs if x.dtype.is_floating]
    names = {"tf": tf, "np": np, "keras": keras, "grouped": grouped, "spread": spread}
    with tf.GradientTape() as tape:
        tape.watch(sources)
        outputs = eval(expression, names | dict(zip("abcdef", inputs, strict=False)))
        outputs = [tf.convert_to_tensor(y) for y in tf.nest.flatten(outputs)]
        target = weighted_sum(outputs) if gradient else None
    if not tf.is_tensor(target) or not sources:
        return outputs
    gradients = tape.gradient(target, sources, unconnected_gradients="zero")
    return outputs + [tf.convert_to_tensor(g) for g in gradients]
