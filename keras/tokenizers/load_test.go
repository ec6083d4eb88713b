package tokenizers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
)

const words = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n##b\nA\né\ne\n"

func fromTexts(files map[string]string) (*tokenizers.Tokenizer, error) {
	contents := map[string][]byte{}
	for name, text := range files {
		contents[name] = []byte(text)
	}
	return tokenizers.FromFiles(contents)
}

// tokensOf returns the tokens of a text, with spaces between them.
func tokensOf(t *testing.T, tokenizer *tokenizers.Tokenizer, text string, options tokenizers.Options) string {
	t.Helper()
	encoding, err := tokenizer.Encode(text, options)
	expect.NoError(t, err)
	var tokens []string
	for _, id := range encoding.IDs {
		token, _ := tokenizer.Token(id)
		tokens = append(tokens, token)
	}
	return strings.Join(tokens, " ")
}

// withoutAdded returns a definition with no added tokens but those of its vocabulary.
func withoutAdded(t *testing.T, definition string) (stripped string, model struct {
	Vocab  map[string]int
	Merges [][2]string
},
) {
	var file map[string]json.RawMessage
	var added []json.RawMessage
	expect.NoError(t, errors.Join(json.Unmarshal([]byte(definition), &file), json.Unmarshal(file["model"], &model), json.Unmarshal(file["added_tokens"], &added)))
	file["added_tokens"], _ = json.Marshal(added[:6])
	text, err := json.Marshal(file)
	expect.NoError(t, err)
	return string(text), model
}

func TestBareVocabulariesEqualTheirTokenizerJSON(t *testing.T) {
	made := definitions(t)
	const specials = `"unk_token": "[UNK]", "pad_token": "[PAD]", "mask_token": "[PAD]", "additional_special_tokens": ["<s>", "</s>", "[CLS]", "[SEP]"]`
	for name, config := range map[string]string{"bert": "", "bert-cased": `"do_lower_case": false,`, "roberta": ""} {
		t.Run(name, func(t *testing.T) {
			definition, model := withoutAdded(t, strings.Replace(made[name], `"max_input_chars_per_word":20`, `"max_input_chars_per_word":100`, 1))
			files := map[string]string{"tokenizer_config.json": "{" + config + specials + "}"}
			if model.Merges == nil {
				byID := func(a, b string) int { return model.Vocab[a] - model.Vocab[b] }
				files["vocab.txt"] = strings.Join(slices.SortedFunc(maps.Keys(model.Vocab), byID), "\r\n")
			} else {
				vocab, _ := json.Marshal(model.Vocab)
				files["vocab.json"], files["merges.txt"] = string(vocab), "#version: 0.2\n"
				for _, merge := range model.Merges {
					files["merges.txt"] += merge[0] + " " + merge[1] + "\n"
				}
			}
			tokenizer, err := fromTexts(files)
			expect.NoError(t, err)
			agree(t, tokenizer, definition, randomCases(7, 100))
		})
	}
}

func TestConfigFilesAreObeyed(t *testing.T) {
	for _, c := range []struct{ name, content, text, want string }{
		{"README.md", "", "A É [MASK] abb c", "[CLS] a e [MASK] a ##b ##b [UNK] [SEP]"},
		{"tokenizer_config.json", `{"do_lower_case": false}`, "A é", "[CLS] A é [SEP]"},
		{"tokenizer_config.json", `{"strip_accents": false, "tokenizer_class": "DistilBertTokenizerFast"}`, "A É", "[CLS] a é [SEP]"},
		{"tokenizer_config.json", `{"truncation_side": "left"}`, "a b b b b b b b b e", "[CLS] b b b b b b e [SEP]"},
		{"tokenizer_config.json", `{"added_tokens_decoder": {"11": {"content": "<x>"}}}`, "a<x>b", "[CLS] a <x> b [SEP]"},
		{"added_tokens.json", `{"covid": 11}`, "aCOVIDb", "[CLS] a covid b [SEP]"},
		{"special_tokens_map.json", `{"cls_token": {"content": "[MASK]"}, "sep_token": "<end>"}`, "a", "[MASK] a <end>"},
	} {
		tokenizer, err := fromTexts(map[string]string{"vocab.txt": words, c.name: c.content})
		expect.NoError(t, err)
		if got := tokensOf(t, tokenizer, c.text, tokenizers.Options{MaxLength: 9}); got != c.want {
			t.Errorf("with %s, %q gives %q, want %q", c.content, c.text, got, c.want)
		}
	}
}

