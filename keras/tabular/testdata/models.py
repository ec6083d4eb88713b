"""Opens tabular models as a user of Python would, and builds one that has seen no data."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


def answer(file: str, inputs: dict[str, Any], export: str, cells: dict[str, Any]) -> dict[str, Any]:
    model = keras.saving.load_model(file)
    tensors = {name: tf.constant(x) for name, x in inputs.items()}
    served = tf.saved_model.load(export).signatures["serving_default"](**{name: tf.constant(x) for name, x in cells.items()})
    return {"keras": np.asarray(model(tensors)), **served}


def save_unadapted(file: str) -> None:
    keras.utils.set_random_seed(1)
    size = keras.Input((1,), name="size")
    colour = keras.Input((1,), name="colour", dtype="string")
    remark = keras.Input((1,), name="remark", dtype="string")
    scaled = keras.Sequential([keras.Input((1,)), keras.layers.Normalization(name="scale")])(size)
    codes = keras.layers.StringLookup(name="colours")(colour)
    words = keras.layers.TextVectorization(max_tokens=8, output_mode="multi_hot", pad_to_max_tokens=True, name="words")(remark)
    embedded = keras.layers.Flatten()(keras.layers.Embedding(8, 2)(codes))
    joined = keras.layers.Concatenate()([scaled, embedded, keras.layers.Flatten()(keras.ops.cast(words, "float32"))])
    model = keras.Model([size, colour, remark], keras.layers.Dense(1)(joined))
    model.compile(keras.optimizers.Adam(0.1), "mse")
    model.save(file)
