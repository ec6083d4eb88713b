"""Clients that know only TensorFlow Serving, and models that load but cannot run."""

import base64
import glob
import json
import os
import urllib.request

import grpc
import numpy as np
import tensorflow as tf
from google.protobuf import json_format
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

TIMEOUT = 120


def connect(address):
    return grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)])


def http(url, body=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body, TIMEOUT) as response:
        return json.load(response)


def plain(value):
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return base64.b64decode(value["b64"])
    return value.encode() if isinstance(value, str) else value


def assert_outputs(got, want):
    assert got.keys() == want.keys()
    for key in want:
        actual, expected = np.array(got[key]), np.array(plain(want[key]))
        assert actual.shape == expected.shape, (key, actual.shape, expected.shape)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=key)
        else:
            assert actual.tolist() == expected.tolist(), key


def signatures_of(stub, model):
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec={"name": model}, metadata_field=["signature_def"])
    signatures = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(request, TIMEOUT).metadata["signature_def"].Unpack(signatures)
    return signatures


def check_case(case, api, address):
    """Sends a case's request to the model "m", and compares the answer with the expected one."""
    with open(os.path.join(case, "request.json"), "rb") as file:
        body = file.read()
    with open(os.path.join(case, "expected.json")) as file:
        want = json.load(file)["outputs"]
    if api == "rest":
        got = http(f"{address}/v1/models/m:predict", body)["outputs"]
        got = got if len(want) > 1 else {next(iter(want)): got}
        return assert_outputs({key: plain(value) for key, value in got.items()}, want)
    given = json.loads(body)
    with connect(address) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        signature = signatures_of(stub, "m").signature_def[given["signature_name"]]
        request = predict_pb2.PredictRequest(model_spec={"name": "m", "signature_name": given["signature_name"]})
        for key, value in given["inputs"].items():
            request.inputs[key].CopyFrom(tf.make_tensor_proto(plain(value), signature.inputs[key].dtype))
        response = stub.Predict(request, TIMEOUT)
    assert response.model_spec.version.value == 1
    assert_outputs({key: tf.make_ndarray(value) for key, value in response.outputs.items()}, want)


class HalfPlusTwo(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "inputs")])
    def regress(self, inputs):
        parsed = tf.io.parse_example(inputs, {name: tf.io.FixedLenFeature([1], tf.float32) for name in "xb"})
        return {"outputs": parsed["x"] / 2 + parsed["b"]}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "inputs")])
    def classify(self, inputs):
        y = self.regress(inputs)["outputs"]
        return {"scores": tf.concat([y, -y], 1), "classes": tf.tile([["up", "down"]], [tf.size(inputs), 1])}


def example(**features):
    return {"features": {"feature": {k: {"float_list": {"value": [v]}} for k, v in features.items()}}}


EXAMPLES = {"example_list_with_context": {"context": example(b=2), "examples": [example(x=1), example(x=4)]}}
REGRESS = regression_pb2.RegressionRequest(model_spec={"name": "m", "signature_name": "regress"}, input=EXAMPLES)
CLASSIFY = classification_pb2.ClassificationRequest(model_spec={"name": "m"}, input=EXAMPLES)


def export_half_plus_two(path):
    model = HalfPlusTwo()
    tf.saved_model.save(model, path, {"serving_default": model.classify, "regress": model.regress})
    os.mkdir(f"{path}/assets.extra")
    with tf.io.TFRecordWriter(f"{path}/assets.extra/tf_serving_warmup_requests") as writer:
        writer.write(prediction_log_pb2.PredictionLog(regress_log={"request": REGRESS}).SerializeToString())
        writer.write(prediction_log_pb2.PredictionLog(classify_log={"request": CLASSIFY}).SerializeToString())


def check_other_methods(rest, address):
    classes = [[["up", 2.5], ["down", -2.5]], [["up", 4.0], ["down", -4.0]]]
    body = {"context": {"b": 2.0}, "examples": [{"x": 1.0}, {"x": [4.0]}]}
    url = f"{rest}/v1/models/m"
    assert http(f"{url}:classify", json.dumps(body).encode()) == {"results": classes}
    assert http(f"{url}:regress", json.dumps({**body, "signature_name": "regress"}).encode()) == {"results": [2.5, 4.0]}
    with connect(address) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        regressed, classified = stub.Regress(REGRESS, TIMEOUT).result, stub.Classify(CLASSIFY, TIMEOUT).result
        assert [r.value for r in regressed.regressions] == [2.5, 4.0]
        assert [[[c.label, c.score] for c in row.classes] for row in classified.classifications] == classes
        tasks = [
            {"model_spec": REGRESS.model_spec, "method_name": tf.saved_model.REGRESS_METHOD_NAME},
            {"model_spec": CLASSIFY.model_spec, "method_name": tf.saved_model.CLASSIFY_METHOD_NAME},
        ]
        first, second = stub.MultiInference(inference_pb2.MultiInferenceRequest(tasks=tasks, input=EXAMPLES), TIMEOUT).results
        assert (first.regression_result, second.classification_result) == (regressed, classified)

        request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "m"})
        status = model_service_pb2_grpc.ModelServiceStub(channel).GetModelStatus(request, TIMEOUT)
        assert status.model_version_status[0].state == get_model_status_pb2.ModelVersionStatus.AVAILABLE
        for got, message in [(http(url), status), (http(f"{url}/metadata")["metadata"]["signature_def"], signatures_of(stub, "m"))]:
            assert got == json_format.MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)


def export_faulty(path, fault):
    """Exports a sound default signature, and the signature "other" with a fault or none."""
    model = tf.Module()
    model.w = tf.Variable(3.0)
    model.unused = tf.Variable(4.0)

    def cudnn(x):
        x = x[:, :, None]
        return tf.raw_ops.CudnnRNN(input=x, input_h=x, input_c=x, params=tf.zeros([16]), is_training=False)[0]

    other = {
        "none": lambda x: -x,
        "callback": lambda x: tf.numpy_function(np.negative, [x], tf.float32),
        "kernel": cudnn,
        "variable": lambda x: x * model.w,
    }[fault]
    spec = [tf.TensorSpec([None, 1], tf.float32, "x")]
    signatures = {"serving_default": tf.function(lambda x: x + 1, spec), "other": tf.function(other, spec)}
    tf.saved_model.save(model, path, signatures)
    if fault == "variable":
        for name in glob.glob(f"{path}/variables/*"):
            os.remove(name)
        del model.w
        tf.train.Checkpoint(model).write(f"{path}/variables/variables")
