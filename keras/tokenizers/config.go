package tokenizers

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A config is a tokenizer_config.json, in which transformers keeps the settings of its tokenizer classes.
type config struct {
	Class          string  `json:"tokenizer_class"`
	MaxLength      float64 `json:"model_max_length"`
	OldMaxLength   float64 `json:"max_len"`
	TruncationSide string  `json:"truncation_side"`

	Lowercase    *bool `json:"do_lower_case"`
	StripAccents *bool `json:"strip_accents"`
	ChineseChars *bool `json:"tokenize_chinese_chars"`
	PrefixSpace  *bool `json:"add_prefix_space"`
	TrimOffsets  *bool `json:"trim_offsets"`

	specialTokens
	AddedTokens map[int]addedToken `json:"added_tokens_decoder"`

	postProcessing string // the type of post-processor for a bare vocabulary, if it has one
}

type specialTokens struct {
	Bos        addedToken   `json:"bos_token"`
	Eos        addedToken   `json:"eos_token"`
	Unknown    addedToken   `json:"unk_token"`
	Sep        addedToken   `json:"sep_token"`
	Pad        addedToken   `json:"pad_token"`
	Cls        addedToken   `json:"cls_token"`
	Mask       addedToken   `json:"mask_token"`
	Additional []addedToken `json:"additional_special_tokens"`
}

// config reads the config, and the two files in which older folders keep a part of it.
func (f *folder) config() (c config) {
	if f.decode(configFile, &c); len(c.AddedTokens) > 0 {
		return c
	}
	f.decode(specialTokensFile, &c.specialTokens)
	var ids map[string]int
	f.decode(addedTokensFile, &ids)
	c.AddedTokens = map[int]addedToken{}
	for content, id := range ids {
		c.AddedTokens[id] = addedToken{Content: content, Normalized: true}
	}
	for _, special := range c.specials() {
		if id, ok := ids[special.Content]; ok {
			c.AddedTokens[id] = special
		}
	}
	return c
}

func (c *config) specials() []addedToken {
	tokens := append([]addedToken{c.Bos, c.Eos, c.Unknown, c.Sep, c.Pad, c.Cls, c.Mask}, c.Additional...)
	for i := range tokens {
		tokens[i].Special = true
	}
	return tokens
}

// maxLength is 0 for the huge number by which transformers says that it knows of none.
func (c *config) maxLength() int {
	if length := cmp.Or(c.MaxLength, c.OldMaxLength); length > 0 && length < 1e9 {
		return int(length)
	}
	return 0
}

// override applies the settings that transformers takes from the config, whatever tokenizer.json says.
func (c *config) override(step *component) *component {
	if c.Class == "PreTrainedTokenizerFast" || c.Class == "TokenizersBackend" {
		return step
	}
	switch step.Type {
	case "BertNormalizer":
		step.Lowercase = cmp.Or(c.Lowercase, step.Lowercase)
		step.StripAccents = cmp.Or(c.StripAccents, step.StripAccents)
		step.ChineseChars = cmp.Or(c.ChineseChars, step.ChineseChars)
	case "ByteLevel", "RobertaProcessing":
		step.PrefixSpace = cmp.Or(c.PrefixSpace, step.PrefixSpace)
		step.TrimOffsets = cmp.Or(c.TrimOffsets, step.TrimOffsets)
	}
	return step
}

func (c *config) addMissingTokens(p *pipeline) {
	var tokens []addedToken
	for _, id := range slices.Sorted(maps.Keys(c.AddedTokens)) {
		tokens = append(tokens, c.AddedTokens[id])
	}
	for _, token := range append(tokens, c.specials()...) {
		if _, ok := p.added.ids[token.Content]; !ok {
			p.addToken(token)
		}
	}
}

// family returns which of the given classes the config names, or the guess if it names none.
// Other classes split words in ways of their own, which a bare vocabulary does not tell.
func (c *config) family(guess string, families map[string]string) (string, error) {
	if c.Class == "" {
		return guess, nil
	}
	if family, ok := families[strings.TrimSuffix(strings.TrimSuffix(c.Class, "Fast"), "Tokenizer")]; ok {
		return family, nil
	}
	return "", fmt.Errorf("the tokenizer_class %.60q is not supported without a %s", c.Class, tokenizerFile)
}

