package typed

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/remote"
	"github.com/tfgopher/tfgopher/internal/structmap"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// predictRemotely is predict with no tensors, so that a client needs no native library.
func (c *call[In, Out]) predictRemotely(ctx context.Context, m *mapping[In, Out], rows []In, answers []Out) error {
	request := remote.Request{Inputs: make(remote.Values, len(m.inputs)), Outputs: m.outputs, Version: c.answeredBy}
	for i, key := range m.inputs {
		if err := m.encoder.Encode(&c.buffer, i, rows); err != nil {
			return tf.Errorf(tf.InvalidArgument, "%w", err)
		}
		b := &c.buffer
		request.Inputs[key] = host.Tensor{DType: tf.DType(b.DType), Shape: slices.Clone(b.Shape), Data: slices.Clone(b.Data), Strings: slices.Clone(b.Strings)}
	}
	answer, err := m.send(ctx, request)
	if err != nil {
		return err
	}
	c.answeredBy = answer.Version
	for i, key := range m.outputs {
		y := answer.Outputs[key]
		if err := m.decoder.Decode(&c.reader, i, structmap.Tensor{DType: tfpb.DataType(y.DType), Shape: y.Shape, Data: y.Data, Strings: y.Strings}, answers); err != nil {
			return tf.Errorf(tf.FailedPrecondition, "%w", err)
		}
	}
	return nil
}
