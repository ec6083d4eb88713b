package keras

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Model is a graph of layers that can be trained, run and exported. Make one
// with [Sequential], [Functional] or [Wrap]. It is itself a layer, and has the
// settings and methods of layers.Base, among them Initialize, which makes a run
// repeatable from one seed, and ResetState.
type Model struct {
	layers.Base

	graph     *graph.Graph
	shuffling *tf.Random // never advanced; a variable, so that seeding and backups include it

	// inUse is read-locked by steps and saves, and locked by Compile, MoveTo and Close.
	// The weights have locks of their own, since other models may share them.
	inUse sync.RWMutex

	training, evaluating *callMutex

	compiled   atomic.Pointer[compiled]
	prediction tracecache.Cache
	inference  exec.Inference         // changes only while nothing is in use
	device     atomic.Pointer[string] // nil until MoveTo
	logger     *slog.Logger           // that of LoadWith, if any

	attachments atomic.Pointer[attachments.Files]
}

// Sequential returns the model that passes an input through the layers in turn.
func Sequential(input *tf.Tensor, list ...layers.Layer) (*Model, error) {
	if len(list) == 0 {
		return nil, invalid("a sequential model needs at least one layer")
	}
	if _, err := graph.New([]*tf.Tensor{input}, []*tf.Tensor{input}); err != nil {
		return nil, err
	}
	x := input
	for _, layer := range list {
		x = layers.Apply(layer, x)
	}
	g, err := graph.New([]*tf.Tensor{input}, []*tf.Tensor{x})
	if err != nil {
		return nil, err
	}
	g.Sequential = true
	return newModel(g)
}

// Functional returns the model that computes the outputs from the inputs. Each
// is one tensor or a list, and symbolic: it comes from [Input], through layers and plain ops.
func Functional[In, Out *tf.Tensor | []*tf.Tensor](inputs In, outputs Out) (*Model, error) {
	g, err := graph.New(asList(inputs), asList(outputs))
	if err != nil {
		return nil, err
	}
	return newModel(g)
}

func asList[T *tf.Tensor | []*tf.Tensor](tensors T) []*tf.Tensor {
	if one, ok := any(tensors).(*tf.Tensor); ok {
		return []*tf.Tensor{one}
	}
	return any(tensors).([]*tf.Tensor)
}

// Wrap returns the model that applies one layer, such as your own, to inputs from [Input].
func Wrap(layer layers.Layer, inputs ...*tf.Tensor) (*Model, error) {
	outputs, err := layers.ApplyWith(layer, nil, inputs...)
	if err != nil {
		return nil, err
	}
	return Functional(inputs, outputs)
}

func newModel(g *graph.Graph) (*Model, error) {
	m := &Model{graph: g, training: newCallMutex("Fit"), evaluating: newCallMutex("Evaluate")}
	m.attachments.Store(&attachments.Files{})
	anatomy.Of(&m.Base).Model = &anatomy.Model[layers.Layer]{
		Layer: m, Graph: g, Encode: func() (any, error) { return modelfile.EncodeModel(m) }, ForgetTraces: m.forgetTraces,
	}
	if err := layers.Build(m, m.graph.InputSpecs...); err != nil {
		return nil, err
	}
	m.settleCropping()
	return m, nil
}

// Build implements layers.Layer. A model is built when it is made.
func (m *Model) Build(b *layers.Builder) error {
	if err := m.unmade(); err != nil {
		return err
	}
	b.KeepDTypes()
	b.Sublayers("layers", m.graph.Layers...)
	m.shuffling = b.Random(nil)
	return nil
}

// Call implements layers.Layer. To call a model, use layers.Apply, or
// layers.NewCall for training mode and tapes.
func (m *Model) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	return m.graph.Run(c, inputs)
}

// Inputs returns the model's symbolic inputs, from which to make another model.
func (m *Model) Inputs() []*tf.Tensor {
	if m.unmade() != nil {
		return nil
	}
	return slices.Clone(m.graph.Inputs)
}

// Outputs returns the model's symbolic outputs.
func (m *Model) Outputs() []*tf.Tensor {
	if m.unmade() != nil {
		return nil
	}
	return slices.Clone(m.graph.Outputs)
}

// Specs describes the model's inputs and outputs, under the keys that Export gives them.
func (m *Model) Specs() (inputs, outputs []tf.Spec) {
	if m.unmade() != nil {
		return nil, nil
	}
	clone := func(spec tf.Spec) tf.Spec {
		spec.Shape = slices.Clone(spec.Shape)
		return spec
	}
	return xslices.Map(m.graph.InputSpecs, clone), xslices.Map(m.graph.OutputSpecs, clone)
}

// Layers returns the model's layers in Keras's order. A nested model is one layer.
func (m *Model) Layers() []layers.Layer {
	if m.unmade() != nil {
		return nil
	}
	return slices.Clone(m.graph.Layers)
}

// Layer returns the layer that has a name in this model, as Summary shows it.
func (m *Model) Layer(name string) (layers.Layer, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	names := xslices.Map(m.graph.Layers, func(layer layers.Layer) string { return m.graph.LayerName(layer) })
	if i := slices.Index(names, name); i >= 0 {
		return m.graph.Layers[i], nil
	}
	return nil, tf.Errorf(tf.NotFound, "the model has no layer %q; its layers are %q", name, names)
}

// LayerOutput returns the first symbolic output of a named layer where the model first uses it.
func (m *Model) LayerOutput(name string) *tf.Tensor {
	layer, err := m.Layer(name)
	if err != nil {
		return tf.Failed(err)
	}
	first := slices.IndexFunc(m.graph.Nodes, func(n *engine.Node) bool { return graph.LayerOf(n) == layer })
	return (*tf.Tensor)(m.graph.Nodes[first].Outputs[0])
}

// Close waits for the steps that are running, and frees the model's traces, its
// metrics and its optimizer's state. It also closes its layers and nested models,
// except those that are part of another open model.
func (m *Model) Close() error {
	if m == nil {
		return m.unmade()
	}
	if err := m.waitForSteps("Close"); err != nil {
		return err
	}
	defer m.inUse.Unlock()
	defer libtf.ReleaseMemory()
	m.prediction.Close()
	if c := m.compiled.Swap(nil); c != nil {
		c.close()
		closeVariables(c.optimizerVariables())
	}
	return m.Base.Close()
}

func (m *Model) forgetTraces(caller string) error {
	if err := m.waitForSteps(caller); err != nil {
		return err
	}
	defer m.inUse.Unlock()
	m.prediction.Close()
	if c := m.compiled.Swap(nil); c != nil {
		c.close()
	}
	return nil
}

func (m *Model) callerIsInStep() bool {
	return m.training.callerIsInStep() || m.evaluating.callerIsInStep()
}

// use read-locks inUse. It reports false if it need not, since the caller's own step has.
func (m *Model) use() bool {
	if m.inUse.TryRLock() {
		return true
	}
	if m.callerIsInStep() {
		return false
	}
	m.inUse.RLock()
	return true
}

// waitForSteps locks inUse, unless a step of the model is what calls the method.
func (m *Model) waitForSteps(method string) error {
	if m.callerIsInStep() {
		return tf.Errorf(tf.FailedPrecondition, "%s waits for the model's step to end, so that step cannot call it", method)
	}
	m.inUse.Lock()
	return nil
}

// invalid is the error for a bad setting or input.
func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

func closeVariables(variables []*tf.Variable) {
	for _, v := range variables {
		_ = v.Close()
	}
}
