package layers

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/tf"
)

// parts are what a layer's own Build made, without the parts of its sublayers.
type parts struct {
	Inputs    []tf.Spec // that it was built for
	Weights   []weight  // the trainable ones first, as in Keras's files
	Sublayers []sublayer
	States    []*tf.Variable
	Randoms   []*tf.Random
}

// A weight is a variable of a layer, with the settings that it was made with.
type weight struct {
	Variable *tf.Variable
	WeightOptions

	borrowed bool
}

type sublayer = anatomy.Sublayer[Layer]

// walk lists the built layers in and under the roots, each once, in the order
// of Keras's weights. A shared layer is frozen if any way to it is.
func walk(roots ...*Base) (order []*built, frozen map[*built]bool) {
	frozen = map[*built]bool{}
	var visit func(b *Base, inherited bool)
	visit = func(b *Base, inherited bool) {
		m := b.built()
		if m == nil {
			return
		}
		is := inherited || b.Frozen
		was, seen := frozen[m]
		if seen && (was || !is) {
			return
		}
		if !seen {
			order = append(order, m)
		}
		frozen[m] = is
		for _, sub := range m.Sublayers {
			visit(sub.Layer.base(), is)
		}
	}
	for _, root := range roots {
		visit(root, false)
	}
	return order, frozen
}

// contains reports whether other is this layer or one under it.
func (b *Base) contains(other Layer) bool {
	target := other.base().state()
	order, _ := walk(b)
	return b.state() == target || slices.ContainsFunc(order, func(m *built) bool { return m.children[target] })
}

// Close frees the layer's variables and closes its sublayers. A layer that is
// part of an open layer or model stays open, and closes with the last of them.
func (b *Base) Close() error {
	m := b.built()
	if m == nil || b.state().holders.Load() > 0 || m.closed.Swap(true) {
		return nil
	}
	m.closeVariables()
	released := map[*state]bool{}
	var err error
	for _, sub := range m.Sublayers {
		child := sub.Layer.base().state()
		if !released[child] && child.holders.Add(-1) == 0 {
			err = errors.Join(err, sub.Layer.Close())
		}
		released[child] = true
	}
	return err
}

func (m *built) closeVariables() {
	for _, w := range m.Weights {
		if !w.borrowed {
			_ = w.Variable.Close()
		}
	}
	for _, v := range m.stateVariables() {
		_ = v.Close()
	}
	for _, table := range m.tables {
		_ = table.Close()
	}
}

func (m *built) stateVariables() []*tf.Variable {
	variables := slices.Clone(m.States)
	for _, random := range m.Randoms {
		variables = append(variables, random.State())
	}
	return variables
}
