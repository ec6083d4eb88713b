package layers

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/tf"
)

// LoRAOptions configures [EnableLoRA].
type LoRAOptions struct {
	Rank  int
	Alpha float64 // the update is scaled by Alpha/Rank; default: Rank
	// Targets picks the layers whose name, or attribute in the layer that holds them, has
	// one of these in it, such as "query" and "value". By default, all that can take LoRA get it.
	Targets      []string
	AInitializer initializers.Initializer // default: HeUniform
	BInitializer initializers.Initializer // default: zeros, so that the outputs do not change yet
	Seed         *int64                   // makes the first values repeatable
}

// EnableLoRA adds low-rank adaptation to a built [Dense], [EinsumDense] or [Embedding], or to those
// in a layer or model. Each one's kernel is frozen, and it learns two thin matrices instead,
// whose product is added to the kernel. Other weights, biases too, stay as trainable as they were.
//
// Call it while nothing else uses the layer. A model that is or holds the layer needs Compile afterwards.
func EnableLoRA(layer Layer, options LoRAOptions) error {
	switch {
	case isNil(layer):
		return invalid("the layer is nil")
	case layer.base().built() == nil || layer.base().built().closed.Load():
		return blame(layer, invalid("EnableLoRA needs a layer that is built and open: before that, set its LoRARank"))
	case options.Rank < 1:
		return invalid("want a LoRA Rank of at least 1, got %d", options.Rank)
	}
	targets, err := loraTargets(layer, options.Targets)
	if err != nil {
		return err
	}
	// All weights are made first, so that a failure changes nothing.
	seeds := rand.New(rand.NewPCG(uint64(valueOr(options.Seed, rand.Int64())), 3))
	builders, adapters := make([]*Builder, len(targets)), make([]*anatomy.Adapter, len(targets))
	for i, m := range targets {
		b := &Builder{made: &built{owner: m.owner}}
		builders[i], adapters[i] = b, b.adapter(m.Weights[0], options, seeds)
		if b.err != nil {
			err = cmp.Or(err, blame(m.owner, b.err))
		}
	}
	order, _ := walk(layer.base())
	for _, m := range order {
		if model := anatomy.Of(m.owner.base()).Model; model != nil && err == nil {
			err = model.ForgetTraces("EnableLoRA")
		}
	}
	if err != nil {
		for _, b := range builders {
			b.made.closeVariables()
		}
		return err
	}
	for i, m := range targets {
		m.Weights, m.adapter = slices.Concat(m.Weights, builders[i].made.Weights), adapters[i]
		m.adapter.Kernel.SetTrainable(false)
		for _, l := range []Layer{m.owner, m.effective} {
			rank, alpha := l.(adaptable).loraSettings()
			*rank, *alpha = options.Rank, cmp.Or(options.Alpha, float64(options.Rank))
		}
		m.publishParts()
	}
	return nil
}

// adaptable is a layer that can take LoRA, on its first weight.
type adaptable interface {
	loraSettings() (rank *int, alpha *float64)
}

func loraTargets(root Layer, names []string) (targets []*built, err error) {
	order, _ := walk(root.base())
	labels := map[*built][]string{}
	for _, m := range order {
		labels[m] = append(labels[m], m.owner.base().Name)
		for _, sub := range m.Sublayers {
			if child := sub.Layer.base().built(); !sub.Listed {
				labels[child] = append(labels[child], sub.Attribute)
			}
		}
	}
	unused := slices.Clone(names)
	for _, m := range order {
		matches := func(name string) bool {
			return slices.ContainsFunc(labels[m], func(label string) bool { return strings.Contains(label, name) })
		}
		if _, can := m.owner.(adaptable); !can || len(names) > 0 && !slices.ContainsFunc(names, matches) {
			continue
		}
		if m.adapter != nil {
			return nil, blame(m.owner, invalid("it has LoRA already"))
		}
		targets, unused = append(targets, m), slices.DeleteFunc(unused, matches)
	}
	switch {
	case len(unused) > 0:
		return nil, blame(root, invalid("it has no Dense, EinsumDense or Embedding with %q in its name", unused[0]))
	case len(targets) == 0:
		return nil, blame(root, invalid("it neither is nor holds a Dense, EinsumDense or Embedding, which alone take LoRA"))
	}
	return targets, nil
}

