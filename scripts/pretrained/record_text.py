"""Records what transformers and sentence-transformers answer with the text families."""

from typing import Any

import answers
import plain_torchvision  # noqa: F401
import torch
import transformers
from answers import Answers, numbers
from sentence_transformers import SentenceTransformer
from tiny_text import TINY

PUBLISHED = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "google-bert/bert-base-uncased",
    "dslim/bert-base-NER",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "distilbert/distilbert-base-cased-distilled-squad",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
]

SHORT = [
    "Ada Lovelace lives in London, and Wolfgang lost a card in New York.",
    "Привет, 東京! Ça va? مرحبا 🙂 naïve",
    "the cat sleeps",
]
TEXTS = [*SHORT, "", " \t\n", "a <pad> [PAD] </s> [SEP] b", "my dog runs to the bank in the city. " * 70]
QUESTIONS = ["Where is the lost card?", "who", "What does the cat do?", "", "a", "b", "the dog"]


def record(source: str) -> Answers:
    head = transformers.AutoConfig.from_pretrained(source).architectures[0]
    if head.endswith("ForSequenceClassification"):
        return classifier(source)
    if head.endswith("ForTokenClassification"):
        return entities(source)
    if head.endswith("ForQuestionAnswering"):
        return questions(source)
    return embeddings(source)


def network(inputs: dict[str, Any], output: Any, parameters: Any) -> Answers:
    """Describe one padded batch, from its token ids to the gradients."""
    mask = inputs["attention_mask"][..., None] if output.ndim == 3 else 1
    return {
        "inputs": {name: ids.tolist() for name, ids in inputs.items() if torch.is_tensor(ids)},
        "output": numbers(output),
        "gradients": answers.gradients(parameters, output, mask),
    }


def embeddings(source: str) -> Answers:
    model = SentenceTransformer(source, device="cpu").eval()
    # PyTorch would freeze the row of pad_token_id, which in some models starts every text. We train it.
    model[0].auto_model.get_input_embeddings().padding_idx = None
    vectors = model.encode(TEXTS, batch_size=1)
    prompted = model.encode(SHORT, prompt="query: ")
    inputs = dict(model.preprocess(SHORT, prompt="query: "))
    output = model(dict(inputs))["sentence_embedding"]
    inputs["pooling_mask"] = inputs["attention_mask"].clone()
    inputs["pooling_mask"][:, : inputs.get("prompt_length", 0)] = 0
    parameters = [*model[0].auto_model.named_parameters(), *(p for m in list(model)[1:] for p in m.named_parameters())]
    return {
        "texts": TEXTS,
        "outputs": [numbers(vector) for vector in vectors],
        "prompted": [numbers(vector) for vector in prompted],
        **network(inputs, output, parameters),
    }


def load(kind: Any, source: str) -> tuple[Any, Any]:
    return kind.from_pretrained(source).eval(), transformers.AutoTokenizer.from_pretrained(source)


def classifier(source: str) -> Answers:
    model, tokenizer = load(transformers.AutoModelForSequenceClassification, source)

    def logits(*texts: str) -> list[float]:
        with torch.no_grad():
            return numbers(model(**tokenizer(*([text] for text in texts), truncation=True, return_tensors="pt")).logits)

    inputs = tokenizer(QUESTIONS[:3], SHORT, padding=True, truncation=True, return_tensors="pt")
    return {
        "texts": TEXTS,
        "outputs": [logits(text) for text in TEXTS],
        "questions": QUESTIONS,
        "paired": [logits(question, text) for question, text in zip(QUESTIONS, TEXTS)],
        **network(inputs, model(**inputs).logits, model.named_parameters()),
    }


def span(text: str, start: int, end: int, score: Any, label: str = "") -> Answers:
    """Count the offsets in bytes."""
    start, end = (len(text[:place].encode()) for place in (start, end))
    return {"label": label, "start": start, "end": end, "score": numbers(score)[0]}


def entities(source: str) -> Answers:
    model, tokenizer = load(transformers.AutoModelForTokenClassification, source)
    find = transformers.pipeline("token-classification", model, tokenizer=tokenizer, aggregation_strategy="first")
    inputs = tokenizer(SHORT, padding=True, return_tensors="pt")
    texts = [*SHORT, "", " \t\n"]
    return {
        "texts": texts,
        "spans": [[span(text, e["start"], e["end"], e["score"], e["entity_group"]) for e in find(text)] for text in texts],
        **network(inputs, model(**inputs).logits, model.named_parameters()),
    }


def questions(source: str) -> Answers:
    model, tokenizer = load(transformers.AutoModelForQuestionAnswering, source)
    inputs = tokenizer(QUESTIONS[:3], SHORT, padding=True, return_tensors="pt")
    outputs = model(**inputs)
    logits = torch.stack([outputs.start_logits, outputs.end_logits], -1)
    spans = []
    for row, text in enumerate(SHORT):
        places = [i for i, sequence in enumerate(inputs.sequence_ids(row)) if sequence == 1]
        starts, ends = logits[row, [0, *places]].detach().softmax(0)[1:].T
        scores = torch.outer(starts, ends).triu().tril(29)
        first, last = (inputs.token_to_word(row, places[i]) for i in divmod(int(scores.argmax()), len(places)))
        start, end = inputs.word_to_chars(row, first, 1).start, inputs.word_to_chars(row, last, 1).end
        spans.append([span(text, start, end, scores.max())])
    return {
        "texts": SHORT,
        "questions": QUESTIONS[:3],
        "spans": spans,
        **network(inputs, logits, model.named_parameters()),
    }


if __name__ == "__main__":
    answers.main("text", TINY, PUBLISHED, record)
