// Package inference holds what SavedModels and Keras models do alike to run on LiteRT, or to become its files.
package inference

import (
	"context"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Settings checks a user's choices.
func Settings(chosen exec.Engine, quantize tf.DType) (exec.Inference, error) {
	int8, err := isInt8(quantize)
	switch {
	case err != nil:
		return exec.Inference{}, err
	case chosen < exec.Auto || chosen > exec.LiteRT:
		return exec.Inference{}, tf.Errorf(tf.InvalidArgument, "there is no engine %d", chosen)
	case int8 && chosen == exec.TensorFlow:
		return exec.Inference{}, tf.Errorf(tf.InvalidArgument, "only LiteRT runs quantized weights, and the engine is TensorFlow")
	case int8:
		chosen = exec.LiteRT // Otherwise the answers would change after some calls.
	}
	if chosen == exec.LiteRT {
		if err := litert.Load(); err != nil {
			return exec.Inference{}, tf.Errorf(tf.FailedPrecondition, "%w", err)
		}
	}
	return exec.Inference{Engine: chosen, Int8: int8}, nil
}

func isInt8(quantize tf.DType) (bool, error) {
	if quantize != 0 && quantize != tf.Int8 {
		return false, tf.Errorf(tf.InvalidArgument, "weights can be quantized to int8, not to %v", quantize)
	}
	return quantize == tf.Int8, nil
}

// Sized gives each input its shape in shapes, or else one row. No other size may be unknown.
func Sized(inputs []tf.Spec, shapes map[string]tf.Shape) ([]tf.Spec, error) {
	names := tensorlist.Names(inputs)
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if !slices.Contains(names, name) {
			return nil, tf.Errorf(tf.InvalidArgument, "there is no input %q; the inputs are %q", name, names)
		}
	}
	return xslices.TryMap(inputs, func(input tf.Spec) (tf.Spec, error) {
		shape, given := shapes[input.Name]
		if !given {
			if shape = slices.Clone(input.Shape); len(shape) > 0 && shape[0] == tf.Unknown {
				shape[0] = 1
			}
		}
		switch {
		case !shape.Compatible(input.Shape):
			return input, tf.Errorf(tf.InvalidArgument, "input %q is %v, and cannot be %v", input.Name, input.Shape, shape)
		case shape.Size() < 0:
			return input, tf.Errorf(tf.InvalidArgument, "input %q is %v, and LiteRT needs to be given all of its sizes", input.Name, shape)
		}
		input.Shape = shape
		return input, nil
	})
}

// WriteTFLite replaces the file at path with a function's model. The specs name its inputs and outputs.
func WriteTFLite(ctx context.Context, path string, f *exec.Executable, inputs, outputs []tf.Spec, shapes map[string]tf.Shape, quantize tf.DType) error {
	int8, err := isInt8(quantize)
	if err != nil {
		return err
	}
	if inputs, err = Sized(inputs, shapes); err != nil {
		return err
	}
	model, err := f.Lower(engine.NewScope(ctx), "serving_default", xslices.Map(inputs, coreSpec), xslices.Map(outputs, coreSpec), int8)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return tf.Errorf(tf.Unimplemented, "the model cannot become a .tflite file: %w", err)
	}
	return atomicfs.WriteFile(path, model.Write)
}

// OneRow returns stand-ins for inputs of one row, which have shapes and no values.
func OneRow(inputs []tf.Spec) ([]*engine.Tensor, error) {
	sized, err := Sized(inputs, nil)
	return xslices.Map(sized, func(spec tf.Spec) *engine.Tensor { return engine.Placeholder(coreSpec(spec)) }), err
}

func coreSpec(spec tf.Spec) engine.Spec {
	return engine.Spec{Name: spec.Name, DType: engine.DType(spec.DType), Shape: engine.Shape(spec.Shape)}
}
