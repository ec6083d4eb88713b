package typed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/remote"
	"github.com/tfgopher/tfgopher/internal/structmap"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A mapping ties the two types to one signature.
type mapping[In, Out any] struct {
	version         Signature // if the predictor's is Versioned
	encoder         *structmap.Encoder[In]
	decoder         *structmap.Decoder[Out]
	inputs, outputs []string // the keys of the encoder's and the decoder's tensors
	batched         bool
	send            remote.Func // if the signature is in another process
}

// exportNamer is a signature whose inputs and outputs have other names in an export, as a Keras model's
// sole ones do. Fields are matched with those, so that the same structs suit the model and its export.
type exportNamer interface {
	ExportNames() (inputs, outputs []string)
}

func newMapping[In, Out any](signature Signature) (*mapping[In, Out], error) {
	inputs, outputs := slices.Clip(signature.Inputs()), signature.Outputs()
	for _, spec := range tensorlist.OptionalInputs(signature) {
		if structmap.HasField[In](spec.Name) {
			inputs = append(inputs, spec)
		}
	}
	inputNames, outputNames := tensorlist.Names(inputs), tensorlist.Names(outputs)
	if namer, ok := signature.(exportNamer); ok {
		inputNames, outputNames = namer.ExportNames()
	}
	encoder, inputErr := structmap.NewEncoder[In](plainSpecs(inputs, inputNames), plainSpecs(outputs, outputNames))
	decoder, outputErr := structmap.NewDecoder[Out](plainSpecs(outputs, outputNames))
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	return &mapping[In, Out]{
		send: remote.Of(signature), encoder: encoder, decoder: decoder, batched: encoder.Batched() && decoder.Batched() && len(inputs) > 0, inputs: tensorlist.Names(inputs),
		outputs: xslices.Map(decoder.Names(), func(name string) string { return outputs[slices.Index(outputNames, name)].Name }),
	}, nil
}

func plainSpecs(specs []tf.Spec, names []string) []structmap.Spec {
	plain := make([]structmap.Spec, len(specs))
	for i, spec := range specs {
		plain[i] = structmap.Spec{Name: names[i], DType: tfpb.DataType(spec.DType), Shape: spec.Shape}
	}
	return plain
}

// A call holds all that one prediction needs besides its tensors, so that the next need not allocate it.
type call[In, Out any] struct {
	predictor  *Predictor[In, Out]
	rows       []In
	answers    []Out
	row        [1]In
	answer     [1]Out
	inputs     tf.Named
	buffer     structmap.Buffer
	reader     structmap.Reader
	answeredBy *int64 // the remote version that the first row got, and that the others must get
	onVersion  func(ctx context.Context, present Signature) error
}

func newCall[In, Out any](p *Predictor[In, Out]) *call[In, Out] {
	c := &call[In, Out]{predictor: p, inputs: tf.Named{}}
	c.onVersion = func(ctx context.Context, present Signature) error {
		m, err := p.mappingFor(present)
		if err != nil {
			return err
		}
		return c.runOn(ctx, present, m)
	}
	return c
}

// keptBytes bounds the buffer that a call keeps for the next.
const keptBytes = 1 << 20

// reset lets go of the caller's values.
func (c *call[In, Out]) reset() {
	c.answeredBy = nil
	clear(c.row[:])
	clear(c.answer[:])
	clear(c.buffer.Strings)
	if c.rows, c.answers = nil, nil; cap(c.buffer.Data)+16*cap(c.buffer.Strings) > keptBytes {
		c.buffer = structmap.Buffer{}
	}
}

func (c *call[In, Out]) run(ctx context.Context, rows []In, answers []Out) error {
	c.rows, c.answers = rows, answers
	if versioned, ok := c.predictor.signature.(Versioned); ok {
		return versioned.Use(ctx, c.onVersion)
	}
	return c.runOn(ctx, c.predictor.signature, c.predictor.mapping.Load())
}

func (c *call[In, Out]) runOn(ctx context.Context, signature Signature, m *mapping[In, Out]) error {
	if m.batched || len(c.rows) == 1 {
		return c.predict(ctx, signature, m, c.rows, c.answers)
	}
	for i := range c.rows {
		if err := c.predict(ctx, signature, m, c.rows[i:i+1], c.answers[i:i+1]); err != nil {
			return fmt.Errorf("row %d: %w", i, err)
		}
	}
	return nil
}

func (c *call[In, Out]) predict(ctx context.Context, signature Signature, m *mapping[In, Out], rows []In, answers []Out) error {
	if m.send != nil {
		return c.predictRemotely(ctx, m, rows, answers)
	}
	defer func() {
		host.Close(c.inputs)
		clear(c.inputs)
	}()
	for i, key := range m.inputs {
		if err := m.encoder.Encode(&c.buffer, i, rows); err != nil {
			return tf.Errorf(tf.InvalidArgument, "%w", err)
		}
		c.inputs[key] = newTensor(c.buffer.Tensor)
	}
	outputs, err := signature.Predict(ctx, c.inputs)
	if err != nil {
		return err
	}
	defer host.Close(outputs)
	for i, key := range m.outputs {
		if err := c.decode(m, i, (*engine.Tensor)(outputs[key]), answers); err != nil {
			return err
		}
	}
	return nil
}

func newTensor(t structmap.Tensor) *tf.Tensor {
	if t.DType == tfpb.DataType_DT_STRING {
		return (*tf.Tensor)(engine.FromStrings(t.Shape, t.Strings))
	}
	return tf.FromBytes(tf.DType(t.DType), t.Data, t.Shape...)
}

func (c *call[In, Out]) decode(m *mapping[In, Out], number int, t *engine.Tensor, answers []Out) error {
	if err := t.Err(); err != nil {
		return fmt.Errorf("output %q: %w", m.outputs[number], err)
	}
	value := structmap.Tensor{DType: tfpb.DataType(t.DType()), Shape: t.Shape()}
	var readErr, misfit error
	if value.DType != tfpb.DataType_DT_STRING {
		readErr = t.View(func(data []byte) {
			value.Data = data
			misfit = m.decoder.Decode(&c.reader, number, value, answers)
		})
	} else if value.Strings, readErr = t.Strings(); readErr == nil {
		misfit = m.decoder.Decode(&c.reader, number, value, answers)
	}
	if misfit != nil {
		misfit = tf.Errorf(tf.FailedPrecondition, "%w", misfit)
	}
	return cmp.Or(readErr, misfit)
}
