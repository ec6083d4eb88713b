"""Writes the kinds of models and checkpoints that Python users hand to Go."""

import os

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1


def answers(outputs):
    return {key: value.numpy() for key, value in outputs.items()}


def write_vocabulary(folder):
    path = os.path.join(folder, "vocabulary.txt")
    with open(path, "w") as file:
        file.write("red\ngreen\nblue\n")
    return path


def text_model(path):
    """A table filled from an asset, a mutable table of vectors, and an asset that is read at each call."""
    vocabulary = write_vocabulary(os.path.dirname(path))
    model = tf.Module()
    model.asset = tf.saved_model.Asset(vocabulary)
    lines = tf.lookup.TextFileInitializer(
        model.asset, tf.string, tf.lookup.TextFileIndex.WHOLE_LINE, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER
    )
    model.ids = tf.lookup.StaticVocabularyTable(lines, 1)
    model.counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, [0])
    model.counts.insert(["red", "blue"], tf.constant([[5], [7]], tf.int64))
    model.embedding = tf.Variable([[1.0], [2.0], [3.0], [4.0]], name="embedding")
    offset = tf.constant([0.5] * 200)  # Large enough to be saved as a captured constant.

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def serve(words):
        return {
            "vector": tf.gather(model.embedding, model.ids.lookup(words)) + offset[:1],
            "count": model.counts.lookup(words)[:, 0],
            "file": tf.io.read_file(model.asset),
        }

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def count(words):
        model.counts.insert(words, model.counts.lookup(words) + 1)
        return {"size": model.counts.size()}

    tf.saved_model.save(model, path, {"serving_default": serve, "count": count})
    os.remove(vocabulary)


def functions_model(path):
    """No signatures, as on TensorFlow Hub: only functions, one of them traced twice."""

    class Model(tf.Module):
        def __init__(self):
            self.scale = tf.Variable(3.0, name="scale")
            self.inner = tf.Module()
            self.inner.pair = tf.function(lambda b, a: (a - b, a * self.scale), [tf.TensorSpec([])] * 2)

        @tf.function
        def __call__(self, x, training):
            return x * self.scale + (1.0 if training else 0.0)

    model = Model()
    for training in (True, False):
        model.__call__.get_concrete_function(tf.TensorSpec([None]), training)
    tf.saved_model.save(model, path, signatures={})


def composite_model(path):
    @tf.function
    def serve(sparse, ragged, scale=2.0):
        return {"total": tf.sparse.reduce_sum(sparse, 1) + tf.reduce_sum(ragged, 1) * scale, "twice": ragged * 2}

    model = tf.Module()
    model.serve = serve
    specs = tf.SparseTensorSpec([None, 3]), tf.RaggedTensorSpec([None, None]), tf.TensorSpec([])
    tf.saved_model.save(model, path, serve.get_concrete_function(*specs))


def graph_model(path):
    """TensorFlow 1: two tag sets, a partitioned variable, a table, sparse and ragged inputs, and a loop."""
    vocabulary = write_vocabulary(os.path.dirname(path))
    with tf.Graph().as_default():
        with tf.device("/device:GPU:3"):
            steps = tf1.placeholder(tf.int64, [], "steps")
        last = tf.while_loop(lambda i: i < steps, lambda i: [i + 1], [tf.constant(0, tf.int64)])[0]
        weights = tf1.get_variable(
            "weights", [3, 1], initializer=tf1.constant_initializer(2), partitioner=tf1.fixed_size_partitioner(2)
        )
        table = tf1.lookup.StaticHashTable(tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1), -1)
        words = tf1.placeholder(tf.string, [None], "words")
        sparse = tf1.sparse_placeholder(tf.float32, name="sparse")
        ragged = tf1.ragged.placeholder(tf.float32, 1, [], name="ragged")
        total = tf.sparse.sparse_dense_matmul(sparse, tf.convert_to_tensor(weights))[:, 0] + tf.reduce_sum(ragged, 1)
        signature = tf1.saved_model.predict_signature_def
        signatures = {
            "serving_default": signature({"sparse": sparse, "ragged": ragged}, {"total": total}),
            "lookup": signature({"words": words}, {"ids": table.lookup(words)}),
        }
        with tf1.Session(config=tf1.ConfigProto(allow_soft_placement=True)) as session:
            session.run(tf1.global_variables_initializer())
            builder = tf1.saved_model.Builder(path)
            assets = tf1.get_collection("asset_filepaths")
            builder.add_meta_graph_and_variables(
                session, ["serve"], signatures, assets, main_op=tf1.tables_initializer()
            )
            builder.add_meta_graph(["train", "gpu"], {"count": signature({"steps": steps}, {"last": last})})
            builder.save()
    os.remove(vocabulary)


def converted_model(path):
    """graph_model, loaded into TensorFlow 2 and saved again. Its function finds its table by name."""
    model = tf.Module()
    model.old = tf.saved_model.load(os.path.join(os.path.dirname(path), "graph_model"), tags=["serve"])
    lookup = tf.function(lambda words: model.old.signatures["lookup"](words), [tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(model, path, lookup)


def checkpoints(folder):
    model = tf.Module()
    model.kernel = tf.Variable([[1.0, 2.0]])
    model.label = tf.Variable(["a", ""])
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=model), folder, 2)
    manager.save()
    model.kernel.assign([[3.0, 4.0]])
    manager.save()


def everything(folder):
    for write in (text_model, functions_model, composite_model, graph_model, converted_model, checkpoints):
        write(os.path.join(folder, write.__name__))


def fine_tuned(path, kind, x, y, steps, rate):
    """Exports a model, then trains it in Python and returns its weights by name."""
    if kind == "keras":
        import keras

        keras.utils.set_random_seed(1)
        layers = [keras.layers.LSTM(3), keras.layers.BatchNormalization(), keras.layers.Dense(2)]
        model = keras.Sequential([keras.Input(x.shape[1:], name="x"), *layers])
        model.export(path, verbose=False)
        weights = {v.path: v.value for v in model.trainable_variables}
    else:
        random = np.random.default_rng(1)
        model = Recurrent(*(random.normal(size=shape).astype("float32") for shape in [(x.shape[2], 2), (2, 2)]))
        tf.saved_model.save(model, path, model.__call__)
        weights = {"kernel": model.kernel, "recurrent": model.recurrent}
    for _ in range(steps):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(tf.constant(x)) - y))
        for weight, gradient in zip(weights.values(), tape.gradient(loss, list(weights.values())), strict=True):
            weight.assign_sub(rate * gradient)
    return {"weights": answers(weights), "prediction": model(tf.constant(x)).numpy()}


@tf.custom_gradient
def damped(x):
    """Its gradient is not the true one, so it shows whether the saved one is used."""
    factor = tf.exp(-x)
    return tf.identity(x), lambda gradient: gradient * factor


class Recurrent(tf.Module):
    def __init__(self, kernel, recurrent):
        self.kernel = tf.Variable(kernel, name="kernel")
        self.recurrent = tf.Variable(recurrent, name="recurrent")

    @tf.function(input_signature=[tf.TensorSpec([None, None, None])])
    def __call__(self, x):
        state = tf.zeros([tf.shape(x)[0], 2])
        for step in tf.range(tf.shape(x)[1]):
            state = tf.tanh(x[:, step] @ self.kernel + state @ self.recurrent)
            if step % 2 == 0:
                state = tf.sin(state)
        return damped(tf.nn.silu(state))
