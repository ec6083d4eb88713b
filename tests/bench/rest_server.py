"""The Python server to compare with: FastAPI calling the signature of the SavedModel at $MODEL."""

import os

import numpy as np
import orjson
import tensorflow as tf
from fastapi import FastAPI, Request, Response

model = tf.saved_model.load(os.environ["MODEL"])
signature = model.signatures["serving_default"]
(input_key,) = signature.structured_input_signature[1]
app = FastAPI()


# The call is short, so it runs on the event loop, and no schema checks each number.
@app.post("/v1/models/m:predict")
async def predict(request: Request) -> Response:
    rows = np.array(orjson.loads(await request.body())["instances"], dtype=np.float32)
    (output,) = signature(**{input_key: tf.constant(rows)}).values()
    body = orjson.dumps({"predictions": output.numpy()}, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


print("ready", flush=True)