// lora ends the Build of an adaptable layer, and adds LoRA if its settings ask for that.
func (b *Builder) lora(l adaptable) {
	rank, alpha := l.loraSettings()
	if *rank == 0 || b.err != nil {
		return
	}
	*alpha = cmp.Or(*alpha, float64(*rank))
	if b.made.adapter = b.adapter(b.made.Weights[0], LoRAOptions{Rank: *rank, Alpha: *alpha}, nil); b.err == nil {
		b.made.adapter.Kernel.SetTrainable(false)
	}
}

// adapter adds the two matrices for a kernel. As in Keras, they are float32 under any policy.
func (b *Builder) adapter(kernel weight, options LoRAOptions, seeds *rand.Rand) *anatomy.Adapter {
	name, shape := kernel.Variable.Name(), kernel.Variable.Shape()
	switch {
	case kernel.Constraint != nil:
		b.fail(invalid("LoRA cannot keep the constraint on its %s", name))
	case len(shape) < 2:
		b.fail(invalid("LoRA needs a %s of two axes or more, got %v", name, shape))
	case math.IsNaN(options.Alpha) || math.IsInf(options.Alpha, 0):
		b.fail(invalid("want a finite LoRA alpha, got %v", options.Alpha))
	}
	if b.err != nil {
		return nil
	}
	factor := func(suffix string, shape tf.Shape, initializer initializers.Initializer) *tf.Variable {
		settings := WeightOptions{Initializer: initializer, Regularizer: kernel.Regularizer, DType: tf.Float32}
		v := b.Weight("lora_"+name+suffix, shape, settings)
		if seeds != nil && v != nil {
			b.fail(weight{Variable: v, WeightOptions: settings}.initialize(seeds.Int64()))
		}
		return v
	}
	last := len(shape) - 1
	return &anatomy.Adapter{
		Kernel: kernel.Variable,
		A:      factor("_a", slices.Concat(shape[:last], tf.Shape{options.Rank}), initializerOr(options.AInitializer, initializers.HeUniform{})),
		B:      factor("_b", tf.Shape{options.Rank, shape[last]}, initializerOr(options.BInitializer, initializers.Zeros{})),
		Scale:  cmp.Or(options.Alpha/float64(options.Rank), 1),
	}
}

// adapterOf returns the LoRA of one of the running layer's weights, or nil.
func (c *Call) adapterOf(kernel *tf.Variable) *anatomy.Adapter {
	if m := c.frame.layer; m != nil && m.adapter != nil && m.adapter.Kernel == kernel {
		return m.adapter
	}
	return nil
}

// readMerged is Read for a kernel that may have LoRA.
func (c *Call) readMerged(kernel *tf.Variable) *tf.Tensor {
	if a := c.adapterOf(kernel); a != nil {
		return c.cast(a.Merge(kernel.Read(c.scope), a.A.Read(c.scope), a.B.Read(c.scope)))
	}
	return c.Read(kernel)
}

// timesKernel multiplies rows by a kernel that may have LoRA, and whose first axes hold that many features.
func (c *Call) timesKernel(rows *tf.Tensor, kernel *tf.Variable, features int) *tf.Tensor {
	matrix := func(t *tf.Tensor) *tf.Tensor {
		if t.Rank() == 2 && t.Shape()[0] == features {
			return t
		}
		return t.Reshape(features, -1)
	}
	a := c.adapterOf(kernel)
	// A prediction merges the kernel once. Training goes through the thin matrices, which spares it the kernel's gradient.
	if a == nil || !c.training || kernel.Shape().Size() == 0 || features == kernel.Shape().Size() {
		return rows.MatMul(matrix(c.readMerged(kernel)))
	}
	thin := rows.MatMul(matrix(c.Read(a.A))).Reshape(-1, a.B.Shape()[0])
	update := thin.MatMul(c.Read(a.B).Mul(a.Scale)).Reshape(-1, kernel.Shape().Size()/features)
	return rows.MatMul(matrix(c.Read(kernel))).Add(update)
}

// MergedWeights returns the values of a layer's Variables as Keras's files hold them: each LoRA
// update is added to its kernel, and has no entries of its own. All are from between the same two steps.
func MergedWeights(layer Layer) (map[*tf.Variable]*tf.Tensor, error) {
	if isNil(layer) {
		return nil, invalid("the layer is nil")
	}
	variables, values := layer.base().Variables(), map[*tf.Variable]*tf.Tensor{}
	for i, value := range stepwise.Read(variables) {
		values[variables[i]] = value
	}
	order, _ := walk(layer.base())
	for _, m := range order {
		m.adapter.MergeIn(values)
	}
	for _, value := range values {
		if err := value.Err(); err != nil {
			return nil, err
		}
	}
	return values, nil
}
