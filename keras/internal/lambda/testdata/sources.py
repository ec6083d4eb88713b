"""Runs and marshals the sources of Lambda layers."""

import base64
import marshal

import numpy as np
import tensorflow as tf
import tf_keras


def define(source):
    scope = {"tf": tf, "K": tf_keras.backend, "np": np}
    exec(source if source.startswith("def") else "f = " + source, scope)
    return scope["f"]


def run(sources, pair):
    functions = [define(source) for source in sources]
    tensors = [tf.constant(x) for x in pair]
    return [tf.nest.flatten(f(tensors if f.__code__.co_varnames[0] == "pair" else tensors[0])) for f in functions]


def dump(sources):
    return {source: base64.b64encode(marshal.dumps(define(source).__code__)).decode() for source in sources}