// setDefaults names the special tokens that the config leaves out, in the order of [config.specials].
func (c *config) setDefaults(contents ...string) {
	for i, token := range []*addedToken{&c.Bos, &c.Eos, &c.Unknown, &c.Sep, &c.Pad, &c.Cls, &c.Mask}[:len(contents)] {
		token.Content = cmp.Or(token.Content, contents[i])
	}
}

func (c *config) postProcessor(p *pipeline) *component {
	cls, _ := p.id(c.Cls.Content)
	sep, _ := p.id(c.Sep.Content)
	return &component{
		Type: c.postProcessing, Cls: tokenWithID(cls), Sep: tokenWithID(sep),
		PrefixSpace: new(false), TrimOffsets: new(c.postProcessing == "RobertaProcessing"),
	}
}

func (v *vocabulary) hasAll(tokens ...string) bool {
	return !slices.ContainsFunc(tokens, func(token string) bool {
		_, ok := v.id("", token)
		return !ok
	})
}

// setWordPiece defines the tokenizer that transformers makes of a vocab.txt.
func (d *definition) setWordPiece(lines []byte, c *config) error {
	vocab := &d.Model.Vocab
	for line := range bytes.Lines(lines) {
		if err := vocab.add(bytes.TrimRight(line, "\r\n"), len(vocab.entries)); err != nil {
			return err
		}
	}
	vocab.index()
	guess := "Bert"
	if vocab.hasAll("<s>", "</s>", "<pad>", "<mask>") {
		guess = "MPNet"
	}
	family, err := c.family(guess, map[string]string{
		"Bert": "Bert", "DistilBert": "Bert", "Electra": "Bert", "MobileBert": "Bert", "SqueezeBert": "Bert", "ConvBert": "Bert", "MPNet": "MPNet",
	})
	if family == "MPNet" {
		c.setDefaults("<s>", "</s>", "[UNK]", "</s>", "<pad>", "<s>", "<mask>")
		c.postProcessing, c.Mask.StripLeft = "RobertaProcessing", true
	} else {
		c.setDefaults("", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]")
		c.postProcessing = "BertProcessing"
	}
	d.Model.Type, d.Model.Unknown = "WordPiece", &c.Unknown.Content
	d.Normalizer, d.PreTokenizer, d.Decoder = &component{Type: "BertNormalizer"}, &component{Type: "BertPreTokenizer"}, &component{Type: "WordPiece"}
	return err
}

// setByteLevelBPE defines the tokenizer that transformers makes of a vocab.json, which d has, and a merges.txt.
func (d *definition) setByteLevelBPE(merges []byte, c *config) error {
	d.Model.Vocab.index()
	guess := "GPT2"
	if d.Model.Vocab.hasAll("<s>", "</s>") {
		guess = "Roberta"
	}
	family, err := c.family(guess, map[string]string{"Roberta": "Roberta", "Bart": "Roberta", "Longformer": "Roberta", "GPT2": "GPT2"})
	if err != nil {
		return err
	}
	for line := range bytes.Lines(merges) {
		if line = bytes.TrimRight(line, "\r\n"); len(line) == 0 || bytes.HasPrefix(line, []byte("#version")) {
			continue
		}
		if err := d.Model.Merges.add(bytes.Cut(line, []byte(" "))); err != nil {
			return err
		}
	}
	if family == "Roberta" {
		c.setDefaults("<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>")
		c.postProcessing, c.Mask.StripLeft = "RobertaProcessing", true
	} else {
		c.setDefaults("<|endoftext|>", "<|endoftext|>", "<|endoftext|>")
		c.postProcessing = "ByteLevel"
	}
	d.Model.Type = "BPE"
	d.PreTokenizer, d.Decoder = &component{Type: "ByteLevel", PrefixSpace: new(false)}, &component{Type: "ByteLevel"}
	return nil
}
