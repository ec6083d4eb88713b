package tokenizers

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// A charsMap is SentencePiece's table of replacements: a double-array trie, whose
// leaves point into a block of strings that each end in a zero.
type charsMap struct {
	units        []byte // four to a unit
	replacements string
}

func parseCharsMap(data []byte) (*charsMap, error) {
	if len(data) >= 8 {
		size := int64(binary.LittleEndian.Uint32(data) &^ 3)
		if data = data[4:]; size >= 4 && size <= int64(len(data)) && utf8.Valid(data[size:]) {
			return &charsMap{data[:size], string(data[size:])}, nil
		}
	}
	return nil, errors.New("the precompiled_charsmap of the normalizer is damaged")
}

// unit returns a unit of the trie, or one that matches no byte.
func (m *charsMap) unit(i uint32) uint32 {
	if int64(i) >= int64(len(m.units)/4) {
		return 1 << 31
	}
	return binary.LittleEndian.Uint32(m.units[4*int(i):])
}

// lookup returns the replacement of the shortest start of s that has one.
func (m *charsMap) lookup(s string) (string, bool) {
	const isValue, hasLeaf, isFar = 1 << 31, 1 << 8, 1 << 9
	children := func(unit uint32) uint32 { return unit >> 10 << (unit & isFar >> 6) }
	node := children(m.unit(0))
	for i := 0; i < len(s) && s[i] != 0; i++ {
		node ^= uint32(s[i])
		unit := m.unit(node)
		if unit&(isValue|0xFF) != uint32(s[i]) {
			break
		}
		if node ^= children(unit); unit&hasLeaf != 0 {
			start := min(int(m.unit(node)&^isValue), len(m.replacements))
			replacement, _, _ := strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// rewrite follows the reference, not SentencePiece: it looks up a grapheme of
// under six bytes as a whole, and else each character.
func (m *charsMap) rewrite(dst, src []char, s *scratch) []char {
	put := func(replacement string, replaces int) {
		for _, r := range replacement {
			dst = append(dst, rewritten(r, min(replaces, 1)))
			replaces = max(replaces-1, 0)
		}
		// What is removed at the very start is not counted, so all offsets lag, as they do in the reference.
		if len(dst) > 0 {
			dst[len(dst)-1].replaceMore(replaces)
		}
	}
	for clusters := graphemes.FromString(s.view.of(src)); clusters.Next() && !s.overgrown(dst); {
		cluster := clusters.Value()
		if len(cluster) > 1 && len(cluster) < 6 {
			if replacement, ok := m.lookup(cluster); ok {
				put(replacement, utf8.RuneCountInString(cluster))
				continue
			}
		}
		for i, r := range cluster {
			if replacement, ok := m.lookup(cluster[i : i+utf8.RuneLen(r)]); !ok {
				dst = append(dst, rewritten(r, 1))
			} else if put(replacement, 1); s.overgrown(dst) {
				break
			}
		}
	}
	place(dst, src)
	return dst
}
