"""Models that pass between Python and Go as files."""

import logging
import warnings

import keras
import numpy as np
from keras import layers, ops

logging.getLogger("absl").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", category=UserWarning)
warnings.filterwarnings("error", ".*Skipping variable loading")
ROWS, BATCH = 6, 4


@keras.saving.register_keras_serializable("tests")
class Gate(layers.Layer):
    def __init__(self, gain=1.0, **kwargs):
        super().__init__(**kwargs)
        self.gain = gain

    def build(self, shape):
        self.shift = self.add_weight(shape=shape[-1:], initializer="ones")
        self.inner = layers.Dense(shape[-1])
        self.inner.build(shape)

    def call(self, x):
        return x * ops.sigmoid(self.inner(x)) * self.gain + self.shift

    def get_config(self):
        return super().get_config() | {"gain": self.gain}


def sequential(k):
    return k.Sequential(
        [k.Input((5, 5, 2)), k.layers.Conv2D(3, 2, use_bias=False), k.layers.ReLU(6.0), k.layers.DepthwiseConv2D(2)]
        + [k.layers.LeakyReLU(), k.layers.Flatten(), k.layers.Dense(2, "tanh", kernel_regularizer="l2")]
    )


def nested(k):
    x = k.Input((3,))
    inner = k.Model(x, k.layers.Dense(3)(k.layers.BatchNormalization()(k.layers.Dense(3, "tanh", use_bias=False)(x))))
    stack = k.Sequential([k.layers.Dense(3, "tanh"), k.layers.LayerNormalization()])
    shared = k.layers.Dense(3)
    a, b = k.Input((3,)), k.Input((3,))
    return k.Model([a, b], [inner(stack(shared(a))), k.layers.Add()([inner(b), shared(stack(b))])])


def frozen(k):
    base = k.Sequential([k.Input((3,)), k.layers.Dense(4), k.layers.BatchNormalization(), k.layers.Dense(3)])
    base.trainable = False
    x = k.Input((3,))
    return k.Model(x, k.layers.Dense(2)(base(x)))


def attention(k):
    ids = k.Input((4,), dtype="int32")
    x = k.layers.Embedding(5, 4, mask_zero=True)(ids)
    y = k.layers.MultiHeadAttention(2, 2, use_bias=False)(x, value=x, use_causal_mask=True)
    return k.Model(ids, k.layers.Dense(2)(k.layers.GlobalAveragePooling1D()(k.layers.Attention()([y, x]))))


def recurrent(k):
    x = k.Input((3, 2))
    h, *state = k.layers.LSTM(2, return_sequences=True, return_state=True)(k.layers.TimeDistributed(k.layers.Dense(2))(x))
    h = k.layers.LSTM(2, return_sequences=True)(h, initial_state=state)
    h = k.layers.Bidirectional(k.layers.GRU(2, return_sequences=True))(h)
    return k.Model(x, k.layers.GlobalAveragePooling1D()(k.layers.MultiHeadAttention(1, 2, use_bias=False)(h, h)))


def tf_ops(k):
    import tensorflow as tf

    x = k.Input((3, 4))
    h = k.layers.Dense(4)(x)
    a, b = tf.split(h, [1, 3], axis=-1)
    y = tf.concat([2 * h[:, ::-1, :2], tf.nn.gelu(b) - a, 1.0 / (1 + tf.square(h[..., -1, None]))], axis=2)
    y = tf.math.l2_normalize(tf.transpose(tf.reshape(y, (-1, 6, 3)), [0, 2, 1]), axis=-1)
    y = tf.pad(tf.clip_by_value(y, -0.4, 0.5), [[0, 0], [1, 0], [0, 1]], "REFLECT")
    return k.Model(x, tf.reduce_mean(tf.matmul(y, tf.ones((7, 2))), 1, keepdims=True))


def shared_across_models(k):
    shared, x, y = layers.Dense(3, "tanh"), k.Input((3,)), k.Input((3,))
    return k.Model(y, shared(k.Model(x, layers.Dense(3)(shared(x)))(y)))


def partly_unfrozen(k):
    model = frozen(k)
    model.layers[1].layers[-1].trainable = True
    return model


