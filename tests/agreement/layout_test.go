package agreement

import (
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// On a GPU, Grappler moves convolutions to NCHW, and gives that up for the whole
// graph when it meets a SelectV2 with a scalar beside operands of rank 4.

func TestLayoutOptimizerAcceptsOurTrainingSteps(t *testing.T) {
	vae := func() (*keras.Model, error) {
		kernel, two := layers.Size{3}, layers.Size{2}
		return keras.Sequential(keras.Input(16, 16, 1),
			&layers.Conv2D{Filters: 4, Kernel: kernel, Strides: two, Padding: layers.Same, Activation: activations.ReLU},
			&layers.Flatten{}, &layers.Dense{Units: 4}, &variationalCode{},
			&layers.Dense{Units: 8 * 8 * 4, Activation: activations.ReLU}, &layers.Reshape{TargetShape: []int{8, 8, 4}},
			&layers.Conv2DTranspose{Filters: 1, Kernel: kernel, Strides: two, Padding: layers.Same},
		)
	}
	unet := func() (*keras.Model, error) { return zoo.UNet(16, 0.1) }
	for _, c := range []struct {
		name  string
		model func() (*keras.Model, error)
		loss  func(images, output *tf.Tensor) *tf.Tensor
		fails bool
	}{
		{name: "VAE", model: vae, loss: nn.SigmoidCrossEntropy},
		{name: "VAE with Where", model: vae, loss: func(images, logits *tf.Tensor) *tf.Tensor {
			return tf.Where(logits.Greater(0), logits, 0).Sub(logits.Mul(images))
		}},
		{name: "U-Net", model: unet, loss: losses.BinaryCrossentropy{}.PerSample},
		{name: "control with a scalar", model: vae, fails: true, loss: func(images, logits *tf.Tensor) *tf.Tensor {
			return op.SelectV2(logits.Greater(0), logits, tf.Scalar[float32](0)).Sub(logits.Mul(images))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			model, err := c.model()
			if err != nil {
				t.Fatal(err)
			}
			defer model.Close()
			step := traceImageStep(t, model, c.loss)
			if found := scalarSelects(step); (len(found) > 0) != c.fails {
				t.Errorf("SelectV2 has the operands %v", found)
			}
			library, err := step.Library()
			if err != nil {
				t.Fatal(err)
			}
			function, err := proto.Marshal(library[0])
			if err != nil {
				t.Fatal(err)
			}
			var shapes []tf.Shape
			for _, captured := range step.Captures() {
				shapes = append(shapes, (*tf.Variable)(captured.Variable()).Shape())
			}
			var formats []string
			reference.Call(t, "testdata/layout.py", "our_step", map[string]any{"function": function, "variables": shapes}, &formats)
			if want := map[bool]string{false: "NCHW", true: "NHWC"}[c.fails]; !slices.Equal(formats, []string{want}) {
				t.Errorf("the convolutions have the formats %v, want %s", formats, want)
			}
		})
	}
}

// If this fails, TensorFlow has mended the fault, or the made-up GPU no longer shows it.
func TestLayoutOptimizerFailsOnPythonsStep(t *testing.T) {
	var formats []string
	reference.Call(t, "testdata/layout.py", "python_step", nil, &formats)
	if !slices.Equal(formats, []string{"NHWC"}) {
		t.Errorf("the convolutions have the formats %v, want NHWC", formats)
	}
}

func TestNoLayerSelectsAScalarBesideImages(t *testing.T) {
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		refuseScalarSelects(t, c.specs(), func(s *tf.Scope, feeds []*tf.Tensor) error {
			_, err := layerPass(s, c, c.Layer, feeds, true)
			return err
		})
	})
}

