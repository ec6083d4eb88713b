package host

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// View calls read with the values of tensors. Numbers are not copied, so read must
// neither keep nor change them.
func View(tensors []*tf.Tensor, read func([]Tensor) error) error {
	return view(tensors, make([]Tensor, 0, len(tensors)), read)
}

func view(rest []*tf.Tensor, values []Tensor, read func([]Tensor) error) (err error) {
	if len(rest) == 0 {
		return read(values)
	}
	t := rest[0]
	if t.DType() == tf.String {
		value, err := Read(t)
		if err != nil {
			return err
		}
		return view(rest[1:], append(values, value), read)
	}
	if failure := (*engine.Tensor)(t).View(func(data []byte) {
		err = view(rest[1:], append(values, Tensor{DType: t.DType(), Shape: t.Shape(), Data: data}), read)
	}); failure != nil {
		return failure
	}
	return err
}

// Size returns the bytes of a tensor's elements, with the text of its strings, and 0 if it has failed.
func Size(t *tf.Tensor) int {
	if t.DType() != tf.String {
		return max(t.Shape().Size(), 0) * t.DType().Size()
	}
	native, err := (*engine.Tensor)(t).Host()
	if err != nil {
		return 0
	}
	defer native.Delete()
	return len(native.Data()) + native.StringBytes()
}
