"""Keras's answers. Objects arrive as config JSON, and go back as Keras writes them."""

import inspect
import json

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.common.masking import set_keras_mask
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def load(family, text):
    return getattr(keras, family).get(json.loads(text))


def dump(thing):
    return json.dumps(keras.saving.serialize_keras_object(thing))


def classes(family, base):
    """Maps each class of a family to its default config, if it needs no settings."""
    module = keras.optimizers.schedules if family == "schedules" else getattr(keras, family)
    found = {}
    for cls in vars(module).values():
        if inspect.isclass(cls) and issubclass(cls, getattr(module, base)) and cls.__name__ != base:
            try:
                found[cls.__name__] = dump(cls())
            except (TypeError, ImportError):  # STFT asks SciPy for its window
                found[cls.__name__] = ""
    return found


def activation_names():
    return sorted(keras.src.activations.ALL_OBJECTS_DICT)


def with_gradient(function, x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
        target = tf.reduce_sum(tf.sin(y))
    return {"value": y, "gradient": tape.gradient(target, x, unconnected_gradients="zero")}


def activation(name, x):
    if name == "threshold":
        return with_gradient(lambda x: keras.activations.threshold(x, 0.3, -1.0), x)
    return with_gradient(keras.activations.get(name), x)


def call(family, config, x):
    thing = load(family, config)
    return {"value": thing(tuple(x) if family == "initializers" else tf.constant(x)), "config": dump(thing)}


def stft(config, shape):
    """Takes the window from NumPy, since the reference has no SciPy."""
    settings = json.loads(config)["config"]
    window = {"hann": np.hanning, "hamming": np.hamming, "blackman": np.blackman}[settings["window"]]
    settings["window"] = window(shape[0] + settings["periodic"])[: shape[0]]
    return {"value": keras.initializers.STFT(**settings)(shape)}


def prediction(x, head, mask):
    y = keras.activations.get(head)(x)
    if mask is not None:
        set_keras_mask(y, tf.constant(mask))
    return y


def loss(config, batch):
    thing = load("losses", config)
    y_true, head, mask = tf.constant(batch["y_true"]), batch["head"], batch["mask"]
    answer = with_gradient(lambda x: thing(y_true, prediction(x, head, mask), batch["weights"]), batch["x"])
    return {**answer, "config": dump(thing)}


def metric(config, batches):
    thing = None
    for batch in batches:
        y_true = tf.constant(batch["y_true"])
        y_pred = prediction(tf.constant(batch["x"]), batch["head"], batch["mask"])
        if thing is None:
            name = json.loads(config)
            thing = (
                keras.src.trainers.compile_utils.get_metric(name, y_true, y_pred)
                if isinstance(name, str)
                else load("metrics", config)
            )
        if type(thing) in (keras.metrics.Mean, keras.metrics.Sum):
            thing.update_state(y_pred, batch["weights"])
        else:
            thing.update_state(y_true, y_pred, batch["weights"])
    return {"value": thing.result(), "variables": [v.numpy() for v in thing.variables], "config": dump(thing)}


def optimize(config, weights, steps, rows):
    """Takes the steps. With rows, the first gradient of each is sparse."""
    optimizer = load("optimizers", config)
    variables = [keras.Variable(w) for w in weights]
    for i, step in enumerate(steps):
        grads = [tf.constant(g) for g in step]
        if rows:
            grads[0] = tf.IndexedSlices(grads[0], tf.constant(rows[i]), tf.constant(weights[0].shape))
        optimizer.apply(grads, variables)
    optimizer.finalize_variable_values(variables)
    return {"variables": [v.numpy() for v in variables + optimizer.variables], "config": dump(optimizer)}


def compiles(family, config, batch):
    """Says whether XLA takes a loss with its gradient, or the update of a metric."""
    thing = load(family, config)

    @tf.function(jit_compile=True)
    def step(y_true, x, weights):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = thing(y_true, prediction(x, batch["head"], batch["mask"]), sample_weight=weights)
        return y, tape.gradient(y, x) if family == "losses" else []

    try:
        step(batch["y_true"], batch["x"], batch["weights"])
    except tf.errors.OpError:
        return False
    return True


def schedule(config, steps):
    thing = keras.optimizers.schedules.deserialize(json.loads(config))
    return {"value": tf.stack([thing(tf.constant(i, tf.int64)) for i in range(steps)]), "config": dump(thing)}


def monitored(kind, settings, values):
    """Shows a callback a loss per epoch. Returns the rate after each epoch that ran."""
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)])
    model.compile(keras.optimizers.SGD(1.0), "mse")
    model.stop_training = False
    callback = getattr(keras.callbacks, kind)(monitor="loss", **settings)
    callback.set_model(model)
    callback.on_train_begin()
    rates = []
    for epoch, value in enumerate(values):
        model.weights[0].assign([[epoch]])
        callback.on_epoch_end(epoch, {"loss": value})
        rates.append(float(model.optimizer.learning_rate))
        if model.stop_training:
            break
    callback.on_train_end()
    return {"rates": rates, "weight": float(model.weights[0][0, 0])}


def events(folder):
    reader = EventAccumulator(folder, {"histograms": 0}).Reload()
    tags = reader.Tags()
    return {
        **{tag: [[e.step, e.value] for e in reader.Scalars(tag)] for tag in tags["scalars"]},
        **{
            tag: [[e.step, sum(e.histogram_value.bucket)] for e in reader.Histograms(tag)] for tag in tags["histograms"]
        },
    }
