"""Usage: exports.py MODEL FOLDER

Writes Keras's ordinary export of a model with random weights, and its conversion for each peer. Where a
converter fails, a file that ends in .failed says why. The models' names are those of peers.go.
"""

import json
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import zoo
from keras import layers


def reader(recurrent: Any) -> Any:
    ids = keras.Input((80,), dtype="int32")
    return keras.Sequential([ids, layers.Embedding(10000, 64), recurrent, layers.Dense(2)])


class Positions(layers.Layer):
    def build(self, shape: Any) -> None:
        self.table = self.add_weight(shape=(512, shape[-1]))

    def call(self, x: Any) -> Any:
        return x + self.table[: keras.ops.shape(x)[1]]


def encoder() -> Any:
    """Has the sizes of MiniLM."""
    ids = keras.Input((None,), dtype="int32")
    x = layers.LayerNormalization()(Positions()(layers.Embedding(30522, 384)(ids)))
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(384)(layers.Dense(1536, activation="gelu")(x)))
    return keras.Model(ids, layers.GlobalAveragePooling1D()(x))


def audio() -> Any:
    """Classifies a second of sound."""
    x = samples = keras.Input((16000, 1))
    for filters, width, stride in (64, 80, 4), (64, 3, 1), (128, 3, 1), (256, 3, 1):
        x = layers.BatchNormalization()(layers.Conv1D(filters, width, strides=stride, padding="same")(x))
        x = layers.MaxPooling1D(4)(layers.ReLU()(x))
    return keras.Model(samples, layers.Dense(35, activation="softmax")(layers.GlobalAveragePooling1D()(x)))


MODELS: dict[str, Callable[[], Any]] = {
    "mlp": zoo.mlp,
    "lstm": lambda: reader(layers.LSTM(64)),
    "gru": lambda: reader(layers.GRU(64)),
    "encoder": encoder,
    "mobilenet": lambda: keras.applications.MobileNetV2(weights=None),
    "resnet50": lambda: keras.applications.ResNet50(weights=None),
    "efficientnet": lambda: keras.applications.EfficientNetB0(weights=None),
    "audio": audio,
    "unet": lambda: zoo.unet(128, 0.0),
}
LENGTHS = {"encoder": (16, 128)}
# LiteRT is fastest when it is converted for one shape. These models run with several batch sizes.
ANY_BATCH = {"mobilenet"}


def teach_erfc() -> None:
    """tf2onnx lacks Erfc, which is in Keras's GELU. This spells it so that ONNX Runtime finds the GELU."""
    from tf2onnx import utils
    from tf2onnx.handler import tf_op

    @tf_op("Erfc")
    class Erfc:
        @classmethod
        def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
            def constant(value: float) -> Any:
                return graph.make_const(utils.make_name("erfc"), np.array(value, np.float32)).output[0]

            product = node.inputs[0]
            if product.type == "Mul" and product.inputs[0].type == "Neg" and product.inputs[1].is_const():
                divisor = constant(1 / product.inputs[1].get_tensor_value())
                negated = graph.make_node("Div", [product.inputs[0].input[0], divisor])
            else:
                negated = graph.make_node("Neg", node.input)
            node.type = "Add"
            graph.replace_inputs(node, [graph.make_node("Erf", negated.output).output[0], constant(1)])


def to_onnx(export: Path, target: Path) -> None:
    from tf2onnx import convert

    teach_erfc()
    sys.argv = ["tf2onnx", "--saved-model", str(export), "--opset", "17", "--output", str(target)]
    convert.main()


def to_int8(onnx_file: Path, target: Path) -> None:
    """Folds the constants for one row of 16 tokens first, or the weights of attention would stay floats."""
    import onnx
    import onnxruntime
    from onnxruntime import quantization

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    for dim, size in zip(onnx.load(onnx_file).graph.input[0].type.tensor_type.shape.dim, (1, 16), strict=True):
        options.add_free_dimension_override_by_name(dim.dim_param, size)
    onnxruntime.InferenceSession(onnx_file, options, disabled_optimizers=["MatMulAddFusion"])
    folded = onnx.load(target)
    for node in folded.graph.node:
        for attribute in node.attribute:
            if node.op_type == "Gemm" and len(node.input) == 2 and attribute.name == "beta":
                attribute.f = 1  # It scales no bias, but the quantizer passes over any other value.
    quantization.quantize_dynamic(folded, target, per_channel=True)


def to_openvino(export: Path, onnx_file: Path, target: Path) -> None:
    import openvino

    try:
        converted = openvino.convert_model(export)
    except Exception:
        converted = openvino.convert_model(onnx_file)
    openvino.save_model(converted, target, compress_to_fp16=False)


def to_litert(model: Any, batch: int | None, length: int, target: Path) -> None:
    (x,) = model.inputs
    spec = tf.TensorSpec([batch, *(size or length for size in x.shape[1:])], x.dtype)
    with tempfile.TemporaryDirectory() as export:
        model.export(export, verbose=False, input_signature=[spec])
        target.write_bytes(tf.lite.TFLiteConverter.from_saved_model(export).convert())


def attempt(convert: Callable[..., None], *sources: Any, target: Path) -> None:
    try:
        convert(*sources, target)
    except Exception:
        target.with_name(target.name + ".failed").write_text(traceback.format_exc())


def main(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(1)
    model, export, onnx_file = MODELS[name](), folder / "export", folder / "model.onnx"
    model.export(str(export), verbose=False)
    (folder / "parameters.json").write_text(json.dumps(model.count_params()))
    for length in LENGTHS.get(name, (0,)):
        attempt(to_litert, model, None if name in ANY_BATCH else 1, length, target=folder / f"model-{length}.tflite")
    attempt(to_onnx, export, target=onnx_file)
    attempt(to_openvino, export, onnx_file, target=folder / "model.xml")
    if name == "encoder":
        attempt(to_int8, onnx_file, target=folder / "int8.onnx")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
