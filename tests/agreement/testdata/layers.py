"""Python's side of the layer harness."""

import inspect
import json
import warnings

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.common import get_keras_mask, set_keras_mask
from keras.src.layers.merging.base_merge import Merge

warnings.filterwarnings("ignore", ".*was passed an input with a mask")

NEEDED_BY_FROM_CONFIG = {"Rescaling": ["offset"], "TextVectorization": ["standardize", "split", "ngrams"]}
RECURRENT = (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)


def make(config):
    layer = keras.layers.deserialize(json.loads(config))
    if isinstance(layer, RECURRENT):
        layer.supports_masking = True  # as in every Keras before 3.16
    return layer


def call(layer, feeds, inputs, args, training):
    def bind(value):
        if isinstance(value, list):
            return [bind(item) for item in value]
        if not isinstance(value, dict):
            return value
        x = tf.identity(feeds[value["feed"]])
        if "mask" in value:
            set_keras_mask(x, feeds[value["mask"]])
        return x

    inputs = bind(inputs or [])
    first, *others = inspect.signature(layer.call).parameters
    # Attention takes one list, and a cell its states as a second argument.
    if "states" in others:
        inputs = [inputs[0], inputs[1:]]
    elif first == "data" and len(inputs) == 2:
        inputs = [{"images": inputs[0], "labels": inputs[1]}]
    elif first == "data" and len(inputs) == 3:
        inputs = [{"bounding_boxes": {"boxes": inputs[0], "labels": inputs[1]}, "images": inputs[2]}]
    elif first != "query" and (len(inputs) > 1 or isinstance(layer, Merge)):
        inputs = [inputs]
    args = {k: bind(v) for k, v in args.items()}
    if "initial_state" in args:  # beside which Keras 3 overlooks a mask that is not passed by name
        args["mask"] = get_keras_mask(inputs[0])
    return keras.tree.flatten(layer(*inputs, **args, training=training))


def weights_of(layer):
    """Files hold IDF weights as a variable, which Keras does not list among the weights."""
    own = {}
    if hasattr(layer, "vocabulary_size"):
        layer.save_own_variables(own)
    return layer.get_weights() + list(own.values())


def restart(layer, weights):
    if weights and hasattr(layer, "vocabulary_size"):
        layer.load_own_variables({"idf_weights": weights[0]})
        return
    layer.set_weights(weights or [])
    for part in layer._flatten_layers():
        if getattr(part, "stateful", False):
            part.reset_state()
        if weights and hasattr(part, "finalize_state"):
            part.finalize_state()


def observe(layer, feeds, inputs, args, training):
    sources = {f"gradient of feed {i}": x for i, x in enumerate(feeds) if x.dtype.is_floating}
    sources |= {f"gradient of weight {i}": w.value for i, w in enumerate(layer.trainable_weights)}
    results = {}
    with tf.GradientTape() as tape:
        tape.watch(list(sources.values()))
        outputs = call(layer, feeds, inputs, args, training)
        target = tf.zeros(())
        if layer.losses:
            results["loss"] = tf.add_n(layer.losses)
            target = tf.cast(results["loss"], "float32")
        for i, y in enumerate(outputs):
            results[f"output {i}"] = y
            if get_keras_mask(y) is not None:
                results[f"mask {i}"] = get_keras_mask(y)
            if tf.as_dtype(y.dtype).is_floating:
                uneven = np.cos(np.arange(np.prod(y.shape, dtype=int)) + i).astype("float32")
                target += tf.reduce_sum(tf.cast(y, "float32") * uneven.reshape(y.shape))
    if sources:
        gradients = tape.gradient(target, sources, unconnected_gradients="zero")
        results |= {name: tf.convert_to_tensor(gradient) for name, gradient in gradients.items()}
    return results | {f"weight {i}": w for i, w in enumerate(weights_of(layer))}


def normalized(value):
    """Leaves out what differs between two equal layers: names, and how lists are spelled."""
    if isinstance(value, dict) and value.get("class_name") == "__tuple__":
        return normalized(value["config"]["value"])
    if isinstance(value, dict):
        return {k: normalized(v) for k, v in value.items() if k not in ("name", "build_config", "shared_object_id")}
    if isinstance(value, (list, tuple)):
        items = [normalized(item) for item in value]
        return items[0] if len(items) == 1 else items
    return value


def settings(layer):
    return normalized(keras.layers.serialize(layer))["config"]


def assert_same_settings(first, second, problem):
    first, second = settings(first), settings(second)
    differences = {k: (first.get(k), second.get(k)) for k in first | second if first.get(k) != second.get(k)}
    assert not differences, f"{problem}: {differences}"


