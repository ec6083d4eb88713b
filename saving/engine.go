package saving

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/lite"
	"github.com/tfgopher/tfgopher/internal/inference"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/tf"
)

// An Engine is what runs predictions on a CPU. The engines differ only in speed and rounding.
type Engine int

const (
	// Auto starts on TensorFlow. It moves the calls with one set of input shapes to LiteRT,
	// if that is installed, once enough of them have come to pay for compiling.
	Auto Engine = iota
	// TensorFlow runs everything.
	TensorFlow
	// LiteRT runs all that it can, from the first call of each shape. The rest stays on TensorFlow.
	LiteRT
)

var engineNames = []string{"auto", "tensorflow", "litert"}

// String returns "auto", "tensorflow" or "litert".
func (e Engine) String() string {
	if e < Auto || e > LiteRT {
		return fmt.Sprint("engine ", int(e))
	}
	return engineNames[e]
}

// MarshalText returns what String does.
func (e Engine) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (e *Engine) UnmarshalText(text []byte) error {
	found := slices.Index(engineNames, string(text))
	if found < 0 || e == nil {
		return tf.Errorf(tf.InvalidArgument, "the engine must be auto, tensorflow or litert, got %q", text)
	}
	*e = Engine(found)
	return nil
}

// A Placement says what runs where, for inputs of some shapes.
type Placement struct {
	_ compat.Growable

	// LiteRT and TensorFlow count the ops of a call that each runs. Both are 0 if they were not counted.
	LiteRT, TensorFlow int
	// Obstacles are the ops that LiteRT cannot run as the model uses them.
	Obstacles []string
	// Reason is why nothing is lowered to LiteRT, or nil.
	Reason error
}

// String describes the placement in one line.
func (p Placement) String() string {
	text := fmt.Sprintf("%d ops on LiteRT, %d on TensorFlow", p.LiteRT, p.TensorFlow)
	switch {
	case p.Reason != nil:
		text = "TensorFlow, since " + p.Reason.Error()
	case p.TensorFlow == 0:
		text = "LiteRT"
	}
	if len(p.Obstacles) > 0 {
		text += "; LiteRT cannot take " + strings.Join(p.Obstacles, ", ")
	}
	return naming.Printable(text)
}

// Prepare compiles the signature for inputs of these shapes now, so that no later call
// need wait for that, and says what will run where. It runs nothing. With nil it
// prepares for one row, if the signature's other sizes are known.
func (sig *Signature) Prepare(ctx context.Context, inputs tf.Named) (Placement, error) {
	if err := sig.Err(); err != nil {
		return Placement{}, err
	}
	if err := sig.unmade(); err != nil {
		return Placement{}, err
	}
	var arguments []*engine.Tensor
	var err error
	if inputs != nil {
		if arguments, err = sig.arrange(inputs); err != nil {
			return Placement{}, err
		}
	}
	if err := sig.life.enter(); err != nil {
		return Placement{}, err
	}
	defer sig.life.leave()
	if sig.function == nil { // It is of a .tflite file.
		return Placement{}, nil
	}
	var placed lite.Placement
	reason := sig.function(ctx, func(f *exec.Executable) (err error) {
		if inputs == nil {
			if arguments, err = inference.OneRow(sig.inputSpecs()); err != nil {
				return err
			}
		}
		placed, err = f.Compile(sig.life.scope(engine.NewScope(ctx)), arguments)
		return err
	})
	return Placement{LiteRT: placed.LiteRT, TensorFlow: placed.TensorFlow, Obstacles: slices.Clone(placed.Obstacles), Reason: reason}, ctx.Err()
}

// TFLiteOptions are the settings of an export to a .tflite file.
type TFLiteOptions struct {
	_ compat.Growable

	// Shapes gives inputs their sizes, by name, since the file has fixed ones.
	// An input that is left out has one row, and its other sizes must be known.
	Shapes map[string]tf.Shape
	// Quantize is as in [LoadOptions].
	Quantize tf.DType
}

// ExportTFLite writes the signature, with the present weights, as a file that LiteRT runs. Its one signature
// is [DefaultSignature], with the same names of inputs and outputs. If LiteRT cannot run an op, the error names it.
func (sig *Signature) ExportTFLite(ctx context.Context, path string, options TFLiteOptions) error {
	if err := sig.Err(); err != nil {
		return err
	}
	if err := sig.unmade(); err != nil {
		return err
	}
	if err := sig.life.enter(); err != nil {
		return err
	}
	defer sig.life.leave()
	if sig.function == nil {
		return tf.Errorf(tf.FailedPrecondition, "the model is a .tflite file already")
	}
	return sig.function(ctx, func(f *exec.Executable) error {
		return inference.WriteTFLite(ctx, path, f, sig.inputSpecs(), sig.outputs, options.Shapes, options.Quantize)
	})
}

// withEngine loads a model, and gives it the engine of the options.
func withEngine(options LoadOptions, load func() (*Model, error)) (*Model, error) {
	settings, err := inference.Settings(exec.Engine(options.Engine), options.Quantize)
	if err != nil {
		return nil, err
	}
	m, err := load()
	if err != nil {
		return nil, err
	}
	if m.isTFLite && (settings.Int8 || settings.Engine == exec.TensorFlow) {
		return nil, m.abandon(tf.Errorf(tf.InvalidArgument, "a .tflite model runs on LiteRT as it is, so it can be neither quantized nor run on TensorFlow"))
	}
	m.inference = settings
	return m, nil
}
