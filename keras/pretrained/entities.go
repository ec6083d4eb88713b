package pretrained

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Span is a part of a text that a model has found: an entity or an answer.
type Span struct {
	_ compat.Growable

	// Label is an entity's kind, such as "PER". An answer has none.
	Label string
	// Text is the bytes of the whole text from Start up to End.
	Text       string
	Start, End int
	// Score is from 0 to 1.
	Score float32
}

// Entities returns those in each text, in their order. A long text is read whole, in overlapping windows.
//
// A word has the label of its first token. Words join as labels such as B-PER and I-PER say, or without
// those letters wherever their labels are equal. The label O is no entity. The score is the mean of the words'.
func (m *Model) Entities(ctx context.Context, texts []string) ([][]Span, error) {
	windows, logits, err := m.runWindows(ctx, TokenClassification, inputs{texts: texts})
	if err != nil {
		return nil, err
	}
	if m.Dimensions() != len(m.manifest.Labels) {
		return nil, tf.Errorf(tf.DataLoss, "the model has %d labels, and its network gives %d logits", len(m.manifest.Labels), m.Dimensions())
	}
	found := make([][]Span, len(texts))
	for i, text := range texts {
		found[i] = joinEntities(text, m.labelWords(text, windows[i], logits[i]))
	}
	return found, nil
}

// labelWords takes each token from the window in which it has the most context.
func (m *Model) labelWords(text string, windows []tokenizers.Encoding, logits [][]float32) (words []Span) {
	labels, overlap := m.manifest.Labels, m.modality.(*textModality).overlap()
	lastWord := int32(-1)
	for w, window := range windows {
		from, to := tokensOf(window, 0)
		if w > 0 {
			from += overlap / 2
		}
		if w < len(windows)-1 {
			to -= overlap - overlap/2
		}
		for i := from; i < to; i++ {
			span := trimmed(text, window.Offsets[i])
			switch last := len(words) - 1; {
			case span.Start == span.End:
				continue
			case window.Words[i] == lastWord && (span.Start < words[last].End || withinWord(text, span.Start)):
				words[last].End = max(words[last].End, span.End)
			default:
				probabilities := softmax(logits[w][i*len(labels) : (i+1)*len(labels)])
				best := argMax(probabilities)
				words = append(words, Span{Label: labels[best], Start: span.Start, End: span.End, Score: probabilities[best]})
			}
			lastWord = window.Words[i]
		}
	}
	return words
}

// tokensOf returns where the tokens of the first or the second text lie in an encoding.
func tokensOf(e tokenizers.Encoding, sequence int8) (from, to int) {
	for to = len(e.IDs); to > 0 && e.Sequences[to-1] != sequence; {
		to--
	}
	for from < to && e.Sequences[from] != sequence {
		from++
	}
	return from, to
}

func trimmed(text string, span tokenizers.Span) tokenizers.Span {
	rest := strings.TrimLeftFunc(text[span.Start:span.End], unicode.IsSpace)
	start := span.End - len(rest)
	return tokenizers.Span{Start: start, End: start + len(strings.TrimRightFunc(rest, unicode.IsSpace))}
}

// withinWord reports whether a place lies between two letters of a script that has spaces. Some
// tokenizers take all that lies between two spaces for a word, be it punctuation or a Chinese sentence.
func withinWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	joins := func(r rune) bool {
		return unicode.In(r, unicode.L, unicode.N, unicode.M) &&
			!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	}
	return joins(before) && joins(after)
}

// splitTag parts a label such as B-PER. One without such a letter continues an entity.
func splitTag(label string) (tag byte, kind string) {
	if len(label) > 2 && label[1] == '-' && strings.IndexByte("BIESLU", label[0]) >= 0 {
		return label[0], label[2:]
	}
	return 'I', label
}

const noEntity = "O"

func joinEntities(text string, words []Span) (entities []Span) {
	count := 0 // the words of the last entity, while it may go on
	for _, word := range words {
		tag, kind := splitTag(word.Label)
		if kind == noEntity {
			count = 0
			continue
		}
		if count == 0 || kind != entities[len(entities)-1].Label || strings.IndexByte("BSU", tag) >= 0 {
			entities, count = append(entities, Span{Label: kind, Start: word.Start}), 0
		}
		count++
		e := &entities[len(entities)-1]
		e.End, e.Text, e.Score = word.End, text[e.Start:max(e.Start, word.End)], e.Score+(word.Score-e.Score)/float32(count)
		if strings.IndexByte("ESLU", tag) >= 0 {
			count = 0
		}
	}
	return entities
}

func entitySpecs() []tf.Spec {
	return []tf.Spec{
		rowSpec("labels", tf.String, tf.Unknown), rowSpec("texts", tf.String, tf.Unknown),
		rowSpec("starts", tf.Int64, tf.Unknown), rowSpec("ends", tf.Int64, tf.Unknown), rowSpec("scores", tf.Float32, tf.Unknown),
	}
}

func (m *Model) predictEntities(ctx context.Context, in inputs) ([]*tf.Tensor, error) {
	found, err := m.Entities(ctx, in.texts)
	if err != nil {
		return nil, err
	}
	most := 0
	for _, entities := range found {
		most = max(most, len(entities))
	}
	padded := make([]Span, len(found)*most)
	for i, entities := range found {
		copy(padded[i*most:], entities)
	}
	labels := tf.FromSlice(xslices.Map(padded, func(s Span) string { return s.Label }), len(found), most)
	return append([]*tf.Tensor{labels}, spanTensors(padded, len(found), most)...), nil
}

// spanTensors returns the texts, starts, ends and scores.
func spanTensors(spans []Span, dims ...int) []*tf.Tensor {
	return []*tf.Tensor{
		tf.FromSlice(xslices.Map(spans, func(s Span) string { return s.Text }), dims...),
		tf.FromSlice(xslices.Map(spans, func(s Span) int64 { return int64(s.Start) }), dims...),
		tf.FromSlice(xslices.Map(spans, func(s Span) int64 { return int64(s.End) }), dims...),
		tf.FromSlice(xslices.Map(spans, func(s Span) float32 { return s.Score }), dims...),
	}
}
