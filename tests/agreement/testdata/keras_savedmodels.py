"""SavedModels that Keras 2 writes, and Keras files whose layers run a SavedModel."""

import logging

import keras
import numpy as np
import tensorflow as tf
import tf_keras as k

logging.disable(logging.WARNING)
ROWS = 4


class Shift(k.layers.Layer):
    """Has weights, a regularizer, a loss on its input, a mode, and no config."""

    def __init__(self, gain):
        super().__init__()
        self.gain, self.norm = gain, k.layers.BatchNormalization(momentum=0.5)

    def build(self, shape):
        self.shift = self.add_weight("shift", shape[-1:], initializer="ones", regularizer=k.regularizers.L2(0.3))

    def call(self, x, training=False):
        self.add_loss(0.2 * tf.reduce_mean(tf.square(x)))
        return tf.tanh(self.norm(x, training=training) * self.gain + self.shift)


class Mix(k.layers.Layer):
    def call(self, pair, scale=None, swap=False):
        a, b = pair[::-1] if swap else pair
        return {"sum": a + 2 * b, "product": a * scale}


class Tied(k.layers.Layer):
    def __init__(self, other):
        super().__init__()
        self.other = other

    def call(self, x):
        return tf.matmul(x, self.other.kernel, transpose_b=True)


