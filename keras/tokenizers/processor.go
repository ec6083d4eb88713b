package tokenizers

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

const maxTemplateTokens = 1024

// A processor lays the tokens of one or two texts out as the model takes them.
type processor struct {
	single, pair template
	custom       bool
	// Each entry takes the spaces out of the offsets once. True spares one at the start, which the tokenizer put there.
	trims []bool
}

// A template is special tokens, with a place for each text.
type template []slot

type slot struct {
	sequence   int8 // which text, or none
	id, typeID int32
}

const none = -1

type slotJSON struct {
	SpecialToken, Sequence *struct {
		ID     string `json:"id"`
		TypeID int32  `json:"type_id"`
	}
}

func plainProcessor() processor {
	return processor{single: template{{}}, pair: template{{}, {sequence: 1, typeID: 1}}}
}

func (p *processor) add(c *component) (err error) {
	special := func(id tokenWithID, typeID int32) slot { return slot{none, int32(id), typeID} }
	cls, sep, first := special(c.Cls, 0), special(c.Sep, 0), slot{}
	if (c.Type == "ByteLevel" || c.Type == "RobertaProcessing") && valueOr(c.TrimOffsets, true) {
		p.trims = append(p.trims, valueOr(c.PrefixSpace, true))
	}
	switch c.Type {
	case "ByteLevel":
		return nil
	case "BertProcessing":
		p.single, p.pair = template{cls, first, sep}, template{cls, first, sep, {sequence: 1, typeID: 1}, special(c.Sep, 1)}
	case "RobertaProcessing":
		p.single, p.pair = template{cls, first, sep}, template{cls, first, sep, sep, {sequence: 1}, sep}
	case "TemplateProcessing":
		if p.single, err = c.template(c.Single, 1); err == nil {
			p.pair, err = c.template(c.Pair, 2)
		}
	default:
		return unsupported("post-processor", c.Type, "TemplateProcessing, BertProcessing, RobertaProcessing and ByteLevel")
	}
	if p.custom {
		return errors.New("two post-processors add special tokens, and only one may")
	}
	p.custom = true
	return err
}

func (c *component) template(slots []slotJSON, texts int) (t template, err error) {
	var uses [2]int
	for _, s := range slots {
		switch {
		case s.SpecialToken != nil:
			token, ok := c.SpecialTokens[s.SpecialToken.ID]
			if !ok {
				return nil, fmt.Errorf("the post-processor's template has the token %.40q, which is not among its special_tokens", s.SpecialToken.ID)
			}
			for _, id := range token.IDs {
				t = append(t, slot{none, id, s.SpecialToken.TypeID})
			}
		case s.Sequence != nil && (s.Sequence.ID == "A" || s.Sequence.ID == "B" && texts == 2):
			sequence := int8(s.Sequence.ID[0] - 'A')
			t = append(t, slot{sequence: sequence, typeID: s.Sequence.TypeID})
			uses[sequence]++
		default:
			return nil, errors.New("the post-processor's template has a piece that is neither a special token nor one of its texts")
		}
		if len(t) > maxTemplateTokens || max(uses[0], uses[1]) > 1 {
			return nil, fmt.Errorf("the post-processor's template repeats a text, or is over the limit of %d tokens", maxTemplateTokens)
		}
	}
	return t, nil
}

func (t template) specialTokens() (n int) {
	for _, s := range t {
		if s.sequence == none {
			n++
		}
	}
	return n
}

// layOut makes an encoding of the tokens of the texts.
func (p *processor) layOut(t template, texts [2]string, tokens [2][]token, specials bool) Encoding {
	size := len(t) + len(tokens[0]) + len(tokens[1])
	numbers := make([]int32, 3*size)
	e := Encoding{
		IDs: numbers[:0:size], TypeIDs: numbers[size : size : 2*size], Words: numbers[2*size : 2*size],
		Offsets: make([]Span, 0, size), Sequences: make([]int8, 0, size),
	}
	add := func(s slot, t token) {
		e.IDs, e.TypeIDs, e.Words = append(e.IDs, t.id), append(e.TypeIDs, s.typeID), append(e.Words, t.word)
		e.Offsets, e.Sequences = append(e.Offsets, Span{int(t.start), int(t.end)}), append(e.Sequences, s.sequence)
	}
	for _, s := range t {
		if s.sequence == none {
			if specials {
				add(s, token{id: s.id, word: none})
			}
			continue
		}
		for i, token := range tokens[s.sequence] {
			for _, sparesFirst := range p.trims {
				token.trim(texts[s.sequence], sparesFirst && (i == 0 || token.start == 0))
			}
			add(s, token)
		}
	}
	return e
}

// trim moves the offsets inwards, by a character of the text for each space of the token.
func (t *token) trim(text string, spareOne bool) {
	for n := t.leading; n > 0 && t.start < t.end && (!spareOne || t.leading > 1); n-- {
		_, size := utf8.DecodeRuneInString(text[t.start:])
		t.start += int32(size)
	}
	end := t.end
	for range t.trailing {
		if end == 0 {
			return
		}
		_, size := utf8.DecodeLastRuneInString(text[:end])
		end -= int32(size)
	}
	t.end = max(end, t.start)
}
