package serving

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// decodeBody reads a text route's request. Members that it does not know are ignored, as those APIs do.
func (e *exchange) decodeBody(request any) error {
	err := json.Unmarshal(e.body.Bytes(), request)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return wire.Errorf(tf.InvalidArgument, "the request must be a JSON object, not a %.40s", wrong.Value)
		}
		return wire.Errorf(tf.InvalidArgument, "the request's %q cannot have the %.40s that it has", wrong.Field, wrong.Value)
	} else if err != nil {
		return wire.Errorf(tf.InvalidArgument, "the request's JSON: %v", err)
	}
	return nil
}

// A list is a JSON list of at most maxTexts items, none of them null.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if *l = nil; data[0] != '[' {
		return json.Unmarshal(data, (*[]T)(l)) // for its error
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var item *T
		switch err = decoder.Decode(&item); {
		case err != nil:
		case item == nil:
			err = errors.New("a list has a null")
		case len(*l) == maxTexts:
			err = fmt.Errorf("a list is over the limit of %d items", maxTexts)
		default:
			*l = append(*l, *item)
		}
	}
	return err
}

// opening returns the first character of a JSON value that is no bracket, and how many brackets come before it.
func opening(data []byte) (first byte, depth int) {
	rest := bytes.TrimLeft(data, "[ \t\r\n")
	return rest[0], bytes.Count(data[:len(data)-len(rest)], []byte("["))
}

func (e *exchange) appendFloat32(dst []byte, x float32) []byte {
	return e.nonFinite.AppendFloat(dst, float64(x), 32)
}

func (e *exchange) appendVector(dst []byte, vector []float32) []byte {
	return tensorjson.AppendList(dst, len(vector), func(dst []byte, i int) []byte { return e.appendFloat32(dst, vector[i]) })
}

// streamList makes the answer a list between two texts, whose items are sent as they are written.
func (e *exchange) streamList(before string, n int, item func(dst []byte, i int) []byte, after string) {
	e.stream = func(w *bufio.Writer) {
		_, err := w.WriteString(before + "[")
		for i := 0; i < n && err == nil; i++ {
			if e.answer = e.answer[:0]; i > 0 {
				e.answer = append(e.answer, ',')
			}
			e.answer = item(e.answer, i)
			_, err = w.Write(e.answer)
		}
		_, _ = w.WriteString("]" + after) // If this fails, there is nobody left to tell.
	}
}
