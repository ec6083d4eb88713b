"""Conditions and loops whose bodies need the host, as Python writes them."""

import tensorflow as tf


def export(path):
    """Returns an input for each signature."""
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    rows = tf.TensorSpec([None, 3], name="x")

    @tf.function(input_signature=[rows])
    def outer_size(x):
        size = tf.shape(x)[0]
        return tf.cond(size > 1, lambda: tf.reshape(x, [size * 3]) * module.scale, lambda: tf.zeros([size]))

    @tf.function(input_signature=[rows])
    def host_op(x):
        return tf.cond(tf.size(x) > 1, lambda: tf.strings.to_number(tf.as_string(x * module.scale)), lambda: x)

    @tf.function(input_signature=[tf.TensorSpec([None], "string", name="x")])
    def images(x):
        return tf.map_fn(lambda file: tf.cast(tf.io.decode_jpeg(file, 3), "float32"), x, fn_output_signature="float32")

    signatures = {"outer_size": outer_size, "host_op": host_op, "images": images}
    file = tf.io.encode_jpeg(tf.constant(0, "uint8", [4, 4, 3]))
    inputs = {"outer_size": tf.ones([2, 3]), "host_op": tf.ones([2, 3]), "images": tf.stack([file, file])}
    tf.saved_model.save(module, path, signatures)
    for name, signature in tf.saved_model.load(path).signatures.items():
        signature(x=inputs[name])
    return inputs
