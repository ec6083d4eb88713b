"""Draws models at random, and trains them as the command is then asked to."""

import random
import warnings

import keras
import numpy as np
from keras import layers as L
from keras import ops

warnings.filterwarnings("ignore", category=UserWarning)
warnings.filterwarnings("error", ".*Skipping variable loading")
ROWS, BATCH = 14, 8


class Drawer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.first_kind = None

    def pick(self, *options):
        return self.random.choice(options)

    def flag(self):
        return self.pick(False, True)

    def activation(self):
        return self.pick(None, "tanh", "sigmoid", "elu", "gelu", "silu", "softplus", "selu", "mish", "leaky_relu", "softsign")

    def weighted(self):
        regularizer = self.pick(None, None, "l2", keras.regularizers.L1L2(0.001, 0.01))
        return {"activation": self.activation(), "use_bias": self.flag(), "bias_regularizer": regularizer, "trainable": self.pick(True, True, True, False)}

    def dense(self, units=None):
        constraint = self.pick(None, None, keras.constraints.MaxNorm(0.8), "unit_norm")
        penalty = self.pick(None, None, None, "l2")
        return L.Dense(units or self.pick(3, 4, 6), kernel_constraint=constraint, activity_regularizer=penalty, **self.weighted())

    def merged(self, x):
        y = self.dense(x.shape[-1])(x)
        return self.pick(L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum, L.Minimum, L.Concatenate)()([x, y])

    def shared(self, x):
        layer = self.dense(x.shape[-1])
        return layer(layer(x))

    def nested(self, x):
        inner = keras.Input(x.shape[1:])
        return keras.Model(inner, self.merged(inner))(x)

    def of_one_kind(self, kind, x, y):
        """Keras 3.16 lets a call's training=False leak to later layers, so no model has both it and a BatchNormalization."""
        self.first_kind = self.first_kind or kind
        return y if self.first_kind == kind else x

    def any_rank(self):
        return [
            lambda x: self.dense()(x), self.merged, self.shared, self.nested,
            lambda x: keras.Sequential([self.dense(), L.PReLU(shared_axes=list(range(1, len(x.shape) - 1)) or None)])(x),
            lambda x: self.of_one_kind("normalization", x, L.BatchNormalization(momentum=0.8, scale=self.flag())(L.Activation("tanh")(x))),
            lambda x: L.LayerNormalization(center=self.flag())(self.dense(6)(x)),
            lambda x: L.GroupNormalization(self.pick(1, 2))(self.dense(6)(x)),
            lambda x: self.pick(L.RMSNormalization, L.UnitNormalization)()(L.Dense(4, bias_initializer="ones")(x)),
            lambda x: self.pick(L.ELU(0.5), L.LeakyReLU(0.1), L.ReLU(2.0, 0.1), L.Softmax(), L.Identity(), L.Rescaling(0.5, 0.1))(x),
            lambda x: self.of_one_kind("noise", x, self.pick(L.Dropout, L.GaussianNoise, L.GaussianDropout)(0.3)(x, training=False)),
            lambda x: L.ActivityRegularization(0.001, 0.01)(x),
            lambda x: L.Normalization(mean=0.1, variance=2.0, axis=None)(x),
            lambda x: ops.concatenate([x * 0.5 - 1, ops.tanh(x[..., :1])], axis=-1),
        ]  # fmt: skip

    def spatial(self, n):
        def named(name):
            return getattr(L, name.replace("#", f"{n}D"))

        def step():
            return self.pick({}, {"strides": 2}, {"dilation_rate": 2}) if n < 3 else {}

        table = [
            lambda x: named("Conv#")(4, self.pick(1, 2, 3), padding=self.pick("same", "causal" if n == 1 else "same"), **step(), **self.weighted())(x),
            lambda x: named("Conv#")(4, 2, groups=2, padding="same")(L.Dense(4)(x)) if n == 2 else named("Conv#")(3, 1)(x),
            lambda x: named("Conv#Transpose")(3, 2, self.pick(1, 2) if x.shape[1] < 5 else 1, self.pick("same", "valid"), **self.weighted())(x),
            lambda x: named(self.pick("MaxPooling#", "AveragePooling#"))(2, self.pick(1, 2), "same")(x),
            lambda x: named("Cropping#")(1)(named(self.pick("UpSampling#", "ZeroPadding#"))(2)(x)) if 1 < min(x.shape[1:-1]) < 6 else x,
            lambda x: L.Permute((*range(2, n + 2), 1))(x),
        ]  # fmt: skip
        if n < 3:
            table.append(lambda x: named("DepthwiseConv#")(2, padding="same", depth_multiplier=self.pick(1, 2), **self.weighted())(x))
            table.append(lambda x: named("SeparableConv#")(3, 2, padding="same", **step(), **self.weighted())(x))
        return table

    def recurrent(self, sequences):
        options = {"return_sequences": sequences, "go_backwards": self.pick(False, False, True)}
        layer = self.pick(L.LSTM, L.GRU, L.SimpleRNN, lambda *a, **k: L.GRU(*a, reset_after=False, **k))(3, **options)
        merge = self.pick("concat", "sum", "ave", "mul")
        # Keras refuses to wrap a layer that goes backwards.
        return L.Bidirectional(layer, merge) if self.pick(False, False, True) and not layer.go_backwards else layer

    def with_state(self, x):
        _, *state = L.LSTM(3, return_state=True)(x)
        return L.LSTM(3, return_sequences=True)(x, initial_state=state)

    def sequence(self):
        # Without use_bias: the bias of the keys has no gradient, and optimizers would amplify its rounding noise.
        return [
            lambda x: self.recurrent(True)(x), lambda x: self.recurrent(True)(x), self.with_state,
            lambda x: L.RNN([L.GRUCell(3), L.LSTMCell(2)], return_sequences=True)(x),
            lambda x: L.TimeDistributed(self.pick(self.dense(), keras.Sequential([self.dense(), self.dense()])))(x),
            lambda x: L.MultiHeadAttention(2, 2, use_bias=False)(x, x, use_causal_mask=self.flag()),
            lambda x: L.GroupQueryAttention(2, 2, 1, use_bias=False)(x, x),
            lambda x: self.pick(L.Attention(use_scale=True), L.AdditiveAttention())([x, self.dense(x.shape[-1])(x)]),
            lambda x: L.EinsumDense("abc,cd->abd", (x.shape[1], 4), bias_axes="d")(x),
        ]  # fmt: skip

    def branch(self, data):
        """Returns an input, an array for it, and a vector that is computed from it."""
        shape = self.pick((5,), (5, 3), (5, 3), (5, 5, 2), (5, 5, 2), (3, 3, 3, 2), "ids", "ids")
        if shape == "ids":
            start, array = keras.Input((5,), dtype="int32"), data.integers(0, 6, (ROWS, 5))
            array[:, 0] |= 1
            x = L.Embedding(6, 4, mask_zero=self.flag(), embeddings_initializer="he_normal")(start)
        else:
            x = start = keras.Input(shape)
            array = self.pick(data.normal(size=(ROWS, *shape)), data.normal(size=(ROWS, *shape)).astype("float32"))
        for _ in range(self.pick(1, 2, 3)):
            n = len(x.shape) - 2
            table = self.any_rank() if n == 0 or self.flag() else self.sequence() if n == 1 and self.flag() else self.spatial(n)
            x = self.pick(*table)(x)
        if n > 0:
            ends = [L.Flatten(), getattr(L, f"GlobalAveragePooling{n}D")(), getattr(L, f"GlobalMaxPooling{n}D")()]
            ends += [self.recurrent(False)] * 2 if n == 1 else [keras.Sequential([getattr(L, f"ConvLSTM{n - 1}D")(2, 1), L.Flatten()])]
            x = self.pick(*ends)(x)
        return start, array, x

    def head(self, data):
        """Returns a last layer, its loss, a metric and targets."""
        classes, truths, numbers = data.integers(0, 3, ROWS), data.random((ROWS, 3)) < 0.5, data.normal(size=(ROWS, 3))
        return self.pick(
            (L.Dense(3), self.pick("mse", "mae", "huber", "log_cosh", "cosine_similarity"), "mae", numbers),
            (L.Dense(1), "mse", keras.metrics.RootMeanSquaredError(), numbers[:, 0]),
            (L.Dense(3, "softplus"), self.pick("poisson", "msle"), "mse", classes[:, None].repeat(3, 1)),
            (L.Dense(3, "softmax"), "sparse_categorical_crossentropy", "accuracy", classes.astype(self.pick("uint8", "int64", "float64"))),
            (L.Dense(3), keras.losses.SparseCategoricalCrossentropy(from_logits=True), "accuracy", classes[:, None]),
            (L.Dense(3, "softmax"), self.pick("categorical_crossentropy", "kl_divergence", "categorical_focal_crossentropy"), "accuracy", np.eye(3)[classes]),
            (L.Dense(3, "sigmoid"), self.pick("binary_crossentropy", "binary_focal_crossentropy", "dice"), keras.metrics.AUC(), truths),
            (L.Dense(1, "sigmoid"), "binary_crossentropy", "accuracy", truths[:, 0]),
            (L.Dense(3, "tanh"), self.pick("hinge", "squared_hinge"), "mae", truths.astype("int64")),
        )

    def optimizer(self):
        o = keras.optimizers
        rate = self.pick(0.01, 0.01, o.schedules.ExponentialDecay(0.02, 2, 0.5), o.schedules.CosineDecay(0.02, 5))
        common = self.pick({}, {}, {"clipnorm": 0.5}, {"global_clipnorm": 0.5}, {"clipvalue": 0.1}, {"weight_decay": 0.1}, {"gradient_accumulation_steps": 2})
        # The larger epsilon keeps a gradient that is zero but for rounding from becoming a full step.
        steady = {"epsilon": 1e-3}
        family, options = self.pick(
            (o.SGD, {}), (o.SGD, {"momentum": 0.9, "nesterov": self.flag()}), (o.Adam, steady | {"amsgrad": self.flag()}), (o.AdamW, steady),
            (o.RMSprop, steady | {"centered": self.flag(), "momentum": self.pick(0.0, 0.5)}), (o.Adagrad, {}), (o.Adadelta, {}),
            (o.Adamax, steady), (o.Nadam, steady), (o.Adam, steady | {"use_ema": True, "ema_momentum": 0.5}),
        )  # fmt: skip
        return family(rate, **options, **common)