func TestLoadTakesAFolderOrAFile(t *testing.T) {
	dir := t.TempDir()
	_, err := tokenizers.Load(t.Context(), dir)
	if expect.OneLine(t, err, dir, "tokenizer.json", "vocab.txt"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
	for name, content := range map[string]string{
		"vocab.txt": words, "tokenizer_config.json": `{"model_max_length": 77, "pad_token": "b"}`, "other.json": definitions(t)["bert"],
	} {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for path, want := range map[string]string{
		".": "77 6 11 [tokenizer_config.json vocab.txt]", "vocab.txt": "0 0 11 [vocab.txt]", "other.json": "[tokenizer.json]",
	} {
		loaded, err := tokenizers.Load(t.Context(), filepath.Join(dir, path))
		expect.NoError(t, err)
		again, err := tokenizers.FromFiles(loaded.Files())
		expect.NoError(t, err)
		pad, _ := again.PadID()
		if got := fmt.Sprint(again.MaxLength(), pad, again.VocabularySize(), slices.Sorted(maps.Keys(again.Files()))); !strings.HasSuffix(got, want) {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect.Error(t, expect.ErrorOf(tokenizers.Load(ctx, dir)), "canceled")
}

// withPart returns a tiny tokenizer.json with one more member.
func withPart(part string) string {
	return `{"model": {"type": "WordPiece", "vocab": {"[UNK]": 0, "a": 1}}, ` + part + `}`
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	split := func(pattern string) string {
		return withPart(`"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "` + pattern + `"}}`)
	}
	for definition, want := range map[string]string{
		withPart(`"normalizer": {"type": "Sequence", "normalizers": [{"type": "Shout"}]}`):                      `normalizer "Shout"`,
		withPart(`"pre_tokenizer": {"type": "UnicodeScripts"}`):                                                 `pre-tokenizer "UnicodeScripts"`,
		withPart(`"pre_tokenizer": {"type": "Punctuation", "behavior": "Glued"}`):                               `behavior "Glued"`,
		withPart(`"post_processor": {"type": "Frame"}`):                                                         `post-processor "Frame"`,
		withPart(`"decoder": {"type": "CTC"}`):                                                                  `decoder "CTC"`,
		withPart(`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}`):                       "precompiled_charsmap",
		withPart(`"post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "X"}}]}`): `"X"`,

		split(`(?<=a)b`): `pattern "(?<=a)b"`,
		split(`\\bword`): "word boundary",

		`{"model": {"type": "Neural", "vocab": {"a": 0}}}`:                  `model "Neural"`,
		`{"model": {"vocab": {"a": 0}, "merges": [], "dropout": 0.1}}`:      "dropout",
		`{"model": {"vocab": {"a": 0}, "merges": ["a z"]}}`:                 `"a" and "z"`,
		`{"model": {"type": "Unigram", "vocab": [["a", -1]], "unk_id": 1}}`: "unk_id 1",
		`{"model": {"vocab": {"a": "b"}}}`:                                  "in place of a token",
		`{}`:                                                                "no vocabulary",
		`version https://git-lfs.github.com/spec/v1`:                        "invalid character",
	} {
		expect.OneLine(t, expect.ErrorOf(fromTexts(map[string]string{"tokenizer.json": definition})), "tokenizer.json", want)
	}
	_, err := fromTexts(map[string]string{"vocab.txt": words, "tokenizer_config.json": `{"tokenizer_class": "BertJapaneseTokenizer"}`})
	expect.OneLine(t, err, `"BertJapaneseTokenizer"`)
}

func TestFilesAndTextsAreBounded(t *testing.T) {
	steps := func(n int, step string) string { return "[" + strings.Repeat(step+",", n-1) + step + "]" }
	for definition, want := range map[string]string{
		`{"model": {"vocab": {"a": 4194304}}}`:                                                                   "4194304 tokens",
		`{"model": {"vocab": {"` + strings.Repeat("a", 4097) + `": 0}}}`:                                         "limit of 4096",
		withPart(`"normalizer": {"type": "Sequence", "normalizers": ` + steps(65, `{"type": "NFC"}`) + `}`):      "64 components",
		withPart(`"normalizer": {"type": "Replace", "pattern": {"Regex": "` + strings.Repeat("a", 4097) + `"}}`): "4096 bytes",
	} {
		expect.OneLine(t, expect.ErrorOf(fromTexts(map[string]string{"tokenizer.json": definition})), want)
	}

	huge := filepath.Join(t.TempDir(), "tokenizer.json")
	expect.NoError(t, errors.Join(os.WriteFile(huge, nil, 0o600), os.Truncate(huge, 128<<20+1)))
	expect.OneLine(t, expect.ErrorOf(tokenizers.Load(t.Context(), huge)), "128 MiB")
	plain := parse(t, withPart(`"normalizer": null`))
	expect.OneLine(t, expect.ErrorOf(plain.Encode(strings.Repeat("a", 64<<20+1), tokenizers.Options{})), "64 MiB")

	for _, doubling := range []string{
		`"normalizer": {"type": "Sequence", "normalizers": ` + steps(60, `{"type": "Replace", "pattern": {"String": "é"}, "content": "éé"}`) + `}`,
		`"pre_tokenizer": {"type": "Sequence", "pretokenizers": ` + steps(60, `{"type": "ByteLevel"}`) + `}`,
	} {
		expect.OneLine(t, expect.ErrorOf(parse(t, withPart(doubling)).Encode("é", tokenizers.Options{})), "32 characters for each byte")
	}
}

func FuzzTokenizer(f *testing.F) {
	f.Add(withPart(`"normalizer": {"type": "BertNormalizer"}, "added_tokens": [{"content": " ", "lstrip": true, "rstrip": true, "normalized": true}]`), "a  É\xff中", 0)
	f.Add(withPart(`"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "a*|\\s+(?!\\S)"}}, "normalizer": {"type": "NFKC"}`), "a  \u0344한", 3)
	f.Add(withPart(`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "CAAAAAAAAAABBQAAYQA="}, "decoder": {"type": "Strip", "content": "a", "stop": 3}`), "\x01a", 0)
	f.Add(`{"model": {"vocab": [["<u>", 0], ["a", -1.5e0], ["▁a", -2]], "unk_id": 0, "byte_fallback": true}, "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"}}`, "a b", 2)
	f.Add(`{"model": {"vocab": {"a": 0, "Ġ": 1, "Ġa": 2}, "merges": [["Ġ", "a"]]}, "pre_tokenizer": {"type": "ByteLevel"}, "decoder": {"type": "ByteLevel"},
		"post_processor": {"type": "RobertaProcessing", "cls": ["a", 0], "sep": ["a", 0]}}`, "a  a é", 7)
	f.Fuzz(func(t *testing.T, definition, text string, length int) {
		if tokenizer, err := fromTexts(map[string]string{"tokenizer.json": definition}); err == nil {
			checkInvariants(t, tokenizer, text, length)
		}
	})
}
