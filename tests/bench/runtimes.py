"""The other inference runtimes, as a worker of the benchmark. Each is set up as its makers advise for the job."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from protocol import Job, Reply, Runner, serve

CORES = int(os.environ["BENCH_CORES"])

# Each runtime loads a job's model, and returns what makes one caller's calls, one for each batch size.
Call = Callable[[], object]


def threads_of(job: Job) -> int:
    return 1 if job["callers"] > 1 else CORES


def ones(job: Job, batch: int, shape: Any, dtype: Any) -> Any:
    sizes = [size if isinstance(size, int) and size > 0 else job["length"] for size in shape[1:]]
    return np.ones([batch, *sizes], dtype)


def batch_sizes(job: Job) -> list[int]:
    """Returns what batchSizes in worker_calls.go does."""
    return [1 + 7 * i % job["batch"] for i in range(job["batch"])] if job["mixed"] else [job["batch"]]


def onnx_runtime(job: Job) -> Callable[[], list[Call]]:
    import onnx
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads_of(job)
    (port,) = onnx.load(job["path"]).graph.input
    dims, dtype = port.type.tensor_type.shape.dim, onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
    inputs = [ones(job, batch, [dim.dim_value for dim in dims], dtype) for batch in batch_sizes(job)]
    for dim, size in zip(dims, inputs[0].shape, strict=True):
        if dim.dim_param and len(inputs) == 1:
            options.add_free_dimension_override_by_name(dim.dim_param, size)
    session = onnxruntime.InferenceSession(job["path"], options, providers=["CPUExecutionProvider"])
    return lambda: [partial(session.run, None, {port.name: x}) for x in inputs]


def litert(job: Job) -> Callable[[], list[Call]]:
    from ai_edge_litert.interpreter import Interpreter

    def for_batch(batch: int) -> Call:
        interpreter = Interpreter(job["path"], num_threads=threads_of(job))
        (port,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        x = ones(job, batch, port["shape"].tolist(), port["dtype"])
        interpreter.resize_tensor_input(port["index"], x.shape)
        interpreter.allocate_tensors()

        def call() -> Any:
            interpreter.set_tensor(port["index"], x)
            interpreter.invoke()
            return interpreter.get_tensor(result["index"])

        return call

    return lambda: [for_batch(batch) for batch in batch_sizes(job)]


def openvino(job: Job) -> Callable[[], list[Call]]:
    from openvino import Core

    core = Core()
    model = core.read_model(job["path"])
    shape = [size.get_length() if size.is_static else None for size in model.input().partial_shape]
    inputs = [ones(job, batch, shape, model.input().element_type.to_dtype()) for batch in batch_sizes(job)]
    if len(inputs) == 1:
        model.reshape(list(inputs[0].shape))
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # or else it takes bfloat16 where the CPU has that
        "INFERENCE_NUM_THREADS": CORES,
        "ENABLE_HYPER_THREADING": True,  # or else it may leave half of those threads out
        "NUM_STREAMS": max(job["callers"], 1),
    }
    compiled = core.compile_model(model, "CPU", settings)

    def for_caller() -> list[Call]:
        request = compiled.create_infer_request()
        return [partial(request.infer, x, share_inputs=True) for x in inputs]

    return for_caller


def preparer(load: Callable[[Job], Callable[[], list[Call]]]) -> Callable[[Job], Runner]:
    def prepare(job: Job) -> Runner:
        new_caller = load(job)
        callers = [new_caller() for _ in range(max(job["callers"], 1))]
        threads = ThreadPoolExecutor(len(callers))

        def run(count: int) -> Reply:
            def repeat(calls: list[Call]) -> None:
                for _ in range(count):
                    for call in calls:
                        call()

            start = time.perf_counter()
            list((threads.map if len(callers) > 1 else map)(repeat, callers))
            return {"seconds": time.perf_counter() - start}

        return run

    return prepare


if __name__ == "__main__":
    serve({"onnxruntime": preparer(onnx_runtime), "litert": preparer(litert), "openvino": preparer(openvino)})
