package wire

import (
	"time"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Log returns the record of a call of a signature. Whichever route made the call, it is written as a predict request.
func (c Call) Log(signature string, at time.Time, inputs, outputs tf.Named) (_ *servingpb.PredictionLog, err error) {
	c.TensorContent = true
	request := &servingpb.PredictRequest{ModelSpec: &servingpb.ModelSpec{Name: c.Version.Name(), SignatureName: signature}}
	if request.Inputs, err = c.encodeAll(inputs); err != nil {
		return nil, err
	}
	response := &servingpb.PredictResponse{ModelSpec: c.Spec(signature)}
	if response.Outputs, err = c.encodeAll(outputs); err != nil {
		return nil, err
	}
	return &servingpb.PredictionLog{
		LogMetadata: &servingpb.LogMetadata{ModelSpec: response.ModelSpec, TimestampSecs: at.Unix()},
		LogType:     &servingpb.PredictionLog_PredictLog{PredictLog: &servingpb.PredictLog{Request: request, Response: response}},
	}, nil
}

func (c Call) encodeAll(tensors tf.Named) (map[string]*tfpb.TensorProto, error) {
	messages := make(map[string]*tfpb.TensorProto, len(tensors))
	for name, t := range tensors {
		err := host.View([]*tf.Tensor{t}, func(values []host.Tensor) error {
			messages[name] = c.encode(values[0])
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return messages, nil
}
