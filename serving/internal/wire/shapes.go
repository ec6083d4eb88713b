package wire

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// fitShapes gives inputs the rank that the signature wants, where they differ from it only by
// last axes of length 1. TensorFlow Serving checks no shapes, so its clients may send ["a", "bc"]
// for [?, 1]. The caller closes made, which holds the tensors that are new.
func fitShapes(signature typed.Signature, inputs tf.Named) (fitted, made tf.Named) {
	saved, isSaved := signature.(*saving.Signature)
	for name, input := range inputs {
		if shape := input.Shape(); !isSaved || !saved.AcceptsShape(name, shape) {
			specs := signature.Inputs()
			if i := slices.IndexFunc(specs, func(spec tf.Spec) bool { return spec.Name == name }); i >= 0 && (isSaved || !specs[i].Shape.Compatible(shape)) {
				if shape, ok := withRankOf(specs[i].Shape, shape); ok {
					if made == nil {
						made = tf.Named{}
					}
					made[name] = input.Reshape(shape...)
				}
			}
		}
	}
	if made == nil {
		return inputs, nil
	}
	fitted = maps.Clone(inputs)
	maps.Copy(fitted, made)
	return fitted, made
}

// withRankOf adds or drops last axes of length 1. It adds none that may have any length,
// but for a batch of one scalar, since [n] could as well stand for [1, n] as for [n, 1].
func withRankOf(declared, given tf.Shape) (tf.Shape, bool) {
	shape := slices.Clone(given)
	for len(shape) > len(declared) && shape[len(shape)-1] == 1 {
		shape = shape[:len(shape)-1]
	}
	for len(shape) < len(declared) && (len(shape) == 0 || declared[len(shape)] == 1) {
		shape = append(shape, 1)
	}
	return shape, len(shape) == len(declared) && declared.Compatible(shape)
}
