import os

import numpy as np


def echo(**args):
    print("noise")
    os.write(1, b"more noise\n")
    return args


def describe(x):
    return {"dtype": x.dtype.name, "sum": x.sum(), "transposed": np.transpose(x)}


def fail():
    raise ValueError("no good")


def crash():
    os._exit(3)
