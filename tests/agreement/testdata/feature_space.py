"""Python's side of the tests of feature spaces."""

import keras
import numpy as np
import tensorflow as tf


def as_columns(columns):
    return {name: tf.constant(values)[:, None] for name, values in columns.items()}


def in_order(space, encoded):
    """Features come before crosses, each sorted by name."""
    if not isinstance(encoded, dict):
        return [np.asarray(encoded)]
    return [np.asarray(encoded[name]) for name in sorted(space.features) + sorted(space.crosses_by_name)]


def save(folder, version, separate, rows, unseen):
    """The features are not listed in the order of their names, by which no weight may be found."""
    if version == 2:
        import tf_keras as library
    else:
        library = keras
    kinds = library.utils.FeatureSpace
    indices = "int" if separate else "one_hot"
    features = {
        "weight": "float_normalized",
        "town": "string_categorical",
        "size": kinds.float_discretized(3),
        "price": kinds.float_rescaled(0.5, 1),
        "height": "float_normalized",
        "floor": kinds.integer_categorical(output_mode=indices),
        "flat": kinds.integer_hashed(4),
        "color": kinds.string_categorical(max_tokens=4, num_oov_indices=2),
        "Code": kinds.string_hashed(5, output_mode=indices),
        "age": "float",
    }
    crosses = [("town", "size"), kinds.cross(("floor", "color"), 7, output_mode=indices)]
    space = kinds(features, output_mode="dict" if separate else "concat", crosses=crosses, crossing_dim=6)
    quiet = {"verbose": 0} if version == 3 else {}
    space.adapt(tf.data.Dataset.from_tensor_slices(rows).batch(100), **quiet)
    space.save(f"{folder}/space.keras")
    library.Model(space.get_inputs(), space.get_encoded_features()).save(f"{folder}/model.keras")
    return in_order(space, space(as_columns(unseen)))


def encode(path, unseen):
    space = keras.saving.load_model(path)
    return in_order(space, space(as_columns(unseen)))
