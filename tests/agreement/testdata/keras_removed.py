"""Models with Lambda layers, and with the layers that Keras 3 has removed."""

import json
from unittest import mock

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from keras import ops
from keras_files import BATCH, ROWS, packed, predict
from tf_keras import backend as K

columns = tf.feature_column


def lambdas(k):
    """Has a closure, defaults, arguments, a function by name, a shared Lambda, and a nested Sequential of them."""
    shift, x = 0.25, k.Input((3, 4))
    halve = k.layers.Lambda(lambda x, by=2: x / by)
    inner = k.Sequential([k.Input((3, 4)), k.layers.Dense(4), k.layers.Lambda(lambda x: x[:, ::-1] * 3 - shift), k.layers.Dense(4)])
    a, b = inner(halve(x)), halve(k.layers.Dense(4)(x))
    scaled = k.layers.Lambda(lambda pair, scale: pair[0] + pair[1] * scale, arguments={"scale": 0.17})([a, b])
    timed = k.layers.TimeDistributed(k.layers.Lambda(lambda x: x[:, :2] ** 2))(scaled)
    if k is keras:
        pooled = k.layers.Lambda(lambda x: ops.median(x, axis=1) + ops.reshape(x, (ops.shape(x)[0], -1))[:, :2], output_shape=(2,))
        pooled = pooled(k.layers.Lambda(ops.tanh)(timed))
    else:
        pooled = k.layers.Lambda(lambda x: K.sum(x, axis=1) + tf.reshape(x, (tf.shape(x)[0], -1))[:, :2], output_shape=(2,))(timed)
    return k.Model(x, [k.layers.Dense(2, name="first")(pooled), k.layers.Lambda(lambda x: -x[:, 0] + 1, name="second")(b)])


def masks(k):
    """A Lambda that returns its input leaves its mask on it, and any other does not."""
    ids = k.Input((4,), dtype="int32")
    x = k.layers.Embedding(5, 3, mask_zero=True)(ids)
    ways = [k.layers.Lambda(f)(x) for f in (lambda x: x, lambda x: x * 2, lambda x: tf.cast(x, "float32"), lambda x: tf.identity(x))]
    ways += [k.layers.Lambda(lambda pair: pair[0])([x, ways[1]]), (ops if k is keras else tf).cast(x, "float32")]
    total = k.layers.Lambda(lambda x, mask=None: tf.reduce_sum(x * tf.cast(mask, "float32")[..., None], 1), output_shape=(3,))(x)
    return k.Model(ids, k.layers.Add()([total] + [k.layers.GlobalAveragePooling1D()(y) for y in ways]))


def own_mask(k):
    ids = k.Input((4,), dtype="int32")
    x = k.layers.Lambda(lambda x: x[:, 1:] * 2, mask=lambda x, mask: mask[:, 1:])(k.layers.Embedding(5, 3, mask_zero=True)(ids))
    return k.Model(ids, k.layers.SimpleRNN(2)(x))


def with_global(k):
    x = k.Input((3,))
    h = k.layers.Lambda(lambda x: x / 2 - 1, name="read")(k.layers.Dense(2)(x))
    return k.Model(x, tf.reduce_sum(k.layers.Lambda(lambda x: x / ROWS)(h), axis=1, keepdims=True))


def images(k):
    """Has what models of images often have, and a size that only output_shape gives."""
    x = k.Input((4, 4, 3))
    h = k.layers.Conv2D(4, 1)(k.layers.Lambda(k.applications.densenet.preprocess_input)(x))
    h = k.layers.Lambda(lambda x: tf.nn.depth_to_space(tf.image.resize(x, (2, 3)), 2))(h)
    h = k.layers.Lambda(lambda x: tf.reshape(x, (tf.shape(x)[0], -1)), output_shape=lambda shape: (shape[0], shape[1] * shape[2]))(h)
    return k.Model(x, k.layers.Dense(2)(tf.ensure_shape(h, (None, 24)) if k is tf_keras else h))


