package graph

import (
	"strings"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// WeightPaths returns the weights in and under a layer, each once, and a unique path for each.
func WeightPaths(root layers.Layer) (paths []string, variables []*tf.Variable) {
	var taken naming.Set
	seen := map[any]bool{}
	var visit func(layer layers.Layer, prefix string)
	visit = func(layer layers.Layer, prefix string) {
		seen[layer] = true
		parts := anatomy.Of(layers.BaseOf(layer)).Parts()
		for _, v := range parts.Weights {
			if !seen[v] {
				seen[v], paths, variables = true, append(paths, taken.Take(prefix+v.Name())), append(variables, v)
			}
		}
		var siblings naming.Set
		for _, sub := range parts.Sublayers {
			if name := siblings.Take(sublayerName(layer, sub)); !seen[sub.Layer] {
				visit(sub.Layer, prefix+name+"/")
			}
		}
	}
	visit(root, "")
	return paths, variables
}

func sublayerName(parent layers.Layer, sub anatomy.Sublayer[layers.Layer]) string {
	switch g := Of(parent); {
	case g != nil:
		return g.LayerName(sub.Layer)
	case sub.Listed:
		return naming.SnakeCase(ClassName(sub.Layer))
	}
	// Its own name would do, but changes when the layer passes through a file.
	return strings.TrimLeft(sub.Attribute, "_")
}
