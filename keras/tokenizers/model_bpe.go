package tokenizers

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// bpe starts from a word's characters, and merges neighbours in the order in which the merges were learned.
type bpe struct {
	vocab          *vocabulary
	merges         map[uint64]merge // by pairOf
	prefix, suffix string           // of all characters but a word's first, and of its last
	unknown        *unknownToken    // without it, unknown characters are dropped
	fuseUnknown    bool
	bytes          *byteTokens
	wholeWords     bool // a word in the vocabulary is taken as it is
}

type merge struct{ rank, id int32 }

func pairOf(left, right int32) uint64 { return uint64(left)<<32 | uint64(uint32(right)) }

func newBPE(m *modelJSON, vocab *vocabulary) (model, error) {
	if m.Dropout != 0 {
		return nil, fmt.Errorf("the BPE model's dropout of %v is not supported: it makes the ids random", m.Dropout)
	}
	b := &bpe{
		vocab: vocab, merges: make(map[uint64]merge, len(m.Merges.ends)/2),
		prefix: valueOr(m.Prefix, ""), suffix: m.Suffix, fuseUnknown: m.FuseUnknown, wholeWords: m.IgnoreMerges,
	}
	if m.Unknown != nil {
		b.unknown = new(unknownNamed(vocab, *m.Unknown))
	}
	if m.ByteFallback {
		b.bytes = vocab.byteTokens()
	}
	text, ends := string(m.Merges.text), m.Merges.ends
	for i, start := 0, int32(0); i < len(ends); i, start = i+2, ends[i+1] {
		left, right := text[start:ends[i]], text[ends[i]:ends[i+1]]
		leftID, hasLeft := vocab.id("", left)
		rightID, hasRight := vocab.id("", right)
		id, hasBoth := vocab.id(left, strings.TrimPrefix(right, b.prefix))
		if !hasLeft || !hasRight || !hasBoth {
			return nil, fmt.Errorf("the merge of %.40q and %.40q needs a token that is not in the vocabulary", left, right)
		}
		b.merges[pairOf(leftID, rightID)] = merge{int32(i / 2), id}
	}
	return b, nil
}

// A symbol is a token in a linked list. One that was merged into its left neighbour has the size 0.
type symbol struct{ id, size, previous, next int32 }

func (b *bpe) split(dst []piece, word string, s *modelScratch) ([]piece, error) {
	if b.wholeWords {
		if id, ok := b.vocab.id("", word); ok {
			return append(dst, piece{id, 0, int32(len(word))}), nil
		}
	}
	var err error
	if s.symbols, err = b.appendSymbols(s.symbols[:0], word); err != nil {
		return dst, err
	}
	b.mergeAll(s.symbols, &s.queue)
	start := int32(0)
	for _, symbol := range s.symbols {
		if symbol.size > 0 {
			dst = append(dst, piece{symbol.id, start, start + symbol.size})
			start += symbol.size
		}
	}
	return dst, nil
}

func (b *bpe) appendSymbols(symbols []symbol, word string) ([]symbol, error) {
	add := func(id int32, size int) {
		symbols = append(symbols, symbol{id, int32(size), int32(len(symbols) - 1), int32(len(symbols) + 1)})
	}
	unknown := 0 // bytes that have no symbol yet
	addUnknown := func() {
		if unknown > 0 {
			add(b.unknown.id, unknown)
		}
		unknown = 0
	}
	for lead := ""; word != ""; lead = b.prefix {
		_, size := utf8.DecodeRuneInString(word)
		token := word[:size]
		if word = word[size:]; word == "" {
			token += b.suffix
		}
		switch id, known := b.vocab.id(lead, token); {
		case known:
			addUnknown()
			add(id, size)
		case b.bytes.canSpell(lead) && b.bytes.canSpell(token):
			for _, value := range []byte(lead + token) {
				add(b.bytes[value], 1)
			}
		case b.unknown != nil:
			if b.unknown.err != nil {
				return symbols, b.unknown.err
			}
			if !b.fuseUnknown {
				addUnknown()
			}
			unknown += size
		}
	}
	addUnknown()
	return symbols, nil
}

func (b *bpe) mergeAll(symbols []symbol, queue *mergeQueue) {
	mergeAt := func(left int32) (merge, bool) {
		if left < 0 || symbols[left].size == 0 || int(symbols[left].next) == len(symbols) {
			return merge{}, false
		}
		m, ok := b.merges[pairOf(symbols[left].id, symbols[symbols[left].next].id)]
		return m, ok
	}
	offer := func(left int32) {
		if m, ok := mergeAt(left); ok {
			queue.push(pairOf(m.rank, left))
		}
	}
	for i := range symbols {
		offer(int32(i))
	}
	for len(*queue) > 0 {
		first := queue.pop()
		rank, at := int32(first>>32), int32(first)
		m, ok := mergeAt(at)
		if !ok || m.rank != rank {
			continue // One of the two has been merged since.
		}
		left := &symbols[at]
		right := &symbols[left.next]
		left.id, left.size, left.next, right.size = m.id, left.size+right.size, right.next, 0
		if int(left.next) < len(symbols) {
			symbols[left.next].previous = at
		}
		offer(left.previous)
		offer(at)
	}
}

// A mergeQueue is a heap of ranks and positions. Package container/heap would allocate for each.
type mergeQueue []uint64

func (q *mergeQueue) push(value uint64) {
	heap := append(*q, value)
	for i := len(heap) - 1; i > 0 && heap[(i-1)/2] > value; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], value
	}
	*q = heap
}

func (q *mergeQueue) pop() uint64 {
	heap, last := *q, len(*q)-1
	least, value, i := heap[0], heap[last], 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1] < heap[child] {
			child++
		}
		if value <= heap[child] {
			break
		}
		heap[i] = heap[child]
	}
	heap[i], *q = value, heap[:last]
	return least
}
