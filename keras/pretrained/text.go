package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/tf"
)

const tokenizerConfigFile = "tokenizer_config.json"

// textSettings say how texts become a network's inputs, and its states an output.
type textSettings struct {
	Positions  int  `json:"positions"` // the most tokens that the network can take
	MaxTokens  int  `json:"max_tokens"`
	PadID      int  `json:"pad_id"`
	TokenTypes bool `json:"token_types,omitempty"`
	Lowercase  bool `json:"lowercase,omitempty"`

	// Pooling is empty if the head works on each token.
	Pooling       []string          `json:"pooling,omitempty"`
	PoolsNoPrompt bool              `json:"pools_no_prompt,omitempty"`
	Prompts       map[string]string `json:"prompts,omitempty"`
	DefaultPrompt string            `json:"default_prompt,omitempty"`
}

func (s *textSettings) inputNames() []string {
	names := []string{idsInput, maskInput}
	if s.TokenTypes {
		names = append(names, typesInput)
	}
	if s.PoolsNoPrompt {
		names = append(names, poolingInput)
	}
	return names
}

type textModality struct {
	*textSettings
	model     *Model
	tokenizer *tokenizers.Tokenizer
}

func newTextModality(m *Model, files *folder) (*textModality, error) {
	s := m.manifest.Text
	if s.Positions < 1 || s.MaxTokens < 0 {
		return nil, tf.Errorf(tf.DataLoss, "%s gives %d positions and a limit of %d tokens", manifestAttachment, s.Positions, s.MaxTokens)
	}
	tokenizer, err := tokenizers.Read(files.read)
	if err != nil {
		return nil, err
	}
	s.MaxTokens = min(cmp.Or(s.MaxTokens, tokenizer.MaxLength(), s.Positions), s.Positions)
	return &textModality{s, m, tokenizer}, nil
}

// Tokenizer returns the model's tokenizer, or nil if it takes no text.
func (m *Model) Tokenizer() *tokenizers.Tokenizer {
	if text, _ := m.text(); text != nil {
		return text.tokenizer
	}
	return nil
}

// MaxTokens returns how many tokens of a text or a pair the model reads at once, special ones included, or 0 if it takes no text.
func (m *Model) MaxTokens() int {
	if text, _ := m.text(); text != nil {
		return text.MaxTokens
	}
	return 0
}

var errTakesNoText = fmt.Errorf("%w: the model takes images, not text", tf.FailedPrecondition)

func (m *Model) text() (*textModality, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if text, ok := m.modality.(*textModality); ok {
		return text, nil
	}
	return nil, errTakesNoText
}

// limitTokens is part of loading. A limit of 0 leaves the model's own.
func (m *Model) limitTokens(limit int) error {
	text, err := m.text()
	switch {
	case limit == 0:
		return nil
	case err != nil:
		return fmt.Errorf("MaxTokens: %w", err)
	case limit > text.Positions:
		return invalid("MaxTokens is %d, and the network has %d positions", limit, text.Positions)
	}
	if text.MaxTokens = limit; m.whole == nil {
		return nil
	}
	return attachManifest(m.whole, m.manifest)
}

func (t *textModality) specs() (required, optional []tf.Spec) {
	switch t.model.Task() {
	case Classification:
		return stringSpecs(textInput), stringSpecs(pairInput)
	case QuestionAnswering:
		return stringSpecs(questionInput, contextInput), nil
	default:
		return stringSpecs(textInput), nil
	}
}

func (t *textModality) example() inputs {
	in := inputs{texts: []string{"What would a short text be like?"}}
	if t.model.Task() == QuestionAnswering {
		in.pairs = in.texts
	}
	return in
}

func (in inputs) checkTexts() error {
	switch {
	case in.images != nil || in.imageFiles != nil:
		return tf.Errorf(tf.FailedPrecondition, "the model takes text, not images")
	case in.pairs != nil && len(in.pairs) != len(in.texts):
		return invalid("want a second text for each of %d, got %d", len(in.texts), len(in.pairs))
	}
	return nil
}

