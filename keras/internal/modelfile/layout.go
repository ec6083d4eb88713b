package modelfile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A layout says where a model's variables lie in its files. That follows from
// the order in which Python will list the layers.
type layout struct {
	root   layers.Layer
	graphs map[layers.Layer]*graph.Graph // as files have them
	// expands puts their parts in the place of composite layers.
	expands bool
	// gapless gives no number to a shared layer where it is met again.
	gapless bool
}

type sublayer = anatomy.Sublayer[layers.Layer]

func newLayout(m layers.Layer, expands bool) *layout {
	return &layout{root: m, expands: expands, graphs: map[layers.Layer]*graph.Graph{}}
}

func (l *layout) graphOf(m layers.Layer) *graph.Graph {
	if l.graphs[m] == nil {
		l.graphs[m] = graph.Of(m).InFile(l.expands)
	}
	return l.graphs[m]
}

// className calls a Sequential a Functional where the file has operations among its layers.
func (l *layout) className(layer layers.Layer) string {
	if graph.Of(layer) != nil && !l.graphOf(layer).Sequential {
		return "Functional"
	}
	return graph.ClassName(layer)
}

func partsOf(layer layers.Layer) anatomy.Parts[layers.Layer] {
	return anatomy.Of(layers.BaseOf(layer)).Parts()
}

func isOperation(layer layers.Layer) bool {
	_, is := layer.(*operations.Operation)
	return is
}

func (l *layout) sublayers(layer layers.Layer) (subs []sublayer) {
	if graph.Of(layer) == nil {
		return slices.Clone(partsOf(layer).Sublayers)
	}
	for _, layer := range l.graphOf(layer).Layers {
		if !isOperation(layer) {
			subs = append(subs, sublayer{Attribute: "layers", Listed: true, Layer: layer})
		}
	}
	return subs
}

// places lists the layers' variables, and the layers that have assets by path. A shared layer lies where it is first met.
func (l *layout) places() (places []Place, keepers map[string]layers.AssetKeeper) {
	keepers = map[string]layers.AssetKeeper{}
	seen := map[layers.Layer]bool{}
	var visit func(layer layers.Layer, at, name string)
	visit = func(layer layers.Layer, at, name string) {
		if seen[layer] {
			return
		}
		seen[layer] = true
		parts := partsOf(layer)
		place := Place{Path: at, Name: name, Variables: parts.Weights, Adapter: parts.Adapter}
		if a := parts.Adapter; a != nil {
			place.Variables = slices.DeleteFunc(slices.Clone(parts.Weights), func(v *tf.Variable) bool { return v == a.A || v == a.B })
		}
		places = append(places, place)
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
			if l.gapless && seen[sub.Layer] {
				continue
			}
			below, subName := path.Join(at, sub.Attribute), cmp.Or(layers.BaseOf(sub.Layer).Name, name)
			if sub.Listed {
				if lists[sub.Attribute] == nil {
					lists[sub.Attribute] = new(naming.Set)
				}
				below = path.Join(below, lists[sub.Attribute].Take(naming.SnakeCase(l.className(sub.Layer))))
			}
			if g := graph.Of(layer); g != nil {
				subName = g.LayerName(sub.Layer)
			}
			visit(sub.Layer, below, subName)
		}
	}
	visit(l.root, "", layers.BaseOf(l.root).Name)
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
		for _, v := range partsOf(layer).Weights {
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

func (l *layout) legacyPlaces() (places []Place) {
	for _, sub := range l.sublayers(l.root) {
		trainable, rest := l.variables(sub.Layer, layers.BaseOf(sub.Layer).TrainableVariables())
		if all := append(trainable, rest...); len(all) > 0 {
			places = append(places, Place{Name: graph.Of(l.root).LayerName(sub.Layer), Variables: all})
		}
	}
	return places
}

func (l *layout) optimizerPlaces(c *Compiled) []Place {
	if c == nil || c.Optimizer == nil {
		return nil
	}
	weights, _ := l.variables(l.root, c.Trainable)
	place := func(at string, optimizer optimizers.Optimizer) Place {
		return Place{Path: at, Name: at, Variables: InWeightOrder(optimizers.Variables(optimizer), c.Trainable, weights)}
	}
	places := []Place{place(OptimizerPath, c.Optimizer)}
	if scaling, ok := c.Optimizer.(*optimizers.LossScaleOptimizer); ok {
		places = append(places, place(InnerOptimizerPath, scaling.Inner))
	}
	return places
}
