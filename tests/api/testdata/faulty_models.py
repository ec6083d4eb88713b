"""Writes SavedModels that load in other tools and then fail at every call."""

import os

import tensorflow as tf


def partly_broken(path):
    model = tf.Module()
    model.scale = tf.Variable(2.0, name="scale")
    model.lost = tf.Variable(3.0, name="lost")
    numbers = [tf.TensorSpec([None])]

    def cudnn(x):
        x = tf.reshape(x, [1, 1, -1])
        return tf.raw_ops.CudnnRNN(input=x, input_h=x, input_c=x, params=tf.zeros([16]))[0]

    signatures = {
        "sound": lambda x: x * model.scale,
        "lost": lambda x: x * model.lost,
        "cudnn": cudnn,
        "callback": lambda x: tf.py_function(lambda y: y, [x], tf.float32),
    }
    tf.saved_model.save(model, path, {key: tf.function(f, numbers) for key, f in signatures.items()})

    # Write the checkpoint again without one variable.
    prefix = os.path.join(path, "variables", "variables")
    reader = tf.train.load_checkpoint(prefix)
    keys = [key for key in reader.get_variable_to_shape_map() if not key.startswith("lost/")]
    values = [tf.constant(reader.get_tensor(key)) for key in keys]
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=keys, shape_and_slices=[""] * len(keys), tensors=values)


def keras_saved_directly(path):
    """Saves a Keras 3 model with tf.saved_model.save rather than model.export."""
    import keras

    model = keras.Sequential([keras.Input([2], name="x"), keras.layers.Dense(1, kernel_initializer="ones")])
    tf.saved_model.save(model, path)


def tokenizer(path):
    """Saves a model with an op of tensorflow-text, and returns the op's library."""
    import tensorflow_text

    model = tf.Module()
    model.tokenizer = tensorflow_text.WhitespaceTokenizer()
    split = tf.function(lambda text: model.tokenizer.tokenize(text).values, [tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(model, path, split)
    return os.path.join(tensorflow_text.__path__[0], "python", "ops", "_whitespace_tokenizer_v2.so")
