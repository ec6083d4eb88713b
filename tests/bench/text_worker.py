"""The peers of the rows of text, as a worker. Each job imports its own packages, since they are in two Pythons."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from protocol import Job, Reply, Runner, repeating, serve

CORES = int(os.environ["BENCH_CORES"])
BATCH = 32  # sentence-transformers' default
MAX_TOKENS = 256

# Transformers imports torchvision wherever it is installed, which text does not need, and which would slow its start.
sys.modules["torchvision"] = None  # type: ignore[assignment]


def read(job: Job) -> dict[str, list[str]]:
    with open(job["data"], encoding="utf-8") as file:
        return json.load(file)


def embedding(job: Job, embed: Callable[[list[str]], Any]) -> Runner:
    """Does what prepareEmbed in worker_text.go does."""
    texts = read(job)["texts"]
    calls = [texts[i : i + job["batch"]] for i in range(0, len(texts), job["batch"])]
    vectors: list[Any] = []

    def once() -> None:
        vectors[:] = [embed(call) for call in calls]

    def run(count: int) -> Reply:
        reply = repeating(once)(count)
        np.concatenate(vectors).astype("<f4").tofile(job["path"])
        return reply

    return run


def sentence_transformer(job: Job) -> Any:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(CORES)
    return SentenceTransformer(job["model"], device="cpu")


def prepare_embed(job: Job) -> Runner:
    return embedding(job, sentence_transformer(job).encode)


def prepare_first(job: Job) -> Runner:
    model, texts = sentence_transformer(job), read(job)["texts"]
    return repeating(lambda: model.encode(texts))


def prepare_fetch(job: Job) -> Runner:
    from huggingface_hub import hf_hub_download

    names = ["tokenizer.json", "onnx/model.onnx"]
    return repeating(lambda: [hf_hub_download(job["model"], name, local_dir=job["path"]) for name in names])


def prepare_onnx_runtime(job: Job) -> Runner:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    path = os.path.join(job["model"], "onnx", "model.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(os.path.join(job["model"], "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def run(rows: list[list[int]]) -> Any:
        ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
        for i, row in enumerate(rows):
            ids[i, : len(row)] = row
        mask = (ids != 0).astype(np.int64)
        (states,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def embed(texts: list[str]) -> Any:
        if len(texts) == 1:
            return run([tokenizer.encode(texts[0]).ids])
        rows = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        order = np.argsort([len(row) for row in rows])
        batches = [run([rows[i] for i in order[start : start + BATCH]]) for start in range(0, len(rows), BATCH)]
        return np.concatenate(batches)[np.argsort(order)]

    return embedding(job, embed)


def prepare_tune(job: Job) -> Runner:
    """Trains all weights on batches of like length, which are tokenized beforehand, as ours are."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(CORES)
    data = read(job)
    names = sorted(set(data["labels"]))
    tokenizer = AutoTokenizer.from_pretrained(job["model"])
    model = AutoModelForSequenceClassification.from_pretrained(job["model"], num_labels=len(names)).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    examples = sorted(zip(data["texts"], data["labels"], strict=True), key=lambda e: len(tokenizer(e[0]).input_ids))
    batches = []
    for start in range(0, len(examples), job["batch"]):
        texts, labels = zip(*examples[start : start + job["batch"]], strict=True)
        inputs = tokenizer(list(texts), padding=True, return_tensors="pt")
        batches.append({**inputs, "labels": torch.tensor([names.index(label) for label in labels])})

    def epoch() -> None:
        for batch in batches:
            optimizer.zero_grad()
            model(**batch).loss.backward()
            optimizer.step()

    return repeating(epoch)


if __name__ == "__main__":
    in_torch = {"embed": prepare_embed, "first": prepare_first, "tune": prepare_tune, "fetch": prepare_fetch}
    serve(in_torch | {"onnxruntime": prepare_onnx_runtime})
