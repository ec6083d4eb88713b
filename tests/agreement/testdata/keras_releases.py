"""Writes small models with whichever Keras is installed, and what it answers, as one zip archive.

scripts/record-keras-releases runs it under each release. It must work in Python 3.7.
"""

import importlib
import json
import logging
import os
import sys
import tempfile
import zipfile

import numpy as np

logging.disable(logging.WARNING)
k = importlib.import_module(os.environ.get("KERAS_PACKAGE", "keras"))
layers = k.layers
VERSION = tuple(int(part) for part in os.environ["KERAS_RELEASE"].split(".")[:2])
ROWS = 4
rng = np.random.RandomState(0)


def normal(*shape):
    return rng.normal(size=(ROWS, *shape)).astype("float32")


def scramble(model):
    """Gives each weight other values than any of its shape, so that no two can be swapped unseen."""
    model.set_weights([(rng.randint(2, 14, w.shape) / 16 * (1 if w.ndim < 2 else rng.choice([-1, 1], w.shape))).astype(w.dtype) for w in model.get_weights()])
    return model


def predict(model, x):
    if VERSION < (2, 4):
        return model.predict(x).tolist()
    import tensorflow as tf

    return np.asarray(model([tf.constant(part) for part in x] if len(x) > 1 else tf.constant(x[0]), training=False)).tolist()


def step(model, x, y):
    if VERSION >= (2, 4):
        model.run_eagerly = True
    model.train_on_batch(x if len(x) > 1 else x[0], y)
    if VERSION >= (2, 4):
        model.run_eagerly = False


def record(name, model, x, save, optimizer=None, loss="mse"):
    """Saves a model in a folder of its own. With an optimizer, that is between a first and a second step."""
    os.mkdir(name)
    answers = {"X": [part.tolist() for part in x]}
    if optimizer:
        y = normal(*np.shape(predict(model, x))[1:])
        model.compile(optimizer, loss, metrics=["mae"])
        step(model, x, y)
    save(model, name + "/")
    answers["Saved"] = predict(model, x)
    # In TensorFlow 1, a step's reads of the weights and of the step count race with its writes.
    if optimizer and (VERSION >= (2, 4) or k.backend.backend() == "theano"):
        step(model, x, y)
        answers.update(Y=y.tolist(), Stepped=predict(model, x))
    with open(name + "/answers.json", "w") as file:
        json.dump(answers, file)


def archive(model, folder):
    model.save(folder + "model.keras", **({"save_format": "keras_v3"} if VERSION == (2, 12) else {}))


def legacy(model, folder):
    model.save(folder + "model.h5")


def apart(weights, **options):
    def save(model, folder):
        with open(folder + "model.json", "w") as file:
            file.write(model.to_json())
        model.save_weights(folder + weights, **options)

    return save


def repeats():
    """Every class comes twice, with weights and without, and nested."""
    image, ids = k.Input((3, 3, 1)), k.Input((3,), dtype="int32")
    x = image
    for _ in range(2):
        x = layers.LeakyReLU()(layers.BatchNormalization()(layers.Conv2D(2, 2, padding="same", use_bias=False)(x)))
    x = layers.TimeDistributed(layers.Dense(2))(layers.TimeDistributed(layers.Flatten())(x))
    embedding = layers.Embedding(5, 2)
    x = layers.Add()([x, embedding(ids) * 0.5])
    embedding.trainable = False  # Keras 2 and 3 train it differently
    x = layers.LayerNormalization(center=False, scale=False)(layers.LSTM(3, return_sequences=True)(x))
    x = layers.LayerNormalization()(layers.MultiHeadAttention(1, 2, use_bias=False)(x, x))
    x = layers.LSTM(2)(layers.Bidirectional(layers.GRU(1, return_sequences=True))(x))
    shared = layers.Dense(2, "tanh")
    for _ in range(2):
        if VERSION == (3, 2):  # which cannot write a shared layer
            shared = layers.Dense(2, "tanh")
        x = k.Sequential([k.Input((2,)), layers.Dense(2), layers.Dense(2, "tanh")])(shared(x))
    inner = k.Input((2,))
    x = k.Model(inner, layers.Dense(2)(layers.Dense(2)(inner)))(x)
    return scramble(k.Model([image, ids], layers.Dense(2)(x))), [normal(3, 3, 1), rng.randint(0, 5, (ROWS, 3)).astype("int32")]


def vocabularies():
    text, word, number = k.Input((1,), dtype="string"), k.Input((1,), dtype="string"), k.Input((1,))
    texts, words = np.array([["the cat sat"], ["a dog"], ["the dog ran off"], ["cats"]]), np.array([["b"], ["a"], ["b"], ["c"]])
    if VERSION >= (3, 0):  # whose later releases keep the axis of one
        text, texts = k.Input((), dtype="string"), texts[:, 0]
    numbers = normal(1)
    parts = []
    for layer, source, sample in [
        (layers.TextVectorization(output_mode="count"), text, texts[:2]),
        (layers.TextVectorization(output_mode="tf_idf"), text, texts[1:]),
        (layers.StringLookup(output_mode="multi_hot"), word, words[:2]),
        (layers.StringLookup(output_mode="multi_hot"), word, words[2:]),
        (layers.Normalization(), number, numbers[:2]),
        (layers.Normalization(), number, numbers),
    ]:
        layer.adapt(sample)
        parts.append(layer(source))
    x = layers.Concatenate(dtype="float32")([layers.Rescaling(1.0)(part) for part in parts])
    return k.Model([text, word, number], layers.Dense(2)(x)), [texts, words, numbers]