def fit(model, x, y, epochs):
    model.run_eagerly = True
    model.fit(x[0] if len(x) == 1 else x, y[0] if len(y) == 1 else y, batch_size=BATCH, epochs=epochs, shuffle=False, verbose=0)
    return keras.tree.flatten(model(x[0] if len(x) == 1 else x, training=False))


def draw(seed, folder):
    """Saves a model and its data. Returns the predictions after one epoch and after two."""
    keras.utils.set_random_seed(seed)
    drawer, data = Drawer(seed), np.random.default_rng(seed)
    inputs, x, vectors = zip(*[drawer.branch(data) for _ in range(drawer.pick(1, 1, 2))], strict=True)
    joined = vectors[0] if len(vectors) == 1 else L.Concatenate()(list(vectors))
    last, losses, metrics, y = zip(*[drawer.head(data) for _ in range(drawer.pick(1, 1, 2))], strict=True)
    outputs = [layer(joined) for layer in last]
    model = keras.Model(list(inputs) if len(inputs) > 1 else inputs[0], outputs if len(outputs) > 1 else outputs[0])
    if len(outputs) > 1:
        model.compile(drawer.optimizer(), list(losses), [1.0, 0.5], [[metric] for metric in metrics])
    else:
        model.compile(drawer.optimizer(), losses[0], metrics=list(metrics))
    model.save(f"{folder}/0.keras")
    paths = {"X": [], "Y": []}
    for key, arrays in {"X": x, "Y": y}.items():
        for i, array in enumerate(arrays):
            paths[key].append(f"{folder}/{key}{i}.npy")
            np.save(paths[key][-1], array)
    about = " ".join(type(part).__name__ for part in [*model.operations, model.optimizer]) + f" {losses}"
    in_one_go = fit(model, list(x), list(y), 2)
    # Averaged weights replace the others at the end of each fit, so two fits end elsewhere than one.
    in_two = in_one_go
    if model.optimizer.use_ema:
        with warnings.catch_warnings(action="ignore"):  # the optimizer had no state yet
            model = keras.saving.load_model(f"{folder}/0.keras")
        in_two = [fit(model, list(x), list(y), 1) for _ in range(2)][1]
    return paths | {"About": about, "InOneGo": in_one_go, "InTwo": in_two}


def resume(path, x, y):
    return fit(keras.saving.load_model(path), [np.load(p) for p in x], [np.load(p) for p in y], 1)
