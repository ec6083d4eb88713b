package tokenizers

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"unicode/utf8"
)

// A pipeline is the steps from a text to its tokens: added tokens, normalizers,
// added tokens again, the stages that make words, and the model.
type pipeline struct {
	added       addedTokens
	normalizers []rewrite
	stages      []stage
	vocab       *vocabulary
	model       model

	// What a word becomes depends on no more than reach characters after it, not
	// counting spaces and marks. With looksFar, no such bound is known.
	reach    int
	looksFar bool

	trimsOffsets bool
	encoders     sync.Pool
}

func (p *pipeline) id(token string) (int32, bool) {
	if id, ok := p.added.ids[token]; ok {
		return id, true
	}
	return p.vocab.id("", token)
}

// A token is one of a text, before a post-processor has seen it.
type token struct {
	id, word   int32
	start, end int32
	// How many spaces it starts and ends with, if the pipeline trims offsets.
	leading, trailing int32
}

// An encoder takes one text at a time through a pipeline, and keeps its memory for the next.
type encoder struct {
	*pipeline
	scratch
	text    string
	want    int // how many tokens are enough
	tokens  []token
	words   int32
	wordEnd int32 // the offset at which the last word ended
	work    int   // how many more characters the stages may be given

	chars, spare []char
	rewritten    [][]char     // by stage
	parts        [][]interval // by stage
	segment      view
	pieces       []piece
	forModel     modelScratch
	sequences    [2][]token
}

const all = math.MaxInt

// errEnough unwinds the encoder once it has the tokens that are wanted.
var errEnough = errors.New("enough tokens")

var errOvergrown = fmt.Errorf("the tokenizer's steps make the text longer than the limit of %d characters for each byte", maxGrowth)

func (p *pipeline) newEncoder() *encoder {
	if e, ok := p.encoders.Get().(*encoder); ok {
		return e
	}
	return &encoder{pipeline: p, rewritten: make([][]char, len(p.stages)), parts: make([][]interval, len(p.stages))}
}

// release keeps the encoder for another text, unless a long one has made it large.
func (e *encoder) release() {
	if e.text = ""; cap(e.chars)+cap(e.spare)+cap(e.sequences[0])+cap(e.sequences[1]) < 1<<16 {
		e.encoders.Put(e)
	}
}

// encode returns a text's tokens: all of them, or at least the first want.
// They are valid until the same sequence is encoded again.
func (e *encoder) encode(sequence int, text string, want int) ([]token, error) {
	e.text, e.want, e.tokens, e.words = text, want, e.sequences[sequence][:0], 0
	err := e.encodeText()
	if e.sequences[sequence] = e.tokens; errors.Is(err, errEnough) {
		err = nil
	}
	return e.tokens, err
}

func (e *encoder) encodeText() error {
	for search := (addedSearch{finder: &e.added.raw, text: e.text}); ; {
		done := search.done
		id, start, end := search.next(&e.forModel.matches)
		if done < start {
			if err := e.encodeStartOf(done, start); err != nil {
				return err
			}
		}
		if start == end {
			return nil
		}
		if err := e.endWord(e.emit(id, int32(start), int32(end), e.text[start:end])); err != nil {
			return err
		}
	}
}

// encodeStartOf encodes text[start:end], or only a start of it that is shown to give enough of the same tokens.
func (e *encoder) encodeStartOf(start, end int) error {
	tokens, words := len(e.tokens), e.words
	const usualTokenBytes = 8
	if missing := e.want - tokens; !e.looksFar && missing < (end-start)/usualTokenBytes {
		for size := usualTokenBytes*missing + 256; size < (end-start)/2; size *= 4 {
			cut := start + size
			for back := 1; back < utf8.UTFMax && !utf8.RuneStart(e.text[cut]); back++ {
				cut--
			}
			chars, err := e.normalize(start, cut)
			if err != nil {
				return err
			}
			settled := e.settled(chars)
			if err := e.encodeNormalized(chars); errors.Is(err, errEnough) && e.wordEnd <= settled {
				return err
			}
			e.tokens, e.words = e.tokens[:tokens], words
		}
	}
	chars, err := e.normalize(start, end)
	if err != nil {
		return err
	}
	return e.encodeNormalized(chars)
}

