"""Adapts preprocessing layers, and saves and loads a model that is made of them."""

import contextlib
import io
import json

import keras
import numpy as np
import tensorflow as tf
import tf_keras


def quietly(layer, data):
    if isinstance(layer, tf_keras.layers.Layer):
        layer.compile(run_eagerly=True)
    with contextlib.redirect_stdout(io.StringIO()):
        layer.adapt(data)
    return layer


def adapt(config, data, batch_size):
    layer = keras.layers.deserialize(json.loads(config))
    data = tf.constant(data)
    quietly(layer, tf.data.Dataset.from_tensor_slices(data).batch(batch_size) if batch_size else data)
    return {"Output": layer(data), "Boundaries": np.array(getattr(layer, "bin_boundaries", [0]), "float64")}


def save_model(path, texts, unseen, version):
    k = keras if version == 3 else tf_keras
    layers, random = k.layers, np.random.default_rng(1)
    texts = tf.constant(texts)
    text, number = k.Input((1,), dtype="string", name="x0"), k.Input((2,), name="x1")
    code, image = k.Input((1,), dtype="int64", name="x2"), k.Input((6, 5, 3), name="x3")
    numbers, codes = random.normal(3, 2, (50, 2)).astype("float32"), random.integers(5, 12, (30, 1))
    words = quietly(layers.TextVectorization(ngrams=2, output_sequence_length=6), texts)(text)
    outputs = [
        layers.Embedding(60, 2)(words),
        layers.Dense(2)(quietly(layers.TextVectorization(output_mode="tf_idf", standardize=None), texts)(text)),
        quietly(layers.StringLookup(output_mode="multi_hot", num_oov_indices=2), texts)(text),
        layers.StringLookup(vocabulary=["a", "b"], invert=True)(layers.Hashing(4)(text)),
        quietly(layers.IntegerLookup(output_mode="tf_idf"), codes)(code),
        layers.CategoryEncoding(5, "one_hot")(layers.HashedCrossing(5)((text, code))),
        quietly(layers.Normalization(), numbers)(number),
        layers.Discretization([1.0, 3.0])(number),
        layers.CenterCrop(2, 3)(layers.Resizing(4, 4, crop_to_aspect_ratio=True)(layers.RandomFlip()(image))),
    ]
    if version == 3:
        steps = [quietly(layers.IntegerLookup(), codes), layers.Embedding(9, 2), layers.Dense(2)]
        outputs += [layers.Pipeline(steps)(code), quietly(layers.Discretization(num_bins=4), numbers)(number)]
    outputs = [layers.Identity(name=f"y{i}")(y) for i, y in enumerate(outputs)]
    model = k.Model([text, number, code, image], outputs)
    model.save(path)
    inputs = [unseen.reshape(-1, 1), numbers[:3], np.array([[5], [99], [7]]), random.random((3, 6, 5, 3), "float32")]
    return {"Inputs": inputs, "Outputs": model([tf.constant(x) for x in inputs], training=False)}


def load_models(folder, inputs):
    inputs = [tf.constant(x) for x in inputs]
    exported = tf.saved_model.load(f"{folder}/export")
    served = exported.signatures["serving_default"](**{f"x{i}": x for i, x in enumerate(inputs)})
    return {
        "Keras": keras.saving.load_model(f"{folder}/go.keras")(inputs, training=False),
        "SavedModel": [served[f"y{i}"] for i in range(len(served))],
    }


def keras2_image_layers():
    layers = tf_keras.layers
    image = np.random.default_rng(1).random((2, 6, 5, 3), "float32")
    made = [
        layers.RandomCrop(2, 3),
        layers.RandomContrast(0.25),
        layers.RandomBrightness(0.1),
        layers.RandomRotation(0.1),
        layers.RandomZoom(0.1),
        layers.RandomTranslation(0.1, (0.0, 0.2)),
        layers.Resizing(3, 3, "area"),
    ]
    configs = [json.dumps(tf_keras.saving.serialize_keras_object(layer)) for layer in made]
    return {"Configs": configs, "Image": image, "Outputs": [layer(image, training=False) for layer in made]}