def deferred(k):
    model = k.Sequential([layers.Dense(3), layers.Dense(2)])
    model(np.ones((5, 3)))
    return model


def keyed(k):
    b, a = k.Input((2,), name="b"), k.Input((3,), name="a")
    inner_input = k.Input((3,), name="k")
    inner = k.Model({"k": inner_input}, {"z": layers.Dense(2)(inner_input), "y": inner_input * 2})
    both = inner({"k": a})
    first = layers.Dropout(0.5)(layers.BatchNormalization()(both["y"], training=False), training=False)
    model = k.Model({"b": b, "a": a}, {"second": layers.Dense(1)(both["z"] + b), "first": layers.Dense(2)(first)})
    losses = {"first": "mae", "second": keras.losses.Huber()}
    model.compile("adamw", losses, loss_weights={"first": 0.5, "second": 2.0}, metrics={"second": ["mse"]})
    return model


def registered(k):
    return k.Sequential([k.Input((3,)), Gate(0.5), layers.Dense(2)])


def policies(k):
    return k.Sequential([k.Input((3,)), layers.Dense(3, dtype="float64"), layers.Dense(2)])


def operators(k):
    x = k.Input((3, 4))
    h = layers.Dense(4, "tanh")(x)
    p, q = ops.abs(h) + 0.5, ops.flip(h, 1)
    parts = [h * 0.5, 1 - h, h / p, -h, p**2, 2**h, h % 0.3, h // 0.3, abs(h), h + np.arange(4, dtype="float32"), h @ np.eye(4, dtype="float32")]
    parts += [h[:, 0], h[..., ::-2], h[:, None, 1:, -1], ops.cast(h > 0, "float32"), ops.where((h < 0) & ~(q >= 0), h, 0.25)]
    parts += [getattr(ops, name)(h) for name in ANY_NUMBER.split()] + [getattr(ops, name)(p) for name in POSITIVE.split()]
    parts += [getattr(ops, name)(p, q) for name in "maximum minimum divide_no_nan arctan2 logaddexp power".split()]
    for name in "sum mean max min amax amin prod var std logsumexp argmax argmin".split():
        parts += [getattr(ops, name)(h, axis=1), getattr(ops, name)(h, axis=-1, keepdims=True)]
    parts += [ops.clip(h, -0.2, 0.3), ops.round(h, 1), ops.cumsum(h, 1), ops.cumprod(p, 2), ops.norm(h, axis=-1), ops.norm(h, 1, 1)]
    parts += [ops.softmax(h, 1), ops.leaky_relu(h, 0.1), ops.elu(h, 0.5), ops.celu(h, 2.0), ops.gelu(h, False), ops.normalize(h)]
    parts += [ops.transpose(h, (0, 2, 1)), ops.swapaxes(h, 1, 2), ops.moveaxis(h, 1, 2), ops.squeeze(ops.expand_dims(h, 1), 1)]
    parts += [ops.tile(h, (1, 2, 1)), ops.repeat(h, 2, 1), ops.roll(h, 1, 2), ops.sort(h), ops.argsort(h), ops.diff(h), ops.tril(h)]
    parts += [ops.pad(h, ((0, 0), (1, 0), (0, 2)), constant_values=1.0), ops.stack([h, q], 1), ops.take(h, [0, -1], 2), ops.hstack([h, q])]
    parts += [*ops.split(h, 2, 2), *ops.split(h, [1], 1), *ops.unstack(h, axis=1), ops.top_k(h, 2)[0], *ops.moments(h, [1])]
    parts += [ops.einsum("bij,bkj->bik", h, q), ops.dot(h, np.ones(4, "float32")), ops.tensordot(h, np.ones((4, 2), "float32"), 1)]
    parts += [ops.one_hot(ops.argmax(h, -1), 4), ops.take_along_axis(h, ops.argmax(h, -1, True), -1), ops.max_pool(h, 2), ops.average(h, 1)]
    parts += [ops.any(h > 0, 1), ops.count_nonzero(h > 0, 1), ops.full_like(h, 2.0), ops.average_pool(h, 2, 1, "same")]
    flat = [ops.reshape(ops.cast(part, "float32"), (-1, int(np.prod(part.shape[1:])))) for part in parts]
    return k.Model(x, ops.concatenate(flat, axis=1))


ANY_NUMBER = """exp expm1 exp2 sin cos tan sinh cosh tanh arctan arcsinh square sign floor ceil erf erfc relu relu6 sigmoid softplus softsign
    silu selu gelu log_sigmoid hard_sigmoid hard_silu hard_tanh tanh_shrink log_softmax glu stop_gradient zeros_like ones_like copy"""
POSITIVE = "sqrt rsqrt log log1p log2 log10 reciprocal"


def sample(rng, tensors):
    def draw(t):
        shape = (ROWS, *t.shape[1:])
        return rng.integers(0, 5, shape).astype("int32") if "int" in str(t.dtype) else rng.normal(size=shape).astype("float32")

    return [draw(t) for t in tensors]


def packed(structure, arrays):
    return keras.tree.pack_sequence_as(structure, arrays) if isinstance(structure, dict) else arrays[0] if len(arrays) == 1 else arrays


def train(model, x, y):
    model.run_eagerly = True
    model.fit(packed(getattr(model, "input", None), x), packed(getattr(model, "output", None), y), batch_size=BATCH, shuffle=False, verbose=0)


def predict(model, x):
    return [np.asarray(y) for y in keras.tree.flatten(model(packed(getattr(model, "input", None), x), training=False))]


def write(build, version, optimizer, paths):
    """Trains for an epoch and saves. Returns the data, and the predictions then and after each of two more epochs."""
    k = __import__("tf_keras") if version == 2 else keras
    k.utils.set_random_seed(1)
    model = globals()[build](k)
    if not getattr(model, "optimizer", None):
        family = k.optimizers.legacy if optimizer.startswith("legacy.") else k.optimizers
        model.compile(getattr(family, optimizer.removeprefix("legacy."))(0.01), "mse", metrics=[["mae"]] * len(model.outputs))
    rng = np.random.default_rng(0)
    x, y = sample(rng, model.inputs), sample(rng, model.outputs)
    predictions = []
    for epoch in range(3):
        train(model, x, y)
        model.run_eagerly = False
        for path in paths if epoch == 0 else []:
            model.save_weights(path) if "weights" in path else model.save(path)
        predictions.append(predict(model, x))
    return {"X": x, "Y": y, "Predictions": predictions}


def resume(path, x, y=None, weights=None):
    """Loads a model, trains it for an epoch if there are targets, and predicts."""
    model = keras.saving.load_model(path)
    if weights:
        model.load_weights(weights)
    if y:
        train(model, x, y)
    return predict(model, x)


def resave(path, x, out):
    model = keras.saving.load_model(path)
    model.save(out)
    return predict(model, x)


def write_refused(kind, path):
    x = keras.Input((3,))
    last = {
        "lambda": lambda: layers.Lambda(lambda x: x * ROWS, name="culprit")(x),
        "class": lambda: type("Mystery", (layers.Layer,), {"call": lambda self, x: x})(name="culprit")(x),
        "setting": lambda: layers.Dense(2, quantization_config=keras.quantizers.Int8QuantizationConfig(), name="culprit")(x),
        "activation": lambda: layers.Dense(2, activation=ops.square, name="culprit")(x),
        "operation": lambda: ops.argpartition(x, 1),
    }[kind]()
    keras.Model(x, last).save(path)


def write_application(name, size, path):
    """Saves a model whose weights and batch-norm statistics are random, and keep the signal alive."""
    keras.utils.set_random_seed(2)
    model = getattr(keras.applications, name)(weights=None, input_shape=(size, size, 3), classes=5, classifier_activation=None)
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 255 if name.startswith("Efficient") else 1, (8, size, size, 3)).astype("float32")
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    momenta = [layer.momentum for layer in norms]
    for layer in norms:
        layer.momentum = 0.0
        layer.gamma.assign(rng.uniform(0.5, 1, layer.gamma.shape))
        layer.beta.assign(rng.normal(0, 0.3, layer.beta.shape))
    model(x, training=True)
    for layer, momentum in zip(norms, momenta, strict=True):
        layer.momentum = momentum
        layer.moving_variance.assign(layer.moving_variance * rng.uniform(1, 1.5, layer.beta.shape))
    model.save(path)
    return {"X": x, "Y": model(x, training=False)}
