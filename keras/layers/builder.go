package layers

import (
	"cmp"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Builder tells a layer's Build about its inputs, and makes its parts. It
// keeps its first error, which then fails the build, so its methods return none.
type Builder struct {
	made   *built
	policy Policy
	dtype  tf.DType
	args   Args
	err    error
}

// built is the outcome of a layer's Build.
type built struct {
	parts
	owner, effective Layer
	children         map[*state]bool
	seeds            []*int64 // of Randoms, where the layer fixes them
	inputChecks      []inputCheck
	tables           []io.Closer
	activity         regularizers.Regularizer
	adapter          *anatomy.Adapter // nil without LoRA
	keepsMask        bool
	keepsDTypes      bool
	closed           atomic.Bool
}

// Build builds a layer for inputs of the given dtypes and shapes, so that its
// weights exist before its first use. For a built layer it does nothing.
func Build(layer Layer, inputs ...tf.Spec) error {
	_, err := build(layer, "", inputs, nil)
	return err
}

func build(layer Layer, inherited Policy, inputs []tf.Spec, args Args) (*built, error) {
	if isNil(layer) {
		return nil, invalid("the layer is nil")
	}
	base := layer.base()
	shared := base.state()
	shared.building.Lock()
	defer shared.building.Unlock()
	if made := shared.built.Load(); made != nil {
		if made.owner.base() != base && made.effective != layer {
			return nil, blame(layer, invalid("it is a copy of a layer that was already built: share the pointer, or make a new layer"))
		}
		return made, nil
	}
	b := &Builder{policy: cmp.Or(base.Policy, inherited), args: args, made: &built{
		parts: parts{Inputs: slices.Clone(inputs)}, owner: layer, children: map[*state]bool{}, activity: base.ActivityRegularizer,
	}}
	if b.dtype, _, b.err = b.policy.dtypes(); b.err == nil {
		b.fail(fillDefaults(layer))
	}
	if b.err == nil {
		b.fail(layer.Build(b))
	}
	if b.err != nil {
		b.made.closeVariables()
		return nil, blame(layer, b.err)
	}
	// Keras lists a layer's trainable weights before its others.
	var trainable, others []weight
	for _, w := range b.made.Weights {
		if w.Frozen {
			others = append(others, w)
		} else {
			trainable = append(trainable, w)
		}
	}
	b.made.Weights = append(trainable, others...)
	for child := range b.made.children {
		child.holders.Add(1)
	}
	b.made.publishParts()
	if foreign := anatomy.Of(base).Foreign; foreign != nil {
		b.made.tables = append(b.made.tables, foreign.Closer)
	}
	b.made.effective = freezeSettings(layer)
	shared.built.Store(b.made)
	return b.made, nil
}

func (m *built) publishParts() {
	anatomy.Of(m.owner.base()).SetParts(anatomy.Parts[Layer]{Weights: variablesOf(m.Weights), Sublayers: m.Sublayers, Adapter: m.adapter})
}

func (b *Builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// Err returns the builder's first error.
func (b *Builder) Err() error { return b.err }

// DType returns the dtype that weights get.
func (b *Builder) DType() tf.DType { return b.dtype }

// WeightOptions are the settings of one weight.
type WeightOptions struct {
	_ compat.Growable

	Initializer initializers.Initializer // default: GlorotUniform, and zeros for a dtype that is no float
	Regularizer regularizers.Regularizer
	Constraint  constraints.Constraint // applied after each update
	Frozen      bool                   // saved with the model, but not changed by the optimizer
	Adapted     bool                   // set from data before training, so Initialize leaves it
	DType       tf.DType               // default: that of the policy
}

// Weight adds a weight. Read it in Call with [Call.Read].
func (b *Builder) Weight(name string, shape tf.Shape, options WeightOptions) *tf.Variable {
	options.DType = cmp.Or(options.DType, b.dtype)
	if !options.DType.IsFloat() {
		options.Frozen = true
		options.Initializer = initializerOr(options.Initializer, initializers.Zeros{})
	}
	options.Initializer = initializerOr(options.Initializer, initializers.GlorotUniform{})
	v := b.variable(name, shape, options)
	if v != nil {
		notes.SetConstraint(v, options.Constraint)
		b.made.Weights = append(b.made.Weights, weight{Variable: v, WeightOptions: options})
	}
	return v
}

// Borrow adds a variable that belongs to something else as a weight. The layer
// neither initializes nor closes it.
func (b *Builder) Borrow(v *tf.Variable) {
	if v == nil {
		b.fail(invalid("Borrow got a nil variable"))
		return
	}
	options := WeightOptions{Frozen: !v.Trainable(), DType: v.DType()}
	b.made.Weights = append(b.made.Weights, weight{Variable: v, WeightOptions: options, borrowed: true})
}

// State adds a variable that starts at zero and carries over from one batch to
// the next, until [Base.ResetState]. It is not among the weights.
func (b *Builder) State(name string, shape tf.Shape) *tf.Variable {
	v := b.variable(name, shape, WeightOptions{Initializer: initializers.Zeros{}, Frozen: true, DType: b.dtype})
	if v != nil {
		b.made.States = append(b.made.States, v)
	}
	return v
}

func (b *Builder) variable(name string, shape tf.Shape, options WeightOptions) *tf.Variable {
	if b.err == nil && (shape == nil || slices.ContainsFunc(shape, func(d int) bool { return d < 0 })) {
		b.fail(invalid("%s needs a known shape, got %v", name, shape))
	}
	if b.chargeBudget(name, shape); b.err != nil {
		return nil
	}
	var initial *tf.Tensor
	if given := anatomy.Of(b.made.owner.base()).Initial; given != nil {
		initial = given(tf.Spec{Name: name, DType: options.DType, Shape: shape})
	}
	ours := initial != nil || isBuiltIn(options.Initializer)
	if initial == nil {
		initial = options.Initializer.Initialize(rand.Int64(), shape, options.DType)
	}
	if ours {
		defer initial.Close()
	}
	if initial.Err() == nil && (initial.DType() != options.DType || !initial.Shape().Equal(shape)) {
		b.fail(invalid("the initializer of %s gave %v %v, want %v %v", name, initial.DType(), initial.Shape(), options.DType, shape))
		return nil
	}
	v, err := tf.NewVariable(initial, tf.VariableOptions{Name: name, Frozen: options.Frozen})
	b.fail(err)
	return v
}

// isBuiltIn reports whether an initializer is ours. One of the user's may return a tensor that it keeps.
func isBuiltIn(initializer initializers.Initializer) bool {
	return reflect.Indirect(reflect.ValueOf(initializer)).Type().PkgPath() == reflect.TypeFor[initializers.Zeros]().PkgPath()
}

func initializerOr(setting, fallback initializers.Initializer) initializers.Initializer {
	if setting == nil {
		return fallback
	}
	return setting
}

// Random adds a stream of random numbers. With a nil seed it follows [Base.Reseed].
func (b *Builder) Random(seed *int64) *tf.Random {
	start := valueOr(seed, rand.Int64())
	random, err := tf.NewRandom(start)
	if err != nil {
		b.fail(err)
		return nil
	}
	if seed != nil {
		seed = &start
	}
	b.made.Randoms, b.made.seeds = append(b.made.Randoms, random), append(b.made.seeds, seed)
	return random
}

// Sublayer makes a layer part of this one, so that its weights are trained and
// saved. The name is that of the attribute which holds it in Python, since files
// place weights by it. The sublayer is built now if inputs are given, and else
// at its first use.
func (b *Builder) Sublayer(name string, layer Layer, inputs ...tf.Spec) {
	b.adopt(sublayer{Attribute: name, Layer: layer})
	if b.err == nil && len(inputs) > 0 {
		_, err := build(layer, b.policy, inputs, nil)
		b.fail(err)
	}
}

// Sublayers is like Sublayer for an attribute that holds a list of layers.
func (b *Builder) Sublayers(name string, list ...Layer) {
	for _, layer := range list {
		b.adopt(sublayer{Attribute: name, Listed: true, Layer: layer})
	}
}

func (b *Builder) adopt(sub sublayer) {
	switch {
	case isNil(sub.Layer):
		b.fail(invalid("its sublayer %s is nil", sub.Attribute))
	case sub.Layer.base().contains(b.made.owner):
		b.fail(invalid("its sublayer %s contains the layer itself", sub.Attribute))
	default:
		b.made.Sublayers = append(b.made.Sublayers, sub)
		b.made.children[sub.Layer.base().state()] = true
		if budget := anatomy.Of(b.made.owner.base()).Budget; budget != nil {
			anatomy.Of(sub.Layer.base()).Budget = budget
		}
	}
}

// KeepMask makes the first output carry the mask of the first input. For any
// other rule, implement [Masker].
func (b *Builder) KeepMask() { b.made.keepsMask = true }

// KeepDTypes lets inputs reach Call as they are. Otherwise floats are cast to [Call.DType].
func (b *Builder) KeepDTypes() { b.made.keepsDTypes = true }
