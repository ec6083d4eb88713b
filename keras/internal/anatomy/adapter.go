package anatomy

import "github.com/tfgopher/tfgopher/tf"

// An Adapter is a layer's LoRA: the layer computes with Kernel + Scale·A·B.
type Adapter struct {
	Kernel, A, B *tf.Variable
	Scale        float64
}

// Merge returns that sum, for values of the three variables.
func (l *Adapter) Merge(kernel, a, b *tf.Tensor) *tf.Tensor {
	return kernel.Add(a.MatMul(b.Mul(l.Scale)).Cast(kernel.DType()))
}

// MergeIn replaces the values of the three variables by the merged one of Kernel, and closes them. A nil adapter does nothing.
func (l *Adapter) MergeIn(values map[*tf.Variable]*tf.Tensor) {
	if l == nil || values[l.A] == nil {
		return
	}
	parts := []*tf.Tensor{values[l.Kernel], values[l.A], values[l.B]}
	merged, err := tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		sum := l.Merge(parts[0].In(s), parts[1].In(s), parts[2].In(s))
		return []*tf.Tensor{sum}, sum.Err()
	})
	if err != nil {
		merged = []*tf.Tensor{tf.Failed(err)}
	}
	values[l.Kernel] = merged[0]
	delete(values, l.A)
	delete(values, l.B)
	for _, part := range parts {
		part.Close()
	}
}
