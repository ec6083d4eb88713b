"""Small tokenizers with every supported component, and what Python's tokenizers makes of texts with them."""

import json
import struct
import unicodedata

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "<s>", "</s>"]
BYTES = [f"<0x{b:02X}>" for b in range(256)]
LLAMA3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def charsmap():
    """A table in SentencePiece's format, in which each node of the trie has a block of its own."""
    table = {c: unicodedata.normalize("NFKC", c) for c in "ﬁ①™½Ａｶ\ufdfa\u00a0\u0958²"}
    table |= {"\x01": "", "\u200b": "", "\t": " ", "\n": " ", "\r": " ", "e\u0301": "é", "a\u0308": "ä", "x": "x"}
    units, strings = [0] * 256, b""

    def add(at, entries):
        nonlocal strings
        block = len(units)
        units.extend([1 << 31] * 256)
        units[at] |= (at ^ block) << 10
        if b"" in entries:
            units[at] |= 1 << 8
            units[block] |= len(strings)
            strings += entries[b""] + b"\0"
        for byte in sorted({key[0] for key in entries if key}):
            units[block ^ byte] = byte
            add(block ^ byte, {key[1:]: to for key, to in entries.items() if key[:1] == bytes([byte])})

    add(0, {key.encode(): to.encode() for key, to in table.items()})
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + strings


def template(cls, sep):
    ids = [(token, SPECIALS.index(token)) for token in (cls, sep)]
    return processors.TemplateProcessing(f"{cls} $A {sep}", f"{cls} $A {sep} $B:1 {sep}:1", ids)


def build(corpus):
    def train(model, normalizer=None, splitter=None, processor=None, decoder=None, added=(), **settings):
        t = Tokenizer(model)
        t.normalizer, t.pre_tokenizer, t.post_processor, t.decoder = normalizer, splitter, processor, decoder
        trainer = getattr(trainers, type(model).__name__.replace("BPE", "Bpe") + "Trainer")
        t.train_from_iterator(corpus, trainer(vocab_size=900, special_tokens=SPECIALS, show_progress=False, **settings))
        t.add_tokens(list(added))
        return t

    def variant(base, **parts):
        t = Tokenizer.from_str(base.to_str())
        for name, part in parts.items():
            setattr(t, name, part)
        return t

    def with_bytes(base):
        file = json.loads(base.to_str())
        vocab = file["model"]["vocab"]
        if isinstance(vocab, list):
            vocab += [[token, 0.0] for token in BYTES]
        else:
            vocab |= {token: len(vocab) + i for i, token in enumerate(BYTES)}
        file["model"]["byte_fallback"] = True
        return Tokenizer.from_str(json.dumps(file))

    added = [
        AddedToken("<mask>", lstrip=True, normalized=False, special=True),
        AddedToken("<both>", lstrip=True, rstrip=True, normalized=True),
        AddedToken("New York", normalized=True),
        AddedToken("New", normalized=True, single_word=True),
        AddedToken("ing", single_word=True, normalized=False),
    ]
    wordpiece = models.WordPiece(unk_token="[UNK]", max_input_chars_per_word=20)
    bert = train(wordpiece, n.BertNormalizer(), p.BertPreTokenizer(), template("[CLS]", "[SEP]"), decoders.WordPiece(), added, limit_alphabet=250)
    roberta = train(
        models.BPE(), None, p.ByteLevel(add_prefix_space=False),
        processors.RobertaProcessing(("</s>", 5), ("<s>", 4), add_prefix_space=False), decoders.ByteLevel(), added,
        initial_alphabet=p.ByteLevel.alphabet(),
    )  # fmt: skip
    xlmr = train(
        models.Unigram(), n.Precompiled(charsmap()), p.Sequence([p.WhitespaceSplit(), p.Metaspace()]),
        template("<s>", "</s>"), decoders.Metaspace(), added, unk_token="[UNK]",
    )  # fmt: skip
    llama = train(
        models.BPE(unk_token="[UNK]", fuse_unk=True), n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")]), None, None,
        decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]),
        limit_alphabet=200,
    )  # fmt: skip
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    spaces = n.Sequence([n.Precompiled(charsmap()), n.Strip(False, True), n.Replace(Regex(" {2,}"), "▁")])
    made = {
        "bert": bert,
        "bert-cased": variant(bert, normalizer=n.BertNormalizer(lowercase=False), post_processor=processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))),
        "bert-with-accents": variant(bert, normalizer=n.BertNormalizer(False, False, False, True)),
        "mpnet": variant(bert, post_processor=processors.RobertaProcessing(("</s>", 5), ("<s>", 4))),
        "roberta": roberta,
        "gpt2-with-prefix": variant(roberta, normalizer=n.NFKC(), pre_tokenizer=p.ByteLevel(), post_processor=processors.ByteLevel()),
        "llama3": variant(
            roberta, normalizer=n.NFC(), pre_tokenizer=p.Sequence([p.Split(Regex(LLAMA3), "isolated"), p.ByteLevel(False, use_regex=False)]),
            post_processor=processors.Sequence([processors.ByteLevel(trim_offsets=True), template("<s>", "</s>")]),
        ),
        "bytes-as-normalizer": variant(roberta, normalizer=n.ByteLevel(), pre_tokenizer=p.FixedLength(7)),
        "xlm-roberta": xlmr,
        "xlm-roberta-newer": variant(xlmr, normalizer=spaces, pre_tokenizer=p.Metaspace(prepend_scheme="first")),
        "unigram-bytes": variant(with_bytes(xlmr), normalizer=n.Sequence([n.Nmt(), n.NFKD(), n.StripAccents()]), pre_tokenizer=p.Metaspace(prepend_scheme="never", split=False)),
        "bpe-fused": llama,
        "bpe-bytes": with_bytes(llama),
        "bpe-affixes": train(models.BPE(unk_token="[UNK]", ignore_merges=True, **affixes), n.Sequence([n.NFD(), n.Lowercase(), n.Strip()]), p.Whitespace(), None, decoders.BPEDecoder(), limit_alphabet=150, **affixes),
        "bpe-without-unknown": train(models.BPE(), None, p.Digits(), limit_alphabet=100),
        "words": train(models.WordLevel(unk_token="[UNK]"), None, p.Sequence([p.CharDelimiterSplit(" "), p.Digits(True)])),
    }  # fmt: skip
    for behavior in ("removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"):
        splitters = [p.Split(Regex(r"[\w\u00b2]{,3}\d|\W\S"), behavior, invert=True), p.Punctuation(behavior), p.Split("e", behavior)]
        made[behavior] = variant(bert, pre_tokenizer=p.Sequence(splitters))
    return {name: t.to_str() for name, t in made.items()}