// settled returns the offset up to which no word depends on what follows chars.
func (e *encoder) settled(chars []char) int32 {
	const margin = 8 // for a contraction, a Hangul syllable, and a grapheme that is looked up whole
	left := e.reach + margin
	for i := len(chars) - 1; i >= 0; i-- {
		if r := chars[i].r; classOf(r)&(isLetter|isNumber|isPunctuation) != 0 {
			if left--; left == 0 {
				return chars[i].start
			}
		}
	}
	return -1
}

func (e *encoder) normalize(start, end int) ([]char, error) {
	e.textBytes = end - start
	e.chars = appendChars(e.chars[:0], e.text, start, end)
	for _, normalizer := range e.normalizers {
		if len(e.chars) == 0 {
			break
		}
		if e.chars, e.spare = normalizer(e.spare[:0], e.chars, &e.scratch), e.chars; e.overgrown(e.chars) {
			return nil, errOvergrown
		}
	}
	return e.chars, nil
}

func (e *encoder) encodeNormalized(chars []char) error {
	e.work = (len(e.stages) + 1) * (maxGrowth*e.textBytes + 1024)
	if len(e.added.normalized.tokens.entries) == 0 {
		return e.pass(0, chars)
	}
	text := e.segment.of(chars)
	for search := (addedSearch{finder: &e.added.normalized, text: text}); ; {
		done := search.done
		id, start, end := search.next(&e.forModel.matches)
		if before := e.segment.chars(done, start); done < start {
			if err := e.pass(0, chars[before.start:before.end]); err != nil {
				return err
			}
		}
		if start == end {
			return nil
		}
		found := e.segment.chars(start, end)
		if err := e.endWord(e.emit(id, chars[found.start].start, chars[found.end-1].end, text[start:end])); err != nil {
			return err
		}
	}
}

// pass takes a part of the text through the stages from the given one on, and through the model.
func (e *encoder) pass(index int, chars []char) error {
	if len(chars) == 0 {
		return nil
	}
	if e.work -= len(chars); e.work < 0 || e.overgrown(chars) {
		return errOvergrown
	}
	if index == len(e.stages) {
		return e.encodeWord(chars)
	}
	stage := &e.stages[index]
	if stage.rewrite != nil {
		e.rewritten[index] = stage.rewrite(e.rewritten[index][:0], chars, &e.scratch)
		return e.pass(index+1, e.rewritten[index])
	}
	e.matches = stage.find(e.matches[:0], chars, &e.view)
	e.parts[index] = stage.appendParts(e.parts[index][:0], e.matches, len(chars))
	for _, part := range e.parts[index] {
		if err := e.pass(index+1, chars[part.start:part.end]); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) encodeWord(chars []char) (err error) {
	word := e.view.of(chars)
	if e.pieces, err = e.model.split(e.pieces[:0], word, &e.forModel); err != nil {
		return err
	}
	charAt := func(offset int32) char { return chars[e.view.index[min(int(offset), len(word)-1)]] }
	for _, p := range e.pieces[:min(len(e.pieces), e.want-len(e.tokens))] {
		spelling, _ := e.vocab.token(p.id)
		e.emit(p.id, charAt(p.start).start, charAt(p.end-1).end, asString(spelling))
	}
	return e.endWord(chars[len(chars)-1].end)
}

// emit adds a token to the current word, and returns its end.
func (e *encoder) emit(id, start, end int32, spelling string) int32 {
	t := token{id: id, word: e.words, start: start, end: end}
	if e.trimsOffsets {
		blank := func(r rune) bool { return r == byteChars[' '] || isSpace.has(r) }
		t.leading = int32(utf8.RuneCountInString(spelling[:len(spelling)-len(strings.TrimLeftFunc(spelling, blank))]))
		t.trailing = int32(utf8.RuneCountInString(spelling[len(strings.TrimRightFunc(spelling, blank)):]))
	}
	e.tokens = append(e.tokens, t)
	return end
}

func (e *encoder) endWord(end int32) error {
	if e.words, e.wordEnd = e.words+1, end; len(e.tokens) >= e.want {
		return errEnough
	}
	return nil
}
