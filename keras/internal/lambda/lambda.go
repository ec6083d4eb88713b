// Package lambda makes layers of Keras's Lambda layers. No Python runs: package pycode reads
// the stored code as an expression, whose calls are looked up in package operations.
package lambda

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/pycode"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A Func stands in for the Python function of a layer.
type Func = func(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error)

// A dialect is what the version of Keras that wrote a function says about its meaning.
type dialect struct {
	keras3 bool
	// mayBeV1 says that this Keras ran on TensorFlow 1 too.
	mayBeV1 bool
	// hidesMasks says that even a function that returns its input gives no mask.
	hidesMasks bool
}

func dialectOf(version string, settings config.Dict) dialect {
	if settings["function_type"] == nil {
		return dialect{keras3: true}
	}
	var minor int
	_, _ = fmt.Sscanf(version, "2.%d", &minor) // a version that is not known may be any
	inTensorFlow := strings.HasSuffix(version, "-tf")
	return dialect{mayBeV1: minor < 3 || minor == 3 && !inTensorFlow, hidesMasks: minor < 4 && !inTensorFlow}
}

// A Lambda computes the expression that was read from a file, or the Go function that replaces it.
type Lambda struct {
	layers.Base

	dialect
	given          Func
	function, mask *stored // the second may be nil
	outputShape    any
	nesting        any // of the inputs, around their indices
	random         *tf.Random
}

// New makes the layer for the settings in a file of some version of Keras. It has the given function, unless that is nil.
func New(settings config.Dict, kerasVersion string, given Func) (l *Lambda, err error) {
	l = &Lambda{dialect: dialectOf(kerasVersion, settings), given: given, outputShape: settings["output_shape"]}
	base := config.Dict{"name": settings["name"], "activity_regularizer": settings["activity_regularizer"]}
	if dtype, err := config.DecodeValue[tf.DType](settings["dtype"]); err != nil || dtype.IsFloat() {
		base["dtype"] = settings["dtype"] // any other is that of a model's input
	}
	if err := config.Decode(base, &l.Base); err != nil || given != nil {
		return l, err
	}
	if l.function, err = readFunction(settings["function"]); err == nil {
		err = cmp.Or(l.function.withArguments(config.Object(settings, "arguments")), l.function.checkNames(l.dialect))
	}
	if err == nil && settings["mask"] != nil {
		if l.mask, err = readFunction(settings["mask"]); err != nil {
			err = fmt.Errorf("its function for masks: %w", err)
		}
	}
	if err != nil {
		return nil, l.refuse(err)
	}
	return l, nil
}

func (l *Lambda) refuse(cause error) error {
	return tf.Errorf(tf.Unimplemented, "its Python code cannot be read as an expression: %v; export a SavedModel from Python, or %w", cause,
		advice.New(fmt.Sprintf("give a Go function for it as LoadOptions.Lambdas[%.100q]", l.Name), "load the file in a Go program that gives a function for this Lambda"))
}

// String returns the expression that was read, and the values that it was stored with.
func (l *Lambda) String() string {
	if l.given != nil {
		return ""
	}
	var values []string
	for _, name := range slices.Sorted(maps.Keys(l.function.values)) {
		if value, err := (&evaluation{}).argument(l.function.values[name]); err == nil {
			values = append(values, name+" = "+config.Show(value))
		}
	}
	if len(values) == 0 {
		return l.function.String()
	}
	return l.function.String() + "  # " + strings.Join(values, ", ")
}

// SetNesting says how Python arranged the inputs: in lists and dicts around their indices.
func (l *Lambda) SetNesting(nesting any) error {
	if l.given == nil && l.nesting != nil && !reflect.DeepEqual(l.nesting, nesting) {
		return l.refuse(errors.New("it is used twice, with its inputs arranged in two ways"))
	}
	l.nesting = nesting
	return nil
}

// arranged puts a value for each input where the function gets that input.
func (l *Lambda) arranged(values []any) any {
	if l.nesting == nil && len(values) == 1 {
		return values[0]
	} else if l.nesting == nil {
		return values
	}
	var arrange func(nesting any) any
	arrange = func(nesting any) any {
		switch nesting := nesting.(type) {
		case []any:
			return xslices.Map(nesting, arrange)
		case config.Dict:
			dict := dictionary{}
			for key, item := range nesting {
				dict[key] = arrange(item)
			}
			return dict
		case int:
			if nesting < len(values) {
				return values[nesting]
			}
		}
		return nil
	}
	return arrange(l.nesting)
}

// orNone returns tensors as values, with None for nil.
func orNone(tensors []*tf.Tensor) []any {
	return xslices.Map(tensors, func(t *tf.Tensor) any {
		if t == nil {
			return nil
		}
		return t
	})
}

func isText(value any) bool {
	_, is := value.(string)
	return is
}

// Build implements layers.Layer.
func (l *Lambda) Build(b *layers.Builder) error {
	if l.given == nil && l.function.draws() {
		l.random = b.Random(nil)
	}
	return nil
}

// evaluationIn returns one that computes in a scope.
func (l *Lambda) evaluationIn(s *tf.Scope) *evaluation {
	return &evaluation{dialect: l.dialect, call: func(f *operations.Function, args []any, kwargs config.Dict) (any, error) {
		return f.Call(operations.Context{Scope: s, Random: l.random, MayBeV1: l.mayBeV1}, args, kwargs)
	}}
}

