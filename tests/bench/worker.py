"""Python's side of the benchmark: it answers the requests that worker.go describes.

Keras is imported only by the jobs that use it, so that it is not held against a prediction's start.
"""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from protocol import Job, Reply, Runner, repeating, serve


def new_model(job: Job) -> Any:
    import keras
    import zoo

    def reader(recurrent: Any) -> Any:
        embedding = keras.layers.Embedding(10000, job["units"], mask_zero=not job["no_mask"])
        ids = keras.Input((job["length"],), dtype="int32")
        return keras.Sequential([ids, embedding, recurrent(job["units"]), keras.layers.Dense(2)])

    builders: dict[str, Callable[[], Any]] = {
        "mlp": zoo.mlp,
        "lstm": lambda: reader(keras.layers.LSTM),
        "gru": lambda: reader(keras.layers.GRU),
        "transformer": lambda: zoo.transformer(job["length"], 0.1),
        "resnet": lambda: zoo.resnet(0.5),
        "unet": lambda: zoo.unet(job["length"], 0.1),
        "mobilenet": lambda: keras.applications.MobileNetV2(weights=None),
    }
    return builders[job["model"]]()


def read_data(job: Job) -> tuple[Any, Any]:
    return np.load(os.path.join(job["data"], "x.npy")), np.load(os.path.join(job["data"], "y.npy"))


def prepare_fit(job: Job) -> Runner:
    import keras

    x, y = read_data(job)
    model = new_model(job)
    from_logits = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(
        optimizer="adam",
        loss="binary_crossentropy" if job["model"] == "unet" else from_logits,
        metrics=["accuracy"],
        jit_compile=job["xla"] or "auto",
        steps_per_execution=job["steps_per_call"] or 1,
    )

    # Only the epochs count: what fit does before them would weigh too much in a short round.
    def run(count: int) -> Reply:
        marks: list[float] = []

        def mark(*_: object) -> None:
            marks.append(time.perf_counter())

        clock = keras.callbacks.LambdaCallback(on_epoch_begin=mark, on_epoch_end=mark)
        history = model.fit(x, y, batch_size=job["batch"], epochs=count, verbose=0, callbacks=[clock])
        return {"seconds": marks[-1] - marks[0], "accuracy": max(history.history["accuracy"])}

    return run


def prepare_mirrored(job: Job) -> Runner:
    """Trains in a loop of its own, as TensorFlow's guide to multi-worker training does."""
    import keras

    in_cluster = "TF_CONFIG" in os.environ
    strategy = tf.distribute.MultiWorkerMirroredStrategy() if in_cluster else tf.distribute.get_strategy()
    x, y = read_data(job)
    with strategy.scope():
        model, optimizer = new_model(job), keras.optimizers.Adam()
        optimizer.build(model.trainable_variables)
        accuracy = keras.metrics.SparseCategoricalAccuracy()

    def shard(context: Any) -> Any:
        rows = tf.data.Dataset.from_tensor_slices((x, y)).shard(context.num_input_pipelines, context.input_pipeline_id)
        batch = context.get_per_replica_batch_size(job["batch"])
        return rows.shuffle(len(x)).repeat().batch(batch, drop_remainder=True).prefetch(2)

    def step(images: Any, labels: Any) -> None:
        with tf.GradientTape() as tape:
            logits = model(images, training=True)
            losses = keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)
            loss = tf.reduce_sum(losses) / job["batch"]
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        accuracy.update_state(labels, logits)

    batches = iter(strategy.distribute_datasets_from_function(shard))
    traced = tf.function(lambda batches: strategy.run(step, next(batches)))
    steps = repeating(lambda: traced(batches))
    return lambda count: steps(count * job["steps"])


def prepare_export(job: Job) -> Runner:
    model = new_model(job)
    return repeating(lambda: model.export(job["path"], verbose=False))


def prepare_predict(job: Job) -> Runner:
    model = tf.saved_model.load(job["path"])
    signature = model.signatures["serving_default"]
    signature.owner = model  # keeps the variables alive
    ((key, spec),) = signature.structured_input_signature[1].items()
    (output,) = signature.structured_outputs
    inputs = {key: tf.ones([job["batch"], *spec.shape[1:]], spec.dtype)}
    return repeating(lambda: signature(**inputs)[output].numpy())


def prepare_add(_: Job) -> Runner:
    a, b = tf.ones([]), tf.ones([])
    return repeating(lambda: tf.add(a, b))


def prepare_tape(_: Job) -> Runner:
    x, labels = tf.ones([32, 16]), tf.zeros([32], tf.int32)
    weights = [tf.Variable(tf.ones(dims) * 0.01) for dims in ([16, 32], [32], [32, 10], [10])]

    def step() -> None:
        with tf.GradientTape() as tape:
            logits = tf.nn.relu(x @ weights[0] + weights[1]) @ weights[2] + weights[3]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(gradient * 0.01, read_value=False)

    return repeating(step)


PREPARERS: dict[str, Callable[[Job], Runner]] = {
    "fit": prepare_fit,
    "mirrored": prepare_mirrored,
    "export": prepare_export,
    "predict": prepare_predict,
    "add": prepare_add,
    "tape": prepare_tape,
}


if __name__ == "__main__":
    serve(PREPARERS)
