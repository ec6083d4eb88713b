"""Builds Keras's own applications, with random weights, and writes them in each format."""

import functools
import inspect
from unittest import mock

import h5py
import keras
import numpy as np
from keras import layers
from keras.src.applications import convnext, resnet
from keras.src.legacy.saving import legacy_h5_format


def stages_v1(x):
    return resnet.stack_residual_blocks_v1(resnet.stack_residual_blocks_v1(x, 64, 1, 1, "conv2"), 128, 2, 2, "conv3")


def stages_v2(x):
    return resnet.stack_residual_blocks_v2(resnet.stack_residual_blocks_v2(x, 64, 2, 2, "conv2"), 128, 2, 1, "conv3")


SHALLOW = {
    "ShallowResNet50": functools.partial(resnet.ResNet, stages_v1, False, True),
    "ShallowResNet50V2": functools.partial(resnet.ResNet, stages_v2, True, True),
    "ShallowConvNeXtTiny": functools.partial(convnext.ConvNeXt, [1, 1, 2, 1], [4, 8, 16, 32], name="shallow"),
}


def randomize(model, x):
    """Gives every weight a value of its own that keeps the signal alive."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        if weight.name in ("beta", "bias"):
            weight.assign(random.normal(0, 0.3, weight.shape))
        elif weight.name == "kernel":
            fan_in = np.prod(weight.shape[:2] if weight.shape[-1] == 1 else weight.shape[:-1])
            weight.assign(random.standard_normal(weight.shape, "float32") / np.sqrt(fan_in))
        elif weight.name == "gamma" or "layer_scale" in weight.path:
            weight.assign(random.uniform(0.3, 0.8, weight.shape))
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    for layer in norms:
        layer.momentum = 0.0
    model(x, training=True)
    for layer in norms:
        layer.moving_variance.assign(layer.moving_variance * random.uniform(1, 1.3, layer.beta.shape) + 0.003)


def write(name, settings, image_shape, paths, published=False):
    keras.utils.set_random_seed(1)
    build = SHALLOW.get(name) or getattr(keras.applications, name)
    if published:
        # Keras changes the graph for what it downloads, which has these statistics.
        with mock.patch("keras.src.utils.file_utils.get_file"), mock.patch("keras.Model.load_weights"):
            model = build(weights="imagenet", **settings)
        model.layers[2].set_weights([np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225]), np.array(0)])
        model.layers[2].finalize_state()
    else:
        model = build(weights=None, **settings)
    random = np.random.default_rng(1)
    pixels = (random.uniform(0, 100, [6, *image_shape]) + random.uniform(0, 155, [6, 1, 1, image_shape[2]])).astype("float32")
    x = inspect.getmodule(getattr(keras.applications, name.removeprefix("Shallow"))).preprocess_input(pixels.copy())
    randomize(model, x)
    for path in paths:
        if path.endswith(".weights.h5"):
            model.save_weights(path)
        elif path.endswith("_weights.h5"):  # the form that Keras publishes
            with h5py.File(path, "w") as file:
                legacy_h5_format.save_weights_to_hdf5_group(file, model)
        else:
            model.save(path)
    return {
        "pixels": pixels,
        "y": model(x),
        "names": [layer.name for layer in model.layers if layer.weights],
        "rates": [layer.rate for layer in model.layers if isinstance(layer, layers.Dropout)],
    }


def predict(path, x):
    return keras.saving.load_model(path)(x)
