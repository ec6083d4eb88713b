package tokenizers

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"
)

// A model splits a word into the tokens of its vocabulary.
type model interface {
	// split appends the pieces of a word, which is not empty.
	split(dst []piece, word string, s *modelScratch) ([]piece, error)
}

// A piece is a token and its bytes in a word.
type piece struct{ id, start, end int32 }

// modelScratch is memory that models reuse from word to word.
type modelScratch struct {
	matches []match
	symbols []symbol
	queue   mergeQueue
	paths   []path
}

// modelJSON has the settings of all three models.
type modelJSON struct {
	Type         string         `json:"type"`
	Vocab        vocabularyJSON `json:"vocab"`
	Merges       mergesJSON     `json:"merges"`
	Unknown      *string        `json:"unk_token"`
	UnknownID    *int           `json:"unk_id"`
	Prefix       *string        `json:"continuing_subword_prefix"`
	Suffix       string         `json:"end_of_word_suffix"`
	MaxWordChars *int           `json:"max_input_chars_per_word"`
	Dropout      float64        `json:"dropout"`
	FuseUnknown  bool           `json:"fuse_unk"`
	ByteFallback bool           `json:"byte_fallback"`
	IgnoreMerges bool           `json:"ignore_merges"`
}

func valueOr[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}

// kind is the model's type. Older files leave it to be seen from their fields.
func (m *modelJSON) kind() string {
	switch {
	case m.Type != "":
		return m.Type
	case m.Merges.given:
		return "BPE"
	case m.Vocab.scores != nil:
		return "Unigram"
	case m.MaxWordChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

func (m *modelJSON) build(vocab *vocabulary) (model, error) {
	if len(vocab.entries) == 0 {
		return nil, errors.New("the model has no vocabulary")
	}
	if len(valueOr(m.Prefix, ""))+len(m.Suffix) > 64 {
		return nil, errors.New("the model's continuing_subword_prefix and end_of_word_suffix are over the limit of 64 bytes")
	}
	switch kind := m.kind(); kind {
	case "BPE":
		return newBPE(m, vocab)
	case "Unigram":
		return newUnigram(m, vocab)
	case "WordPiece", "WordLevel":
		unknown := unknownNamed(vocab, cmp.Or(valueOr(m.Unknown, ""), "[UNK]"))
		if kind == "WordLevel" {
			return &wordLevel{vocab, unknown}, nil
		}
		return &wordPiece{vocab, unknown, valueOr(m.Prefix, "##"), valueOr(m.MaxWordChars, 100)}, nil
	default:
		return nil, unsupported("model", kind, "WordPiece, BPE, Unigram and WordLevel")
	}
}

// An unknownToken stands for what a vocabulary lacks. A model may do without
// one, so its absence is an error only for a text that needs it.
type unknownToken struct {
	id  int32
	err error
}

func unknownNamed(vocab *vocabulary, token string) unknownToken {
	if id, ok := vocab.id("", token); ok {
		return unknownToken{id: id}
	}
	return unknownToken{-1, fmt.Errorf("the text needs the token for unknown words, %.40q, which is not in the vocabulary", token)}
}

func (u unknownToken) appendFor(dst []piece, word string) ([]piece, error) {
	return append(dst, piece{u.id, 0, int32(len(word))}), u.err
}

type wordLevel struct {
	vocab   *vocabulary
	unknown unknownToken
}

func (m *wordLevel) split(dst []piece, word string, _ *modelScratch) ([]piece, error) {
	if id, ok := m.vocab.id("", word); ok {
		return append(dst, piece{id, 0, int32(len(word))}), nil
	}
	return m.unknown.appendFor(dst, word)
}

// wordPiece takes the longest token, again and again. A word that it cannot finish is unknown as a whole.
type wordPiece struct {
	vocab    *vocabulary
	unknown  unknownToken
	prefix   string // of tokens within a word
	maxChars int
}

func (m *wordPiece) split(dst []piece, word string, s *modelScratch) ([]piece, error) {
	if len(word) > m.maxChars && utf8.RuneCountInString(word) > m.maxChars {
		return m.unknown.appendFor(dst, word)
	}
	if id, ok := m.vocab.id("", word); ok {
		return append(dst, piece{id, 0, int32(len(word))}), nil
	}
	before := len(dst)
	for start, lead := int32(0), ""; int(start) < len(word); lead = m.prefix {
		if s.matches = m.vocab.appendMatches(s.matches[:0], lead, word[start:]); len(s.matches) == 0 {
			return m.unknown.appendFor(dst[:before], word)
		}
		longest := s.matches[len(s.matches)-1]
		dst = append(dst, piece{longest.id, start, start + longest.size})
		start += longest.size
	}
	return dst, nil
}
