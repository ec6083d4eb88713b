package tensorjson

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

// FormatRequest returns a predict request in columnar form. It needs no native library.
func FormatRequest(signature string, inputs map[string]host.Tensor) ([]byte, error) {
	var text bytes.Buffer
	e := encoder{w: bufio.NewWriter(&text), keyed: true}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !hasForm(inputs[name].DType) {
			return nil, fmt.Errorf("input %q: %w", name, unsupported(inputs[name].DType))
		}
		e.outputs = append(e.outputs, output{Tensor: inputs[name], name: name})
	}
	e.bytes(AppendString([]byte(`{"`+signatureKey+`":`), signature))
	e.text(`,"inputs":`)
	e.item(0)
	e.text("}")
	err := e.w.Flush()
	return text.Bytes(), err
}

// ParseAnswer parses the answer to such a request, which must have just these outputs. It needs no native library.
func ParseAnswer(body []byte, specs []tf.Spec) (map[string]host.Tensor, error) {
	s, outputs, found := &scanner{text: body}, make(map[string]host.Tensor, len(specs)), false
	read := func(spec tf.Spec) error {
		c := column{Tensor: host.Tensor{DType: spec.DType}, scanner: s, spec: spec, size: spec.DType.Size()}
		if err := c.nested(0); err != nil {
			return invalid("output %q: %v", spec.Name, err)
		}
		outputs[spec.Name] = c.value(Columnar)
		return nil
	}
	err := s.request(new(string), func(key string) error {
		if key != "outputs" {
			return nil
		}
		if found = true; len(specs) == 1 && !s.atNamed() {
			return read(specs[0])
		}
		_, err := s.object(func(name []byte) error {
			i := slices.IndexFunc(specs, func(spec tf.Spec) bool { return spec.Name == string(name) })
			if i < 0 {
				return invalid("it has the output %.64q, and the signature has %s", name, names(specs))
			}
			return read(specs[i])
		})
		return err
	})
	if err == nil && (!found || len(outputs) != len(specs)) {
		err = invalid("it lacks some of the outputs %s", names(specs))
	}
	return outputs, err
}
