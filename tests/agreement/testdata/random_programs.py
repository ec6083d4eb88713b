"""Interprets the programs of random_program_test.go eagerly, with Python's own control flow."""

import contextlib
import json
from unittest import mock

import tensorflow as tf
from tensorflow.python.ops import handle_data_util, while_v2


def double(value):
    return tf.constant(value, "float64")


def positive(x):
    return tf.square(x) + 1


def definite(m):
    return tf.tanh(m) @ tf.transpose(tf.tanh(m)) + tf.eye(3, dtype="float64")


def top_k(x):
    values, indices = tf.math.top_k(x + double([0, 0.015625, 0.03125]), 3)
    return [values, tf.cast(indices, "float64")]


OPS = {
    "neg": tf.negative,
    "abs": tf.abs,
    "sin": tf.sin,
    "cos": tf.cos,
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
    "erf": tf.math.erf,
    "asinh": tf.asinh,
    "stop": tf.stop_gradient,
    "relu": tf.nn.relu,
    "elu": tf.nn.elu,
    "softplus": tf.nn.softplus,
    "exp": lambda x: tf.exp(tf.sin(x)),
    "log": lambda x: tf.math.log(positive(x)),
    "rsqrt": lambda x: tf.math.rsqrt(positive(x)),
    "clip": lambda x: tf.clip_by_value(x, -0.375, 0.625),
    "floor": lambda x: tf.floor(x + 0.123),
    "ones": tf.ones_like,
    "add": tf.add,
    "sub": lambda a, b: b - a,
    "mul": lambda a, b: tf.nn.softsign(a * b),
    "div": lambda a, b: a / positive(b),
    "pow": lambda a, b: (tf.sin(a) + 1.5) ** tf.cos(b),
    "atan2": lambda a, b: tf.atan2(a, positive(b)),
    "maximum": tf.maximum,
    "where": lambda a, b: tf.where(a > 0.123, a, b),
    "add_n": lambda a, b: tf.add_n([a, b, a]),
    "stack": lambda a, b: tf.reduce_logsumexp(tf.stack([a, b]), 0),
    "complex": lambda a, b: tf.tanh(tf.math.imag(tf.math.conj(tf.complex(a, b)) * (tf.complex(b, a) + 1))),
    "mean": tf.reduce_mean,
    "max": tf.reduce_max,
    "sum_rows": lambda x: tf.reduce_sum(x, 0),
    "prod_rows": lambda x: tf.reduce_prod(tf.sin(x), 0),
    "last_row": lambda x: x[-1],
    "centre": lambda x: x - tf.reduce_mean(x, 1, keepdims=True) * 0.5,
    "cumsum": tf.cumsum,
    "softmax": tf.nn.softmax,
    "log_softmax": tf.nn.log_softmax,
    "reverse": lambda x: tf.reverse(x, [0]),
    "roll": lambda x: tf.roll(x, 1, -1),
    "gather": lambda x: tf.gather(x, [2, 0, 2], axis=-1),
    "gather_rows": lambda x: tf.gather(x, [0, 0, 0]),
    "tile": lambda x: tf.tile(x, [3, 1])[:3],
    "pad": lambda x: tf.pad(x, [[1, 0], [0, 0]])[:-1],
    "reshape": lambda x: tf.reshape(tf.transpose(x), [-1, 3]),
    "segments": lambda x: tf.math.unsorted_segment_sum(x, [2, 0, 2], 3),
    "mask": lambda x: tf.reduce_sum(tf.boolean_mask(x, tf.reduce_sum(x, 1) > 0.123), 0),
    "diag": tf.linalg.diag,
    "cholesky": lambda m: tf.linalg.cholesky(definite(m)),
    "det": lambda m: tf.math.log(tf.linalg.det(definite(m))),
    "solve": lambda m, x: tf.transpose(tf.linalg.solve(definite(m), tf.transpose(x))),
    "broadcast": lambda x, v: tf.broadcast_to(v, x.shape),
    "bias": tf.nn.bias_add,
    "matmul": lambda a, b: tf.tanh(a @ b),
    "einsum": lambda a, b: tf.tanh(tf.einsum("bi,bj->ij", a, b)),
    "scatter": lambda x, v: tf.tensor_scatter_nd_update(x, [[0]], v[None]),
    "entropy": lambda a, b: tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(a), b)),
    "conv": lambda x, m: tf.tanh(tf.nn.conv1d(x[None], tf.stack([m, tf.sin(m)]), 1, "SAME")[0]),
    "unstack": lambda m: tf.unstack(m, axis=1),
    "split": lambda a, b: tf.split(tf.roll(tf.concat([a, b], -1), 1, -1), 2, -1),
    "top_k": top_k,
    "qr": lambda m: list(tf.linalg.qr(tf.tanh(m) + 4 * tf.eye(3, dtype="float64"))),
}