def check_defaults(config, defaults):
    """Settings that Go leaves at their zero value must be those that Python leaves out."""
    full, short = make(config), json.loads(config)
    parameters = inspect.signature(type(full).__init__).parameters
    for key, value in json.loads(defaults)["config"].items():
        optional = key in parameters and parameters[key].default is not inspect.Parameter.empty
        if optional and short["config"].get(key) == value:
            short["config"].pop(key, None)
    for key in NEEDED_BY_FROM_CONFIG.get(type(full).__name__, []):
        short["config"].setdefault(key, parameters[key].default)
    assert_same_settings(full, keras.layers.deserialize(short), "a zero value is not Keras's default")


def built(config, feeds, inputs, args):
    layer = make(config)
    if type(layer).__name__.endswith("DTranspose"):
        # TensorFlow's CPU kernels have no such transposed convolutions, but XLA has.
        if layer.data_format == "channels_first" or max(layer.dilation_rate) > 1:
            layer.call = tf.function(layer.call, jit_compile=True, autograph=False)
    call(layer, feeds, inputs, args, False)
    return layer


def run(config, defaults, weights, feeds, inputs, args, modes):
    check_defaults(config, defaults)
    feeds = [tf.constant(x) for x in feeds]
    layer = built(config, feeds, inputs, args)
    restart(layer, weights)
    result = {"Config": json.dumps(keras.layers.serialize(layer)), "Weights": weights_of(layer)}
    for training in modes:
        restart(layer, weights)
        result["Training" if training else "Inference"] = observe(layer, feeds, inputs, args, training)
    return result


def compiles(config, weights, feeds, inputs, args, training, backward):
    """Says whether Keras gives the pass to XLA, and XLA takes it."""
    feeds = [tf.constant(x) for x in feeds]
    layer = built(config, feeds, inputs, args)
    if not all(part.supports_jit for part in layer._flatten_layers()):
        return False
    restart(layer, weights)

    @tf.function(jit_compile=True)
    def step(feeds):
        sources = [x for x in feeds if x.dtype.is_floating] + [w.value for w in layer.trainable_weights]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            outputs = call(layer, feeds, inputs, args, training)
        targets = [y for y in outputs if y.dtype.is_floating]
        return outputs, tape.gradient(targets, sources) if backward and targets else []

    try:
        step(feeds)
    except (tf.errors.OpError, TypeError):  # the latter from a gradient that lacks 16 bits
        return False
    return True


def same_config(config, second):
    """Go must write again what it has read."""
    assert_same_settings(make(config), make(second), "a setting changed on its way through Go")


def same_first_weights(config, weights, feeds, inputs, args):
    """The largest of thousands of uniform draws lies within 1% of their limit."""
    keras.utils.set_random_seed(1)
    layer = built(config, [tf.constant(x) for x in feeds], inputs, args)
    for got, want in zip(weights, layer.get_weights(), strict=True):
        np.testing.assert_allclose(np.abs(got).max(), np.abs(want).max(), rtol=0.01)


def same_statistics(config, weights, feeds, inputs, args, copies, calls, drawn):
    """Compares each element's mean, its square's, and its product's with each of its neighbours."""
    keras.utils.set_random_seed(1)
    feeds = [tf.constant(x) for x in feeds]
    layer = built(config, feeds, inputs, args)
    restart(layer, weights)

    def draw():
        return call(layer, feeds, inputs, args, True)[0]

    repeated = tf.function(draw, autograph=False) if calls > 1 else draw
    want = np.concatenate([np.asarray(repeated()) for _ in range(calls)])
    assert (drawn.dtype, drawn.shape) == (want.dtype, want.shape), f"got {drawn.dtype} {drawn.shape}"

    def moments(y):
        y = y.astype("float64").reshape(copies, -1, *y.shape[1:])
        features = np.stack([y, y * y] + [y * np.roll(y, 1, axis) for axis in range(1, y.ndim)], 1)
        return features.mean(0), features.var(0) / copies, np.abs(features).max(0)

    (mean, error, size), (want_mean, want_error, want_size) = moments(drawn), moments(want)
    assert want_error.max() > 1e-12, "the case is not random"
    # Five standard errors, and room for one rare draw that only one side has seen.
    allowed = 5 * np.sqrt(error + want_error) + np.maximum(size, want_size) / copies
    worst = (np.abs(mean - want_mean) / (allowed + 1e-6)).max()
    assert worst <= 1, f"a statistic differs from Keras's by {worst:.2f} times what chance allows"


def predict_and_save(folder, inputs):
    model = keras.saving.load_model(f"{folder}/go.keras")
    model.save(f"{folder}/python.keras")
    return model(inputs, training=False)
