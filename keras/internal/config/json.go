package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// MaxDepth bounds how deeply the objects and lists of a config may nest.
const MaxDepth = 200

var errTooDeep = fmt.Errorf("the config nests deeper than %d levels", MaxDepth)

// Dict is a JSON object. Its values are nil, bool, string, json.Number, []any
// and Dict. Decoding also takes Go's ints and floats.
type Dict = map[string]any

// Parse reads JSON as Python writes it. Infinity becomes the number 1e999,
// which Python reads back as infinity, and NaN becomes the string "NaN".
func Parse(data []byte) (any, error) {
	strict, err := toStrictJSON(data)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(strict))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("the config is not JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("the config is not JSON: more follows its end")
	}
	return value, nil
}

func toStrictJSON(data []byte) ([]byte, error) {
	out := make([]byte, 0, len(data))
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' && i+1 < len(data) {
				out = append(out, c)
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return nil, errTooDeep
			}
		case c == '}' || c == ']':
			depth--
		case bytes.HasPrefix(data[i:], []byte("Infinity")):
			out = append(out, "1e999"...)
			i += len("Infinity") - 1
			continue
		case bytes.HasPrefix(data[i:], []byte("NaN")):
			out = append(out, `"NaN"`...)
			i += len("NaN") - 1
			continue
		}
		out = append(out, data[i])
	}
	return out, nil
}

// Tuple wraps items as Keras writes a Python tuple.
func Tuple(items []any) Dict {
	return Dict{"class_name": "__tuple__", "config": Dict{"value": items}}
}

// Unwrap returns what a tuple, array or tensor wrapping holds, and any other
// value as it is.
func Unwrap(value any) any {
	object, _ := value.(Dict)
	switch object["class_name"] {
	case "__tuple__", "__numpy__", "__tensor__":
		if inner, ok := object["config"].(Dict); ok {
			return inner["value"]
		}
		if items, ok := object["items"]; ok { // Keras 2
			return items
		}
	}
	return value
}

// floatNumber spells x so that Python reads a float, which Keras may insist on.
func floatNumber(x float64, bits int) any {
	switch {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return json.Number("1e999")
	case math.IsInf(x, -1):
		return json.Number("-1e999")
	}
	text := strconv.FormatFloat(x, 'g', -1, bits)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}

func asFloat(value any) (float64, bool) {
	switch v := value.(type) {
	case json.Number:
		x, err := v.Float64()
		return x, err == nil || errors.Is(err, strconv.ErrRange)
	case float64:
		return v, true
	case int:
		return float64(v), true
	case int64:
		return float64(v), true
	case string:
		return math.NaN(), v == "NaN"
	}
	return 0, false
}

func asInt(value any) (int64, bool) {
	if number, ok := value.(json.Number); ok {
		if n, err := number.Int64(); err == nil {
			return n, true
		}
	}
	x, ok := asFloat(value)
	return int64(x), ok && x == math.Trunc(x) && math.Abs(x) < 1<<63
}

// same compares JSON values, with 1 equal to 1.0.
func same(a, b any) bool {
	x, aIsNumber := asFloat(a)
	y, bIsNumber := asFloat(b)
	if aIsNumber && bIsNumber {
		return x == y
	}
	return Show(Unwrap(a)) == Show(Unwrap(b))
}

// Show spells a JSON value for an error message, cut short if it is long.
func Show(value any) string {
	const limit = 120
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprintf("a %T", value)
	}
	if len(text) > limit {
		return strings.ToValidUTF8(string(text[:limit]), "") + "..."
	}
	return string(text)
}

// KeysInOrder returns the keys of the object that lies under some keys, as a text that Parse accepts lists them.
func KeysInOrder(data []byte, under ...string) (keys []string) {
	object, err := toStrictJSON(data)
	for _, key := range under {
		var members map[string]json.RawMessage
		if err = errors.Join(err, json.Unmarshal(object, &members)); err != nil {
			return nil
		}
		object = members[key]
	}
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		key, _ := decoder.Token()
		name, ok := key.(string)
		if !ok || decoder.Decode(new(json.RawMessage)) != nil {
			return nil
		}
		keys = append(keys, name)
	}
	return keys
}