class Machine:
    def __init__(self, variables):
        self.variables = matrix, vector = [tf.Variable(value) for value in variables]
        self.count = 0
        self.ops = OPS | {
            "matrix": matrix.read_value,
            "rows": lambda: tf.gather(matrix, [1, 2, 1]),
            "vector": vector.read_value,
            "count": self.counted,
        }

    def counted(self):
        self.count += 1
        return tf.sin(double(self.count))

    def run(self, block, visible):
        values = list(visible)
        for step in block["Steps"] or []:
            args = [values[i] for i in step["Args"] or []]
            made = self.control(step, args, values) if step["Blocks"] else self.ops[step["Op"]](*args)
            values += tf.nest.flatten(made)
        return [values[i] for i in block["Results"]]

    def control(self, step, args, visible):
        op, blocks = step["Op"], step["Blocks"]
        choice = int(abs(float(tf.reduce_sum(args[0]))) * 7 + 0.123)
        if op == "call":
            return self.run(blocks[0], args)
        if op in ("cond", "switch"):
            return self.run(blocks[choice % 2 if op == "cond" else min(choice % 4, 2)], visible)
        state = args[1:]
        if op == "while":
            for _ in range(choice % 4 if step["Flag"] else 2):
                state = self.run(blocks[0], visible + state)
            return state
        order, stacked = -1 if op == "scan" and step["Flag"] else 1, []
        for row in tf.unstack(args[0])[::order]:
            *state, y = self.run(blocks[0], visible + state + [row])
            stacked.append(y)
        return [*state, tf.stack(stacked[::order])]


def with_gradients(forward, inputs, variables):
    inputs = [tf.constant(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        results = forward(inputs)
        target = sum(tf.reduce_sum(tf.sin(y + i)) for i, y in enumerate(results))
    gradients = tape.gradient(target, inputs + list(variables), unconnected_gradients="zero")
    return results + [tf.convert_to_tensor(gradient) for gradient in gradients]


def interpret(program, inputs, variables):
    machine = Machine(variables)
    return with_gradients(
        lambda inputs: [*machine.run(json.loads(program), inputs), double(machine.count)], inputs, machine.variables
    )


def nests_state_in_a_loop(block, in_loop=False, nested=False):
    return any(
        any(
            nests_state_in_a_loop(inner, in_loop or step["Op"] in ("while", "scan", "map"), in_loop)
            for inner in step["Blocks"]
        )
        if step["Blocks"]
        else nested and step["Op"] in ("matrix", "rows", "vector", "count")
        for step in block["Steps"] or []
    )


def mended_loops():
    """Has the body of a loaded loop know what its variables hold, which Python forgets."""
    get_graph = while_v2._get_graph

    def with_handle_data(op, *names):
        graph = get_graph(op, *names)
        for outer, inner in zip(op.inputs, graph.inputs, strict=False):
            if inner.dtype == tf.resource:
                handle_data_util.copy_handle_data(outer, inner)
        return graph

    return mock.patch.object(while_v2, "_get_graph", with_handle_data)


def own_export_fails(folder):
    """Returns why Python cannot differentiate its own export of a loop whose condition reads a variable."""
    model = tf.Module()
    model.v = tf.Variable(2.0)

    def step(i, x):
        return i + 1, tf.cond(i > 0, lambda: x * model.v, lambda: x + 1)

    model.f = tf.function(lambda x: tf.while_loop(lambda i, _: i < 2, step, [0, x])[1], [tf.TensorSpec([])])
    tf.saved_model.save(model, folder)
    loaded = tf.saved_model.load(folder)
    try:
        with tf.GradientTape() as tape:
            y = loaded.f(1.0)
        return str(tape.gradient(y, loaded.v))
    except ValueError as error:
        return str(error)


def load(program, folder, inputs):
    model = tf.saved_model.load(folder)

    def forward(inputs):
        outputs = model.signatures["forward"](**dict(zip("bmvs", inputs, strict=True)))
        return [outputs[key] for key in sorted(outputs)]

    with mended_loops() if nests_state_in_a_loop(json.loads(program)) else contextlib.nullcontext():
        return with_gradients(forward, inputs, model.variables[:2])
