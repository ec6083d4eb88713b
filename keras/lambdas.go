package keras

import (
	"maps"
	"path"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/lambda"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A LambdaFunc stands in for the Python function of a Lambda layer; see [LoadOptions]. It is
// called as [layers.Layer]'s Call is, with the inputs flattened, and those of a dict sorted by key.
type LambdaFunc func(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error)

// Lambdas returns the expression that was read from the file for each Lambda
// layer, in Python, by the layer's name. That of one in a nested model is "model/name".
func (m *Model) Lambdas() map[string]string {
	expressions := map[string]string{}
	if m.unmade() == nil {
		eachLambda(m, "", func(l *lambda.Lambda, at string) {
			if text := l.String(); text != "" {
				expressions[at] = text
			}
		})
	}
	return expressions
}

func eachLambda(layer layers.Layer, at string, visit func(l *lambda.Lambda, at string)) {
	if l, ok := layer.(*lambda.Lambda); ok {
		visit(l, at)
	}
	for _, sub := range anatomy.Of(layers.BaseOf(layer)).Parts().Sublayers {
		name := layers.BaseOf(sub.Layer).Name
		if g := graph.Of(layer); g != nil {
			name = g.LayerName(sub.Layer)
		}
		eachLambda(sub.Layer, path.Join(at, name), visit)
	}
}

func (o LoadOptions) lambdas() map[string]lambda.Func {
	functions := map[string]lambda.Func{}
	for name, f := range o.Lambdas {
		functions[name] = f
	}
	return functions
}

// checkLambdas refuses a function for a layer that m lacks, since the stored code would silently run in its place.
func (o LoadOptions) checkLambdas(m *Model) error {
	if len(o.Lambdas) == 0 {
		return nil
	}
	var names []string
	eachLambda(m, "", func(l *lambda.Lambda, _ string) { names = append(names, l.Name) })
	for _, name := range slices.Sorted(maps.Keys(o.Lambdas)) {
		if !slices.Contains(names, name) {
			return tf.Errorf(tf.InvalidArgument, "LoadOptions.Lambdas has a function for %.100q, and the model's Lambda layers are %.100q", name, names[:min(len(names), 20)])
		}
	}
	return nil
}
