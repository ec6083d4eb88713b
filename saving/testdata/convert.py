"""Makes .tflite files with TensorFlow's converter, and runs them in LiteRT's own interpreter."""

import pathlib
import tempfile

import numpy as np
import tensorflow as tf


def convert(signatures, variables=(), **settings):
    module = tf.Module()
    module.kept = list(variables)
    traces = {key: tf.function(f).get_concrete_function(*specs) for key, (f, *specs) in signatures.items()}
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, traces)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        for name, value in settings.items():
            setattr(converter, name, value)
        return converter.convert()


def single(function, *specs, **settings):
    return convert({"serving_default": (function, *specs)}, **settings)


def spec(name, *shape, dtype="float32"):
    return tf.TensorSpec(shape, dtype, name)


def without_signatures(file):
    from ai_edge_litert import schema_py_generated as schema
    from flatbuffers import Builder

    model, builder = schema.ModelT.InitFromPackedBuf(file, 0), Builder()
    model.signatureDefs = None
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def everything(folder):
    random = np.random.default_rng(1)
    kernel, table = (random.normal(size=shape).astype("float32") for shape in ((3, 3, 2, 64), (9, 4)))
    image, ids, row = spec("image", None, None, 6, 2), spec("ids", None, None, dtype="int32"), spec("x", None)
    square, total = spec("x", 2, 2), tf.Variable(0.0)

    def cnn(image):
        return {"features": tf.reduce_mean(tf.nn.relu(tf.nn.conv2d(image, kernel, [1, 2], "SAME", dilations=1)), 2)}

    def embed(ids):
        flat = tf.reshape(tf.gather(table, ids), [tf.shape(ids)[0], -1])
        return {"flat": flat, "squashed": tf.tanh(flat), "shape": tf.shape(flat), "same": ids, "fixed": table}

    def positive(x):
        return {"places": tf.where(x > 0), "doubled": 2 * tf.boolean_mask(x, x > 0)}

    def halve(x):
        return {"y": tf.while_loop(lambda x: tf.reduce_max(x) > 0.1, lambda x: [x / 2], [x])[0]}

    def samples():
        return ([random.normal(size=(1, 1, 6, 2)).astype("float32")] for _ in range(8))

    small = {"optimizations": [tf.lite.Optimize.DEFAULT]}
    integers = {"representative_dataset": samples, "inference_input_type": tf.int8, "inference_output_type": tf.uint8}
    flex = tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS])
    arithmetic = (lambda z, a: {"quotient": z / a, "difference": z - a}, spec("z", None, 2), spec("a", 2))
    files = {
        "cnn": single(cnn, image),
        "int8_weights": single(cnn, image, **small),
        "float16_weights": single(cnn, image, target_spec=tf.lite.TargetSpec(supported_types=[tf.float16]), **small),
        "integers": single(cnn, image, **small, **integers),
        "several": convert({"serving_default": arithmetic, "embed": (embed, ids), "halve": (halve, row)}),
        "positive": single(positive, row),
        "no_signature": without_signatures(single(*arithmetic)),
        "counter": single(lambda x: {"total": total.assign_add(x)}, spec("x"), variables=[total]),
        "flex": single(lambda x: {"y": tf.linalg.det(x)}, square, target_spec=flex),
        "custom": single(lambda x: {"y": tf.linalg.det(x)}, square, allow_custom_ops=True),
        "text": single(lambda x: {"y": x == "a"}, spec("x", None, dtype="string")),
    }
    for name, file in files.items():
        pathlib.Path(folder, name + ".tflite").write_bytes(file)


def interpret(path, key, inputs):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path)
    if interpreter.get_signature_list():
        return interpreter.get_signature_runner(key)(**inputs)
    for detail in interpreter.get_input_details():
        interpreter.resize_tensor_input(detail["index"], inputs[detail["name"]].shape)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], inputs[detail["name"]])
    interpreter.invoke()
    return {detail["name"]: interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()}
