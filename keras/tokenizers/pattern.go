package tokenizers

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const maxPatternBytes = 4096

// A pattern is a file's string or regular expression. Package regexp runs it, so
// that no file can make a match take exponential time.
type pattern struct {
	regexp *regexp.Regexp
	ahead  int // the group that matched what the original only looks at, or 0
}

// spacesBeforeSpace is the one look-ahead that tokenizers' patterns have in practice.
const spacesBeforeSpace = `\s+(?!\S)`

func newPattern(c *component) (*pattern, error) {
	source := valueOr(c.Pattern.Regex, regexp.QuoteMeta(valueOr(c.Pattern.String, "")))
	if c.Pattern.Regex == nil && c.Pattern.String == nil || len(source) > maxPatternBytes {
		return nil, fmt.Errorf("%s needs a pattern, within the limit of %d bytes", c.Type, maxPatternBytes)
	}
	translated, err := translate(source)
	var compiled *regexp.Regexp
	if err == nil {
		compiled, err = regexp.Compile(translated)
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %.200q of %s is not supported: %.100s", source, c.Type, err)
	}
	return &pattern{compiled, max(compiled.SubexpIndex("ahead"), 0)}, nil
}

// patternClasses are the escapes that mean more in Oniguruma's syntax, or follow another version of Unicode.
var patternClasses = map[string]class{`s`: isSpace, `w`: isPatternWord, `p{L}`: isLetter, `p{N}`: isNumber}

// translate turns Oniguruma's syntax into Go's.
func translate(source string) (string, error) {
	var out strings.Builder
	out.WriteString("(?m)")
	inSet, depth, anchored, looksAhead := false, 0, false, false
	for i := 0; i < len(source); {
		rest, size := source[i:], 1
		text := rest[:1]
		after, isLookAhead := strings.CutPrefix(rest, spacesBeforeSpace)
		switch {
		case isLookAhead && !inSet && depth == 0 && !looksAhead && (after == "" || after[0] == '|'):
			spaces := setOf(isSpace, false, false)
			text, size, looksAhead = spaces+`+(?P<ahead>`+spaces+`|\z)`, len(spacesBeforeSpace), true
		case rest[0] == '\\' && len(rest) > 1:
			var err error
			if text, size, err = translateEscape(rest, inSet); err != nil {
				return "", err
			}
			anchored = anchored || text == `\A`
		case inSet && (rest[0] == '[' || strings.HasPrefix(rest, "&&")):
			return "", errors.New("it has a set within a set")
		case inSet:
			inSet = rest[0] != ']'
		case strings.HasPrefix(rest, "{,"):
			text = "{0"
		default:
			inSet, anchored = rest[0] == '[', anchored || rest[0] == '^'
			depth += strings.Count(text, "(") - strings.Count(text, ")")
		}
		out.WriteString(text)
		i += size
	}
	if anchored && looksAhead {
		return "", errors.New("it has both an anchor and a look-ahead")
	}
	return out.String(), nil
}

// translateEscape translates the escape that rest starts with, and returns its size.
func translateEscape(rest string, inSet bool) (text string, size int, err error) {
	for name, class := range patternClasses {
		if negation := strings.ToUpper(name); strings.HasPrefix(rest[1:], name) || strings.HasPrefix(rest[1:], negation) {
			if inSet && class == isPatternWord {
				class = isSetWord
			}
			return setOf(class, rest[1] == negation[0], inSet), 1 + len(name), nil
		}
	}
	switch rest[1] {
	case 'd':
		return `\p{Nd}`, 2, nil
	case 'D':
		return `\P{Nd}`, 2, nil
	case 'u':
		size = min(len(rest), 6)
		return `\x{` + rest[2:size] + `}`, size, nil
	case 'b', 'B':
		return "", 0, errors.New("it has a word boundary")
	}
	return rest[:2], 2, nil
}

func setOf(c class, negated, inSet bool) string {
	var set strings.Builder
	for _, r := range c.ranges(negated) {
		fmt.Fprintf(&set, `\x{%x}-\x{%x}`, r[0], r[1])
	}
	if inSet {
		return set.String()
	}
	return "[" + set.String() + "]"
}

// each calls found with the bytes of each match.
func (p *pattern) each(text string, found func(start, end int)) {
	if p.ahead == 0 {
		for _, m := range p.regexp.FindAllStringIndex(text, -1) {
			found(m[0], m[1])
		}
		return
	}
	for from := 0; from < len(text); {
		m := p.regexp.FindStringSubmatchIndex(text[from:])
		if m == nil {
			return
		}
		if m[2*p.ahead] >= 0 {
			m[1] = m[2*p.ahead]
		}
		found(from+m[0], from+m[1])
		if from += m[1]; m[0] == m[1] {
			_, size := utf8.DecodeRuneInString(text[from:])
			from += size
		}
	}
}

// newFinder returns the finder of a component's pattern, and notes how far that can look.
func (p *pipeline) newFinder(c *component) (finder, error) {
	compiled, err := newPattern(c)
	if source := c.Pattern.Regex; source == nil {
		p.reach += len(valueOr(c.Pattern.String, ""))
	} else if *source != " {2,}" && *source != `\s+` {
		p.looksFar = true
	}
	return func(dst []interval, text []char, v *view) []interval {
		compiled.each(v.of(text), func(start, end int) { dst = append(dst, v.chars(start, end)) })
		return dst
	}, err
}
