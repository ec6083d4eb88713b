package pretrained

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
)

// A TokenCount says how much of some texts a model reads.
type TokenCount struct {
	_ compat.Growable

	// Tokens is the sum over all texts, with special tokens and prompts.
	Tokens int
	// Truncated reports whether any text is cut at [Model.MaxTokens].
	Truncated bool
}

// CountTokens returns how much the model would read of the texts, without running it.
// Pairs is nil, or has a second text for each. The options are those of an embedding.
func (m *Model) CountTokens(ctx context.Context, texts, pairs []string, options EmbedOptions) (count TokenCount, err error) {
	text, err := m.text()
	if err != nil {
		return count, err
	}
	prompt, err := m.promptOf(options)
	if err != nil {
		return count, err
	}
	prepared, err := text.prepare(ctx, inputs{texts: texts, pairs: pairs, prompt: prompt})
	if err != nil {
		return count, err
	}
	return prepared.(*textSamples).count(), nil
}

// EmbedIDs is like [Model.Embed] for texts that [Model.Tokenizer] has turned into ids.
// The special tokens around a text are added where they are missing. No prompt is.
func (m *Model) EmbedIDs(ctx context.Context, ids [][]int32) ([][]float32, error) {
	prepared, err := m.samplesOfIDs(ids)
	if err != nil {
		return nil, err
	}
	return prepared.run(ctx, false)
}

// CountIDs is like [Model.CountTokens] for [Model.EmbedIDs].
func (m *Model) CountIDs(ids [][]int32) (TokenCount, error) {
	prepared, err := m.samplesOfIDs(ids)
	if err != nil {
		return TokenCount{}, err
	}
	return prepared.count(), nil
}

func (s *textSamples) count() TokenCount {
	count := TokenCount{Truncated: s.truncated}
	for _, text := range s.tokens {
		count.Tokens += len(text.ids)
	}
	return count
}

func (m *Model) samplesOfIDs(all [][]int32) (*textSamples, error) {
	if err := m.does(Embedding); err != nil {
		return nil, err
	}
	text, err := m.text()
	if err != nil {
		return nil, err
	}
	framed, err := text.tokenizer.Encode("a", tokenizers.Options{})
	if err != nil {
		return nil, err
	}
	first := max(slices.Index(framed.Sequences, 0), 0)
	before := framed.IDs[:first]
	after := framed.IDs[first+len(slices.DeleteFunc(framed.Sequences, func(s int8) bool { return s != 0 })):]
	room := max(text.MaxTokens-len(before)-len(after), 0)

	s := &textSamples{textModality: text}
	for i, ids := range all {
		for _, id := range ids {
			if size := text.tokenizer.VocabularySize(); id < 0 || int(id) >= size {
				return nil, invalid("text %d has the token id %d, and the model's tokenizer has ids from 0 to %d", i, id, size-1)
			}
		}
		if len(ids) >= len(before) && slices.Equal(ids[:len(before)], before) {
			ids = ids[len(before):]
		}
		if end := len(ids) - len(after); end >= 0 && slices.Equal(ids[end:], after) {
			ids = ids[:end]
		}
		s.truncated = s.truncated || len(ids) > room
		ids = slices.Concat(before, ids[:min(len(ids), room)], after)
		s.tokens = append(s.tokens, tokens{ids: ids})
	}
	return s, nil
}
