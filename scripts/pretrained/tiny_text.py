"""Makes a tiny model of each text family and task, with random weights."""

import json
import shutil
import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from answers import randomize
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

WORDS = (
    "the a is in of my to and what where how do i card lost new pin money bank city lives who "
    "cat dog sleeps runs good bad film query"
).split()
CHARACTERS = string.ascii_lowercase + string.digits + ".,?!:'東京привет"


def word_piece(kind: Any, specials: list[str]) -> Any:
    pieces = dict.fromkeys([*specials, *CHARACTERS, *WORDS, *("##" + c for c in CHARACTERS if c.isalnum())])
    return kind(vocab={piece: i for i, piece in enumerate(pieces)})


def byte_pairs() -> Any:
    trained = tokenizers.ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trained.train_from_iterator([" ".join(WORDS)] * 2, vocab_size=310, special_tokens=specials, show_progress=False)
    model = json.loads(trained.to_str())["model"]
    return transformers.RobertaTokenizer(vocab=model["vocab"], merges=[tuple(pair) for pair in model["merges"]])


def unigram() -> Any:
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *CHARACTERS, *("▁" + word for word in WORDS), "<mask>"]
    return transformers.XLMRobertaTokenizer(vocab=[(piece, -1 - i / 100) for i, piece in enumerate(pieces)])


def save(folder: Path, family: str, head: str, positions: int = 64, **settings: Any) -> None:
    bert_specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer = {
        "Bert": lambda: word_piece(transformers.BertTokenizer, bert_specials),
        "DistilBert": lambda: word_piece(transformers.DistilBertTokenizer, bert_specials),
        "MPNet": lambda: word_piece(transformers.MPNetTokenizer, ["<s>", "<pad>", "</s>", "[UNK]", "<mask>"]),
        "Roberta": byte_pairs,
        "XLMRoberta": unigram,
    }[family]()
    tokenizer.model_max_length = positions
    config = getattr(transformers, family + "Config")(
        vocab_size=len(tokenizer),
        hidden_size=12,
        num_hidden_layers=2,
        num_attention_heads=3,
        max_position_embeddings=positions + (0 if "Bert" in family else 2),
        **{"hidden_dim" if family == "DistilBert" else "intermediate_size": 20},
        **settings,
    )
    model = getattr(transformers, family + head)(config)
    randomize(model)
    shutil.rmtree(folder, ignore_errors=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    compact(folder)


def compact(folder: Path) -> None:
    path = folder / "tokenizer.json"
    content = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps(content, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


def add_modules(folder: Path, after: list[Any], max_tokens: int, **settings: Any) -> None:
    for module in after:
        randomize(module)
    transformer = modules.Transformer(str(folder), max_seq_length=max_tokens)
    SentenceTransformer(modules=[transformer, *after], **settings).save(str(folder), create_model_card=False)
    compact(folder)


def labels(*names: str) -> dict[str, Any]:
    return {"id2label": dict(enumerate(names)), "label2id": {name: i for i, name in enumerate(names)}}


def bert_sentences(folder: Path) -> None:
    save(folder, "Bert", "Model")
    add_modules(folder, [modules.Pooling(12), modules.Normalize()], 48, prompts={"query": "query: "})


def xlm_roberta_sentences(folder: Path) -> None:
    save(folder, "XLMRoberta", "Model", type_vocab_size=1)
    modes = ("lasttoken", "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean")
    pooling = modules.Pooling(12, pooling_mode=modes, include_prompt=False)
    dense = modules.Dense(72, 5, activation_function=torch.nn.Identity())
    add_modules(folder, [pooling, dense], 64, prompts={"query": "query: "}, default_prompt_name="query")


TINY: dict[str, Callable[[Path], None]] = {
    "bert-sentences": bert_sentences,
    "bert-reranker": lambda f: save(f, "Bert", "ForSequenceClassification", num_labels=1),
    "bert-entities": lambda f: save(
        f, "Bert", "ForTokenClassification", hidden_act="relu", **labels("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
    ),
    "distilbert-classifier": lambda f: save(f, "DistilBert", "ForSequenceClassification", **labels("no", "so", "yes")),
    "distilbert-questions": lambda f: save(f, "DistilBert", "ForQuestionAnswering"),
    "roberta-classifier": lambda f: save(
        f, "Roberta", "ForSequenceClassification", type_vocab_size=1, hidden_act="gelu_new"
    ),
    "xlm-roberta-sentences": xlm_roberta_sentences,
    # It is long enough for every bucket of distances.
    "mpnet-masked": lambda f: save(f, "MPNet", "ForMaskedLM", positions=160),
}
