package tokenizers

import "unicode/utf8"

// A rewrite appends a changed copy of src, which is not empty, to the empty dst.
type rewrite func(dst, src []char, s *scratch) []char

// scratch is memory that a step may use while it runs.
type scratch struct {
	view      view
	matches   []interval
	textBytes int // the size of the text that is being worked on
}

// maxGrowth bounds how many characters a byte of text may become. Normal forms of bytes reach 11.
const maxGrowth = 32

// overgrown reports whether the text has grown past the limit. A step that a file
// can make grow without end stops there, and the encoder gives the error.
func (s *scratch) overgrown(chars []char) bool { return len(chars) > maxGrowth*s.textBytes+1024 }

func (p *pipeline) addNormalizer(c *component) error {
	add := func(steps ...rewrite) { p.normalizers = append(p.normalizers, steps...) }
	switch c.Type {
	case "BertNormalizer":
		lower := valueOr(c.Lowercase, true)
		add(cleanForBERT(valueOr(c.CleanText, true), valueOr(c.ChineseChars, true)))
		if valueOr(c.StripAccents, lower) {
			add(canonical.decompose, drop(isAccent))
		}
		if lower {
			add(lowercase)
		}
	case "Lowercase":
		add(lowercase)
	case "StripAccents":
		add(drop(isMark))
	case "NFD":
		add(canonical.decompose)
	case "NFKD":
		add(compatible.decompose)
	case "NFC":
		add(canonical.compose)
	case "NFKC":
		add(compatible.compose)
	case "Nmt":
		add(cleanForNMT)
	case "ByteLevel":
		add(spellBytes)
	case "Strip":
		add(strip(c.StripLeft, c.StripRight))
	case "Prepend":
		add(func(dst, src []char, _ *scratch) []char { return append(appendAt(dst, c.Prepend, src[0]), src...) })
	case "Replace":
		find, err := p.newFinder(c)
		add(replace(find, c.Content))
		return err
	case "Precompiled":
		if len(c.CharsMap) == 0 {
			return nil
		}
		table, err := parseCharsMap(c.CharsMap)
		add(table.rewrite)
		return err
	default:
		return unsupported("normalizer", c.Type,
			"BertNormalizer, Lowercase, StripAccents, NFD, NFKD, NFC, NFKC, Nmt, ByteLevel, Strip, Prepend, Replace and Precompiled")
	}
	return nil
}

func cleanForBERT(clean, spaceIdeographs bool) rewrite {
	return func(dst, src []char, _ *scratch) []char {
		for _, c := range src {
			switch class := classOf(c.r); {
			case clean && class&isControl != 0:
			case clean && class&isSpace != 0:
				dst = append(dst, c.with(' '))
			case spaceIdeographs && isIdeograph(c.r):
				dst = append(dst, c.with(' '), c, c.with(' '))
			default:
				dst = append(dst, c)
			}
		}
		return dst
	}
}

func cleanForNMT(dst, src []char, _ *scratch) []char {
	for _, c := range src {
		switch c.r {
		case '\t', '\n', '\f', '\r', 0x1680, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2028, 0x2029, 0x2581, 0xFEFF, 0xFFFD:
			dst = append(dst, c.with(' '))
		case 0x7F, 0x8F, 0x9F:
		default:
			if c.r == 0 || c.r >= ' ' {
				dst = append(dst, c)
			}
		}
	}
	return dst
}

func drop(unwanted class) rewrite {
	return func(dst, src []char, _ *scratch) []char {
		for _, c := range src {
			if !unwanted.has(c.r) {
				dst = append(dst, c)
			}
		}
		return dst
	}
}

func lowercase(dst, src []char, _ *scratch) []char {
	for _, c := range src {
		switch {
		case !hasLowerCase.has(c.r):
			dst = append(dst, c)
		case c.r == 'İ':
			dst = appendAt(dst, "i\u0307", c)
		default:
			dst = append(dst, c.with(lowerCase(c.r)))
		}
	}
	return dst
}

func strip(left, right bool) rewrite {
	return func(dst, src []char, _ *scratch) []char {
		for left && len(src) > 0 && isSpace.has(src[0].r) {
			src = src[1:]
		}
		for right && len(src) > 0 && isSpace.has(src[len(src)-1].r) {
			src = src[:len(src)-1]
		}
		return append(dst, src...)
	}
}

// spellBytes replaces each character by those that stand for its bytes.
func spellBytes(dst, src []char, _ *scratch) []char {
	var buffer [utf8.UTFMax]byte
	for _, c := range src {
		for _, b := range utf8.AppendRune(buffer[:0], c.r) {
			dst = append(dst, c.with(byteChars[b]))
		}
	}
	return dst
}

// replace puts content at the place of each match's last character.
func replace(find finder, content string) rewrite {
	return func(dst, src []char, s *scratch) []char {
		s.matches = find(s.matches[:0], src, &s.view)
		done := int32(0)
		for _, m := range s.matches {
			last := char{start: src[0].start, end: src[0].start}
			if m.end > 0 {
				last = src[m.end-1]
			}
			dst, done = appendAt(append(dst, src[done:m.start]...), content, last), m.end
			if s.overgrown(dst) {
				return dst
			}
		}
		return append(dst, src[done:]...)
	}
}
