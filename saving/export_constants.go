package saving

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A constant in the graph is copied several times over by each writer and reader, and counts
// against the format's 2 GiB. So a signature's large ones are stored in the checkpoint, as frozen
// variables. A table's contents are not, since TFLite drops an initializer that reads a variable.

// storedConstants is the root's list of such variables, which are not among the model's own.
const storedConstants = "stored_constants"

func (s *snapshot) storeLargeConstants(signature *exec.Executable) {
	for _, t := range signature.Captures() {
		if !t.IsLargeConstant() || s.isStored(t) {
			continue
		}
		v, err := tf.NewVariable((*tf.Tensor)(t), tf.VariableOptions{Name: "constant", Frozen: true, Device: "CPU:0"})
		if s.err = cmp.Or(s.err, err); err == nil {
			s.constants[t.ID()], s.variables = v, append(s.variables, v)
		}
	}
}

func (s *snapshot) isStored(t *engine.Tensor) bool { return s.constants[t.ID()] != nil }

func (s *snapshot) holdsConstant(v *tf.Variable) bool {
	return slices.Contains(slices.Collect(maps.Values(s.constants)), v)
}

// readingConstants returns a function that reads from their variables the stored constants that f captures.
func (s *snapshot) readingConstants(f *exec.Executable) (*exec.Executable, error) {
	return bridge.Trace(f.Name(), bridge.WrapSpecs(f.Inputs()), func(scope *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
		captures := xslices.Map(f.Captures(), func(t *engine.Tensor) *engine.Tensor {
			if v := s.constants[t.ID()]; v != nil {
				return (*engine.Tensor)(v.Read(scope))
			}
			return t
		})
		outputs, err := f.WithCaptures(captures).Call((*engine.Scope)(scope), bridge.Unwrap(inputs))
		return bridge.Wrap(outputs), err
	})
}
