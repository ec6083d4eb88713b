// Package predictjson reads predict requests and writes their answers, in the JSON of
// TensorFlow Serving's REST API. It is for requests that come from somewhere other than
// package serving's handler, such as a file or a queue, and it imports no server.
//
// Besides standard JSON, NaN, Infinity and -Infinity are numbers, and {"b64": "…"} is a
// string of any bytes. A float may also be one of those words in quotes, or null for NaN.
// Errors about a request have the code [tf.InvalidArgument].
package predictjson

import (
	"bufio"
	"io"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/tf"
)

// A Format is a layout of tensors in a request or an answer.
type Format int

const (
	// Row is "instances" and "predictions": a list with an item for each row.
	Row = Format(tensorjson.Row)
	// Columnar is "inputs" and "outputs": whole tensors. A sole output has no key.
	Columnar = Format(tensorjson.Columnar)
	// Keyed is Columnar with a key for a sole output too. Only answers have it.
	Keyed = Format(tensorjson.Keyed)
)

// A Request is a parsed predict request.
type Request struct {
	// Signature is its "signature_name", or empty for the default.
	Signature string
	// Format is its layout, which its client expects of the answer.
	Format Format
	// Inputs are the caller's to close.
	Inputs tf.Named
}

// Options are the settings of [ParseRequest].
type Options struct {
	_ compat.Growable

	// TensorBytes bounds the total size of the inputs. The default is no limit.
	TensorBytes int64
	// Model, such as a *saving.Model, is the one that the request is for. If it was exported by package
	// tabular, null and a missing key are then missing values, as they are when it is served.
	Model interface {
		Attachment(name string) ([]byte, bool)
	}
}

// ParseRequest parses one request. JSON does not say which dtypes it means, so it asks
// inputsOf for the inputs of the signature that the request names, and returns any error
// of that as it is. Shapes are as the request gives them, and are not checked.
func ParseRequest(text []byte, inputsOf func(signature string) ([]tf.Spec, error), options Options) (*Request, error) {
	if inputsOf == nil || options.TensorBytes < 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "ParseRequest needs a function that gives a signature's inputs, and a limit that is not negative")
	}
	parsing := tensorjson.Options{TensorBytes: options.TensorBytes}
	if options.Model != nil {
		var err error
		if parsing.Rows, err = tensorjson.RowRulesOf(options.Model.Attachment); err != nil {
			return nil, err
		}
	}
	request, err := tensorjson.ParsePredict(text, inputsOf, parsing)
	if err != nil {
		return nil, err
	}
	return &Request{request.Signature, Format(request.Format), request.Inputs}, nil
}

// WriteAnswer writes outputs as one line, without holding its text in memory. If they
// have no form in JSON or in this format, it writes nothing. Strings are written in
// base64 if their output's name ends in _bytes, or if they are not UTF-8.
func WriteAnswer(w io.Writer, outputs tf.Named, format Format) error {
	return WriteAnswerWith(w, outputs, format, AnswerOptions{})
}

// AnswerOptions are the settings of [WriteAnswerWith].
type AnswerOptions struct {
	_ compat.Growable

	// NonFinite makes the answer valid JSON even if it has NaN, Infinity or -Infinity. By default
	// those are bare words, as in TensorFlow Serving.
	NonFinite NonFinite
}

// A NonFinite is a form in valid JSON for NaN and the infinities.
type NonFinite string

const (
	// AsNull writes null for all three.
	AsNull NonFinite = "null"
	// AsString writes "NaN", "Infinity" and "-Infinity".
	AsString NonFinite = "string"
)

// WriteAnswerWith is [WriteAnswer] with options.
func WriteAnswerWith(w io.Writer, outputs tf.Named, format Format, options AnswerOptions) error {
	nonFinite := tensorjson.NonFinite(options.NonFinite)
	if err := nonFinite.Check(); err != nil {
		return err
	}
	if format != Row && format != Columnar && format != Keyed {
		return tf.Errorf(tf.InvalidArgument, "the format %d is none of Row, Columnar and Keyed", format)
	}
	buffer := bufio.NewWriter(w)
	if err := tensorjson.WriteOutputs(buffer, outputs, tensorjson.Format(format), nonFinite); err != nil {
		return err
	}
	_ = buffer.WriteByte('\n') // Flush reports a failed write.
	return buffer.Flush()
}
