package tokenizers

import (
	"errors"
	"fmt"

	"github.com/tfgopher/tfgopher/internal/compat"
)

const maxTextBytes = 64 << 20

// Options say how a text is encoded. The zero value keeps every token, and adds the model's special ones.
type Options struct {
	_ compat.Growable

	// MaxLength is the most tokens in an encoding, special ones included. 0 is no limit.
	MaxLength int
	// Truncation says which text of a pair loses tokens.
	Truncation Truncation
	// TruncateLeft drops the start of a text in place of its end. A tokenizer
	// whose config has "truncation_side": "left" always does.
	TruncateLeft bool
	// Overflow keeps what MaxLength cuts off, in [Encoding.Overflow]. A pair then needs [OnlyFirst] or [OnlySecond].
	Overflow bool
	// Stride is how many tokens each window of the overflow repeats from the one before.
	Stride int
	// NoSpecialTokens leaves out the tokens that the model expects around a text, such as [CLS] and [SEP].
	NoSpecialTokens bool
}

// A Truncation says which text of a pair loses tokens to [Options.MaxLength].
type Truncation int

// The ways to truncate a pair. With OnlyFirst and OnlySecond, it is an error if the other text leaves no room.
const (
	LongestFirst Truncation = iota
	OnlyFirst
	OnlySecond
)

// An Encoding is the tokens of a text or a pair. Its first five slices have an element for each.
type Encoding struct {
	// IDs are the model's input_ids.
	IDs []int32
	// TypeIDs are its token_type_ids.
	TypeIDs []int32
	// Offsets are the bytes of its text that each token came from, or 0 to 0 for a
	// special token that was put around the text. Tokens may share a character.
	Offsets []Span
	// Words number the words of each text from 0. Such a special token has -1.
	Words []int32
	// Sequences are 0 for the first text, 1 for the second, and -1 for such a special token.
	Sequences []int8

	// Truncated reports whether [Options.MaxLength] cut tokens off.
	Truncated bool
	// Overflow has the further windows over a truncated text, if [Options.Overflow] asked
	// for them. Each is complete, with the special tokens and the other text of a pair.
	Overflow []Encoding
}

// A Span is the bytes text[Start:End].
type Span struct{ Start, End int }

// Encode returns the tokens of a text.
func (t *Tokenizer) Encode(text string, options Options) (Encoding, error) {
	return t.encode([2]string{text}, false, options)
}

// EncodePair returns the tokens of two texts that the model reads together, such as a question and a passage.
func (t *Tokenizer) EncodePair(text, pair string, options Options) (Encoding, error) {
	return t.encode([2]string{text, pair}, true, options)
}

func (t *Tokenizer) encode(texts [2]string, isPair bool, o Options) (Encoding, error) {
	if !t.loaded() {
		return Encoding{}, errNotLoaded
	}
	if size := max(len(texts[0]), len(texts[1])); size > maxTextBytes {
		return Encoding{}, fmt.Errorf("tokenizers: a text of %d bytes is over the limit of 64 MiB", size)
	}
	template := t.processor.single
	if isPair {
		template = t.processor.pair
	}
	o.TruncateLeft = o.TruncateLeft || t.truncatesLeft
	room, err := o.room(template, isPair)
	if err != nil {
		return Encoding{}, fmt.Errorf("tokenizers: %w", err)
	}

	e := t.pipeline.newEncoder()
	defer e.release()
	tokens, err := e.encodeEnough(texts, room, o)
	if err != nil {
		return Encoding{}, fmt.Errorf("tokenizers: %w", err)
	}
	kept, err := o.share(room, [2]int{len(tokens[0]), len(tokens[1])})
	if err != nil {
		return Encoding{}, fmt.Errorf("tokenizers: %w", err)
	}

	window := func(skip [2]int) Encoding {
		parts := [2][]token{o.window(tokens[0], skip[0], kept[0]), o.window(tokens[1], skip[1], kept[1])}
		encoding := t.processor.layOut(template, texts, parts, !o.NoSpecialTokens)
		encoding.Truncated = len(tokens[0])+len(tokens[1]) > room
		return encoding
	}
	encoding := window([2]int{})
	for i := range tokens {
		if !o.Overflow || kept[i] == len(tokens[i]) {
			continue
		}
		if o.Stride >= kept[i] {
			return Encoding{}, fmt.Errorf("tokenizers: Stride is %d, and must be less than the %d tokens that a window has room for", o.Stride, kept[i])
		}
		for skip := [2]int{}; skip[i]+kept[i] < len(tokens[i]); {
			skip[i] += kept[i] - o.Stride
			encoding.Overflow = append(encoding.Overflow, window(skip))
		}
	}
	return encoding, nil
}

// room checks the options, and returns how many tokens the texts may have together.
func (o Options) room(t template, isPair bool) (int, error) {
	switch {
	case o.MaxLength < 0 || o.Stride < 0:
		return 0, fmt.Errorf("MaxLength is %d and Stride is %d, and neither may be negative", o.MaxLength, o.Stride)
	case o.Truncation < LongestFirst || o.Truncation > OnlySecond:
		return 0, fmt.Errorf("the Truncation %d is not LongestFirst, OnlyFirst or OnlySecond", o.Truncation)
	case o.Truncation == OnlySecond && !isPair:
		return 0, errors.New("OnlySecond needs a pair of texts")
	case o.Overflow && isPair && o.Truncation == LongestFirst:
		return 0, errors.New("the overflow of a pair needs the Truncation OnlyFirst or OnlySecond")
	case o.MaxLength == 0:
		return all, nil
	case o.NoSpecialTokens:
		return o.MaxLength, nil
	case o.MaxLength < t.specialTokens():
		return 0, fmt.Errorf("MaxLength is %d, and the special tokens alone are %d", o.MaxLength, t.specialTokens())
	}
	return o.MaxLength - t.specialTokens(), nil
}

// encodeEnough encodes as much of the texts as it takes to truncate them.
func (e *encoder) encodeEnough(texts [2]string, room int, o Options) (tokens [2][]token, err error) {
	want := all
	if room < all && !o.Overflow && !o.TruncateLeft {
		want = room + 1
	}
	for {
		for i, text := range texts {
			if tokens[i], err = e.encode(i, text, want); err != nil {
				return tokens, err
			}
		}
		// The longer text gets the odd token, so one of them must be counted to its end.
		if len(tokens[0]) < want || len(tokens[1]) < want || room%2 == 0 || o.Truncation != LongestFirst {
			return tokens, nil
		}
		want *= 4
	}
}

// share returns how many tokens each text keeps.
func (o Options) share(room int, lengths [2]int) ([2]int, error) {
	if lengths[0]+lengths[1] <= room {
		return lengths, nil
	}
	if room == 0 {
		return [2]int{}, nil
	}
	cut := 1
	if o.Truncation == OnlyFirst || o.Truncation == LongestFirst && lengths[0] > lengths[1] {
		cut = 0
	}
	if o.Truncation == LongestFirst {
		lengths[1-cut] = min(lengths[1-cut], room/2)
	}
	if lengths[cut] = room - lengths[1-cut]; lengths[cut] < 1 {
		return lengths, fmt.Errorf("the %s text may not be truncated, and leaves the other no room in %d tokens", [2]string{"second", "first"}[cut], o.MaxLength)
	}
	return lengths, nil
}

// window returns up to size tokens, skip away from the end that is kept.
func (o Options) window(tokens []token, skip, size int) []token {
	if o.TruncateLeft {
		end := len(tokens) - skip
		return tokens[max(end-size, 0):end]
	}
	return tokens[skip:min(skip+size, len(tokens))]
}
