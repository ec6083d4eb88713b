// Package savedobjects shows package keras the tree of Python objects in a loaded
// SavedModel, which package saving does not export.
package savedobjects

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Holder is embedded in saving.Model, where it exports nothing.
type Holder struct{ graph *Graph }

func (h *Holder) slot() **Graph { return &h.graph }

type holder interface{ slot() **Graph }

// Of returns the objects of a *saving.Model, or nil if it runs in a session.
func Of(model holder) *Graph { return *model.slot() }

// Set ends a load.
func Set(model holder, graph *Graph) { *model.slot() = graph }

// An ID is the position of an object among the nodes.
type ID int32

// Root is the object that was saved, and None stands for one that is not there.
const (
	Root ID = 0
	None ID = -1
)

// A Graph is the objects of a TensorFlow 2 model. Every reference to a child is valid.
type Graph struct {
	Nodes []*tfpb.SavedObject

	// Variable returns the live variable of an object, which the model owns.
	Variable func(ID) (*tf.Variable, error)
	// Resource returns the handle of a table or the like, which the model owns.
	Resource func(ID) (*tf.Tensor, error)
	// Traces lists those of a tf.function or a signature, and none for another object.
	Traces func(ID) []Trace
}

// Node returns nil for an ID that the graph lacks.
func (g *Graph) Node(id ID) *tfpb.SavedObject {
	if id < 0 || int(id) >= len(g.Nodes) {
		return nil
	}
	return g.Nodes[id]
}

// Child follows the names of attributes.
func (g *Graph) Child(id ID, path ...string) ID {
	for _, name := range path {
		children := g.Node(id).GetChildren()
		id = None
		for _, child := range children {
			if child.LocalName == name {
				id = ID(child.NodeId)
			}
		}
	}
	return id
}

// Items lists the children of an object, which are in order for a list.
func (g *Graph) Items(id ID) (items []ID) {
	for _, child := range g.Node(id).GetChildren() {
		items = append(items, ID(child.NodeId))
	}
	return items
}

// FreezeUnlisted marks the variables of an object that it does not list as trainable. Keras 2 freezes a layer in those lists alone.
func (g *Graph) FreezeUnlisted(id ID) error {
	trainable := map[ID]bool{}
	for _, item := range g.Items(g.Child(id, "trainable_variables")) {
		trainable[item] = true
	}
	for _, item := range g.Items(g.Child(id, "variables")) {
		if trainable[item] || g.Node(item).GetVariable() == nil {
			continue
		}
		v, err := g.Variable(item)
		if err != nil {
			return err
		}
		(*engine.Variable)(v).SetTrainable(false)
	}
	return nil
}

// A Trace is a function for one set of arguments.
//
// A Python value is a tree of []any and map[string]any. Its leaves are nil, bool, int64, float64,
// string, [Opaque], and a tf.Spec for each tensor. The function takes and returns the tensors in
// the order of the trees, with the keys of a map sorted.
type Trace struct {
	Arguments []Argument
	Result    any
	// Captures are the variables and other objects that the function uses.
	Captures []ID
	// Call runs the function like one of a signature.
	Call func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error)
}

// An Argument is the value that a parameter had when a function was traced.
type Argument struct {
	Name           string // empty for one of *args
	Value, Default any
}

// Opaque is a value that only Python can pass, such as a ragged tensor.
type Opaque struct{}
