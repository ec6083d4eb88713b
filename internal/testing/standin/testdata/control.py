"""What Keras and TensorFlow do on the stand-in, with Python's GPU wheel."""

import os

import keras
import numpy as np
import tensorflow as tf

assert tf.config.list_physical_devices("GPU"), "this Python has no GPU"

board = np.memmap(os.path.join(os.environ["STAND_IN_BOARDS"], str(os.getpid())), "int64")
LAUNCHES, READS, TRUE_FLAGS = 0, 2, 6


def load(path):
    board[TRUE_FLAGS] = 300
    model = keras.saving.load_model(path)
    for layer in model._flatten_layers():
        if isinstance(layer, (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)):
            layer.supports_masking = True  # as in every Keras before 3.16
    return model


def alone(tensors):
    return tensors[0] if len(tensors) == 1 else tensors or None


def refusal(path, stage, x, y):
    """Returns why Keras cannot take a model through a stage under XLA, or nothing if it can."""
    with tf.device("CPU"):  # Building some of those that it declines needs values from kernels.
        model = load(path)
    model.jit_compile = True
    if not model.jit_compile:
        return "it declines to use XLA"
    model = load(path)
    model.jit_compile = True
    x, y = [tf.constant(t) for t in x], [tf.constant(t) for t in y or []]
    targets, weights = y[: len(model.outputs)], y[len(model.outputs) :]
    try:
        if stage == "predict":
            model.predict(alone(x), verbose=0)
        else:
            getattr(model, stage)(alone(x), alone(targets), sample_weight=alone(weights), verbose=0)
    except Exception as error:
        return str(error)[-300:]
    return ""


def signature_refusal(path, key, inputs):
    """Returns why TensorFlow cannot run a signature of a SavedModel, or nothing if it can."""
    board[TRUE_FLAGS] = 300
    model = tf.saved_model.load(path)
    try:
        model.signatures[key](**{name: tf.constant(x) for name, x in inputs.items()})
    except tf.errors.OpError as error:
        return error.message[-300:]
    return ""


def determinant_refusal():
    """Returns why XLA cannot compile a determinant, or nothing if it can."""
    try:
        tf.function(tf.linalg.det, jit_compile=True)(tf.constant(np.eye(3)))
    except tf.errors.OpError as error:
        return error.message
    return ""


def counts(path, x, y, batch_size):
    """Counts for one batch, as the difference between a pass over two and over one."""
    model = load(path)
    model.jit_compile = False

    def of_one_batch(run):
        totals = []
        for rows in (batch_size, batch_size, 2 * batch_size):  # The first pass traces and tunes.
            board[:TRUE_FLAGS] = 0
            run(rows)
            totals.append(np.array(board))
        return {"Launches": int((totals[2] - totals[1])[LAUNCHES]), "Reads": int((totals[2] - totals[1])[READS])}

    return {
        "Fit": of_one_batch(lambda rows: model.fit(x[:rows], y[:rows], batch_size, verbose=0)),
        "Predict": of_one_batch(lambda rows: model.predict(x[:rows], batch_size, verbose=0)),
    }
