"""What Python does with the models of type_inference_test.go."""

import keras
import tensorflow as tf
import zoo


def nested_dice(y_true, y_pred):
    def without_targets():
        return tf.cond(
            tf.reduce_max(y_pred) > 0.5, lambda: tf.reduce_mean(y_pred**2), lambda: 0.1 * tf.reduce_mean(y_pred)
        )

    def dice():
        return 1 - 2 * tf.reduce_sum(y_true * y_pred) / (tf.reduce_sum(y_true) + tf.reduce_sum(y_pred))

    return tf.cond(tf.equal(tf.reduce_sum(y_true), 0), without_targets, dice)


def slope(y_true, y_pred):
    y_pred = tf.constant(y_pred)
    with tf.GradientTape() as tape:
        tape.watch(y_pred)
        loss = nested_dice(tf.constant(y_true), y_pred)
    return tape.gradient(loss, y_pred)


def train(name, weights, x, y):
    """Returns the weights after an epoch of SGD, and the ops of the step."""
    if name == "dice":
        model, loss = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, "sigmoid")]), nested_dice
    else:
        model, loss = zoo.lstm(x.shape[1], 4), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.set_weights(weights)

    @tf.function(autograph=False)
    def step(x, y):
        with tf.GradientTape() as tape:
            value = loss(y, model(x, training=True))
        for weight, gradient in zip(model.trainable_weights, tape.gradient(value, model.trainable_weights)):
            weight.assign_sub(0.1 * tf.convert_to_tensor(gradient))

    traced = step.get_concrete_function(x[:2], y[:2])
    for start in range(0, len(x), 2):
        traced(tf.constant(x[start : start + 2]), tf.constant(y[start : start + 2]))
    ops = {node.op for function in traced.graph.as_graph_def().library.function for node in function.node_def}
    return {"weights": model.get_weights(), "ops": sorted(ops)}