class Tokens(k.layers.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = k.layers.Embedding(5, 2, trainable=False)

    def call(self, ids):
        return self.embedding(ids)

    def compute_mask(self, ids, mask=None):
        return ids > 1


class LayerNormalization(k.layers.Layer):
    """Has the name and the weights of Keras's, and computes something else."""

    def build(self, shape):
        self.gamma, self.beta = (self.add_weight(name, shape[-1:], initializer="ones") for name in ["gamma", "beta"])

    def call(self, x):
        return self.gamma * x / tf.math.reduce_std(x, -1, True) + self.beta


def dice(y, predicted):
    return tf.abs(y - predicted)


def f1_score(y, predicted):
    return y * predicted


class Subclass(k.Model):
    def __init__(self):
        super().__init__()
        self.fixed, self.shift, self.last = k.layers.Dense(3, trainable=False), Shift(2.0), k.layers.Dense(2)

    def call(self, inputs, training=False):
        return self.last(self.shift(self.fixed(inputs["a"]) + inputs["b"], training=training))


def known(rng):
    inner = k.Sequential([k.layers.Dense(2, "tanh"), k.layers.BatchNormalization()])
    stack = [k.Input((3, 2)), k.layers.TimeDistributed(k.layers.Dense(2, trainable=False)), k.layers.Flatten(), inner, k.layers.Dense(2)]
    return k.Sequential(stack), [rng.normal(size=(ROWS, 3, 2))]


def mixed(rng):
    x = k.Input((3,))
    shared = Shift(0.5)
    a = shared(k.layers.Dense(3, "tanh")(x))
    b = k.Sequential([Shift(2.0), k.layers.Dense(3, "tanh")])(shared(x * 2))
    both = Mix()([a, b], scale=x, swap=True)
    return k.Model(x, k.layers.Dense(2)(both["sum"] - both["product"])), [rng.normal(size=(ROWS, 3))]


def tied(rng):
    first = k.layers.Dense(2, "tanh")
    return k.Sequential([k.Input((3,)), first, Tied(first)]), [rng.normal(size=(ROWS, 3))]


def masked(rng):
    return k.Sequential([k.Input((4,), dtype="int32"), Tokens(), k.layers.GlobalAveragePooling1D(), k.layers.Dense(2)]), [
        np.array([[2, 0, 3, 1], [4, 4, 0, 0], [0, 2, 1, 1], [3, 2, 4, 2]], "int32")
    ]


def namesake(rng):
    return k.Sequential([k.Input((3,)), k.layers.Dense(3), LayerNormalization()]), [rng.normal(size=(ROWS, 3))]


def unread(rng):
    return k.Sequential([k.Input((3,)), k.layers.Dense(3), k.layers.Lambda(lambda x: tf.math.bessel_i0e(x))]), [rng.normal(size=(ROWS, 3))]


def adapted(rng):
    x, stack = rng.normal(size=(ROWS, 3)), [k.layers.Discretization(num_bins=4, output_mode="count"), k.layers.Normalization()]
    stack[0].adapt(x)
    stack[1].adapt(stack[0](x))
    return k.Sequential([k.Input((3,)), *stack, k.layers.Dense(2)]), [x]


def subclass(rng):
    return Subclass(), [rng.normal(size=(ROWS, 2)), rng.normal(size=(ROWS, 3))]


def text(rng):
    texts = np.array([["the cat sat"], ["a dog"], ["the dog ran off"], ["cats"]])
    x, parts = k.Input((1,), dtype="string"), []
    for layer in [k.layers.TextVectorization(output_mode="tf_idf"), k.layers.StringLookup(output_mode="multi_hot", num_oov_indices=2)]:
        layer.adapt(texts[:3])
        parts.append(layer(x))
    return k.Model(x, k.layers.Dense(2)(k.layers.Concatenate()(parts))), [texts]


def write(build, optimizer, path):
    """Takes a step, saves, and takes another. Returns the data, the predictions before and after it, and its loss."""
    k.utils.set_random_seed(1)
    rng = np.random.default_rng(0)
    model, x = globals()[build](rng)
    x = [part.astype("float32") if part.dtype == np.float64 else part for part in x]
    given = dict(zip("ab", map(tf.constant, x), strict=True)) if build == "subclass" else tf.constant(x[0])
    y = rng.normal(size=model(given).shape).astype("float32")
    family = k.optimizers.legacy if optimizer.startswith("legacy.") else k.optimizers
    model.compile(getattr(family, optimizer.removeprefix("legacy."))(0.01), "mse", run_eagerly=True)
    model.train_on_batch(given, y)
    model.save(path)
    saved, loss = model(given), model.train_on_batch(given, y)
    return {"X": x, "Y": y, "Saved": saved, "Stepped": model(given), "Loss": loss}


def write_namesakes(folder):
    """Saves files with a layer, a loss or a metric that is named as one of Keras's, and one that is under loss scaling."""
    plain, x = k.Sequential([k.Input((3,)), k.layers.Dense(3)]), tf.ones((ROWS, 3))
    for extension in ["h5", "keras"]:
        namesake(np.random.default_rng(0))[0].save(f"{folder}/layer.{extension}")
        plain.compile(k.mixed_precision.LossScaleOptimizer(k.optimizers.Adam()), "mse", run_eagerly=True)
        plain.train_on_batch(x, x)
        plain.save(f"{folder}/scaled.{extension}")
        plain.compile("sgd", dice, ["mae", f1_score], run_eagerly=True)
        plain.train_on_batch(x, x)
        plain.save(f"{folder}/loss.{extension}")


def in_keras2(path, x):
    return k.models.load_model(path)(tf.constant(x))


def write_tfsm(module, path):
    """Saves a model whose TFSMLayer has other weights than the SavedModel that it runs."""
    keras.utils.set_random_seed(1)
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(ROWS, 3)).astype("float32"), rng.normal(size=(ROWS, 2)).astype("float32")
    base = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, "tanh"), keras.layers.BatchNormalization(momentum=0.5), keras.layers.Dense(3)])
    archive = keras.export.ExportArchive()
    archive.track(base)
    for name, training in {"serve": False, "train": True}.items():
        archive.add_endpoint(name, (lambda training: lambda x: base(x, training=training))(training), [tf.TensorSpec((None, 3))])
    archive.write_out(module, verbose=False)
    first = keras.Input((3,))
    by_key = keras.layers.TFSMLayer(module, "serving_default", trainable=False)
    tuned = keras.layers.TFSMLayer(module, call_training_endpoint="train")
    model = keras.Model(first, keras.layers.Dense(2)(by_key(tuned(first))["output_0"]))
    model.compile(keras.optimizers.SGD(0.1, momentum=0.9), "mse", run_eagerly=True)
    model.train_on_batch(x, y)
    model.save(path)
    saved = model(x)
    model.train_on_batch(x, y)
    return {"X": [x], "Y": y, "Saved": saved, "Stepped": model(x)}


def in_keras3(path, x):
    return keras.saving.load_model(path, safe_mode=False)(x)
