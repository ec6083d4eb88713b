// Package tensorjson reads and writes the JSON of TensorFlow Serving's REST API.
//
// Requests are parsed straight into buffers of the signature's dtypes. Besides
// standard JSON, NaN, Infinity and -Infinity are numbers, and {"b64": "…"} is a
// string. A float may also be one of those words in quotes, or null for NaN.
// Errors about a request have the code tf.InvalidArgument.
package tensorjson

// MaxDepth is how deeply a request may nest lists and objects.
const MaxDepth = 64

// Options says how a request is parsed.
type Options struct {
	// TensorBytes bounds the total size of a request's values. Zero is no limit.
	TensorBytes int64
	// IgnoreTrailing accepts anything after the request's object, as TensorFlow Serving does.
	IgnoreTrailing bool
	// Rows, if set, are the rules of a model that takes the rows of a table.
	Rows *RowRules
}

// StringOverhead is what a string counts against a limit, besides its bytes.
const StringOverhead = 24

// Format is a layout of tensors in a predict request or response.
type Format int

const (
	// Row is "instances" and "predictions": a list with one item per row.
	Row Format = iota
	// Columnar is "inputs" and "outputs": whole tensors. A sole output has no key.
	Columnar
	// Keyed is Columnar with a key for a sole output too.
	Keyed
)
