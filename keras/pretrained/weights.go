package pretrained

import (
	"context"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
)

const weightsFile = "model.safetensors"

// A binding ties a tensor of a folder to a variable of the network.
type binding struct {
	File  string   `json:"file"`
	Name  string   `json:"name"`
	Shape tf.Shape `json:"shape"` // as stored
	// Axes, if set, are the stored tensor's in the order of the variable's.
	Axes []int `json:"axes,omitempty"`
	// Path is the variable's, as in keras.Model.VariablesByPath. A spare tensor has none, and Spare is its dtype.
	Path  string `json:"path,omitempty"`
	Spare string `json:"spare,omitempty"`
}

// torchNames are PyTorch's names for the weights of Keras's layers.
var torchNames = map[string]string{
	"kernel": "weight", "embeddings": "weight", "gamma": "weight", "bias": "bias", "beta": "bias",
	"moving_mean": "running_mean", "moving_variance": "running_var",
}

func bindingOf(module string, variable tf.Spec) binding {
	b := binding{Name: module + "." + torchNames[variable.Name], Shape: variable.Shape}
	if variable.Name == "kernel" {
		// PyTorch has outputs, inputs and then any window, and Keras the reverse.
		b.Axes = append(xslices.Range(2, len(variable.Shape)), 1, 0)
		b.Shape = xslices.Pick(variable.Shape, inverse(b.Axes))
	}
	return b
}

func inverse(order []int) []int {
	return xslices.Map(xslices.Range(0, len(order)), func(axis int) int { return slices.Index(order, axis) })
}

// A checkpoint is the open weights of a folder, or of one of its modules.
type checkpoint struct {
	*safetensors.File
	name, prefix string
}

// oldNames are those that the first BERT models were published with.
var oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// find returns the name that a tensor is stored under, with or without the prefix, or "".
func (c *checkpoint) find(name string) string {
	bare := strings.TrimPrefix(name, c.prefix)
	for _, candidate := range []string{name, bare, c.prefix + bare, oldNames.Replace(bare), oldNames.Replace(c.prefix + bare)} {
		if _, ok := c.Spec(candidate); ok {
			return candidate
		}
	}
	return ""
}

// read returns a stored tensor as the value of a variable.
func (c *checkpoint) read(ctx context.Context, b binding, variable tf.Spec) *tf.Tensor {
	name := c.find(b.Name)
	if name == "" {
		return tf.Failed(tf.Errorf(tf.NotFound, "%s lacks the weight %q", c.name, b.Name))
	}
	if spec, _ := c.Spec(name); !spec.DType.IsFloat() || !spec.Shape.Equal(b.Shape) {
		return tf.Failed(invalid("the weight %q of %s is %v %v, and the config asks for floats of shape %v", name, c.name, spec.DType, spec.Shape, b.Shape))
	}
	stored, err := c.Tensor(ctx, name)
	if err != nil {
		return tf.Failed(err)
	}
	defer stored.Close()
	return rearrange(stored, b.Axes, variable)
}

// rearrange returns a tensor of its own, which shares the memory of t if no element moves.
func rearrange(t *tf.Tensor, axes []int, want tf.Spec) *tf.Tensor {
	results, err := tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		x := t.In(s).Cast(want.DType)
		if axes != nil {
			x = x.Transpose(axes...)
		}
		return []*tf.Tensor{x.Reshape(want.Shape...)}, nil
	})
	if err != nil {
		return tf.Failed(err)
	}
	return results[0]
}
