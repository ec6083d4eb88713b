"""Opens what Go exported with each of TensorFlow's consumers."""

import os
import tempfile

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.tools import saved_model_cli


def in_python(path, inputs, key="serving_default"):
    model = tf.saved_model.load(path)
    return model.signatures[key](**{name: tf.constant(value) for name, value in inputs.items()})


def saved_again(path, inputs):
    model = tf.saved_model.load(path)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(model, folder, model.signatures["serving_default"])
        return in_python(folder, inputs)


def in_keras(path, inputs):
    (x,) = inputs.values()
    return keras.layers.TFSMLayer(path)(x)


def in_command(path, inputs):
    """Does what `saved_model_cli run` does once it has parsed its flags."""
    with tempfile.TemporaryDirectory() as folder:
        saved_model_cli.run_saved_model_with_feed_dict(path, "serve", "serving_default", inputs, folder, False)
        return {
            name.removesuffix(".npy"): np.load(os.path.join(folder, name), allow_pickle=True)
            for name in os.listdir(folder)
        }


def in_lite(path, inputs):
    model = tf.lite.TFLiteConverter.from_saved_model(path).convert()
    inputs = {name: value.astype(bytes) if value.dtype == object else value for name, value in inputs.items()}
    return tf.lite.Interpreter(model_content=model).get_signature_runner("serving_default")(**inputs)


def after_step(path, inputs, output, rate):
    """Takes one gradient step on the sum of squares of an output, and returns the trainable weights."""
    model = tf.saved_model.load(path)
    with tf.GradientTape() as tape:
        outputs = model.signatures["serving_default"](**{name: tf.constant(value) for name, value in inputs.items()})
        loss = tf.reduce_sum(tf.square(outputs[output]))
    weights = list(model.trainable_variables)
    for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
        weight.assign_sub(rate * tf.convert_to_tensor(gradient))
    return weights


def restored(folder):
    dense = tf.Module()
    dense.kernel = tf.Variable([0.0, 0.0])
    step = tf.Variable(0, dtype=tf.int64)
    tf.train.Checkpoint(dense=dense, step=step).read(tf.train.latest_checkpoint(folder)).assert_consumed()
    return {"dense/kernel": dense.kernel, "step": step}
