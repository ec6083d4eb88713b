"""Enables LoRA on a model of Keras, trains it and saves it."""

import keras
import numpy as np
from keras import layers


def train(folder):
    keras.utils.set_random_seed(1)
    ids = keras.Input((5,), dtype="int32")
    embedding = layers.Embedding(9, 4, name="embedding")
    attention, head = layers.MultiHeadAttention(2, 3), layers.Dense(2, name="head")
    hidden = embedding(ids)
    model = keras.Model(ids, head(hidden + attention(hidden, hidden)))
    model.save(folder + "/plain.keras")

    for layer in embedding, attention.query_dense, attention.output_dense, head:
        layer.enable_lora(2, lora_alpha=6)
    random = np.random.default_rng(1)
    start = [random.normal(0, 0.3, w.shape).astype("float32") for w in model.weights]
    model.set_weights(start)
    x, y = random.integers(0, 9, (8, 5), "int32"), random.normal(size=(8, 5, 2)).astype("float32")
    model.compile(keras.optimizers.SGD(0.1), "mse", run_eagerly=True)
    model.fit(x, y, batch_size=4, shuffle=False, verbose=0)
    model.save(folder + "/adapted.keras")
    names = [w.name for w in model.trainable_weights]
    return {"x": [x], "y": [y], "start": start, "end": model.get_weights(), "predictions": [model(x)], "names": names}


def predict(path, x):
    model = keras.saving.load_model(path, compile=False)
    assert model.get_layer("head").lora_rank == 2 and model.get_layer("head").lora_alpha == 6
    return [model(x)]
