"""What Keras does with the models of model_training_test.go and tape_state_test.go."""

import keras
import numpy as np
import tensorflow as tf
import zoo
from keras import layers, losses, ops, optimizers, regularizers


def arrays(tensors):
    return [np.asarray(tf.convert_to_tensor(t)) for t in tensors]


def compiled(name, x):
    from_logits = losses.SparseCategoricalCrossentropy(from_logits=True)
    build, optimizer, loss = {
        "MLP": (zoo.mlp, optimizers.Adam(), from_logits),
        "CNN": (zoo.cnn, optimizers.SGD(momentum=0.9), losses.CategoricalCrossentropy()),
        "ResNet": (lambda: zoo.resnet(0.0), optimizers.RMSprop(), from_logits),
        "UNet": (lambda: zoo.unet(x.shape[1], 0.0), optimizers.Adam(), losses.BinaryCrossentropy()),
        "LSTM": (lambda: zoo.lstm(5, 4), optimizers.Adam(), from_logits),
        "GRU": (lambda: zoo.gru(5, 4), optimizers.Adam(), from_logits),
    }[name]
    model = build()
    model.compile(optimizer, loss, run_eagerly=True)
    return model


def train(name, weights, x, y, batch):
    """The first batch's outputs and gradients, and the weights after one pass."""
    model = compiled(name, x)
    model.set_weights(weights)
    with tf.GradientTape() as tape:
        output = model(x[:batch], training=True)
        loss = model.loss(y[:batch], output)
    gradients = tape.gradient(loss, model.trainable_weights)
    model.set_weights(weights)
    history = model.fit(x, y, batch_size=batch, shuffle=False, verbose=0)
    return {
        "output": output.numpy(),
        "gradients": arrays(gradients),
        "weights": model.get_weights(),
        "loss": history.history["loss"][0],
    }


def ten_steps(name, weights, x, y, batch):
    """Also measures how far Keras lands from itself when each batch is reversed."""
    result = train(name, weights, x, y, batch)
    rows = np.arange(len(x)).reshape(-1, batch)[:, ::-1].ravel()
    other = train(name, weights, x[rows], y[rows], batch)
    result["selfDifference"] = max(float(np.abs(a - b).max()) for a, b in zip(result["weights"], other["weights"]))
    return result


def fitted(model, weights, x, y, **options):
    model.set_weights(weights)
    history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0, **options)
    return {
        "history": history.history,
        "weights": model.get_weights(),
        "layers": [layer.name for layer in model.layers],
    }


def branching(weights, tokens, features, tags, score, tag_weights, score_weights):
    keras.backend.clear_session()
    encoder = keras.Sequential(
        [keras.Input((3,)), layers.Dense(3, activation="tanh", kernel_regularizer=regularizers.L2(0.1))], name="encoder"
    )
    token_input, feature_input = keras.Input((5,), dtype="int32"), keras.Input((3,))
    steps = layers.Embedding(7, 4, mask_zero=True)(token_input)
    steps = layers.BatchNormalization()(steps)
    tag_output = layers.Dense(3, activation="softmax", name="tags")(steps)
    x = encoder(encoder(feature_input) * 0.5 + feature_input)
    x = layers.Dense(3, trainable=False, name="frozen")(x)
    x = layers.Dense(2, activity_regularizer=regularizers.L1(0.05), kernel_constraint="non_neg", name="bounded")(x)
    score_output = layers.Dense(1, name="score")(x)
    model = keras.Model([token_input, feature_input], [tag_output, score_output])
    model.compile(
        optimizers.SGD(0.1),
        loss=["sparse_categorical_crossentropy", "mse"],
        loss_weights=[1.0, 0.3],
        metrics=[["accuracy"], [keras.metrics.MeanAbsoluteError()]],
        weighted_metrics=[["accuracy"], []],
        run_eagerly=True,
    )
    return fitted(
        model,
        weights,
        [tokens, features],
        [tags, score],
        sample_weight=[tag_weights, score_weights],
        validation_split=0.3,
    )


def class_weighted(weights, x, y):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(3, activation="softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", weighted_metrics=["accuracy"], run_eagerly=True)
    return fitted(model, weights, x, y, class_weight={0: 3.0, 1: 0.5}, validation_data=(x, y))


def random_graph(steps, weights, x):
    shared = [layers.Dense(4, activation="tanh") for _ in range(3)]
    values = [keras.Input((4,))]
    for kind, a, b, layer in steps:
        a, b = values[a], values[b]
        if kind == 0:
            values.append(shared[layer](a))
        elif kind == 1:
            values.append(layers.Add()([a, b]))
        elif kind == 2:
            values.append(ops.tanh(a * b))
        else:
            left, right = ops.split(a, 2, axis=1)
            values.append(layers.Concatenate()([right, left if kind == 3 else right]))
    model = keras.Model(values[0], layers.Add()([shared[i % 3](v) for i, v in enumerate(values)]))
    model.set_weights(weights)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x)))
    return arrays(tape.gradient(loss, model.trainable_weights))


def cycle(weights, a, b, steps):
    def translator():
        return keras.Sequential([keras.Input((3,)), layers.Dense(5, activation="tanh"), layers.Dense(3)])

    forward, backward = translator(), translator()
    variables = forward.weights + backward.weights
    for variable, value in zip(variables, weights):
        variable.assign(value)
    optimizer = optimizers.Adam(0.01)
    for _ in range(steps):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.abs(backward(forward(a)) - a)) + tf.reduce_mean(tf.abs(forward(backward(b)) - b))
        optimizer.apply(tape.gradient(loss, variables), variables)
    return arrays(variables)


def consume_export(path, x):
    """Runs an export through tf.saved_model.load, with a gradient step, and through TFSMLayer."""
    loaded = tf.saved_model.load(path)
    serve = loaded.signatures["serving_default"]
    with tf.GradientTape() as tape:
        output = serve(input=tf.constant(x))["output"]
        before = tf.reduce_mean(tf.square(output - 0.1))
    for variable, gradient in zip(loaded.trainable_variables, tape.gradient(before, loaded.trainable_variables)):
        variable.assign_sub(0.01 * gradient)
    after = tf.reduce_mean(tf.square(serve(input=tf.constant(x))["output"] - 0.1))
    converter = tf.lite.TFLiteConverter.from_saved_model(path, signature_keys=["serving_default"])
    lite = tf.lite.Interpreter(model_content=converter.convert()).get_signature_runner()
    layer = keras.layers.TFSMLayer(path, call_endpoint="serving_default")
    return {
        "outputs": [output.numpy(), layer(x)["output"].numpy(), lite(input=x)["output"]],
        "improved": bool(after < before),
    }
