"""Exports the recurrent layers of Keras 2 and 3 for recurrent_kernels_test.go."""

import warnings

import keras
import tensorflow as tf
import tf_keras

warnings.filterwarnings("ignore", ".*was passed an input with a mask")


def standard_outputs(layers, x, mask, state):
    """Returns the outputs of layers that the kernels can run, in 10 loops."""
    both = {"return_sequences": True, "return_state": True}
    return [
        layers.LSTM(5)(x),
        layers.GRU(5, go_backwards=True, return_sequences=True)(x),
        *layers.LSTM(3, use_bias=False, **both)(x, mask=mask, initial_state=[state, state]),
        *layers.GRU(3, reset_after=False, go_backwards=True, **both)(x, mask=mask, initial_state=[state]),
        layers.GRU(3, bias_initializer="random_normal")(x, mask=mask, initial_state=[state]),
        layers.SimpleRNN(4, zero_output_for_mask=True)(x, mask=mask),
        layers.Bidirectional(layers.LSTM(2, return_sequences=True))(x, mask=mask),
        layers.LSTM(3, dropout=0.1, recurrent_dropout=0.1)(x),
        layers.GRU(3, recurrent_dropout=0.1, bias_initializer="random_normal")(x),
    ]


def other_outputs(layers, x):
    """Returns the outputs of layers that only look like those, in 2 loops."""
    return [layers.LSTM(3, recurrent_activation="hard_sigmoid")(x), layers.GRU(3, recurrent_activation="tanh")(x)]


def export(path, version, steps, inputs):
    library = {2: tf_keras, 3: keras}[version]
    library.utils.set_random_seed(1)
    x = library.Input((steps, 2), name="x")
    mask = library.Input((steps,), dtype="bool", name="mask")
    state = library.Input((3,), name="state")
    outputs = standard_outputs(library.layers, x, mask, state) + other_outputs(library.layers, x)
    model = library.Model([x, mask, state], outputs)

    @tf.function(input_signature=[tf.TensorSpec(t.shape, t.dtype) for t in (x, mask, state)])
    def serve(x, mask, state):
        return {str(i): y for i, y in enumerate(model([x, mask, state], training=False))}

    module = tf.Module()
    module.weights = [getattr(w, "value", w) if version == 3 else w for w in model.variables]
    tf.saved_model.save(module, path, signatures=serve)
    return serve(**inputs)
