package tokenizers

import "fmt"

// A stage is one step from normalized text to words. It either rewrites each
// part of the text that it is given, or splits it at the matches of find.
type stage struct {
	rewrite  rewrite
	find     finder
	behavior behavior
	invert   bool // what lies between the matches counts as the matches
}

// A behavior says what becomes of a match.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
	contiguous         behavior = "Contiguous"
)

// joins reports whether two neighbours stay together, given which of them are matches.
func (b behavior) joins(left, right bool) bool {
	return left && !right && b == mergedWithNext || !left && right && b == mergedWithPrevious || left == right && b == contiguous
}

func (c *component) behavior() (behavior, error) {
	switch b := behavior(c.Behavior); b {
	case "":
		return isolated, nil
	case removed, isolated, mergedWithPrevious, mergedWithNext, contiguous:
		return b, nil
	}
	return "", unsupported("behavior", c.Behavior, "Removed, Isolated, MergedWithPrevious, MergedWithNext and Contiguous")
}

// appendParts appends the parts of a text of the given length, with those matches.
func (s *stage) appendParts(parts, matches []interval, length int) []interval {
	dropMatches, lastMatched := s.behavior == removed, false
	add := func(part interval, matched bool) {
		switch matched = matched != s.invert; {
		case matched && dropMatches:
		case len(parts) > 0 && s.behavior.joins(lastMatched, matched):
			parts[len(parts)-1].end = part.end
		default:
			parts = append(parts, part)
		}
		lastMatched = matched
	}
	done := int32(0)
	for _, m := range matches {
		if done < m.start {
			add(interval{done, m.start}, false)
		}
		add(m, true)
		done = m.end
	}
	if int(done) < length {
		add(interval{done, int32(length)}, false)
	}
	return parts
}

func (p *pipeline) addPreTokenizer(c *component) error {
	behavior, err := c.behavior()
	if err != nil {
		return err
	}
	add := func(stages ...stage) { p.stages = append(p.stages, stages...) }
	switch c.Type {
	case "BertPreTokenizer":
		add(stage{find: findBERTWords, behavior: removed, invert: true})
	case "Whitespace":
		add(stage{find: findWordsAndSymbols, behavior: removed, invert: true})
	case "WhitespaceSplit":
		add(stage{find: findClass(isSpace), behavior: removed})
	case "Punctuation":
		add(stage{find: findClass(isPunctuation), behavior: behavior})
	case "Digits":
		if behavior = contiguous; c.IndividualDigits {
			behavior = isolated
		}
		add(stage{find: findClass(isNumeric), behavior: behavior})
	case "CharDelimiterSplit":
		delimiter, err := c.oneChar("delimiter", c.Delimiter)
		add(stage{find: findChar(delimiter), behavior: removed})
		return err
	case "FixedLength":
		length := valueOr(c.Length, 5)
		if length < 1 {
			return fmt.Errorf("the length of FixedLength is %d, and must be positive", length)
		}
		p.looksFar = true
		add(stage{find: findChunks(length), behavior: isolated})
	case "Split":
		find, err := p.newFinder(c)
		add(stage{find: find, behavior: behavior, invert: c.Invert})
		return err
	case "ByteLevel":
		if valueOr(c.PrefixSpace, true) {
			add(stage{rewrite: markSpaces(' ', "always")})
		}
		if valueOr(c.UseRegex, true) {
			add(stage{find: findGPT2Words, behavior: isolated})
		}
		add(stage{rewrite: spellBytes})
	case "Metaspace":
		mark, err := c.oneChar("replacement", c.Replacement)
		if err != nil {
			return err
		}
		scheme, err := c.prependScheme()
		if add(stage{rewrite: markSpaces(mark, scheme)}); valueOr(c.Split, true) {
			add(stage{find: findChar(mark), behavior: mergedWithNext})
		}
		return err
	default:
		return unsupported("pre-tokenizer", c.Type,
			"BertPreTokenizer, Whitespace, WhitespaceSplit, Punctuation, Digits, CharDelimiterSplit, FixedLength, Split, ByteLevel and Metaspace")
	}
	return nil
}

// markSpaces turns spaces into mark, and puts one in front if the scheme asks for it.
func markSpaces(mark rune, scheme string) rewrite {
	always, first := scheme == "always", scheme == "first"
	return func(dst, src []char, _ *scratch) []char {
		if c := src[0]; c.r != ' ' && c.r != mark && (always || first && c.start == 0) {
			dst = append(dst, c.with(mark))
		}
		for _, c := range src {
			if c.r == ' ' {
				c.r = mark
			}
			dst = append(dst, c)
		}
		return dst
	}
}
