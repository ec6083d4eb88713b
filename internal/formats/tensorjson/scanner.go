package tensorjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// scanner walks a JSON text.
type scanner struct {
	text    []byte
	at      int
	depth   int
	options Options
	used    int64 // bytes counted against the limit
}

func invalid(format string, args ...any) error {
	return &tf.Error{Code: tf.InvalidArgument, Message: fmt.Sprintf(format, args...)}
}

// expected is the error for something else at the present place.
func (s *scanner) expected(what string) error {
	if s.at >= len(s.text) {
		return invalid("expected %s, but the JSON ends after %d bytes", what, len(s.text))
	}
	return invalid("expected %s at byte %d of the JSON, found %q", what, s.at, s.text[s.at:min(s.at+24, len(s.text))])
}

func (s *scanner) spend(bytes int) error {
	s.used += int64(bytes)
	if s.options.TensorBytes > 0 && s.used > s.options.TensorBytes {
		return invalid("the request's tensors exceed the limit of %d bytes", s.options.TensorBytes)
	}
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) takeWord(word string) bool {
	if !bytes.HasPrefix(s.text[s.at:], []byte(word)) {
		return false
	}
	s.at += len(word)
	return true
}

// sequence reads a bracketed sequence, calling item for each part, and counts them.
func (s *scanner) sequence(open, end byte, what string, item func() error) (n int, err error) {
	if !s.take(open) {
		return 0, s.expected(what)
	}
	if s.depth++; s.depth > MaxDepth {
		return 0, invalid("the JSON nests deeper than the limit of %d levels", MaxDepth)
	}
	for more := s.peek() != end; more; more = s.take(',') {
		if err := item(); err != nil {
			return 0, err
		}
		n++
	}
	if !s.take(end) {
		return 0, s.expected(fmt.Sprintf("',' or '%c'", end))
	}
	s.depth--
	return n, nil
}

func (s *scanner) list(item func() error) (int, error) { return s.sequence('[', ']', "a list", item) }

func (s *scanner) object(member func(key []byte) error) (int, error) {
	return s.sequence('{', '}', "an object", func() error {
		key, err := s.quoted()
		if err != nil {
			return err
		}
		if !s.take(':') {
			return s.expected("':'")
		}
		return member(key)
	})
}

// quoted reads a string. The result may be a view of the text.
func (s *scanner) quoted() ([]byte, error) {
	if s.peek() != '"' {
		return nil, s.expected("a string")
	}
	start, escaped := s.at, false
	for s.at++; s.at < len(s.text) && s.text[s.at] >= ' '; s.at++ {
		switch s.text[s.at] {
		case '\\':
			escaped = true
			s.at++
		case '"':
			s.at++
			if !escaped {
				return s.text[start+1 : s.at-1], nil
			}
			var value string
			if err := json.Unmarshal(s.text[start:s.at], &value); err != nil {
				return nil, invalid("the string at byte %d of the JSON: %v", start, err)
			}
			return []byte(value), nil
		}
	}
	return nil, s.expected("the end of a string")
}

// atBase64 reports whether an object whose only member is the string "b64" is next.
func (s *scanner) atBase64() bool {
	ahead := *s
	_, ok := ahead.base64Text()
	return ok
}

func (s *scanner) base64Text() ([]byte, bool) {
	if !s.take('{') || s.peek() != '"' || !s.takeWord(`"b64"`) || !s.take(':') {
		return nil, false
	}
	text, err := s.quoted()
	return text, err == nil && s.take('}')
}

// stringValue reads a string, plain or in base64.
func (s *scanner) stringValue() (value []byte, err error) {
	if s.peek() != '{' {
		value, err = s.quoted()
	} else {
		value, err = s.base64()
	}
	if err != nil {
		return nil, err
	}
	return value, s.spend(len(value) + StringOverhead)
}

func (s *scanner) base64() ([]byte, error) {
	start := s.at
	text, ok := s.base64Text()
	if !ok {
		s.at = start
		return nil, s.expected(`a string or {"b64": "…"}`)
	}
	value, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil, invalid("the value at byte %d of the JSON: %v", start, err)
	}
	return value, nil
}

// skip checks and passes over any value.
func (s *scanner) skip() (err error) {
	switch c := s.peek(); {
	case c == '[':
		_, err = s.list(s.skip)
	case c == '{':
		_, err = s.object(func([]byte) error { return s.skip() })
	case c == '"':
		_, err = s.quoted()
	case s.takeWord("true"), s.takeWord("false"), s.takeWord("null"):
	default:
		if _, ok := s.number(); !ok {
			err = s.expected("a value")
		}
	}
	return err
}

const signatureKey = "signature_name"

// request walks a whole request. It reads the signature's name, and passes over
// the members for which member does not move the scanner.
func (s *scanner) request(signature *string, member func(key string) error) error {
	var seen []string
	s.takeWord("\ufeff")
	_, err := s.object(func(raw []byte) error {
		key, start := string(raw), s.at
		if key == signatureKey {
			name, err := s.quoted()
			if *signature = string(name); err != nil {
				return err
			}
		} else if err := member(key); err != nil {
			return err
		}
		if s.at == start {
			return s.skip()
		}
		if slices.Contains(seen, key) {
			return invalid("the request has %q twice", key)
		}
		seen = append(seen, key)
		return nil
	})
	if s.peek(); err == nil && s.at < len(s.text) && !s.options.IgnoreTrailing {
		return s.expected("nothing more")
	}
	return err
}

func names(specs []tf.Spec) string {
	quoted := xslices.Map(specs, func(spec tf.Spec) string { return strconv.Quote(spec.Name) })
	return "[" + strings.Join(quoted, ", ") + "]"
}