def positions(k):
    """Takes sizes from a shape, between layers."""
    x = k.Input((3, 4))
    places = k.layers.Embedding(3, 4, name="places/table")(tf.range(tf.shape(x)[1]))
    h = tf.reshape(k.layers.Dense(4)(x) + places, (tf.shape(x)[0], tf.shape(x)[1] * 2, 2))
    return k.Model(x, k.layers.Dense(2)(k.layers.Flatten()(tf.matmul(h, h, transpose_b=True))))


def locally_connected(k):
    x, outputs = k.Input((5, 4, 3)), []
    for implementation, padding in (1, "valid"), (2, "same"), (3, "same"):
        for layout in "channels_last", "channels_first":
            settings = {"padding": padding, "data_format": layout, "implementation": implementation, "bias_initializer": "random_normal"}
            image = k.layers.LocallyConnected2D(2, (3, 2), (2, 1), activation="tanh", kernel_regularizer="l2", **settings)(x)
            outputs.append(k.layers.LocallyConnected1D(2, 2, **settings)(k.layers.Reshape((3, -1))(k.layers.Dense(3)(image))))
    return k.Model(x, k.layers.Concatenate()([k.layers.Flatten()(y) for y in outputs]))


def feature_columns():
    age, sizes = columns.numeric_column("age"), columns.numeric_column("sizes", (2,))
    buckets = columns.bucketized_column(sizes, [-0.5, 0.0, 0.7])
    city = columns.categorical_column_with_vocabulary_list("city", ["a", "c"])
    tags = columns.categorical_column_with_vocabulary_list("tags", ["b", "", "d"], num_oov_buckets=3)
    code = columns.categorical_column_with_vocabulary_list("code", [4, 2], default_value=1)
    rank = columns.categorical_column_with_identity("rank", 3, default_value=2)
    job, hashed_code = columns.categorical_column_with_hash_bucket("job", 7), columns.categorical_column_with_hash_bucket("code", 5, tf.int64)
    crosses = [columns.crossed_column(["job", buckets], 11), columns.crossed_column([tags, city], 9)]
    weighted = columns.weighted_categorical_column(columns.bucketized_column(age, [0.1]), "age")
    all_columns = [age, sizes, buckets] + [columns.indicator_column(c) for c in [city, tags, code, rank, *crosses]]
    all_columns += [columns.embedding_column(tags, 2), columns.embedding_column(job, 3, trainable=False), columns.embedding_column(buckets, 2, "sum")]
    return all_columns + [columns.embedding_column(hashed_code, 2, "sqrtn", max_norm=0.5), columns.embedding_column(weighted, 2, "sum")]


FEATURES = {"age": (1, "float32"), "city": (1, "string"), "code": (2, "int64"), "job": (1, "string"), "rank": (1, "int64")}
FEATURES |= {"sizes": (2, "float32"), "tags": (3, "string")}


def dense_features(k):
    inputs = {name: k.Input((width,), name=name, dtype=dtype) for name, (width, dtype) in FEATURES.items()}
    return k.Model(inputs, k.layers.Dense(2)(k.layers.DenseFeatures(feature_columns())(inputs)))


def sequential_features(k):
    city = columns.categorical_column_with_vocabulary_list("city", ["a", "c"])
    model = k.Sequential([k.layers.DenseFeatures([columns.numeric_column("age"), columns.embedding_column(city, 2)]), k.layers.Dense(2)])
    model({"age": tf.ones((1, 1)), "city": tf.constant([["a"]])})
    return model


def draw(rng, shape, dtype):
    shape = (ROWS, *shape[1:])
    if dtype == "string":
        return rng.choice([b"a", b"b", b"c", b"d", b"e", b""], shape).astype(object)
    return rng.normal(size=shape).astype(dtype) if "float" in dtype else rng.integers(-1 if dtype == "int64" else 0, 5, shape).astype(dtype)


