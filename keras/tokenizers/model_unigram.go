package tokenizers

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// unigram takes the split whose tokens have the highest sum of scores.
type unigram struct {
	vocab        *vocabulary
	scores       []float64
	unknown      unknownToken
	unknownScore float64
	bytes        *byteTokens
}

func newUnigram(m *modelJSON, vocab *vocabulary) (model, error) {
	if m.Vocab.scores == nil {
		return nil, errors.New("the Unigram model's vocabulary has no scores")
	}
	const unknownPenalty = 10
	u := &unigram{vocab: vocab, scores: m.Vocab.scores, unknownScore: slices.Min(m.Vocab.scores) - unknownPenalty}
	switch id := m.UnknownID; {
	case id == nil:
		u.unknown = unknownToken{-1, errors.New("the text has a character that is not in the vocabulary, and the Unigram model has no unk_id")}
	case *id < 0 || *id >= len(u.scores):
		return nil, fmt.Errorf("the Unigram model's unk_id %d is not among its %d tokens", *id, len(u.scores))
	default:
		u.unknown.id = int32(*id)
	}
	if m.ByteFallback {
		u.bytes = vocab.byteTokens()
	}
	return u, nil
}

// A path is the best split of a word up to some byte: its score and its last token, if it has one yet.
type path struct {
	score float64
	last  match
}

func (u *unigram) split(dst []piece, word string, s *modelScratch) ([]piece, error) {
	s.paths = append(s.paths[:0], make([]path, len(word)+1)...)
	paths := s.paths
	extend := func(start int, last match, score float64) {
		score += paths[start].score
		if p := &paths[start+int(last.size)]; p.last.size == 0 || score > p.score {
			*p = path{score, last}
		}
	}
	for start, r := range word {
		s.matches = u.vocab.appendMatches(s.matches[:0], "", word[start:])
		for _, m := range s.matches {
			extend(start, m, u.scores[m.id])
		}
		if size := int32(utf8.RuneLen(r)); len(s.matches) == 0 || s.matches[0].size != size {
			extend(start, match{u.unknown.id, size}, u.unknownScore)
		}
	}

	before := len(dst)
	for end := int32(len(word)); end > 0; {
		id, start := paths[end].last.id, end-paths[end].last.size
		if id != u.unknown.id {
			dst, end = append(dst, piece{id, start, end}), start
			continue
		}
		if u.unknown.err != nil {
			return dst, u.unknown.err
		}
		for start > 0 && paths[start].last.id == id {
			start -= paths[start].last.size
		}
		dst, end = u.appendUnknown(dst, word, start, end), start
	}
	slices.Reverse(dst[before:])
	return dst, nil
}

// appendUnknown appends the tokens for a run of unknown characters, the last one first.
func (u *unigram) appendUnknown(dst []piece, word string, start, end int32) []piece {
	run := word[start:end]
	if id, ok := u.vocab.id("", run); ok {
		return append(dst, piece{id, start, end})
	}
	if !u.bytes.canSpell(run) {
		return append(dst, piece{u.unknown.id, start, end})
	}
	for i := len(run) - 1; i >= 0; i-- {
		dst = append(dst, piece{u.bytes[run[i]], start, end})
	}
	return dst
}