func TestNoLossSelectsAScalarBesideImages(t *testing.T) {
	dense := []losses.Loss{
		losses.BinaryCrossentropy{}, losses.BinaryCrossentropy{FromLogits: true, LabelSmoothing: 0.1},
		losses.BinaryFocalCrossentropy{}, losses.BinaryFocalCrossentropy{FromLogits: true},
		losses.CategoricalCrossentropy{}, losses.CategoricalCrossentropy{FromLogits: true}, losses.CategoricalFocalCrossentropy{},
		losses.Hinge{}, losses.SquaredHinge{}, losses.CategoricalHinge{}, losses.Dice{}, losses.Tversky{},
		losses.MeanSquaredError{}, losses.MeanAbsoluteError{}, losses.MeanAbsolutePercentageError{}, losses.MeanSquaredLogarithmicError{},
		losses.LogCosh{}, losses.Poisson{}, losses.KLDivergence{}, losses.Huber{}, losses.CosineSimilarity{},
	}
	sparse := []losses.Loss{
		losses.SparseCategoricalCrossentropy{}, losses.SparseCategoricalCrossentropy{FromLogits: true, IgnoreClass: new(0)},
		losses.SparseCategoricalFocalCrossentropy{}, losses.CategoricalGeneralizedCrossEntropy{},
	}
	var unchecked []string
	reference.Call(t, "testdata/layout.py", "image_losses", nil, &unchecked)
	for i, loss := range slices.Concat(dense, sparse) {
		name := reflect.TypeOf(loss).Name()
		unchecked = slices.DeleteFunc(unchecked, func(other string) bool { return other == name })
		// The losses of pixels have rank 3 for images, and rank 4 for volumes.
		for _, pixels := range []tf.Shape{{tf.Unknown, 4, 4}, {tf.Unknown, 4, 4, 4}} {
			output := tf.Spec{DType: tf.Float32, Shape: slices.Concat(pixels, []int{3})}
			target := output
			if i >= len(dense) {
				target = tf.Spec{DType: tf.Int32, Shape: pixels}
			}
			specs := []tf.Spec{target, output, {DType: tf.Float32, Shape: pixels[:1]}}
			t.Run(name, func(t *testing.T) {
				refuseScalarSelects(t, specs, func(s *tf.Scope, in []*tf.Tensor) error {
					tape := gradients.NewTape(s)
					defer tape.Close()
					output := tape.Watch(in[1])
					_, err := tape.Gradient(losses.Compute(loss, in[0], output, in[2], nil), output)
					return err
				})
			})
		}
	}
	if len(unchecked) > 0 {
		t.Errorf("these losses of Keras are not checked: %v", unchecked)
	}
}

// variationalCode takes means and log variances side by side, draws from them, and adds their divergence to the loss.
type variationalCode struct {
	layers.Base
	random *tf.Random
}

func (l *variationalCode) Build(b *layers.Builder) error {
	l.random = b.Random(nil)
	return nil
}

func (l *variationalCode) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	halves := inputs[0].Split(2, -1)
	mean, logVariance := halves[0], halves[1]
	c.AddLoss(mean.Square().Add(logVariance.Exp()).Sub(logVariance).Mean())
	noise := l.random.Normal(c.Scope(), mean.DynamicShape(), mean.DType())
	return []*tf.Tensor{logVariance.Mul(0.5).Exp().Mul(noise).Add(mean)}, nil
}

// traceImageStep traces a step of Adam for a model that reproduces its 16×16 images.
func traceImageStep(t *testing.T, model *keras.Model, loss func(images, output *tf.Tensor) *tf.Tensor) *engine.Concrete {
	optimizer, variables := &optimizers.Adam{}, model.TrainableVariables()
	if err := optimizers.Build(optimizer, variables); err != nil {
		t.Fatal(err)
	}
	images := tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 16, 16, 1}}
	return traceForLayout(t, []tf.Spec{images}, func(s *tf.Scope, in []*tf.Tensor) error {
		tape := gradients.NewTape(s)
		defer tape.Close()
		call := layers.NewCall(tape.Scope(), true)
		output := call.Apply(model, in[0])
		total := tf.AddN(append(call.Losses(), loss(in[0], output).Mean())...)
		grads, err := tape.Gradient(total, gradients.Variables(variables)...)
		if err != nil {
			return err
		}
		return optimizers.Apply(s, optimizer, grads, variables)
	})
}

func traceForLayout(t *testing.T, specs []tf.Spec, body func(*tf.Scope, []*tf.Tensor) error) *engine.Concrete {
	t.Helper()
	trace, err := engine.Trace("step", bridge.UnwrapSpecs(specs), func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
		return in[:1], body((*tf.Scope)(s), bridge.Wrap(in))
	})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func refuseScalarSelects(t *testing.T, specs []tf.Spec, body func(*tf.Scope, []*tf.Tensor) error) {
	t.Helper()
	if found := scalarSelects(traceForLayout(t, specs, body)); len(found) > 0 {
		t.Errorf("SelectV2 has the operands %v", found)
	}
}

// scalarSelects returns the operands' shapes of each SelectV2 that has a scalar
// beside what may be an image or a volume, also in loops and branches.
func scalarSelects(trace *engine.Concrete) (found [][]tf.Shape) {
	for _, node := range trace.Nodes() {
		for _, attr := range node.Attrs {
			switch value := attr.Value.(type) {
			case *engine.Concrete:
				found = append(found, scalarSelects(value)...)
			case []*engine.Concrete:
				for _, branch := range value {
					found = append(found, scalarSelects(branch)...)
				}
			}
		}
		var shapes []tf.Shape
		var scalar, image bool
		for _, x := range bridge.Wrap(node.Inputs) {
			shapes = append(shapes, x.Shape())
			scalar, image = scalar || x.Rank() == 0, image || x.Rank() < 0 || x.Rank() == 4 || x.Rank() == 5
		}
		if node.Op == "SelectV2" && scalar && image {
			found = append(found, shapes)
		}
	}
	return found
}
