"""The usual models of Keras 3, Keras 2 and TensorFlow 1, as SavedModels."""

import functools
import os

import keras
import tensorflow as tf
import tf_keras
from tf_keras.src.layers.rnn import legacy_cells as rnn

v1 = tf.compat.v1



def chain(*steps):
    return lambda x: functools.reduce(lambda x, step: step(x), steps, x)


def keras_models(k):
    n = k.layers

    def transformer(ids):
        x = n.Embedding(10, 4, mask_zero=True)(ids)
        x = n.LayerNormalization()(x + n.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True))
        x = n.Dense(4, activation="gelu")(x)
        return n.GlobalAveragePooling1D()(n.Attention()([x, x]))

    def residual(x):
        y = n.BatchNormalization()(n.DepthwiseConv2D(3, strides=2)(n.ZeroPadding2D()(x)))
        gate = n.Conv2D(3, 1, activation="sigmoid")(n.Reshape((1, 1, 3))(n.GlobalMaxPooling2D()(y)))
        y = n.Concatenate()([n.Multiply()([y, gate]), n.AveragePooling2D(2)(x)])
        return n.Dense(2, activation="swish")(n.Dropout(0.5)(n.Flatten()(n.Cropping2D(1)(y))))

    floats, ids = "float32", "int32"
    return {
        "mlp": ((4, 3), floats, chain(n.Flatten(), n.Normalization(mean=1, variance=2), n.Dense(5, "relu"), n.Dense(2, "softmax"))),
        "residual": ((8, 8, 3), floats, residual),
        "any_image": ((None, None, 3), floats, chain(
            n.Rescaling(0.5), n.Conv2D(4, 3), n.MaxPooling2D(), n.SeparableConv2D(4, 2, dilation_rate=2), n.Conv2DTranspose(4, 3, 2),
            n.UpSampling2D(), n.GroupNormalization(2), n.Resizing(3, 3), n.GlobalAveragePooling2D())),
        "audio": ((None, 2), floats, chain(
            n.Conv1D(3, 2, padding="causal", dilation_rate=2), n.MaxPooling1D(), n.Dense(3), n.LayerNormalization(), n.GlobalMaxPooling1D())),
        "masked_recurrent": ((None,), ids, chain(
            n.Embedding(10, 4, mask_zero=True), n.Bidirectional(n.LSTM(3, return_sequences=True)), n.GRU(3, return_sequences=True), n.SimpleRNN(2))),
        "sequences": ((40, 2), floats, chain(
            n.Masking(), n.LSTM(3), n.RepeatVector(40), n.GRU(3, return_sequences=True), n.TimeDistributed(n.Dense(2)), n.Flatten())),
        "video": ((3, 4, 4, 1), floats, chain(n.ConvLSTM2D(2, 2, return_sequences=True), n.TimeDistributed(n.Flatten()))),
        "transformer": ((None,), ids, transformer),
    }


def tf1_models():
    def weights(*shape):
        return v1.Variable(tf.random.normal(shape, seed=1), use_resource=False)

    def cnn(x):
        x = tf.nn.relu(tf.nn.conv2d(tf.reshape(x, [-1, 6, 6, 1]), weights(3, 3, 1, 2), 1, "SAME") + weights(2))
        x = tf.nn.lrn(tf.nn.max_pool2d(x, 2, 2, "VALID"))
        training = v1.placeholder_with_default(False, [])
        x = tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x)
        return tf.argmax(tf.reshape(x, [-1, 18]) @ weights(18, 3), 1)

    def recurrent(x, lengths=None):
        cells = rnn.MultiRNNCell([rnn.LSTMCell(3), rnn.GRUCell(3)])
        y, _ = v1.nn.dynamic_rnn(cells, x, lengths, dtype=tf.float32)
        flat = tf.reshape(tf.transpose(y, [1, 0, 2]), [-1, 3]) @ weights(3, 2)
        return tf.reshape(flat, [tf.shape(y)[1], -1, 2])[-1]

    def with_lengths(x):
        return recurrent(x, tf.reduce_sum(tf.cast(x[:, :, 0] > 0, tf.int32), 1))

    def bert(ids):
        batch, length = tf.shape(ids)[0], tf.shape(ids)[1]
        x = tf.reshape(tf.one_hot(tf.reshape(ids, [-1]), 10) @ weights(10, 4), [batch, length, 4])
        x += tf.slice(weights(50, 4), [0, 0], [length, -1])[None]
        flat = tf.reshape(x, [-1, 4])
        q, k, v = (tf.transpose(tf.reshape(flat @ weights(4, 4), [batch, length, 2, 2]), [0, 2, 1, 3]) for _ in range(3))
        mask = tf.ones([batch, length, 1]) * tf.cast(tf.reshape(ids > 0, [batch, 1, length]), tf.float32)
        scores = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) - 1e4 * (1 - mask[:, None]))
        flat += tf.reshape(tf.transpose(scores @ v, [0, 2, 1, 3]), [batch * length, 4])
        mean, variance = tf.nn.moments(flat, [1], keepdims=True)
        flat = tf.nn.batch_normalization(flat, mean, variance, weights(4), weights(4), 1e-6)
        return tf.squeeze(tf.reshape(flat, [batch, length, 4])[:, 0:1, :], 1)

    return {
        "cnn": ((36,), tf.float32, cnn), "recurrent": ((None, 2), tf.float32, recurrent),
        "with_lengths": ((None, 2), tf.float32, with_lengths), "bert": ((None,), tf.int32, bert),
    }


def export(folder):
    for name, (shape, dtype, body) in keras_models(keras).items():
        x = keras.Input(shape, dtype=dtype)
        keras.Model(x, body(x)).export(os.path.join(folder, "keras3_" + name), verbose=False)
    for name, (shape, dtype, body) in keras_models(tf_keras).items():
        x = tf_keras.Input(shape, dtype=dtype)
        tf_keras.Model(x, body(x)).export(os.path.join(folder, "keras2_" + name))
    v1.disable_control_flow_v2()
    try:
        for name, (shape, dtype, body) in tf1_models().items():
            with tf.Graph().as_default(), v1.Session() as session:
                x = v1.placeholder(dtype, (None, *shape))
                y = body(x)
                session.run(v1.global_variables_initializer())
                v1.saved_model.simple_save(session, os.path.join(folder, "tf1_" + name), {"x": x}, {"y": y})
    finally:
        v1.enable_control_flow_v2()
