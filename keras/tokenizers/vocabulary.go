package tokenizers

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"unicode/utf8"
)

const (
	maxTokens     = 1 << 22
	maxTokenBytes = 4096
)

// A vocabulary holds tokens, and finds all that a text starts with in one pass, as
// a trie would. It is a hash table with a filter of the tokens' prefixes, which is
// several times quicker to build, and has no pointers for the collector to follow.
type vocabulary struct {
	text     []byte // all tokens, end to end
	entries  []entry
	distinct int

	seed     uint64
	slots    []int32  // 1 + an index of entries, or 0
	prefixes []uint64 // a bit for the hash of each prefix of whole characters
	byID     []int32  // as slots
}

type entry struct{ start, end, id int32 }

// A match is a token that is the first size bytes of a text.
type match struct{ id, size int32 }

// add takes a token. Lookups need [vocabulary.index] first.
func (v *vocabulary) add(token []byte, id int) error {
	switch {
	case len(token) > maxTokenBytes:
		return fmt.Errorf("the token %.20q… has %d bytes, over the limit of %d", token, len(token), maxTokenBytes)
	case id < 0 || id >= maxTokens || len(v.entries) == maxTokens:
		return fmt.Errorf("the token %.40q has the id %d, outside the limit of %d tokens", token, id, maxTokens)
	}
	v.text = append(v.text, token...)
	v.entries = append(v.entries, entry{int32(len(v.text) - len(token)), int32(len(v.text)), int32(id)})
	return nil
}

func mix(hash uint64, b byte) uint64 {
	high, low := bits.Mul64(hash^uint64(b), 0x9E3779B97F4A7C15)
	return high ^ low
}

func hashOf(hash uint64, s string) uint64 {
	for i := range len(s) {
		hash = mix(hash, s[i])
	}
	return hash
}

// index builds the tables. Of two equal tokens the later counts.
func (v *vocabulary) index() {
	v.seed = rand.Uint64()
	v.slots = make([]int32, 2<<bits.Len(uint(len(v.entries))))
	v.prefixes = make([]uint64, 1<<bits.Len(uint(len(v.text)/16)))
	ids := int32(0)
	for _, e := range v.entries {
		ids = max(ids, e.id+1)
	}
	v.byID = make([]int32, ids)
	for i, e := range v.entries {
		token, hash := v.text[e.start:e.end], v.seed
		for j, b := range token {
			if hash = mix(hash, b); j+1 == len(token) || utf8.RuneStart(token[j+1]) {
				word, bit := v.prefixBit(hash)
				*word |= bit
			}
		}
		slot := v.slot(hash, "", asString(token))
		if *slot == 0 {
			v.distinct++
		}
		*slot, v.byID[e.id] = int32(i+1), int32(i+1)
	}
}

func (v *vocabulary) prefixBit(hash uint64) (word *uint64, bit uint64) {
	return &v.prefixes[hash>>38&uint64(len(v.prefixes)-1)], 1 << (hash >> 32 & 63)
}

// slot returns the slot that holds lead+rest, or the empty one that would.
func (v *vocabulary) slot(hash uint64, lead, rest string) *int32 {
	for ; ; hash++ {
		slot := &v.slots[hash&uint64(len(v.slots)-1)]
		if *slot == 0 {
			return slot
		}
		e := v.entries[*slot-1]
		token := v.text[e.start:e.end]
		if len(token) == len(lead)+len(rest) && string(token[:len(lead)]) == lead && string(token[len(lead):]) == rest {
			return slot
		}
	}
}

// id looks up the token lead+rest.
func (v *vocabulary) id(lead, rest string) (int32, bool) {
	if slot := *v.slot(hashOf(hashOf(v.seed, lead), rest), lead, rest); slot != 0 {
		return v.entries[slot-1].id, true
	}
	return 0, false
}

func (v *vocabulary) token(id int32) ([]byte, bool) {
	if id < 0 || int(id) >= len(v.byID) || v.byID[id] == 0 {
		return nil, false
	}
	e := v.entries[v.byID[id]-1]
	return v.text[e.start:e.end], true
}

// appendMatches appends each token that is lead and then a start of text, the shortest first.
func (v *vocabulary) appendMatches(dst []match, lead, text string) []match {
	hash := hashOf(v.seed, lead)
	for size := 0; size < min(len(text), maxTokenBytes); {
		_, width := utf8.DecodeRuneInString(text[size:])
		hash = hashOf(hash, text[size:size+width])
		size += width
		if word, bit := v.prefixBit(hash); *word&bit == 0 {
			break
		}
		if slot := *v.slot(hash, lead, text[:size]); slot != 0 {
			dst = append(dst, match{v.entries[slot-1].id, int32(size)})
		}
	}
	return dst
}

// byteTokens returns the ids of the tokens <0x00> to <0xFF>, with -1 for a missing one.
func (v *vocabulary) byteTokens() *byteTokens {
	var ids byteTokens
	for b := range ids {
		id, ok := v.id("", fmt.Sprintf("<0x%02X>", b))
		if ids[b] = id; !ok {
			ids[b] = -1
		}
	}
	return &ids
}

// byteTokens spell what a vocabulary lacks. They are nil for a model with no such fallback.
type byteTokens [256]int32

func (ids *byteTokens) canSpell(s string) bool {
	for i := 0; ids != nil && i < len(s); i++ {
		if ids[s[i]] < 0 {
			return false
		}
	}
	return ids != nil
}
