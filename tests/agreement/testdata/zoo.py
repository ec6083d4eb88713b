"""The models of internal/testing/zoo, in Keras."""

import keras
from keras import layers


def mlp():
    return keras.Sequential([keras.Input((784,)), layers.Dense(128, activation="relu"), layers.Dense(10)])


def cnn():
    return keras.Sequential(
        [
            keras.Input((12, 12, 1)),
            layers.Rescaling(0.5, -0.25),
            layers.Conv2D(8, 3),
            layers.BatchNormalization(),
            layers.Activation("relu"),
            layers.MaxPooling2D(),
            layers.Reshape((-1, 8)),
            layers.Dense(4),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )


def reader(steps, recurrent):
    embedding = layers.Embedding(10000, recurrent.units, mask_zero=True)
    return keras.Sequential([keras.Input((steps,), dtype="int32"), embedding, recurrent, layers.Dense(2)])


def lstm(steps, units):
    return reader(steps, layers.LSTM(units))


def gru(steps, units):
    return reader(steps, layers.GRU(units))


def transformer(steps, dropout):
    def residual(x, change):
        return layers.LayerNormalization()(layers.Add()([x, layers.Dropout(dropout)(change)]))

    ids = keras.Input((steps,), dtype="int32")
    x = layers.Embedding(10000, 64)(ids)
    x = residual(x, layers.MultiHeadAttention(4, 16)(x, x))
    x = residual(x, layers.Dense(64)(layers.Dense(128, activation="relu")(x)))
    return keras.Model(ids, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))


def conv(x, filters, padding):
    return layers.Conv2D(filters, 3, padding=padding, activation="relu")(x)


def resnet(dropout):
    image = keras.Input((32, 32, 3))
    x = layers.MaxPooling2D(3)(conv(conv(image, 32, "valid"), 64, "valid"))
    for _ in range(2):
        x = layers.Add()([conv(conv(x, 64, "same"), 64, "same"), x])
    x = layers.GlobalAveragePooling2D()(conv(x, 64, "valid"))
    x = layers.Dropout(dropout)(layers.Dense(256, activation="relu")(x))
    return keras.Model(image, layers.Dense(10)(x))


def unet(side, dropout):
    def block(x, filters):
        return conv(layers.Dropout(dropout)(conv(x, filters, "same")), filters, "same")

    x = image = keras.Input((side, side, 1))
    skips = []
    for filters in (16, 32, 64, 128):
        skips.append(block(x, filters))
        x = layers.MaxPooling2D()(skips[-1])
    x = block(x, 256)
    for filters in (128, 64, 32, 16):
        x = layers.Conv2DTranspose(filters, 2, strides=2, padding="same")(x)
        x = block(layers.Concatenate()([x, skips.pop()]), filters)
    return keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))
