"""PyTorch, as a worker of the benchmark. It trains the recurrent models of worker.py."""

import os
from typing import Any

import numpy as np
import torch
from protocol import Job, Runner, repeating, serve


def prepare_fit(job: Job) -> Runner:
    x, y = (torch.from_numpy(np.load(os.path.join(job["data"], name))).long() for name in ("x.npy", "y.npy"))
    units = job["units"]
    embedding, dense = torch.nn.Embedding(10000, units), torch.nn.Linear(units, 2)
    recurrent = {"lstm": torch.nn.LSTM, "gru": torch.nn.GRU}[job["model"]](units, units, batch_first=True)
    optimizer = torch.optim.Adam(torch.nn.ModuleList([embedding, recurrent, dense]).parameters())

    def last_states(ids: Any) -> Any:
        states, _ = recurrent(embedding(ids))
        if job["no_mask"]:
            return states[:, -1]
        # The padding comes last, so this is the masked result. A packed sequence would be slower.
        return states[torch.arange(len(ids)), (ids != 0).sum(1) - 1]

    def epoch() -> None:
        for rows in torch.randperm(len(x)).split(job["batch"]):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(dense(last_states(x[rows])), y[rows, 0]).backward()
            optimizer.step()

    return repeating(epoch)


if __name__ == "__main__":
    torch.set_num_threads(int(os.environ["BENCH_CORES"]))
    serve({"fit": prepare_fit})
