"""Runs Grappler's layout optimizer for a GPU that does not exist."""

import base64

import keras
import tensorflow as tf
from tensorflow.core.framework import function_pb2
from tensorflow.core.protobuf import config_pb2, device_properties_pb2, meta_graph_pb2
from tensorflow.python.framework import function_def_to_graph
from tensorflow.python.grappler import cluster, tf_optimizer

CONVOLUTIONS = ("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")


def formats_after_layout(graph):
    for node in graph.node:
        node.device = "/device:GPU:0"
    meta = meta_graph_pb2.MetaGraphDef(graph_def=graph)
    used = {name.lstrip("^").split(":")[0] for node in graph.node for name in node.input}
    meta.collection_def["train_op"].node_list.value.extend(n.name for n in graph.node if n.name not in used)
    gpu = device_properties_pb2.NamedDevice(name="/device:GPU:0")
    gpu.properties.type = "GPU"
    gpu.properties.environment["architecture"] = "6"
    config = config_pb2.ConfigProto()
    config.graph_options.rewrite_options.optimizers.append("layout")
    config.graph_options.rewrite_options.min_graph_nodes = -1
    optimized = tf_optimizer.OptimizeGraph(config, meta, cluster=cluster.Cluster(devices=[gpu]))
    return sorted({n.attr["data_format"].s.decode() or "NHWC" for n in optimized.node if n.op in CONVOLUTIONS})


def our_step(function, variables):
    """The function takes images, and then a handle for each variable."""
    function = function_pb2.FunctionDef.FromString(base64.b64decode(function))
    shapes = [tf.TensorShape([None, 16, 16, 1])] + [tf.TensorShape([])] * len(variables)
    graph, _ = function_def_to_graph.function_def_to_graph_def(function, shapes)
    handles = dict(zip((arg.name for arg in function.signature.input_arg[1:]), variables, strict=True))
    for read in [n for n in graph.node if n.op == "ReadVariableOp"]:
        name = read.input[0].split(":")[0]
        handle = next(n for n in graph.node if n.name == name)
        # A placeholder would not tell the optimizer the variable's shape.
        handle.op = "VarHandleOp"
        handle.ClearField("attr")
        handle.attr["dtype"].type = read.attr["dtype"].type
        handle.attr["shape"].shape.CopyFrom(tf.TensorShape(handles[name]).as_proto())
    return formats_after_layout(graph)


def python_step():
    with tf.Graph().as_default() as graph:
        images = tf.compat.v1.placeholder("float32", [None, 16, 16, 1])
        kernel = tf.compat.v1.placeholder("float32", [3, 3, 1, 1])
        logits = tf.nn.conv2d(images, kernel, 1, "SAME")
        logits = tf.nn.conv2d(tf.where(logits > 0, logits, tf.zeros_like(logits)), kernel, 1, "SAME")
        tf.gradients(tf.nn.sigmoid_cross_entropy_with_logits(images, logits), kernel)
    return formats_after_layout(graph.as_graph_def())


def image_losses():
    classes = {c.__name__ for c in vars(keras.losses).values() if isinstance(c, type)}
    return sorted(classes - {"Loss", "Reduction", "CTC", "Circle"})
