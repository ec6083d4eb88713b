package wire

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

// serialize returns each example, after the context, with which a parser merges it.
func (c Call) serialize(input *servingpb.Input) ([]string, error) {
	examples := input.GetExampleList().GetExamples()
	if examples == nil {
		examples = input.GetExampleListWithContext().GetExamples()
	}
	if len(examples) == 0 {
		return nil, Errorf(tf.InvalidArgument, "the request has no examples")
	}
	shared, err := proto.Marshal(input.GetExampleListWithContext().GetContext())
	var serialized []string
	var total int64
	for i := 0; err == nil && i < len(examples); i++ {
		var own []byte
		own, err = proto.Marshal(examples[i])
		if total += int64(len(shared) + len(own) + tensorjson.StringOverhead); total > c.TensorBytes {
			return nil, c.TooLarge()
		}
		serialized = append(serialized, string(shared)+string(own))
	}
	if err != nil {
		return nil, WithCode(tf.InvalidArgument, err)
	}
	return serialized, nil
}

// runExamples runs a signature on examples, and returns the named outputs that it
// has. Each has a row for every example; the others are zero values.
func (c Call) runExamples(ctx context.Context, key string, input *servingpb.Input, wanted ...tf.Spec) ([]host.Tensor, error) {
	signature, err := Find(c.Version, key, func() []string { return []string{"inputs"} })
	if err != nil {
		return nil, WithCode(tf.InvalidArgument, err)
	}
	if specs := signature.Inputs(); len(specs) != 1 || specs[0].Name != "inputs" || specs[0].DType != tf.String {
		return nil, Errorf(tf.InvalidArgument, `classify and regress need a signature whose one input is the string "inputs", but %q takes %v; use predict`, key, specs)
	}
	serialized, err := c.serialize(input)
	if err != nil {
		return nil, err
	}
	inputs := tf.Named{"inputs": tf.FromSlice(serialized)}
	defer host.Close(inputs)
	outputs, err := c.Run(ctx, signature, inputs, tensorlist.Names(wanted))
	if err != nil {
		return nil, err
	}
	defer host.Close(outputs)
	values := make([]host.Tensor, len(wanted))
	for i, spec := range wanted {
		output := outputs[spec.Name]
		if output == nil {
			continue
		}
		if output.DType() != spec.DType || output.Shape().Dim(0) != len(serialized) {
			return nil, Errorf(tf.InvalidArgument, "output %q of %q must have %d rows of %v, but is %v%v",
				spec.Name, key, len(serialized), spec.DType, output.DType(), output.Shape())
		}
		if values[i], err = host.Read(output); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Classify answers a classify request.
func (c Call) Classify(ctx context.Context, request *servingpb.ClassificationRequest) (*servingpb.ClassificationResponse, error) {
	key := signatureKey(request.GetModelSpec())
	outputs, err := c.runExamples(ctx, key, request.GetInput(), tf.Spec{Name: "classes", DType: tf.String}, tf.Spec{Name: "scores", DType: tf.Float32})
	if err != nil {
		return nil, err
	}
	labels, scores := outputs[0], outputs[1]
	shape := scores.Shape
	if shape == nil {
		shape = labels.Shape
	}
	if len(shape) != 2 || labels.Shape != nil && !labels.Shape.Equal(shape) {
		return nil, Errorf(tf.InvalidArgument, `classify needs the output "classes", "scores" or both from %q, of shape [examples, classes]`, key)
	}
	const classBytes = 80 // what the message of one class takes in memory
	if err := c.checkAnswer(leastElements(shape) * classBytes); err != nil {
		return nil, err
	}
	result := &servingpb.ClassificationResult{Classifications: collect(shape[0], func(row int) *servingpb.Classifications {
		return &servingpb.Classifications{Classes: collect(shape[1], func(column int) *servingpb.Class {
			class, i := &servingpb.Class{}, row*shape[1]+column
			if labels.Shape != nil {
				class.Label = strings.ToValidUTF8(labels.Strings[i], "\uFFFD")
			}
			if scores.Shape != nil {
				class.Score = float32(scores.Float(i))
			}
			return class
		})}
	})}
	return &servingpb.ClassificationResponse{ModelSpec: c.Spec(key), Result: result}, nil
}

// Regress answers a regress request.
func (c Call) Regress(ctx context.Context, request *servingpb.RegressionRequest) (*servingpb.RegressionResponse, error) {
	key := signatureKey(request.GetModelSpec())
	outputs, err := c.runExamples(ctx, key, request.GetInput(), tf.Spec{Name: "outputs", DType: tf.Float32})
	if err != nil {
		return nil, err
	}
	values := outputs[0]
	if rank := len(values.Shape); rank != 1 && (rank != 2 || values.Shape[1] != 1) {
		return nil, Errorf(tf.InvalidArgument, `regress needs the output "outputs" from %q, of shape [examples] or [examples, 1]`, key)
	}
	result := &servingpb.RegressionResult{Regressions: collect(values.Shape[0], func(i int) *servingpb.Regression {
		return &servingpb.Regression{Value: float32(values.Float(i))}
	})}
	return &servingpb.RegressionResponse{ModelSpec: c.Spec(key), Result: result}, nil
}

// MultiInference answers several classify and regress tasks about the same examples.
func (c Call) MultiInference(ctx context.Context, request *servingpb.MultiInferenceRequest) (*servingpb.MultiInferenceResponse, error) {
	response, seen := &servingpb.MultiInferenceResponse{}, map[string]bool{}
	for _, task := range request.GetTasks() {
		spec := task.GetModelSpec()
		key := signatureKey(spec)
		if seen[key] || spec.GetName() != request.Tasks[0].GetModelSpec().GetName() {
			return nil, Errorf(tf.InvalidArgument, "the tasks must name one model, and each a signature of its own")
		}
		seen[key] = true
		result := &servingpb.InferenceResult{ModelSpec: c.Spec(key)}
		switch method := task.GetMethodName(); method {
		case "tensorflow/serving/classify":
			answer, err := c.Classify(ctx, &servingpb.ClassificationRequest{ModelSpec: spec, Input: request.Input})
			if err != nil {
				return nil, err
			}
			result.Result = &servingpb.InferenceResult_ClassificationResult{ClassificationResult: answer.Result}
		case "tensorflow/serving/regress":
			answer, err := c.Regress(ctx, &servingpb.RegressionRequest{ModelSpec: spec, Input: request.Input})
			if err != nil {
				return nil, err
			}
			result.Result = &servingpb.InferenceResult_RegressionResult{RegressionResult: answer.Result}
		default:
			return nil, Errorf(tf.Unimplemented, "a task's method is %.100q, not tensorflow/serving/classify or tensorflow/serving/regress", method)
		}
		response.Results = append(response.Results, result)
	}
	return response, nil
}