def write(build, version, path):
    """Saves a model. Returns data, and the predictions before and after an epoch."""
    k, rng = tf_keras if version == 2 else keras, np.random.default_rng(0)
    k.utils.set_random_seed(1)
    model = globals()[build](k)
    model.compile(k.optimizers.SGD(0.05), {"first": "mse", "second": "mae"} if build == "lambdas" else "mse")
    model.save(path)
    model.run_eagerly = True
    if build == "masks":  # no row is all padding
        x = [np.pad(rng.integers(0, 5, (ROWS, 3)), ((0, 0), (1, 0)), constant_values=1).astype("int32")]
        fed = x[0]
    elif build == "sequential_features":
        x = [draw(rng, (None, 1), dtype) for dtype in ("float32", "string")]
        fed = dict(zip(["age", "city"], x, strict=True))
    else:
        x = [draw(rng, t.shape, getattr(t.dtype, "name", t.dtype)) for t in model.inputs]
        fed = packed(model.input, x)
    fed = tf.nest.map_structure(tf.constant, fed)
    before = tf.nest.flatten(model(fed))
    y = [draw(rng, t.shape, "float32") for t in before]
    model.fit(fed, packed(None, y), batch_size=BATCH, shuffle=False, verbose=0)
    return {"X": x, "Y": y, "Before": before, "After": tf.nest.flatten(model(fed))}


def reopen(path, x):
    return predict(keras.saving.load_model(path), [tf.constant(each) for each in x])


def write_cudnn(path, weights):
    """No GPU is needed to make these layers and save them. Keras 2 converts their weights when plain layers load them."""
    tf_keras.utils.set_random_seed(1)

    def model(lstm, gru):
        stack = [lstm(3, return_sequences=True), tf_keras.layers.Bidirectional(gru(2, return_sequences=True))]
        stack += [gru(4, return_sequences=True, go_backwards=True), tf_keras.layers.Bidirectional(lstm(2))]
        return tf_keras.Sequential([tf_keras.Input((4, 5)), *stack])

    from tf_keras.src.layers.rnn.cudnn_gru import CuDNNGRU
    from tf_keras.src.layers.rnn.cudnn_lstm import CuDNNLSTM

    def values(variables):  # no session can run a graph that has these layers
        return [np.random.default_rng(list(v.name.encode())).normal(0, 0.5, v.shape).astype("float32") for v in variables]

    with tf.Graph().as_default(), mock.patch("tf_keras.src.backend.batch_get_value", values):
        theirs = model(CuDNNLSTM, CuDNNGRU)
        theirs.save(path)
        theirs.save_weights(weights)
    plain = model(tf_keras.layers.LSTM, tf_keras.layers.GRU)
    plain.load_weights(weights)
    x = np.random.default_rng(0).normal(size=(ROWS, 4, 5)).astype("float32")
    return {"X": [x], "Before": [plain(x)]}


def sampling(pair):
    mean, spread = pair
    return mean + K.exp(spread) * K.random_normal(shape=(K.shape(mean)[0], K.int_shape(mean)[1]))


def write_one(kind, path):
    """Saves a model of one layer, named "it", whose input has the shape [batch, 20, 10, 1]."""
    x, layers = tf_keras.Input((20, 10, 1)), tf_keras.layers
    y = {
        "branch": lambda: layers.Lambda(lambda x: x * 2 if x.shape[1] > 1 else x, name="it")(x),
        "sampling": lambda: layers.Lambda(sampling, name="it")([layers.Flatten()(x), layers.Flatten()(0 * x)]),
        "shared": lambda: (lambda it: it([it([x, x]), x, x]))(layers.Lambda(lambda parts: sum(parts), name="it")),
        "height": lambda: layers.RandomHeight((0.2, 0.5), "nearest", name="it")(x),
        "width": lambda: layers.RandomWidth(0.5, name="it")(x),
    }.get(kind, lambda: tf.abs(x))()
    tf_keras.Model(x, y).save(path)
    if kind[0].isupper():  # the name of an op, for a layer of TensorFlow 2.0
        with h5py.File(path, "r+") as file:
            config = json.loads(file.attrs["model_config"])
            layer = config["config"]["layers"][1]
            layer["class_name"], layer["config"] = "TensorFlowOpLayer", {"name": "it", "node_def": {"op": kind}, "constants": {"0": "stolen"}}
            file.attrs["model_config"] = json.dumps(config)
