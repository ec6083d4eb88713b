package jsontable

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// The parsing is our own, since encoding/json refuses NaN, loses the order of keys, and is slow at both.

const (
	maxDepth    = 64
	maxKeyBytes = 1024
	space       = " \t\r\n"
)

// Two kinds of value that give a column no type.
const (
	null table.Type = -1 - iota
	object
)

type value struct {
	kind table.Type
	text []byte // Of a string, without quotes and escapes.
}

// objectReader cuts a text into its outermost objects.
type objectReader struct {
	name           string
	scanner        *bufio.Scanner
	line, nextLine int // Where the last object starts, and where it ends.
	inArray        bool
	key            []byte
}

func newObjectReader(name string, r io.Reader) *objectReader {
	o := &objectReader{name: name, scanner: bufio.NewScanner(fillingReader{r}), line: 1, nextLine: 1}
	o.scanner.Buffer(make([]byte, 64<<10), table.MaxRowBytes)
	o.scanner.Split(o.split)
	return o
}

// fillingReader fills the scanner's buffer, since a long row is searched again after each read.
type fillingReader struct{ r io.Reader }

func (f fillingReader) Read(p []byte) (n int, err error) {
	for more := 0; n < len(p) && err == nil; n += more {
		more, err = f.r.Read(p[n:])
	}
	return n, err
}

// next calls visit for each member of the next object, or returns io.EOF. What visit gets is valid during its call.
func (o *objectReader) next(visit func(key []byte, v value) error) (err error) {
	switch more := o.scanner.Scan(); {
	case more && !utf8.Valid(o.scanner.Bytes()):
		err = errors.New("the text is not UTF-8; save the file in UTF-8")
	case more:
		o.key = o.key[:0]
		_, err = o.members(o.scanner.Bytes(), 0, visit)
	case errors.Is(o.scanner.Err(), bufio.ErrTooLong):
		err = fmt.Errorf("the row is longer than the limit of %d bytes; look for a quote or brace that is never closed", table.MaxRowBytes)
	case o.scanner.Err() == nil:
		return io.EOF
	default:
		err = o.scanner.Err()
	}
	if err != nil {
		return fmt.Errorf("%s: line %d: %w", o.name, o.line, err)
	}
	return nil
}

func (o *objectReader) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	rest := bytes.TrimLeft(data, space+",[]")
	gap, inArray := data[:len(data)-len(rest)], o.inArray
	if i := bytes.LastIndexAny(gap, "[]"); i >= 0 {
		inArray = gap[i] == '['
	}
	o.line = o.nextLine + countLines(gap)
	end := closing(rest)
	switch {
	case len(rest) > 0 && rest[0] != '{':
		return 0, nil, unexpected(rest, `a row such as {"name": "value"}`)
	case end > 0:
		o.nextLine, o.inArray = o.line+countLines(rest[:end]), inArray
		return len(gap) + end, rest[:end], nil
	case atEOF && (len(rest) > 0 || inArray):
		return 0, nil, errors.New("the file is cut short, or a quote or bracket is never closed")
	}
	return 0, nil, nil
}

func countLines(text []byte) int {
	return max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r")))
}

// closing returns the length of the object or array that text starts with, or zero if it does not end.
func closing(text []byte) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			n := stringLength(text[i:])
			if n == 0 {
				return 0
			}
			i += n - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// stringLength counts the quotes too, and is zero if the string does not end.
func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

func unexpected(text []byte, want string) error {
	if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
		text = text[:i]
	}
	return fmt.Errorf("this is not JSON: expected %s, but found %.40q", want, text)
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t' || text[0] == '\r' || text[0] == '\n') {
		text = text[1:]
	}
	return text
}

func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

// members visits the object that text starts with, and returns what follows it. Its keys are appended to o.key.
func (o *objectReader) members(text []byte, depth int, visit func([]byte, value) error) (rest []byte, err error) {
	if depth == maxDepth {
		return nil, fmt.Errorf("objects are nested deeper than the limit of %d levels", maxDepth)
	}
	prefix := len(o.key)
	for text = skipSpace(text[1:]); !startsWith(text, '}'); {
		var name []byte
		if name, text, err = cutString(text); err != nil {
			return nil, err
		}
		if o.key = append(o.key[:prefix], name...); len(o.key) > maxKeyBytes {
			return nil, fmt.Errorf("the key %.40q is longer than the limit of %d bytes", o.key, maxKeyBytes)
		}
		if text = skipSpace(text); !startsWith(text, ':') {
			return nil, unexpected(text, "a colon")
		}
		var v value
		if v, text, err = cutValue(skipSpace(text[1:])); err == nil {
			err = visit(o.key, v)
		}
		if err == nil && v.kind == object {
			o.key = append(o.key, '.')
			text, err = o.members(text, depth+1, visit)
		}
		if err != nil {
			return nil, err
		}
		if text = skipSpace(text); startsWith(text, ',') {
			text = skipSpace(text[1:])
		} else if !startsWith(text, '}') {
			return nil, unexpected(text, "a comma or a closing brace")
		}
	}
	return text[1:], nil
}

func cutString(text []byte) (content, rest []byte, err error) {
	n := stringLength(text)
	if !startsWith(text, '"') || n == 0 {
		return nil, nil, unexpected(text, "a text in double quotes")
	}
	if content = text[1 : n-1]; bytes.IndexByte(content, '\\') < 0 && bytes.IndexByte(content, '\n') < 0 {
		return content, text[n:], nil
	}
	var decoded string
	if err := json.Unmarshal(text[:n], &decoded); err != nil {
		return nil, nil, fmt.Errorf("this is not JSON: %w", err)
	}
	return []byte(decoded), text[n:], nil
}

// cutValue leaves an object where it is.
func cutValue(text []byte) (v value, rest []byte, err error) {
	switch {
	case startsWith(text, '{'):
		return value{kind: object}, text, nil
	case startsWith(text, '"'):
		v.text, rest, err = cutString(text)
		return v, rest, err
	case startsWith(text, '['):
		n := closing(text)
		if n == 0 || text[n-1] != ']' {
			return v, nil, unexpected(text, "an array")
		}
		return value{table.List, text[:n]}, text[n:], nil
	}
	n := max(0, bytes.IndexAny(text, space+",}"))
	v.text, rest = text[:n], text[n:]
	switch string(v.text) {
	case "null":
		v = value{kind: null}
	case "true", "false":
		v.kind = table.Bool
	case "NaN", "Infinity", "-Infinity":
		v.kind = table.Number
	default:
		if !json.Valid(v.text) {
			return v, nil, unexpected(text, "a value")
		}
		// A whole number beyond an int64 stays text, and so keeps its digits.
		if bytes.ContainsAny(v.text, ".eE") {
			v.kind = table.Number
		} else if _, err := strconv.ParseInt(string(v.text), 10, 64); err == nil {
			v.kind = table.Integer
		}
	}
	return v, rest, nil
}