def chain():
    return scramble(k.Sequential([layers.Dense(3, activation="tanh", input_shape=(3,)), layers.Dense(3), layers.Dense(2)])), [normal(3)]


def hub_layers():
    import tensorflow_hub as hub

    module = scramble(k.Sequential([k.Input((3,)), layers.Dense(3, use_bias=False, kernel_regularizer="l2"), layers.BatchNormalization()]))
    module.save("module")

    def save(model, folder):
        legacy(model, folder)
        os.rename("module", folder + "module")

    x = k.Input((3,))
    tuned, by_key = hub.KerasLayer("module", trainable=True), hub.KerasLayer("module", signature="serving_default", output_key=module.output_names[0])
    model = scramble(k.Model(x, layers.Dense(2)(by_key(hub.KerasLayer("module")(tuned(x))))))
    record("hub", model, [normal(3)], save, k.optimizers.Adam(0.01))


def since_2_12():
    record("repeats", *repeats(), archive, k.optimizers.Adam(0.01))
    record("vocabularies", *vocabularies(), archive)
    record("legacy", *chain(), legacy)
    record("apart", *chain(), apart("model.weights.h5"))
    if VERSION == (2, 15):
        hub_layers()
    if VERSION == (3, 2):
        x, shared = k.Input((3,)), layers.Dense(3)
        record("refused", k.Model(x, layers.ReLU()(shared(shared(x)))), [normal(3)], archive)
    if VERSION >= (3, 5):
        record("unzipped", *chain(), lambda model, folder: model.save(folder + "model", zipped=False), k.optimizers.Adam(0.01))
    if VERSION >= (3, 10):
        record("sharded", *chain(), apart("model.weights.json", max_shard_size=40 / 2**30))


def convolutions():
    """Each class that has a kernel, at the top, in a wrapper and in a nested model."""
    x = k.Input((2, 4, 4, 2))
    inner = k.Sequential([layers.Conv2D(2, (2, 3), input_shape=(4, 4, 2)), layers.BatchNormalization(), layers.Conv2DTranspose(2, (2, 3))])
    y = layers.Bidirectional(layers.ConvLSTM2D(1, 3, padding="same", return_sequences=True))(layers.TimeDistributed(inner)(x))
    y = layers.ConvLSTM2D(2, 3, padding="same")(layers.Conv3D(2, (1, 2, 2))(layers.Concatenate(axis=1)([y, x])))
    y = layers.Conv1D(2, 3)(layers.Reshape((9, 2))(layers.Conv2D(2, 3, padding="same")(y)))
    return scramble(k.Model(x, layers.Dense(2)(layers.Flatten()(y)))), [normal(2, 4, 4, 2)]


def separable():
    first = layers.SeparableConv2D(2, (2, 3), input_shape=(4, 4, 2))
    return scramble(k.Sequential([first, layers.DepthwiseConv2D(2), layers.Flatten()])), [normal(4, 4, 2)]


def kernels():
    record("convolutions", *convolutions(), legacy)
    record("volumes", scramble(k.Sequential([layers.Conv3DTranspose(2, 2, input_shape=(2, 2, 2, 1))])), [normal(2, 2, 2, 1)], legacy)
    record("separable", *separable(), legacy)
    for name, optimizer in {"kernel_adam": k.optimizers.Adam(0.01), "kernel_sgd": k.optimizers.SGD(0.05, momentum=0.9)}.items():
        model = scramble(k.Sequential([layers.Conv1D(2, 3, input_shape=(4, 2)), layers.Flatten()]))
        record(name, model, [normal(4, 2)], legacy, optimizer)


def before_2_4():
    o, tiny = k.optimizers, 1e-12  # Keras 3 adds epsilon elsewhere
    for name, optimizer in {
        "sgd": o.SGD(0.05, decay=0.5),
        "momentum": o.SGD(0.05, momentum=0.9, decay=0.5),
        "adam": o.Adam(0.01, decay=0.5),
        "amsgrad": o.Adam(0.01, amsgrad=True),
        "adamax": o.Adamax(0.01),
        "adadelta": o.Adadelta(),
        "adagrad": o.Adagrad(0.05, epsilon=tiny),
        "rmsprop": o.RMSprop(0.01, epsilon=tiny),
    }.items():
        record(name, *chain(), legacy, optimizer)
    first = layers.LeakyReLU(0.3, input_shape=(3, 2))  # whose slope some releases write as an ndarray
    model = scramble(k.Sequential([first, layers.LSTM(2, return_sequences=True), layers.Bidirectional(layers.GRU(2, go_backwards=True))]))
    record("recurrent", model, [normal(3, 2)], legacy, o.Adam(0.01))
    record("apart", *chain(), apart("weights.h5"))
    if k.backend.backend() == "theano":
        kernels()


def main(out):
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as result:
        os.chdir(folder)
        if VERSION >= (2, 12):
            since_2_12()
        else:
            before_2_4()
        for parent, _, names in sorted(os.walk(".")):
            for name in sorted(names):
                result.write(os.path.join(parent, name))


main(os.path.abspath(sys.argv[1]))
