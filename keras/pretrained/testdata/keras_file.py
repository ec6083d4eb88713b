import keras


def predict(path, inputs):
    return keras.saving.load_model(path)(list(inputs))
