package keras

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A layout says where a model's variables lie in its files. That follows from
// the order in which Python will list the layers.
type layout struct {
	root   *Model
	graphs map[*Model]*graph // as files have them
}

type sublayer = anatomy.Sublayer[layers.Layer]

func newLayout(m *Model) *layout { return &layout{m, map[*Model]*graph{}} }

func (l *layout) graphOf(m *Model) *graph {
	if l.graphs[m] == nil {
		l.graphs[m] = m.graph.inFile(m.sequential)
	}
	return l.graphs[m]
}

func isOperation(layer layers.Layer) bool {
	_, is := layer.(*operations.Operation)
	return is
}

func (l *layout) sublayers(layer layers.Layer) (subs []sublayer) {
	m, ok := layer.(*Model)
	if !ok {
		return anatomy.Of(layer).Sublayers
	}
	for _, layer := range l.graphOf(m).layers {
		if !isOperation(layer) {
			subs = append(subs, sublayer{Attribute: "layers", Listed: true, Layer: layer})
		}
	}
	return subs
}

// places lists the layers' variables, and the layers that have assets by path. A shared layer lies where it is first met.
func (l *layout) places() (places []modelfile.Place, keepers map[string]layers.AssetKeeper) {
	keepers = map[string]layers.AssetKeeper{}
	seen := map[layers.Layer]bool{}
	var visit func(layer layers.Layer, at, name string)
	visit = func(layer layers.Layer, at, name string) {
		if seen[layer] {
			return
		}
		seen[layer] = true
		places = append(places, modelfile.Place{Path: at, Name: name, Variables: anatomy.Of(layer).Weights})
		if keeper, ok := layer.(layers.AssetKeeper); ok {
			keepers[at] = keeper
		}
		subs, lists := l.sublayers(layer), map[string]*naming.Set{}
		privateLast := func(sub sublayer) string {
			if strings.HasPrefix(sub.Attribute, "_") {
				return "~" + sub.Attribute
			}
			return sub.Attribute
		}
		slices.SortStableFunc(subs, func(a, b sublayer) int { return cmp.Compare(privateLast(a), privateLast(b)) })
		for _, sub := range subs {
			below, subName := path.Join(at, sub.Attribute), cmp.Or(layers.BaseOf(sub.Layer).Name, name)
			if sub.Listed {
				if lists[sub.Attribute] == nil {
					lists[sub.Attribute] = new(naming.Set)
				}
				below = path.Join(below, lists[sub.Attribute].Take(naming.SnakeCase(className(sub.Layer))))
			}
			if m, ok := layer.(*Model); ok {
				subName = m.graph.names[sub.Layer]
			}
			visit(sub.Layer, below, subName)
		}
	}
	visit(l.root, "", l.root.Name)
	return places, keepers
}

// variables returns those under a layer in the order of Python's weights, divided by whether they are among some others.
func (l *layout) variables(layer layers.Layer, others []*tf.Variable) (among, rest []*tf.Variable) {
	isAmong, seen := map[*tf.Variable]bool{}, map[any]bool{}
	for _, v := range others {
		isAmong[v] = true
	}
	var visit func(layer layers.Layer)
	visit = func(layer layers.Layer) {
		seen[layer] = true
		for _, v := range anatomy.Of(layer).Weights {
			switch {
			case seen[v]:
			case isAmong[v]:
				among = append(among, v)
			default:
				rest = append(rest, v)
			}
			seen[v] = true
		}
		for _, sub := range l.sublayers(layer) {
			if !seen[sub.Layer] {
				visit(sub.Layer)
			}
		}
	}
	visit(layer)
	return among, rest
}

func (l *layout) legacyPlaces() (places []modelfile.Place) {
	for _, sub := range l.sublayers(l.root) {
		trainable, rest := l.variables(sub.Layer, layers.BaseOf(sub.Layer).TrainableVariables())
		if all := append(trainable, rest...); len(all) > 0 {
			places = append(places, modelfile.Place{Name: l.root.graph.names[sub.Layer], Variables: all})
		}
	}
	return places
}

func (l *layout) optimizerPlaces(c *compiled) []modelfile.Place {
	if c == nil || c.options.Optimizer == nil {
		return nil
	}
	weights, _ := l.variables(l.root, c.trainable)
	place := func(at string, optimizer optimizers.Optimizer) modelfile.Place {
		return modelfile.Place{Path: at, Name: at, Variables: modelfile.InWeightOrder(optimizers.Variables(optimizer), c.trainable, weights)}
	}
	places := []modelfile.Place{place(modelfile.OptimizerPath, c.options.Optimizer)}
	if scaling, ok := c.options.Optimizer.(*optimizers.LossScaleOptimizer); ok {
		places = append(places, place(modelfile.InnerOptimizerPath, scaling.Inner))
	}
	return places
}