func (t *textModality) prepare(ctx context.Context, in inputs) (samples, error) {
	if t.Pooling == nil {
		windows, err := t.windows(ctx, in)
		return t.samplesOf(slices.Concat(windows...)), err
	}
	if err := in.checkTexts(); err != nil {
		return nil, err
	}
	prompt := t.Prompts[t.DefaultPrompt]
	if in.prompt != nil {
		prompt = *in.prompt
	}
	s := &textSamples{textModality: t, tokens: make([]tokens, len(in.texts))}
	options := tokenizers.Options{MaxLength: t.MaxTokens}
	for i, text := range in.texts {
		var e tokenizers.Encoding
		err := ctx.Err()
		if err == nil && in.pairs != nil {
			e, err = t.tokenizer.EncodePair(text, in.pairs[i], options)
		} else if err == nil {
			e, err = t.tokenizer.Encode(t.cased(prompt+text), options)
		}
		if err != nil {
			return nil, err
		}
		s.tokens[i], s.truncated = tokens{e.IDs, e.TypeIDs}, s.truncated || e.Truncated
	}
	if !t.PoolsNoPrompt || prompt == "" {
		return s, nil
	}
	alone, err := t.tokenizer.Encode(t.cased(prompt), options)
	if s.promptTokens = len(alone.IDs); s.promptTokens > 0 && alone.Sequences[s.promptTokens-1] < 0 {
		s.promptTokens-- // the token that ends a text
	}
	return s, err
}

func (t *textModality) cased(text string) string {
	if t.Lowercase {
		return strings.ToLower(text)
	}
	return text
}

// overlap is how many tokens each window over a long text shares with the one before.
func (t *textModality) overlap() int { return t.MaxTokens / 4 }

// windows covers the whole of each text, or of each pair's second text.
func (t *textModality) windows(ctx context.Context, in inputs) ([][]tokenizers.Encoding, error) {
	if err := in.checkTexts(); err != nil {
		return nil, err
	}
	options := tokenizers.Options{MaxLength: t.MaxTokens, Overflow: true, Stride: t.overlap()}
	all := make([][]tokenizers.Encoding, len(in.texts))
	for i, text := range in.texts {
		var e tokenizers.Encoding
		err := ctx.Err()
		if err == nil && in.pairs != nil {
			options.Truncation = tokenizers.OnlySecond
			e, err = t.tokenizer.EncodePair(t.shortened(text), in.pairs[i], options)
		} else if err == nil {
			e, err = t.tokenizer.Encode(text, options)
		}
		if err != nil {
			return nil, err
		}
		all[i] = append([]tokenizers.Encoding{e}, e.Overflow...)
	}
	return all, nil
}

// shortened cuts a question so that it leaves most of a window to the passage.
func (t *textModality) shortened(question string) string {
	e, err := t.tokenizer.Encode(question, tokenizers.Options{MaxLength: max(t.MaxTokens/3, 1), NoSpecialTokens: true})
	if err != nil || !e.Truncated {
		return question
	}
	return question[e.Offsets[0].Start:e.Offsets[len(e.Offsets)-1].End]
}

// runWindows returns the logits of the tokens of each window.
func (m *Model) runWindows(ctx context.Context, task Task, in inputs) (windows [][]tokenizers.Encoding, logits [][][]float32, err error) {
	if err := m.does(task); err != nil {
		return nil, nil, err
	}
	text, err := m.text()
	if err != nil {
		return nil, nil, err
	}
	if windows, err = text.windows(ctx, in); err != nil {
		return nil, nil, err
	}
	rows, err := text.samplesOf(slices.Concat(windows...)).run(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	for _, own := range windows {
		logits, rows = append(logits, rows[:len(own)]), rows[len(own):]
	}
	return windows, logits, nil
}
