package jsontable

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

type writer struct {
	w       io.Writer
	fields  []table.Field
	keys    []string
	array   bool
	started bool
	line    bytes.Buffer
	strings *json.Encoder // Writes to line.
}

// NewWriter writes an object on each line and, if array is set, makes one array of them.
// An empty cell is null, and so is a number that JSON cannot hold.
func NewWriter(w io.Writer, fields []table.Field, array bool) table.Writer {
	j := &writer{w: w, fields: fields, array: array}
	j.strings = json.NewEncoder(&j.line)
	j.strings.SetEscapeHTML(false)
	for _, f := range fields {
		j.line.Reset()
		j.quote(f.Name)
		j.keys = append(j.keys, j.line.String()+":")
	}
	return j
}

func (j *writer) quote(text string) {
	_ = j.strings.Encode(text) // Any string can be encoded.
	j.line.Truncate(j.line.Len() - len("\n"))
}

func (j *writer) Write(cells []string) error {
	j.line.Reset()
	if j.array && j.started {
		j.line.WriteString(",\n")
	} else if j.array {
		j.line.WriteString("[\n")
	}
	j.started = true
	j.line.WriteByte('{')
	for i, cell := range cells {
		if i > 0 {
			j.line.WriteByte(',')
		}
		j.line.WriteString(j.keys[i])
		j.value(j.fields[i].Type, cell)
	}
	if j.line.WriteByte('}'); !j.array {
		j.line.WriteByte('\n')
	}
	_, err := j.w.Write(j.line.Bytes())
	return err
}

func (j *writer) value(t table.Type, cell string) {
	scalar := t == table.Integer || t == table.Number || t == table.Bool
	switch {
	case (scalar || t == table.List || t == table.Vector) && json.Compact(&j.line, []byte(cell)) == nil:
	case scalar || cell == "":
		j.line.WriteString("null")
	default:
		j.quote(cell)
	}
}

func (j *writer) Close() (err error) {
	if j.array && j.started {
		_, err = io.WriteString(j.w, "\n]\n")
	} else if j.array {
		_, err = io.WriteString(j.w, "[]\n")
	}
	return err
}
