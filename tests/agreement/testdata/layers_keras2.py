"""Layers whose configs Keras 2 spells in its own way."""

import json

import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras import layers


def cases():
    steps, image, volume = (2, 5, 4), (2, 5, 6, 4), (2, 3, 4, 3, 2)
    random = np.random.default_rng(1)
    results = []
    for layer, *shapes in [
        (layers.Conv1D(2, 2, padding="causal"), steps),
        (layers.Conv2D(2, 3, activation="relu"), image),
        (layers.Conv2DTranspose(2, 3, strides=2), image),
        (layers.Conv3DTranspose(2, 2), volume),
        (layers.DepthwiseConv2D(2, depth_multiplier=2), image),
        (layers.SeparableConv1D(2, 2, padding="causal"), steps),
        (layers.SeparableConv2D(2, 2), image),
        (layers.Bidirectional(layers.LSTM(2, implementation=1, return_sequences=True)), steps),
        (layers.RNN([layers.GRUCell(2, reset_after=False), layers.SimpleRNNCell(2)]), steps),
        (layers.ConvLSTM1D(2, 2, recurrent_activation="sigmoid"), image),
        (layers.MaxPooling1D(), steps),
        (layers.AveragePooling2D(3, 2, "same"), image),
        (layers.GlobalAveragePooling1D(), steps),
        (layers.ZeroPadding1D((1, 2)), steps),
        (layers.ZeroPadding2D((1, 2)), image),
        (layers.Cropping1D(), steps),
        (layers.Cropping3D(), volume),
        (layers.UpSampling1D(), steps),
        (layers.UpSampling2D(interpolation="gaussian"), image),
        (layers.UpSampling2D(interpolation="area"), image),
        (layers.UpSampling2D(interpolation="mitchellcubic"), image),
        (layers.Permute((2, 1)), steps),
        (layers.Concatenate(axis=1), steps, steps),
        (layers.Dot((1, 1), normalize=True), steps, steps),
        (layers.LayerNormalization(), steps),
        (layers.GroupNormalization(2), image),
        (layers.UnitNormalization(), steps),
        (layers.ReLU(max_value=0.5, negative_slope=0.1), steps),
        (layers.LeakyReLU(0.1), steps),
        (layers.ThresholdedReLU(0.5), steps),
        (layers.PReLU(shared_axes=[1]), steps),
        (layers.ELU(0.5), steps),
        (layers.Softmax(), steps),
        (layers.SpatialDropout1D(0.5), steps),
        (layers.SpatialDropout2D(0.5), image),
        (layers.GaussianNoise(2.0), steps),
        (layers.GaussianDropout(0.5), steps),
        (layers.AlphaDropout(0.5), steps),
        (layers.ActivityRegularization(l1=0.1), steps),
        (layers.Masking(), steps),
        (layers.EinsumDense("abc,cd->abd", (None, 3), bias_axes="d"), steps),
        (layers.Attention(use_scale=True), steps, steps),
        (layers.AdditiveAttention(), steps, steps),
        (layers.MultiHeadAttention(2, 3), steps, steps),
    ]:
        inputs = [tf.constant(random.normal(size=shape), "float32") for shape in shapes]
        args = inputs if len(inputs) == 1 or isinstance(layer, layers.MultiHeadAttention) else [inputs]
        layer(*args)
        layer.set_weights([random.normal(size=w.shape) / 2 for w in layer.weights])
        config = json.dumps(tf_keras.saving.serialize_keras_object(layer))
        weights = [np.asarray(w) for w in layer.get_weights()]
        results.append({"Config": config, "Weights": weights, "Inputs": inputs, "Output": layer(*args)})
    return results