def describe(encoding, texts):
    """Returns an encoding as the Go type has it, with offsets in bytes."""
    starts = [[0] for _ in texts]
    for text, offsets in zip(texts, starts):
        for c in text:
            offsets.append(offsets[-1] + len(c.encode()))
    sequences = [-1 if word is None else s for s, word in zip(encoding.sequence_ids, encoding.word_ids)]
    return {
        "IDs": encoding.ids,
        "TypeIDs": encoding.type_ids,
        "Words": [-1 if word is None else word for word in encoding.word_ids],
        "Sequences": sequences,
        "Offsets": [{"Start": starts[s][a], "End": starts[s][b]} for s, (a, b) in zip(sequences, encoding.offsets)],
    }


def answer(t, case):
    texts, o = case["Texts"], case["Options"]
    t.no_truncation()
    if o["MaxLength"]:
        strategy = ["longest_first", "only_first", "only_second"][o["Truncation"]]
        t.enable_truncation(o["MaxLength"], stride=o["Stride"], strategy=strategy, direction="left" if o["TruncateLeft"] else "right")
    try:
        encoding = t.encode(*texts, add_special_tokens=not o["NoSpecialTokens"])
    except Exception as error:
        assert "too short" in str(error)
        return {"Refused": True}
    t.no_truncation()
    whole = t.encode(*texts, add_special_tokens=not o["NoSpecialTokens"]) if o["MaxLength"] else encoding
    described = describe(encoding, texts) | {"Truncated": len(whole) > len(encoding), "Decoded": t.decode(encoding.ids)}
    if o["Overflow"]:
        described["Overflow"] = [describe(window, texts) | {"Truncated": True} for window in encoding.overflowing]
        if not any(encoding.type_ids):  # Python gives later windows a second type, which such a model lacks.
            for window in described["Overflow"]:
                window["TypeIDs"] = [0] * len(window["IDs"])
    return described


def encode(definition, cases):
    t = Tokenizer.from_str(definition)
    t.no_padding()
    # This one changes nothing. With none at all, the later windows forget which text a token is of.
    t.post_processor = t.post_processor or processors.ByteLevel(trim_offsets=False)
    return json.dumps([answer(t, case) for case in json.loads(cases)])