func (l *Lambda) outputs(e *evaluation, inputs, masks []*tf.Tensor) ([]*tf.Tensor, error) {
	result, err := e.evaluate(l.function, []any{l.arranged(orNone(inputs))}, map[string]any{
		"mask": l.arranged(orNone(masks)), "training": unusable("the mode of training, which cannot be saved in an expression"),
	})
	if err != nil {
		return nil, err
	}
	outputs, err := leaves(result, false)
	if err == nil && len(outputs) == 1 && l.outputShape != nil {
		outputs[0] = l.withDeclaredShape(outputs[0], inputs)
	}
	return outputs, err
}

// leaves returns the tensors of a result, which may hold nothing else but, if so said, None.
func leaves(result any, takesNone bool) (tensors []*tf.Tensor, err error) {
	config.MapTree(result, func(value any) (any, bool) {
		t, isTensor := value.(*tf.Tensor)
		if _, isList := value.([]any); isList {
			return nil, false
		}
		if tensors = append(tensors, t); !isTensor && (value != nil || !takesNone) {
			err = fmt.Errorf("it returns %s, where tensors are wanted", describe(value))
		}
		return nil, true
	})
	return tensors, err
}

// Call implements layers.Layer. As in Python, an input that is returned keeps its mask.
func (l *Lambda) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.given != nil {
		return l.given(c, inputs)
	}
	outputs, err := l.outputs(l.evaluationIn(c.Scope()), inputs, xslices.Map(inputs, layers.MaskOf))
	if err != nil {
		return nil, l.refuse(err)
	}
	for i, y := range outputs {
		if l.hidesMasks && layers.MaskOf(y) != nil {
			outputs[i] = layers.WithMask(y, nil)
		}
	}
	return outputs, nil
}

// withDeclaredShape takes the sizes that are not known otherwise from the setting "output_shape", if that can be read and fits.
func (l *Lambda) withDeclaredShape(y *tf.Tensor, inputs []*tf.Tensor) *tf.Tensor {
	if y.Rank() == 0 || y.Rank() > 0 && y.Shape()[1:].Known() || slices.Contains(inputs, y) {
		return y
	}
	var declared any
	sizes, isList := tupleItems(l.outputShape)
	if f, err := readFunction(l.outputShape); err == nil {
		shapes := l.arranged(xslices.Map(inputs, func(x *tf.Tensor) any { return operations.StaticShape(x) }))
		e := &evaluation{call: func(*operations.Function, []any, config.Dict) (any, error) { return nil, errors.ErrUnsupported }}
		declared, _ = e.evaluate(f, []any{shapes}, nil)
	} else if isList && !slices.ContainsFunc(sizes, isText) { // which would be code
		declared = append([]any{nil}, xslices.Map(sizes, valueOf)...)
	}
	sizes, _ = declared.([]any)
	shape := slices.Repeat(tf.Shape{tf.Unknown}, len(sizes))
	for axis, size := range sizes {
		if n, known := size.(int); known && axis > 0 && n >= 0 {
			shape[axis] = n
		}
	}
	if len(shape) > 0 && shape.Compatible(y.Shape()) {
		return y.EnsureShape(shape)
	}
	return y
}

// OutputMasks implements layers.Masker.
func (l *Lambda) OutputMasks(c *layers.Call, inputs []*tf.Tensor) (masks []*tf.Tensor) {
	if l.mask == nil {
		return nil
	}
	args := []any{l.arranged(orNone(inputs)), l.arranged(orNone(xslices.Map(inputs, layers.MaskOf)))}
	result, err := l.evaluationIn(c.Scope()).evaluate(l.mask, args, nil)
	if err == nil {
		masks, err = leaves(result, true)
	}
	if err != nil {
		return []*tf.Tensor{tf.Failed(l.refuse(fmt.Errorf("its function for masks: %w", err)))}
	}
	return masks
}

// Expand implements operations.Composite.
func (l *Lambda) Expand(use symbolic.Applied) (outputs []*tf.Tensor, err error) {
	if l.ActivityRegularizer != nil || l.mask != nil && l.mask.Result.Kind != pycode.Constant {
		return nil, tf.Errorf(tf.Unimplemented, "a call of keras.ops can neither give a mask nor have a regularizer; %w", config.ErrNeedsLayer)
	}
	inputs := operations.CastFor(l.Policy, use.Inputs)
	if l.given != nil {
		outputs, err = operations.Spell(inputs, l.given)
	} else {
		outputs, err = l.outputs(&evaluation{dialect: l.dialect, call: func(f *operations.Function, args []any, kwargs config.Dict) (any, error) {
			return f.Wire(operations.Context{MayBeV1: l.mayBeV1}, args, kwargs)
		}}, inputs, masksOf(use))
	}
	for i, y := range outputs { // an input that is returned needs a layer to take the Lambda's name
		if l.hidesMasks && slices.Contains(inputs, y) {
			outputs[i] = op.Identity(y)
		} else if slices.Contains(inputs, y) {
			outputs[i] = layers.Apply(&layers.Identity{Base: layers.Base{Policy: l.Policy}}, y)
		}
	}
	return outputs, err
}

// masksOf returns the mask of each input of a use, or nil.
func masksOf(use symbolic.Applied) []*tf.Tensor {
	masks := xslices.Map(use.Inputs, layers.MaskOf)
	given, _ := use.Args["mask"].([]*tf.Tensor)
	if mask, single := use.Args["mask"].(*tf.Tensor); single {
		given = []*tf.Tensor{mask}
	}
	for i, mask := range given[:min(len(given), len(masks))] {
		masks[i] = cmp.Or(mask, masks[i])
	}
	return masks
}
