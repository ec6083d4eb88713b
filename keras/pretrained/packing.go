package pretrained

import (
	"math/bits"
	"slices"
)

// A batch is some texts, laid out in rows of tokens.
type batch struct {
	rows, length int
	slots        []slot
}

// A slot is the place of a text. Its start counts through all rows, and its segment from 1 in its own.
type slot struct{ text, start, segment int }

// A packer lays out texts so that little is padding, and in few shapes, since LiteRT
// compiles each shape anew. A batch is either full or a single row.
type packer struct {
	fullTokens int // about what a full batch holds
	longestRow int
	// shares lets several texts lie in one row.
	shares bool
}

const (
	// shortestFullRow balances the room left at the end of each row against attention, which grows with its square.
	shortestFullRow = 64
	// goodFill is the share of a batch that texts must take for no longer rows to be tried.
	goodFill = 0.94
)

// rowLength rounds a number of tokens up to one of so many lengths for each doubling.
func (p packer) rowLength(tokens, perDoubling int) int {
	step := max(1<<bits.Len(uint(tokens-1))/(2*perDoubling), 4)
	return min((tokens+step-1)/step*step, p.longestRow)
}

// pack takes the number of tokens in each text, which is at most longestRow.
func (p packer) pack(lengths []int) (batches []batch) {
	var left stock
	for text, length := range lengths {
		left.add(text, max(length, 1))
	}
	for left.tokens > 0 {
		next := p.next(&left)
		left.fill(&next, p.shares)
		batches = append(batches, next)
	}
	return batches
}

// next chooses the shape of the batch that takes the longest text left.
func (p packer) next(left *stock) batch {
	longest := left.longest(p.longestRow)
	full := func(length int) batch { return batch{rows: max(p.fullTokens/length, 1), length: length} }
	if !p.shares {
		if b := full(p.rowLength(longest, 2)); left.try(b, false) > b.rows*b.length*2/3 {
			return b
		}
		return batch{rows: 1, length: p.rowLength(longest, 4)}
	}
	if left.tokens < p.fullTokens*3/4 {
		// Attention would cost more in one long row than a further call does.
		row := batch{rows: 1, length: p.rowLength(max(longest, p.fullTokens/4), 4)}
		row.length = p.rowLength(left.try(row, true), 4)
		return row
	}
	var best batch
	var bestFill float64
	least := max(longest, shortestFullRow)
	for length := p.rowLength(least, 4); bestFill < goodFill; length = p.rowLength(length+1, 4) {
		b := full(length)
		if fill := float64(left.try(b, true)) / float64(b.rows*b.length); fill > bestFill {
			best, bestFill = b, fill
		}
		if length >= min(2*least, p.longestRow) {
			break
		}
	}
	return best
}

// A stock holds the texts that have no place yet, by their length.
type stock struct {
	texts  [][]int
	tokens int
}

func (s *stock) add(text, length int) {
	for len(s.texts) <= length {
		s.texts = append(s.texts, nil)
	}
	s.texts[length], s.tokens = append(s.texts[length], text), s.tokens+length
}

// longest returns the length of the longest text that fits in some room, or 0.
func (s *stock) longest(room int) int {
	length := min(room, len(s.texts)-1)
	for length > 0 && len(s.texts[length]) == 0 {
		length--
	}
	return length
}

// fill gives each row the longest texts that fit.
func (s *stock) fill(b *batch, shares bool) {
	for row := range b.rows {
		for used, segment := 0, 1; segment == 1 || shares; segment++ {
			length := s.longest(b.length - used)
			if length == 0 {
				break
			}
			b.slots = append(b.slots, slot{s.texts[length][0], row*b.length + used, segment})
			s.texts[length], s.tokens, used = s.texts[length][1:], s.tokens-length, used+length
		}
	}
}

// try returns how many tokens fill would place.
func (s *stock) try(b batch, shares bool) int {
	trial := stock{slices.Clone(s.texts), s.tokens}
	trial.fill(&b, shares)
	return s.tokens - trial.tokens
}
