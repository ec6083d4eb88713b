"""What Keras does with the models of recurrent_test.go and normalization_test.go."""

import warnings
from unittest import mock

import keras
import tensorflow as tf
from keras import layers

warnings.filterwarnings("ignore", ".*was passed an input with a mask")


@keras.saving.register_keras_serializable()
class LeakyCell(layers.Layer):
    state_size, output_size = 3, 1

    def build(self, shape):
        self.dense = layers.Dense(3)
        self.dense.build(shape)

    def call(self, x, states):
        state = tf.tanh(self.dense(x) + 0.5 * states[0])
        return tf.reduce_sum(state, 1, keepdims=True), [state]


def penalty_gradients(name, weights, x, mask):
    layer = {
        "lstm": lambda: layers.LSTM(3),
        "gru": lambda: layers.GRU(3, return_sequences=True),
        "own cell": lambda: layers.Bidirectional(layers.RNN(LeakyCell(), return_sequences=True)),
    }[name]()
    layer.build(x.shape)
    return two_orders(layer, weights, x, mask=tf.constant(mask))


def normalized_penalty_gradients(name, weights, x):
    stack = [keras.Input(x.shape[1:]), layers.Dense(4, "tanh"), getattr(layers, name)(), layers.Dense(1, "sigmoid")]
    # tf.nn.moments holds the mean constant in the variance, which is right only in the first order.
    with mock.patch("tensorflow.python.ops.array_ops.stop_gradient", tf.identity):
        return two_orders(keras.Sequential(stack), weights, x, training=True)


def two_orders(layer, weights, x, **arguments):
    layer.set_weights(weights)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            y = layer(x, **arguments)
            loss = tf.reduce_sum(y**2)
        first = inner.gradient(loss, layer.trainable_weights)
        penalty = tf.add_n([tf.reduce_mean(g**2) for g in first])
    return [y, *first, *outer.gradient(penalty, layer.trainable_weights)]


def save_translator(path, x):
    keras.utils.set_random_seed(1)
    tokens = keras.Input((None,), dtype="int32")
    steps = layers.Embedding(7, 3, mask_zero=True, embeddings_initializer="he_normal")(tokens)
    _, *state = layers.LSTM(2, return_state=True)(steps)
    decoded = layers.LSTM(2, return_sequences=True)(steps, initial_state=state)
    both_ways = layers.Bidirectional(layers.GRU(2, return_sequences=True))(steps)
    stacked = layers.RNN([layers.SimpleRNNCell(3), layers.GRUCell(2)], return_sequences=True)(both_ways)
    each = layers.TimeDistributed(keras.Sequential([keras.Input((3,)), layers.Dense(2)]))(steps)
    model = keras.Model(tokens, layers.SimpleRNN(2)(layers.Concatenate()([decoded, stacked, each])))
    model.save(path)
    return model(x)


def predict(path, x, keep_masks):
    model = keras.models.load_model(path)
    if keep_masks:
        for layer in model.layers:
            layer.supports_masking = True  # as in every Keras before 3.16
    return model(x)


def consume_export(path, x):
    loaded = tf.saved_model.load(path)
    serve = loaded.signatures["serving_default"]
    with tf.GradientTape() as tape:
        output = serve(input=tf.constant(x))["output"]
        before = tf.reduce_mean(tf.square(output - 1))
    for variable, gradient in zip(loaded.trainable_variables, tape.gradient(before, loaded.trainable_variables)):
        variable.assign_sub(0.01 * tf.convert_to_tensor(gradient))
    after = tf.reduce_mean(tf.square(serve(input=tf.constant(x))["output"] - 1))
    converter = tf.lite.TFLiteConverter.from_saved_model(path, signature_keys=["serving_default"])
    lite = tf.lite.Interpreter(model_content=converter.convert()).get_signature_runner()
    return {"outputs": [output, lite(input=x)["output"]], "improved": bool(after < before)}


def fit_stateful(weights, series):
    stack = [layers.LSTM(units, stateful=True, return_sequences=True) for units in (1, 32, 1)]
    model = keras.Sequential([keras.Input((32, 1), batch_size=64), *stack])
    model.set_weights(weights)
    model.compile(keras.optimizers.SGD(0.5), "mse")
    for x, y in 2 * list(zip(series, series[1:])):
        model.train_on_batch(x, y)
    return model.get_weights()
