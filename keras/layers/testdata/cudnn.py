"""The weights that Keras would hand to cuDNN."""

from unittest import mock

import tensorflow as tf
from keras.src.backend.tensorflow import rnn


def packed_weights(name, weights):
    x, h = tf.zeros((1, 1, len(weights[0]))), tf.zeros((1, len(weights[1])))
    build = {"is_cuda_build": True, "is_rocm_build": False}
    with (
        mock.patch.object(tf.sysconfig, "get_build_info", return_value=build),
        mock.patch.object(tf.raw_ops, "CudnnRNNV3", return_value=[h[None]] * 5) as kernel,
    ):
        if name == "LSTM":
            rnn._cudnn_lstm(x, h, h, *weights, None, True, False, True)
        else:
            rnn._cudnn_gru(x, h, *weights, None, True, False, True)
    return kernel.call_args.kwargs["params"]
