package tensorlist

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/tf"
)

// OnHost returns t with the ops on it placed on the host, if there is a GPU. That suits sizes
// and the operands of ops that only the host has, which would otherwise wait for the GPU.
func OnHost(t *tf.Tensor) *tf.Tensor {
	if !runtime.HasGPU() {
		return t
	}
	return (*tf.Tensor)((*engine.Tensor)(t).PlacingOn("CPU:0"))
}

// OffHost ends [OnHost] for a result, so that the ops on it go where their other operands say.
func OffHost(t *tf.Tensor) *tf.Tensor {
	if !runtime.HasGPU() {
		return t
	}
	return (*tf.Tensor)((*engine.Tensor)(t).PlacingOn(""))
}
