package tensorjson

import (
	"bytes"
	"slices"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

// Request is a parsed predict request.
type Request struct {
	Signature string // empty for the default
	Format    Format // Row or Columnar
	Inputs    tf.Named
}

// ParsePredict parses a predict request. It asks inputsOf for the inputs of the
// signature that the request names. The caller closes the tensors.
func ParsePredict(body []byte, inputsOf func(signature string) ([]tf.Spec, error), options Options) (*Request, error) {
	p := &predictParser{scanner: scanner{text: body, options: options}, inputsOf: inputsOf}
	found, postponed := false, 0
	err := p.request(&p.Signature, func(key string) error {
		if key != "instances" && key != "inputs" {
			return nil
		}
		if found {
			return invalid(`the request must have "instances" or "inputs", once`)
		}
		if found = true; key == "inputs" {
			p.Format = Columnar
		}
		// The dtypes depend on the signature, whose name may follow, even with escapes.
		if rest := body[p.at:]; bytes.Contains(rest, []byte(signatureKey)) || bytes.Contains(rest, []byte(`\u`)) {
			postponed = p.at
			return nil
		}
		return p.tensors()
	})
	switch {
	case err == nil && !found:
		err = invalid(`the request has neither "instances" nor "inputs"`)
	case err == nil && postponed > 0:
		p.at, p.depth = postponed, 1
		err = p.tensors()
	}
	if err != nil {
		return nil, err
	}
	p.Inputs = make(tf.Named, len(p.columns))
	for i := range p.columns {
		t := p.columns[i].value(p.Format).Native()
		if p.Inputs[p.specs[i].Name] = t; t.Err() != nil {
			defer host.Close(p.Inputs)
			return nil, t.Err()
		}
	}
	return &p.Request, nil
}

type predictParser struct {
	scanner
	Request
	inputsOf func(string) ([]tf.Spec, error)
	specs    []tf.Spec
	columns  []column // one for each spec
}

func (p *predictParser) tensors() (err error) {
	if p.specs, err = p.inputsOf(p.Signature); err != nil {
		return err
	}
	p.columns = make([]column, len(p.specs))
	for i, spec := range p.specs {
		p.columns[i] = column{Tensor: host.Tensor{DType: spec.DType}, scanner: &p.scanner, spec: spec, size: spec.DType.Size(), whole: p.Format == Columnar}
	}
	if len(p.columns) == 1 && p.specs[0].DType != tf.String {
		// Commas count the values well enough to spare most growing.
		const mostReserved, slack = 1 << 20, 8
		c := &p.columns[0]
		c.Data = make([]byte, 0, min(bytes.Count(p.text, []byte{','})*c.size, mostReserved)+2*slack)
	}
	if p.Format == Columnar {
		return p.item(p.atNamed(), 0)
	}
	row, named := 0, false
	rows, err := p.list(func() error {
		if row == 0 {
			named = p.atNamed()
		}
		row++
		return p.item(named, row-1)
	})
	if err == nil && rows == 0 {
		return invalid(`"instances" is empty`)
	}
	return err
}

func (s *scanner) atNamed() bool { return s.peek() == '{' && !s.atBase64() }

// item reads one row of every input, or in columnar form all of it.
func (p *predictParser) item(named bool, row int) error {
	if !named {
		if len(p.columns) == 1 {
			return p.columns[0].read()
		}
		if start := p.at; len(p.columns) > 0 || !p.take('[') || !p.take(']') {
			p.at = start
			return p.expected("an object with the signature's inputs " + names(p.specs))
		}
		return nil
	}
	_, err := p.object(func(key []byte) error {
		i := slices.IndexFunc(p.specs, func(spec tf.Spec) bool { return spec.Name == string(key) })
		switch {
		case i < 0 && p.options.Rows.ignores(key), i < 0 && p.Format == Columnar && p.options.Rows == nil: // TensorFlow Serving allows those.
			return p.skip()
		case i < 0:
			return invalid("instance %d has the unknown input %.64q; the signature has %s", row, key, names(p.specs))
		case p.columns[i].reads > row:
			return invalid("input %q is given twice", key)
		}
		return p.columns[i].read()
	})
	for i := 0; err == nil && i < len(p.columns); i++ {
		filled := p.columns[i].reads > row
		if !filled {
			filled, err = p.fillMissing(&p.columns[i])
		}
		if !filled {
			err = invalid("the object that ends at byte %d of the JSON lacks the input %q; the signature has %s",
				p.at, p.specs[i].Name, names(p.specs))
		}
	}
	return err
}
