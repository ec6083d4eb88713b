"""Runs the .tflite files that tfgopher writes."""

from typing import Any

import tensorflow as tf


def run_tflite(path: str, inputs: dict[str, Any]) -> Any:
    return tf.lite.Interpreter(model_path=path).get_signature_runner("serving_default")(**inputs)
